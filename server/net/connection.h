/* connection.h: one client's socket, and what its loop shares with it. For the loop's own thread. */
#pragma once

#include <uv.h>

#include "server/rpc/writer.h"

enum { READ_BYTES = 64 << 10 };

/* What the connections of one loop have in common. Only one of them runs at a time. */
struct hub {
    uv_loop_t uv;
    const struct service *service;
    unsigned index;
    atomic_size_t connection_count;
    struct connection *connections;
    bool stopping;
    void (*emptied)(struct hub *hub); /* Called when the last connection has gone, if stopping. */
    struct arena scratch;
    struct buffer output; /* Replies, gathered for one write. */
    struct recent recent;
    struct call call;
    char input[READ_BYTES];
};

/* Takes over the socket, which is already counted. */
void connection_open(struct hub *hub, int socket);

struct hub *connection_hub(const struct connection *connection); /* Any thread may ask. */

/* Sends the replies of finished jobs, whose owners are connections of one hub. */
void connections_finish_jobs(struct jobs jobs);

/* Reads only what has arrived, and closes each once its replies have gone. */
void connections_wind_down(struct hub *hub);
/* Closes those that wait only for their clients. */
void connections_abort(struct hub *hub);
