/* rings.h: a region of the plane, bounded by rings under the even-odd rule. Answers that take no
 * tolerance are exact, for all finite coordinates. Immutable, so any thread may use it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "proto/error.h"
#include "server/geometry/predicates.h"

enum { RINGS_CORNERS_MAX = 1 << 22 };

/* Either winding. A ring may repeat its first corner at the end, and may cross itself or others. */
struct rings_source {
    const struct vec2 *corners; /* Ring after ring. */
    const uint32_t *sizes;      /* The number of corners in each ring. */
    size_t ring_count;
};

struct rings;

constexpr size_t RINGS_MANY_QUERIES = SIZE_MAX;

/* Copies what it needs, and builds an index if that pays for `query_count` points. The caller owns *out,
 * which is nullptr on failure. No ring at all, a ring of under three distinct corners or a number that is
 * not finite is a bad request that names the ring. */
[[nodiscard]] enum status rings_create(const struct rings_source *source, size_t query_count,
                                       struct rings **out, struct error *err);
void rings_destroy(struct rings *rings); /* Accepts nullptr. */

struct box2 rings_bounds(const struct rings *rings);

/* The values are those of the protocol. */
enum side { SIDE_OUTSIDE, SIDE_INSIDE, SIDE_BOUNDARY };

enum side rings_side(const struct rings *rings, struct vec2 point);

struct rings_probe {
    const struct rings *rings;
    struct vec2 point;
};

/* As rings_side for each probe, but quicker for many, whose cache misses overlap. Writes enum side. Takes its
 * work, in steps as in struct filter, off *steps_left, and gives up once that is negative. */
void rings_sides(const struct rings_probe *probes, size_t count, uint8_t *sides, int64_t *steps_left);

/* Returns true to end the search. An edge never has length zero. */
typedef bool edge_visitor(void *context, struct vec2 from, struct vec2 to);

/* Shows `visit`, once each, every edge that touches `box` and some whose own box does, until it returns
 * true; returns whether it did. */
bool rings_visit(const struct rings *rings, struct box2 box, edge_visitor *visit, void *context);

/* Whether some area is inside both; shared edges and corners have none. Rings so tangled that the answer
 * needs far more work than their size warrants are STATUS_TOO_LARGE. */
[[nodiscard]] enum status rings_overlap(const struct rings *a, const struct rings *b, bool *overlap,
                                        struct error *err);

/* Takes rings that overlap. True if a common point lies more than 5 tolerances from the edges of one of
 * them, and false if none lies more than 1. Also true where that would take too long to find out. */
bool rings_overlap_is_deep(const struct rings *a, const struct rings *b, double tolerance);
