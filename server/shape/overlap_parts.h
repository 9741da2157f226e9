/* overlap_parts.h: the stages of the exact test. For server/shape alone.
 *
 * "Blocked" always rests on a witness: a point of both solids that is deeper than the tolerance in one, or
 * surfaces that no shift of that size parts. "Free" rests on a shift of under five tolerances that parts the
 * solids, or on a full search for a witness. Lengths here are in tolerances. */
#pragma once

#include "server/shape/mesh_parts.h"
#include "server/shape/overlap.h"

constexpr double WITNESS_DEPTH = 1.1;
constexpr double EXCUSED_DEPTH = 4.9;

/* A gap this small counts as touching. */
static inline double touch_slack(const struct overlap_test *test) {
    return 1e-4 * test->tolerance + 1e-14 * vec3_largest(vec3_abs(test->piece->to_world.shift));
}

static inline double height_above(const struct overlap_test *test, struct vec3 point) {
    return test->plane ? plane_height(*test->plane, point) : INFINITY;
}

/* Whether the tolerance is a fair part of the size of a mesh. */
static inline bool is_coarse(const struct overlap_test *test, const struct solid *obstacle) {
    return 50 * test->tolerance >
           (obstacle->kind == SOLID_MESH ? least(test->piece->size, obstacle->size) : test->piece->size);
}

static inline bool spend(const struct overlap_test *test, int steps) {
    return (*test->steps_left -= steps) >= 0;
}

static inline int point_steps(const struct solid *solid) {
    return solid->kind == SOLID_MESH ? mesh_point_steps(solid->mesh) : 4;
}

static inline bool witness_at(struct overlap_test *test, struct vec3 point) {
    test->point = point;
    return true;
}

/* The plane above which a point can be deep in `solid`, the piece or the obstacle; nullptr if there is none.
 */
static inline const struct plane *depth_plane(const struct overlap_test *test, const struct solid *solid,
                                              struct plane *room) {
    if (!test->plane) return nullptr;
    *room = plane_raised(*test->plane, solid == test->piece ? WITNESS_DEPTH * test->tolerance : 0);
    return room;
}

static inline bool any_triangle(void *, const struct triangle *) { return true; }

/* witness.c */

/* Whether a point that `solid` holds is that far from where an open mesh's inside ends. */
bool clear_of_openings(const struct solid *solid, struct vec3 point, double distance);

/* Whether a point of the other solid is deep in `solid`. Like the rest, this sets test->point if so. */
bool witness_in(struct overlap_test *test, const struct solid *solid, struct vec3 point);

/* The part above the plane of what a triangle of the piece and one of the obstacle share. */
enum meeting meet_above(const struct overlap_test *test, const struct triangle *first,
                        const struct triangle *second, struct vec3 *middle);

/* A quick look near `middle`, where those two cross. */
bool witness_at_crossing(struct overlap_test *test, const struct solid *obstacle,
                         const struct triangle *first, const struct triangle *second, struct vec3 middle);

/* contact.c: free or blocked if a search for touching surfaces, or one after a small shift, can tell. */
enum overlap contact_test(struct overlap_test *test, const struct solid *obstacle);

/* depth.c: whether `surface` has a point deep in `solid`, on it or just under it. One of them is the piece.
 */
bool depth_search(struct overlap_test *test, const struct solid *surface, const struct solid *solid);

/* depth.c: whether the solid has room for a point too deep to excuse. */
bool has_room(const struct overlap_test *test, const struct solid *solid);

/* pierce.c: whether the surfaces pass through each other. */
bool pierce_search(struct overlap_test *test, const struct solid *obstacle);

/* round.c. These need a radius of over twice the tolerance; one of the two solids is the piece. */
bool round_overlaps_solid(struct overlap_test *test, const struct solid *round, const struct solid *other);
bool rounds_overlap(struct overlap_test *test, const struct solid *obstacle);
