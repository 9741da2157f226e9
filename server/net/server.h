/* server.h: the running daemon: its store, its writer and its loops. */
#pragma once

#include "server/net/tls.h"
#include "server/rpc/service.h"

struct counters;
struct server;

/* So many connections past the limit stay open long enough to be told so. */
enum { SURPLUS_MAX = 64 };

/* Opens the store in `folder`, which may also be a checked URL or nullptr, and starts the threads. The caller
 * owns *out, which is nullptr on failure. */
[[nodiscard]] enum status server_create(const char *folder, unsigned loop_count, unsigned core_count,
                                        struct server **out, struct error *err);

/* Answers the requests that have arrived, then stops. Accepts nullptr. */
void server_destroy(struct server *server);

/* It starts without tokens or limits: set those here before the first connection. Snapshots have one more
 * reader than there are loops, for the metrics. */
struct service *server_service(struct server *server);

/* Any thread may call the rest. */

/* Takes over a client's socket, on failure too. `tls` may be nullptr. */
void server_adopt(struct server *server, int socket, tls_context *tls);

/* A blocking socket whose other end is served with every right, or -1. Its argument is the server. */
int server_connect(void *server);

void server_count(const struct server *server, struct counters *sum); /* Adds to `sum`. */
bool server_is_stuck(const struct server *server);
