#include "server/net/listener.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static enum status resolve(const char *flag, const char *address, struct addrinfo **found,
                           struct error *err) {
    const char *colon = strrchr(address, ':'), *port = colon ? colon + 1 : "";
    if (colon == address || !*port || port[strspn(port, "0123456789")] || strtol(port, nullptr, 10) > 65535)
        return error_set(err, STATUS_BAD_REQUEST, "%s wants HOST:PORT, such as 127.0.0.1:7477, not '%s'",
                         flag, address);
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

bool address_of(int socket, bool peer, char text[ADDRESS_BYTES]) {
    struct sockaddr_storage end = {};
    socklen_t size = sizeof end;
    char host[ADDRESS_BYTES - 16], port[8];
    if ((peer ? getpeername : getsockname)(socket, (struct sockaddr *)&end, &size) ||
        end.ss_family == AF_UNIX ||
        getnameinfo((struct sockaddr *)&end, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV))
        return false;
    snprintf(text, ADDRESS_BYTES, end.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
    return true;
}

static bool bind_and_listen(struct listener *listener, const struct addrinfo *place) {
    /* Accepted sockets inherit these. A client that has vanished is found out in two minutes. */
    static const int options[][3] = {{SOL_SOCKET, SO_REUSEADDR, 1},    {IPPROTO_TCP, TCP_NODELAY, 1},
                                     {SOL_SOCKET, SO_KEEPALIVE, 1},    {IPPROTO_TCP, TCP_KEEPIDLE, 60},
                                     {IPPROTO_TCP, TCP_KEEPINTVL, 10}, {IPPROTO_TCP, TCP_KEEPCNT, 6}};
    listener->socket = socket(place->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener->socket < 0) return false;
    for (size_t i = 0; i < sizeof options / sizeof *options; i++)
        if (setsockopt(listener->socket, options[i][0], options[i][1], &options[i][2], sizeof(int)))
            return false;
    return !bind(listener->socket, place->ai_addr, place->ai_addrlen) &&
           !listen(listener->socket, SOMAXCONN) && address_of(listener->socket, false, listener->address);
}

enum status listener_init(struct listener *listener, const char *flag, const char *address, bool anywhere,
                          struct error *err) {
    struct addrinfo *found;
    listener->socket = -1;
    TRY(resolve(flag, address, &found, err));
    /* Where a name such as localhost has both kinds of address, more clients look for it on IPv4. */
    const struct addrinfo *place = found;
    for (const struct addrinfo *other = found->ai_next; other; other = other->ai_next)
        if (place->ai_family != AF_INET && other->ai_family == AF_INET) place = other;
    enum status status = STATUS_OK;
    if (!anywhere && !is_loopback(place->ai_addr))
        status =
            error_set(err, STATUS_BAD_REQUEST, "'%s' is not on loopback: that needs --token-file", address);
    else if (!bind_and_listen(listener, place))
        status = error_set(err, STATUS_UNAVAILABLE, "cannot listen on '%s': %s", address, strerror(errno));
    freeaddrinfo(found);
    if (status != STATUS_OK && listener->socket >= 0) close(listener->socket);
    if (status != STATUS_OK) listener->socket = -1;
    return status;
}

int listener_accept(const struct listener *listener) {
    return accept4(listener->socket, nullptr, nullptr, SOCK_CLOEXEC);
}
