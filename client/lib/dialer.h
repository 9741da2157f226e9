/* dialer.h: finds a daemon that may be asked, without blocking.
 *
 * It tries the addresses in the order that the client's world gives them. On each connection it presents the
 * token, and waits until that daemon has the client's latest edits. docs/clients.md gives the rules, which
 * the clients in other languages share. */
#pragma once

#include <time.h>

#include "client/lib/buffer.h"
#include "client/lib/canplace.h"
#include "client/lib/link.h"
#include "client/lib/peek.h"

enum { MILLISECOND = 1000000, READ_BYTES = 16384 }; /* A read has room for a whole TLS record. */

static inline int64_t now_ns() {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* A world that the client edits. */
struct edited {
    struct edited *next;
    uint64_t revision; /* Of the last edit that was answered, at `at_ns`; or 0. */
    int64_t at_ns;
    size_t uses; /* It stays while pending requests point to it. */
    size_t name_size;
    char name[];
};

struct dialer {
    struct link link;
    struct endpoint *endpoints;
    size_t endpoint_count;
    bool has_world; /* The scores are settled. */
    bool allows_clear_token;
    struct buffer token;
    struct edited *edited;
    int64_t timeout_ns, deadline_ns; /* The deadline is that of the step under way. */
    enum { DIAL_IDLE, DIAL_CONNECT, DIAL_AUTH, DIAL_INFO, DIAL_CATCH_UP, DIAL_READY } step;
    struct edited *awaited; /* In DIAL_CATCH_UP. */
    struct buffer question, answer;
    enum canplace_status status; /* Of a round that failed, with `message`. */
    char message[900];
};

/* Takes a zeroed dialer. On failure it has `status` and `message`, and every round fails alike. */
bool dialer_init(struct dialer *dialer, const struct canplace_options *options);
void dialer_deinit(struct dialer *dialer);
void dialer_look_up(struct dialer *dialer); /* Blocks. */

/* Starts or continues a round through the addresses. */
enum link_state dialer_advance(struct dialer *dialer);
/* While that waits: whether for the socket to be writable, rather than readable. */
bool dialer_wants_output(const struct dialer *dialer);
void dialer_hang_up(struct dialer *dialer);
/* Puts the present daemon behind the others for a while. */
void dialer_avoid(struct dialer *dialer);
/* Orders the addresses for this world. */
void dialer_set_world(struct dialer *dialer, struct name world);
/* Hangs up if another daemon now comes first. */
void dialer_reconsider(struct dialer *dialer);
/* For later connections too. False if the present one may not carry it. */
bool dialer_set_token(struct dialer *dialer, struct name token);
/* Finds or adds the world. nullptr means out of memory. */
struct edited *dialer_edited(struct dialer *dialer, struct name world);
