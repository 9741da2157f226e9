/* catalog.h: items in the order of their keys, in a persistent B-tree.
 *
 * Copies share their nodes, and an edit copies only the shared nodes on its path. One thread at a time may
 * share, edit and deinit catalogs that have nodes in common, while any number read the copies that are not
 * being edited. */
#pragma once

#include <endian.h>
#include <stddef.h>

#include "proto/error.h"
#include "proto/name.h"

/* Keys are ordered by rank, then by name. The tree holds the ranks, so most steps read no item. */
struct catalog_key {
    uint64_t rank;
    struct name name;
};

/* The key that orders items as name_compare orders their names. */
static inline struct catalog_key catalog_key(struct name name) {
    uint64_t rank = 0;
    if (name.size >= sizeof rank)
        return (struct catalog_key){be64toh(*(uint64_t *)memcpy(&rank, name.text, sizeof rank)), name};
    for (uint32_t i = 0; i < name.size; i++) rank |= (uint64_t)(uint8_t)name.text[i] << (56 - 8 * i);
    return (struct catalog_key){rank, name};
}

struct catalog_class {
    struct name (*name)(const void *item);
    /* Both nullptr if the catalog only borrows its items. */
    void (*retain)(const void *item);
    void (*release)(const void *item);
};

/* A zeroed catalog is empty. */
struct catalog {
    struct catalog_node *root;
    size_t count;
};

struct catalog catalog_share(const struct catalog *catalog);
void catalog_deinit(struct catalog *catalog, const struct catalog_class *class);

/* nullptr if there is none. */
const void *catalog_find(const struct catalog *catalog, const struct catalog_class *class,
                         struct catalog_key key);

/* Put adds or replaces, and retains `item`. Removing an unknown key does nothing. False means out of
 * memory, and that the items are as they were. */
[[nodiscard]] bool catalog_put(struct catalog *catalog, const struct catalog_class *class,
                               struct catalog_key key, const void *item);
[[nodiscard]] bool catalog_remove(struct catalog *catalog, const struct catalog_class *class,
                                  struct catalog_key key);

enum { CATALOG_DEPTH_MAX = 24 };

/* A place in a catalog that is not being edited. */
struct catalog_cursor {
    int depth;
    struct {
        const struct catalog_node *node;
        unsigned slot;
    } path[CATALOG_DEPTH_MAX];
};

/* Places the cursor before the first item, or before the first whose key is greater than `after`. */
void catalog_start(struct catalog_cursor *cursor, const struct catalog *catalog);
void catalog_seek(struct catalog_cursor *cursor, const struct catalog *catalog,
                  const struct catalog_class *class, struct catalog_key after);
const void *catalog_next(struct catalog_cursor *cursor); /* nullptr at the end. */

/* Walks the keys whose items are not the same in two catalogs, in order, skipping the nodes that they
 * share. Either item is nullptr where its catalog lacks the key. */
struct catalog_diff {
    const struct catalog_class *class;
    struct catalog_cursor before, after;
};

void catalog_diff_start(struct catalog_diff *diff, const struct catalog_class *class,
                        const struct catalog *before, const struct catalog *after);
bool catalog_diff_next(struct catalog_diff *diff, const void **before, const void **after);
