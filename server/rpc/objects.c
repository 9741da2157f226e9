/* The `object.*` methods. */
#include "server/rpc/call.h"

enum status run_object_put(struct call *call, struct error *err) {
    struct object_spec spec;
    TRY(call_read_spec(call, &call->args, &spec, err));
    const struct object *old = call->source ? world_find_object(call->world, spec.id) : nullptr;
    spec.source = source_mark(call->source, old ? old->source : 0);
    TRY(world_put_object(call->draft, &spec, err));
    return call_reply_empty(call);
}

enum status run_object_delete(struct call *call, struct error *err) {
    TRY(world_delete_object(call->draft, call->args.at[ARG_ID].name, err));
    return call_reply_empty(call);
}

static void reply_matrix(struct buffer *out, const struct pose *pose) {
    reply_array(out, 4);
    for (int i = 0; i < 3; i++) {
        struct vec3 row = pose->matrix.row[i];
        reply_numbers(out, (double[]){row.x, row.y, row.z, pose->position.at[i]}, 4);
    }
    reply_numbers(out, (double[]){0, 0, 0, 1}, 4);
}

static void reply_object(struct call *call, const void *object) {
    struct object_spec spec;
    object_describe(object, &spec);
    struct reply_map map = reply_map(call->reply);
    reply_name(reply_key(map, "id"), spec.id);
    if (spec.model) reply_name(reply_key(map, "mesh"), spec.model->name);
    else if (spec.shape.kind == SHAPE_BOX) reply_numbers(reply_key(map, "box"), spec.shape.size, 3);
    else if (spec.shape.kind == SHAPE_SPHERE) reply_number(reply_key(map, "sphere"), spec.shape.size[0]);
    else reply_numbers(reply_key(map, "capsule"), spec.shape.size, 2);
    const struct pose *pose = &spec.pose;
    if (pose->given & POSE_POSITION) reply_point(reply_key(map, "position"), pose->position);
    if (pose->given & POSE_ROTATION) reply_numbers(reply_key(map, "rotation"), pose->rotation, 4);
    if (spec.one_scale) reply_number(reply_key(map, "scale"), pose->scale.x);
    else if (pose->given & POSE_SCALE) reply_point(reply_key(map, "scale"), pose->scale);
    if (pose->given & POSE_MATRIX) reply_matrix(reply_key(map, "matrix"), pose);
    reply_integer(reply_key(map, "layer"), spec.layer);
    reply_bool(reply_key(map, "trigger"), spec.trigger);
}

enum status run_object_get(struct call *call, struct error *err) {
    const struct object *object;
    TRY(world_get_object(call->world, call->args.at[ARG_ID].name, &object, err));
    reply_object(call, object);
    return STATUS_OK;
}

enum status run_object_list(struct call *call, struct error *err) {
    return call_reply_page(call, &call->world->objects, &object_class, reply_object, err);
}
