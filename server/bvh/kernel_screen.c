/* One oriented box against eight. */
#include "server/bvh/kernel_parts.h"

struct eight_boxes {
    struct lanes3 rows[3]; /* Of the map into each box's frame. */
    struct lanes3 offset;  /* From that frame's origin to the centre of the one box, in the world. */
    struct lanes3 centre, half;
};

/* Turns four numbers of each box into a lane each of four vectors. */
#define GATHER(out, expression)                                                                              \
    do {                                                                                                     \
        quad quads[LANE_COUNT];                                                                              \
        _Pragma("GCC unroll 8") for (int lane = 0; lane < LANE_COUNT; lane++) {                              \
            const struct screened_box *box = &screen->others[lane];                                          \
            quads[lane] = (expression);                                                                      \
        }                                                                                                    \
        lanes_transpose(quads, out);                                                                         \
    } while (0)

/* A frame is twelve numbers in a row. The first three are subtracted from the centre in double precision, and
 * the fourth rides along, negated. */
LANES_INLINE quad offset_and_first(const struct screened_box *box, struct vec3 centre) {
    double_quad own;
    memcpy(&own, box->frame, sizeof own);
    return __builtin_convertvector((double_quad){centre.x, centre.y, centre.z, 0} - own, quad);
}

LANES_INLINE struct eight_boxes gather(const struct box_screen *screen) {
    struct lanes f[12], c[8];
    GATHER(f, offset_and_first(box, screen->centre));
    GATHER(f + 4, quad_of_doubles((const char *)box->frame + 4 * sizeof(double)));
    GATHER(f + 8, quad_of_doubles((const char *)box->frame + 8 * sizeof(double)));
    GATHER(c, quad_of_doubles((const char *)box->centre_and_half));
    GATHER(c + 4, quad_of_doubles((const char *)box->centre_and_half + 2 * sizeof(double)));
    return (struct eight_boxes){
        {{{lanes_neg(f[3]), f[4], f[5]}}, {{f[6], f[7], f[8]}}, {{f[9], f[10], f[11]}}},
        {{f[0], f[1], f[2]}},
        {{c[0], c[1], c[2]}},
        {{c[5], c[6], c[7]}}};
}

unsigned FOR_ISA(screen_boxes)(const struct box_screen *screen, float overlaps[TREE_WIDTH]) {
    struct eight_boxes boxes = gather(screen);
    struct lanes3 operands = lanes3_abs(boxes.offset);
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++)
        operands.at[axis] = lanes_plus(operands.at[axis], screen->reach[axis]);

    /* Across the eight boxes' faces. Rounding is covered by growing them. */
    struct lanes least_overlap = lanes_splat(INFINITY), lengths = lanes_splat(2 * ROUNDING),
                 size = lanes_splat(0);
    struct lanes3 way, half;
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
        struct lanes3 row = boxes.rows[axis];
        struct lanes error = lanes_add(lanes3_dot(lanes3_abs(row), operands),
                                       lanes_add(lanes_abs(boxes.centre.at[axis]), boxes.half.at[axis]));
        half.at[axis] = lanes_add(boxes.half.at[axis], lanes_scale(error, 2 * ROUNDING));
        way.at[axis] = lanes_sub(lanes3_dot(row, boxes.offset), boxes.centre.at[axis]);
        struct lanes overlap = lanes_sub(half.at[axis], lanes_abs(way.at[axis]));
#pragma GCC unroll 3
        for (int edge = 0; edge < 3; edge++)
            overlap = lanes_add(overlap, lanes_abs(lanes3_along(row, screen->edges[edge])));
        struct lanes length = lanes_sqrt(lanes3_dot(row, row)),
                     per_length = lanes_div(lanes_splat(1), length);
        least_overlap = lanes_min(lanes_mul(overlap, per_length), least_overlap);
        lengths = lanes_mul(lengths, length);
        size = lanes_add(size, lanes_mul(lanes_add(half.at[axis], lanes_abs(way.at[axis])), per_length));
    }

    if (mask_bits(lanes_le(least_overlap, lanes_splat(screen->depth))) == LANES_ALL) return LANES_ALL;

    /* Across the one box's faces, with each face's normal carried into the eight frames. */
    struct lanes3 columns[3] = {lanes3_cross(boxes.rows[1], boxes.rows[2]),
                                lanes3_cross(boxes.rows[2], boxes.rows[0]),
                                lanes3_cross(boxes.rows[0], boxes.rows[1])};
    struct lanes per_volume = lanes_div(lanes_splat(1), lanes_abs(lanes3_dot(boxes.rows[0], columns[0])));
    struct lanes error = lanes_mul(lanes_mul(lengths, per_volume), size); /* It grows with shear. */
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
        const float *face = screen->faces[axis];
        struct lanes3 normal = {
            {lanes3_along(columns[0], face), lanes3_along(columns[1], face), lanes3_along(columns[2], face)}};
        struct lanes overlap = lanes_mul(
            lanes_sub(lanes3_dot(lanes3_abs(normal), half), lanes_abs(lanes3_dot(normal, way))), per_volume);
        overlap = lanes_plus(overlap, screen->own_half[axis]);
        least_overlap = lanes_min(lanes_add(overlap, error), least_overlap);
    }
    lanes_store(overlaps, least_overlap);
    return mask_bits(lanes_le(least_overlap, lanes_splat(screen->depth)));
}
