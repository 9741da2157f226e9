/* terrain.h: a heightfield that is solid below. Immutable, so any thread may use it.
 *
 * Its own frame is x = column, y = height, z = row, in samples: a body applies the spacing and the
 * world's up axis. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "proto/error.h"
#include "server/geometry/triangle.h"

struct terrain;

struct terrain_layout {
    uint32_t columns, rows; /* Samples, so one more than cells. */
    double spacing[2];      /* Between columns, and between rows. */
    bool anti_diagonal;     /* Cells split from (c + 1, r) to (c, r + 1). */
};

const struct terrain_layout *terrain_layout(const struct terrain *terrain);

/* From the lowest sample to the highest. The solid goes on below it. */
struct box terrain_bounds(const struct terrain *terrain);

/* The surface counts as inside, and so do the sides of the terrain and of its holes. */
bool terrain_holds(const struct terrain *terrain, struct vec3 point);

/* Shows `visit` every face of the solid that may touch the region, wound outwards, until it returns true;
 * returns whether it did. The faces are the surface, and the walls at the rim and round the holes, which
 * run down to `floor` (under every sample). `above` may be NULL; what lies wholly under it is skipped. */
bool terrain_visit(const struct terrain *terrain, struct box region, const struct plane *above, double floor,
                   triangle_visitor *visit, void *context);

/* The first face, walls included, on the way from `from` to `to`: its share of the way and a normal of
 * any length that points outwards. No ray slips between two faces. */
bool terrain_raycast(const struct terrain *terrain, struct vec3 from, struct vec3 to, double *share,
                     struct vec3 *normal);
