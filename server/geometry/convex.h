/* convex.h: a flat convex polygon in space, as clipping a triangle leaves it. */
#pragma once

#include "server/geometry/triangle.h"

enum { CONVEX_CORNERS_MAX = 24 };

/* It may have collapsed to a segment or a point; with no corners it is empty. */
struct convex {
    int count;
    struct vec3 at[CONVEX_CORNERS_MAX];
};

static inline void convex_init(struct convex *polygon, const struct triangle *triangle) {
    polygon->count = 3;
    for (int i = 0; i < 3; i++) polygon->at[i] = triangle->at[i];
}

static inline void convex_copy(struct convex *to, const struct convex *from) {
    to->count = from->count;
    for (int i = 0; i < from->count; i++) to->at[i] = from->at[i];
}

/* Keeps what lies on or above the plane, and returns whether anything does. The rest goes to `under`, unless
 * that is nullptr. Each cut adds at most one corner, for which there must be room. */
bool convex_cut(struct convex *polygon, struct plane plane, struct convex *under);

/* These need a corner. */
struct vec3 convex_centre(const struct convex *polygon);
struct box convex_bounds(const struct convex *polygon);

/* A convex solid that holds every point within `margin` of a triangle, and none further than 1.74 margins.
 * It lies above all of its planes. */
struct padding {
    int count;
    struct plane planes[8];
};

void padding_init(struct padding *padding, const struct triangle *triangle, double margin);
