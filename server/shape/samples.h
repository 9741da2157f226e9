/* samples.h: a numbered set of points on or in a piece, in world space. It borrows the solid. */
#pragma once

#include "server/shape/solid.h"

struct samples {
    const struct solid *solid;
    uint32_t count;
    uint32_t stride; /* Between triangles, or 0 for points inside. */
};

/* The centres of a mesh's triangles 0, stride, 2 x stride... in upload order. */
struct samples samples_by_stride(const struct solid *solid, uint32_t stride);

/* The points inside a mesh that the quick stage tries. For other shapes, which that stage does not sample, a
 * few that stand for the shape. */
struct samples samples_of_screen(const struct solid *solid);

struct vec3 samples_at(const struct samples *samples, uint32_t number);
