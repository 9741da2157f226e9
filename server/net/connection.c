#include "server/net/connection.h"

#include <pthread.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "server/net/priority.h"

/* Past these a connection is not read until its client, or the writer, has caught up. */
enum { UNSENT_BYTES_MAX = 1 << 20, JOBS_MAX = 20480, JOB_BYTES_MAX = 16 << 20 };

enum { FAREWELL_MS = 2000 };

struct connection {
    uv_tcp_t tcp;
    struct hub *hub;
    struct connection *previous, *next;
    struct session session;
    struct buffer input; /* Bytes that were read and are not yet handled, from `handled` on. */
    size_t handled;
    struct frame frame; /* The scan of the first of those messages. */
    size_t job_count, job_bytes;
    bool in_pool; /* Its one job is, or was, on a pool thread. */
    bool reading, should_yield;
    size_t last_bytes; /* When the daemon is stopping, how much more is read. */
    bool ended;        /* Nothing more will be read. */
    bool refused;      /* It sent what is not a request. */
    bool shut, closing;
    unsigned open_handles;
    uv_work_t work;
    uv_shutdown_t shutdown;
    uv_timer_t farewell;
};

struct write {
    uv_write_t request;
    char *bytes; /* From malloc. */
};

static void proceed(struct connection *connection);

static uv_stream_t *stream_of(struct connection *connection) { return (uv_stream_t *)&connection->tcp; }

struct hub *connection_hub(const struct connection *connection) {
    return connection->hub;
}

/* A connection outlives its socket until its jobs are back. */
static void free_if_idle(struct connection *connection) {
    if (connection->open_handles > 0 || connection->job_count > 0) return;
    struct hub *hub = connection->hub;
    *(connection->previous ? &connection->previous->next : &hub->connections) = connection->next;
    if (connection->next) connection->next->previous = connection->previous;
    session_deinit(&connection->session);
    buffer_deinit(&connection->input);
    free(connection);
    hub->connection_count--;
    if (hub->stopping && !hub->connections) hub->emptied(hub);
}

static void on_closed(uv_handle_t *handle) {
    struct connection *connection = handle->data;
    connection->open_handles--;
    free_if_idle(connection);
}

static void close_now(struct connection *connection) {
    if (connection->closing) return;
    connection->closing = true;
    uv_close((uv_handle_t *)&connection->tcp, on_closed);
    uv_close((uv_handle_t *)&connection->farewell, on_closed);
}

/* Closing a socket that has unread bytes resets it, which can destroy the last replies. So after those, what
 * the client still sends is read and dropped, until it closes too or the time is up. */

static void on_farewell_over(uv_timer_t *timer) { close_now(timer->data); }

static void offer_bin(uv_handle_t *handle, size_t suggested, uv_buf_t *room) {
    (void)suggested;
    *room = uv_buf_init(((struct connection *)handle->data)->hub->input, READ_BYTES);
}

static void on_dropped(uv_stream_t *stream, ssize_t size, const uv_buf_t *room) {
    (void)room;
    if (size < 0) close_now(stream->data);
}

static size_t count_unread_bytes(struct connection *connection) {
    uv_os_fd_t socket;
    int count;
    return uv_fileno((uv_handle_t *)&connection->tcp, &socket) == 0 && ioctl(socket, FIONREAD, &count) == 0
               ? count
               : 0;
}

static void on_shut(uv_shutdown_t *shutdown, int status) {
    struct connection *connection = shutdown->handle->data;
    if (status < 0 || connection->closing || !(connection->refused || count_unread_bytes(connection) > 0) ||
        uv_read_start(stream_of(connection), offer_bin, on_dropped) < 0 ||
        uv_timer_start(&connection->farewell, on_farewell_over, FAREWELL_MS, 0) < 0)
        close_now(connection);
}

static void on_written(uv_write_t *request, int status) {
    struct connection *connection = request->handle->data;
    free(((struct write *)request)->bytes);
    free(request);
    if (status < 0) close_now(connection);
    else if (!connection->reading) proceed(connection);
}

/* Sends the bytes of `out` and leaves it empty. What the socket does not take at once is queued. */
static void send_buffer(struct connection *connection, struct buffer *out) {
    enum { COPY_BYTES_MAX = 256 << 10 };
    uv_buf_t rest = {.base = out->data, .len = out->size};
    int sent = 0;
    if (!connection->closing && !out->failed && rest.len > 0)
        sent = uv_try_write(stream_of(connection), &rest, 1);
    if (out->failed || (sent < 0 && sent != UV_EAGAIN)) close_now(connection);
    if (sent > 0) rest = (uv_buf_t){.base = rest.base + sent, .len = rest.len - sent};
    buffer_cut(out, 0);
    if (connection->closing || rest.len == 0) return;
    struct write *write = calloc(1, sizeof *write);
    if (write && rest.len > COPY_BYTES_MAX) {
        write->bytes = out->data;
        *out = (struct buffer){0};
    } else if (write && (write->bytes = malloc(rest.len))) {
        rest.base = memcpy(write->bytes, rest.base, rest.len);
    }
    if (write && write->bytes && uv_write(&write->request, stream_of(connection), &rest, 1, on_written) == 0)
        return;
    if (write) free(write->bytes);
    free(write);
    close_now(connection);
}

static void flush(struct connection *connection) {
    struct buffer *output = &connection->hub->output;
    send_buffer(connection, output);
    if (output->capacity > 4 * UNSENT_BYTES_MAX) buffer_deinit(output);
}

static void finish_job(struct connection *connection, struct job *job) {
    connection->job_count--;
    connection->job_bytes -= job->request.size;
    struct buffer *output = &connection->hub->output;
    if (connection->in_pool) send_buffer(connection, &job->reply);
    buffer_append(output, job->reply.data, job->reply.size);
    output->failed |= job->reply.failed;
    connection->in_pool = false;
    job_destroy(job);
}

void connections_finish_jobs(struct jobs jobs) {
    while (jobs.first) {
        struct connection *connection = jobs.first->owner;
        while (jobs.first && jobs.first->owner == connection) finish_job(connection, jobs_pop(&jobs));
        flush(connection);
        if (connection->closing) free_if_idle(connection);
        else proceed(connection);
    }
}

static void do_work(uv_work_t *work) {
    struct job *job = work->data;
    pthread_setname_np(pthread_self(), "pool");
    priority_background();
    job_work(job, ((struct connection *)job->owner)->hub->service);
}

static void after_work(uv_work_t *work, int status) {
    (void)status;
    struct job *job = work->data;
    struct jobs jobs = {0};
    jobs_push(&jobs, job);
    if (job->state == JOB_BUILT) writer_submit(((struct connection *)job->owner)->hub->service->writer, jobs);
    else connections_finish_jobs(jobs);
}

/* One pass over a connection's messages, on one snapshot. */
struct pass {
    struct connection *connection;
    struct snapshot *snapshot;
    struct jobs edits;
    const char *at, *end;
};

/* A large message is not copied: its job takes the input buffer, and the few bytes after it move out. */
static struct job *create_job(struct pass *pass, const struct request *request) {
    struct connection *connection = pass->connection;
    if (request->size <= READ_BYTES) return job_create(request, NULL, &connection->session);
    struct buffer rest = {0};
    size_t rest_size = pass->end - pass->at;
    if (!buffer_reserve(&rest, rest_size)) return NULL;
    buffer_append(&rest, pass->at, rest_size);
    struct job *job = job_create(request, &connection->input, &connection->session);
    buffer_deinit(&connection->input);
    connection->input = rest;
    pass->at = rest.data;
    pass->end = rest.data + rest_size;
    return job;
}

static void start_job(struct pass *pass, const struct request *request, enum route route) {
    struct connection *connection = pass->connection;
    struct job *job = create_job(pass, request);
    if (!job) {
        connection->refused = true;
        return;
    }
    job->owner = connection;
    connection->job_count++;
    connection->job_bytes += request->size;
    if (route == ROUTE_WRITER) {
        jobs_push(&pass->edits, job);
        return;
    }
    if (!request_is_edit(request)) snapshot_pin(job->snapshot = pass->snapshot);
    connection->in_pool = true;
    connection->work.data = job;
    uv_queue_work(&connection->hub->uv, &connection->work, do_work, after_work);
}

/* Edits follow each other to the writer without waiting; anything else waits for them. */
static bool must_wait(const struct connection *connection, enum route route) {
    if (connection->job_count == 0) return false;
    return route != ROUTE_WRITER || connection->in_pool || connection->job_count >= JOBS_MAX ||
           connection->job_bytes >= JOB_BYTES_MAX;
}

/* Handles messages until they run out, and returns true, or until one has to wait. */
static bool handle_messages(struct pass *pass) {
    struct connection *connection = pass->connection;
    struct hub *hub = connection->hub;
    while (!connection->refused && !connection->closing) {
        enum frame_state state = frame_scan(&connection->frame, pass->at, pass->end - pass->at);
        if (state == FRAME_PARTIAL) return true;
        if (hub->output.size >= UNSENT_BYTES_MAX || hub->output.failed) flush(connection);
        if (connection->tcp.write_queue_size >= UNSENT_BYTES_MAX) return false;
        struct request request;
        if (state != FRAME_WHOLE || !request_parse(pass->at, connection->frame.size, &request)) {
            if (connection->job_count > 0) return false;
            if (state == FRAME_TOO_LARGE)
                request_refuse(pass->at, pass->end - pass->at, connection->frame.excess, &hub->output);
            connection->refused = true;
            break;
        }
        enum route route = request_route(&request);
        if (must_wait(connection, route)) return false;
        pass->at += connection->frame.size;
        frame_init(&connection->frame);
        if (route == ROUTE_LOOP) request_answer(&request, &hub->call);
        else start_job(pass, &request, route);
    }
    pass->at = pass->end;
    return true;
}

static void offer_room(uv_handle_t *handle, size_t suggested, uv_buf_t *room);
static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *room);

/* Reads on, pauses or says goodbye. `starved` means that no whole message is waiting. */
static void steer(struct connection *connection, bool starved) {
    if (connection->closing) return;
    bool done = connection->ended || connection->refused, wanted = starved && !done;
    int status = 0;
    if (wanted != connection->reading)
        status = wanted ? uv_read_start(stream_of(connection), offer_room, on_read)
                        : uv_read_stop(stream_of(connection));
    connection->reading = wanted;
    if (done && starved && connection->job_count == 0) {
        connection->shut = true;
        status = uv_shutdown(&connection->shutdown, stream_of(connection), on_shut);
    }
    if (status < 0) close_now(connection);
}

/* The bytes are the connection's own input or, when it has none, the hub's. */
static void handle_input(struct connection *connection, const char *bytes, size_t size) {
    struct hub *hub = connection->hub;
    struct pass pass = {.connection = connection, .at = bytes, .end = bytes + size};
    pass.snapshot = snapshots_enter(hub->service->snapshots, hub->index);
    hub->call.worlds = &pass.snapshot->worlds;
    hub->recent.snapshot_serial = pass.snapshot->serial;
    hub->call.session = &connection->session;
    bool starved = handle_messages(&pass);
    snapshots_leave(hub->service->snapshots, hub->index);
    if (pass.edits.first) writer_submit(hub->service->writer, pass.edits);
    flush(connection);
    struct buffer *input = &connection->input;
    if (pass.at == pass.end) buffer_deinit(input);
    else if (!input->data) buffer_append(input, pass.at, pass.end - pass.at);
    else connection->handled = pass.at - input->data;
    if (pass.at == pass.end) connection->handled = 0;
    if (input->failed) close_now(connection);
    steer(connection, starved);
}

static void proceed(struct connection *connection) {
    if (connection->closing || connection->shut) return;
    struct buffer *input = &connection->input;
    if (input->data)
        handle_input(connection, input->data + connection->handled, input->size - connection->handled);
    else steer(connection, true);
}

static void offer_room(uv_handle_t *handle, size_t suggested, uv_buf_t *room) {
    (void)suggested;
    struct connection *connection = handle->data;
    struct buffer *input = &connection->input;
    *room = uv_buf_init(connection->hub->input, connection->should_yield ? 0 : READ_BYTES);
    if (connection->should_yield || !input->data) return;
    if (connection->handled > 0)
        memmove(input->data, input->data + connection->handled, input->size -= connection->handled);
    connection->handled = 0;
    *room = buffer_reserve(input, READ_BYTES) ? uv_buf_init(input->data + input->size, READ_BYTES)
                                              : uv_buf_init(NULL, 0);
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *room) {
    struct connection *connection = stream->data;
    /* After a full read libuv reads again at once, up to 32 times. Offering no room gives the others a turn.
     */
    bool yielded = size == UV_ENOBUFS && connection->should_yield;
    connection->should_yield = size == READ_BYTES;
    if (yielded || size == 0) return;
    if (size > 0 && connection->hub->stopping) {
        connection->ended = (size_t)size >= connection->last_bytes;
        connection->last_bytes -= size;
    }
    if (size == UV_EOF) {
        connection->ended = true;
        proceed(connection);
    } else if (size < 0) {
        close_now(connection);
    } else if (connection->input.data) {
        connection->input.size += size;
        proceed(connection);
    } else {
        handle_input(connection, room->base, size);
    }
}

void connection_open(struct hub *hub, int socket) {
    struct connection *connection = calloc(1, sizeof *connection);
    if (!connection) {
        close(socket);
        hub->connection_count--;
        return;
    }
    connection->hub = hub;
    connection->next = hub->connections;
    if (hub->connections) hub->connections->previous = connection;
    hub->connections = connection;
    frame_init(&connection->frame);
    uv_tcp_init(&hub->uv, &connection->tcp);
    uv_timer_init(&hub->uv, &connection->farewell);
    connection->tcp.data = connection->farewell.data = connection;
    connection->open_handles = 2;
    if (uv_tcp_open(&connection->tcp, socket) < 0) {
        close(socket);
        close_now(connection);
    }
    proceed(connection);
}

void connections_wind_down(struct hub *hub) {
    for (struct connection *connection = hub->connections; connection; connection = connection->next) {
        connection->last_bytes = count_unread_bytes(connection);
        connection->ended |= connection->last_bytes == 0;
        proceed(connection);
    }
}

void connections_abort(struct hub *hub) {
    for (struct connection *connection = hub->connections; connection; connection = connection->next)
        if (connection->job_count == 0) close_now(connection);
}
