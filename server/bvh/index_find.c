/* Queries of the index; index_node.h has its layout. */
#include <stdlib.h>

#include "server/bvh/index_node.h"
#include "server/bvh/lanes.h"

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

/* Appends the node's own items that touch `box`. With `once`, leaves out those that also met the box in an
 * earlier cell: on some axis, both start before this one. */
LANES_INLINE bool scan(const struct index_node *node, struct step_box box, bool once, struct arena *scratch,
                       struct list *found) {
    if (!list_reserve(found, scratch, node->count)) return false;
    const uint8_t *steps = node_steps(node);
    const void **items = node_items(node), **out = found->at + found->count;
    size_t stride = node->capacity;
    for (uint32_t first = 0, count = node->count; first < count; first += BYTE_LANE_COUNT) {
        byte_lanes apart = {0};
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; axis++) {
            byte_lanes lo = bytes_load(steps + axis * stride + first);
            byte_lanes hi = bytes_load(steps + (axis + 3) * stride + first);
            apart |=
                bytes_excess(lo, bytes_splat(box.hi[axis])) | bytes_excess(bytes_splat(box.lo[axis]), hi);
            if (once) apart |= bytes_excess(bytes_splat(box.lo[axis] == 0), lo);
        }
        uint32_t left = count - first < BYTE_LANE_COUNT ? count - first : BYTE_LANE_COUNT;
        for (unsigned hits = bytes_zero_bits(apart) & ((1u << left) - 1); hits;) {
            const char *item = items[first + bits_pop(&hits)];
            __builtin_prefetch(item);
            __builtin_prefetch(item + 64);
            *out++ = item;
        }
    }
    found->count = out - found->at;
    return true;
}

static void prefetch_node(const struct index_node *node) {
    for (int line = 0; line < 4; line++) __builtin_prefetch((const char *)node + 64 * line);
}

static bool find_box(const struct index_node *node, struct cell cell, const struct tick_box *box,
                     struct arena *scratch, struct list *found) {
    for (;;) {
        struct step_box steps = step_box_of(box, &cell);
        uint64_t rest = children_touched(steps) & node->child_mask;
        if (node->count && !scan(node, steps, true, scratch, found)) return false;
        if (!rest) return true;
        for (uint64_t ahead = rest; ahead; ahead &= ahead - 1)
            prefetch_node(node->children[__builtin_ctzll(ahead)]);
        for (; rest & (rest - 1); rest &= rest - 1) {
            int child = __builtin_ctzll(rest);
            if (!find_box(node->children[child], cell_child(&cell, child), box, scratch, found)) return false;
        }
        cell = cell_child(&cell, __builtin_ctzll(rest));
        node = node->children[__builtin_ctzll(rest)];
    }
}

bool index_find_box(const struct index *index, struct box box, struct arena *scratch, struct list *found) {
    struct tick_box ticks = tick_box_of(box);
    struct cell cell = entry_cell(index);
    if (!index->entry || !cell_touches(&cell, &ticks)) return true;
    return find_box(index->entry, cell, &ticks, scratch, found);
}

/* The nodes with items of their own that one point passes. */
struct descent {
    int64_t ticks[3];
    const struct index_node *next;
    int stop_count;
    uint8_t shifts[LEVEL_COUNT];
    const struct index_node *stops[LEVEL_COUNT];
};

/* Takes all the points down one level at a time, so that no load waits for the one before it. */
static void descend(const struct index *index, const struct vec3 *points, size_t count,
                    struct descent *descents) {
    struct cell cell = entry_cell(index);
    struct descent *active[INDEX_BATCH];
    size_t active_count = 0;
    for (size_t i = 0; i < count; i++) {
        struct descent *descent = active[active_count] = &descents[i];
        int64_t outside = !index->entry;
        for (int axis = 0; axis < 3; axis++) {
            descent->ticks[axis] = ticks_of(points[i].at[axis]);
            outside |= (descent->ticks[axis] - cell.corner[axis]) >> cell.shift;
        }
        descent->next = index->entry;
        descent->stop_count = 0;
        active_count += !outside;
    }
    static const struct index_node *const none[CHILD_COUNT];
    for (int shift = cell.shift; active_count; shift -= LEVEL_SHIFT) {
        size_t kept = 0;
        for (size_t i = 0; i < active_count; i++) {
            struct descent *descent = active[kept] = active[i];
            const struct index_node *node = descent->stops[descent->stop_count] = descent->next;
            descent->shifts[descent->stop_count] = shift;
            descent->stop_count += node->count != 0;
            int64_t child = 0;
            for (int axis = 0; axis < 3; axis++)
                child |= (descent->ticks[axis] >> (shift - LEVEL_SHIFT) & 3) << (LEVEL_SHIFT * axis);
            const struct index_node *const *children =
                node->child_room ? (const struct index_node *const *)node->children : none;
            descent->next = children[child];
            prefetch_node(descent->next ? descent->next : node);
            kept += descent->next != NULL;
        }
        active_count = kept;
    }
}

bool index_find_points(const struct index *index, const struct vec3 *points, size_t count,
                       struct arena *scratch, struct list *found, size_t ends[INDEX_BATCH]) {
    struct descent descents[INDEX_BATCH];
    descend(index, points, count, descents);
    for (size_t i = 0; i < count; i++) {
        const struct descent *descent = &descents[i];
        for (int stop = 0; stop < descent->stop_count; stop++) {
            struct step_box steps;
            for (int axis = 0; axis < 3; axis++) {
                uint8_t step = (uint8_t)(descent->ticks[axis] >> (descent->shifts[stop] - STEP_SHIFT));
                steps.lo[axis] = step;
                steps.hi[axis] = step + (step == 0);
            }
            if (!scan(descent->stops[stop], steps, false, scratch, found)) return false;
        }
        ends[i] = found->count;
    }
    return true;
}

struct segment_search {
    struct vec3 from, way;
    struct arena *scratch;
    struct list *found;
};

/* The box around the part of the segment that lies in `cell`, with room for rounding. */
static bool segment_in_cell(const struct segment_search *search, const struct cell *cell,
                            struct tick_box *out) {
    const double margin = 4.0 / TICKS_PER_UNIT;
    double enter = 0, leave = 1, width = (double)((int64_t)1 << cell->shift) / TICKS_PER_UNIT;
    for (int axis = 0; axis < 3; axis++) {
        double lo =
            (double)cell->corner[axis] / TICKS_PER_UNIT - TICK_ORIGIN - search->from.at[axis] - margin;
        double hi = lo + width + 2 * margin, way = search->way.at[axis];
        if (way == 0 && (lo > 0 || hi < 0)) return false;
        if (way == 0) continue;
        enter = greatest(enter, least(lo / way, hi / way));
        leave = least(leave, greatest(lo / way, hi / way));
    }
    struct vec3 a = vec3_step(search->from, search->way, enter),
                b = vec3_step(search->from, search->way, leave);
    *out = tick_box_of(box_grown(box_with((struct box){a, a}, b), margin));
    return enter <= leave && cell_touches(cell, out);
}

static bool find_segment(const struct segment_search *search, const struct index_node *node,
                         struct cell cell) {
    struct tick_box box;
    if (!segment_in_cell(search, &cell, &box)) return true;
    struct step_box steps = step_box_of(&box, &cell);
    if (!scan(node, steps, false, search->scratch, search->found)) return false;
    for (uint64_t rest = children_touched(steps) & node->child_mask; rest; rest &= rest - 1) {
        int child = __builtin_ctzll(rest);
        if (!find_segment(search, node->children[child], cell_child(&cell, child))) return false;
    }
    return true;
}

static int compare_addresses(const void *a, const void *b) {
    uintptr_t left = (uintptr_t) * (const void *const *)a, right = (uintptr_t) * (const void *const *)b;
    return (left > right) - (left < right);
}

bool index_find_segment(const struct index *index, struct vec3 from, struct vec3 to, struct arena *scratch,
                        struct list *found) {
    struct segment_search search = {from, vec3_sub(to, from), scratch, found};
    size_t first = found->count;
    if (index->entry && !find_segment(&search, index->entry, entry_cell(index))) return false;
    if (found->count - first < 2) return true;
    qsort(found->at + first, found->count - first, sizeof *found->at, compare_addresses);
    size_t kept = first + 1;
    for (size_t i = kept; i < found->count; i++)
        if (found->at[i] != found->at[kept - 1]) found->at[kept++] = found->at[i];
    found->count = kept;
    return true;
}
