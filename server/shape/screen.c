/* The quick part of the overlap test, which settles most pairs without touching a tree. */
#include "server/shape/mesh_parts.h"
#include "server/shape/overlap_parts.h"

/* The piece's frame as the obstacle's frame sees it. */
static struct affine piece_in(const struct body *obstacle, const struct solid *piece) {
    return (struct affine){
        mat3_product(&obstacle->to_local, &piece->to_world.linear),
        mat3_apply(&obstacle->to_local, vec3_sub(piece->to_world.shift, obstacle->position))};
}

static bool is_duplicate_mesh(struct overlap_test *test, const struct body *obstacle,
                              const struct affine *into) {
    const struct mesh *mesh = obstacle->mesh;
    double limit = 0.2501 * test->tolerance;
    struct vec3 vertex = mesh_vertex(mesh, mesh->shell_triangles[0][0]);
    if (vec3_distance(affine_apply(into, vertex), vertex) * obstacle->least_stretch > limit) return false;
    struct affine to_world = body_to_world(obstacle);
    const struct affine *piece_to_world = &test->piece->to_world;
    struct vec3 highest = affine_apply(piece_to_world, vertex);
    spend(test, (int)(mesh->blocking_count / 8));
    for (uint32_t i = 0; i < mesh->blocking_count; i++) {
        for (int corner = 0; corner < 3; corner++) {
            vertex = mesh_vertex(mesh, mesh->triangles[i][corner]);
            struct vec3 point = affine_apply(piece_to_world, vertex);
            if (vec3_square(vec3_sub(point, affine_apply(&to_world, vertex))) > limit * limit) return false;
            if (height_above(test, point) > height_above(test, highest)) highest = point;
        }
    }
    return witness_at(test, highest);
}

static bool is_duplicate_round(struct overlap_test *test, const struct body *obstacle) {
    const struct solid *piece = test->piece;
    struct vec3 centre = piece->to_world.shift, half_axis = vec3_sub(piece->core.to, centre);
    struct vec3 shift = vec3_sub(centre, obstacle->position);
    struct vec3 turn =
        vec3_step(half_axis, obstacle->half_axis, vec3_dot(half_axis, obstacle->half_axis) < 0 ? 1 : -1);
    double furthest = greatest(vec3_length(vec3_add(shift, turn)), vec3_length(vec3_sub(shift, turn)));
    return furthest + fabs(piece->radius - obstacle->radius) <= 0.2501 * test->tolerance &&
           witness_at(test, centre);
}

/* Whether a box, mapped into the frame of another, overlaps it by no more than `depth` on one of that one's
 * axes. `per_unit_squared` has the square of how far each coordinate there changes over a world unit. */
static bool boxes_barely_overlap(const struct affine *map, struct vec3 centre, struct vec3 half,
                                 struct vec3 other_centre, struct vec3 other_half,
                                 struct vec3 per_unit_squared, double depth) {
    struct vec3 overlap = vec3_sub(vec3_add(mat3_reach(&map->linear, half), other_half),
                                   vec3_abs(vec3_sub(affine_apply(map, centre), other_centre)));
    struct vec3 spare =
        vec3_sub(vec3_scale(per_unit_squared, depth * depth), vec3_mul(overlap, vec3_abs(overlap)));
    return vec3_largest(spare) >= 0;
}

static void set_row(float row[4], struct plane plane) {
    row[0] = (float)plane.normal.x, row[1] = (float)plane.normal.y, row[2] = (float)plane.normal.z,
    row[3] = (float)plane.offset;
}

/* A probe of `probed` that is deep in it, above `above`, and in an inside cell of `other`. */
static bool find_probe(const struct mesh *probed, double depth, const struct plane *above,
                       const struct affine *into, const struct mesh *other, struct vec3 *point) {
    if (!probed->solid || !other->solid || !other->grid.cells.states) return false;
    const struct grid *grid = &other->grid;
    struct vec3 extent = vec3_of_floats(probed->tree.extent);
    struct probe_query query = {.plane = {0, 0, 0, 1}, .depth = (float)depth};
    for (int axis = 0; axis < 3; axis++) {
        double scale = grid->scale.at[axis];
        struct plane row = {vec3_scale(into->linear.row[axis], scale),
                            (into->shift.at[axis] - grid->start.at[axis]) * scale};
        /* A far larger mesh's probes cannot be placed in single precision. */
        if (4e-7 * (vec3_dot(vec3_abs(row.normal), extent) + fabs(row.offset)) > GRID_MARGIN) return false;
        set_row(query.to_cells[axis], row);
    }
    if (above)
        set_row(query.plane, plane_raised(*above, 4e-7 * (vec3_dot(vec3_abs(above->normal), extent) +
                                                          fabs(above->offset))));
    int found = kernel->find_probe(probed->probes, PROBE_BLOCK_COUNT, &grid->cells, &query);
    return found >= 0 && mesh_probe(probed, found, point);
}

static enum overlap screen_meshes(struct overlap_test *test, const struct body *obstacle,
                                  const struct affine *into, const struct affine *back) {
    const struct solid *piece = test->piece;
    double depth = WITNESS_DEPTH * test->tolerance;
    struct plane in_piece, in_obstacle;
    if (test->plane) {
        in_piece = affine_pull_plane(&piece->to_world, plane_raised(*test->plane, depth));
        in_obstacle = affine_pull_plane(back, in_piece);
        if (plane_height(in_obstacle, obstacle->mesh->centre) +
                vec3_dot(vec3_abs(in_obstacle.normal), obstacle->mesh->half) <
            -depth)
            return OVERLAP_NONE;
    }
    struct vec3 point;
    if (!find_probe(piece->mesh, depth / piece->least_stretch, test->plane ? &in_piece : NULL, into,
                    obstacle->mesh, &point)) {
        if (!find_probe(obstacle->mesh, depth / obstacle->least_stretch, test->plane ? &in_obstacle : NULL,
                        back, piece->mesh, &point))
            return OVERLAP_UNKNOWN;
        point = affine_apply(back, point);
    }
    test->point = affine_apply(&piece->to_world, point);
    return OVERLAP_FOUND;
}

enum overlap overlap_screen(struct overlap_test *test, const struct body *obstacle) {
    const struct solid *piece = test->piece;
    if (obstacle->kind == BODY_TERRAIN) return OVERLAP_UNKNOWN;
    if (obstacle->kind == BODY_ROUND) {
        if (piece->kind == SOLID_ROUND && is_duplicate_round(test, obstacle)) return OVERLAP_FOUND;
        return box_touches(body_bounds(obstacle), solid_bounds(piece)) ? OVERLAP_UNKNOWN : OVERLAP_NONE;
    }
    const struct mesh *mesh = obstacle->mesh;
    struct affine into = piece_in(obstacle, piece);
    /* Duplicates come first, since the boxes of two equal sheets do not overlap. */
    if (piece->kind == SOLID_MESH && piece->mesh->outline == mesh->outline &&
        is_duplicate_mesh(test, obstacle, &into))
        return OVERLAP_FOUND;

    double depth = WITNESS_DEPTH * test->tolerance;
    const struct vec3 *rows = obstacle->to_local.row;
    struct vec3 centre = box_centre(piece->box), half = vec3_scale(box_size(piece->box), 0.5);
    if (boxes_barely_overlap(&into, centre, half, mesh->centre, mesh->half,
                             vec3(vec3_square(rows[0]), vec3_square(rows[1]), vec3_square(rows[2])), depth))
        return OVERLAP_NONE;
    struct affine back = {.linear = mat3_inverse(&into.linear)};
    back.shift = vec3_scale(mat3_apply(&back.linear, into.shift), -1);
    if (boxes_barely_overlap(&back, mesh->centre, mesh->half, centre, half,
                             vec3_mul(piece->per_unit, piece->per_unit), depth))
        return OVERLAP_NONE;
    return piece->kind == SOLID_MESH ? screen_meshes(test, obstacle, &into, &back) : OVERLAP_UNKNOWN;
}
