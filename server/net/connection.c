#include <stdarg.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "server/base/priority.h"
#include "server/net/connection_parts.h"

enum { LINGER_S = 2, TIGHT_STALL_S = 3 };

/* Copying a long message as it grows would hold up the loop. From MAPPED_BYTES on, glibc always maps a block,
 * and grows it without a copy. */
enum { COPIED_BYTES_MAX = 1 << 20, MAPPED_BYTES = 32 << 20 };

struct hub *connection_hub(const struct connection *connection) { return connection->hub; }

void connection_log(const struct connection *connection, enum log_level level, const char *format, ...) {
    if (level > log_level || (level == LOG_WARN && !log_has_room())) return;
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    log_at(level, "client %s: %s", connection->peer, text);
}

void connection_drop(struct connection *connection, enum drop drop, const char *cause) {
    if (!connection->refused && !connection->arrival.surplus) {
        counter_add(&connection->hub->counters.drops[drop], 1);
        connection_log(connection, LOG_WARN, "dropped: %s", cause);
    }
    connection->refused = true;
}

void connection_charge(struct connection *connection) {
    /* Only the part of the input buffer that was ever filled is resident. */
    if (!connection->input.data) connection->input_peak = 0;
    if (connection->input.size > connection->input_peak) connection->input_peak = connection->input.size;
    size_t held = connection->input_peak + connection->backlog.size + connection->queued_bytes +
                  connection->job_bytes + connection->job_count * sizeof(struct job);
    if (held != connection->charged) connection->hub->service->budget->buffered += held - connection->charged;
    connection->charged = held;
}

void arrival_deinit(struct arrival *arrival, struct budget *budget) {
    if (arrival->socket >= 0) close(arrival->socket);
    tls_destroy(arrival->tls);
    --*(arrival->surplus ? &budget->surplus : &budget->connections);
}

/* A connection outlives its socket until its jobs are back. */
void connection_release(struct connection *connection) {
    if (!connection->closed || connection->job_count > 0 || connection->in_line) return;
    struct hub *hub = connection->hub;
    *(connection->previous ? &connection->previous->next : &hub->connections) = connection->next;
    if (connection->next) connection->next->previous = connection->previous;
    hub->service->budget->buffered -= connection->charged;
    arrival_deinit(&connection->arrival, hub->service->budget);
    session_deinit(&connection->session);
    buffer_deinit(&connection->input);
    buffer_deinit(&connection->backlog);
    free(connection);
    hub->connection_count--;
    if (hub->stopping && !hub->connections) hub->emptied(hub);
}

static void on_closed(uv_handle_t *handle) {
    struct connection *connection = handle->data;
    connection->closed = true;
    connection_release(connection);
}

void connection_close(struct connection *connection) {
    if (connection->closing) return;
    connection_log(connection, LOG_DEBUG, "closed");
    connection->closing = true;
    connection->arrival.socket = -1;
    uv_close((uv_handle_t *)&connection->tcp, on_closed);
}

/* One connection in line goes on for each round of the loop, so a quick client waits for one slice only. */
static void on_turn(uv_idle_t *turns) {
    struct hub *hub = turns->data;
    struct connection *connection = hub->first_in_line;
    hub->first_in_line = connection->next_in_line;
    connection->in_line = false;
    connection_proceed(connection);
    if (!hub->first_in_line) uv_idle_stop(turns);
    connection_release(connection);
}

void connection_defer(struct connection *connection) {
    struct hub *hub = connection->hub;
    connection->in_line = true;
    connection->next_in_line = nullptr;
    *(hub->first_in_line ? &hub->last_in_line->next_in_line : &hub->first_in_line) = connection;
    hub->last_in_line = connection;
    uv_idle_start(&hub->turns, on_turn);
}

/* Closing a socket that has unread bytes resets it, which can destroy the last replies. So after those, what
 * the client still sends is read and dropped, until it closes too or the time is up. */

static void offer_bin(uv_handle_t *handle, size_t, uv_buf_t *room) {
    *room = uv_buf_init(((struct connection *)handle->data)->hub->input, READ_BYTES);
}

static void on_dropped(uv_stream_t *stream, ssize_t size, const uv_buf_t *) {
    if (size < 0) connection_close(stream->data);
}

static size_t count_unread_bytes(const struct connection *connection) {
    int count;
    return !connection->closing && ioctl(connection->arrival.socket, FIONREAD, &count) == 0 ? count : 0;
}

static void on_shut(uv_shutdown_t *shutdown, int status) {
    struct connection *connection = shutdown->handle->data;
    connection->lingering = true;
    connection->stalled_s = 0;
    if (status < 0 || connection->closing || !(connection->refused || count_unread_bytes(connection) > 0) ||
        uv_read_start(stream_of(connection), offer_bin, on_dropped) < 0)
        connection_close(connection);
}

static void shut(struct connection *connection) {
    connection->shut = true;
    if (connection->arrival.tls) {
        tls_end(connection->arrival.tls, &connection->hub->wire);
        connection_flush_wire(connection);
    }
    if (!connection->closing && uv_shutdown(&connection->shutdown, stream_of(connection), on_shut) < 0)
        connection_close(connection);
}

static void offer_room(uv_handle_t *handle, size_t suggested, uv_buf_t *room);
static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *room);

/* Reads on, pauses or says goodbye. `starved` means that no whole message is waiting. */
static void steer(struct connection *connection, bool starved) {
    connection_charge(connection);
    if (connection->closing) return;
    bool done = connection->ended || connection->refused, wanted = starved && !done;
    int status = 0;
    if (wanted != connection->reading)
        status = wanted ? uv_read_start(stream_of(connection), offer_room, on_read)
                        : uv_read_stop(stream_of(connection));
    connection->reading = wanted;
    if (status < 0) connection_close(connection);
    else if (done && starved && connection->job_count == 0) shut(connection);
}

void connection_proceed(struct connection *connection) {
    if (connection->closing || connection->shut || connection->in_line) return;
    const struct buffer *input = &connection->input;
    bool starved = !connection->backlog.data || connection_send_backlog(connection);
    if (starved && input->data)
        starved =
            connection_pass(connection, input->data + connection->handled, input->size - connection->handled);
    steer(connection, starved);
}

static void offer_room(uv_handle_t *handle, size_t, uv_buf_t *room) {
    struct connection *connection = handle->data;
    struct buffer *input = &connection->input;
    *room = uv_buf_init(connection->hub->input, READ_BYTES);
    if (!input->data) return;
    if (connection->handled > 0)
        memmove(input->data, input->data + connection->handled, input->size -= connection->handled);
    connection->handled = 0;
    bool leaps = input->size > COPIED_BYTES_MAX && input->capacity < MAPPED_BYTES;
    if (!buffer_reserve(input, leaps ? MAPPED_BYTES : READ_BYTES)) room->len = 0;
    else if (!connection->arrival.tls) room->base = input->data + input->size;
}

static void decrypt(struct connection *connection, const char *bytes, size_t size) {
    const char *cause;
    enum tls_state state =
        tls_receive(connection->arrival.tls, bytes, size, &connection->input, &connection->hub->wire, &cause);
    connection_flush_wire(connection);
    connection->ended |= state == TLS_ENDED;
    if (state != TLS_BROKEN) return;
    char text[256];
    snprintf(text, sizeof text, "TLS failed: %s", cause);
    connection_drop(connection, DROP_TLS, text);
    connection_close(connection);
}

static void take_read(struct connection *connection, ssize_t size, const uv_buf_t *room) {
    if (size > 0 && connection->hub->stopping) {
        connection->ended = (size_t)size >= connection->last_bytes;
        connection->last_bytes -= size;
    }
    if (size == UV_EOF || size == UV_ENOBUFS) {
        connection->ended = true;
    } else if (size < 0) {
        connection_close(connection);
    } else if (connection->arrival.tls) {
        decrypt(connection, room->base, size);
    } else if (connection->input.data) {
        connection->input.size += size;
    } else {
        steer(connection, connection_pass(connection, room->base, size));
        return;
    }
    connection_proceed(connection);
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *room) {
    struct connection *connection = stream->data;
    if (size != 0) take_read(connection, size, room);
    /* After a full read libuv would read again at once, up to 32 times. */
    if (size != READ_BYTES || !connection->reading || connection->closing) return;
    connection_defer(connection);
    steer(connection, false);
    /* Taking in a long message is tens of milliseconds of page faults, at a loop's priority. */
    if (connection->input.size > COPIED_BYTES_MAX) priority_give_way(uv_hrtime());
}

void connection_open(struct hub *hub, struct arrival arrival) {
    struct connection *connection = calloc(1, sizeof *connection);
    if (!connection) {
        counter_add(&hub->counters.drops[DROP_MEMORY], 1);
        arrival_deinit(&arrival, hub->service->budget);
        hub->connection_count--;
        return;
    }
    connection->hub = hub;
    connection->arrival = arrival;
    if (arrival.own || !(hub->service->tokens || arrival.surplus))
        connection->session.rights.access = ACCESS_WRITE;
    connection->next = hub->connections;
    if (hub->connections) hub->connections->previous = connection;
    hub->connections = connection;
    frame_init(&connection->frame);
    uv_tcp_init(&hub->uv, &connection->tcp);
    connection->tcp.data = connection;
    if (!address_of(arrival.socket, true, connection->peer)) strcpy(connection->peer, "-");
    connection_log(connection, LOG_DEBUG, "connected");
    if (uv_tcp_open(&connection->tcp, arrival.socket) < 0) {
        connection_close(connection);
        close(arrival.socket);
    }
    connection_proceed(connection);
}

/* A client has stalled if the daemon holds bytes for it and waits, and under 64 KiB have moved. */
static unsigned count_stall(struct connection *connection) {
    const struct session *session = &connection->session;
    uint64_t progress = connection->progress + connection->input.size / READ_BYTES +
                        uv_stream_get_write_queue_size(stream_of(connection)) / READ_BYTES;
    tls_stream *tls = connection->arrival.tls;
    bool holding = connection->charged > 0 || session->backup.data || (tls && !tls_is_established(tls));
    if (!holding || progress != connection->progress_seen) connection->stalled_s = 0;
    connection->progress_seen = progress;
    return holding ? connection->stalled_s++ : 0;
}

static bool is_overdue(struct connection *connection, bool tight) {
    if (connection->lingering) return ++connection->stalled_s > LINGER_S;
    if (connection->arrival.surplus) return ++connection->guest_s > LINGER_S;
    if (connection->arrival.own || connection->job_count > 0 || connection->in_line) return false;
    if (connection->session.rights.access == ACCESS_OPEN && ++connection->guest_s > LIMIT_GUEST_SECONDS)
        connection_drop(connection, DROP_UNAUTHORIZED, "no token in time");
    else if (count_stall(connection) >= (tight ? TIGHT_STALL_S : LIMIT_STALL_SECONDS))
        connection_drop(connection, DROP_STALLED, "it has stopped in mid-message, or takes no replies");
    else return false;
    return true;
}

void connections_sweep(struct hub *hub) {
    bool tight = budget_is_tight(hub->service->budget);
    for (struct connection *connection = hub->connections; connection; connection = connection->next)
        if (!connection->closing && is_overdue(connection, tight)) connection_close(connection);
}

void connections_wind_down(struct hub *hub) {
    for (struct connection *connection = hub->connections; connection; connection = connection->next) {
        connection->last_bytes = count_unread_bytes(connection);
        connection->ended |= connection->last_bytes == 0;
        connection_proceed(connection);
    }
}

void connections_abort(struct hub *hub) {
    for (struct connection *connection = hub->connections; connection; connection = connection->next)
        if (connection->job_count == 0 && !connection->in_line) connection_close(connection);
}
