/* nearness.h: distances between solids. Nothing here allocates, and any thread may ask. */
#pragma once

#include "server/shape/solid.h"

struct nearness_test {
    const struct solid *piece; /* A mesh or round. */
    double distance;
    enum axis up;
    double flatness_wanted; /* The search ends at a surface whose normal points up by this much: the cosine of
                               its slope. */
    int64_t *steps_left;    /* Bounds the work. Once it is negative, no answer can be trusted. */
    double flatness;        /* Set to the most that was found, */
    struct vec3 point;      /* and this to a point of the object there. */
};

constexpr double FLATNESS_ANY = -2.0;

/* Whether some of `object` lies within the distance of the piece. A piece that is wholly embedded in it, with
 * no surface near, lies flat. */
bool nearness_find(struct nearness_test *test, const struct body *object);

/* The point of a mesh or round solid that is nearest to `from`, which is `from` itself inside. */
struct vec3 solid_nearest_point(const struct solid *solid, struct vec3 from);
