/* zoo.h: small meshes of the kinds that break things, for property tests. Built once, and kept. */
#pragma once

#include "tests/support/oracle.h"

struct specimen {
    const char *name;
    struct soup soup; /* Wound outwards, and not doubled, whatever the mesh was made from. */
    struct mesh *mesh;
};

enum { ZOO_CLOSED_COUNT = 11, ZOO_COUNT = 15 };

/* The closed ones come first. */
const struct specimen *zoo_specimen(int number);

/* Turned and moved within `reach`; often scaled, mirrored or sheared too. */
struct pose random_pose(struct random *random, double reach);

/* The whole overlap test, as a check runs it. `plane` and `point` may be nullptr. */
bool bodies_overlap(const struct body *piece, const struct body *obstacle, double tolerance,
                    const struct plane *plane, struct vec3 *point);
