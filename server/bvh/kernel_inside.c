/* Winding numbers, and probes against a grid. */
#include "server/bvh/kernel_parts.h"

/* Eight points as the ray sees them: it starts at the origin and runs up the third axis. */
LANES_INLINE struct lanes3 seen_from(const struct axis_ray *ray, const float points[3][LANE_COUNT]) {
    int u = ray->axes[0], v = ray->axes[1], w = ray->axes[2];
    return (struct lanes3){{lanes_plus(lanes_load(points[u]), -ray->origin[u]),
                            lanes_plus(lanes_load(points[v]), -ray->origin[v]),
                            lanes_scale(lanes_plus(lanes_load(points[w]), -ray->origin[w]), ray->sign)}};
}

/* A point this near a triangle is left to the caller. */
LANES_INLINE float surface_slack(const struct tree *tree) { return ROUNDING * tree->largest_extent; }

/* Whether `volume`, the triple product of corners no further than `size` along any axis, may mean that the
 * origin is within `slack` of their plane. */
LANES_INLINE struct lane_mask near_plane(struct lanes volume, struct lanes size, float slack) {
    return lanes_le(lanes_abs(volume), lanes_scale(lanes_mul(size, size), 24 * slack));
}

LANES_INLINE void count_leaf(const struct tree_leaf *leaf, struct axis_ray *ray) {
    float slack = surface_slack(ray->tree);
    struct eight_triangles t = {
        {seen_from(ray, leaf->corner[0]), seen_from(ray, leaf->corner[1]), seen_from(ray, leaf->corner[2])}};
    struct spans u = triangles_span(t, 0), v = triangles_span(t, 1), w = triangles_span(t, 2);
    struct lanes zero = lanes_splat(0), near = lanes_splat(slack);
    unsigned live = mask_bits(lanes_le(lanes_max3(spans_gap(u), spans_gap(v), lanes_neg(w.hi)), near));

    struct lanes3 weights = {{lanes3_cross_part(t.at[1], t.at[2], 2), lanes3_cross_part(t.at[2], t.at[0], 2),
                              lanes3_cross_part(t.at[0], t.at[1], 2)}};
    struct spans sides = spans_of(weights.at[0], weights.at[1], weights.at[2]);
    struct lanes width = lanes_max(lanes_max(u.hi, v.hi), lanes_neg(lanes_min(u.lo, v.lo)));
    struct lanes error = lanes_scale(lanes_mul(width, width), ROUNDING);
    struct lanes inwards =
        lanes_max(sides.lo, lanes_neg(sides.hi)); /* Positive where the ray is in the triangle. */
    struct lanes volume = lanes3_dot(weights, (struct lanes3){{t.at[0].at[2], t.at[1].at[2], t.at[2].at[2]}});
    struct lanes size = lanes_max3(width, w.hi, lanes_neg(w.lo));
    struct lane_mask unsure = mask_or(lanes_le(lanes_abs(inwards), error),
                                      mask_and(lanes_le(w.lo, near), near_plane(volume, size, slack)));
    ray->unsure |= (live & mask_bits(unsure)) != 0;

    unsigned ahead = mask_bits(lanes_lt(near, w.lo)), positive = mask_bits(lanes_lt(zero, volume));
    unsigned leaves = live & mask_bits(lanes_lt(zero, sides.lo)) & (ahead | positive);
    unsigned enters = live & mask_bits(lanes_lt(sides.hi, zero)) & (ahead | ~positive);
    ray->count += __builtin_popcount(leaves) - __builtin_popcount(enters);
}

LANES_INLINE unsigned children_on_ray(const struct tree_node *node, const struct axis_ray *ray) {
    struct lanes3 centre = seen_from(ray, node->centre);
    struct lanes gap = lanes_max3(lanes_sub(lanes_abs(centre.at[0]), lanes_load(node->half[ray->axes[0]])),
                                  lanes_sub(lanes_abs(centre.at[1]), lanes_load(node->half[ray->axes[1]])),
                                  lanes_neg(lanes_add(centre.at[2], lanes_load(node->half[ray->axes[2]]))));
    return node->used & mask_bits(lanes_le(gap, lanes_splat(surface_slack(ray->tree))));
}

/* Nodes and leaves that some ray has yet to visit. */
struct errands {
    struct errand {
        const void *place;
        struct axis_ray *ray;
    } *ends[2];
};

LANES_INLINE void add_errand(struct errands *errands, struct axis_ray *ray, uint32_t child) {
    bool leaf = child & TREE_LEAF;
    const void *place = child_place(ray->tree, child);
    prefetch_child(place);
    struct errand *end = leaf ? errands->ends[1] : errands->ends[0];
    *end = (struct errand){place, ray};
    errands->ends[0] += !leaf;
    errands->ends[1] += leaf;
}

/* Opens a wave of nodes at a time, from the top of the stack, and the leaves when enough have gathered. */
void FOR_ISA(count_crossings)(struct axis_ray *rays, size_t count) {
    enum { WAVE_SIZE = 32, LEAVES_GATHERED = 128 };
    struct errand nodes[AXIS_RAYS_MAX + WAVE_SIZE * TREE_STACK_SIZE],
        leaves[LEAVES_GATHERED + WAVE_SIZE * TREE_WIDTH];
    struct errands errands = {{nodes, leaves}};
    for (struct axis_ray *ray = rays; ray < rays + count; ray++) {
        ray->count = 0, ray->unsure = false;
        add_errand(&errands, ray, ray->tree->root);
    }
    for (;;) {
        if (errands.ends[0] == nodes || errands.ends[1] >= leaves + LEAVES_GATHERED) {
            for (const struct errand *errand = leaves; errand < errands.ends[1]; errand++)
                count_leaf(errand->place, errand->ray);
            errands.ends[1] = leaves;
            if (errands.ends[0] == nodes) return;
        }
        struct {
            struct errand errand;
            unsigned hits;
        } wave[WAVE_SIZE];
        size_t size = errands.ends[0] - nodes < WAVE_SIZE ? errands.ends[0] - nodes : WAVE_SIZE, kept = 0;
        errands.ends[0] -= size;
        for (size_t i = 0; i < size; i++) {
            struct errand errand = wave[kept].errand = errands.ends[0][i];
            unsigned hits = wave[kept].hits = children_on_ray(errand.place, errand.ray);
            kept += hits != 0;
        }
        /* One child of each node in turn: a loop over each node's own would often be mispredicted. */
        for (size = kept; size; size = kept) {
            kept = 0;
            for (size_t i = 0; i < size; i++) {
                const struct tree_node *node = wave[i].errand.place;
                unsigned hits = wave[i].hits;
                add_errand(&errands, wave[i].errand.ray, node->child[bits_pop(&hits)]);
                wave[kept].errand = wave[i].errand;
                wave[kept].hits = hits;
                kept += hits != 0;
            }
        }
    }
}

/* atan2 as a share of a full turn, to within 2e-6. Two zeros give zero. */
LANES_INLINE struct lanes turns_of(struct lanes y, struct lanes x) {
    struct lanes zero = lanes_splat(0), rise = lanes_abs(y), run = lanes_abs(x);
    struct lanes ratio = lanes_div(lanes_min(rise, run), lanes_max3(rise, run, lanes_splat(1e-37f)));
    struct lanes square = lanes_mul(ratio, ratio);
    /* Abramowitz and Stegun, formula 4.4.47. */
    static const float terms[] = {0.0208351f, -0.0851330f, 0.1801410f, -0.3302995f, 0.9998660f};
    struct lanes turns = lanes_splat(terms[0]);
#pragma GCC unroll 4
    for (int i = 1; i < 5; i++) turns = lanes_plus(lanes_mul(turns, square), terms[i]);
    turns = lanes_mul(turns, lanes_scale(ratio, (float)(0.5 / M_PI)));
    turns = lanes_select(lanes_lt(run, rise), lanes_sub(lanes_splat(0.25f), turns), turns);
    turns = lanes_select(lanes_lt(x, zero), lanes_sub(lanes_splat(0.5f), turns), turns);
    return lanes_select(lanes_lt(y, zero), lanes_neg(turns), turns);
}

/* A point's distance less its height, without the cancellation near the ray. */
LANES_INLINE struct lanes off_ray(struct lanes3 p) {
    struct lanes across = lanes_add(lanes_mul(p.at[0], p.at[0]), lanes_mul(p.at[1], p.at[1]));
    struct lanes sum =
        lanes_add(lanes_sqrt(lanes_add(across, lanes_mul(p.at[2], p.at[2]))), lanes_abs(p.at[2]));
    return lanes_select(lanes_lt(lanes_splat(0), p.at[2]), lanes_div(across, sum), sum);
}

/* A skirt hung from the rim, away from the ray, closes the mesh; this takes its solid angle off again. */
float FOR_ISA(rim_winding)(const struct edge_block *rim, uint32_t block_count, const struct axis_ray *ray) {
    struct lanes sum = lanes_splat(0);
    for (uint32_t i = 0; i < block_count; i++) {
        struct lanes3 a = seen_from(ray, rim[i].end[0]), b = seen_from(ray, rim[i].end[1]);
        struct lanes along = lanes_add(lanes_mul(a.at[0], b.at[0]), lanes_mul(a.at[1], b.at[1]));
        sum = lanes_sub(
            sum, turns_of(lanes3_cross_part(a, b, 2), lanes_add(lanes_mul(off_ray(a), off_ray(b)), along)));
    }
    return lanes_sum(sum);
}

/* Solid angles by Van Oosterom and Strackee's formula. Returns the lanes that are too near for it, and left
 * out. */
LANES_INLINE unsigned add_leaf_winding(const struct tree_leaf *leaf, const float point[3], float slack,
                                       struct lanes *sum) {
    struct eight_triangles t = triangles_from(leaf_load(leaf), point);
    struct lanes volume = lanes3_dot(t.at[0], triangles_normal(t)), length[3];
    for (int i = 0; i < 3; i++) length[i] = lanes_sqrt(lanes3_dot(t.at[i], t.at[i]));
    struct lanes gap = lanes_max3(spans_gap(triangles_span(t, 0)), spans_gap(triangles_span(t, 1)),
                                  spans_gap(triangles_span(t, 2)));
    struct lane_mask near = mask_and(lanes_le(gap, lanes_splat(slack)),
                                     near_plane(volume, lanes_max3(length[0], length[1], length[2]), slack));
    struct lanes below = lanes_mul(lanes_mul(length[0], length[1]), length[2]);
#pragma GCC unroll 3
    for (int i = 0; i < 3; i++)
        below = lanes_add(below, lanes_mul(length[i], lanes3_dot(t.at[(i + 1) % 3], t.at[(i + 2) % 3])));
    *sum = lanes_add(*sum, lanes_select(near, lanes_splat(0), turns_of(volume, below)));
    return mask_bits(near);
}

float FOR_ISA(estimate_winding)(const struct tree *tree, const struct dipole_node *dipoles,
                                const float point[3], triangle_visitor *visit, void *context) {
    float slack = surface_slack(tree);
    struct lanes sum = lanes_splat(0);
    uint32_t stack[TREE_STACK_SIZE];
    stack[0] = tree->root;
    for (int top = 1; top;) {
        uint32_t child = stack[--top];
        if (child & TREE_LEAF) {
            const struct tree_leaf *leaf = &tree->leaves[child_number(child)];
            visit_lanes(leaf, add_leaf_winding(leaf, point, slack, &sum), visit, context);
            continue;
        }
        const struct dipole_node *dipole = &dipoles[child];
        struct lanes3 way = lanes3_sub(lanes3_load(dipole->centre), lanes3_splat(point));
        struct lanes square = lanes3_dot(way, way);
        struct lane_mask far = lanes_lt(lanes_load(dipole->far_squared), square);
        struct lanes share = lanes_div(lanes3_dot(way, lanes3_load(dipole->area)),
                                       lanes_mul(lanes_scale(square, (float)(4 * M_PI)), lanes_sqrt(square)));
        sum = lanes_add(sum, lanes_select(far, share, lanes_splat(0)));
        const struct tree_node *node = &tree->nodes[child];
        for (unsigned near = node->used & ~mask_bits(far); near;) stack[top++] = node->child[bits_pop(&near)];
    }
    return lanes_sum(sum);
}

int FOR_ISA(find_probe)(const struct probe_block *probes, uint32_t block_count, const struct cells *cells,
                        const struct probe_query *query) {
    struct lanes zero = lanes_splat(0);
    for (uint32_t block = 0; block < block_count; block++) {
        struct lanes3 point = lanes3_load(probes[block].point);
        struct lane_mask live =
            mask_and(lanes_lt(lanes_splat(query->depth), lanes_load(probes[block].depth)),
                     lanes_lt(lanes_splat(-query->plane[3]), lanes3_along(point, query->plane)));
        struct lanes at[3];
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; axis++) {
            at[axis] = lanes_plus(lanes3_along(point, query->to_cells[axis]), query->to_cells[axis][3]);
            live = mask_and(live, mask_and(lanes_le(zero, at[axis]),
                                           lanes_lt(at[axis], lanes_splat((float)cells->size[axis]))));
        }
        if (!mask_bits(live)) continue;
        /* Exact, as there are no more cells than a float can count. */
        struct lanes number = zero;
#pragma GCC unroll 3
        for (int axis = 2; axis >= 0; axis--)
            number = lanes_add(lanes_scale(number, (float)cells->size[axis]),
                               lanes_whole(lanes_select(live, at[axis], zero)));
        int32_t numbers[LANE_COUNT];
        lanes_store_ints(numbers, number);
        unsigned inside = 0;
#pragma GCC unroll 8
        for (int lane = 0; lane < LANE_COUNT; lane++)
            inside |= (cells_state(cells, numbers[lane]) & CELL_INSIDE) << lane;
        inside &= mask_bits(live);
        if (inside) return (int)block * LANE_COUNT + __builtin_ctz(inside);
    }
    return -1;
}
