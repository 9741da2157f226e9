/* `check` and `place`. */
#include "server/rpc/call.h"

/* A check with the room for its usual single piece. */
struct plan {
    struct check check;
    struct object_spec *specs; /* One for each piece. */
    struct piece piece;
    struct object_spec spec;
};

static struct params fields_of(const struct call *call, const char *argument) {
    return param_find(call->method->params, name_of(argument))->fields;
}

static enum status read_piece(const struct call *call, const struct args *args, struct object_spec *spec,
                              struct piece *piece, struct error *err) {
    TRY(call_read_spec(call, args, spec, err));
    piece->id = spec->id;
    piece->layer = spec->layer;
    return body_init(&piece->body, &spec->shape, &spec->pose, call->world->up, err);
}

/* `specs` may be nullptr. */
static enum status read_pieces(struct call *call, const char *argument, struct items items,
                               struct object_spec *specs, const struct piece **out, struct error *err) {
    struct params fields = fields_of(call, argument);
    struct piece *pieces = ARENA_NEW(call->scratch, struct piece, items.count);
    if (!pieces) return error_no_memory(err);
    *out = pieces;
    for (size_t i = 0; i < items.count; i++) {
        struct args args;
        struct object_spec unused, *spec = specs ? &specs[i] : &unused;
        if (args_read(&items.reader, fields, ARGS_ALL, call->scratch, &args, err) != STATUS_OK ||
            read_piece(call, &args, spec, &pieces[i], err) != STATUS_OK)
            return args_blame(err, argument, i);
        if (!args.given[ARG_LAYER]) pieces[i].layer = spec->layer = args_integer(&call->args, ARG_LAYER, 0);
    }
    return STATUS_OK;
}

static enum status refuse_repeated_ids(struct call *call, const struct check *check, struct error *err) {
    struct name *ids = ARENA_NEW(call->scratch, struct name, check->piece_count);
    if (!ids) return error_no_memory(err);
    for (size_t i = 0; i < check->piece_count; i++) ids[i] = check->pieces[i].id;
    sort_names(ids, check->piece_count);
    for (size_t i = 1; i < check->piece_count; i++)
        if (ids[i].size && name_equal(ids[i - 1], ids[i]))
            return error_set(err, STATUS_BAD_REQUEST, "pieces: two have the id '%.*s'", NAME_ARGS(ids[i]));
    return STATUS_OK;
}

static enum status read_blueprint(struct call *call, struct plan *plan, struct error *err) {
    for (const struct param *field = fields_of(call, "pieces").at; field->arg != ARG_LAYER; field++)
        if (call->args.given[field->arg])
            return error_set(err, STATUS_BAD_REQUEST, "%s: belongs in each of the pieces", field->name.text);
    struct items items = call->args.at[ARG_PIECES].items;
    if (items.count == 0) return error_set(err, STATUS_BAD_REQUEST, "pieces: there are none");
    plan->check.piece_count = items.count;
    plan->specs = ARENA_NEW(call->scratch, struct object_spec, items.count);
    if (!plan->specs) return error_no_memory(err);
    TRY(read_pieces(call, "pieces", items, plan->specs, &plan->check.pieces, err));
    return refuse_repeated_ids(call, &plan->check, err);
}

static enum status read_rule(struct call *call, const char *argument, enum arg arg, struct args *rule,
                             struct error *err) {
    struct reader reader = call->args.at[arg].map;
    if (args_read(&reader, fields_of(call, argument), ARGS_ALL, call->scratch, rule, err) == STATUS_OK)
        return STATUS_OK;
    return args_blame(err, argument, ARGS_NO_INDEX);
}

static enum status read_rules(struct call *call, struct check *check, struct error *err) {
    const bool *given = call->args.given;
    struct args rule;
    check->support.given = check->clearance.given = check->reach.given = false;
    if (given[ARG_SUPPORT]) {
        TRY(read_rule(call, "support", ARG_SUPPORT, &rule, err));
        check->support =
            (struct support_rule){.given = true,
                                  .mask = args_integer(&rule, ARG_MASK, MASK_ALL),
                                  .distance = args_number(&rule, ARG_DISTANCE, 5 * check->tolerance),
                                  .max_slope_degrees = args_number(&rule, ARG_MAX_SLOPE, 180)};
    }
    if (given[ARG_CLEARANCE]) {
        TRY(read_rule(call, "clearance", ARG_CLEARANCE, &rule, err));
        check->clearance = (struct clearance_rule){.given = true,
                                                   .mask = args_integer(&rule, ARG_MASK, MASK_ALL),
                                                   .distance = rule.at[ARG_DISTANCE].number};
    }
    if (given[ARG_REACH]) {
        TRY(read_rule(call, "reach", ARG_REACH, &rule, err));
        check->reach = (struct reach_rule){.given = true,
                                           .sight_mask = args_integer(&rule, ARG_MASK, 0),
                                           .from = args_point(&rule, ARG_FROM),
                                           .distance = rule.at[ARG_DISTANCE].number};
    }
    check->extra = nullptr;
    check->extra_count = given[ARG_EXTRA] ? call->args.at[ARG_EXTRA].items.count : 0;
    if (check->extra_count == 0) return STATUS_OK;
    return read_pieces(call, "extra", call->args.at[ARG_EXTRA].items, nullptr, &check->extra, err);
}

/* Sets each field once, since clearing the whole would be a good part of a quick check's time. */
static enum status read_plan(struct call *call, struct plan *plan, struct error *err) {
    const struct args *args = &call->args;
    struct check *check = &plan->check;
    check->filter = call_read_filter(call);
    check->tolerance = args_number(args, ARG_TOLERANCE, call->world->tolerance);
    check->plane_mask = args_integer(args, ARG_PLANE_MASK, MASK_ALL);
    check->owner = args_name(args, ARG_OWNER);
    check->sampled = args_integer(args, ARG_MODE, 0) == 1;
    check->stride = args_integer(args, ARG_STRIDE, 8);
    check->explain = args_flag(args, ARG_EXPLAIN);
    check->has_plane = args->given[ARG_PLANE];
    check->plane = (struct plane){};
    if (check->has_plane) {
        check->plane = (struct plane){args_point(args, ARG_PLANE), args->at[ARG_PLANE].numbers.at[3]};
        if (vec3_largest(vec3_abs(check->plane.normal)) == 0)
            return error_set(err, STATUS_BAD_REQUEST, "plane: the normal is zero");
    }
    TRY(read_rules(call, check, err));
    if (args->given[ARG_PIECES]) return read_blueprint(call, plan, err);
    check->pieces = &plan->piece;
    check->piece_count = 1;
    plan->specs = &plan->spec;
    return read_piece(call, args, &plan->spec, &plan->piece, err);
}

const char *reason_name(enum reason reason) {
    static const char *const reasons[] = {[REASON_OUT_OF_REACH] = "out_of_reach",
                                          [REASON_ZONE] = "zone",
                                          [REASON_BURIED] = "buried",
                                          [REASON_OVERLAP] = "overlap",
                                          [REASON_TOO_CLOSE] = "too_close",
                                          [REASON_UNSUPPORTED] = "unsupported",
                                          [REASON_TOO_STEEP] = "too_steep",
                                          [REASON_NO_LINE_OF_SIGHT] = "no_line_of_sight",
                                          [REASON_NONE] = "ok"};
    return reasons[reason];
}

static void reply_refusal(struct reply_map map, const struct verdict *verdict, bool blueprint) {
    enum reason reason = verdict->reason;
    reply_text(reply_key(map, "reason"), reason_name(reason));
    if (blueprint) reply_integer(reply_key(map, "piece"), verdict->piece);
    if (verdict->object.size) reply_name(reply_key(map, "object"), verdict->object);
    if (verdict->by_piece) reply_integer(reply_key(map, "other_piece"), verdict->other_piece);
    if (verdict->zone.size) reply_name(reply_key(map, "zone"), verdict->zone);
    if (verdict->has_point) reply_point(reply_key(map, "point"), verdict->point);
    if (reason == REASON_OUT_OF_REACH && isfinite(verdict->distance))
        reply_number(reply_key(map, "distance"), verdict->distance);
    if (reason == REASON_TOO_STEEP) reply_number(reply_key(map, "slope"), verdict->slope_degrees);
}

static void reply_explanation(struct reply_map map, const struct explanation *explanation) {
    static const char *const states[] = {
        [SAMPLE_FREE] = "free", [SAMPLE_IGNORED] = "ignored", [SAMPLE_INSIDE] = "inside"};
    reply_box(reply_key(map, "bounds"), explanation->bounds);
    reply_names(reply_key(map, "candidates"), explanation->candidates.at, explanation->candidates.count);
    reply_names(reply_key(map, "blockers"), explanation->blockers.at, explanation->blockers.count);
    reply_array(reply_key(map, "samples"), explanation->sample_count);
    for (size_t i = 0; i < explanation->sample_count; i++) {
        reply_array(map.out, 2);
        reply_point(map.out, explanation->samples[i].point);
        reply_text(map.out, states[explanation->samples[i].state]);
    }
}

static enum status reply_verdict(struct call *call, const struct check *check,
                                 const struct verdict *verdict) {
    struct reply_map map = reply_map(call->reply);
    bool ok = verdict->reason == REASON_NONE;
    call->outcome = (struct outcome){.has_verdict = true, .reason = verdict->reason};
    reply_bool(reply_key(map, "ok"), ok);
    if (!ok) reply_refusal(map, verdict, call->args.given[ARG_PIECES]);
    else if (check->support.given)
        reply_names(reply_key(map, "supports"), verdict->supports.at, verdict->supports.count);
    if (check->explain) reply_explanation(map, &verdict->explanation);
    return STATUS_OK;
}

enum status run_check(struct call *call, struct error *err) {
    struct plan plan;
    struct verdict verdict;
    TRY(read_plan(call, &plan, err));
    TRY(check_run(call->world, &plan.check, call->scratch, &verdict, err));
    return reply_verdict(call, &plan.check, &verdict);
}

/* Sets *retry if every piece stands there already. */
static enum status claim_ids(const struct call *call, const struct plan *plan, bool *retry,
                             struct error *err) {
    const struct object *taken = nullptr;
    *retry = true;
    for (size_t i = 0; i < plan->check.piece_count; i++) {
        const struct object_spec *spec = &plan->specs[i];
        if (spec->id.size == 0) {
            error_format(err, STATUS_BAD_REQUEST, "id: missing");
            return call->args.given[ARG_PIECES] ? args_blame(err, "pieces", i) : err->status;
        }
        const struct object *old = world_find_object(call->world, spec->id);
        bool same = old && object_fits_spec(old, spec);
        if (old && (!taken || (!same && *retry))) taken = old;
        *retry &= same;
    }
    if (!taken || *retry || args_flag(&call->args, ARG_REPLACE)) return STATUS_OK;
    return error_set(err, STATUS_EXISTS, "id: object '%.*s' exists; say replace to move it",
                     NAME_ARGS(object_id(taken)));
}

enum status run_place(struct call *call, struct error *err) {
    struct plan plan;
    struct verdict verdict;
    bool retry;
    TRY(read_plan(call, &plan, err));
    TRY(claim_ids(call, &plan, &retry, err));
    /* A retry is checked too, but only for its `supports` and its explanation. */
    TRY(check_run(call->world, &plan.check, call->scratch, &verdict, err));
    if (retry && verdict.reason != REASON_NONE) {
        verdict.reason = REASON_NONE;
        verdict.supports.count = 0;
    }
    /* The verdict borrows from the world, so it goes out before the world changes. */
    reply_verdict(call, &plan.check, &verdict);
    if (retry || verdict.reason != REASON_NONE) return STATUS_OK;
    for (size_t i = 0; i < plan.check.piece_count; i++)
        TRY(world_put_object(call->draft, &plan.specs[i], err));
    return STATUS_OK;
}
