/* listener.h: the socket that clients connect to. */
#pragma once

#include <netdb.h>

#include "proto/error.h"

enum { ADDRESS_BYTES = 96 };

/* Writes HOST:PORT of a socket's own end, or of its peer. False if it has none. */
bool address_of(int socket, bool peer, char text[ADDRESS_BYTES]);

struct listener {
    int socket;
    char address[ADDRESS_BYTES]; /* HOST:PORT, with the port that was really bound. */
};

/* Listens on HOST:PORT or [IPV6]:PORT, which `flag` gave, and which must be on loopback unless `anywhere`.
 * Port 0 takes a free one. Clients wait in the kernel's queue until they are accepted. */
[[nodiscard]] enum status listener_init(struct listener *listener, const char *flag, const char *address,
                                        bool anywhere, struct error *err);

/* The next client's socket, or -1 with errno set: EAGAIN if none is waiting. */
int listener_accept(const struct listener *listener);
