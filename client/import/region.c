/* Level lines through all corners and crossings cut the plane into slabs. Within a slab the edges keep their
 * order, so its middle line shows every shared area. */
#include "client/import/region.h"

#include <math.h>
#include <stdckdint.h>
#include <stdlib.h>

#include "client/import/report.h"

/* Of a coordinate. A corner that was meant to lie on an edge is within this of it. */
constexpr double ROUNDING = 1e-12;

/* In passages of an edge through a slab. A ragged coast takes tens for each edge. */
enum { WORK_FREE = 1 << 22, WORK_PER_EDGE = 300 };

struct region_edge {
    double x, y, top, slope; /* It rises from (x, y), by `slope` in x for each unit of y. */
    double slack;            /* In x. */
    unsigned owner;          /* A bit for each of the two regions that are being compared. */
};

static double x_at(const struct region_edge *edge, double y) { return edge->x + (y - edge->y) * edge->slope; }

static bool is_left_of(const struct region_edge *a, const struct region_edge *b, double y) {
    return x_at(a, y) + a->slack + b->slack < x_at(b, y);
}

static int compare_bottoms(const void *a, const void *b) {
    double first = ((const struct region_edge *)a)->y, second = ((const struct region_edge *)b)->y;
    return (first > second) - (first < second);
}

static void add_edge(struct region *region, const json_t *from, const json_t *to) {
    double a[2], b[2];
    for (int axis = 0; axis < 2; axis++) {
        a[axis] = json_real_value(json_array_get(from, axis));
        b[axis] = json_real_value(json_array_get(to, axis));
        region->lo[axis] = fmin(region->lo[axis], a[axis]);
        region->hi[axis] = fmax(region->hi[axis], a[axis]);
    }
    if (a[1] == b[1]) return;
    const double *low = a[1] < b[1] ? a : b, *high = a[1] < b[1] ? b : a;
    double slope = (high[0] - low[0]) / (high[1] - low[1]);
    double reach = fabs(a[0]) + fabs(b[0]) + (fabs(a[1]) + fabs(b[1])) * fabs(slope);
    region->edges[region->count++] =
        (struct region_edge){low[0], low[1], high[1], slope, ROUNDING * reach, 0};
}

struct region region_of(const json_t *rings) {
    size_t i, corner_count = 0;
    const json_t *ring;
    json_array_foreach(rings, i, ring) corner_count += json_array_size(ring);
    struct region region = {
        allocate(corner_count + 1, sizeof *region.edges), 0, {INFINITY, INFINITY}, {-INFINITY, -INFINITY}};
    json_array_foreach(rings, i, ring) {
        for (size_t k = 0, size = json_array_size(ring); k < size; k++)
            add_edge(&region, json_array_get(ring, k), json_array_get(ring, (k + 1) % size));
    }
    qsort(region.edges, region.count, sizeof *region.edges, compare_bottoms);
    return region;
}

void region_deinit(struct region *region) { free(region->edges); }

/* The edges that pass through a slab, and where each region's next edge is. */
struct sweep {
    const struct region *regions[2];
    size_t next[2];
    ARRAY(struct region_edge) edges;
};

/* Moves on to the slab that starts at `bottom`. Returns the height of the next corner, or `top` if that is
 * lower. */
static double enter_slab(struct sweep *sweep, double bottom, double top) {
    size_t kept = 0;
    for (size_t i = 0; i < sweep->edges.count; i++)
        if (sweep->edges.at[i].top > bottom) sweep->edges.at[kept++] = sweep->edges.at[i];
    sweep->edges.count = kept;
    for (int side = 0; side < 2; side++) {
        const struct region *region = sweep->regions[side];
        size_t *next = &sweep->next[side];
        for (; *next < region->count && region->edges[*next].y <= bottom; ++*next) {
            if (region->edges[*next].top <= bottom) continue;
            struct region_edge *edge = ARRAY_ADD(sweep->edges);
            *edge = region->edges[*next];
            edge->owner = 1u << side;
        }
        if (*next < region->count) top = fmin(top, region->edges[*next].y);
    }
    for (size_t i = 0; i < sweep->edges.count; i++)
        if (sweep->edges.at[i].top < top) top = sweep->edges.at[i].top;
    return top;
}

static int compare_along(const void *a, const void *b, void *y) {
    double first = x_at(a, *(double *)y), second = x_at(b, *(double *)y);
    return (first > second) - (first < second);
}

static void sort_along(struct region_edge *edges, size_t count, double y) {
    size_t ordered = 1;
    while (ordered < count && compare_along(&edges[ordered - 1], &edges[ordered], &y) <= 0) ordered++;
    if (ordered < count) qsort_r(edges, count, sizeof *edges, compare_along, &y);
}

/* Lowers the slab's top until no edges cross in it, and sorts them from left to right. */
static double untangle(struct region_edge *edges, size_t count, double bottom, double top) {
    for (double tried = INFINITY; top < tried;) {
        tried = top;
        sort_along(edges, count, (bottom + top) / 2);
        for (size_t i = 0; i + 1 < count; i++) {
            const struct region_edge *left = &edges[i], *right = left + 1;
            if (!is_left_of(right, left, bottom) && !is_left_of(right, left, top)) continue;
            double crossing =
                bottom + (x_at(right, bottom) - x_at(left, bottom)) / (left->slope - right->slope);
            if (crossing > bottom && crossing < top) top = crossing;
        }
    }
    return top;
}

static bool line_is_shared(const struct region_edge *edges, size_t count, double y) {
    unsigned inside = 0;
    for (size_t i = 0; i + 1 < count; i++)
        if ((inside ^= edges[i].owner) == 3 && is_left_of(&edges[i], &edges[i + 1], y)) return true;
    return false;
}

bool regions_overlap(const struct region *a, const struct region *b) {
    for (int axis = 0; axis < 2; axis++)
        if (a->lo[axis] >= b->hi[axis] || b->lo[axis] >= a->hi[axis]) return false;
    struct sweep sweep = {.regions = {a, b}};
    double bottom = fmax(a->lo[1], b->lo[1]), end = fmin(a->hi[1], b->hi[1]);
    size_t work_left = WORK_FREE + WORK_PER_EDGE * (a->count + b->count);
    bool shared = false;
    while (!shared && bottom < end) {
        double top = enter_slab(&sweep, bottom, end);
        top = untangle(sweep.edges.at, sweep.edges.count, bottom, top);
        shared = top - bottom > ROUNDING * fabs(top) &&
                 line_is_shared(sweep.edges.at, sweep.edges.count, (bottom + top) / 2);
        shared |= ckd_sub(&work_left, work_left, sweep.edges.count);
        bottom = top;
    }
    free(sweep.edges.at);
    return shared;
}
