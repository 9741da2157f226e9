/* model.h: an asset under a name, which the protocol calls a mesh. Immutable but for its count of owners,
 * which belongs to the thread that edits its worlds. */
#pragma once

#include "server/world/asset.h"
#include "server/world/catalog.h"

struct model {
    struct asset *asset;
    struct name name;
    uint32_t name_hash;
    uint32_t source; /* The number of the source that put it, or 0. */
    size_t owners;
};

extern const struct catalog_class model_class;

/* Copies the name and shares the asset. nullptr means out of memory. */
struct model *model_create(struct name name, struct asset *asset, uint32_t source);
const struct model *model_share(const struct model *model);
void model_release(const struct model *model); /* Accepts nullptr. */

static inline void model_shape(const struct model *model, struct shape *shape) {
    shape->kind = model->asset->mesh ? SHAPE_MESH : SHAPE_TERRAIN;
    shape->mesh = model->asset->mesh;
    shape->terrain = model->asset->terrain;
}
