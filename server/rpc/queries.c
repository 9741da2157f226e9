/* `contains`, `overlap` and `raycast`. */
#include "server/rpc/call.h"

enum status run_contains(struct call *call, struct error *err) {
    struct filter filter = call_read_filter(call);
    struct points points = call->args.at[ARG_POINTS].points;
    const struct object **holders = ARENA_NEW(call->scratch, const struct object *, points.count);
    if (!holders) return error_no_memory(err);
    TRY(query_contains(call->world, &filter, points.at, points.count, holders, err));
    /* Prefetching a null pointer would walk the page tables each time. */
    for (size_t i = 0; i < points.count; i++)
        __builtin_prefetch(holders[i] ? holders[i]->tail : (char *)holders);
    struct buffer *out = reply_key(reply_map(call->reply), "results");
    reply_array(out, points.count);
    for (size_t i = 0, end = call_reply_end(call); i < points.count; i++) {
        if (out->size > end) return call_overrun(err);
        if (holders[i]) reply_name(out, object_id(holders[i]));
        else reply_nil(out);
    }
    return STATUS_OK;
}

enum status run_overlap(struct call *call, struct error *err) {
    struct filter filter = call_read_filter(call);
    struct object_spec spec;
    struct body body;
    struct list objects = {};
    TRY(call_read_spec(call, &call->args, &spec, err));
    TRY(body_init(&body, &spec.shape, &spec.pose, call->world->up, err));
    TRY(query_overlap(call->world, &filter, &body,
                      args_number(&call->args, ARG_TOLERANCE, call->world->tolerance),
                      args_flag(&call->args, ARG_BOUNDS_ONLY), call->scratch, &objects, err));
    reply_array(reply_key(reply_map(call->reply), "objects"), objects.count);
    for (size_t i = 0; i < objects.count; i++) reply_name(call->reply, object_id(objects.at[i]));
    return STATUS_OK;
}

enum status run_raycast(struct call *call, struct error *err) {
    struct filter filter = call_read_filter(call);
    struct ray_hit hit;
    TRY(query_raycast(call->world, &filter, args_point(&call->args, ARG_FROM),
                      args_point(&call->args, ARG_TO), &hit, err));
    struct reply_map map = reply_map(call->reply);
    if (!hit.object) {
        reply_nil(reply_key(map, "object"));
        return STATUS_OK;
    }
    reply_name(reply_key(map, "object"), object_id(hit.object));
    reply_point(reply_key(map, "point"), hit.point);
    reply_point(reply_key(map, "normal"), hit.normal);
    reply_number(reply_key(map, "distance"), hit.distance);
    return STATUS_OK;
}
