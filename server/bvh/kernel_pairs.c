/* Two trees against each other, under any affine map between their frames.
 *
 * The larger of two boxes is opened, and its eight children are tested in their own frame against the other
 * box on separating axes. Comparisons are written so that a NaN separates nothing. */
#include "server/bvh/kernel_parts.h"

/* Six axes are quicker on a short walk; the nine across edges pay when it goes on, as along two cylinders. */
enum { QUICK_OPENINGS = 24 };

struct side {
    const struct tree *tree;
    float map[3][3], map_size[3][3], shift[3]; /* From the other frame into this one. */
    float cofactor_size[3][3];
    float rounding[3], margin[3]; /* The margin includes the rounding. */
    float weight[3];              /* Makes the sizes of boxes comparable between the sides. */
    bool has_metric, has_plane;
    float metric[3][3];
    struct cull_plane plane;
};

/* A box of one side, as both frames see it. */
struct placed_box {
    float centre[3], half[3]; /* In its own frame. */
    float moved[3], reach[3]; /* In the other: its centre, and half the upright box round it. */
};

LANES_INLINE void side_init(struct side *side, const struct pair_side *from, const struct pair_side *other) {
    const struct affine *map = &from->from_other;
    side->tree = from->tree;
    for (int row = 0; row < 3; row++) {
        floats_of(side->map[row], map->linear.row[row]);
        floats_of(side->map_size[row], vec3_abs(map->linear.row[row]));
    }
    floats_of(side->shift, map->shift);
    /* Not taken from the inverse map: between parallel boxes both are rounding noise, and must be the same
     * noise. */
    for (int row = 0; row < 3; row++)
        floats_of(side->cofactor_size[row],
                  vec3_abs(vec3_cross(map->linear.row[(row + 1) % 3], map->linear.row[(row + 2) % 3])));
    struct vec3 operands = vec3_add(
        vec3_add(mat3_reach(&map->linear, vec3_of_floats(other->tree->extent)), vec3_abs(map->shift)),
        vec3_of_floats(from->tree->extent));
    floats_of(side->margin, vec3_step(from->margin, operands, ROUNDING));
    side->has_metric = from->has_metric;
    for (int row = 0; from->has_metric && row < 3; row++) floats_of(side->metric[row], from->metric.row[row]);
    floats_of(side->rounding, vec3_scale(operands, ROUNDING));
    side->has_plane = from->has_plane;
    if (from->has_plane) side->plane = cull_plane_of(from->plane, from->tree);
}

LANES_INLINE float dot3(const float a[3], const float b[3]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/* A box is named by its node's number times TREE_WIDTH, plus its lane. */
LANES_INLINE void box_load(struct placed_box *box, const struct tree *tree, uint32_t name) {
    const struct tree_node *node = &tree->nodes[name / TREE_WIDTH];
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
        box->centre[axis] = node->centre[axis][name % TREE_WIDTH];
        box->half[axis] = node->half[axis][name % TREE_WIDTH];
    }
}

LANES_INLINE void box_move(struct placed_box *box, const struct side *into) {
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
        box->moved[axis] = dot3(into->map[axis], box->centre) + into->shift[axis];
        box->reach[axis] = dot3(into->map_size[axis], box->half);
    }
}

LANES_INLINE struct lane_mask beyond(struct lanes distance, struct lanes reach, float more_reach) {
    return lanes_lt(lanes_plus(reach, more_reach), lanes_abs(distance));
}

/* Tries the line between the centres, which separates best when the gap is wider than the boxes. */
LANES_INLINE unsigned children_out_of_range(const struct tree_node *node, const struct side *own,
                                            struct lanes3 way, const struct placed_box *box) {
    struct lanes3 axis = {{lanes3_along(way, own->metric[0]), lanes3_along(way, own->metric[1]),
                           lanes3_along(way, own->metric[2])}};
    struct lanes square = lanes3_dot(way, axis);
    struct lanes reach = lanes_add(lanes3_dot(lanes3_abs(axis), lanes3_load(node->half)),
                                   lanes3_along(lanes3_abs(axis), own->rounding));
    for (int j = 0; j < 3; j++) {
        const float edge[3] = {own->map[0][j], own->map[1][j], own->map[2][j]};
        reach = lanes_add(reach, lanes_scale(lanes_abs(lanes3_along(axis, edge)), box->half[j]));
    }
    return mask_bits(lanes_lt(lanes_add(reach, lanes_scale(lanes_sqrt(square), 1.001f)), square));
}

/* The children of `node`, of side `own`, that may touch a box of the other side. */
LANES_INLINE unsigned children_touching(const struct tree_node *node, const struct side *own,
                                        const struct side *other, const struct placed_box *box,
                                        bool all_axes) {
    struct lanes3 way = lanes3_sub(lanes3_load(node->centre), lanes3_splat(box->moved)), half;
    struct lane_mask apart = {};
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
        half.at[axis] = lanes_plus(lanes_load(node->half[axis]), own->margin[axis]);
        apart = mask_or(apart, beyond(way.at[axis], half.at[axis], box->reach[axis]));
    }
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++)
        apart = mask_or(apart, beyond(lanes3_along(way, other->map[axis]),
                                      lanes3_along(half, other->map_size[axis]), box->half[axis]));
    unsigned hits = node->used & ~mask_bits(apart);
    if (own->has_plane) hits &= ~boxes_under(node, &own->plane);
    if (own->has_metric) hits &= ~children_out_of_range(node, own, way, box);
    if (!all_axes || !hits) return hits;
#pragma GCC unroll 3
    for (int i = 0; i < 3; i++) {
#pragma GCC unroll 3
        for (int j = 0; j < 3; j++) {
            int i1 = (i + 1) % 3, i2 = (i + 2) % 3, j1 = (j + 1) % 3, j2 = (j + 2) % 3;
            struct lanes distance =
                lanes_sub(lanes_scale(way.at[i2], own->map[i1][j]), lanes_scale(way.at[i1], own->map[i2][j]));
            struct lanes reach = lanes_add(lanes_scale(half.at[i2], own->map_size[i1][j]),
                                           lanes_scale(half.at[i1], own->map_size[i2][j]));
            float box_reach =
                box->half[j1] * own->cofactor_size[i][j2] + box->half[j2] * own->cofactor_size[i][j1];
            apart = mask_or(apart, beyond(distance, reach, box_reach));
        }
    }
    return hits & ~mask_bits(apart);
}

LANES_INLINE struct eight_triangles triangles_mapped(struct eight_triangles t, const float map[3][3]) {
    struct eight_triangles out;
#pragma GCC unroll 3
    for (int corner = 0; corner < 3; corner++)
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; axis++) out.at[corner].at[axis] = lanes3_along(t.at[corner], map[axis]);
    return out;
}

/* The triangles of leaf `child`, of side `own`, that may touch a box of the other side. They are tested in
 * the box's frame, and left in `moved` as they lie there, measured from the box's centre. */
LANES_INLINE unsigned triangles_touching(uint32_t child, const struct side *own, const struct side *other,
                                         const struct placed_box *box, struct eight_triangles *moved) {
    struct eight_triangles triangles = leaf_load(&own->tree->leaves[child_number(child)]);
    unsigned hits = child_blocking_lanes(child);
    if (own->has_plane) hits &= ~triangles_under(triangles, &own->plane);
    float centre[3], half[3];
    for (int axis = 0; axis < 3; axis++) {
        centre[axis] = box->centre[axis] - other->shift[axis];
        half[axis] = box->half[axis] + other->margin[axis];
    }
    *moved = triangles_from(triangles_mapped(triangles, other->map), centre);
    struct lanes3 normal = triangles_normal(*moved);
    struct lane_mask apart =
        lanes_lt(lanes3_along(lanes3_abs(normal), half), spans_gap(triangles_along(*moved, normal)));
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++)
        apart = mask_or(apart, lanes_lt(lanes_splat(half[axis]), spans_gap(triangles_span(*moved, axis))));
    return hits & ~mask_bits(apart);
}

/* Eight triangles, each with the slab that holds it. */
struct slabs {
    struct eight_triangles triangles;
    struct lanes3 normal;
    struct spans span;
};

LANES_INLINE struct slabs slabs_of(struct eight_triangles triangles, const float margin[3]) {
    struct lanes3 normal = triangles_normal(triangles);
    struct spans span = triangles_along(triangles, normal);
    struct lanes more = lanes3_along(lanes3_abs(normal), margin);
    return (struct slabs){triangles, normal, {lanes_sub(span.lo, more), lanes_add(span.hi, more)}};
}

LANES_INLINE struct lane_mask spans_apart(struct spans a, struct spans b) {
    return mask_or(lanes_lt(a.hi, b.lo), lanes_lt(b.hi, a.lo));
}

LANES_INLINE struct lanes3 lanes3_pick(const struct lanes3 *from, int lane) {
    return (struct lanes3){
        {lanes_pick(&from->at[0], lane), lanes_pick(&from->at[1], lane), lanes_pick(&from->at[2], lane)}};
}

/* The triangles of `many` that may touch one triangle of `few`. */
LANES_INLINE unsigned triangle_touching(const struct slabs *few, int lane, const struct slabs *many,
                                        const float margin[3]) {
    const struct lanes3 *corners = few->triangles.at;
    struct eight_triangles one = {
        {lanes3_pick(&corners[0], lane), lanes3_pick(&corners[1], lane), lanes3_pick(&corners[2], lane)}};
    struct spans span = {lanes_pick(&few->span.lo, lane), lanes_pick(&few->span.hi, lane)};
    struct lane_mask apart =
        mask_or(spans_apart(triangles_along(one, many->normal), many->span),
                spans_apart(triangles_along(many->triangles, lanes3_pick(&few->normal, lane)), span));
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
        span = triangles_span(one, axis);
        span = (struct spans){lanes_plus(span.lo, -margin[axis]), lanes_plus(span.hi, margin[axis])};
        apart = mask_or(apart, spans_apart(span, triangles_span(many->triangles, axis)));
    }
    return ~mask_bits(apart);
}

static bool visit_leaves(const struct side sides[2], const uint32_t children[2],
                         const struct placed_box boxes[2], int64_t *steps_left, pair_visitor *visit,
                         void *context) {
    struct eight_triangles moved;
    unsigned seconds = triangles_touching(children[1], &sides[1], &sides[0], &boxes[0], &moved);
    if (!seconds) return false;
    unsigned firsts = triangles_touching(children[0], &sides[0], &sides[1], &boxes[1], &moved);
    if (!firsts) return false;
    const struct tree_leaf *first_leaf = &sides[0].tree->leaves[child_number(children[0])];
    const struct tree_leaf *second_leaf = &sides[1].tree->leaves[child_number(children[1])];
    struct slabs few = slabs_of(moved, sides[1].margin);
    struct slabs many = slabs_of(triangles_from(leaf_load(second_leaf), boxes[1].centre), sides[1].margin);
    while (firsts) {
        int lane = bits_pop(&firsts);
        for (unsigned hits = seconds & triangle_touching(&few, lane, &many, sides[1].margin); hits;) {
            struct triangle first = leaf_triangle(first_leaf, lane),
                            second = leaf_triangle(second_leaf, bits_pop(&hits));
            --*steps_left;
            if (visit(context, &first, &second)) return true;
        }
    }
    return false;
}

bool FOR_ISA(visit_pairs)(const struct pair_side pair[2], int64_t *steps_left, pair_visitor *visit,
                          void *context) {
    struct side sides[2];
    side_init(&sides[0], &pair[0], &pair[1]);
    side_init(&sides[1], &pair[1], &pair[0]);
    for (int axis = 0; axis < 3; axis++) {
        sides[0].weight[axis] = (float)vec3_length(mat3_column(&pair[1].from_other.linear, axis));
        sides[1].weight[axis] = 1;
    }
    uint32_t stack[2 * TREE_STACK_SIZE][2];
    stack[0][0] = stack[0][1] = 0;
    for (int top = 1, opened = 0; top;) {
        if (--*steps_left < 0) return true;
        top--;
        uint32_t names[2] = {stack[top][0], stack[top][1]}, children[2];
        struct placed_box boxes[2];
        float sizes[2];
#pragma GCC unroll 2
        for (int i = 0; i < 2; i++) {
            children[i] = sides[i].tree->nodes[names[i] / TREE_WIDTH].child[names[i] % TREE_WIDTH];
            box_load(&boxes[i], sides[i].tree, names[i]);
            sizes[i] = dot3(boxes[i].half, sides[i].weight);
        }
        if (children[0] & children[1] & TREE_LEAF) {
            if (visit_leaves(sides, children, boxes, steps_left, visit, context)) return true;
            continue;
        }
        int open = sizes[1] > sizes[0];
        if (children[open] & TREE_LEAF) {
            /* A large leaf's box is mostly air: its triangles cull better. */
            struct eight_triangles moved;
            if (!triangles_touching(children[open], &sides[open], &sides[!open], &boxes[!open], &moved))
                continue;
            open = !open;
        }
        box_move(&boxes[!open], &sides[open]);
        unsigned hits = children_touching(&sides[open].tree->nodes[children[open]], &sides[open],
                                          &sides[!open], &boxes[!open], ++opened > QUICK_OPENINGS);
        for (; hits; top++) {
            int lane = bits_pop(&hits);
            prefetch_child(
                child_place(sides[open].tree, sides[open].tree->nodes[children[open]].child[lane]));
            stack[top][open] = children[open] * TREE_WIDTH + lane;
            stack[top][!open] = names[!open];
        }
    }
    return false;
}
