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

/* Which of a register's worth of items from `first` on touch the probe. With `once`, leaves out those that
 * also met it in an earlier cell: on some axis, both start before this one. */
LANES_INLINE unsigned items_touching(const struct index_node *node, uint32_t first, const struct probe *probe,
                                     bool once) {
    const uint8_t *steps = node_steps(node) + first;
    size_t stride = node->capacity;
    byte_lanes apart = {};
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
        byte_lanes lo = bytes_load(steps + axis * stride), hi = bytes_load(steps + (axis + 3) * stride);
        apart |= bytes_excess(lo, probe->hi[axis]) | bytes_excess(probe->lo[axis], hi);
        if (once) apart |= (byte_lanes)((lo | probe->lo[axis]) == 0);
    }
    uint32_t left = node->count - first < BYTE_LANE_COUNT ? node->count - first : BYTE_LANE_COUNT;
    return bytes_zero_bits(apart) & (((uint64_t)1 << left) - 1);
}

/* Items are objects, of which a query reads the first 120 bytes or so. */
LANES_INLINE void prefetch_item(const char *item) {
    __builtin_prefetch(item);
    __builtin_prefetch(item + 64);
    __builtin_prefetch(item + 119);
}

LANES_INLINE void prefetch_lines(const void *start, int count) {
#pragma GCC unroll 8
    for (int line = 0; line < count; line++) __builtin_prefetch((const char *)start + 64 * line);
}

/* Appends the node's own items that touch `box`. */
LANES_INLINE bool scan(const struct index_node *node, struct step_box box, bool once, struct arena *scratch,
                       struct list *found) {
    if (!list_reserve(found, scratch, node->count)) return false;
    const void **items = node_items(node), **out = found->at + found->count;
    struct probe probe = probe_of(box);
    for (uint32_t first = 0, count = node->count; first < count; first += 64) {
        uint64_t hits = 0;
        for (uint32_t more = 0; more < 64 && first + more < count; more += BYTE_LANE_COUNT) {
            prefetch_lines(items + first + more, BYTE_LANE_COUNT / 8);
            hits |= (uint64_t)items_touching(node, first + more, &probe, once) << more;
        }
        for (; hits; hits &= hits - 1) prefetch_item(*out++ = items[first + __builtin_ctzll(hits)]);
    }
    found->count = out - found->at;
    return true;
}

static bool find_box(const struct index_node *node, struct cell cell, const struct tick_box *box,
                     size_t limit, struct arena *scratch, struct list *found) {
    for (;;) {
        struct step_box steps = step_box_of(box, &cell);
        uint64_t rest = children_touched(steps) & node->child_mask;
        for (uint64_t ahead = rest; ahead; ahead &= ahead - 1)
            prefetch_lines(node->children[__builtin_ctzll(ahead)], 8);
        if (node->count && !scan(node, steps, true, scratch, found)) return false;
        if (!rest || found->count > limit) return true;
        for (; rest & (rest - 1) && found->count <= limit; rest &= rest - 1) {
            int child = __builtin_ctzll(rest);
            if (!find_box(node->children[child], cell_child(&cell, child), box, limit, scratch, found))
                return false;
        }
        cell = cell_child(&cell, __builtin_ctzll(rest));
        node = node->children[__builtin_ctzll(rest)];
    }
}

LANES_INLINE int child_at(const int64_t ticks[3], int shift) {
    shift -= LEVEL_SHIFT;
    return (int)((ticks[0] >> shift & 3) | (ticks[1] >> shift & 3) << 2 | (ticks[2] >> shift & 3) << 4);
}

bool FOR_ISA(index_find_box)(const struct index *index, const struct box *box, size_t limit,
                             struct arena *scratch, struct list *found) {
    struct tick_box ticks = tick_box_of(*box);
    struct cell cell = entry_cell(index);
    const struct index_node *node = index->entry;
    if (!node || !cell_touches(&cell, &ticks)) return true;
    /* The upper levels, where the box lies in one child and the cell lists nothing, need little arithmetic.
     */
    int64_t differing =
        (ticks.lo[0] ^ ticks.hi[0]) | (ticks.lo[1] ^ ticks.hi[1]) | (ticks.lo[2] ^ ticks.hi[2]);
    while (!node->count && differing >> (cell.shift - LEVEL_SHIFT) == 0) {
        node = node->children[child_at(ticks.lo, cell.shift)];
        if (!node) return true;
        cell.shift -= LEVEL_SHIFT;
        for (int axis = 0; axis < 3; axis++) cell.corner[axis] = ticks.lo[axis] >> cell.shift << cell.shift;
    }
    prefetch_lines(node, 8);
    return find_box(node, cell, &ticks, limit, scratch, found);
}

/* A batch of points moves in stages, each of which prefetches for the next and has few branches to
 * mispredict. */
struct point_search {
    int64_t ticks[INDEX_BATCH][3];
    /* Registers' worth of items, with some that a point touches. */
    struct group {
        const void **items;
        uint32_t touched;
        uint8_t point;
    } groups[INDEX_HITS_MAX];
    size_t group_count;
    struct index_hits hits;
    index_hits_visitor *visit;
    void *context;
};

struct position {
    const struct index_node *node;
    uint32_t point;
    int32_t shift;
};

static bool flush_groups(struct point_search *search) {
    struct index_hits *hits = &search->hits;
    size_t count = 0;
    for (const struct group *group = search->groups; group < search->groups + search->group_count; group++) {
        if (count > INDEX_HITS_MAX - BYTE_LANE_COUNT) {
            hits->count = count, count = 0;
            if (search->visit(search->context, hits)) return true;
        }
        unsigned touched = group->touched;
        do {
            prefetch_item(hits->items[count] = group->items[bits_pop(&touched)]);
            hits->points[count++] = group->point;
        } while (touched);
    }
    search->group_count = 0;
    hits->count = count;
    return search->visit(search->context, hits);
}

static bool scan_positions(struct point_search *search, const struct position *positions, size_t count) {
    size_t group_count = search->group_count;
    for (const struct position *at = positions; at < positions + count; at++) {
        struct step_box steps;
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; axis++) {
            steps.lo[axis] = (uint8_t)(search->ticks[at->point][axis] >> (at->shift - STEP_SHIFT));
            steps.hi[axis] = steps.lo[axis] = steps.lo[axis] + (steps.lo[axis] == 0);
        }
        struct probe probe = probe_of(steps);
        const void **items = node_items(at->node);
        for (uint32_t first = 0; first < at->node->count; first += BYTE_LANE_COUNT) {
            unsigned touched = items_touching(at->node, first, &probe, false);
            search->groups[group_count] = (struct group){items + first, touched, at->point};
            __builtin_prefetch(items + first + __builtin_ctzll(touched | (uint64_t)1 << 32) % 32);
            if ((group_count += touched != 0) < INDEX_HITS_MAX) continue;
            search->group_count = group_count, group_count = 0;
            if (flush_groups(search)) return true;
        }
    }
    search->group_count = group_count;
    return false;
}

void FOR_ISA(index_visit_points)(const struct index *index, const struct vec3 *points, size_t count,
                                 index_hits_visitor *visit, void *context) {
    if (!index->entry) return;
    struct point_search search;
    search.group_count = 0, search.visit = visit, search.context = context;
    struct cell cell = entry_cell(index);
    struct position active[INDEX_BATCH], stops[INDEX_BATCH];
    size_t active_count = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t outside = 0;
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; axis++) {
            search.ticks[i][axis] = ticks_of(points[i].at[axis]);
            outside |= (search.ticks[i][axis] - cell.corner[axis]) >> cell.shift;
        }
        active[active_count] = (struct position){index->entry, i, 0};
        active_count += !outside;
    }
    for (int shift = cell.shift; active_count; shift -= LEVEL_SHIFT) {
        size_t kept = 0, stop_count = 0;
        for (size_t i = 0; i < active_count; i++) {
            struct position at = stops[stop_count] =
                (struct position){active[i].node, active[i].point, shift};
            stop_count += at.node->count != 0;
            int child = child_at(search.ticks[at.point], shift);
            /* A node with no such child lends its mask instead, which saves a branch. */
            uint64_t exists = at.node->child_mask >> child & 1;
            size_t past_mask = offsetof(struct index_node, children) -
                               offsetof(struct index_node, child_mask) + child * sizeof(void *);
            memcpy(&active[kept].node,
                   (const char *)at.node + offsetof(struct index_node, child_mask) + exists * past_mask,
                   sizeof(void *));
            active[kept].point = at.point;
            kept += exists;
        }
        for (size_t i = 0; i < kept; i++) prefetch_lines(active[i].node, 4);
        if (scan_positions(&search, stops, stop_count)) return;
        active_count = kept;
    }
    flush_groups(&search);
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
    for (int axis = 0; axis < 3; axis++) {
        bool up = search->way[axis] > 0;
        float start =
            (float)((search->from[axis] - (double)cell->corner[axis] + enter * search->way[axis]) / step);
        float lo = -1.01f - start, hi = 1.01f - start; /* A stored step may be one off at either end. */
        near_face[axis] = up ? lo : hi, far_face[axis] = up ? hi : lo;
        near_row[axis] = node_steps(node) + (up ? axis : axis + 3) * (size_t)node->capacity;
        far_row[axis] = node_steps(node) + (up ? axis + 3 : axis) * (size_t)node->capacity;
        inverse[axis] = (float)(step * search->inverse[axis]);
    }
    struct near_item {
        const void *item;
        float enter;
    } near[64];
    for (uint32_t first = 0; first < node->count;) {
        size_t count = 0;
        for (; first < node->count && count + LANE_COUNT <= 64; first += LANE_COUNT) {
            struct lanes in = lanes_splat(0), out = lanes_splat((float)(least(leave, *search->end) - enter));
#pragma GCC unroll 3
            for (int axis = 0; axis < 3; axis++) {
                in = lanes_max(
                    in, lanes_scale(lanes_plus(lanes_of_bytes(near_row[axis] + first), near_face[axis]),
                                    inverse[axis]));
                out = lanes_min(out,
                                lanes_scale(lanes_plus(lanes_of_bytes(far_row[axis] + first), far_face[axis]),
                                            inverse[axis]));
            }
            uint32_t left = node->count - first < LANE_COUNT ? node->count - first : LANE_COUNT;
            float enters[LANE_COUNT];
            lanes_store(enters, in);
            for (unsigned hits = mask_bits(lanes_le(in, out)) & ((1u << left) - 1); hits;) {
                int lane = bits_pop(&hits);
                size_t place = count++;
                for (; place && near[place - 1].enter > enters[lane]; place--) near[place] = near[place - 1];
                near[place] = (struct near_item){node_items(node)[first + lane], enters[lane]};
                prefetch_item(near[place].item);
            }
        }
        for (size_t i = 0; i < count && enter + near[i].enter <= *search->end; i++)
            visit_unless_recent(search, near[i].item);
    }
}

/* Walks the children that the ray passes, in order (Amanatides and Woo 1987). */
static void visit_cell_on_ray(struct ray_search *search, const struct index_node *node,
                              const struct cell *cell, double enter, double leave) {
    if (node->count) visit_items_on_ray(search, node, cell, enter, leave);
    if (!node->child_mask) return;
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
        if (node->child_mask >> child & 1) {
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
    if (!index->entry) return;
    struct ray_search search = {.end = end, .visit = visit, .context = context};
    struct cell cell = entry_cell(index);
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
    if (enter <= leave) visit_cell_on_ray(&search, index->entry, &cell, enter, leave);
}
