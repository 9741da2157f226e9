/* region.h: the part of a plane that lies inside an odd number of some rings. */
#pragma once

#include <jansson.h>

struct region {
    struct region_edge *edges; /* From the lowest up. Level ones are left out. */
    size_t count;
    double lo[2], hi[2];
};

/* `rings` is a list of lists of corners, as zones_add_corner makes them. */
struct region region_of(const json_t *rings);
void region_deinit(struct region *region);

/* Whether they share an area. Touching does not count, nor does a sliver as thin as rounding leaves. Regions
 * that interlock in hundreds of long teeth are taken to, since telling would take quadratic time. */
bool regions_overlap(const struct region *a, const struct region *b);
