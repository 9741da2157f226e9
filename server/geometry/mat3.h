/* mat3.h: linear and affine maps in double precision. */
#pragma once

#include "server/geometry/vec3.h"

struct mat3 {
    struct vec3 row[3];
};

static inline struct mat3 mat3_diagonal(struct vec3 scale) {
    return (struct mat3){{vec3(scale.x, 0, 0), vec3(0, scale.y, 0), vec3(0, 0, scale.z)}};
}

static inline struct vec3 mat3_column(const struct mat3 *m, int column) {
    return vec3(m->row[0].at[column], m->row[1].at[column], m->row[2].at[column]);
}

static inline struct vec3 mat3_apply(const struct mat3 *m, struct vec3 v) {
    return vec3(vec3_dot(m->row[0], v), vec3_dot(m->row[1], v), vec3_dot(m->row[2], v));
}

static inline struct vec3 mat3_apply_transposed(const struct mat3 *m, struct vec3 v) {
    return vec3_step(vec3_step(vec3_scale(m->row[0], v.x), m->row[1], v.y), m->row[2], v.z);
}

/* The half size of the upright box around the image of a box of half size `half`. */
static inline struct vec3 mat3_reach(const struct mat3 *m, struct vec3 half) {
    return vec3(vec3_dot(vec3_abs(m->row[0]), half), vec3_dot(vec3_abs(m->row[1]), half),
                vec3_dot(vec3_abs(m->row[2]), half));
}

/* Applies `b` first. */
static inline struct mat3 mat3_product(const struct mat3 *a, const struct mat3 *b) {
    return (struct mat3){{mat3_apply_transposed(b, a->row[0]), mat3_apply_transposed(b, a->row[1]),
                          mat3_apply_transposed(b, a->row[2])}};
}

static inline double mat3_determinant(const struct mat3 *m) {
    return vec3_dot(m->row[0], vec3_cross(m->row[1], m->row[2]));
}

/* Needs a determinant other than zero. */
static inline struct mat3 mat3_inverse(const struct mat3 *m) {
    struct vec3 a = vec3_cross(m->row[1], m->row[2]), b = vec3_cross(m->row[2], m->row[0]),
                c = vec3_cross(m->row[0], m->row[1]);
    double s = 1 / vec3_dot(m->row[0], a);
    return (struct mat3){
        {vec3(a.x * s, b.x * s, c.x * s), vec3(a.y * s, b.y * s, c.y * s), vec3(a.z * s, b.z * s, c.z * s)}};
}

struct affine {
    struct mat3 linear;
    struct vec3 shift;
};

static inline struct vec3 affine_apply(const struct affine *map, struct vec3 point) {
    return vec3_add(mat3_apply(&map->linear, point), map->shift);
}

/* Applies `b` first. */
static inline struct affine affine_product(const struct affine *a, const struct affine *b) {
    return (struct affine){mat3_product(&a->linear, &b->linear), affine_apply(a, b->shift)};
}

/* The upright box around the image of `box`. */
static inline struct box affine_bounds(const struct affine *map, struct box box) {
    return box_around(affine_apply(map, box_centre(box)),
                      mat3_reach(&map->linear, vec3_scale(box_size(box), 0.5)));
}

/* The plane that gives each point the height that `plane` gives to the point's image. */
static inline struct plane affine_pull_plane(const struct affine *map, struct plane plane) {
    return (struct plane){mat3_apply_transposed(&map->linear, plane.normal), plane_height(plane, map->shift)};
}
