#include "client/lib/link.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

bool link_split_address(const char *address, char host[static 300], const char **port) {
    const char *colon = strrchr(address, ':');
    if (!colon || colon == address || strlen(address) >= 300) return false;
    bool bracketed = address[0] == '[' && colon[-1] == ']';
    snprintf(host, 300, "%.*s", (int)(colon - address) - 2 * bracketed, address + bracketed);
    *port = colon + 1;
    long number = strtol(*port, NULL, 10);
    return strspn(*port, "0123456789") == strlen(*port) && number > 0 && number < 65536;
}

const char *link_look_up(struct link *link) {
    char host[300];
    const char *port;
    if (!link_split_address(link->address, host, &port)) return "an address has the form HOST:PORT";
    struct addrinfo *peers, hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int failure = getaddrinfo(host, port, &hints, &peers);
    if (failure) return gai_strerror(failure);
    if (link->peers) freeaddrinfo(link->peers);
    link->peers = link->next_peer = peers;
    return NULL;
}

static int try_next_peer(struct link *link) {
    const struct addrinfo *peer = link->next_peer;
    link->next_peer = peer->ai_next;
    link->socket = socket(peer->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (link->socket < 0) return errno;
    setsockopt(link->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return connect(link->socket, peer->ai_addr, peer->ai_addrlen) ? errno : 0;
}

static int progress(const struct link *link) {
    if (poll(&(struct pollfd){link->socket, POLLOUT, 0}, 1, 0) < 1) return EINPROGRESS;
    int failure;
    return getsockopt(link->socket, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure}) ? errno
                                                                                                  : failure;
}

int link_connect(struct link *link) {
    if (link->connected) return 0;
    if (link->socket < 0) link->next_peer = link->peers;
    int state = link->socket < 0 ? EDESTADDRREQ : progress(link);
    while (state != 0 && state != EINPROGRESS) {
        link_close(link);
        if (!link->next_peer) break;
        state = try_next_peer(link);
        if (state == EINPROGRESS) state = progress(link);
    }
    link->connected = state == 0;
    return state;
}

bool link_is_stale(const struct link *link) {
    return link->connected && (recv(link->socket, &(char){0}, 1, MSG_PEEK) >= 0 || errno != EAGAIN);
}

void link_close(struct link *link) {
    if (link->socket >= 0) close(link->socket);
    link->socket = -1;
    link->connected = false;
}

void link_deinit(struct link *link) {
    link_close(link);
    if (link->peers) freeaddrinfo(link->peers);
}
