/* glb.h: a scene as binary glTF, with one node for each figure and each model stored once. */
#pragma once

#include "client/picture/scene.h"

/* Adds the samples to the scene as models. False after saying what failed. */
bool glb_write(struct scene *scene, const char *path);
