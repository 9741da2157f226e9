/* The `zone.*` methods, `locate` and `in_polygon`. */
#include "server/rpc/call.h"

/* How corners and points of three numbers come to have two. */
struct projection {
    const struct affine *matrix; /* Or nullptr. */
    enum axis first, second;
};

static struct vec2 project(const struct projection *projection, struct vec3 point) {
    if (isnan(point.z)) return vec2(point.x, point.y);
    if (projection->matrix) point = affine_apply(projection->matrix, point);
    return vec2(point.at[projection->first], point.at[projection->second]);
}

static enum status read_rings(struct call *call, const struct projection *projection,
                              struct rings_source *out, struct error *err) {
    const struct points *rings = call->args.at[ARG_RINGS].rings.at;
    size_t ring_count = call->args.at[ARG_RINGS].rings.count, corner_count = 0;
    for (size_t i = 0; i < ring_count; i++) corner_count += rings[i].count;
    struct vec2 *corners = ARENA_NEW(call->scratch, struct vec2, corner_count);
    uint32_t *sizes = ARENA_NEW(call->scratch, uint32_t, ring_count);
    if (!corners || !sizes) return error_no_memory(err);
    *out = (struct rings_source){corners, sizes, ring_count};
    for (size_t i = 0; i < ring_count; i++) {
        sizes[i] = rings[i].count;
        for (size_t k = 0; k < rings[i].count; k++) {
            if (projection->matrix && isnan(rings[i].at[k].z))
                return error_set(err, STATUS_BAD_REQUEST,
                                 "rings[%zu][%zu]: matrix needs corners of three numbers", i, k);
            *corners++ = project(projection, rings[i].at[k]);
        }
    }
    return STATUS_OK;
}

enum status run_in_polygon(struct call *call, struct error *err) {
    enum { BATCH = 256 };
    static const struct projection planes[] = {
        {nullptr, AXIS_X, AXIS_Y}, {nullptr, AXIS_X, AXIS_Z}, {nullptr, AXIS_Y, AXIS_Z}};
    const struct args *args = &call->args;
    struct projection of_points = planes[args_integer(args, ARG_AXES, 0)], of_corners = of_points;
    if (args->given[ARG_MATRIX]) of_corners.matrix = args->at[ARG_MATRIX].matrix;
    struct points points = args->at[ARG_POINTS].points;
    struct rings_source source;
    struct rings *rings;
    TRY(read_rings(call, &of_corners, &source, err));
    TRY(rings_create(&source, points.count, &rings, err));
    reply_array(reply_key(reply_map(call->reply), "results"), points.count);
    int64_t steps_left = call_steps(call);
    for (size_t first = 0; first < points.count && steps_left >= 0; first += BATCH) {
        size_t count = points.count - first < BATCH ? points.count - first : BATCH;
        struct rings_probe probes[BATCH];
        uint8_t sides[BATCH];
        for (size_t i = 0; i < count; i++)
            probes[i] = (struct rings_probe){rings, project(&of_points, points.at[first + i])};
        rings_sides(probes, count, sides, &steps_left);
        for (size_t i = 0; i < count && steps_left >= 0; i++) reply_integer(call->reply, sides[i]);
    }
    rings_destroy(rings);
    return steps_left < 0 ? call_overrun(err) : STATUS_OK;
}

enum status run_locate(struct call *call, struct error *err) {
    struct points points = call->args.at[ARG_POINTS].points;
    struct zone_probe *probes = ARENA_NEW(call->scratch, struct zone_probe, points.count);
    size_t *ends = ARENA_NEW(call->scratch, size_t, points.count);
    if (!probes || !ends) return error_no_memory(err);
    for (size_t i = 0; i < points.count; i++)
        probes[i] = zone_probe_of(points.at[i], isnan(points.at[i].z) ? AXIS_Z : call->world->up);
    struct list found = {};
    int64_t steps_left = call_steps(call);
    if (!zone_set_locate(&call->world->zones, probes, points.count, call->scratch, &found, ends, &steps_left))
        return steps_left < 0 ? call_overrun(err) : error_no_memory(err);
    struct buffer *out = reply_key(reply_map(call->reply), "results");
    reply_array(out, points.count);
    for (size_t i = 0; i < found.count; i++)
        __builtin_prefetch(((const struct zone *)found.at[i])->source.id.text);
    for (size_t i = 0, next = 0, end = call_reply_end(call); i < points.count; i++) {
        if (out->size > end) return call_overrun(err);
        reply_array(out, ends[i] - next);
        for (; next < ends[i]; next++) reply_name(out, ((const struct zone *)found.at[next])->source.id);
    }
    return STATUS_OK;
}

enum status build_zone_put(struct call *call, struct error *err) {
    const struct args *args = &call->args;
    struct zone_source source = {.id = args->at[ARG_ID].name,
                                 .min = args_number(args, ARG_MIN, -INFINITY),
                                 .max = args_number(args, ARG_MAX, INFINITY),
                                 .has_builders = args->given[ARG_BUILDERS],
                                 .exclusive = args_flag(args, ARG_EXCLUSIVE)};
    if (source.has_builders) {
        source.builders = args->at[ARG_BUILDERS].names.at;
        source.builder_count = args->at[ARG_BUILDERS].names.count;
    }
    TRY(read_rings(call, &(struct projection){}, &source.rings, err));
    return zone_create(&source, &call->built->zone, err);
}

enum status run_zone_put(struct call *call, struct error *err) {
    const struct zone *zone = call->built->zone, *rival = nullptr;
    const struct zone *old =
        zone_set_find(&(call->source ? call->before : call->world)->zones, zone->source.id);
    /* A claim that was granted stands, whatever has been put inside it since. */
    if (zone->source.exclusive && !(old && old->source.exclusive && zones_have_one_shape(old, zone)))
        TRY(zone_set_find_rival(&call->world->zones, zone, call->world->tolerance, call->scratch, &rival,
                                err));
    if (rival && call->in_batch)
        return error_set(err, STATUS_EXISTS, "exclusive zone '%.*s' overlaps zone '%.*s'",
                         NAME_ARGS(zone->source.id), NAME_ARGS(rival->source.id));
    struct reply_map map = reply_map(call->reply);
    reply_bool(reply_key(map, "ok"), !rival);
    if (!rival)
        return world_put_zone(call->draft, zone,
                              source_mark(call->source, world_zone_source(call->world, zone->source.id)),
                              err);
    reply_text(reply_key(map, "reason"), "zone");
    reply_name(reply_key(map, "zone"), rival->source.id);
    return STATUS_OK;
}

enum status run_zone_delete(struct call *call, struct error *err) {
    TRY(world_delete_zone(call->draft, call->args.at[ARG_ID].name, err));
    return call_reply_empty(call);
}

static void reply_zone(struct call *call, const void *item) {
    const struct zone_source *zone = &((const struct zone *)item)->source;
    struct reply_map map = reply_map(call->reply);
    reply_name(reply_key(map, "id"), zone->id);
    reply_array(reply_key(map, "rings"), zone->rings.ring_count);
    const struct vec2 *corner = zone->rings.corners;
    for (size_t i = 0; i < zone->rings.ring_count; i++) {
        reply_array(map.out, zone->rings.sizes[i]);
        for (size_t k = 0; k < zone->rings.sizes[i]; k++, corner++)
            reply_numbers(map.out, (double[]){corner->x, corner->y}, 2);
    }
    if (isfinite(zone->min)) reply_number(reply_key(map, "min"), zone->min);
    if (isfinite(zone->max)) reply_number(reply_key(map, "max"), zone->max);
    if (zone->has_builders) reply_names(reply_key(map, "builders"), zone->builders, zone->builder_count);
    reply_bool(reply_key(map, "exclusive"), zone->exclusive);
}

enum status run_zone_get(struct call *call, struct error *err) {
    const struct zone *zone;
    TRY(world_get_zone(call->world, call->args.at[ARG_ID].name, &zone, err));
    size_t steps = 4 * zone->source.builder_count;
    for (size_t i = 0; i < zone->source.rings.ring_count && call_can_afford(call, steps); i++)
        steps += zone->source.rings.sizes[i];
    if (!call_can_afford(call, steps)) return call_overrun(err);
    reply_zone(call, zone);
    return STATUS_OK;
}

enum status run_zone_list(struct call *call, struct error *err) {
    return call_reply_page(call, &call->world->zones.by_id, &zone_class, reply_zone, err);
}
