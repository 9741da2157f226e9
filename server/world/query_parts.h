/* query_parts.h: what queries and checks share. For server/world alone. */
#pragma once

#include "proto/limits.h"
#include "server/world/query.h"
#include "server/world/world.h"

enum { SCREENING_STEPS = 8, SORTING_STEPS = 16 }; /* For one object. */

static inline int64_t filter_steps(const struct filter *filter) {
    return filter->steps_max ? filter->steps_max : LIMIT_STEPS;
}

static inline enum status error_too_much_work(struct error *err) {
    return error_set(err, STATUS_TOO_LARGE,
                     "the shapes touch in too many places to be tested in one request; use simpler meshes or "
                     "fewer pieces");
}

static inline enum status check_range(struct vec3 point, const char *argument, struct error *err) {
    if (vec3_largest(vec3_abs(point)) <= 2 * BODY_COORDINATE_MAX) return STATUS_OK;
    return error_set(err, STATUS_BAD_REQUEST, "%s: it is further than %g from the origin", argument,
                     2 * BODY_COORDINATE_MAX);
}

bool names_include(const struct name *sorted, size_t count, struct name name);
void names_sort(struct name *names, size_t count);

static inline bool filter_ignores(const struct filter *filter, struct name id) {
    return filter->ignore_count && names_include(filter->ignore, filter->ignore_count, id);
}

static inline bool filter_passes(const struct filter *filter, const struct object *object) {
    return (filter->mask >> object->layer & 1) && (filter->triggers || !object->trigger) &&
           !filter_ignores(filter, object_id(object));
}

/* Appends every object whose bounds touch `box`, and some that are near, for a step each; or none,
 * if the steps run out. False means out of memory. */
[[nodiscard]] bool world_find_near(const struct world *world, struct box box, int64_t *steps_left,
                                   struct arena *scratch, struct list *found);

/* The first surface on the way among the objects that pass both filters. */
void world_cast_ray(const struct world *world, const struct filter *filter,
                    const struct filter *second_filter, struct vec3 from, struct vec3 to, int64_t *steps_left,
                    struct ray_hit *hit);
