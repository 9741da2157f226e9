/* Making rings, and the plain crossing count. */
#include <stdlib.h>

#include "server/geometry/rings_grid.h"

/* Building an index takes about as long as this many plain counts. */
enum { INDEX_COST = 100 };

static bool has_three_distinct(const struct vec2 *corners, uint32_t size) {
    uint32_t second = 1;
    while (second < size && vec2_equal(corners[second], corners[0])) second++;
    for (uint32_t i = second + 1; i < size; i++)
        if (!vec2_equal(corners[i], corners[0]) && !vec2_equal(corners[i], corners[second])) return true;
    return false;
}

static enum status check_source(const struct rings_source *source, struct error *err) {
    if (source->ring_count == 0)
        return error_set(err, STATUS_BAD_REQUEST, "rings: there must be at least one ring");
    size_t corner_count = 0;
    for (size_t ring = 0; ring < source->ring_count; ring++) {
        uint32_t size = source->sizes[ring];
        if (corner_count + size > RINGS_CORNERS_MAX)
            return error_set(err, STATUS_TOO_LARGE, "rings: more than %d corners", RINGS_CORNERS_MAX);
        const struct vec2 *corners = size ? source->corners + corner_count : nullptr;
        for (uint32_t i = 0; i < size; i++)
            if (!isfinite(corners[i].x) || !isfinite(corners[i].y))
                return error_set(err, STATUS_BAD_REQUEST, "rings[%zu][%u]: a coordinate is not finite", ring,
                                 i);
        if (!has_three_distinct(corners, size))
            return error_set(err, STATUS_BAD_REQUEST,
                             "rings[%zu]: a ring needs at least three distinct corners", ring);
        corner_count += size;
    }
    return STATUS_OK;
}

/* Drops repeated corners and closes the ring. Returns its new size; `out` may be nullptr. */
static uint32_t copy_ring(const struct vec2 *corners, uint32_t size, struct vec2 *out) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i <= size; i++) {
        struct vec2 corner = corners[i < size ? i : 0];
        if (i && vec2_equal(corner, corners[i - 1])) continue;
        if (out) out[kept] = corner;
        kept++;
    }
    return kept;
}

static struct rings *copy_rings(const struct rings_source *source) {
    uint32_t count = 0;
    const struct vec2 *next = source->corners;
    for (size_t ring = 0; ring < source->ring_count; next += source->sizes[ring++])
        count += copy_ring(next, source->sizes[ring], nullptr);
    struct rings *rings =
        malloc(sizeof *rings + count * sizeof(struct vec2) + source->ring_count * sizeof(uint32_t));
    if (!rings) return nullptr;
    *rings = (struct rings){.bounds = box2_empty(), .ring_count = source->ring_count, .corner_count = count};
    count = 0;
    next = source->corners;
    for (size_t ring = 0; ring < source->ring_count; next += source->sizes[ring++])
        rings_ends(rings)[ring] = count += copy_ring(next, source->sizes[ring], rings->corners + count);
    for (uint32_t i = 0; i < count; i++) rings->bounds = box2_with(rings->bounds, rings->corners[i]);
    return rings;
}

static void draw_sketch(struct rings *rings) {
    struct rings_sketch *sketch = &rings->sketch;
    struct box2 bounds = rings->bounds;
    sketch->steps_per_unit =
        vec2(UINT8_MAX / (bounds.hi.x - bounds.lo.x), UINT8_MAX / (bounds.hi.y - bounds.lo.y));
    sketch->edges = ((uint64_t)1 << rings->corner_count) - 1;
    for (uint32_t ring = 0; ring < rings->ring_count; ring++)
        sketch->edges ^= 1u << (rings_ends(rings)[ring] - 1);
    for (uint32_t i = 0; i < rings->corner_count; i++) {
        struct sketch_point corner = sketch_point(rings, rings->corners[i]);
        sketch->x[i] = corner.x;
        sketch->y[i] = corner.y;
    }
}

enum status rings_create(const struct rings_source *source, size_t query_count, struct rings **out,
                         struct error *err) {
    *out = nullptr;
    enum status status = check_source(source, err);
    if (status != STATUS_OK) return status;
    struct rings *rings = copy_rings(source);
    if (!rings) return error_no_memory(err);
    bool small = rings->corner_count <= SKETCH_CORNERS;
    if (small) draw_sketch(rings);
    bool index_pays =
        !small && query_count > INDEX_COST && box2_magnitude(rings->bounds) <= INDEXED_COORDINATE_MAX;
    if (index_pays && !(rings_build_tree(rings) && rings_build_grids(rings))) {
        rings_destroy(rings);
        return error_no_memory(err);
    }
    *out = rings;
    return STATUS_OK;
}

void rings_destroy(struct rings *rings) {
    if (!rings) return;
    if (rings->grids) free(rings->grids->finer);
    free(rings->grids);
    free(rings->tree);
    free(rings);
}

struct box2 rings_bounds(const struct rings *rings) { return rings->bounds; }

tally tally_edge_exactly(struct vec2 a, struct vec2 b, struct vec2 point) {
    bool a_under = a.y <= point.y, b_under = b.y <= point.y, near = box2_holds(box2_between(a, b), point);
    if (a_under == b_under && !near) return 0;
    int side = orient2d_exact(a, b, point);
    if (side == 0) return TALLY_TOUCH;
    return (a_under ^ b_under) & ((side > 0) ^ b_under);
}

typedef double double_pair [[gnu::vector_size(16)]];
typedef uint64_t bits_pair [[gnu::vector_size(16)]];

/* Bit i is set if edge i reaches height y. Few do, and no branch could guess which. */
static inline uint64_t edges_reaching(const struct vec2 *corners, uint32_t count, double y) {
    const double_pair both_ways = {1, -1}, limits = y * both_ways;
    bits_pair ends = {0, 0}; /* The corners that are not above y, and those that are not under it. */
    for (size_t i = count + 1; i-- > 0;) ends += ends - (bits_pair)(corners[i].y * both_ways <= limits);
    ends |= ends >> 1;
    return ends[0] & ends[1] & (((uint64_t)1 << count) - 1);
}

tally tally_run(const struct rings *rings, uint32_t first, uint32_t last, struct vec2 point) {
    enum { EDGES_AT_ONCE = 63 };
    tally sum = 0;
    for (; first < last; first += EDGES_AT_ONCE) {
        const struct vec2 *corners = rings->corners + first;
        uint32_t count = last - first < EDGES_AT_ONCE ? last - first : EDGES_AT_ONCE;
        uint64_t reaching = edges_reaching(corners, count, point.y);
        for (; reaching; reaching &= reaching - 1) {
            const struct vec2 *edge = corners + __builtin_ctzll(reaching);
            sum += tally_edge(edge[0], edge[1], point);
        }
    }
    return sum;
}

tally tally_plain(const struct rings *rings, struct vec2 point) {
    tally sum = 0;
    for (uint32_t ring = 0; ring < rings->ring_count; ring++)
        sum += tally_run(rings, rings_start(rings, ring), rings_ends(rings)[ring] - 1, point);
    return sum;
}
