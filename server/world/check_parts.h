/* check_parts.h: one check on its way through the stages. For server/world alone. */
#pragma once

#include "server/shape/overlap.h"
#include "server/world/check.h"
#include "server/world/query_parts.h"

/* A piece, ready to be tested. */
struct subject {
    struct solid solid;
    struct box bounds;
    struct vec3 nearest; /* To the builder, once the reach rule has run. */
    size_t number;
    const struct plane *plane; /* nullptr where it cuts nothing off this piece. */
};

struct run {
    const struct world *world;
    const struct check *check;
    struct arena *scratch;
    struct verdict *verdict;
    struct subject *subjects;
    struct plane plane;                    /* With a unit normal. */
    struct filter strangers;               /* Passes every object but those that have a piece's id. */
    struct index piece_index, extra_index; /* For a blueprint only, of `const struct piece *`. */
    struct list found;                     /* Room that each search uses again. */
    int64_t steps_left;
    bool out_of_memory;
};

/* Something that may block a piece: an object, or else an extra or another piece. */
struct obstacle {
    const struct body *body;
    const struct object *object;
    const struct piece *piece;
    const struct plane *plane; /* nullptr unless the plane excuses it. */
};

static inline struct name obstacle_id(const struct obstacle *obstacle) {
    return obstacle->object ? object_id(obstacle->object) : obstacle->piece->id;
}

/* A stage returns true when the check is over: refused, or out of memory or steps. */
static inline bool run_starved(struct run *run) { return run->out_of_memory = true; }
static inline bool run_is_spent(const struct run *run) { return run->out_of_memory || run->steps_left < 0; }

static inline bool refuse(struct run *run, const struct subject *subject, enum reason reason) {
    run->verdict->reason = reason;
    run->verdict->piece = subject->number;
    return true;
}

static inline bool refuse_at(struct run *run, const struct subject *subject, enum reason reason,
                             struct vec3 point) {
    run->verdict->has_point = true;
    run->verdict->point = point;
    return refuse(run, subject, reason);
}

/* How far the rounding of poses may carry a distance past its limit. */
static inline double rounding_allowance(const struct run *run, double limit) {
    return least(run->check->tolerance / 4, limit / 1000);
}

static inline bool is_piece_of(const struct check *check, const struct piece *piece) {
    return (uintptr_t)piece - (uintptr_t)check->pieces < check->piece_count * sizeof *piece;
}

/* check.c. Each leaves its answer in run->found, and returns false when memory runs out. */
[[nodiscard]] bool find_objects(struct run *run, struct box box, const struct filter *filter);
[[nodiscard]] bool find_pieces(struct run *run, struct box box);

/* check.c. The obstacles live in the scratch memory; nullptr when that runs out. With `cull`, only those that
 * pass the first stage of that test. */
struct obstacle *gather_obstacles(struct run *run, const struct subject *subject,
                                  const struct overlap_test *cull, size_t *count);

/* check_samples.c */
bool obstacle_holds_a_sample(struct run *run, const struct subject *subject, const struct obstacle *obstacle,
                             struct vec3 *point);
[[nodiscard]] bool explain_samples(struct run *run);

/* rules.c and rules_support.c */
bool test_reach(struct run *run, const struct subject *subject);
bool test_zones(struct run *run, const struct subject *subject);
bool test_clearance(struct run *run, const struct subject *subject);
bool test_sight(struct run *run, const struct subject *subject);
bool test_support(struct run *run);

/* check_names.c. Sorts the names, and drops repeats and empty ones. */
void names_tidy(struct names *names);

/* A growing list of names in the scratch memory. */
[[nodiscard]] bool names_push(struct names *names, struct arena *scratch, struct name name);
