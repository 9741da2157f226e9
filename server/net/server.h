/* server.h: the running daemon: its store, its writer and its loops. */
#pragma once

#include <stdbool.h>

#include "proto/error.h"

struct server;

/* Reads the store in `folder`, unless that is NULL, and starts the threads. The caller owns *out, which is
 * NULL on failure. */
MUST_USE enum status server_create(const char *folder, unsigned loop_count, unsigned core_count,
                                   struct server **out, struct error *err);

/* Answers the requests that have arrived, then stops. Accepts NULL. */
void server_destroy(struct server *server);

/* Any thread may call these. The first takes over a connected socket, on failure too. The second returns a
 * blocking socket whose other end is served, or -1; its argument is the server. */
bool server_adopt(struct server *server, int socket);
int server_connect(void *server);
