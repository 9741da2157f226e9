#include "server/world/model.h"

#include <stdlib.h>
#include <xxhash.h>

struct model *model_create(struct name name, struct asset *asset, uint32_t source) {
    struct model *model = malloc(sizeof *model + name.size);
    if (!model) return nullptr;
    *model = (struct model){.asset = asset_share(asset),
                            .name = {memcpy(model + 1, name.text, name.size), name.size},
                            .name_hash = (uint32_t)XXH3_64bits(name.text, name.size),
                            .source = source,
                            .owners = 1};
    return model;
}

const struct model *model_share(const struct model *model) {
    ((struct model *)model)->owners++;
    return model;
}

void model_release(const struct model *model) {
    if (!model || --((struct model *)model)->owners > 0) return;
    asset_release(model->asset);
    free((void *)model);
}

static struct name name_of_item(const void *item) { return ((const struct model *)item)->name; }
static void retain_item(const void *item) { model_share(item); }
static void release_item(const void *item) { model_release(item); }

const struct catalog_class model_class = {name_of_item, retain_item, release_item};
