/* space.h: points, boxes and affine transforms. */
#pragma once

#include <math.h>

struct point {
    double at[3];
};

struct bounds {
    struct point lo, hi;
};

struct transform {
    double rows[3][4];
};

#define BOUNDS_EMPTY ((struct bounds){{{INFINITY, INFINITY, INFINITY}}, {{-INFINITY, -INFINITY, -INFINITY}}})
#define TRANSFORM_IDENTITY ((struct transform){{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}})

static inline struct point point_sub(struct point a, struct point b) {
    return (struct point){{a.at[0] - b.at[0], a.at[1] - b.at[1], a.at[2] - b.at[2]}};
}

static inline double point_dot(struct point a, struct point b) {
    return a.at[0] * b.at[0] + a.at[1] * b.at[1] + a.at[2] * b.at[2];
}

static inline struct point point_cross(struct point a, struct point b) {
    return (struct point){{a.at[1] * b.at[2] - a.at[2] * b.at[1], a.at[2] * b.at[0] - a.at[0] * b.at[2],
                           a.at[0] * b.at[1] - a.at[1] * b.at[0]}};
}

static inline int point_compare(struct point a, struct point b) {
    for (int i = 0; i < 3; i++)
        if (a.at[i] != b.at[i]) return a.at[i] < b.at[i] ? -1 : 1;
    return 0;
}

static inline bool point_is_finite(struct point p) { return isfinite(p.at[0] + p.at[1] + p.at[2]); }

static inline void bounds_add(struct bounds *bounds, struct point p) {
    for (int i = 0; i < 3; i++) {
        if (p.at[i] < bounds->lo.at[i]) bounds->lo.at[i] = p.at[i];
        if (p.at[i] > bounds->hi.at[i]) bounds->hi.at[i] = p.at[i];
    }
}

static inline struct point bounds_centre(struct bounds bounds) {
    for (int i = 0; i < 3; i++) bounds.lo.at[i] = (bounds.lo.at[i] + bounds.hi.at[i]) / 2;
    return bounds.lo;
}

/* Bit i of `index` chooses the high side of axis i. */
static inline struct point bounds_corner(struct bounds bounds, int index) {
    for (int i = 0; i < 3; i++)
        if (index >> i & 1) bounds.lo.at[i] = bounds.hi.at[i];
    return bounds.lo;
}

static inline struct point transform_point(const struct transform *t, struct point p) {
    struct point out;
    for (int i = 0; i < 3; i++)
        out.at[i] =
            t->rows[i][0] * p.at[0] + t->rows[i][1] * p.at[1] + t->rows[i][2] * p.at[2] + t->rows[i][3];
    return out;
}

static inline struct point transform_column(const struct transform *t, int column) {
    return (struct point){{t->rows[0][column], t->rows[1][column], t->rows[2][column]}};
}

/* `inner` first, then `outer`. */
struct transform transform_multiply(const struct transform *outer, const struct transform *inner);
double transform_determinant(const struct transform *t);

bool transform_is_finite(const struct transform *t);

/* Whether it does more than move. */
bool transform_turns(const struct transform *t);

/* Whether it squeezes space into a plane, or so nearly that the daemon might refuse it as a pose. */
bool transform_flattens(const struct transform *t);

/* Scale, then the quaternion x, y, z, w (of any length but zero), then position. */
struct transform transform_of_pose(const double position[3], const double rotation[4], const double scale[3]);
