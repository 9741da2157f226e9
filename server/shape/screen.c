/* The first two stages of the overlap test, which settle most pairs without touching a tree. */
#include "server/shape/mesh_parts.h"
#include "server/shape/overlap_parts.h"

constexpr double DUPLICATE_DISTANCE = 0.2501; /* In tolerances. */

/* The piece's frame as the obstacle's frame sees it. */
static struct affine piece_in(const struct body *obstacle, const struct solid *piece) {
    return (struct affine){
        mat3_product(&obstacle->to_local, &piece->to_world.linear),
        mat3_apply(&obstacle->to_local, vec3_sub(piece->to_world.shift, obstacle->position))};
}

static bool is_duplicate_mesh(struct overlap_test *test, const struct body *obstacle) {
    const struct mesh *mesh = obstacle->mesh;
    double limit = DUPLICATE_DISTANCE * test->tolerance;
    struct vec3 vertex = mesh_vertex(mesh, mesh->shell_triangles[0][0]);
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
    return furthest + fabs(piece->radius - obstacle->radius) <= DUPLICATE_DISTANCE * test->tolerance &&
           witness_at(test, centre);
}

static void box_screen_init(struct box_screen *screen, const struct overlap_test *test) {
    const struct solid *piece = test->piece;
    struct vec3 half = vec3_scale(box_size(piece->box), 0.5),
                reach = mat3_reach(&piece->to_world.linear, half);
#pragma GCC unroll 3
    for (int i = 0; i < 3; i++) {
        double unit = 1 / piece->per_unit.at[i];
        floats_of(screen->edges[i], vec3_scale(mat3_column(&piece->to_world.linear, i), half.at[i]));
        floats_of(screen->faces[i], vec3_scale(piece->to_local.linear.row[i], unit));
        screen->own_half[i] = (float)(half.at[i] * unit);
    }
    floats_of(screen->reach, reach);
    screen->centre = affine_apply(&piece->to_world, box_centre(piece->box));
    screen->depth = (float)(WITNESS_DEPTH * test->tolerance);
}

/* The boxes of two equal sheets do not overlap, yet they block. */
static bool may_be_duplicate(const struct overlap_test *test, const struct body *obstacle) {
    if (test->piece->mesh->outline != obstacle->mesh->outline) return false;
    struct vec3 vertex = mesh_vertex(obstacle->mesh, obstacle->mesh->shell_triangles[0][0]);
    struct vec3 moved = mat3_apply(
        &obstacle->to_local, vec3_sub(affine_apply(&test->piece->to_world, vertex), obstacle->position));
    return vec3_distance(moved, vertex) * obstacle->least_stretch <= DUPLICATE_DISTANCE * test->tolerance;
}

size_t overlap_cull(const struct overlap_test *test, const void **bodies, size_t count) {
    static_assert(offsetof(struct mesh, half) == offsetof(struct mesh, centre) + sizeof(struct vec3) &&
                      offsetof(struct body, position) == offsetof(struct box_frame, position) &&
                      offsetof(struct body, to_local) == offsetof(struct box_frame, to_local),
                  "the kernel reads them in place");
    static const struct vec3 no_box[2];
    if (!count) return 0;
    const struct solid *piece = test->piece;
    struct box_screen screen;
    box_screen_init(&screen, test);
    bool thin =
        piece->kind == SOLID_MESH && vec3_largest(vec3_step(vec3_scale(piece->per_unit, 2 * test->tolerance),
                                                            box_size(piece->box), -1)) > 0;
    size_t kept = 0, likeliest = 0;
    float deepest = 0;
    for (size_t first = 0; first < count; first += TREE_WIDTH) {
        size_t last = count - first < TREE_WIDTH ? count - first - 1 : TREE_WIDTH - 1;
        unsigned exempt = 0;
#pragma GCC unroll 8
        for (size_t lane = 0; lane < TREE_WIDTH; lane++) {
            const struct body *body = bodies[first + (lane < last ? lane : last)];
            bool mesh = __builtin_expect(body->kind == BODY_MESH, true);
            screen.others[lane] =
                (struct screened_box){(const void *)body, mesh ? &body->mesh->centre : no_box};
            if (!mesh) exempt |= 1u << lane;
        }
        for (size_t lane = 0; thin && lane <= last; lane++)
            if (!(exempt >> lane & 1) && may_be_duplicate(test, bodies[first + lane])) exempt |= 1u << lane;
        float overlaps[TREE_WIDTH];
        unsigned apart = kernel->screen_boxes(&screen, overlaps);
        for (unsigned rest = ((2u << last) - 1) & (exempt | ~apart); rest; rest &= rest - 1) {
            int lane = __builtin_ctz(rest);
            float overlap = exempt >> lane & 1 ? 0 : overlaps[lane];
            likeliest = overlap > deepest ? kept : likeliest;
            deepest = overlap > deepest ? overlap : deepest;
            bodies[kept++] = bodies[first + lane];
        }
    }
    const void *displaced = bodies[0];
    bodies[0] = bodies[likeliest];
    bodies[likeliest] = displaced;
    return kept;
}

static void set_row(float row[4], struct plane plane) {
    floats_of(row, plane.normal);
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

static enum overlap screen_meshes(struct overlap_test *test, const struct body *obstacle) {
    const struct solid *piece = test->piece;
    double depth = WITNESS_DEPTH * test->tolerance;
    struct affine into = piece_in(obstacle, piece);
    struct plane plane, *above = test->plane ? &plane : nullptr;
    if (above) plane = affine_pull_plane(&piece->to_world, plane_raised(*test->plane, depth));

    struct vec3 point;
    if (!find_probe(piece->mesh, depth / piece->least_stretch, above, &into, obstacle->mesh, &point)) {
        /* The probes of a far larger obstacle are nearly all elsewhere. */
        if (vec3_largest(obstacle->mesh->half) * obstacle->least_stretch > 4 * piece->size)
            return OVERLAP_UNKNOWN;
        struct affine back = {.linear = mat3_inverse(&into.linear)};
        back.shift = vec3_scale(mat3_apply(&back.linear, into.shift), -1);
        if (above) plane = affine_pull_plane(&back, plane);
        if (above && box_lowest(mesh_box(obstacle->mesh), plane_flipped(plane)) > 2 * depth)
            return OVERLAP_NONE;
        if (!find_probe(obstacle->mesh, depth / obstacle->least_stretch, above, &back, piece->mesh, &point))
            return OVERLAP_UNKNOWN;
        point = affine_apply(&back, point);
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
    if (piece->kind == SOLID_ROUND) return OVERLAP_UNKNOWN;
    enum overlap overlap = screen_meshes(test, obstacle);
    return overlap == OVERLAP_UNKNOWN && may_be_duplicate(test, obstacle) && is_duplicate_mesh(test, obstacle)
               ? OVERLAP_FOUND
               : overlap;
}
