/* link.h: one socket that connects without blocking, to each address of a host in turn. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct addrinfo;

struct link {
    char address[300];
    struct addrinfo *peers, *next_peer;
    int socket; /* -1 while closed. */
    bool connected;
};

/* Splits the address into a host and a port. False if it has another form. */
bool link_split_address(const char *address, char host[static 300], const char **port);
/* Blocks. Returns NULL, or what failed; the last good answer is then kept. */
const char *link_look_up(struct link *link);
/* Starts or continues connecting. Returns 0 once connected, EINPROGRESS, or the errno of the last peer. */
int link_connect(struct link *link);
/* Whether the peer has closed a connection on which it owes nothing. */
bool link_is_stale(const struct link *link);
void link_close(struct link *link);
void link_deinit(struct link *link);
