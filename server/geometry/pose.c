#include "server/geometry/pose.h"

/* Beyond these, single-precision geometry under the pose would overflow or mean nothing. */
constexpr double STRETCH_MIN = 1e-9;
constexpr double STRETCH_MAX = 1e9;

static enum status rotation_of(const double quaternion[4], struct mat3 *out, struct error *err) {
    double largest = 0;
    for (int i = 0; i < 4; i++) largest = greatest(largest, fabs(quaternion[i]));
    if (largest == 0) return error_set(err, STATUS_BAD_REQUEST, "rotation: the quaternion is zero");
    double x = quaternion[0], y = quaternion[1], z = quaternion[2], w = quaternion[3];
    if (largest < 1e-100 || largest > 1e100) x /= largest, y /= largest, z /= largest, w /= largest;
    double s = 2 / (x * x + y * y + z * z + w * w);
    *out = (struct mat3){{vec3(1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w)),
                          vec3(s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w)),
                          vec3(s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y))}};
    return STATUS_OK;
}

static enum status check_stretch(struct vec3 stretch, const char *argument, struct error *err) {
    for (int axis = 0; axis < 3; axis++) {
        double size = fabs(stretch.at[axis]);
        if (size == 0)
            return error_set(err, STATUS_BAD_REQUEST, "%s: the %c axis is scaled to zero", argument,
                             'x' + axis);
        if (!(size >= STRETCH_MIN && size <= STRETCH_MAX))
            return error_set(err, STATUS_BAD_REQUEST, "%s: the %c axis is scaled by %g, outside %g to %g",
                             argument, 'x' + axis, size, STRETCH_MIN, STRETCH_MAX);
    }
    return STATUS_OK;
}

static enum status check_matrix(const struct mat3 *matrix, struct error *err) {
    struct vec3 stretch;
    for (int axis = 0; axis < 3; axis++) stretch.at[axis] = vec3_length(mat3_column(matrix, axis));
    enum status status = check_stretch(stretch, "matrix", err);
    if (status == STATUS_OK && fabs(mat3_determinant(matrix)) < 1e-6 * stretch.x * stretch.y * stretch.z)
        return error_set(err, STATUS_BAD_REQUEST, "matrix: its axes lie in one plane");
    return status;
}

enum status pose_to_affine(const struct pose *pose, struct affine *out, struct error *err) {
    out->shift = pose->given & (POSE_POSITION | POSE_MATRIX) ? pose->position : vec3_splat(0);
    if (pose->given & POSE_MATRIX) {
        out->linear = pose->matrix;
        return check_matrix(&pose->matrix, err);
    }
    enum status status = STATUS_OK;
    if (pose->given & POSE_ROTATION) status = rotation_of(pose->rotation, &out->linear, err);
    else out->linear = mat3_diagonal(vec3_splat(1));
    if (status != STATUS_OK || !(pose->given & POSE_SCALE)) return status;
    for (int row = 0; row < 3; row++) out->linear.row[row] = vec3_mul(out->linear.row[row], pose->scale);
    return check_stretch(pose->scale, "scale", err);
}
