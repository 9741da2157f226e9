/* body.h: a shape under a pose. A plain value that borrows its mesh or terrain. */
#pragma once

#include "server/geometry/pose.h"
#include "server/shape/mesh.h"
#include "server/shape/terrain.h"

/* No part of a body lies further than this from the origin, along any axis. */
constexpr double BODY_COORDINATE_MAX = 1e9;

enum shape_kind { SHAPE_MESH, SHAPE_TERRAIN, SHAPE_BOX, SHAPE_SPHERE, SHAPE_CAPSULE };

struct shape {
    enum shape_kind kind;
    const struct mesh *mesh;
    const struct terrain *terrain;
    double size[3]; /* A box's sides; a sphere's radius; a capsule's radius and full height. */
};

/* Boxes are one shared mesh under a scale, and a sphere is a capsule with no length. */
enum body_kind : uint8_t { BODY_MESH, BODY_ROUND, BODY_TERRAIN };

struct body {
    struct vec3 position; /* Of the origin of the mesh's or terrain's frame, or of the centre. */
    union {
        struct mat3 to_local;
        struct {
            struct vec3 half_axis; /* The ends of the core segment are position +- half_axis. */
            double radius;
        };
    };
    union {
        const struct mesh *mesh;
        const struct terrain *terrain;
    };
    float least_stretch; /* No local distance is multiplied by less than this on its way into the world. */
    enum body_kind kind;
};

/* `up` turns capsules and terrain. A size that is not positive, a pose that the shape cannot take, or a
 * body out of range is a bad request that names the argument. */
[[nodiscard]] enum status body_init(struct body *body, const struct shape *shape, const struct pose *pose,
                                    enum axis up, struct error *err);

/* Always the same for equal bodies. Terrain's reaches down to -BODY_COORDINATE_MAX. */
struct box body_bounds(const struct body *body);

/* A terrain's bounds, flattened to height zero. */
struct box body_footprint(const struct body *terrain);

struct affine body_to_world(const struct body *body); /* Not for a round body. */

bool body_has_uploaded_mesh(const struct body *body);

/* The surface counts as inside. */
bool body_contains(const struct body *body, struct vec3 point);

/* The same for up to BODIES_BATCH pairs of a body and a point, and quicker for each. Returns the steps taken.
 */
enum { BODIES_BATCH = 256 };
int64_t bodies_contain(const struct body *const *bodies, const struct vec3 *const *points, size_t count,
                       bool *inside);

/* Looks for a surface at from + s * way, for s from 0 to *end. On a hit, lowers *end to it and gives a normal
 * of any length, on either side. */
bool body_raycast(const struct body *body, struct vec3 from, struct vec3 way, double *end,
                  struct vec3 *normal);
