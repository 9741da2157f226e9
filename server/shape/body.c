#include "server/shape/body.h"

#include "server/shape/mesh_parts.h"

static const char *const shape_arguments[] = {
    [SHAPE_MESH] = "mesh",     [SHAPE_TERRAIN] = "mesh",    [SHAPE_BOX] = "box",
    [SHAPE_SPHERE] = "sphere", [SHAPE_CAPSULE] = "capsule",
};

static enum status check_sizes(const struct shape *shape, int count, struct error *err) {
    for (int i = 0; i < count; i++)
        if (!(shape->size[i] >= 1e-9 && shape->size[i] <= 2 * BODY_COORDINATE_MAX))
            return error_set(err, STATUS_BAD_REQUEST, "%s: a size must be from 1e-9 to %g, not %g",
                             shape_arguments[shape->kind], 2 * BODY_COORDINATE_MAX, shape->size[i]);
    return STATUS_OK;
}

/* By Gershgorin's bound, which is exact unless the map shears. */
static float least_stretch_of(const struct mat3 *to_local) {
    const struct vec3 *row = to_local->row;
    double xy = fabs(vec3_dot(row[0], row[1])), yz = fabs(vec3_dot(row[1], row[2])),
           zx = fabs(vec3_dot(row[2], row[0]));
    double bound = vec3_largest(
        vec3(vec3_square(row[0]) + xy + zx, vec3_square(row[1]) + xy + yz, vec3_square(row[2]) + yz + zx));
    return (float)((1 - 1e-7) / sqrt(bound));
}

static void set_frame(struct body *restrict body, const struct affine *restrict to_world) {
    body->position = to_world->shift;
    body->to_local = mat3_inverse(&to_world->linear);
    body->least_stretch = least_stretch_of(&body->to_local);
}

static enum status init_box(struct body *body, const struct shape *shape, struct affine *map,
                            struct error *err) {
    enum status status = check_sizes(shape, 3, err);
    if (status != STATUS_OK) return status;
    body->mesh = mesh_unit_cube();
    if (!body->mesh) return error_no_memory(err);
    for (int row = 0; row < 3; row++)
        map->linear.row[row] =
            vec3_mul(map->linear.row[row], vec3(shape->size[0], shape->size[1], shape->size[2]));
    set_frame(body, map);
    return STATUS_OK;
}

static enum status init_round(struct body *body, const struct shape *shape, const struct affine *map,
                              enum axis up, const char *pose_argument, struct error *err) {
    bool capsule = shape->kind == SHAPE_CAPSULE;
    enum status status = check_sizes(shape, capsule ? 2 : 1, err);
    if (status != STATUS_OK) return status;
    double radius = shape->size[0], half_length = capsule ? shape->size[1] / 2 - radius : 0;
    if (half_length < -1e-6 * radius)
        return error_set(err, STATUS_BAD_REQUEST,
                         "capsule: its full height, %g, is less than twice its radius, %g", shape->size[1],
                         radius);
    const struct vec3 *row = map->linear.row;
    double square = (vec3_square(row[0]) + vec3_square(row[1]) + vec3_square(row[2])) / 3;
    for (int i = 0; i < 3; i++)
        if (fabs(vec3_square(row[i]) - square) + fabs(vec3_dot(row[i], row[(i + 1) % 3])) > 1e-4 * square)
            return error_set(err, STATUS_BAD_REQUEST, "%s: a %s must be scaled alike on all axes",
                             pose_argument, shape_arguments[shape->kind]);
    body->kind = BODY_ROUND;
    body->position = map->shift;
    body->half_axis = vec3_scale(mat3_column(&map->linear, up), greatest(half_length, 0));
    body->radius = radius * sqrt(square);
    return STATUS_OK;
}

static enum status init_terrain(struct body *body, const struct terrain *terrain, struct affine *map,
                                enum axis up, const char *pose_argument, struct error *err) {
    int across = up == AXIS_Y ? AXIS_Z : AXIS_Y;
    struct mat3 *linear = &map->linear;
    double rise = linear->row[up].at[up];
    for (int axis = 0; axis < 3; axis++) {
        if (axis == (int)up) continue;
        if (!(fabs(linear->row[axis].at[up]) < 1e-6 * rise) ||
            fabs(linear->row[up].at[axis]) > 1e-6 * vec3_length(mat3_column(linear, axis)))
            return error_set(err, STATUS_BAD_REQUEST, "%s: terrain cannot be tilted or turned over",
                             pose_argument);
        linear->row[axis].at[up] = linear->row[up].at[axis] = 0;
    }
    const double *spacing = terrain_layout(terrain)->spacing;
    for (int row = 0; row < 3; row++) {
        struct vec3 old = linear->row[row];
        linear->row[row] = vec3(old.x * spacing[0], old.at[up], old.at[across] * spacing[1]);
    }
    body->kind = BODY_TERRAIN;
    body->terrain = terrain;
    set_frame(body, map);
    return STATUS_OK;
}

/* For terrain, the bounds of its surface alone. */
static struct box surface_bounds(const struct body *body, const struct affine *to_world) {
    if (body->kind == BODY_ROUND)
        return box_grown(box_around(body->position, vec3_abs(body->half_axis)), body->radius);
    return affine_bounds(to_world,
                         body->kind == BODY_MESH ? mesh_box(body->mesh) : terrain_bounds(body->terrain));
}

enum status body_init(struct body *body, const struct shape *shape, const struct pose *pose, enum axis up,
                      struct error *err) {
    struct affine map;
    enum status status = pose_to_affine(pose, &map, err);
    if (status != STATUS_OK) return status;
    *body = (struct body){.kind = BODY_MESH};
    bool matrix = pose->given & POSE_MATRIX;
    switch (shape->kind) {
    case SHAPE_MESH:
        body->mesh = shape->mesh;
        map.shift = affine_apply(&map, shape->mesh->source.origin);
        set_frame(body, &map);
        break;
    case SHAPE_BOX: status = init_box(body, shape, &map, err); break;
    case SHAPE_TERRAIN:
        status = init_terrain(body, shape->terrain, &map, up,
                              matrix                        ? "matrix"
                              : pose->given & POSE_ROTATION ? "rotation"
                                                            : "scale",
                              err);
        break;
    default: status = init_round(body, shape, &map, up, matrix ? "matrix" : "scale", err);
    }
    if (status != STATUS_OK) return status;
    struct box bounds = surface_bounds(body, &map);
    if (!(vec3_largest(vec3_max(vec3_abs(bounds.lo), vec3_abs(bounds.hi))) <= BODY_COORDINATE_MAX))
        return error_set(err, STATUS_BAD_REQUEST, "%s: the shape reaches further than %g from the origin",
                         matrix ? "matrix" : "position", BODY_COORDINATE_MAX);
    return STATUS_OK;
}

struct affine body_to_world(const struct body *body) {
    return (struct affine){mat3_inverse(&body->to_local), body->position};
}

bool body_has_uploaded_mesh(const struct body *body) {
    return body->kind == BODY_MESH && body->mesh != mesh_unit_cube();
}

static enum axis terrain_up(const struct body *terrain) {
    return terrain->to_local.row[AXIS_Y].y != 0 ? AXIS_Y : AXIS_Z;
}

struct box body_bounds(const struct body *body) {
    if (body->kind == BODY_ROUND) return surface_bounds(body, nullptr);
    struct affine to_world = body_to_world(body);
    struct box bounds = surface_bounds(body, &to_world);
    if (body->kind == BODY_TERRAIN) bounds.lo.at[terrain_up(body)] = -BODY_COORDINATE_MAX;
    return bounds;
}

struct box body_footprint(const struct body *terrain) {
    struct box bounds = body_bounds(terrain);
    bounds.lo.at[terrain_up(terrain)] = bounds.hi.at[terrain_up(terrain)] = 0;
    return bounds;
}

/* Rounding must not lift a point off the surface or the rim, so the point is also tried a hair lower and
 * further in. */
static bool terrain_contains(const struct terrain *terrain, struct vec3 point) {
    if (terrain_holds(terrain, point)) return true;
    struct box bounds = terrain_bounds(terrain);
    double hair = 1.2e-7 * greatest(greatest(bounds.hi.y, -bounds.lo.y), 1e-3);
    if (!box_holds(
            box_grown((struct box){vec3(0, -INFINITY, 0), vec3_step(bounds.hi, vec3_axis(AXIS_Y), hair)},
                      1e-7),
            point))
        return false;
    return terrain_holds(
        terrain, vec3(clamp(point.x, 0, bounds.hi.x), point.y - hair, clamp(point.z, 0, bounds.hi.z)));
}

bool body_contains(const struct body *body, struct vec3 point) {
    struct vec3 offset = vec3_sub(point, body->position);
    if (body->kind == BODY_MESH) return mesh_contains(body->mesh, mat3_apply(&body->to_local, offset));
    if (body->kind == BODY_TERRAIN)
        return terrain_contains(body->terrain, mat3_apply(&body->to_local, offset));
    struct segment core = {vec3_scale(body->half_axis, -1), body->half_axis};
    return vec3_distance(segment_nearest_point(core, offset), offset) <= body->radius * (1 + 2.5e-7);
}
