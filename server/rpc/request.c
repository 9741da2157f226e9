#include "server/rpc/request.h"

#include <inttypes.h>

#include "server/store/fields.h"

enum { TYPE_REQUEST = 0, TYPE_NOTIFICATION = 2 };

/* Past these sizes the work could hold up other connections' queries, or their edits. */
enum { LOOP_BYTES_MAX = 64 << 10, WRITER_BUILD_BYTES_MAX = 4 << 10 };

/* A query on a loop may take so many steps, and one more for each of its bytes. */
enum { LOOP_STEPS = 10000 };

/* What a job in the pool is taken to need, for each byte of its request. */
enum { MEMORY_PER_BYTE = 8 };

/* Reads the envelope up to the method's name. */
static bool read_envelope(struct reader *reader, struct request *request) {
    uint32_t count;
    uint64_t type;
    bool negative;
    if (!read_array(reader, &count) || count < 3 || !read_integer(reader, &type, &negative)) return false;
    request->wants_reply = type == TYPE_REQUEST;
    request->id = 0;
    if (!request->wants_reply) return type == TYPE_NOTIFICATION && count == 3;
    return count == 4 && read_integer(reader, &request->id, &negative) && !negative;
}

bool request_parse(const void *message, size_t size, struct request *request) {
    struct reader reader = {message, (const uint8_t *)message + size};
    if (!read_envelope(&reader, request) || !read_bytes(&reader, &request->method_name)) return false;
    request->method = method_find(request->method_name);
    request->params = reader;
    request->size = reader.end - reader.at;
    return true;
}

void request_refuse(const void *start, size_t size, const struct error *err, struct buffer *out) {
    uint8_t padded[32] = {}; /* Longer than any envelope, which is read here without the scan's promise. */
    struct reader reader = {memcpy(padded, start, size < sizeof padded ? size : sizeof padded),
                            padded + sizeof padded};
    struct request request;
    if (!read_envelope(&reader, &request) || !request.wants_reply || (size_t)(reader.at - padded) > size)
        return;
    reply_failure(out, request.id, err);
}

enum route request_route(const struct request *request) {
    if (!request->method) return ROUTE_LOOP;
    const struct handlers *handlers = handlers_of(request->method);
    size_t size = request->size;
    if (handlers->slow) return ROUTE_POOL;
    if (!request_is_edit(request)) return size > LOOP_BYTES_MAX ? ROUTE_POOL : ROUTE_LOOP;
    return handlers->build && size > WRITER_BUILD_BYTES_MAX ? ROUTE_POOL : ROUTE_WRITER;
}

/* Finds the one map that the params hold, or else an empty one. */
static bool open_params(struct reader *reader) {
    static const uint8_t nothing[] = {FRAME_NIL};
    uint32_t count = 0;
    if (!read_nil(reader) && !read_array(reader, &count)) return false;
    if (count == 0) *reader = (struct reader){nothing, nothing + 1};
    return count <= 1;
}

/* For a token that is limited to some worlds. `info` and `world.list` show it only those. */
static enum status check_worlds(const struct call *call, struct error *err) {
    enum method_id id = call->method - method_table;
    if (id == METHOD_INFO || id == METHOD_WORLD_LIST || id == METHOD_AUTH) return STATUS_OK;
    if (id == METHOD_WORLD_CREATE && call->args.given[ARG_FROM])
        TRY(call_check_world(call, call->args.at[ARG_FROM].name, err));
    if (id == METHOD_WORLD_CREATE || call->method->in_world)
        return call_check_world(call, args_world(&call->args), err);
    return error_set(err, STATUS_UNAUTHORIZED, "%s needs a token for all worlds", call->method->name.text);
}

static enum status read_call(const struct request *request, enum args_depth depth, struct call *call,
                             struct error *err) {
    call->method = request->method;
    if (!call->method) return call_unknown_method(request->method_name, err);
    struct reader reader = request->params;
    if (!open_params(&reader))
        return error_set(err, STATUS_BAD_REQUEST, "params must be an array of one map of named arguments");
    TRY(args_read(&reader, call->method->params, depth, call->scratch, &call->args, err));
    return call->session->rights.worlds.size ? check_worlds(call, err) : STATUS_OK;
}

static enum status open_world(struct call *call, struct error *err) {
    enum status status = call_get_world(call, args_world(&call->args), &call->world, err);
    uint64_t wanted = args_integer(&call->args, ARG_MIN_REVISION, 0);
    if (status == STATUS_OK && call->world->revision >= wanted) {
        atomic_bool *queried = &((struct world *)call->world)->queried;
        if (!atomic_load_explicit(queried, memory_order_relaxed)) *queried = true;
        return STATUS_OK;
    }
    TRY(call_need_store(call, err));
    TRY(status);
    return error_set(err, STATUS_UNAVAILABLE,
                     "min_revision: world '%.*s' is at revision %" PRIu64 ", not %" PRIu64,
                     NAME_ARGS(call->world->name), call->world->revision, wanted);
}

static enum status run_query(const struct request *request, struct call *call, struct error *err) {
    TRY(read_call(request, ARGS_ALL, call, err));
    if (call->method->in_world) TRY(open_world(call, err));
    reply_start(call->reply, request->id);
    TRY(handlers_of(call->method)->run(call, err));
    return call->reply->failed ? error_no_memory(err) : STATUS_OK;
}

static void fail(const struct request *request, struct session *session, struct buffer *out,
                 const struct error *err) {
    struct reader reader = request->params;
    if (request->method == &method_table[METHOD_BATCH])
        batch_fail(session, open_params(&reader) && args_peek_flag(reader, "more"));
    if (request->wants_reply) reply_failure(out, request->id, err);
}

void request_deny(const struct request *request, struct call *call, const struct error *err) {
    call->outcome.status = err->status;
    fail(request, call->session, call->reply, err);
}

bool request_answer(const struct request *request, struct call *call) {
    size_t start = call->reply->size;
    struct error err;
    call->outcome = (struct outcome){};
    call->deferred = false;
    call->steps_max = call->at_leisure ? 0 : LOOP_STEPS + request->size;
    enum status status = run_query(request, call, &err);
    arena_reset(call->scratch);
    if (status == STATUS_OK && request->wants_reply) return true;
    buffer_cut(call->reply, start);
    if (call->deferred || (status == STATUS_TOO_LARGE && !call->at_leisure)) return false;
    if (status != STATUS_OK) request_deny(request, call, &err);
    return true;
}

enum status request_check_memory(const struct request *request, const struct budget *budget,
                                 struct error *err) {
    enum method_id id = request->method - method_table;
    bool frees = id == METHOD_OBJECT_DELETE || id == METHOD_MESH_DELETE || id == METHOD_ZONE_DELETE ||
                 id == METHOD_WORLD_DELETE;
    if (request->size <= LOOP_BYTES_MAX && (frees || !request_is_edit(request))) return STATUS_OK;
    return budget_check_memory(budget, err);
}

struct job *job_create(const struct request *request, struct buffer *holder, struct session *session) {
    size_t size = holder ? 0 : request->size;
    struct job *job = malloc(sizeof *job + size);
    if (!job) return nullptr;
    *job = (struct job){.request = *request, .session = session};
    job->request.method_name = request->method->name;
    if (holder) {
        job->message = *holder;
        *holder = (struct buffer){};
    } else {
        const uint8_t *copy = memcpy(job + 1, request->params.at, size);
        job->request.params = (struct reader){copy, copy + size};
    }
    return job;
}

void job_shed(struct job *job) {
    built_deinit(&job->built);
    buffer_deinit(&job->message);
    buffer_deinit(&job->worlds);
}

void job_destroy(struct job *job) {
    job_shed(job);
    buffer_deinit(&job->reply);
    free(job);
}

void job_fail(struct job *job, const struct error *err) {
    job->state = JOB_FAILED;
    job->outcome.status = err->status;
    buffer_cut(&job->reply, 0);
    fail(&job->request, job->session, &job->reply, err);
}

static void build_job(struct job *job, struct call *call) {
    struct error err;
    job->state = JOB_BUILT;
    if (read_call(&job->request, ARGS_ALL, call, &err) != STATUS_OK ||
        handlers_of(call->method)->build(call, &err) != STATUS_OK)
        job_fail(job, &err);
}

bool job_answer(struct job *job, const struct service *service, const struct catalog *worlds,
                enum view view) {
    struct arena scratch = {};
    struct call call = {.service = service,
                        .session = job->session,
                        .scratch = &scratch,
                        .reply = &job->reply,
                        .worlds = worlds,
                        .view = view,
                        .at_leisure = true};
    bool answered = request_answer(&job->request, &call);
    job->outcome = call.outcome;
    arena_deinit(&scratch);
    return answered;
}

void job_name_worlds(const struct job *job, const struct service *service, struct arena *scratch,
                     struct buffer *names) {
    struct call call = {.service = service, .session = job->session, .scratch = scratch};
    struct error err;
    arena_reset(scratch);
    if (job->state == JOB_FAILED || read_call(&job->request, ARGS_NO_GEOMETRY, &call, &err) != STATUS_OK)
        return;
    bool creates = call.method == &method_table[METHOD_WORLD_CREATE];
    if (call.method->in_world || creates) put_name(names, args_world(&call.args));
    if (creates && call.args.given[ARG_FROM]) put_name(names, call.args.at[ARG_FROM].name);
    if (call.method != &method_table[METHOD_RESTORE]) return;
    struct catalog_cursor cursor;
    catalog_start(&cursor, &job->session->restored);
    for (const struct world *world; (world = catalog_next(&cursor));) put_name(names, world->name);
}

void job_work(struct job *job, const struct service *service) {
    struct arena scratch = {};
    struct call call = {.service = service,
                        .session = job->session,
                        .scratch = &scratch,
                        .reply = &job->reply,
                        .built = &job->built,
                        .at_leisure = true};
    struct budget *budget = service->budget;
    struct error err;
    budget->promised += MEMORY_PER_BYTE * job->request.size;
    if (request_check_memory(&job->request, budget, &err) != STATUS_OK ||
        (job->snapshot && budget_check_buffers(budget, &err) != STATUS_OK)) {
        job_fail(job, &err);
    } else if (job->snapshot) {
        if (!job_answer(job, service, &job->snapshot->worlds, VIEW_SNAPSHOT)) job->state = JOB_BUILT;
    } else {
        build_job(job, &call);
    }
    budget->promised -= MEMORY_PER_BYTE * job->request.size;
    if (job->snapshot) snapshot_unpin(job->snapshot);
    if (service->fleet && job->state == JOB_BUILT) job_name_worlds(job, service, &scratch, &job->worlds);
    arena_deinit(&scratch);
    if (job->state != JOB_BUILT) job_shed(job);
}

/* Gives the call a version of its world that no reader sees. */
static enum status open_draft(struct call *call, const struct catalog *published, struct error *err) {
    TRY(call_get_world(call, args_world(&call->args), &call->world, err));
    call->draft = (struct world *)call->world;
    if (call->world != world_find(published, call->world->name)) return STATUS_OK;
    call->world = call->draft = world_draft(call->world);
    return world_enlist(call->draft_worlds, call->draft, err);
}

static enum status run_edit(const struct job *job, struct call *call, const struct catalog *published,
                            struct error *err) {
    TRY(read_call(&job->request, job->state == JOB_BUILT ? ARGS_NO_GEOMETRY : ARGS_ALL, call, err));
    if (call->method->in_world) TRY(open_draft(call, published, err));
    reply_start(call->reply, job->request.id);
    struct reply_map result = {call->reply, call->reply->size};
    uint64_t revision = call->method->in_world ? call->draft->revision : 0;
    TRY(handlers_of(call->method)->run(call, err));
    if (call->method->in_world) {
        bool deleted = call->method == &method_table[METHOD_WORLD_DELETE];
        reply_integer(reply_key(result, "revision"), deleted ? revision : call->draft->revision);
    }
    return call->reply->failed ? error_no_memory(err) : STATUS_OK;
}

bool job_apply(struct job *job, struct call *call, const struct catalog *published) {
    call->session = job->session;
    call->reply = &job->reply;
    call->built = &job->built;
    call->outcome = (struct outcome){};
    if (job->state == JOB_NEW && handlers_of(job->request.method)->build) build_job(job, call);
    struct error err;
    enum status status = job->state == JOB_FAILED ? STATUS_OK : run_edit(job, call, published, &err);
    arena_reset(call->scratch);
    if (status != STATUS_OK) job_fail(job, &err);
    if (job->state != JOB_FAILED) job->outcome = call->outcome;
    if (!job->request.wants_reply) buffer_cut(&job->reply, 0);
    return status != STATUS_UNAVAILABLE;
}
