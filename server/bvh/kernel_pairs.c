/* Two trees against each other, under any affine map between their frames.
 *
 * The larger of two boxes is opened, and its eight children are tested in their own frame against the other
 * box on separating axes. Comparisons are written so that a NaN separates nothing. */
#include "server/bvh/kernel_parts.h"

/* Six axes are quicker on a short walk; the nine across edges pay when it goes on, as along two cylinders. */
enum { QUICK_OPENINGS = 24 };

struct side {
    const struct tree *tree;
    float map[3][3], map_size[3][3]; /* From the other frame into this one; */
    quad columns[3], shift;          /* the same, by columns. */
    float cofactor_size[3][3];       /* Set once all axes are tried. */
    float rounding[3], margin[3];    /* The margin includes the rounding. */
    float weight[3];                 /* Makes the sizes of boxes comparable between the sides. */
    bool has_metric, has_plane;
    float metric[3][3];
    struct cull_plane plane;
};

/* A child of one side, in its own frame. */
struct child_box {
    float centre[3], size;
    float half[3];
    uint32_t child;
};

LANES_INLINE void side_init(struct side *side, const struct pair_side *from, const struct pair_side *other) {
    const struct affine *map = &from->from_other;
    side->tree = from->tree;
    side->shift = quad_of(map->shift);
    quad operands = quad_abs(side->shift) + quad_of(vec3_of_floats(from->tree->extent));
#pragma GCC unroll 3
    for (int i = 0; i < 3; i++) {
        side->columns[i] = quad_of(mat3_column(&map->linear, i));
        operands += quad_abs(side->columns[i]) * other->tree->extent[i];
#pragma GCC unroll 3
        for (int row = 0; row < 3; row++)
            side->map_size[row][i] = fabsf(side->map[row][i] = (float)map->linear.row[row].at[i]);
    }
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
        side->rounding[axis] = ROUNDING * operands[axis];
        side->margin[axis] = (float)from->margin.at[axis] + side->rounding[axis];
    }
    side->has_metric = from->has_metric;
    for (int row = 0; from->has_metric && row < 3; row++) floats_of(side->metric[row], from->metric.row[row]);
    side->has_plane = from->has_plane;
    if (from->has_plane) side->plane = cull_plane_of(from->plane, from->tree);
}

/* Not taken from the inverse map: between parallel boxes both are rounding noise, and must be the same noise.
 */
static void side_add_cofactors(struct side *side, const struct mat3 *map) {
    for (int row = 0; row < 3; row++)
        floats_of(side->cofactor_size[row],
                  vec3_abs(vec3_cross(map->row[(row + 1) % 3], map->row[(row + 2) % 3])));
}

LANES_INLINE void box_load(struct child_box *box, const struct side *side, const struct tree_node *node,
                           size_t lane) {
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++)
        box->centre[axis] = node->centre[axis][lane], box->half[axis] = node->half[axis][lane];
    box->size =
        box->half[0] * side->weight[0] + box->half[1] * side->weight[1] + box->half[2] * side->weight[2];
    box->child = node->child[lane];
}

LANES_INLINE struct lane_mask beyond(struct lanes distance, struct lanes reach, float more_reach) {
    return lanes_lt(lanes_plus(reach, more_reach), lanes_abs(distance));
}

/* Tries the line between the centres, which separates best when the gap is wider than the boxes. */
LANES_INLINE unsigned children_out_of_range(const struct tree_node *node, const struct side *own,
                                            struct lanes3 way, const struct child_box *box) {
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
                                        const struct side *other, const struct child_box *box,
                                        bool all_axes) {
    quad moved = own->shift, reach = {};
#pragma GCC unroll 3
    for (int i = 0; i < 3; i++)
        moved += own->columns[i] * box->centre[i], reach += quad_abs(own->columns[i]) * box->half[i];
    struct lanes3 way, half;
    struct lane_mask apart = {};
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
        way.at[axis] = lanes_sub(lanes_load(node->centre[axis]), lanes_splat(moved[axis]));
        half.at[axis] = lanes_plus(lanes_load(node->half[axis]), own->margin[axis]);
        apart = mask_or(apart, beyond(way.at[axis], half.at[axis], reach[axis]));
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
            struct lanes own_reach = lanes_add(lanes_scale(half.at[i2], own->map_size[i1][j]),
                                               lanes_scale(half.at[i1], own->map_size[i2][j]));
            float box_reach =
                box->half[j1] * own->cofactor_size[i][j2] + box->half[j2] * own->cofactor_size[i][j1];
            apart = mask_or(apart, beyond(distance, own_reach, box_reach));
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
                                         const struct child_box *box, struct eight_triangles *moved) {
    struct eight_triangles triangles = leaf_load(&own->tree->leaves[child_number(child)]);
    unsigned hits = child_blocking_lanes(child);
    if (own->has_plane) hits &= ~triangles_under(triangles, &own->plane);
    float centre[3], half[3];
#pragma GCC unroll 3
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

LANES_INLINE struct lanes lanes3_sum_of_sizes(struct lanes3 a) {
    return lanes_add(lanes_add(lanes_abs(a.at[0]), lanes_abs(a.at[1])), lanes_abs(a.at[2]));
}

/* Tries the nine axes e x f, for an edge e of `a` and an edge f of `b`. Along one, each triangle spans from
 * its edge to its third corner, and how far that is follows from a normal. As these are not projections on
 * the rounded axis itself, the margin is doubled to cover the difference. */
LANES_INLINE struct lane_mask apart_across_edges(struct eight_triangles a, struct lanes3 a_normal,
                                                 struct eight_triangles b, struct lanes3 b_normal,
                                                 float margin) {
    struct lanes zero = lanes_splat(0), a_size = zero, b_size = zero, a_thirds[3], b_thirds[3], gap = zero;
    struct lanes3 e[3], f[3];
#pragma GCC unroll 3
    for (int i = 0; i < 3; i++) {
        e[i] = lanes3_sub(a.at[(i + 1) % 3], a.at[i]), f[i] = lanes3_sub(b.at[(i + 1) % 3], b.at[i]);
        a_size = lanes_max(a_size, lanes3_sum_of_sizes(e[i]));
        b_size = lanes_max(b_size, lanes3_sum_of_sizes(f[i]));
        a_thirds[i] = lanes_neg(lanes3_dot(a_normal, f[i]));
        b_thirds[i] = lanes3_dot(b_normal, e[i]);
    }
#pragma GCC unroll 9
    for (int both = 0; both < 9; both++) {
        int i = both / 3, j = both % 3;
        struct lanes between = lanes3_dot(lanes3_cross(lanes3_sub(b.at[j], a.at[i]), e[i]), f[j]);
        struct lanes lo = lanes_sub(lanes_min(b_thirds[i], zero), lanes_max(a_thirds[j], zero));
        struct lanes hi = lanes_sub(lanes_max(b_thirds[i], zero), lanes_min(a_thirds[j], zero));
        gap = lanes_max(spans_gap((struct spans){lanes_add(between, lo), lanes_add(between, hi)}), gap);
    }
    /* The detour makes the limit overflow whenever a gap may have, and what is added covers underflow. */
    struct lanes limit = lanes_scale(lanes_scale(lanes_mul(a_size, b_size), 0x1p24f * margin), 0x1p-23f);
    return lanes_lt(lanes_plus(limit, 0x1p-126f), gap);
}

/* Those of the `wanted` triangles of `many` that may touch one triangle of `few`. */
LANES_INLINE unsigned triangle_touching(const struct slabs *few, int lane, const struct slabs *many,
                                        unsigned wanted, const float margin[3]) {
    const struct lanes3 *corners = few->triangles.at;
    struct eight_triangles one = {
        {lanes3_pick(&corners[0], lane), lanes3_pick(&corners[1], lane), lanes3_pick(&corners[2], lane)}};
    struct lanes3 normal = lanes3_pick(&few->normal, lane);
    struct spans span = {lanes_pick(&few->span.lo, lane), lanes_pick(&few->span.hi, lane)};
    struct lane_mask apart = mask_or(spans_apart(triangles_along(one, many->normal), many->span),
                                     spans_apart(triangles_along(many->triangles, normal), span));
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
        span = triangles_span(one, axis);
        span = (struct spans){lanes_plus(span.lo, -margin[axis]), lanes_plus(span.hi, margin[axis])};
        apart = mask_or(apart, spans_apart(span, triangles_span(many->triangles, axis)));
    }
    if (!(wanted &= ~mask_bits(apart))) return 0;
    return wanted & ~mask_bits(apart_across_edges(one, normal, many->triangles, many->normal,
                                                  margin[0] + margin[1] + margin[2]));
}

static bool visit_leaves(const struct side sides[2], const struct child_box boxes[2], int64_t *steps_left,
                         pair_visitor *visit, void *context) {
    struct eight_triangles moved;
    unsigned seconds = triangles_touching(boxes[1].child, &sides[1], &sides[0], &boxes[0], &moved);
    if (!seconds) return false;
    unsigned firsts = triangles_touching(boxes[0].child, &sides[0], &sides[1], &boxes[1], &moved);
    if (!firsts) return false;
    const struct tree_leaf *first_leaf = &sides[0].tree->leaves[child_number(boxes[0].child)];
    const struct tree_leaf *second_leaf = &sides[1].tree->leaves[child_number(boxes[1].child)];
    struct slabs few = slabs_of(moved, sides[1].margin);
    struct slabs many = slabs_of(triangles_from(leaf_load(second_leaf), boxes[1].centre), sides[1].margin);
    while (firsts) {
        int lane = bits_pop(&firsts);
        for (unsigned hits = triangle_touching(&few, lane, &many, seconds, sides[1].margin); hits;) {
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
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
        quad squares = sides[1].columns[axis] * sides[1].columns[axis];
        sides[0].weight[axis] = sqrtf(squares[0] + squares[1] + squares[2]);
        sides[1].weight[axis] = 1;
    }
    /* The children of one side's node that are yet to meet a box of the other. */
    struct opening {
        struct child_box other;
        const struct tree_node *node;
        unsigned side, lanes;
    } stack[2 * TREE_DEPTH_MAX + 4], *top = stack;
    top->node = sides[0].tree->nodes, top->side = 0, top->lanes = 1;
    box_load(&top->other, &sides[1], sides[1].tree->nodes, 0);
    top++;
    for (int opened = 0; top > stack;) {
        if (--*steps_left < 0) return true;
        struct opening *last = top - 1;
        struct child_box boxes[2];
        boxes[last->side ^ 1] = last->other;
        box_load(&boxes[last->side], &sides[last->side], last->node, bits_pop(&last->lanes));
        top -= !last->lanes;
        if (boxes[0].child & boxes[1].child & TREE_LEAF) {
            if (visit_leaves(sides, boxes, steps_left, visit, context)) return true;
            continue;
        }
        size_t open = boxes[1].size > boxes[0].size;
        if (boxes[open].child & TREE_LEAF) {
            /* A large leaf's box is mostly air: its triangles cull better. */
            struct eight_triangles moved;
            if (!triangles_touching(boxes[open].child, &sides[open], &sides[open ^ 1], &boxes[open ^ 1],
                                    &moved))
                continue;
            open ^= 1;
        }
        if (opened++ == QUICK_OPENINGS)
            for (int i = 0; i < 2; i++) side_add_cofactors(&sides[i], &pair[i].from_other.linear);
        const struct side *own = &sides[open];
        const struct tree_node *node = &own->tree->nodes[boxes[open].child];
        unsigned hits =
            children_touching(node, own, &sides[open ^ 1], &boxes[open ^ 1], opened > QUICK_OPENINGS);
        *top = (struct opening){boxes[open ^ 1], node, open, hits};
        top += hits != 0;
        /* Only the first, since a loop over all would often be mispredicted. */
        prefetch_child(child_place(own->tree, node->child[__builtin_ctzg(hits, 32) % TREE_WIDTH]));
    }
    return false;
}
