/* `locate`, a batch of points and a stage at a time, so that cache misses overlap. */
#include "server/world/zone_set.h"

enum { LINE = 64 };

struct holder {
    const struct zone *zone;
    size_t point;
};

struct batch {
    const struct zone_probe *probes;
    struct holder *holders;
    size_t holder_count, holder_capacity;
    struct arena *scratch;
    int64_t *steps_left;
    bool out_of_memory;
};

static bool reserve_holders(struct batch *batch, size_t more) {
    if (batch->holder_count + more <= batch->holder_capacity) return true;
    batch->holder_capacity = 2 * (batch->holder_count + more);
    struct holder *larger = ARENA_NEW(batch->scratch, struct holder, batch->holder_capacity);
    if (larger && batch->holder_count) memcpy(larger, batch->holders, batch->holder_count * sizeof *larger);
    batch->holders = larger;
    return larger;
}

/* Adds the candidates that hold their point to the holders. */
static bool keep_holders(void *context, const struct index_hits *candidates) {
    struct batch *batch = context;
    struct rings_probe probes[INDEX_HITS_MAX];
    uint8_t sides[INDEX_HITS_MAX];
    bool in_height[INDEX_HITS_MAX];
    size_t count = candidates->count;
    batch->out_of_memory = !reserve_holders(batch, count);
    if (batch->out_of_memory) return true;
    for (size_t i = 0; i < count; i++) {
        const struct zone *zone = candidates->items[i];
        const struct zone_probe *probe = &batch->probes[candidates->points[i]];
        __builtin_prefetch(zone->rings);
        __builtin_prefetch((const char *)zone->rings + LINE);
        __builtin_prefetch((const char *)zone->rings + 2 * LINE);
        probes[i] = (struct rings_probe){zone->rings, probe->at};
        in_height[i] = !(probe->height < zone->source.min) & !(probe->height > zone->source.max);
    }
    rings_sides(probes, count, sides, batch->steps_left);
    if ((*batch->steps_left -= (int64_t)count) < 0) return true;
    struct holder *out = batch->holders + batch->holder_count;
    for (size_t i = 0; i < count; i++) {
        *out = (struct holder){candidates->items[i], candidates->points[i]};
        out += in_height[i] & (sides[i] != SIDE_OUTSIDE);
    }
    batch->holder_count = out - batch->holders;
    return false;
}

/* Appends the holders to `found`, by point and then by id. */
static bool list_holders(const struct batch *batch, size_t point_count, struct list *found, size_t *ends) {
    const struct holder *holders = batch->holders;
    if (!list_reserve(found, batch->scratch, batch->holder_count)) return false;
    size_t starts[INDEX_BATCH], shared[INDEX_BATCH], shared_count = 0, next = found->count;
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
                     struct arena *scratch, struct list *found, size_t *ends, int64_t *steps_left) {
    struct batch batch = {.scratch = scratch, .steps_left = steps_left};
    for (size_t first = 0; first < count; first += INDEX_BATCH) {
        size_t size = count - first < INDEX_BATCH ? count - first : INDEX_BATCH;
        batch.probes = probes + first;
        batch.holder_count = 0;
        struct vec3 points[INDEX_BATCH];
        for (size_t i = 0; i < size; i++) points[i] = zone_index_point(batch.probes[i].at);
        index_visit_points(&set->by_place, points, size, keep_holders, &batch);
        if (batch.out_of_memory || *steps_left < 0 || !list_holders(&batch, size, found, ends + first))
            return false;
    }
    return true;
}
