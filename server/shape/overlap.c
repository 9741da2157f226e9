/* The exact test: picks the stages that a pair of shapes needs. */
#include "server/shape/mesh_parts.h"
#include "server/shape/overlap_parts.h"

/* A round solid this thin, in tolerances, is tested as the box within it, which is off by under one. */
#define THIN_RADIUS 2.0

static bool thicken(const struct overlap_test *test, const struct solid **solid, struct solid *room) {
    if ((*solid)->kind != SOLID_ROUND || (*solid)->radius > THIN_RADIUS * test->tolerance) return true;
    if (!solid_init_inscribed(room, *solid)) {
        *test->steps_left = -1;
        return false;
    }
    *solid = room;
    return true;
}

/* A shell in an open mesh may be deep anywhere, though the point tried for it lay by an opening. And under a
 * coarse tolerance, probes that are too shallow for the screen may still be deep in the other solid. */
static bool probes_are_witness(struct overlap_test *test, const struct solid *probed,
                               const struct solid *solid) {
    if ((solid->closed && !is_coarse(test, solid)) || probed->kind != SOLID_MESH) return false;
    for (int i = 0; i < PROBE_BLOCK_COUNT * TREE_WIDTH; i++) {
        struct vec3 point;
        if (mesh_probe(probed->mesh, i, &point) &&
            witness_in(test, solid, affine_apply(&probed->to_world, point)))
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
    return probes_are_witness(test, piece, obstacle) || probes_are_witness(test, obstacle, piece) ||
           depth_search(test, piece, obstacle) || depth_search(test, obstacle, piece) ||
           pierce_search(test, obstacle);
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
    struct box focus = focus_of(test);
    struct solid solid;
    solid_init(&solid, obstacle, &focus);
    return overlaps(test, &solid);
}

/* Whether a probe of the piece is deep in it, and in the prism. */
static bool prism_holds_a_probe(struct overlap_test *test, const struct solid *prism) {
    const struct solid *piece = test->piece;
    for (int i = 0; piece->kind == SOLID_MESH && i < TREE_WIDTH; i++) {
        struct vec3 point;
        if (!mesh_probe(piece->mesh, i, &point) ||
            piece->mesh->probes[0].depth[i] * piece->least_stretch < WITNESS_DEPTH * test->tolerance)
            continue;
        point = affine_apply(&piece->to_world, point);
        if (box_holds(prism->box, affine_apply(&prism->to_local, point)) && solid_holds(prism, point))
            return witness_at(test, point);
    }
    return false;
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
    if (prism_holds_a_probe(test, &prism)) return true;
    /* With no wall near it, the piece's box is wholly within the rings or wholly without. */
    struct solid tall = prism;
    tall.box.lo.y = focus.lo.at[up], tall.box.hi.y = focus.hi.at[up];
    if (!solid_visit_box(&tall, test->piece, test->piece->box, 0, NULL, any_triangle, NULL) &&
        !solid_holds(&prism, box_centre(bounds)))
        return false;
    struct overlap_test whole = *test;
    whole.plane = NULL;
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
