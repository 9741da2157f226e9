/* pose.h: where a shape stands, as the client gave it. */
#pragma once

#include "proto/error.h"
#include "server/geometry/mat3.h"

enum pose_part { POSE_POSITION = 1, POSE_ROTATION = 2, POSE_SCALE = 4, POSE_MATRIX = 8 };

/* Only the parts named in `given` are read, so `given = 0` is the identity. All numbers are finite. */
struct pose {
    unsigned given;
    struct vec3 position; /* With POSE_MATRIX, the matrix's last column. */
    double rotation[4];   /* x, y, z, w, of any length. */
    struct vec3 scale;
    struct mat3 matrix; /* With POSE_MATRIX, which stands alone. */
};

/* Scale, then rotation, then position. A pose that flattens space is a bad request that names the part. */
[[nodiscard]] enum status pose_to_affine(const struct pose *pose, struct affine *out, struct error *err);
