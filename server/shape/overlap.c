/* The exact test: picks the stages that a pair of shapes needs. */
#include "server/shape/mesh_parts.h"
#include "server/shape/overlap_parts.h"

/* A round solid this thin, in tolerances, is tested as the box within it, which is off by under one. */
constexpr double THIN_RADIUS = 2.0;

static bool thicken(const struct overlap_test *test, const struct solid **solid, struct solid *room) {
    if ((*solid)->kind != SOLID_ROUND || (*solid)->radius > THIN_RADIUS * test->tolerance) return true;
    if (!solid_init_inscribed(room, *solid)) {
        *test->steps_left = -1;
        return false;
    }
    *solid = room;
    return true;
}

/* The screen passed over the probes in cells that its grid does not know, as where two profiles coincide. A
 * probe that is too shallow in its own mesh may still be deep in the other. */
static bool probes_are_witness(struct overlap_test *test, const struct solid *probed,
                               const struct solid *solid) {
    double depth = WITNESS_DEPTH * test->tolerance;
    for (int i = 0; probed->kind == SOLID_MESH && solid->has_inside && i < PROBE_BLOCK_COUNT * TREE_WIDTH;
         i++) {
        struct vec3 point;
        if (!mesh_probe(probed->mesh, i, &point)) continue;
        point = affine_apply(&probed->to_world, point);
        if (!box_holds(solid->box, affine_apply(&solid->to_local, point)) || !spend(test, point_steps(solid)))
            continue;
        bool deep =
            probed->mesh->probes[i / TREE_WIDTH].depth[i % TREE_WIDTH] * probed->least_stretch > depth &&
            height_above(test, point) > depth;
        if (deep ? solid_holds(solid, point) && witness_at(test, point) : witness_in(test, solid, point))
            return true;
    }
    return false;
}

static bool solids_overlap(struct overlap_test *test, const struct solid *obstacle) {
    const struct solid *piece = test->piece;
    if (piece->kind == SOLID_ROUND) return round_overlaps_solid(test, piece, obstacle);
    if (obstacle->kind == SOLID_ROUND) return round_overlaps_solid(test, obstacle, piece);
    if (obstacle->kind == SOLID_PRISM)
        return depth_search(test, piece, obstacle) ||
               (has_room(test, piece) ? depth_search(test, obstacle, piece) : pierce_search(test, obstacle));
    enum overlap overlap = contact_test(test, obstacle);
    if (overlap != OVERLAP_UNKNOWN) return overlap == OVERLAP_FOUND;
    if (probes_are_witness(test, piece, obstacle) || probes_are_witness(test, obstacle, piece)) return true;
    /* What the probes miss in an open mesh is more often a sheet than a solid. */
    bool closed = piece->closed && obstacle->closed;
    return (!closed && pierce_search(test, obstacle)) || depth_search(test, piece, obstacle) ||
           depth_search(test, obstacle, piece) || (closed && pierce_search(test, obstacle));
}

static bool overlaps(struct overlap_test *test, const struct solid *obstacle) {
    if (test->piece->kind == SOLID_ROUND && obstacle->kind == SOLID_ROUND)
        return rounds_overlap(test, obstacle);
    struct solid boxes[2];
    struct overlap_test thick = *test;
    return thicken(test, &thick.piece, &boxes[0]) && thicken(test, &obstacle, &boxes[1]) &&
           solids_overlap(&thick, obstacle) && witness_at(test, thick.point);
}

/* Every test looks no further than this from the piece. */
static struct box focus_of(const struct overlap_test *test) {
    return box_grown(solid_bounds(test->piece), 20 * test->tolerance);
}

bool overlap_exact(struct overlap_test *test, const struct body *obstacle) {
    spend(test, 16);
    struct solid solid;
    solid_init(&solid, obstacle, obstacle->kind == BODY_TERRAIN ? (struct box[]){focus_of(test)} : nullptr);
    return overlaps(test, &solid);
}

bool overlap_prism(struct overlap_test *test, const struct rings *rings, double min, double max,
                   enum axis up) {
    struct box focus = focus_of(test), bounds = solid_bounds(test->piece);
    double depth = WITNESS_DEPTH * test->tolerance;
    if (min > bounds.hi.at[up] - depth || max < bounds.lo.at[up] + depth) return false;
    /* A prism too low to have a depth is given one, about its middle. */
    min = greatest(min, focus.lo.at[up]), max = least(max, focus.hi.at[up]);
    double missing = greatest(2.1 * depth - (max - min), 0) / 2;
    struct solid prism;
    solid_init_prism(&prism, rings, min - missing, max + missing, up);
    struct overlap_test whole = *test;
    whole.plane = nullptr;
    if (probes_are_witness(&whole, test->piece, &prism)) return witness_at(test, whole.point);
    /* With no wall near it, the piece's box is wholly within the rings or wholly without. */
    struct solid tall = prism;
    tall.box.lo.y = focus.lo.at[up], tall.box.hi.y = focus.hi.at[up];
    if (!solid_visit_box(&tall, test->piece, test->piece->box, 0, nullptr, any_triangle, nullptr) &&
        !solid_holds(&prism, box_centre(bounds)))
        return false;
    return overlaps(&whole, &prism) && witness_at(test, whole.point);
}

static bool rises(void *context, const struct triangle *triangle) {
    const struct plane *plane = context;
    return plane_height(*plane, triangle->at[0]) > 0 || plane_height(*plane, triangle->at[1]) > 0 ||
           plane_height(*plane, triangle->at[2]) > 0;
}

bool solid_rises_above(const struct solid *piece, struct plane plane) {
    if (piece->kind == SOLID_ROUND)
        return greatest(plane_height(plane, piece->core.from), plane_height(plane, piece->core.to)) +
                   piece->radius >
               0;
    struct plane local = affine_pull_plane(&piece->to_world, plane);
    struct vec3 point;
    for (int i = 0; i < TREE_WIDTH; i++)
        if (mesh_probe(piece->mesh, i, &point) && plane_height(local, point) > 0) return true;
    struct region region = {.box = piece->box, .slab_count = 1, .slabs = {{local, INFINITY}}};
    return kernel->visit_region(&piece->mesh->tree, &region, rises, &local);
}
