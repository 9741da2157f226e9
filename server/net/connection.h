/* connection.h: one client's socket, and what its loop shares with it. For the loop's own thread. */
#pragma once

#include <uv.h>

#include "server/net/counters.h"
#include "server/net/tls.h"
#include "server/rpc/writer.h"

enum { READ_BYTES = 64 << 10 };

/* What the connections of one loop have in common. Only one of them runs at a time. */
struct hub {
    uv_loop_t uv;
    uv_idle_t turns; /* Runs while a connection waits for its next turn. */
    struct service *service;
    unsigned index;
    atomic_size_t connection_count;
    struct connection *connections, *first_in_line, *last_in_line;
    bool stopping;
    void (*emptied)(struct hub *hub); /* Called when the last connection has gone, if stopping. */
    struct arena scratch;
    struct buffer output; /* Replies, gathered for one write. */
    struct buffer wire;   /* The same under TLS. */
    struct counters counters;
    struct recent recent;
    struct call call;
    char input[READ_BYTES];
};

/* A connected socket, counted in the budget. */
struct arrival {
    int socket;
    tls_stream *tls; /* Or nullptr. */
    bool own;        /* The daemon's own: it has every right and no deadline. */
    bool surplus;    /* Past the limit on connections. */
};

void arrival_deinit(struct arrival *arrival, struct budget *budget);

/* Takes over the arrival, which is already counted in the hub. */
void connection_open(struct hub *hub, struct arrival arrival);

struct hub *connection_hub(const struct connection *connection); /* Any thread may ask. */

/* Sends the replies of finished jobs, whose owners are connections of one hub. */
void connections_finish_jobs(struct jobs jobs);

/* To be called once a second. Closes those whose time is up. */
void connections_sweep(struct hub *hub);

/* Reads only what has arrived, and closes each once its replies have gone. */
void connections_wind_down(struct hub *hub);
/* Closes those that wait only for their clients. */
void connections_abort(struct hub *hub);
