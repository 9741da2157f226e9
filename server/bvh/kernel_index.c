/* Queries of the index; index_node.h has its layout. */
#include "server/bvh/index_node.h"
#include "server/bvh/kernel_parts.h"

static struct cell entry_cell(const struct index *index) {
    return (struct cell){{index->entry_corner[0], index->entry_corner[1], index->entry_corner[2]},
                         index->entry_shift};
}

static bool cell_touches(const struct cell *cell, const struct tick_box *box) {
    bool touches = true;
    for (int axis = 0; axis < 3; axis++)
        touches &= (box->hi[axis] >= cell->corner[axis]) &
                   (box->lo[axis] - cell->corner[axis] < (int64_t)1 << cell->shift);
    return touches;
}

/* A box of steps in every lane. */
struct probe {
    byte_lanes lo[3], hi[3];
};

LANES_INLINE struct probe probe_of(struct step_box box) {
    struct probe probe;
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++)
        probe.lo[axis] = bytes_splat(box.lo[axis]), probe.hi[axis] = bytes_splat(box.hi[axis]);
    return probe;
}

/* Up to a register's worth of a node's items, and which of them a query touches. */
struct group {
    const void **items;
    uint32_t touched;
    uint32_t point;
};

/* With `once`, leaves out the items that also met the probe in an earlier cell: on some axis, both start
 * before this one. */
LANES_INLINE uint32_t items_touching(const uint8_t *steps, size_t stride, size_t count,
                                     const struct probe *probe, bool once) {
    byte_lanes apart = {};
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
        byte_lanes lo = bytes_load(steps + axis * stride), hi = bytes_load(steps + (axis + 3) * stride);
        apart |= bytes_excess(lo, probe->hi[axis]) | bytes_excess(probe->lo[axis], hi);
        if (once) apart |= (byte_lanes)((lo | probe->lo[axis]) == 0);
    }
    return bytes_zero_bits(apart) &
           (((uint64_t)1 << (count < BYTE_LANE_COUNT ? count : BYTE_LANE_COUNT)) - 1);
}

/* Items are objects, of which a query reads the first 120 bytes or so. */
LANES_INLINE void prefetch_item(const char *item) {
    prefetch_lines(item, 2);
    __builtin_prefetch(item + 119);
}

/* Takes one item from a run of groups, none of them empty, and moves on with no branch to mispredict. */
LANES_INLINE const void *take_item(struct group **group) {
    const void *item = (*group)->items[__builtin_ctz((*group)->touched)];
    *group += !((*group)->touched &= (*group)->touched - 1);
    prefetch_item(item);
    return item;
}

LANES_INLINE size_t child_at(const int64_t ticks[3], int shift) {
    shift -= LEVEL_SHIFT;
    return (ticks[0] >> shift & 3) + 4 * ((ticks[1] >> shift & 3) + 4 * (ticks[2] >> shift & 3));
}

enum { GROUPS_MAX = 64 };

struct box_search {
    struct group groups[GROUPS_MAX];
    size_t group_count, item_count;
};

LANES_INLINE bool list_items(struct box_search *search, struct arena *scratch, struct list *found) {
    if (!list_reserve(found, scratch, search->item_count)) return false;
    struct group *group = search->groups;
    const void **out = found->at + found->count;
    for (size_t i = 0, count = search->item_count; i < count; i++) out[i] = take_item(&group);
    found->count += search->item_count;
    search->group_count = search->item_count = 0;
    return true;
}

/* The node from which a search within `box` starts, and its cell; nullptr if there is nothing to find. The
 * upper levels, where the box lies in one child and the cell lists nothing, need little arithmetic. */
LANES_INLINE const struct index_node *first_node(const struct index *index, const struct tick_box *box,
                                                 struct cell *cell) {
    const struct index_node *node = index->entry;
    *cell = entry_cell(index);
    if (!node || !cell_touches(cell, box)) return nullptr;
    int64_t differing = (box->lo[0] ^ box->hi[0]) | (box->lo[1] ^ box->hi[1]) | (box->lo[2] ^ box->hi[2]);
    int least_shift = 64 - __builtin_clzll(differing | 1) + LEVEL_SHIFT;
    for (bool listing = node->count; !listing && cell->shift >= least_shift; cell->shift -= LEVEL_SHIFT) {
        size_t child = child_at(box->lo, cell->shift);
        listing = node->listing_mask >> child & 1;
        if (!(node = node->children[child])) return nullptr;
    }
    prefetch_lines(node, 8);
    for (int axis = 0; cell->shift < index->entry_shift && axis < 3; axis++)
        cell->corner[axis] = box->lo[axis] >> cell->shift << cell->shift;
    return node;
}

bool FOR_ISA(index_find_box)(const struct index *index, const struct box *box, size_t limit,
                             struct arena *scratch, struct list *found) {
    struct tick_box ticks = tick_box_of(*box);
    struct cell cell;
    const struct index_node *node = first_node(index, &ticks, &cell);
    if (!node) return true;
    struct box_search search;
    search.group_count = search.item_count = 0;
    struct visit {
        const struct index_node *node;
        struct cell cell;
    } stack[LEVEL_COUNT * CHILD_COUNT], *top = stack;
    for (;;) {
        struct step_box steps = step_box_of(&ticks, &cell);
        for (uint64_t rest = node->child_room ? children_touched(steps) & node_child_mask(node) : 0; rest;
             rest &= rest - 1) {
            int child = __builtin_ctzll(rest);
            *top++ = (struct visit){node->children[child], cell_child(&cell, child)};
            prefetch_lines(node->children[child], 6);
        }
        struct probe probe = probe_of(steps);
        const uint8_t *rows = node_steps(node);
        const void **items = node_items(node);
        for (size_t first = 0, count = node->count, stride = node->capacity; first < count;
             first += BYTE_LANE_COUNT) {
            prefetch_lines(items + first, BYTE_LANE_COUNT / 8);
            uint32_t touched = items_touching(rows + first, stride, count - first, &probe, true);
            search.groups[search.group_count] = (struct group){items + first, touched, 0};
            search.item_count += __builtin_popcount(touched);
            if ((search.group_count += touched != 0) == GROUPS_MAX && !list_items(&search, scratch, found))
                return false;
        }
        if (top == stack || found->count > limit) return list_items(&search, scratch, found);
        node = (--top)->node, cell = top->cell;
    }
}

/* A batch of points moves in stages, each of which prefetches for the next and has few branches to
 * mispredict. */
struct point_search {
    int64_t ticks[INDEX_BATCH][4];
    struct group groups[INDEX_HITS_MAX];
    size_t group_count, item_count;
    index_hits_visitor *visit;
    void *context;
};

/* Points, each with the node that it has reached. */
struct positions {
    const struct index_node *nodes[INDEX_BATCH];
    uint32_t points[INDEX_BATCH];
};

static bool visit_groups(struct point_search *search) {
    struct index_hits hits;
    struct group *group = search->groups;
    for (search->group_count = 0; search->item_count > 0; search->item_count -= hits.count) {
        size_t count = search->item_count < INDEX_HITS_MAX ? search->item_count : INDEX_HITS_MAX;
        for (size_t i = 0; i < count; i++) {
            hits.points[i] = group->point;
            hits.items[i] = take_item(&group);
        }
        hits.count = count;
        if (search->visit(search->context, &hits)) return true;
    }
    return false;
}

static bool scan_nodes(struct point_search *search, const struct positions *stops, size_t stop_count,
                       int shift) {
    size_t group_count = search->group_count, item_count = search->item_count;
    for (size_t i = 0; i < stop_count; i++) {
        if (i + 8 < stop_count) prefetch_lines(stops->nodes[i + 8], 5);
        const struct index_node *node = stops->nodes[i];
        uint32_t point = stops->points[i];
        struct probe probe;
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; axis++) {
            byte_lanes step = bytes_splat(search->ticks[point][axis] >> (shift - STEP_SHIFT));
            probe.lo[axis] = probe.hi[axis] = step - (byte_lanes)(step == 0);
        }
        const uint8_t *rows = node_steps(node);
        const void **items = node_items(node);
        for (int64_t left = node->count, stride = node->capacity; left > 0;
             left -= BYTE_LANE_COUNT, rows += BYTE_LANE_COUNT, items += BYTE_LANE_COUNT) {
            uint32_t touched = items_touching(rows, stride, left, &probe, false);
            search->groups[group_count] = (struct group){items, touched, point};
            __builtin_prefetch(items + __builtin_ctzg(touched, 32) % 32);
            item_count += __builtin_popcount(touched);
            if (__builtin_expect((group_count += touched != 0) < INDEX_HITS_MAX, true)) continue;
            search->item_count = item_count, group_count = item_count = 0;
            if (visit_groups(search)) return true;
        }
    }
    search->group_count = group_count, search->item_count = item_count;
    return false;
}

void FOR_ISA(index_visit_points)(const struct index *index, const struct vec3 *points, size_t count,
                                 index_hits_visitor *visit, void *context) {
    const struct index_node *entry = index->entry;
    if (!entry) return;
    struct point_search search;
    search.group_count = search.item_count = 0, search.visit = visit, search.context = context;
    struct cell cell = entry_cell(index);
    struct positions active, stops;
    size_t active_count = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t differing = 0;
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; axis++)
            differing |= (search.ticks[i][axis] = ticks_of(points[i].at[axis])) ^ cell.corner[axis];
        active.nodes[active_count] = entry, active.points[active_count] = i;
        active_count += differing >> cell.shift == 0;
    }
    if (entry->count && scan_nodes(&search, &active, active_count, cell.shift)) return;
    for (int shift = cell.shift; entry->child_room && active_count; shift -= LEVEL_SHIFT) {
        size_t kept = 0, stop_count = 0;
        for (size_t i = 0; i < active_count; i++) {
            const struct index_node *node = active.nodes[i];
            uint32_t point = active.points[i];
            size_t child = child_at(search.ticks[point], shift);
            stops.nodes[stop_count] = active.nodes[kept] = node->children[child];
            stops.points[stop_count] = active.points[kept] = point;
            stop_count += node->listing_mask >> child & 1;
            kept += node->split_mask >> child & 1;
        }
        if (scan_nodes(&search, &stops, stop_count, shift - LEVEL_SHIFT)) return;
        active_count = kept;
    }
    visit_groups(&search);
}

enum { RECENT_COUNT = 8 };

/* In ticks. A ray that runs along an axis leans a little, so that nothing divides by zero. */
struct ray_search {
    double from[3], way[3], inverse[3];
    const double *end;
    index_item_visitor *visit;
    void *context;
    const void *recent[RECENT_COUNT];
    unsigned recent_count;
};

static void visit_unless_recent(struct ray_search *search, const void *item) {
    bool recent = false;
    for (int i = 0; i < RECENT_COUNT; i++) recent |= search->recent[i] == item;
    if (recent) return;
    search->recent[search->recent_count++ % RECENT_COUNT] = item;
    search->visit(search->context, item);
}

/* Tests the node's own items in steps of the cell, measuring from where the ray enters it. */
static void visit_items_on_ray(struct ray_search *search, const struct index_node *node,
                               const struct cell *cell, double enter, double leave) {
    double step = (double)((int64_t)1 << (cell->shift - STEP_SHIFT));
    float near_face[3], far_face[3], inverse[3];
    const uint8_t *near_row[3], *far_row[3];
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
        size_t down = search->way[axis] < 0;
        float start = (float)((search->from[axis] - (double)cell->corner[axis] + enter * search->way[axis]) *
                              (1 / step));
        float margin = copysignf(1.01f, (float)search->way[axis]); /* A stored step may be one off. */
        near_face[axis] = -margin - start, far_face[axis] = margin - start;
        near_row[axis] = node_steps(node) + (axis + 3 * down) * node->capacity;
        far_row[axis] = node_steps(node) + (axis + 3 - 3 * down) * node->capacity;
        inverse[axis] = (float)(step * search->inverse[axis]);
    }
    const void **items = node_items(node);
    for (uint32_t first = 0; first < node->count; first += 64) {
        uint32_t count = node->count - first < 64 ? node->count - first : 64;
        struct lanes end = lanes_splat((float)(least(leave, *search->end) - enter));
        float enters[64];
        uint64_t hits = 0;
        for (uint32_t more = 0; more < count; more += LANE_COUNT) {
            __builtin_prefetch(items + first + more);
            struct lanes in = lanes_splat(0), out = end;
#pragma GCC unroll 3
            for (int axis = 0; axis < 3; axis++) {
                struct lanes near =
                    lanes_plus(lanes_of_bytes(near_row[axis] + first + more), near_face[axis]);
                struct lanes far = lanes_plus(lanes_of_bytes(far_row[axis] + first + more), far_face[axis]);
                in = lanes_max(in, lanes_scale(near, inverse[axis]));
                out = lanes_min(out, lanes_scale(far, inverse[axis]));
            }
            lanes_store(enters + more, in);
            hits |= (uint64_t)mask_bits(lanes_le(in, out)) << more;
        }
        struct near_item {
            const void *item;
            float enter;
        } near[64], *last = near;
        for (hits &= UINT64_MAX >> (64 - count); hits; hits &= hits - 1) {
            int number = __builtin_ctzll(hits);
            struct near_item *place = last++;
            for (; place > near && place[-1].enter > enters[number]; place--) *place = place[-1];
            *place = (struct near_item){items[first + number], enters[number]};
            prefetch_item(place->item);
        }
        for (const struct near_item *at = near; at < last && enter + at->enter <= *search->end; at++)
            visit_unless_recent(search, at->item);
    }
}

/* Walks the children that the ray passes, in order (Amanatides and Woo 1987). */
static void visit_cell_on_ray(struct ray_search *search, const struct index_node *node,
                              const struct cell *cell, double enter, double leave) {
    if (node->count) visit_items_on_ray(search, node, cell, enter, leave);
    if (!node->child_room) return;
    double width = (double)((int64_t)1 << (cell->shift - LEVEL_SHIFT)), next[3];
    int at[3];
    for (int axis = 0; axis < 3; axis++) {
        double offset = search->from[axis] - (double)cell->corner[axis];
        at[axis] = (int)clamp((offset + enter * search->way[axis]) / width, 0, 3);
        next[axis] = ((at[axis] + (search->way[axis] > 0)) * width - offset) * search->inverse[axis];
    }
    while (enter <= least(leave, *search->end)) {
        int axis = next[1] < next[0], child = at[0] | at[1] << 2 | at[2] << 4;
        axis = next[2] < next[axis] ? 2 : axis;
        if (node_child_mask(node) >> child & 1) {
            struct cell inner = cell_child(cell, child);
            prefetch_lines(node->children[child], 6);
            visit_cell_on_ray(search, node->children[child], &inner, enter, clamp(next[axis], enter, leave));
        }
        enter = greatest(enter, next[axis]);
        next[axis] += width * fabs(search->inverse[axis]);
        if ((at[axis] += search->way[axis] > 0 ? 1 : -1) & ~3) return;
    }
}

void FOR_ISA(index_visit_ray)(const struct index *index, struct vec3 from, struct vec3 way, const double *end,
                              index_item_visitor *visit, void *context) {
    /* Grown, since ticks are rounded, and the ray must not run just outside the cell that it starts from. */
    struct box reach = box_with((struct box){from, from}, vec3_step(from, way, *end));
    struct tick_box ticks = tick_box_of(box_grown(reach, 2.0 / TICKS_PER_UNIT));
    struct cell cell;
    const struct index_node *node = first_node(index, &ticks, &cell);
    if (!node) return;
    struct ray_search search = {.end = end, .visit = visit, .context = context};
    double enter = 0, leave = *end, width = (double)((int64_t)1 << cell.shift);
    for (int axis = 0; axis < 3; axis++) {
        search.from[axis] = (from.at[axis] + TICK_ORIGIN) * TICKS_PER_UNIT;
        search.way[axis] = fabs(way.at[axis]) > 1e-12 ? way.at[axis] * TICKS_PER_UNIT : 1e-6;
        search.inverse[axis] = 1 / search.way[axis];
        double offset = (double)cell.corner[axis] - search.from[axis];
        double lo = offset * search.inverse[axis], hi = (offset + width) * search.inverse[axis];
        enter = greatest(enter, least(lo, hi));
        leave = least(leave, greatest(lo, hi));
    }
    if (enter <= leave) visit_cell_on_ray(&search, node, &cell, enter, leave);
}
