/* rings_layout.h: what the files of the rings module share.
 *
 * Every test counts crossings of one ray, which runs towards +x from an infinitely small step right of the
 * point and a far smaller step above it. That gives even a point on the boundary a parity. */
#pragma once

#include "server/geometry/rings.h"

/* The indexes square coordinates, which must not overflow. */
constexpr double INDEXED_COORDINATE_MAX = 1e100;

enum { SKETCH_CORNERS = 32 };

/* The corners of small rings at a byte a coordinate, which settles most of their edges in one go. */
struct rings_sketch {
    struct vec2 steps_per_unit;
    uint32_t edges; /* Bit i is set if there is an edge i. Zero if there is no sketch. */
    int8_t x[SKETCH_CORNERS], y[SKETCH_CORNERS];
};

/* Edge i runs from corners[i] to corners[i + 1], unless i is the last corner of a ring. */
struct rings {
    struct box2 bounds;
    uint32_t ring_count, corner_count;
    struct rings_grids *grids; /* nullptr if there are none. */
    struct rings_node *tree;   /* nullptr if there is none. There always is one with grids. */
    struct rings_sketch sketch;
    struct vec2 corners[]; /* Each ring ends with its first corner. Followed by where each ring ends. */
};

static inline uint32_t *rings_ends(const struct rings *rings) {
    return (uint32_t *)(rings->corners + rings->corner_count);
}

static inline uint32_t rings_start(const struct rings *rings, uint32_t ring) {
    return ring ? rings_ends(rings)[ring - 1] : 0;
}

struct sketch_point {
    int8_t x, y;
};

/* Keeps the order of coordinates, though it may make them equal. */
static inline struct sketch_point sketch_point(const struct rings *rings, struct vec2 point) {
    struct vec2 lo = rings->bounds.lo, scale = rings->sketch.steps_per_unit;
    return (struct sketch_point){(int8_t)((int)clamp((point.x - lo.x) * scale.x, 0, UINT8_MAX) + INT8_MIN),
                                 (int8_t)((int)clamp((point.y - lo.y) * scale.y, 0, UINT8_MAX) + INT8_MIN)};
}

/* Exceeds the rounding of a few operations on coordinates of this size. */
static inline double rings_margin(double magnitude) { return magnitude * 0x1p-46 + 0x1p-500; }

/* A sum of these counts crossings in its low half, and edges through the point in its high half. */
typedef uint64_t tally;
constexpr tally TALLY_TOUCH = (tally)1 << 32;

static inline bool tally_is_odd(tally sum) { return sum & 1; }

static inline enum side tally_side(tally sum) {
    return sum >= TALLY_TOUCH ? SIDE_BOUNDARY : (enum side)tally_is_odd(sum);
}

tally tally_edge_exactly(struct vec2 a, struct vec2 b, struct vec2 point);

static inline tally tally_edge(struct vec2 a, struct vec2 b, struct vec2 point) {
    struct area_estimate area = area_estimate(a, b, point);
    if (__builtin_expect(!(fabs(area.value) > area.error), 0)) return tally_edge_exactly(a, b, point);
    bool a_under = a.y <= point.y, b_under = b.y <= point.y;
    return (a_under ^ b_under) & ((area.value > 0) ^ b_under);
}

/* The edges from corner `first` to corner `last` of one ring. */
tally tally_run(const struct rings *rings, uint32_t first, uint32_t last, struct vec2 point);

/* All edges, by the quickest way that there is. */
tally tally_rings(const struct rings *rings, struct vec2 point);

/* All edges, with no index. */
tally tally_plain(const struct rings *rings, struct vec2 point);

/* Building reorders the rings. Both return false when memory runs out. */
[[nodiscard]] bool rings_build_tree(struct rings *rings);
[[nodiscard]] bool rings_build_grids(struct rings *rings);

/* Takes a point within the bounds. Adds the steps that it took to *work. */
tally tally_tree(const struct rings *rings, struct vec2 point, size_t *work);

/* As rings_visit, for the edges that may touch a segment. Adds the steps that it took to *work. */
bool rings_visit_segment(const struct rings *rings, struct segment2 segment, edge_visitor *visit,
                         void *context, size_t *work);
