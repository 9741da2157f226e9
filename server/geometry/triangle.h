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

static inline struct vec3 triangle_unit_normal(const struct triangle *t) {
    return vec3_unit(triangle_normal(t));
}

struct segment {
    struct vec3 from, to;
};

/* The nearest points of two things, and the square of their distance. */
struct nearest {
    struct vec3 first, second;
    double square;
};

/* These accept triangles and segments that have collapsed. */
struct vec3 segment_nearest_point(struct segment segment, struct vec3 point);
struct vec3 triangle_nearest_point(const struct triangle *triangle, struct vec3 point);
struct nearest segments_nearest(struct segment first, struct segment second);
struct nearest segment_triangle_nearest(struct segment first, const struct triangle *second);
/* Stops looking once it has two points no further apart than `enough`. */
struct nearest triangles_nearest(const struct triangle *first, const struct triangle *second, double enough);
bool triangles_within(const struct triangle *first, const struct triangle *second, double distance,
                      struct vec3 *on_second);

/* Whether from + s * way meets the triangle for some s, which goes in *share. Edges count, and a line never
 * slips between two triangles that share an edge (Woop et al. 2013). A line in the plane misses. */
bool triangle_meets_line(const struct triangle *triangle, struct vec3 from, struct vec3 way, double *share);

enum meeting { MEETING_NONE, MEETING_COPLANAR, MEETING_CROSSING };

/* How two triangles with an area meet, when a gap of `slack` counts as none. Triangles in one plane are
 * MEETING_COPLANAR whether or not they overlap; otherwise *common is what they share. */
enum meeting triangles_meet(const struct triangle *first, const struct triangle *second, double slack,
                            struct segment *common);

/* Whether every shift shorter than `distance` leaves the two crossing. */
bool triangles_interlock(const struct triangle *first, const struct triangle *second, double distance);

/* A shift of `first`, along the normal of either, that parts them: its direction and length. It is the first
 * of these that is no longer than `enough`, or else the shortest: out by the front of `second`, backwards,
 * and their opposites. */
double triangles_way_out(const struct triangle *first, const struct triangle *second, double enough,
                         struct vec3 *direction);
