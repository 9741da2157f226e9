/* `batch` and `source.list`. */
#include <xxhash.h>

#include "server/rpc/call.h"

/* The parts that have come so far. */
struct batch {
    struct buffer world;    /* Its name. */
    struct buffer requests; /* Packed, one after the other. */
    size_t count;
    struct buffer built; /* A struct built for each request whose method has a `build`. */
    /* Of request number `count`, if it could not be built. An earlier one may yet fail first, when applied.
     */
    struct error fault;
};

void batch_destroy(struct batch *batch) {
    if (!batch) return;
    for (size_t at = 0; at < batch->built.size; at += sizeof(struct built))
        built_deinit((struct built *)(batch->built.data + at));
    buffer_deinit(&batch->world);
    buffer_deinit(&batch->requests);
    buffer_deinit(&batch->built);
    free(batch);
}

static void batch_end(struct session *session) {
    batch_destroy(session->batch);
    session->batch = nullptr;
}

void batch_fail(struct session *session, bool more) {
    batch_end(session);
    session->batch_failed = more;
}

static struct name batch_world(const struct batch *batch) {
    return (struct name){batch->world.data, batch->world.size};
}

/* Reads one [method, arguments] into `step`, with its geometry if that is yet to be built or never is. */
static enum status read_step(struct reader *reader, bool building, struct call *step, struct error *err) {
    uint32_t count;
    struct name name;
    if (!read_array(reader, &count) || count != 2 || !read_bytes(reader, &name))
        return error_set(err, STATUS_BAD_REQUEST, "expected [method, arguments]");
    step->method = method_find(name);
    if (!step->method) return call_unknown_method(name, err);
    if (!step->method->in_batch)
        return error_set(err, STATUS_BAD_REQUEST, "%s cannot stand in a batch", step->method->name.text);
    enum args_depth depth = building || !handlers_of(step->method)->build ? ARGS_ALL : ARGS_NO_GEOMETRY;
    arena_reset(step->scratch);
    return args_read(reader, step->method->params, depth, step->scratch, &step->args, err);
}

static enum status build_step(struct batch *batch, struct reader *reader, struct call *step,
                              struct error *err) {
    TRY(read_step(reader, true, step, err));
    if (step->args.given[ARG_WORLD] && !name_equal(step->args.at[ARG_WORLD].name, batch_world(batch)))
        return error_set(err, STATUS_BAD_REQUEST, "world: not that of the batch");
    handler *build = handlers_of(step->method)->build;
    if (!build) return STATUS_OK;
    step->built = buffer_extend(&batch->built, sizeof *step->built);
    if (!step->built) return error_no_memory(err);
    *step->built = (struct built){};
    return build(step, err);
}

static enum status hold_part(struct call *call, struct items part, struct error *err) {
    struct name world = args_world(&call->args);
    if (call->session->batch_failed)
        return error_set(err, STATUS_BAD_REQUEST,
                         "an earlier part of this batch failed, so none of it is applied");
    if (!call->session->batch) {
        call->session->batch = calloc(1, sizeof(struct batch));
        if (!call->session->batch) return error_no_memory(err);
        buffer_append(&call->session->batch->world, world.text, world.size);
    }
    struct batch *batch = call->session->batch;
    size_t size = part.reader.end - part.reader.at;
    if (batch->count + part.count > LIMIT_BATCH_REQUESTS ||
        (batch->requests.size + size) >> 20 >= LIMIT_HELD_MEBIBYTES)
        return error_set(err, STATUS_TOO_LARGE, "requests: a batch holds at most %d requests and %d MiB",
                         LIMIT_BATCH_REQUESTS, LIMIT_HELD_MEBIBYTES);
    buffer_append(&batch->requests, part.reader.at, size);
    if (batch->world.failed || batch->requests.failed) return error_no_memory(err);
    if (!name_equal(world, batch_world(batch)))
        return error_set(err, STATUS_BAD_REQUEST, "world: not that of the batch's earlier parts");
    return STATUS_OK;
}

enum status build_batch(struct call *call, struct error *err) {
    struct items part = call->args.at[ARG_REQUESTS].items;
    TRY(hold_part(call, part, err));
    struct batch *batch = call->session->batch;
    struct arena scratch = {};
    struct call step = {.service = call->service, .scratch = &scratch, .at_leisure = call->at_leisure};
    size_t end = batch->count + part.count;
    while (batch->count < end && build_step(batch, &part.reader, &step, &batch->fault) == STATUS_OK)
        batch->count++;
    arena_deinit(&scratch);
    if (batch->count == end) return STATUS_OK;
    args_blame(&batch->fault, "requests", batch->count);
    if (!args_flag(&call->args, ARG_MORE)) return STATUS_OK;
    *err = batch->fault;
    return err->status;
}

/* The result of a request that need not be run again. */
static enum status repeat_result(struct call *step) {
    struct reply_map map = reply_map(step->reply);
    if (step->built && step->built->asset) reply_asset(map, step->built->asset, step->world->up);
    if (step->built && step->built->zone) reply_bool(reply_key(map, "ok"), true);
    return STATUS_OK;
}

static enum status run_steps(const struct batch *batch, struct call *step, bool changed, struct error *err) {
    struct reader reader = {(const uint8_t *)batch->requests.data, (const uint8_t *)batch->requests.data};
    if (batch->count) reader.end += batch->requests.size;
    struct built *built = (struct built *)batch->built.data;
    reply_array(step->reply, batch->count);
    for (size_t i = 0; i < batch->count; i++) {
        TRY(read_step(&reader, false, step, err));
        const struct handlers *handlers = handlers_of(step->method);
        step->built = handlers->build ? built++ : nullptr;
        if ((changed ? handlers->run(step, err) : repeat_result(step)) != STATUS_OK)
            return args_blame(err, "requests", i);
    }
    *err = batch->fault;
    return err->status;
}

/* Records the batch as its source's last and, if it differs from the one before, removes what that put. */
static enum status renew_source(const struct batch *batch, const struct args *args, struct call *step,
                                bool *changed, struct error *err) {
    struct world *world = step->draft;
    struct source source = {.name = args->at[ARG_SOURCE].name, .origin = args_name(args, ARG_ORIGIN)};
    XXH128_canonicalFromHash((XXH128_canonical_t *)source.digest.bytes,
                             XXH3_128bits(batch->requests.data, batch->requests.size));
    const struct source *old = source_find(&world->sources, source.name);
    step->source = source.number = old ? old->number : world->sources.count + 1;
    *changed = !old || memcmp(&old->digest, &source.digest, sizeof source.digest) != 0;
    if (!*changed && name_equal(old->origin, source.origin)) return STATUS_OK;
    if (old && *changed) TRY(world_clear_source(world, source.number, err));
    world->revision++;
    return source_put(&world->sources, &source) ? STATUS_OK : error_no_memory(err);
}

static enum status apply(const struct batch *batch, const struct args *args, struct call *step,
                         struct error *err) {
    struct reply_map map = reply_map(step->reply);
    bool changed = true;
    if (args->given[ARG_SOURCE]) {
        TRY(renew_source(batch, args, step, &changed, err));
        reply_bool(reply_key(map, "changed"), changed);
    }
    reply_key(map, "results");
    return run_steps(batch, step, changed, err);
}

enum status run_batch(struct call *call, struct error *err) {
    const struct batch *batch = call->session->batch;
    if (args_flag(&call->args, ARG_MORE)) {
        reply_integer(reply_key(reply_map(call->reply), "held"), batch->count);
        return STATUS_OK;
    }
    struct world *trial = world_draft(call->draft);
    if (!trial) return error_no_memory(err);
    struct arena scratch = {};
    struct call step = {.scratch = &scratch,
                        .reply = call->reply,
                        .world = trial,
                        .draft = trial,
                        .before = call->draft,
                        .in_batch = true};
    enum status status = apply(batch, &call->args, &step, err);
    if (status == STATUS_OK) world_swap(call->draft, trial);
    world_release(trial);
    arena_deinit(&scratch);
    batch_end(call->session);
    return status;
}

static void reply_source(struct call *call, const void *item) {
    const struct source *source = item;
    struct reply_map map = reply_map(call->reply);
    reply_name(reply_key(map, "name"), source->name);
    if (source->origin.size) reply_name(reply_key(map, "origin"), source->origin);
}

enum status run_source_list(struct call *call, struct error *err) {
    return call_reply_page(call, &call->world->sources, &source_class, reply_source, err);
}
