/* `locate`, a batch of points and a stage at a time, so that cache misses overlap.
 *
 * It reads the index's nodes itself. Zones are flat and a point's zones get sorted anyway, so it can drop
 * an axis and take candidates in any order; that leaves no branch that depends on a point. */
#include "server/bvh/index_node.h"
#include "server/bvh/lanes.h"
#include "server/world/zone_set.h"

enum { BATCH = 256, CANDIDATES_MAX = 4 * BATCH, LINE = 64 };

struct ticks {
    int64_t x, y;
};

/* A point at a node. */
struct stop {
    const struct index_node *node;
    size_t point;
};

/* A point, and which of sixteen zones have it in their box. */
struct hits {
    const void **zones;
    uint32_t bits, point;
};

struct holder {
    const struct zone *zone;
    size_t point;
};

struct batch {
    const struct zone_probe *probes;
    struct ticks ticks[BATCH];
    struct stop stops[BATCH];
    struct holder candidates[CANDIDATES_MAX];
    size_t candidate_count;
    struct holder *holders;
    size_t holder_count, holder_capacity;
    struct arena *scratch;
};

static bool reserve_holders(struct batch *batch, size_t more) {
    if (batch->holder_count + more <= batch->holder_capacity) return true;
    batch->holder_capacity = 2 * (batch->holder_count + more);
    struct holder *larger = ARENA_NEW(batch->scratch, struct holder, batch->holder_capacity);
    if (larger && batch->holder_count) memcpy(larger, batch->holders, batch->holder_count * sizeof *larger);
    batch->holders = larger;
    return larger;
}

/* Moves the candidates that hold their point to the holders, and drops the rest. */
static bool settle_candidates(struct batch *batch) {
    struct rings_probe probes[CANDIDATES_MAX];
    uint8_t sides[CANDIDATES_MAX];
    bool in_height[CANDIDATES_MAX];
    size_t count = batch->candidate_count;
    if (count == 0) return true;
    if (!reserve_holders(batch, count)) return false;
    for (size_t i = 0; i < count; i++) {
        const struct zone *zone = batch->candidates[i].zone;
        const struct zone_probe *probe = &batch->probes[batch->candidates[i].point];
        __builtin_prefetch(zone->rings);
        __builtin_prefetch((const char *)zone->rings + LINE);
        probes[i] = (struct rings_probe){zone->rings, probe->at};
        in_height[i] = !(probe->height < zone->source.min) & !(probe->height > zone->source.max);
    }
    rings_sides(probes, count, sides);
    struct holder *out = batch->holders + batch->holder_count;
    for (size_t i = 0; i < count; i++) {
        *out = batch->candidates[i];
        out += in_height[i] & (sides[i] != SIDE_OUTSIDE);
    }
    batch->holder_count = out - batch->holders;
    batch->candidate_count = 0;
    return true;
}

/* Each round takes one more zone from every set of hits that has one left. */
static bool add_candidates(struct batch *batch, struct hits *hits, size_t count) {
    for (size_t left; count; count = left) {
        if (batch->candidate_count + count > CANDIDATES_MAX && !settle_candidates(batch)) return false;
        struct holder *out = batch->candidates + batch->candidate_count;
        batch->candidate_count += count;
        left = 0;
        for (size_t i = 0; i < count; i++) {
            struct hits next = hits[i];
            const struct zone *zone = next.zones[bits_pop(&next.bits)];
            __builtin_prefetch(zone);
            __builtin_prefetch(&zone->source.max);
            out[i] = (struct holder){zone, next.point};
            hits[left] = next;
            left += next.bits != 0;
        }
    }
    return true;
}

static inline byte_lanes outside_row(const uint8_t *lo, const uint8_t *hi, uint8_t step) {
    return bytes_excess(bytes_load(lo), bytes_splat(step + (step == 0))) |
           bytes_excess(bytes_splat(step), bytes_load(hi));
}

static inline struct hits scan_node(struct stop stop, struct ticks ticks, size_t first, int shift) {
    const uint8_t *steps = node_steps(stop.node) + first;
    size_t stride = stop.node->capacity, rest = stop.node->count - first;
    byte_lanes apart =
        outside_row(steps, steps + 3 * stride, (uint8_t)(ticks.x >> (shift - STEP_SHIFT))) |
        outside_row(steps + stride, steps + 4 * stride, (uint8_t)(ticks.y >> (shift - STEP_SHIFT)));
    uint32_t used = (1u << (rest < BYTE_LANE_COUNT ? rest : BYTE_LANE_COUNT)) - 1;
    return (struct hits){node_items(stop.node) + first, bytes_zero_bits(apart) & used, stop.point};
}

/* Each round takes sixteen more zones from every node that has some left. */
static bool scan_nodes(struct batch *batch, struct stop *stops, size_t count, int shift) {
    struct hits hits[BATCH];
    for (size_t first = 0, left; count; count = left, first += BYTE_LANE_COUNT) {
        bool has_more[BATCH];
        for (size_t i = 0; i < count; i++) {
            hits[i] = scan_node(stops[i], batch->ticks[stops[i].point], first, shift);
            has_more[i] = stops[i].node->count > first + BYTE_LANE_COUNT;
        }
        size_t hit_count = left = 0;
        for (size_t i = 0; i < count; i++) {
            bool any = hits[i].bits;
            hits[hit_count] = hits[i];
            stops[left] = stops[i];
            hit_count += any;
            left += has_more[i];
        }
        if (!add_candidates(batch, hits, hit_count)) return false;
    }
    return true;
}

static size_t quarter(int64_t ticks, int shift) { return ticks >> (shift - LEVEL_SHIFT) & 3; }

/* Starts the points that lie in the index's first cell, and returns how many they are. */
static size_t enter(struct batch *batch, const struct index *index, size_t point_count, struct stop *stops) {
    size_t count = 0;
    for (size_t i = 0; index->entry && i < point_count; i++) {
        struct ticks ticks = {ticks_of(batch->probes[i].at.x), ticks_of(batch->probes[i].at.y)};
        int64_t offsets = (ticks.x - index->entry_corner[0]) | (ticks.y - index->entry_corner[1]);
        batch->ticks[i] = ticks;
        stops[count] = (struct stop){index->entry, i};
        count += offsets >> index->entry_shift == 0;
    }
    return count;
}

/* Moves each stop, at a node that is split, to its point's child. Returns how many have one. */
static size_t step_down(const struct batch *batch, struct stop *stops, size_t count, int shift) {
    size_t kept = 0, layer = 16 * quarter(ticks_of(0), shift);
    for (size_t i = 0; i < count; i++) {
        struct stop stop = stops[i];
        struct ticks ticks = batch->ticks[stop.point];
        stop.node = stop.node->children[quarter(ticks.x, shift) + 4 * quarter(ticks.y, shift) + layer];
        for (int line = 0; line < 3; line++)
            __builtin_prefetch((const void *)((uintptr_t)stop.node + line * LINE));
        stops[kept] = stop;
        kept += stop.node != NULL;
    }
    return kept;
}

static bool find_holders(struct batch *batch, const struct index *index, size_t point_count) {
    struct stop *stops = batch->stops, to_scan[BATCH];
    size_t count = enter(batch, index, point_count, stops);
    for (int shift = index->entry_shift; count; shift -= LEVEL_SHIFT) {
        size_t scan_count = 0, split_count = 0;
        for (size_t i = 0; i < count; i++) {
            struct stop stop = stops[i];
            stops[split_count] = to_scan[scan_count] = stop;
            scan_count += stop.node->count != 0;
            split_count += stop.node->child_room != 0;
        }
        count = step_down(batch, stops, split_count, shift);
        if (!scan_nodes(batch, to_scan, scan_count, shift)) return false;
    }
    return settle_candidates(batch);
}

/* Appends the holders to `found`, by point and then by id. */
static bool list_holders(const struct batch *batch, size_t point_count, struct list *found, size_t *ends) {
    const struct holder *holders = batch->holders;
    if (!list_reserve(found, batch->scratch, batch->holder_count)) return false;
    size_t starts[BATCH], shared[BATCH], shared_count = 0, next = found->count;
    memset(ends, 0, point_count * sizeof *ends);
    for (size_t i = 0; i < batch->holder_count; i++) ends[holders[i].point]++;
    for (size_t point = 0; point < point_count; point++) {
        size_t count = ends[point];
        starts[point] = ends[point] = next;
        next += count;
        shared[shared_count] = point;
        shared_count += count > 1;
    }
    found->count = next;
    for (size_t i = 0; i < batch->holder_count; i++) found->at[ends[holders[i].point]++] = holders[i].zone;
    for (size_t i = 0; i < shared_count; i++) zones_sort(found->at, starts[shared[i]], ends[shared[i]]);
    return true;
}

bool zone_set_locate(const struct zone_set *set, const struct zone_probe *probes, size_t count,
                     struct arena *scratch, struct list *found, size_t *ends) {
    struct batch batch;
    batch.scratch = scratch;
    batch.holders = NULL;
    batch.holder_capacity = 0;
    for (size_t first = 0; first < count; first += BATCH) {
        size_t size = count - first < BATCH ? count - first : BATCH;
        batch.probes = probes + first;
        batch.candidate_count = batch.holder_count = 0;
        if (!find_holders(&batch, &set->by_place, size) || !list_holders(&batch, size, found, ends + first))
            return false;
    }
    return true;
}
