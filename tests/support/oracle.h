/* oracle.h: geometry by brute force, over every triangle of a soup, with no tree, grid or vector code. */
#pragma once

#include "server/shape/body.h"
#include "tests/support/soup.h"

/* A soup as a body, and as the oracle sees that body. */
struct posed {
    struct body body;
    struct soup world;
};

void posed_init(struct posed *posed, const struct soup *soup, const struct mesh *mesh,
                const struct pose *pose);
void posed_deinit(struct posed *posed);

double oracle_winding(const struct soup *soup, struct vec3 point);
double oracle_distance(const struct soup *soup, struct vec3 point);

/* Between the surfaces, after moving the first by `shift`. Gaps over `limit` come back as INFINITY. */
double oracle_gap(const struct soup *first, struct vec3 shift, const struct soup *second, double limit);

/* The greatest depth in `solid` that a search of `surface`, above the plane if there is one, comes upon. */
double oracle_depth(const struct soup *surface, const struct soup *solid, const struct plane *above,
                    struct random *random);

/* Runs the cmocka tests once on each kernel that this processor has. */
struct CMUnitTest;
int run_on_each_kernel(const struct CMUnitTest *tests, size_t count);
