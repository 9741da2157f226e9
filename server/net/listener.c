#include "server/net/listener.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static enum status resolve(const char *address, struct addrinfo **found, struct error *err) {
    const char *colon = strrchr(address, ':'), *port = colon ? colon + 1 : "";
    if (colon == address || !*port || port[strspn(port, "0123456789")] || strtol(port, NULL, 10) > 65535)
        return error_set(err, STATUS_BAD_REQUEST,
                         "--listen wants HOST:PORT, such as 127.0.0.1:7477, not '%s'", address);
    int brackets = address[0] == '[' && colon[-1] == ']';
    char host[NI_MAXHOST];
    snprintf(host, sizeof host, "%.*s", (int)(colon - address) - 2 * brackets, address + brackets);
    int code = getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, found);
    if (code != 0)
        return error_set(err, STATUS_BAD_REQUEST, "cannot listen on '%s': %s", address, gai_strerror(code));
    return STATUS_OK;
}

static bool is_loopback(const struct sockaddr *address) {
    if (address->sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

static bool bind_and_listen(struct listener *listener, const struct addrinfo *place) {
    listener->socket = socket(place->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    char host[NI_MAXHOST], port[NI_MAXSERV];
    /* Accepted sockets inherit the last two options. */
    if (listener->socket < 0 ||
        setsockopt(listener->socket, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        setsockopt(listener->socket, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int)) ||
        setsockopt(listener->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) ||
        bind(listener->socket, place->ai_addr, place->ai_addrlen) || listen(listener->socket, SOMAXCONN) ||
        getsockname(listener->socket, (struct sockaddr *)&bound, &size) ||
        getnameinfo((struct sockaddr *)&bound, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV))
        return false;
    snprintf(listener->address, sizeof listener->address, place->ai_family == AF_INET6 ? "[%s]:%s" : "%s:%s",
             host, port);
    return true;
}

enum status listener_init(struct listener *listener, const char *address, struct error *err) {
    struct addrinfo *found;
    listener->socket = -1;
    TRY(resolve(address, &found, err));
    /* Where a name such as localhost has both kinds of address, more clients look for it on IPv4. */
    const struct addrinfo *place = found;
    for (const struct addrinfo *other = found->ai_next; other; other = other->ai_next)
        if (place->ai_family != AF_INET && other->ai_family == AF_INET) place = other;
    enum status status = STATUS_OK;
    if (!is_loopback(place->ai_addr))
        status = error_set(err, STATUS_BAD_REQUEST,
                           "'%s' is not on loopback: that needs --token-file, which this version does not "
                           "have; listen on 127.0.0.1",
                           address);
    else if (!bind_and_listen(listener, place))
        status = error_set(err, STATUS_UNAVAILABLE, "cannot listen on '%s': %s", address, strerror(errno));
    freeaddrinfo(found);
    return status;
}

int listener_accept(const struct listener *listener) {
    return accept4(listener->socket, NULL, NULL, SOCK_CLOEXEC);
}
