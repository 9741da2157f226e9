/* Edits of the index; index_node.h has its layout. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "server/bvh/index_node.h"
#include "server/bvh/kernel.h"

struct entry {
    const void *item;
    struct tick_box box;
};

static struct entry entry_of(const struct index_class *class, const void *item) {
    /* Grown, so that a ray's rounding cannot take it past the only cell that lists the item. */
    return (struct entry){item, tick_box_of(box_grown(class->bounds(item), 4.0 / TICKS_PER_UNIT))};
}

static void tick_box_add(struct tick_box *box, const struct tick_box *other) {
    for (int axis = 0; axis < 3; axis++) {
        if (other->lo[axis] < box->lo[axis]) box->lo[axis] = other->lo[axis];
        if (other->hi[axis] > box->hi[axis]) box->hi[axis] = other->hi[axis];
    }
}

static bool is_small(const struct tick_box *box, const struct cell *cell) {
    bool small = cell->shift > STEP_SHIFT;
    for (int axis = 0; axis < 3; axis++)
        small &= box->hi[axis] - box->lo[axis] <= (int64_t)1 << (cell->shift - LEVEL_SHIFT);
    return small;
}

/* The children that a box would go on to if the cell were split: none, unless it is small. */
static uint64_t children_for(const struct tick_box *box, const struct cell *cell) {
    return is_small(box, cell) ? children_touched(step_box_of(box, cell)) : 0;
}

static bool is_one_child(uint64_t children) { return children && !(children & (children - 1)); }

/* Entries on their way into a cell, in the order of their items. */
struct arrivals {
    const struct index_class *class;
    struct arrival {
        const struct entry *entry;
        uint64_t children; /* That it goes on to. Each cell sets this anew. */
    } *at;
    size_t count;
    const struct tick_box *bounds; /* Holds them all. */
};

static void node_release(struct index_node *node) {
    if (!node || --node->references) return;
    for (uint64_t rest = node_child_mask(node); rest; rest &= rest - 1)
        node_release(node->children[__builtin_ctzll(rest)]);
    free(node);
}

static struct index_node *node_create(uint32_t capacity, uint32_t child_room) {
    struct index_node *node =
        malloc(sizeof *node + child_room * sizeof(void *) + capacity * (6 + sizeof(void *)));
    if (!node) return nullptr;
    *node = (struct index_node){.references = 1, .capacity = capacity, .child_room = child_room};
    memset(node->children, 0, child_room * sizeof(void *) + capacity * (size_t)6);
    return node;
}

static uint32_t capacity_for(uint32_t count) { return (count + count / 4 + 3) & ~3u; }

static void move_entries(struct index_node *to, uint32_t to_first, const struct index_node *from,
                         uint32_t from_first, uint32_t count) {
    if (count == 0) return;
    for (size_t row = 0; row < 6; row++)
        memmove(node_steps(to) + row * to->capacity + to_first,
                node_steps(from) + row * from->capacity + from_first, count);
    memmove(node_items(to) + to_first, node_items(from) + from_first, count * sizeof(void *));
}

/* Makes *slot a node that no other index shares, with room for `more` entries. */
static bool own(struct index_node **slot, uint32_t more) {
    struct index_node *old = *slot;
    if (!old) return (*slot = node_create(capacity_for(more), 0)) != nullptr;
    if (old->references == 1 && old->count + more <= old->capacity) return true;
    struct index_node *node = node_create(capacity_for(old->count + more), old->child_room);
    if (!node) return false;
    node->small_count = old->small_count;
    node->count = old->count;
    node->listing_mask = old->listing_mask;
    node->split_mask = old->split_mask;
    move_entries(node, 0, old, 0, old->count);
    for (uint64_t rest = node_child_mask(old); rest; rest &= rest - 1) {
        int child = __builtin_ctzll(rest);
        (node->children[child] = old->children[child])->references++;
    }
    node_release(old);
    *slot = node;
    return true;
}

/* The node is owned and has room. Only its last *later items may come after this one; sets how many do. */
static void list_add(struct index_node *node, const struct cell *cell, const struct index_class *class,
                     const struct entry *entry, uint32_t *later) {
    const void **items = node_items(node);
    uint32_t lo = node->count - *later, hi = node->count;
    while (lo < hi) {
        uint32_t middle = lo + (hi - lo) / 2;
        if (class->compare(items[middle], entry->item) < 0) lo = middle + 1;
        else hi = middle;
    }
    *later = node->count - lo;
    move_entries(node, lo + 1, node, lo, node->count++ - lo);
    struct step_box steps = step_box_of(&entry->box, cell);
    for (size_t axis = 0; axis < 3; axis++) {
        node_steps(node)[axis * node->capacity + lo] = steps.lo[axis];
        node_steps(node)[(axis + 3) * node->capacity + lo] = steps.hi[axis];
    }
    items[lo] = entry->item;
}

static bool list_holds(const struct index_node *node, const void *item, uint32_t *place) {
    const void **items = node_items(node);
    for (*place = 0; *place < node->count; ++*place)
        if (items[*place] == item) return true;
    return false;
}

static void note_child(struct index_node *node, int child) {
    const struct index_node *inner = node->children[child];
    uint64_t bit = (uint64_t)1 << child;
    node->listing_mask = (node->listing_mask & ~bit) | (inner && inner->count ? bit : 0);
    node->split_mask = (node->split_mask & ~bit) | (inner && inner->child_room ? bit : 0);
}

static bool insert(struct index_node **slot, const struct cell *cell, struct arrivals arrivals);

static bool insert_in_child(struct index_node *node, const struct cell *cell, int child,
                            struct arrivals arrivals) {
    struct cell inner = cell_child(cell, child);
    bool done = insert(&node->children[child], &inner, arrivals);
    note_child(node, child);
    return done;
}

/* Passes each arrival to its `children`, of which `touched` is the union. */
static bool hand_down(struct index_node *node, const struct cell *cell, struct arrivals arrivals,
                      uint64_t touched) {
    struct arrival few[8];
    struct arrivals share = {arrivals.class, few, 0, arrivals.bounds};
    if (arrivals.count > sizeof few / sizeof *few) share.at = malloc(arrivals.count * sizeof *share.at);
    bool done = share.at;
    for (; done && touched; touched &= touched - 1) {
        int child = __builtin_ctzll(touched);
        share.count = 0;
        for (size_t i = 0; i < arrivals.count; i++) {
            share.at[share.count].entry = arrivals.at[i].entry;
            share.count += arrivals.at[i].children >> child & 1;
        }
        done = insert_in_child(node, cell, child, share);
    }
    if (share.at != few) free(share.at);
    return done;
}

static bool insert_items(struct index_node **slot, const struct cell *cell, const struct index_class *class,
                         const void *const *items, size_t count) {
    if (count == 0) return true;
    struct entry *entries = malloc(count * sizeof *entries);
    struct tick_box bounds = entry_of(class, items[0]).box;
    struct arrivals arrivals = {class, malloc(count * sizeof *arrivals.at), count, &bounds};
    bool done = entries && arrivals.at;
    for (size_t i = 0; done && i < count; i++) {
        entries[i] = entry_of(class, items[i]);
        arrivals.at[i].entry = &entries[i];
        tick_box_add(&bounds, &entries[i].box);
    }
    done = done && insert(slot, cell, arrivals);
    free(arrivals.at);
    free(entries);
    return done;
}

static bool insert_item(struct index_node **slot, const struct cell *cell, const struct index_class *class,
                        const void *item) {
    struct entry entry = entry_of(class, item);
    return insert(slot, cell, (struct arrivals){class, &(struct arrival){.entry = &entry}, 1, &entry.box});
}

static bool split(struct index_node **slot, const struct cell *cell, const struct index_class *class) {
    struct index_node *whole = *slot;
    *slot = node_create(0, CHILD_COUNT);
    bool done = *slot && (!whole || insert_items(slot, cell, class, node_items(whole), whole->count));
    node_release(whole);
    return done;
}

/* Sets the `children` of each, and their union in *touched. Returns how many are small. */
static size_t route(struct arrivals arrivals, const struct cell *cell, uint64_t *touched) {
    enum { AHEAD = 16 };
    size_t small_count = 0;
    *touched = 0;
    for (size_t i = 0; i < arrivals.count; i++) {
        if (i + AHEAD < arrivals.count) __builtin_prefetch(&arrivals.at[i + AHEAD].entry->box.hi);
        *touched |= arrivals.at[i].children = children_for(&arrivals.at[i].entry->box, cell);
        small_count += arrivals.at[i].children != 0;
    }
    return small_count;
}

static bool insert(struct index_node **slot, const struct cell *cell, struct arrivals arrivals) {
    /* In the many cells that are far larger than the world, the bounds speak for all. */
    uint64_t touched = children_for(arrivals.bounds, cell);
    size_t small_count = is_one_child(touched) ? arrivals.count : route(arrivals, cell, &touched);
    bool was_split = *slot && (*slot)->child_room;
    bool is_split = was_split || small_count + (*slot ? (*slot)->small_count : 0) > SPLIT_COUNT;
    if (is_split && !was_split && !split(slot, cell, arrivals.class)) return false;
    size_t listed = arrivals.count - (is_split ? small_count : 0);
    if (!own(slot, listed)) return false;
    struct index_node *node = *slot;
    node->small_count += small_count;
    uint32_t later = node->count;
    for (size_t i = 0; listed && i < arrivals.count; i++)
        if (!is_split || !arrivals.at[i].children)
            list_add(node, cell, arrivals.class, arrivals.at[i].entry, &later);
    if (listed == arrivals.count) return true;
    bool together = listed == 0 && is_one_child(touched);
    return together ? insert_in_child(node, cell, __builtin_ctzll(touched), arrivals)
                    : hand_down(node, cell, arrivals, touched);
}

/* Lists in *slot, a cell that is not split, each item of `from` and of its descendants. */
static bool gather(struct index_node **slot, const struct cell *cell, const struct index_node *from,
                   const struct index_class *class) {
    for (uint32_t i = 0, place; i < from->count; i++) {
        const void *item = node_items(from)[i];
        if (*slot && list_holds(*slot, item, &place)) continue;
        if (!insert_item(slot, cell, class, item)) return false;
    }
    for (uint64_t rest = node_child_mask(from); rest; rest &= rest - 1)
        if (!gather(slot, cell, from->children[__builtin_ctzll(rest)], class)) return false;
    return true;
}

static bool merge(struct index_node **slot, const struct cell *cell, const struct index_class *class) {
    struct index_node *parts = *slot;
    *slot = nullptr;
    bool done = gather(slot, cell, parts, class);
    node_release(parts);
    return done;
}

static bool erase(struct index_node **slot, const struct cell *cell, const struct index_class *class,
                  const struct entry *entry) {
    assert(*slot);
    if (!own(slot, 0)) return false;
    struct index_node *node = *slot;
    bool small = is_small(&entry->box, cell);
    node->small_count -= small;
    if (!small || !node->child_room) {
        uint32_t place;
        if (list_holds(node, entry->item, &place))
            move_entries(node, place, node, place + 1, --node->count - place);
        if (node->count == 0 && !node->child_room) {
            free(node);
            *slot = nullptr;
        }
        return true;
    }
    for (uint64_t rest = children_touched(step_box_of(&entry->box, cell)); rest; rest &= rest - 1) {
        int child = __builtin_ctzll(rest);
        struct cell inner = cell_child(cell, child);
        bool done = erase(&node->children[child], &inner, class, entry);
        note_child(node, child);
        if (!done) return false;
    }
    return node->small_count > SPLIT_COUNT || merge(slot, cell, class);
}

static const struct cell root_cell = {{0, 0, 0}, ROOT_SHIFT};

static void find_entry(struct index *index) {
    const struct index_node *node = index->root;
    struct cell cell = root_cell;
    while (node && node->count == 0 && is_one_child(node_child_mask(node))) {
        int child = __builtin_ctzll(node_child_mask(node));
        cell = cell_child(&cell, child);
        node = node->children[child];
    }
    index->entry = node;
    memcpy(index->entry_corner, cell.corner, sizeof cell.corner);
    index->entry_shift = cell.shift;
}

bool index_insert(struct index *index, const struct index_class *class, const void *item) {
    if (!insert_item(&index->root, &root_cell, class, item)) return false;
    find_entry(index);
    return true;
}

bool index_insert_all(struct index *index, const struct index_class *class, const struct list *items) {
    /* In slices, since a world that only just fitted in memory must fit while it is read back. */
    size_t slice = items->count / 8 + 1024;
    for (size_t first = 0; first < items->count; first += slice) {
        size_t count = items->count - first < slice ? items->count - first : slice;
        if (!insert_items(&index->root, &root_cell, class, items->at + first, count)) return false;
    }
    find_entry(index);
    return true;
}

bool index_remove(struct index *index, const struct index_class *class, const void *item) {
    struct entry entry = entry_of(class, item);
    if (!erase(&index->root, &root_cell, class, &entry)) return false;
    find_entry(index);
    return true;
}

struct index index_share(const struct index *index) {
    if (index->root) index->root->references++;
    return *index;
}

void index_deinit(struct index *index) {
    node_release(index->root);
    *index = (struct index){};
}

bool index_find_box(const struct index *index, struct box box, size_t limit, struct arena *scratch,
                    struct list *found) {
    return kernel->index_find_box(index, &box, limit, scratch, found);
}

void index_visit_ray(const struct index *index, struct vec3 from, struct vec3 way, const double *end,
                     index_item_visitor *visit, void *context) {
    kernel->index_visit_ray(index, from, way, end, visit, context);
}

void index_visit_points(const struct index *index, const struct vec3 *points, size_t count,
                        index_hits_visitor *visit, void *context) {
    kernel->index_visit_points(index, points, count, visit, context);
}
