/* kernel_parts.h: what the kernel_*.c files share. Their names carry the instruction set. */
#pragma once

#include "server/bvh/kernel.h"
#include "server/bvh/lanes.h"

#ifndef KERNEL_ISA
#define KERNEL_ISA baseline
#endif
#define JOIN_NOW(a, b) a##_##b
#define JOIN(a, b) JOIN_NOW(a, b)
#define FOR_ISA(name) JOIN(name, KERNEL_ISA)

/* clang-format off */
#define KERNEL_PARTS(X) \
    X(visit_region) X(visit_near) X(visit_ray) X(visit_pairs) X(count_crossings) X(rim_winding) \
    X(estimate_winding) X(find_probe) X(screen_boxes) X(index_find_box) X(index_visit_ray) X(index_visit_points)
/* clang-format on */

#define X(part) extern typeof(*kernel->part) FOR_ISA(part);
KERNEL_PARTS(X)
#undef X

/* Covers the rounding of a short chain of single-precision operations, relative to their operands. */
constexpr float ROUNDING = 1e-6f;

LANES_INLINE void prefetch_lines(const void *start, int count) {
#pragma GCC unroll 8
    for (int line = 0; line < count; line++) __builtin_prefetch((const char *)start + 64 * line);
}

/* Enough lines for a node or a leaf. */
LANES_INLINE void prefetch_child(const void *place) { prefetch_lines(place, 5); }

LANES_INLINE const void *child_place(const struct tree *tree, uint32_t child) {
    uintptr_t leaf = (uintptr_t)tree->leaves + child_number(child) * sizeof *tree->leaves;
    uintptr_t node = (uintptr_t)tree->nodes + child_number(child) * sizeof *tree->nodes;
    return (const void *)(node ^
                          ((node ^ leaf) & -(uintptr_t)(child >> 31))); /* With no branch to mispredict. */
}

LANES_INLINE bool visit_lanes(const struct tree_leaf *leaf, unsigned lanes, triangle_visitor *visit,
                              void *context) {
    while (lanes) {
        struct triangle triangle = leaf_triangle(leaf, bits_pop(&lanes));
        if (visit(context, &triangle)) return true;
    }
    return false;
}

struct eight_triangles {
    struct lanes3 at[3];
};

LANES_INLINE struct eight_triangles leaf_load(const struct tree_leaf *leaf) {
    return (struct eight_triangles){
        {lanes3_load(leaf->corner[0]), lanes3_load(leaf->corner[1]), lanes3_load(leaf->corner[2])}};
}

LANES_INLINE struct eight_triangles triangles_from(struct eight_triangles t, const float origin[3]) {
    struct lanes3 from = lanes3_splat(origin);
    return (struct eight_triangles){
        {lanes3_sub(t.at[0], from), lanes3_sub(t.at[1], from), lanes3_sub(t.at[2], from)}};
}

LANES_INLINE struct lanes3 triangles_normal(struct eight_triangles t) {
    return lanes3_cross(lanes3_sub(t.at[1], t.at[0]), lanes3_sub(t.at[2], t.at[0]));
}

/* Eight closed intervals. */
struct spans {
    struct lanes lo, hi;
};

LANES_INLINE struct spans spans_of(struct lanes a, struct lanes b, struct lanes c) {
    return (struct spans){lanes_min3(a, b, c), lanes_max3(a, b, c)};
}

LANES_INLINE struct spans triangles_span(struct eight_triangles t, int axis) {
    return spans_of(t.at[0].at[axis], t.at[1].at[axis], t.at[2].at[axis]);
}

/* The projections on a direction. Rounding in the direction is harmless: any direction may separate. */
LANES_INLINE struct spans triangles_along(struct eight_triangles t, struct lanes3 direction) {
    return spans_of(lanes3_dot(t.at[0], direction), lanes3_dot(t.at[1], direction),
                    lanes3_dot(t.at[2], direction));
}

/* How far the spans are from zero; not positive where they hold it. */
LANES_INLINE struct lanes spans_gap(struct spans spans) { return lanes_max(spans.lo, lanes_neg(spans.hi)); }

LANES_INLINE quad quad_of(struct vec3 v) { return (quad){(float)v.x, (float)v.y, (float)v.z}; }

/* A plane that has been lowered by more than rounding can hide anywhere in a tree. */
struct cull_plane {
    float normal[3], size[3], offset;
};

LANES_INLINE struct cull_plane cull_plane_of(struct plane plane, const struct tree *tree) {
    struct cull_plane out;
    floats_of(out.normal, plane.normal);
    floats_of(out.size, vec3_abs(plane.normal));
    double reach = vec3_dot(vec3_abs(plane.normal), vec3_of_floats(tree->extent)) + fabs(plane.offset);
    out.offset = (float)(plane.offset + ROUNDING * reach);
    return out;
}

LANES_INLINE unsigned boxes_under(const struct tree_node *node, const struct cull_plane *plane) {
    struct lanes top = lanes_add(lanes3_along(lanes3_load(node->centre), plane->normal),
                                 lanes3_along(lanes3_load(node->half), plane->size));
    return mask_bits(lanes_lt(top, lanes_splat(-plane->offset)));
}

LANES_INLINE unsigned triangles_under(struct eight_triangles t, const struct cull_plane *plane) {
    return mask_bits(
        lanes_lt(triangles_along(t, lanes3_splat(plane->normal)).hi, lanes_splat(-plane->offset)));
}
