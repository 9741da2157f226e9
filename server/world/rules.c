/* The rules that look at one piece at a time: reach, zones, clearance and line of sight. */
#include "server/shape/nearness.h"
#include "server/world/check_parts.h"

bool test_reach(struct run *run, const struct subject *subject) {
    const struct reach_rule *rule = &run->check->reach;
    struct vec3 nearest = run->subjects[subject->number].nearest =
        solid_nearest_point(&subject->solid, rule->from);
    double distance = vec3_distance(nearest, rule->from);
    if (distance <= rule->distance + rounding_allowance(run, rule->distance)) return false;
    run->verdict->distance = distance;
    return refuse_at(run, subject, REASON_OUT_OF_REACH, nearest);
}

bool test_zones(struct run *run, const struct subject *subject) {
    const struct world *world = run->world;
    struct overlap_test test = overlap_test_of(&subject->solid, run->check->tolerance, &run->steps_left);
    run->found.count = 0;
    if (!zone_set_find_box(&world->zones, subject->bounds, world->up, run->scratch, &run->found))
        return run_starved(run);
    run->steps_left -= (int64_t)run->found.count;
    for (size_t i = 0; i < run->found.count; i++) {
        const struct zone *zone = run->found.at[i];
        if (zone_allows(zone, run->check->owner) ||
            !overlap_prism(&test, zone->rings, zone->source.min, zone->source.max, world->up))
            continue;
        run->verdict->zone = zone->source.id;
        return refuse_at(run, subject, REASON_ZONE, test.point);
    }
    return false;
}

bool test_clearance(struct run *run, const struct subject *subject) {
    const struct clearance_rule *rule = &run->check->clearance;
    struct filter filter = run->check->filter;
    filter.mask = rule->mask;
    struct nearness_test test = {.piece = &subject->solid,
                                 .distance = rule->distance - rounding_allowance(run, rule->distance),
                                 .up = run->world->up,
                                 .flatness_wanted = FLATNESS_ANY,
                                 .steps_left = &run->steps_left};
    if (test.distance == 0) return false;
    if (!find_objects(run, box_grown(subject->bounds, test.distance), &filter)) return run_starved(run);
    for (size_t i = 0; i < run->found.count && !run_is_spent(run); i++) {
        const struct object *object = run->found.at[i];
        if (!nearness_find(&test, &object->body)) continue;
        run->verdict->object = object_id(object);
        return refuse_at(run, subject, REASON_TOO_CLOSE, test.point);
    }
    return false;
}

bool test_sight(struct run *run, const struct subject *subject) {
    const struct reach_rule *rule = &run->check->reach;
    struct filter filter = run->check->filter;
    filter.mask = rule->sight_mask;
    /* The line stops short at both ends: what the piece or the viewer merely touches is not between them. */
    struct vec3 way = vec3_sub(subject->nearest, rule->from);
    double length = vec3_length(way), start = rounding_allowance(run, length),
           end = length - 1.1 * run->check->tolerance;
    if (end <= start) return false;
    struct ray_hit hit;
    world_cast_ray(run->world, &filter, &run->strangers, vec3_step(rule->from, way, start / length),
                   vec3_step(rule->from, way, end / length), &run->steps_left, &hit);
    if (!hit.object) return false;
    run->verdict->object = object_id(hit.object);
    return refuse_at(run, subject, REASON_NO_LINE_OF_SIGHT, hit.point);
}
