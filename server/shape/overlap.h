/* overlap.h: does a piece overlap an obstacle by more than the tolerance? docs/geometry.md has the rule and
 * the method. Nothing here allocates, and any thread may ask. */
#pragma once

#include "server/shape/solid.h"

/* One piece against one obstacle. */
struct overlap_test {
    const struct solid *piece; /* A mesh or round. */
    double tolerance;
    const struct plane *plane; /* With a unit normal; only the piece above it counts. May be nullptr. */
    int64_t *steps_left;       /* Bounds the work. Once it is negative, no answer can be trusted. */
    struct vec3 point;         /* Set to a point in or at the overlap, when one is found. */
};

/* With no plane. A tolerance that is finer than double precision can resolve there is raised. */
static inline struct overlap_test overlap_test_of(const struct solid *piece, double tolerance,
                                                  int64_t *steps_left) {
    double finest = 1e-12 * (1 + vec3_largest(vec3_abs(piece->to_world.shift)));
    return (struct overlap_test){
        .piece = piece, .tolerance = greatest(tolerance, finest), .steps_left = steps_left};
}

enum overlap { OVERLAP_NONE, OVERLAP_FOUND, OVERLAP_UNKNOWN };

/* The test has three stages. The first drops from a list of bodies those whose oriented boxes barely overlap
 * the piece's, puts the likeliest blocker first, and returns how many are left. */
size_t overlap_cull(const struct overlap_test *test, const void **bodies, size_t count);

/* The second looks for a duplicate, and for sample points of either shape in the other. */
enum overlap overlap_screen(struct overlap_test *test, const struct body *obstacle);

/* The third settles what that left unknown. */
bool overlap_exact(struct overlap_test *test, const struct body *obstacle);

/* The piece against an upright prism, whose heights may be infinite. The plane is not used. */
bool overlap_prism(struct overlap_test *test, const struct rings *rings, double min, double max,
                   enum axis up);

/* Whether any of the piece lies above the plane. */
bool solid_rises_above(const struct solid *piece, struct plane plane);
