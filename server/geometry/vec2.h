/* vec2.h: points and boxes of the plane. */
#pragma once

#include "server/geometry/vec3.h"

struct vec2 {
    double x, y;
};

static inline struct vec2 vec2(double x, double y) { return (struct vec2){x, y}; }
static inline bool vec2_equal(struct vec2 a, struct vec2 b) { return a.x == b.x && a.y == b.y; }

/* Seen from above: (x, z) when y is up, (x, y) when z is. */
static inline struct vec2 vec2_horizontal(struct vec3 point, enum axis up) {
    return vec2(point.x, up == AXIS_Y ? point.z : point.y);
}

/* Closed: it holds its sides. */
struct box2 {
    struct vec2 lo, hi;
};

static inline struct box2 box2_empty() { return (struct box2){{INFINITY, INFINITY}, {-INFINITY, -INFINITY}}; }

static inline struct box2 box2_with(struct box2 box, struct vec2 point) {
    return (struct box2){{least(box.lo.x, point.x), least(box.lo.y, point.y)},
                         {greatest(box.hi.x, point.x), greatest(box.hi.y, point.y)}};
}

static inline struct box2 box2_between(struct vec2 a, struct vec2 b) {
    return box2_with((struct box2){a, a}, b);
}

static inline struct box2 box2_grown(struct box2 box, double margin) {
    return (struct box2){{box.lo.x - margin, box.lo.y - margin}, {box.hi.x + margin, box.hi.y + margin}};
}

/* Inverted if they are apart. */
static inline struct box2 box2_common(struct box2 a, struct box2 b) {
    return (struct box2){{greatest(a.lo.x, b.lo.x), greatest(a.lo.y, b.lo.y)},
                         {least(a.hi.x, b.hi.x), least(a.hi.y, b.hi.y)}};
}

static inline double box2_shorter_side(struct box2 box) {
    return least(box.hi.x - box.lo.x, box.hi.y - box.lo.y);
}

static inline struct box2 box2_horizontal(struct box box, enum axis up) {
    return (struct box2){vec2_horizontal(box.lo, up), vec2_horizontal(box.hi, up)};
}

static inline bool box2_touches(struct box2 a, struct box2 b) {
    return (a.lo.x <= b.hi.x) & (b.lo.x <= a.hi.x) & (a.lo.y <= b.hi.y) & (b.lo.y <= a.hi.y);
}

static inline bool box2_holds(struct box2 box, struct vec2 point) {
    return box2_touches(box, (struct box2){point, point});
}

/* The size of the coordinate that is furthest from zero. */
static inline double box2_magnitude(struct box2 box) {
    return greatest(greatest(-box.lo.x, box.hi.x), greatest(-box.lo.y, box.hi.y));
}
