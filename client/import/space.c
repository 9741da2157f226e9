#include "client/import/space.h"

struct transform transform_multiply(const struct transform *outer, const struct transform *inner) {
    struct transform out = {};
    for (int i = 0; i < 3; i++) {
        for (int j = 0; j < 4; j++)
            for (int k = 0; k < 3; k++) out.rows[i][j] += outer->rows[i][k] * inner->rows[k][j];
        out.rows[i][3] += outer->rows[i][3];
    }
    return out;
}

double transform_determinant(const struct transform *t) {
    return point_dot(transform_column(t, 0), point_cross(transform_column(t, 1), transform_column(t, 2)));
}

bool transform_is_finite(const struct transform *t) {
    return point_is_finite(transform_point(t, (struct point){{1, 1, 1}}));
}

bool transform_turns(const struct transform *t) {
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++)
            if (t->rows[i][j] != (i == j)) return true;
    return false;
}

bool transform_flattens(const struct transform *t) {
    double volume = 1;
    for (int i = 0; i < 3; i++) {
        double length = sqrt(point_dot(transform_column(t, i), transform_column(t, i)));
        if (length < 1e-8) return true;
        volume *= length;
    }
    return fabs(transform_determinant(t)) <= 1e-5 * volume;
}

struct transform transform_of_pose(const double position[3], const double rotation[4],
                                   const double scale[3]) {
    const double *q = rotation, w = q[3];
    double twice = 2 / (q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + w * w);
    struct transform out;
    for (int i = 0; i < 3; i++) {
        int j = (i + 1) % 3, k = (i + 2) % 3;
        out.rows[i][i] = (1 - twice * (q[j] * q[j] + q[k] * q[k])) * scale[i];
        out.rows[j][i] = twice * (q[i] * q[j] + q[k] * w) * scale[i];
        out.rows[k][i] = twice * (q[i] * q[k] - q[j] * w) * scale[i];
        out.rows[i][3] = position[i];
    }
    return out;
}
