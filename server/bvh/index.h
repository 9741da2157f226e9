/* index.h: finds items by their boxes, among items of any size that come and go.
 *
 * Copies share their nodes, and an edit copies only the shared nodes on its path. One thread at a time
 * may share, edit and deinit indexes that have nodes in common, while any number query the copies that
 * are not being edited. The layout, and so the order of every result, depends only on the items held and
 * not on how they got there, so an index never wears. It borrows its items. */
#pragma once

#include "proto/error.h"
#include "server/base/arena.h"
#include "server/geometry/vec3.h"

/* Neither may change its answer while an item is in an index. */
struct index_class {
    struct box (*bounds)(const void *item);       /* Finite. */
    int (*compare)(const void *a, const void *b); /* A total order. */
};

/* A zeroed index is empty. */
struct index {
    struct index_node *root;
    const struct index_node *entry; /* Where queries start: the root, less its chain of only children. */
    int64_t entry_corner[3];
    int entry_shift;
};

struct index index_share(const struct index *index);
void index_deinit(struct index *index);

/* False means out of memory, after which this copy is good only for index_deinit. */
[[nodiscard]] bool index_insert(struct index *index, const struct index_class *class, const void *item);
/* Takes them in the order of `compare`. Quicker than one at a time. */
[[nodiscard]] bool index_insert_all(struct index *index, const struct index_class *class,
                                    const struct list *items);
[[nodiscard]] bool index_remove(struct index *index, const struct index_class *class, const void *item);

/* The queries find every item whose box is touched, and some that are merely near. This one finds each once,
 * gives up when `found` has more than `limit`, and returns false when memory runs out. */
[[nodiscard]] bool index_find_box(const struct index *index, struct box box, size_t limit,
                                  struct arena *scratch, struct list *found);

/* Shows `visit` the items that from + s * way may touch for s in 0 to *end, which it may lower. Nearer ones
 * tend to come first, and one may come twice. */
typedef void index_item_visitor(void *context, const void *item);
void index_visit_ray(const struct index *index, struct vec3 from, struct vec3 way, const double *end,
                     index_item_visitor *visit, void *context);

/* Points are looked up many at a time, so that their cache misses overlap. */
enum { INDEX_BATCH = 128, INDEX_HITS_MAX = 256 };

struct index_hits {
    size_t count;
    const void *items[INDEX_HITS_MAX];
    uint8_t points[INDEX_HITS_MAX]; /* The number of the point that found each. */
};

/* Gets at least one hit. Returns true to end the search. */
typedef bool index_hits_visitor(void *context, const struct index_hits *hits);

/* Takes up to INDEX_BATCH points, and calls `visit` as often as it needs. Each point's items come in the same
 * order whatever the other points are. */
void index_visit_points(const struct index *index, const struct vec3 *points, size_t count,
                        index_hits_visitor *visit, void *context);
