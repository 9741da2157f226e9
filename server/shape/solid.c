#include "server/shape/solid.h"

#include "server/shape/mesh_parts.h"

static void set_frame(struct solid *restrict solid, const struct mat3 *restrict to_local,
                      struct vec3 position) {
    solid->to_world = (struct affine){mat3_inverse(to_local), position};
    solid->to_local = (struct affine){*to_local, vec3_scale(mat3_apply(to_local, position), -1)};
    solid->per_unit =
        vec3(vec3_length(to_local->row[0]), vec3_length(to_local->row[1]), vec3_length(to_local->row[2]));
    solid->mirrored = mat3_determinant(to_local) < 0;
}

static void init_round(struct solid *solid, const struct body *body) {
    double half_length = vec3_length(body->half_axis);
    struct vec3 axis = half_length > 0 ? vec3_scale(body->half_axis, 1 / half_length) : vec3_axis(AXIS_Y);
    struct vec3 across = vec3_unit(vec3_cross(axis, vec3_axis(fabs(axis.z) < 0.7 ? AXIS_Z : AXIS_X)));
    set_frame(solid, &(struct mat3){{across, axis, vec3_cross(across, axis)}}, body->position);
    solid->kind = SOLID_ROUND;
    solid->box = box_grown(box_around(vec3_splat(0), vec3(0, half_length, 0)), body->radius);
    solid->least_stretch = 1;
    solid->core = (struct segment){vec3_sub(body->position, body->half_axis),
                                   vec3_add(body->position, body->half_axis)};
    solid->radius = body->radius;
}

void solid_init(struct solid *solid, const struct body *body, const struct box *focus) {
    solid->has_inside = solid->closed = true;
    if (body->kind == BODY_ROUND) {
        init_round(solid, body);
        return;
    }
    set_frame(solid, &body->to_local, body->position);
    solid->least_stretch = body->least_stretch;
    if (body->kind == BODY_MESH) {
        solid->kind = SOLID_MESH;
        solid->mesh = body->mesh;
        solid->box = mesh_box(body->mesh);
        struct vec3 half = body->mesh->half;
        solid->size = 2 * vec3_largest(vec3(half.x / solid->per_unit.x, half.y / solid->per_unit.y,
                                            half.z / solid->per_unit.z));
        solid->has_inside = body->mesh->solid;
        solid->closed = body->mesh->closed;
        return;
    }
    solid->kind = SOLID_TERRAIN;
    solid->terrain = body->terrain;
    solid->box = terrain_bounds(body->terrain);
    struct box seen = affine_bounds(&solid->to_local, *focus);
    solid->box.lo.y = least(solid->box.lo.y, seen.lo.y) - box_size(seen).y - solid->per_unit.y;
}

void solid_init_prism(struct solid *solid, const struct rings *rings, double min, double max, enum axis up) {
    *solid = (struct solid){
        .kind = SOLID_PRISM, .has_inside = true, .closed = true, .rings = rings, .least_stretch = 1};
    set_frame(solid,
              &(struct mat3){{vec3_axis(AXIS_X), vec3_axis(up), vec3_axis(up == AXIS_Y ? AXIS_Z : AXIS_Y)}},
              vec3_splat(0));
    struct box2 bounds = rings_bounds(rings);
    solid->box = (struct box){vec3(bounds.lo.x, min, bounds.lo.y), vec3(bounds.hi.x, max, bounds.hi.y)};
}

bool solid_init_inscribed(struct solid *solid, const struct solid *round) {
    struct vec3 size = vec3_sub(box_size(round->box), vec3_splat(2 * round->radius * (1 - sqrt(1.0 / 3))));
    struct body body = {.position = round->to_world.shift,
                        .mesh = mesh_unit_cube(),
                        .least_stretch = (float)size.x,
                        .kind = BODY_MESH};
    if (!body.mesh) return false;
    for (int axis = 0; axis < 3; axis++)
        body.to_local.row[axis] = vec3_scale(round->to_local.linear.row[axis], 1 / size.at[axis]);
    solid_init(solid, &body, nullptr);
    return true;
}

void solid_shift(struct solid *solid, struct vec3 shift) {
    solid->to_world.shift = vec3_add(solid->to_world.shift, shift);
    solid->to_local.shift = vec3_sub(solid->to_local.shift, mat3_apply(&solid->to_local.linear, shift));
}

struct triangle solid_triangle(const struct solid *solid, const struct triangle *local) {
    return (struct triangle){{affine_apply(&solid->to_world, local->at[0]),
                              affine_apply(&solid->to_world, local->at[1 + solid->mirrored]),
                              affine_apply(&solid->to_world, local->at[2 - solid->mirrored])}};
}

bool solid_holds(const struct solid *solid, struct vec3 point) {
    struct vec3 local = affine_apply(&solid->to_local, point);
    switch (solid->kind) {
    case SOLID_MESH: return mesh_holds(solid->mesh, local);
    case SOLID_TERRAIN: return terrain_holds(solid->terrain, local);
    case SOLID_PRISM: return rings_side(solid->rings, (struct vec2){local.x, local.z}) != SIDE_OUTSIDE;
    default: return vec3_distance(segment_nearest_point(solid->core, point), point) <= solid->radius;
    }
}
