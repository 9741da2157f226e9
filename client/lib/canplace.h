/* canplace.h: the C client of canplaced. Build with `pkg-config --cflags --libs canplace`.
 *
 * A client belongs to one thread at a time. It never exits, prints or raises SIGPIPE. It connects again at
 * the first request after a connection was lost, and never sends a request twice.
 * Arguments are borrowed for the call. What a result points to belongs to the client, and lasts until its
 * next blocking call or canplace_poll, in whose arguments it may be used. */
#ifndef CANPLACE_H
#define CANPLACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CANPLACE_DEFAULT_ADDRESS "127.0.0.1:7477"

/* CANPLACE_OK means that the daemon answered, and the answer may be a refusal. Only after
 * CANPLACE_OUTCOME_UNKNOWN may a failed request have changed something. */
enum canplace_status {
    CANPLACE_OK,
    CANPLACE_BAD_REQUEST,
    CANPLACE_UNKNOWN_METHOD,
    CANPLACE_NOT_FOUND,
    CANPLACE_EXISTS,
    CANPLACE_IN_USE,
    CANPLACE_TOO_LARGE,
    CANPLACE_UNAUTHORIZED,
    CANPLACE_UNAVAILABLE,        /* Also any code of a newer daemon. */
    CANPLACE_DISCONNECTED = 100, /* No connection, or it was lost. */
    CANPLACE_TIMED_OUT,
    CANPLACE_OUTCOME_UNKNOWN, /* An edit was sent and no answer came. The same `place` is safe to repeat. */
    CANPLACE_BAD_REPLY,       /* The peer does not speak the protocol. */
    CANPLACE_NO_MEMORY
};

/* "ok", "not_found", "timed_out" and so on. */
const char *canplace_status_name(enum canplace_status status);

struct canplace_client;

/* Zero means the default. */
struct canplace_options {
    const char *address;      /* HOST:PORT or [IPV6]:PORT. Default: CANPLACE_DEFAULT_ADDRESS. */
    int timeout_ms;           /* How long the oldest request may make no progress. Default: 10,000. */
    const void *reserved[14]; /* Leave zeroed: later options take their room from here. */
};

/* Looks the host up and connects, blocking. `options` may be NULL. Unless memory ran out, *out is a client
 * to close even on failure: it has the message, and its requests will try to connect again. */
enum canplace_status canplace_connect(const struct canplace_options *options, struct canplace_client **out);
/* Drops what is pending. Accepts NULL. */
void canplace_close(struct canplace_client *client);
/* The cause of the last failure, for people. Accepts NULL. */
const char *canplace_message(const struct canplace_client *client);

/* Any call, from MessagePack. `arguments` is one packed map, or empty; so is the result. */

struct canplace_packed {
    const void *data;
    size_t size;
};

enum canplace_status canplace_call_packed(struct canplace_client *client, const char *method,
                                          struct canplace_packed arguments, struct canplace_packed *result);
enum canplace_status canplace_send_packed(struct canplace_client *client, const char *method,
                                          struct canplace_packed arguments, uint64_t tag);

/* Pipelining. A canplace_send_* only queues its request. If that succeeds, canplace_poll later yields
 * exactly one reply to it, in request order, whatever becomes of the connection. Blocking calls may be made
 * in between. */

struct canplace_reply {
    uint64_t tag;                /* As given to canplace_send_*. */
    enum canplace_status status; /* On failure the rest is zeroed, and canplace_message has the cause. */
    struct canplace_packed packed;
    bool more; /* The next reply has arrived too. */
};

/* Sends what is queued and takes the next reply. False if none came within `wait_ms` or none is pending.
 * With 0 it never blocks; with -1 it waits for the reply or its time-out. */
bool canplace_poll(struct canplace_client *client, int wait_ms, struct canplace_reply *reply);
/* Sends what is queued, as far as that goes without blocking. True if nothing is left. */
bool canplace_flush(struct canplace_client *client);
/* Requests whose replies have not been taken. */
size_t canplace_pending(const struct canplace_client *client);
/* For an event loop: poll when it is readable, or writable while canplace_flush is false, and now and then
 * for the time-out. It is -1 without a connection, and may change with every call. */
int canplace_socket(const struct canplace_client *client);

#ifdef __cplusplus
}
#endif
#endif
