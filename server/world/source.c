#include "server/world/source.h"

#include <stdlib.h>

static struct name name_of_item(const void *item) { return ((const struct source *)item)->name; }
static void retain_item(const void *item) { ((struct source *)item)->owners++; }

static void release_item(const void *item) {
    if (--((struct source *)item)->owners == 0) free((void *)item);
}

const struct catalog_class source_class = {name_of_item, retain_item, release_item};

bool source_put(struct catalog *sources, const struct source *source) {
    struct source *copy = malloc(sizeof *copy + source->name.size + source->origin.size);
    if (!copy) return false;
    *copy = *source;
    copy->owners = 0;
    char *text = (char *)(copy + 1);
    copy->name.text = memcpy(text, source->name.text, source->name.size);
    copy->origin.text = text + source->name.size;
    if (source->origin.size) memcpy(text + source->name.size, source->origin.text, source->origin.size);
    if (catalog_put(sources, &source_class, catalog_key(copy->name), copy)) return true;
    free(copy);
    return false;
}
