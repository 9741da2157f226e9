/* One tree against a region, a ball or a ray. */
#include "server/bvh/kernel_parts.h"

LANES_INLINE struct lane_mask spans_outside(struct spans spans, float lo, float hi) {
    return mask_or(lanes_lt(spans.hi, lanes_splat(lo)), lanes_lt(lanes_splat(hi), spans.lo));
}

bool FOR_ISA(visit_region)(const struct tree *tree, const struct region *region, triangle_visitor *visit,
                           void *context) {
    struct vec3 extent = vec3_of_floats(tree->extent);
    struct box whole = box_around(vec3_splat(0), vec3_scale(extent, 1 + ROUNDING));
    if (!box_touches(whole, region->box)) return false;
    struct box box = {vec3_max(region->box.lo, whole.lo), vec3_min(region->box.hi, whole.hi)};
    float centre[3], half[3];
    floats_of(centre, box_centre(box));
    floats_of(half, vec3_step(vec3_scale(box_size(box), 0.5), extent, ROUNDING));
    struct cull_plane planes[REGION_SLABS_MAX];
    float tops[REGION_SLABS_MAX];
    int slab_count = region->slab_count;
    for (int i = 0; i < slab_count; i++) {
        const struct slab *slab = &region->slabs[i];
        planes[i] = cull_plane_of(slab->plane, tree);
        tops[i] = (float)(slab->width * (1 + ROUNDING) + planes[i].offset - 2 * slab->plane.offset);
    }

    uint32_t stack[TREE_STACK_SIZE];
    stack[0] = tree->root;
    for (int top = 1; top;) {
        uint32_t child = stack[--top];
        if (child & TREE_LEAF) {
            const struct tree_leaf *leaf = &tree->leaves[child_number(child)];
            struct eight_triangles triangles = leaf_load(leaf), moved = triangles_from(triangles, centre);
            struct lanes3 normal = triangles_normal(triangles);
            struct lane_mask apart =
                lanes_lt(lanes3_along(lanes3_abs(normal), half), spans_gap(triangles_along(moved, normal)));
#pragma GCC unroll 3
            for (int axis = 0; axis < 3; axis++)
                apart =
                    mask_or(apart, lanes_lt(lanes_splat(half[axis]), spans_gap(triangles_span(moved, axis))));
            for (int i = 0; i < slab_count; i++)
                apart =
                    mask_or(apart, spans_outside(triangles_along(triangles, lanes3_splat(planes[i].normal)),
                                                 -planes[i].offset, tops[i]));
            if (visit_lanes(leaf, child_blocking_lanes(child) & ~mask_bits(apart), visit, context))
                return true;
            continue;
        }
        const struct tree_node *node = &tree->nodes[child];
        struct lanes3 gap = lanes3_sub(
            lanes3_abs(lanes3_sub(lanes3_load(node->centre), lanes3_splat(centre))), lanes3_load(node->half));
        struct lane_mask apart =
            lanes_lt(lanes_splat(0), lanes3_largest(lanes3_sub(gap, lanes3_splat(half))));
        for (int i = 0; i < slab_count; i++) {
            struct lanes middle = lanes3_along(lanes3_load(node->centre), planes[i].normal),
                         reach = lanes3_along(lanes3_load(node->half), planes[i].size);
            apart = mask_or(apart,
                            spans_outside((struct spans){lanes_sub(middle, reach), lanes_add(middle, reach)},
                                          -planes[i].offset, tops[i]));
        }
        unsigned hits = node->used & ~mask_bits(apart);
        while (hits) prefetch_child(child_place(tree, stack[top++] = node->child[bits_pop(&hits)]));
    }
    return false;
}

/* Children waiting their turn, each with the least distance at which it can matter. */
struct ordered_stack {
    int top;
    struct waiting {
        uint32_t child;
        float distance;
    } at[TREE_STACK_SIZE];
};

LANES_INLINE void push_nearest_last(struct ordered_stack *stack, const struct tree *tree,
                                    const struct tree_node *node, unsigned hits, struct lanes distances) {
    float distance[LANE_COUNT];
    lanes_store(distance, distances);
    for (int first = stack->top; hits;) {
        int lane = bits_pop(&hits), place = stack->top++;
        for (; place > first && stack->at[place - 1].distance < distance[lane]; place--)
            stack->at[place] = stack->at[place - 1];
        stack->at[place] = (struct waiting){node->child[lane], distance[lane]};
        prefetch_child(child_place(tree, node->child[lane]));
    }
}

LANES_INLINE struct lanes squared_outside(struct lanes3 gap) {
    struct lanes zero = lanes_splat(0);
    gap =
        (struct lanes3){{lanes_max(gap.at[0], zero), lanes_max(gap.at[1], zero), lanes_max(gap.at[2], zero)}};
    return lanes3_dot(gap, gap);
}

/* How far the origin is from each triangle at least. Any direction gives a bound; the normal and the way to
 * the nearest edge give the distance itself. */
LANES_INLINE struct lanes distances_at_least(struct eight_triangles t) {
    struct lanes zero = lanes_splat(0), tiny = lanes_splat(1e-37f), best = lanes_splat(INFINITY);
    struct lanes3 way = t.at[0];
#pragma GCC unroll 3
    for (int i = 0; i < 3; i++) {
        struct lanes3 back = lanes3_sub(t.at[i], t.at[(i + 1) % 3]), point;
        struct lanes share = lanes_div(lanes3_dot(t.at[i], back), lanes_max(lanes3_dot(back, back), tiny));
        share = lanes_min(lanes_max(share, zero), lanes_splat(1));
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; axis++)
            point.at[axis] = lanes_sub(t.at[i].at[axis], lanes_mul(back.at[axis], share));
        struct lanes square = lanes3_dot(point, point);
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; axis++)
            way.at[axis] = lanes_select(lanes_lt(square, best), point.at[axis], way.at[axis]);
        best = lanes_min(square, best);
    }
    struct lanes3 normal = triangles_normal(t);
    return lanes_max(lanes_div(triangles_along(t, way).lo, lanes_sqrt(lanes_max(lanes3_dot(way, way), tiny))),
                     lanes_div(spans_gap(triangles_along(t, normal)),
                               lanes_sqrt(lanes_max(lanes3_dot(normal, normal), tiny))));
}

static bool visit_near_leaf(const struct tree_leaf *leaf, unsigned lanes, const float centre[3],
                            const double *radius, double slack, triangle_visitor *visit, void *context) {
    struct lanes distances = distances_at_least(triangles_from(leaf_load(leaf), centre));
    float distance[LANE_COUNT];
    lanes_store(distance, distances);
    while (
        (lanes &= ~mask_bits(lanes_lt(lanes_splat((float)(*radius * (1 + ROUNDING) + slack)), distances)))) {
        unsigned rest = lanes;
        int nearest = bits_pop(&rest);
        while (rest) {
            int lane = bits_pop(&rest);
            nearest = distance[lane] < distance[nearest] ? lane : nearest;
        }
        lanes &= ~(1u << nearest);
        if (visit_lanes(leaf, 1u << nearest, visit, context)) return true;
    }
    return false;
}

bool FOR_ISA(visit_near)(const struct tree *tree, struct vec3 point, const double *radius,
                         triangle_visitor *visit, void *context) {
    float centre[3];
    floats_of(centre, point);
    double slack = 2 * ROUNDING * vec3_largest(vec3_add(vec3_abs(point), vec3_of_floats(tree->extent)));
    struct ordered_stack stack;
    stack.at[0] = (struct waiting){tree->root, 0};
    for (stack.top = 1; stack.top;) {
        struct waiting next = stack.at[--stack.top];
        float reach = (float)(*radius + slack);
        struct lanes limit = lanes_splat(reach * reach);
        if (next.distance > reach * reach) continue;
        if (next.child & TREE_LEAF) {
            if (visit_near_leaf(&tree->leaves[child_number(next.child)], child_blocking_lanes(next.child),
                                centre, radius, slack, visit, context))
                return true;
            continue;
        }
        const struct tree_node *node = &tree->nodes[next.child];
        struct lanes distances = squared_outside(
            lanes3_sub(lanes3_abs(lanes3_sub(lanes3_load(node->centre), lanes3_splat(centre))),
                       lanes3_load(node->half)));
        push_nearest_last(&stack, tree, node, node->used & mask_bits(lanes_le(distances, limit)), distances);
    }
    return false;
}

/* The lanes whose triangles may cover the origin when seen along the ray, and lie partly between two depths.
 */
LANES_INLINE unsigned triangles_on_line(const struct tree_leaf *leaf, const float origin[3],
                                        const int axes[3], const float shear[2], const float depths[2],
                                        float slack) {
    struct lanes3 flat[3];
    struct lanes size = lanes_splat(0);
#pragma GCC unroll 3
    for (int corner = 0; corner < 3; corner++) {
        struct lanes depth = lanes_plus(lanes_load(leaf->corner[corner][axes[2]]), -origin[axes[2]]);
#pragma GCC unroll 2
        for (int i = 0; i < 2; i++) {
            flat[corner].at[i] =
                lanes_sub(lanes_plus(lanes_load(leaf->corner[corner][axes[i]]), -origin[axes[i]]),
                          lanes_scale(depth, shear[i]));
            size = lanes_max(size, lanes_abs(flat[corner].at[i]));
        }
        flat[corner].at[2] = depth;
    }
    struct spans sides =
        spans_of(lanes3_cross_part(flat[0], flat[1], 2), lanes3_cross_part(flat[1], flat[2], 2),
                 lanes3_cross_part(flat[2], flat[0], 2));
    struct lanes error = lanes_scale(lanes_plus(size, slack), 4 * slack);
    return mask_bits(mask_or(lanes_le(lanes_neg(error), sides.lo), lanes_le(sides.hi, error))) &
           ~mask_bits(
               spans_outside(spans_of(flat[0].at[2], flat[1].at[2], flat[2].at[2]), depths[0], depths[1]));
}

void FOR_ISA(visit_ray)(const struct tree *tree, struct vec3 from, struct vec3 way, const double *end,
                        bool zero_area, triangle_visitor *visit, void *context) {
    /* Starts where the line comes nearest to the origin, so that a far start costs no precision. */
    struct vec3 size = vec3_abs(way);
    double start = clamp(-vec3_dot(from, way) / vec3_square(way), 0, *end), longest = vec3_largest(size);
    struct vec3 near = vec3_step(from, way, start);
    float slack = 2 * ROUNDING * (float)vec3_largest(vec3_add(vec3_abs(near), vec3_of_floats(tree->extent)));
    float origin[3], inverse[3], inverse_size[3];
    floats_of(origin, near);
    for (int axis = 0; axis < 3; axis++) {
        inverse_size[axis] = (float)(longest / greatest(size.at[axis], 1e-12 * longest));
        inverse[axis] = copysignf(inverse_size[axis], (float)way.at[axis]);
    }
    int depth_axis = vec3_largest_axis(size);
    const int axes[3] = {(depth_axis + 1) % 3, (depth_axis + 2) % 3, depth_axis};
    const float shear[2] = {(float)(way.at[axes[0]] / way.at[depth_axis]),
                            (float)(way.at[axes[1]] / way.at[depth_axis])};
    float begin = (float)(-start * longest) - slack, sign = copysignf(1, (float)way.at[depth_axis]);

    struct ordered_stack stack;
    stack.at[0] = (struct waiting){tree->root, -INFINITY};
    for (stack.top = 1; stack.top;) {
        struct waiting next = stack.at[--stack.top];
        float limit = (float)((*end - start) * longest) + slack;
        if (next.distance > limit) continue;
        if (next.child & TREE_LEAF) {
            const struct tree_leaf *leaf = &tree->leaves[child_number(next.child)];
            float first = begin * sign, last = limit * sign;
            const float depths[2] = {first < last ? first : last, first < last ? last : first};
            unsigned hits = triangles_on_line(leaf, origin, axes, shear, depths, slack);
            if (visit_lanes(leaf, zero_area ? hits : hits & child_blocking_lanes(next.child), visit, context))
                return;
            continue;
        }
        const struct tree_node *node = &tree->nodes[next.child];
        struct lanes enter = lanes_splat(begin), leave = lanes_splat(limit);
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; axis++) {
            struct lanes middle =
                lanes_scale(lanes_plus(lanes_load(node->centre[axis]), -origin[axis]), inverse[axis]);
            struct lanes half =
                lanes_scale(lanes_plus(lanes_load(node->half[axis]), slack), inverse_size[axis]);
            enter = lanes_max(enter, lanes_sub(middle, half));
            leave = lanes_min(leave, lanes_add(middle, half));
        }
        push_nearest_last(&stack, tree, node, node->used & mask_bits(lanes_le(enter, leave)), enter);
    }
}
