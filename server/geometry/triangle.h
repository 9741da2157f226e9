/* triangle.h: one triangle against points, segments and triangles, in double precision. */
#pragma once

#include "server/geometry/vec3.h"

struct triangle {
    struct vec3 at[3];
};

/* Returns true to end the search. */
typedef bool triangle_visitor(void *context, const struct triangle *triangle);

/* Twice as long as the area, on the side from which the corners run anticlockwise. */
static inline struct vec3 triangle_normal(const struct triangle *t) {
    return vec3_cross(vec3_sub(t->at[1], t->at[0]), vec3_sub(t->at[2], t->at[0]));
}

static inline struct vec3 triangle_centre(const struct triangle *t) {
    return vec3_scale(vec3_add(vec3_add(t->at[0], t->at[1]), t->at[2]), 1.0 / 3);
}

static inline struct box triangle_bounds(const struct triangle *t) {
    return box_with(box_with((struct box){t->at[0], t->at[0]}, t->at[1]), t->at[2]);
}
