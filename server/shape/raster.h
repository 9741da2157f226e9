/* raster.h: finds the cells of a grid that a triangle touches. For server/shape alone. */
#pragma once

#include <stdint.h>

#include "server/geometry/triangle.h"

/* Sets to `mark` every cell that, grown by `margin`, touches the triangle, and a few beside a small one. The
 * triangle is measured in cells and may have collapsed. Cell (x, y, z) is number x + size[0] * (y + size[1] *
 * z). The time follows the area of the triangle's box as seen along x. */
void raster_mark(uint8_t *cells, const int32_t size[3], const struct triangle *triangle, struct vec3 margin,
                 uint8_t mark);
