/* query.h: questions about the objects of a world. Any thread may ask them of a snapshot.
 * Results live in `scratch` and borrow from the world. */
#pragma once

#include "proto/name.h"
#include "server/base/arena.h"
#include "server/shape/body.h"

struct world;
struct object;

constexpr uint64_t MASK_ALL = UINT64_MAX;

/* Which objects a query sees, and how long it may look. */
struct filter {
    uint64_t mask;
    const struct name *ignore; /* In name_compare order. Ids that no object has are harmless. */
    size_t ignore_count;
    bool triggers;
    /* In steps of some tens of nanoseconds; 0 is all that a request may take. Running out is
     * STATUS_TOO_LARGE, and any other answer is the same whatever the allowance. */
    int64_t steps_max;
};

/* Sets holders[i] to an object that holds points[i], or nullptr. */
[[nodiscard]] enum status query_contains(const struct world *world, const struct filter *filter,
                                         const struct vec3 *points, size_t count,
                                         const struct object **holders, struct error *err);

/* Lists, in id order, the objects that overlap `body`, or whose bounds touch its bounds. */
[[nodiscard]] enum status query_overlap(const struct world *world, const struct filter *filter,
                                        const struct body *body, double tolerance, bool bounds_only,
                                        struct arena *scratch, struct list *objects, struct error *err);

struct ray_hit {
    const struct object *object; /* nullptr for a miss. */
    struct vec3 point, normal;   /* The normal is a unit, and faces the ray. */
    double distance;
};

/* The first surface on the way from `from` to `to`. */
[[nodiscard]] enum status query_raycast(const struct world *world, const struct filter *filter,
                                        struct vec3 from, struct vec3 to, struct ray_hit *hit,
                                        struct error *err);
