/* png.h: a check as a picture, with its verdict and a legend. */
#pragma once

#include "client/picture/scene.h"

struct view {
    double azimuth_degrees; /* 0 looks along -z (along +y when z is up). NAN: choose. */
    double elevation_degrees;
};

/* False after saying what failed. */
bool png_write(const struct scene *scene, struct view view, json_t *verdict, const char *path);
