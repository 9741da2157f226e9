/* connection_parts.h: shared by connection.c (life and reading), connection_pass.c (messages and jobs) and
 * connection_send.c (writing). */
#pragma once

#include "server/base/log.h"
#include "server/net/connection.h"
#include "server/net/listener.h"

struct connection {
    uv_tcp_t tcp;
    struct hub *hub;
    struct connection *previous, *next, *next_in_line;
    struct arrival arrival;
    struct session session;
    struct buffer input; /* Bytes that were read and are not yet handled, from `handled` on. */
    size_t handled, input_peak;
    struct frame frame;    /* The scan of the first of those messages. */
    struct buffer backlog; /* A long reply, which goes out a piece at a time. */
    size_t backlog_sent;
    size_t queued_bytes; /* Held for writes that libuv has not finished. */
    size_t job_count, job_bytes;
    size_t charged;    /* To the budget. */
    size_t last_bytes; /* When the daemon is stopping, how much more is read. */
    uint64_t progress; /* Rises with each finished message or write. */
    uint64_t progress_seen;
    unsigned stalled_s, guest_s, guest_messages;
    bool in_pool; /* Its one job is, or was, on a pool thread. */
    bool in_line; /* For another turn. */
    bool reading;
    bool ended;   /* Nothing more will be read. */
    bool refused; /* Nothing more will be handled. */
    bool shut, lingering, closing, closed;
    char peer[ADDRESS_BYTES];
    uv_work_t work;
    uv_shutdown_t shutdown;
};

static inline uv_stream_t *stream_of(struct connection *connection) {
    return (uv_stream_t *)&connection->tcp;
}

/* Does whatever the connection can do now. */
void connection_proceed(struct connection *connection);
/* Has it proceed after the loop's other connections have had a turn. */
void connection_defer(struct connection *connection);
void connection_close(struct connection *connection);
/* Frees it if it is closed and nothing refers to it. */
void connection_release(struct connection *connection);
/* Brings the budget up to date with its buffers. */
void connection_charge(struct connection *connection);

/* Logs a line about it. Warnings are thinned out. */
[[gnu::format(printf, 3, 4)]] void connection_log(const struct connection *connection, enum log_level level,
                                                  const char *format, ...);
/* Counts and logs why the daemon ends it, and handles no more of its messages. */
void connection_drop(struct connection *connection, enum drop drop, const char *cause);

/* Handles the messages in these bytes, which are its own input or, when it has none, the hub's. Keeps those
 * that must wait, and returns true if none of them is whole. */
bool connection_pass(struct connection *connection, const char *bytes, size_t size);

/* These send the hub's `output` or `wire`, and leave it empty. What the socket does not take is queued. */
void connection_flush(struct connection *connection);
void connection_flush_wire(struct connection *connection);
/* Sends more of the backlog, and returns true if it is gone. Otherwise the connection will proceed later. */
bool connection_send_backlog(struct connection *connection);
