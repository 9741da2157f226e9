#include <pthread.h>

#include "server/base/priority.h"
#include "server/net/connection_parts.h"

enum { SLICE_NS = 1000 * 1000, SLOW_NS = 1000 * 1000 * 1000 };

/* The clock is read whenever requests and replies add up to so many bytes, with a charge for each request. */
enum { CLOCK_INTERVAL_BYTES = 2048, CLOCK_REQUEST_BYTES = 160 };

static void finish_job(struct connection *connection, struct job *job, uint64_t now_ns) {
    struct hub *hub = connection->hub;
    bool edit = request_is_edit(&job->request);
    uint64_t duration_ns = now_ns - job->started_ns;
    count_request(&hub->counters, job->request.method, job->outcome);
    count_duration(&hub->counters, edit ? KIND_EDIT : KIND_SLOW_QUERY, duration_ns, 1);
    if (edit) counter_add(&hub->counters.pending_edits, -1);
    if (duration_ns > SLOW_NS)
        connection_log(connection, LOG_WARN, "slow request: %s of %zu bytes took %.1f s",
                       job->request.method->name.text, job->request.size, duration_ns / 1e9);
    connection->job_count--;
    connection->job_bytes -= job->request.size;
    if (connection->in_pool && job->reply.size > READ_BYTES && !job->reply.failed) {
        connection->backlog = job->reply;
        job->reply = (struct buffer){};
    }
    buffer_append(&hub->output, job->reply.data, job->reply.size);
    hub->output.failed |= job->reply.failed;
    connection->in_pool = false;
    job_destroy(job);
}

void connections_finish_jobs(struct jobs jobs) {
    while (jobs.first) {
        struct connection *connection = jobs.first->owner;
        uint64_t now_ns = uv_hrtime();
        while (jobs.first && jobs.first->owner == connection) finish_job(connection, jobs_pop(&jobs), now_ns);
        connection_flush(connection);
        connection_proceed(connection);
        connection_release(connection);
    }
}

static void do_work(uv_work_t *work) {
    static thread_local bool prepared;
    if (!prepared) {
        pthread_setname_np(pthread_self(), "pool");
        priority_background();
        prepared = true;
    }
    struct job *job = work->data;
    if (request_is_edit(&job->request)) priority_spare_core(uv_hrtime());
    else priority_use_all_cores();
    job_work(job, ((struct connection *)job->owner)->hub->service);
}

static void after_work(uv_work_t *work, int) {
    struct job *job = work->data;
    struct jobs jobs = {};
    jobs_push(&jobs, job);
    if (job->state == JOB_BUILT) writer_submit(((struct connection *)job->owner)->hub->service, jobs);
    else connections_finish_jobs(jobs);
}

/* One pass over a connection's messages, on one snapshot and within one slice of time. */
struct pass {
    struct connection *connection;
    struct snapshot *snapshot;
    struct jobs edits;
    const char *at, *end;
    uint64_t started_ns;
    size_t answered, unclocked_bytes;
    bool tight; /* The budget for buffers is. */
};

/* A large message is not copied: its job takes the input buffer, and the few bytes after it move out. */
static struct job *create_job(struct pass *pass, const struct request *request) {
    struct connection *connection = pass->connection;
    if (request->size <= READ_BYTES) return job_create(request, nullptr, &connection->session);
    struct buffer rest = {};
    size_t rest_size = pass->end - pass->at;
    if (!buffer_reserve(&rest, rest_size)) return nullptr;
    buffer_append(&rest, pass->at, rest_size);
    struct job *job = job_create(request, &connection->input, &connection->session);
    if (!job) {
        buffer_deinit(&rest);
        return nullptr;
    }
    connection->input = rest;
    connection->input_peak = 0;
    pass->at = rest.data;
    pass->end = rest.data + rest_size;
    return job;
}

static enum status start_job(struct pass *pass, const struct request *request, enum route route,
                             struct error *err) {
    struct connection *connection = pass->connection;
    struct hub *hub = connection->hub;
    if (route == ROUTE_WRITER) TRY(request_check_memory(request, hub->service->budget, err));
    struct job *job = create_job(pass, request);
    if (!job) return error_no_memory(err);
    job->owner = connection;
    job->started_ns = pass->started_ns;
    connection->job_count++;
    connection->job_bytes += request->size;
    if (request_is_edit(request)) counter_add(&hub->counters.pending_edits, 1);
    else if (route == ROUTE_POOL) snapshot_pin(job->snapshot = pass->snapshot);
    if (route == ROUTE_WRITER) {
        jobs_push(&pass->edits, job);
        return STATUS_OK;
    }
    connection->in_pool = true;
    connection->work.data = job;
    uv_queue_work(&hub->uv, &connection->work, do_work, after_work);
    return STATUS_OK;
}

/* Edits follow each other to the writer without waiting; anything else waits for them. */
static bool must_wait(const struct pass *pass, enum route route) {
    const struct connection *connection = pass->connection;
    if (connection->job_count == 0) return false;
    return route != ROUTE_WRITER || pass->tight || connection->job_count >= LIMIT_PENDING_EDITS ||
           connection->job_bytes >= LIMIT_PENDING_BYTES;
}

static bool is_guest(const struct connection *connection) {
    return connection->session.rights.access == ACCESS_OPEN;
}

static enum status admit(struct connection *connection, const struct request *request, struct error *err) {
    if (connection->arrival.surplus) {
        connection->refused = true;
        return error_set(err, STATUS_UNAVAILABLE,
                         "the daemon is at its limit of %zu connections; see --max-connections",
                         connection->hub->service->budget->connections_max);
    }
    if (!request->method || request->method->access <= connection->session.rights.access) return STATUS_OK;
    return error_set(err, STATUS_UNAUTHORIZED, "%s needs %s", request->method->name.text,
                     is_guest(connection) ? "a token: send auth first" : "a token that may write");
}

/* Answers the request, or makes it a job. False means that it must wait for the connection's jobs. */
static bool take_request(struct pass *pass, const struct request *request) {
    struct connection *connection = pass->connection;
    struct hub *hub = connection->hub;
    enum route route = request_route(request);
    if (must_wait(pass, route)) return false;
    pass->at += connection->frame.size;
    struct error err;
    enum status status = admit(connection, request, &err);
    if (status == STATUS_OK && route == ROUTE_LOOP && !request_answer(request, &hub->call))
        route = hub->call.deferred ? ROUTE_WRITER : ROUTE_POOL;
    if (status == STATUS_OK && route != ROUTE_LOOP) {
        status = start_job(pass, request, route, &err);
        if (status == STATUS_OK) return true;
    }
    if (status != STATUS_OK && connection->job_count > 0) {
        pass->at -= connection->frame.size;
        return false;
    }
    if (status != STATUS_OK) request_deny(request, &hub->call, &err);
    count_request(&hub->counters, request->method, hub->call.outcome);
    pass->answered++;
    if (hub->call.outcome.status == STATUS_UNAUTHORIZED && request->method == &method_table[METHOD_AUTH])
        connection_log(connection, LOG_WARN, "wrong token");
    return true;
}

/* Whether the message at hand, whole or not, ends the connection. */
static enum drop find_fault(const struct pass *pass, enum frame_state state, struct error *err) {
    struct connection *connection = pass->connection;
    if (state == FRAME_TOO_LARGE) {
        error_format(err, STATUS_TOO_LARGE, "the message is past the limit %s, which info states",
                     connection->frame.excess);
        return DROP_PROTOCOL;
    }
    if (is_guest(connection) && connection->frame.size > LIMIT_GUEST_BYTES) {
        if (admit(connection, &(struct request){}, err) == STATUS_OK)
            error_format(err, STATUS_UNAUTHORIZED, "a message this large needs a token: send auth first");
        return DROP_UNAUTHORIZED;
    }
    if (state != FRAME_PARTIAL) return DROP_COUNT;
    if (connection->input.failed) error_no_memory(err);
    else if (pass->end - pass->at <= READ_BYTES ||
             budget_check_buffers(connection->hub->service->budget, err) == STATUS_OK)
        return DROP_COUNT;
    return DROP_MEMORY;
}

/* True if the client must first take some of its replies. */
static bool is_behind(const struct pass *pass) {
    struct connection *connection = pass->connection;
    const struct buffer *output = &connection->hub->output;
    if (output->size >= (pass->tight ? READ_BYTES : LIMIT_UNSENT_BYTES) || output->failed)
        connection_flush(connection);
    return connection->closing || connection->queued_bytes >= (pass->tight ? 1 : LIMIT_UNSENT_BYTES);
}

static bool is_slice_over(struct pass *pass) {
    if (pass->unclocked_bytes < CLOCK_INTERVAL_BYTES) return false;
    pass->unclocked_bytes = 0;
    return uv_hrtime() - pass->started_ns > SLICE_NS;
}

enum step { STEP_ON, STEP_STARVED, STEP_WAIT };

static enum step handle_message(struct pass *pass) {
    struct connection *connection = pass->connection;
    struct buffer *output = &connection->hub->output;
    size_t available = pass->end - pass->at;
    enum frame_state state = frame_scan(&connection->frame, pass->at, available);
    struct error err;
    enum drop drop = find_fault(pass, state, &err);
    if (drop == DROP_COUNT && state == FRAME_PARTIAL) return STEP_STARVED;
    struct request request;
    if (drop != DROP_COUNT || state != FRAME_WHOLE ||
        !request_parse(pass->at, connection->frame.size, &request)) {
        if (connection->job_count > 0) return STEP_WAIT;
        if (drop != DROP_COUNT) request_refuse(pass->at, available, &err, output);
        if (drop != DROP_COUNT) connection_drop(connection, drop, err.message);
        else connection_drop(connection, DROP_PROTOCOL, "it sent what is not MessagePack-RPC");
        return STEP_STARVED;
    }
    if (is_behind(pass)) return STEP_WAIT;
    size_t output_size = output->size;
    if (!take_request(pass, &request)) return STEP_WAIT;
    pass->unclocked_bytes += CLOCK_REQUEST_BYTES + request.size + (output->size - output_size);
    frame_init(&connection->frame);
    connection->progress++;
    if (!connection->in_pool && is_guest(connection) && ++connection->guest_messages >= LIMIT_GUEST_MESSAGES)
        connection_drop(connection, DROP_UNAUTHORIZED, "too many messages without a token");
    return STEP_ON;
}

/* Handles messages until they run out, and returns true, or until one has to wait. A job has the session to
 * itself, except that the writer only reads the rights. */
static bool handle_messages(struct pass *pass) {
    struct connection *connection = pass->connection;
    struct tokens *tokens = connection->hub->service->tokens;
    if (connection->in_pool) return pass->at == pass->end;
    if (tokens_outdate(tokens, &connection->session.rights)) {
        if (connection->job_count > 0) return false;
        tokens_renew(tokens, &connection->session.rights);
        connection->guest_s = connection->guest_messages = 0;
    }
    while (pass->at < pass->end && !connection->refused) {
        if (connection->in_pool) return false;
        if (is_slice_over(pass)) {
            connection_defer(connection);
            return false;
        }
        enum step step = handle_message(pass);
        if (step == STEP_WAIT) return false;
        if (step == STEP_STARVED) break;
    }
    if (connection->refused) pass->at = pass->end;
    return true;
}

static void keep_rest(const struct pass *pass) {
    struct connection *connection = pass->connection;
    struct buffer *input = &connection->input;
    connection->handled = input->data && pass->at < pass->end ? pass->at - input->data : 0;
    if (pass->at == pass->end) {
        if (input->data) buffer_deinit(input);
    } else if (!input->data) {
        buffer_append(input, pass->at, pass->end - pass->at);
        if (!input->failed) return;
        struct error err;
        error_no_memory(&err);
        if (connection->job_count == 0)
            request_refuse(pass->at, pass->end - pass->at, &err, &connection->hub->output);
        connection_drop(connection, DROP_MEMORY, err.message);
    }
}

bool connection_pass(struct connection *connection, const char *bytes, size_t size) {
    struct hub *hub = connection->hub;
    struct pass pass = {.connection = connection,
                        .snapshot = snapshots_enter(hub->service->snapshots, hub->index),
                        .at = bytes,
                        .end = bytes + size,
                        .started_ns = uv_hrtime(),
                        .tight = budget_is_tight(hub->service->budget)};
    hub->call.worlds = &pass.snapshot->worlds;
    hub->recent.snapshot_serial = pass.snapshot->serial;
    hub->call.session = &connection->session;
    bool starved = handle_messages(&pass);
    snapshots_leave(hub->service->snapshots, hub->index);
    if (pass.edits.first) writer_submit(hub->service, pass.edits);
    if (pass.answered) {
        priority_note_query(pass.started_ns);
        count_duration(&hub->counters, KIND_QUERY, uv_hrtime() - pass.started_ns, pass.answered);
    }
    keep_rest(&pass);
    connection_flush(connection);
    return starved || connection->refused;
}
