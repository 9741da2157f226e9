/* zone.h: an upright prism over rings, and who may build in it. Immutable, so any thread may use it. */
#pragma once

#include <stdatomic.h>

#include "proto/name.h"
#include "server/geometry/rings.h"

/* No corner lies further than this from the origin, along either axis. */
constexpr double ZONE_COORDINATE_MAX = 1e9;

/* A zone as it is put. */
struct zone_source {
    struct name id;
    double min, max;           /* Heights; -INFINITY and INFINITY where left out. */
    struct rings_source rings; /* In the horizontal plane: see vec2_horizontal. */
    bool has_builders;         /* With no names, nobody may build. */
    const struct name *builders;
    size_t builder_count;
    bool exclusive;
};

struct zone {
    struct rings *rings;
    uint64_t rank; /* Of its id, as in catalog_key. */
    struct zone_source source;
    const struct name *sorted_builders;
    atomic_size_t owners;
};

/* Copies all of `source`. The caller owns *out, which is nullptr on failure. Bad rings, a corner out of range
 * and `min` over `max` are bad requests that name the cause. Slow for a large zone. */
[[nodiscard]] enum status zone_create(const struct zone_source *source, struct zone **out, struct error *err);

/* Adds an owner. Each owner, on any thread, calls zone_destroy, which accepts nullptr. */
struct zone *zone_share(const struct zone *zone);
void zone_destroy(struct zone *zone);

/* A zone with no `builders` lets anyone build; any other refuses an empty owner. */
bool zone_allows(const struct zone *zone, struct name owner);

/* In the order of their ids. */
static inline int zone_compare(const struct zone *a, const struct zone *b) {
    return a->rank != b->rank ? (a->rank > b->rank) - (a->rank < b->rank)
                              : name_compare(a->source.id, b->source.id);
}

/* Puts zones[first] up to zones[end] in that order. */
void zones_sort(const void **zones, size_t first, size_t end);

/* Whether they were put with the same rings and heights. */
bool zones_have_one_shape(const struct zone *a, const struct zone *b);
