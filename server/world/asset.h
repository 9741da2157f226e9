/* asset.h: a mesh or a terrain, held once in the process however many names and worlds use it.
 * Immutable; any thread may call any of these. */
#pragma once

#include "server/shape/body.h"

struct asset {
    struct mesh *mesh; /* One of these two is nullptr. */
    struct terrain *terrain;
    uint64_t id; /* What stores and backups call it. Positive as an int64_t. */
    size_t owners;
    bool pooled; /* Whether it is found by its digest. */
    struct mesh_digest digest;
};

/* These take over their first argument, on failure too, and give the asset that is equal to it if there is
 * one. Otherwise the new asset gets `id`, or a random one for 0. The caller owns *out, which is nullptr on
 * failure. Slow for large geometry. */
[[nodiscard]] enum status asset_of_mesh(struct mesh_source *source, uint64_t id, struct asset **out,
                                        struct error *err);
[[nodiscard]] enum status asset_of_terrain(struct terrain *terrain, uint64_t id, struct asset **out,
                                           struct error *err);

/* A changed copy of a terrain, at a cost that follows the patch: no equal is looked for. */
[[nodiscard]] enum status asset_of_patch(const struct asset *asset, const struct terrain_patch *patch,
                                         struct asset **out, struct error *err);

struct asset *asset_share(struct asset *asset);
bool asset_is_shared(const struct asset *asset); /* Whether it has more than one owner. */
void asset_release(struct asset *asset);         /* Accepts nullptr. */

/* How many distinct assets the process holds. */
size_t asset_count();

static inline struct terrain_rect terrain_whole(const struct terrain *terrain) {
    return (struct terrain_rect){0, 0, terrain_layout(terrain)->columns, terrain_layout(terrain)->rows};
}

static inline bool terrain_same_layout(const struct terrain *a, const struct terrain *b) {
    const struct terrain_layout *x = terrain_layout(a), *y = terrain_layout(b);
    return x->columns == y->columns && x->rows == y->rows && x->spacing[0] == y->spacing[0] &&
           x->spacing[1] == y->spacing[1] && x->anti_diagonal == y->anti_diagonal;
}
