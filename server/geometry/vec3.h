/* vec3.h: points, boxes and planes in double precision. */
#pragma once

#include <math.h>

enum axis { AXIS_X, AXIS_Y, AXIS_Z };

struct vec3 {
    union {
        struct {
            double x, y, z;
        };
        double at[3];
    };
};

/* Unlike fmin and fmax, these compile to one instruction. */
static inline double least(double a, double b) { return a < b ? a : b; }
static inline double greatest(double a, double b) { return a > b ? a : b; }
static inline double clamp(double value, double lo, double hi) { return least(greatest(value, lo), hi); }

static inline struct vec3 vec3(double x, double y, double z) { return (struct vec3){{{x, y, z}}}; }
static inline struct vec3 vec3_splat(double value) { return vec3(value, value, value); }
static inline struct vec3 vec3_of_floats(const float at[3]) { return vec3(at[0], at[1], at[2]); }
static inline void floats_of(float out[3], struct vec3 v) {
    out[0] = (float)v.x, out[1] = (float)v.y, out[2] = (float)v.z;
}
static inline struct vec3 vec3_axis(int axis) { return vec3(axis == 0, axis == 1, axis == 2); }
static inline struct vec3 vec3_add(struct vec3 a, struct vec3 b) {
    return vec3(a.x + b.x, a.y + b.y, a.z + b.z);
}
static inline struct vec3 vec3_sub(struct vec3 a, struct vec3 b) {
    return vec3(a.x - b.x, a.y - b.y, a.z - b.z);
}
static inline struct vec3 vec3_mul(struct vec3 a, struct vec3 b) {
    return vec3(a.x * b.x, a.y * b.y, a.z * b.z);
}
static inline struct vec3 vec3_scale(struct vec3 a, double s) { return vec3(a.x * s, a.y * s, a.z * s); }
static inline struct vec3 vec3_abs(struct vec3 a) { return vec3(fabs(a.x), fabs(a.y), fabs(a.z)); }
static inline double vec3_dot(struct vec3 a, struct vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static inline double vec3_square(struct vec3 a) { return vec3_dot(a, a); }
static inline double vec3_length(struct vec3 a) { return sqrt(vec3_square(a)); }
static inline double vec3_distance(struct vec3 a, struct vec3 b) { return vec3_length(vec3_sub(a, b)); }
static inline double vec3_largest(struct vec3 a) { return greatest(greatest(a.x, a.y), a.z); }

/* The first, in a tie. It has no branch to mispredict. */
static inline int vec3_largest_axis(struct vec3 a) {
    int last = a.z > greatest(a.x, a.y);
    return ((a.y > a.x) | last) + last;
}

/* from + amount * direction */
static inline struct vec3 vec3_step(struct vec3 from, struct vec3 direction, double amount) {
    return vec3_add(from, vec3_scale(direction, amount));
}

static inline struct vec3 vec3_mix(struct vec3 a, struct vec3 b, double share_of_b) {
    return vec3_step(a, vec3_sub(b, a), share_of_b);
}

static inline struct vec3 vec3_cross(struct vec3 a, struct vec3 b) {
    return vec3(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
}

static inline struct vec3 vec3_min(struct vec3 a, struct vec3 b) {
    return vec3(least(a.x, b.x), least(a.y, b.y), least(a.z, b.z));
}

static inline struct vec3 vec3_max(struct vec3 a, struct vec3 b) {
    return vec3(greatest(a.x, b.x), greatest(a.y, b.y), greatest(a.z, b.z));
}

/* The zero vector stays zero. */
static inline struct vec3 vec3_unit(struct vec3 a) {
    double length = vec3_length(a);
    return length > 0 ? vec3_scale(a, 1 / length) : a;
}

/* Closed: it holds its faces. */
struct box {
    struct vec3 lo, hi;
};

static inline struct box box_empty() { return (struct box){vec3_splat(INFINITY), vec3_splat(-INFINITY)}; }
static inline struct vec3 box_centre(struct box box) { return vec3_scale(vec3_add(box.lo, box.hi), 0.5); }
static inline struct vec3 box_size(struct box box) { return vec3_sub(box.hi, box.lo); }

static inline struct box box_around(struct vec3 centre, struct vec3 half) {
    return (struct box){vec3_sub(centre, half), vec3_add(centre, half)};
}

static inline struct box box_with(struct box box, struct vec3 point) {
    return (struct box){vec3_min(box.lo, point), vec3_max(box.hi, point)};
}

static inline struct box box_grown(struct box box, double margin) {
    return (struct box){vec3_sub(box.lo, vec3_splat(margin)), vec3_add(box.hi, vec3_splat(margin))};
}

static inline bool box_touches(struct box a, struct box b) {
    return (a.lo.x <= b.hi.x) & (b.lo.x <= a.hi.x) & (a.lo.y <= b.hi.y) & (b.lo.y <= a.hi.y) &
           (a.lo.z <= b.hi.z) & (b.lo.z <= a.hi.z);
}

static inline bool box_holds(struct box box, struct vec3 point) {
    return box_touches(box, (struct box){point, point});
}

/* "Above" is the side where the height is positive. Heights are distances only if `normal` is a unit. */
struct plane {
    struct vec3 normal;
    double offset;
};

static inline double plane_height(struct plane plane, struct vec3 point) {
    return vec3_dot(plane.normal, point) + plane.offset;
}

/* The least height of any point of the box. */
static inline double box_lowest(struct box box, struct plane plane) {
    return plane_height(plane, box_centre(box)) - vec3_dot(vec3_abs(plane.normal), box_size(box)) / 2;
}

static inline struct plane plane_through(struct vec3 point, struct vec3 normal) {
    return (struct plane){normal, -vec3_dot(normal, point)};
}

static inline struct plane plane_raised(struct plane plane, double height) {
    return (struct plane){plane.normal, plane.offset - height};
}

static inline struct plane plane_flipped(struct plane plane) {
    return (struct plane){vec3_scale(plane.normal, -1), -plane.offset};
}
