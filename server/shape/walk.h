/* walk.h: follows a surface along its section with a plane, from triangle to triangle. For server/shape
 * alone. */
#pragma once

#include "server/shape/solid.h"

struct walker {
    const struct solid *solid;
    struct vec3 section; /* The unit normal of the plane. */
    double crack_width;  /* It steps over no wider gap. */
    double straightness; /* It takes no turn whose cosine is less. */
    struct surface_point here;
    struct vec3 direction; /* A unit, in the triangle and in the plane. */
};

/* Goes on by `length`, or less to the end of the triangle and onto the next. False where the surface ends. */
bool walker_stride(struct walker *walker, double length);
