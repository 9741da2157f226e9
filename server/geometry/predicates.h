/* predicates.h: signs in the plane that are exact for all finite doubles. */
#pragma once

#include "server/geometry/vec2.h"

/* Twice the area of a triangle as rounded, and a bound on its error. After an overflow, no comparison of
 * the two holds. */
struct area_estimate {
    double value, error;
};

/* The relative bound is above Shewchuk's ("Adaptive Precision Floating-Point Arithmetic", 1997); the
 * absolute one covers underflow. */
constexpr double AREA_RELATIVE_ERROR = 0x1p-51;
constexpr double AREA_ABSOLUTE_ERROR = 0x1p-1000;

static inline struct area_estimate area_estimate(struct vec2 a, struct vec2 b, struct vec2 c) {
    double left = (a.x - c.x) * (b.y - c.y), right = (a.y - c.y) * (b.x - c.x);
    return (struct area_estimate){left - right,
                                  (fabs(left) + fabs(right)) * AREA_RELATIVE_ERROR + AREA_ABSOLUTE_ERROR};
}

int orient2d_exact(struct vec2 a, struct vec2 b, struct vec2 c);

/* 1 if c is to the left of the line from a to b, -1 if to its right, 0 if on it. */
static inline int orient2d(struct vec2 a, struct vec2 b, struct vec2 c) {
    struct area_estimate area = area_estimate(a, b, c);
    if (fabs(area.value) > area.error) return area.value > 0 ? 1 : -1;
    return orient2d_exact(a, b, c);
}

struct segment2 {
    struct vec2 from, to;
};

/* Which of two lines `way` meets first: -1 for `first`, 1 for `second`, 0 if at one point. Each line must
 * have way.from strictly to its left and way.to strictly to its right. */
int crossing_order(struct segment2 way, struct segment2 first, struct segment2 second);
