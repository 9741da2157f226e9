/* render.h: shades a scene's triangles so that the piece and its blockers show through what hides them. */
#pragma once

#include "client/picture/scene.h"

/* `camera` takes a point to a column, a row and a depth, all in pixels; depth grows away from the viewer.
 * Pixels are 0xRRGGBB. `behind` tells for each sample whether it is on the far side of the piece. */
void render(const struct scene *scene, const struct transform *camera, int width, int height,
            uint32_t *pixels, bool *behind);
