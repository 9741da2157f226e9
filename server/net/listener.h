/* listener.h: the socket that clients connect to. */
#pragma once

#include <netdb.h>

#include "proto/error.h"

struct listener {
    int socket;
    char address[NI_MAXHOST + NI_MAXSERV + 4]; /* HOST:PORT, with the port that was really bound. */
};

/* Listens on HOST:PORT or [IPV6]:PORT, which must be on loopback. Port 0 takes a free one. Clients wait in
 * the kernel's queue until they are accepted. */
MUST_USE enum status listener_init(struct listener *listener, const char *address, struct error *err);

/* The next client's socket, or -1 with errno set: EAGAIN if none is waiting. */
int listener_accept(const struct listener *listener);
