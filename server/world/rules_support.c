/* The support rule: a piece stands on the world, or on a piece of the same blueprint that does. */
#include "server/shape/nearness.h"
#include "server/world/check_parts.h"

/* From worst to best. */
enum footing { FOOTING_NONE, FOOTING_STEEP, FOOTING_FIRM };

struct stance {
    enum footing footing;
    const struct object *steep_object; /* The gentlest of those that are too steep, */
    double flatness;                   /* its slope's cosine, */
    struct vec3 point;                 /* and where. */
};

static struct nearness_test support_test(struct run *run, const struct subject *subject,
                                         double flatness_wanted) {
    /* Flush faces are in touch even if the distance is zero. */
    double distance = greatest(run->check->support.distance, run->check->tolerance / 4);
    return (struct nearness_test){.piece = &subject->solid,
                                  .distance = distance + rounding_allowance(run, distance),
                                  .up = run->world->up,
                                  .flatness_wanted = flatness_wanted,
                                  .steps_left = &run->steps_left};
}

static bool stand_on_world(struct run *run, const struct subject *subject, struct stance *stance) {
    const struct support_rule *rule = &run->check->support;
    /* Ground at exactly the limit passes, however its corners were rounded. */
    double limit = rule->max_slope_degrees + 1e-3;
    struct nearness_test test =
        support_test(run, subject, limit < 180 ? cos(limit * M_PI / 180) : FLATNESS_ANY);
    struct filter filter = {.mask = rule->mask, .triggers = run->check->filter.triggers};
    *stance = (struct stance){.footing = FOOTING_NONE, .flatness = FLATNESS_ANY};
    if (!find_objects(run, box_grown(subject->bounds, test.distance), &filter)) return false;
    for (size_t i = 0; i < run->found.count && !run_is_spent(run); i++) {
        const struct object *object = run->found.at[i];
        if (!nearness_find(&test, &object->body)) continue;
        if (test.flatness >= test.flatness_wanted) {
            stance->footing = FOOTING_FIRM;
            run->steps_left -= SORTING_STEPS;
            if (!names_push(&run->verdict->supports, run->scratch, object_id(object))) return false;
        } else if (stance->footing != FOOTING_FIRM && test.flatness > stance->flatness) {
            *stance = (struct stance){FOOTING_STEEP, object, test.flatness, test.point};
        }
    }
    return true;
}

/* Passes `footing` from the pieces that have it to all that they touch, whatever their layers or slopes. */
static bool spread(struct run *run, struct stance *stances, enum footing footing) {
    const struct check *check = run->check;
    size_t *waiting = ARENA_NEW(run->scratch, size_t, check->piece_count), count = 0;
    if (!waiting) return false;
    for (size_t i = 0; i < check->piece_count; i++)
        if (stances[i].footing == footing) waiting[count++] = i;
    while (count && !run_is_spent(run)) {
        const struct subject *subject = &run->subjects[waiting[--count]];
        struct nearness_test test = support_test(run, subject, FLATNESS_ANY);
        if (!find_pieces(run, box_grown(subject->bounds, test.distance))) return false;
        for (size_t i = 0; i < run->found.count; i++) {
            const struct piece *piece = run->found.at[i];
            if (!is_piece_of(check, piece)) continue;
            size_t number = piece - check->pieces;
            if (stances[number].footing >= footing || !nearness_find(&test, &piece->body)) continue;
            stances[number].footing = footing;
            waiting[count++] = number;
        }
    }
    return true;
}

bool test_support(struct run *run) {
    size_t count = run->check->piece_count;
    struct stance *stances = ARENA_NEW(run->scratch, struct stance, count);
    if (!stances) return run_starved(run);
    for (size_t i = 0; i < count; i++)
        if (!stand_on_world(run, &run->subjects[i], &stances[i])) return run_starved(run);
    if (count > 1 && !(spread(run, stances, FOOTING_FIRM) && spread(run, stances, FOOTING_STEEP)))
        return run_starved(run);
    names_tidy(&run->verdict->supports);

    for (size_t i = 0; i < count; i++)
        if (stances[i].footing == FOOTING_NONE) return refuse(run, &run->subjects[i], REASON_UNSUPPORTED);
    for (size_t i = 0; i < count; i++) {
        if (stances[i].footing != FOOTING_STEEP || !stances[i].steep_object) continue;
        run->verdict->object = object_id(stances[i].steep_object);
        run->verdict->slope_degrees = acos(clamp(stances[i].flatness, -1, 1)) * 180 / M_PI;
        return refuse_at(run, &run->subjects[i], REASON_TOO_STEEP, stances[i].point);
    }
    return run_is_spent(run);
}
