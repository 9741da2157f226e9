#include "client/lib/link.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

bool endpoint_init(struct endpoint *endpoint, const char *address, size_t size) {
    if (size >= ADDRESS_BYTES) return false;
    address = memcpy(endpoint->address, address, size);
    endpoint->tls = strncasecmp(address, "tls://", 6) == 0;
    const char *host = address + 6 * endpoint->tls, *colon = strrchr(host, ':');
    if (!colon || colon == host || strpbrk(host, "/ ")) return false;
    bool bracketed = host[0] == '[' && colon[-1] == ']';
    memcpy(endpoint->host, host + bracketed, colon - host - 2 * bracketed);
    long port = strtol(colon + 1, nullptr, 10);
    snprintf(endpoint->port, sizeof endpoint->port, "%hu", (unsigned short)port);
    return strspn(colon + 1, "0123456789") == strlen(colon + 1) && port > 0 && port < 65536;
}

static int resolve(const struct endpoint *endpoint, struct addrinfo **peers) {
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    return getaddrinfo(endpoint->host, endpoint->port, &hints, peers);
}

static void adopt(struct endpoint *endpoint, struct addrinfo *peers) {
    if (!peers) return;
    if (endpoint->peers) freeaddrinfo(endpoint->peers);
    endpoint->peers = peers;
}

void endpoint_look_up(struct endpoint *endpoint) {
    struct addrinfo *peers;
    int failure = resolve(endpoint, &peers);
    endpoint->look_up_failure = gai_strerror(failure);
    if (!failure) adopt(endpoint, peers);
}

static void *refresh(void *endpoint) {
    struct addrinfo *peers;
    return resolve(endpoint, &peers) ? nullptr : peers;
}

void endpoint_refresh(struct endpoint *endpoint) {
    if (endpoint->refreshing || endpoint->refreshed == time(nullptr)) return;
    endpoint->refreshed = time(nullptr);
    endpoint->refreshing = pthread_create(&endpoint->refresher, nullptr, refresh, endpoint) == 0;
}

static void finish_refresh(struct endpoint *endpoint, bool wait) {
    void *peers;
    if (!endpoint->refreshing || (wait ? pthread_join : pthread_tryjoin_np)(endpoint->refresher, &peers))
        return;
    endpoint->refreshing = false;
    adopt(endpoint, peers);
}

void endpoint_deinit(struct endpoint *endpoint) {
    finish_refresh(endpoint, true);
    if (endpoint->peers) freeaddrinfo(endpoint->peers);
}

static enum link_state fail(struct link *link, const char *cause) {
    snprintf(link->cause, sizeof link->cause, "%s", cause);
    return LINK_FAILED;
}

static enum link_state fail_errno(struct link *link, int number) {
    char text[128];
    return fail(link, number ? strerror_r(number, text, sizeof text) : "the connection was closed");
}

static ssize_t outcome(struct link *link, ssize_t moved) {
    if (moved > 0) return moved;
    if (moved < 0 && (errno == EAGAIN || errno == EINTR)) return 0;
    fail_errno(link, moved ? errno : 0);
    return -1;
}

static ssize_t send_plain(struct link *link, const char *bytes, size_t size) {
    return outcome(link, send(link->socket, bytes, size, MSG_NOSIGNAL));
}

static ssize_t receive_plain(struct link *link, char *bytes, size_t size) {
    if (!link->stamps_arrivals) return outcome(link, recv(link->socket, bytes, size, 0));
    struct timespec stamp;
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof stamp)];
    struct msghdr message = {.msg_iov = &(struct iovec){bytes, size},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    ssize_t got = outcome(link, recvmsg(link->socket, &message, 0));
    if (got <= 0) return got;
    if (message.msg_controllen) memcpy(&stamp, CMSG_DATA((struct cmsghdr *)control), sizeof stamp);
    else clock_gettime(CLOCK_REALTIME, &stamp);
    link->arrival_ns = stamp.tv_sec * INT64_C(1000000000) + stamp.tv_nsec;
    return got;
}

/* TLS goes through those two, since OpenSSL's own socket transport raises SIGPIPE. */

static int transported(BIO *bio, ssize_t moved, int direction) {
    BIO_clear_retry_flags(bio);
    if (moved == 0) BIO_set_flags(bio, BIO_FLAGS_SHOULD_RETRY | direction);
    return moved > 0 ? (int)moved : -1;
}

static int transport_write(BIO *bio, const char *bytes, int size) {
    return transported(bio, send_plain(BIO_get_data(bio), bytes, size), BIO_FLAGS_WRITE);
}

static int transport_read(BIO *bio, char *bytes, int size) {
    return transported(bio, receive_plain(BIO_get_data(bio), bytes, size), BIO_FLAGS_READ);
}

static long transport_control(BIO *, int command, long, void *) { return command == BIO_CTRL_FLUSH; }

static enum link_state fail_tls(struct link *link) {
    long verdict = link->tls ? SSL_get_verify_result(link->tls) : X509_V_OK;
    unsigned long error = ERR_peek_error();
    const char *reason = ERR_reason_error_string(error);
    ERR_clear_error();
    if (verdict == X509_V_OK && ERR_SYSTEM_ERROR(error)) return fail_errno(link, ERR_GET_REASON(error));
    if (verdict != X509_V_OK) reason = X509_verify_cert_error_string(verdict);
    snprintf(link->cause, sizeof link->cause, "TLS: %s", reason ? reason : "it failed");
    return LINK_FAILED;
}

bool link_prepare_tls(struct link *link, const char *ca_file) {
    ERR_clear_error();
    SSL_CTX *context = link->tls_context = SSL_CTX_new(TLS_client_method());
    BIO_METHOD *transport = link->tls_transport = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "canplace");
    if (!context || !transport ||
        !(ca_file ? SSL_CTX_load_verify_file(context, ca_file) : SSL_CTX_set_default_verify_paths(context)))
        return fail_tls(link) == LINK_DONE;
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    bool is_strict = SSL_CTX_get_min_proto_version(context) >= TLS1_2_VERSION; /* By the system's policy. */
    return (is_strict || SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION)) &&
           BIO_meth_set_write(transport, transport_write) && BIO_meth_set_read(transport, transport_read) &&
           BIO_meth_set_ctrl(transport, transport_control);
}

static bool start_tls(struct link *link) {
    const char *host = link->endpoint->host;
    BIO *bio = (link->tls = SSL_new(link->tls_context)) ? BIO_new(link->tls_transport) : nullptr;
    if (!bio) return false;
    BIO_set_data(bio, link);
    SSL_set_bio(link->tls, bio, bio);
    return X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(link->tls), host) ||
           (SSL_set1_host(link->tls, host) && SSL_set_tlsext_host_name(link->tls, host));
}

/* As link_send, for what a TLS call returned. */
static ssize_t tls_outcome(struct link *link, int result) {
    int error = SSL_get_error(link->tls, result);
    link->wants_input = error == SSL_ERROR_WANT_READ;
    if (result > 0) return result;
    if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE) return 0;
    if (error == SSL_ERROR_ZERO_RETURN) fail_errno(link, 0);
    else if (error != SSL_ERROR_SYSCALL) fail_tls(link); /* Else the transport has said why. */
    return -1;
}

ssize_t link_send(struct link *link, const char *bytes, size_t size) {
    if (!link->tls) return send_plain(link, bytes, size);
    size_t sent = 0;
    ssize_t part = 1;
    for (ERR_clear_error(); sent < size && part > 0; sent += part > 0 ? part : 0) /* A record at a time. */
        part = tls_outcome(link,
                           SSL_write(link->tls, bytes + sent, size - sent < INT_MAX ? size - sent : INT_MAX));
    return sent ? (ssize_t)sent : part;
}

ssize_t link_receive(struct link *link, char *bytes, size_t size) {
    if (!link->tls) return receive_plain(link, bytes, size);
    ERR_clear_error();
    return tls_outcome(link, SSL_read(link->tls, bytes, size < INT_MAX ? size : INT_MAX));
}

static bool is_loopback(const struct addrinfo *peer) {
    if (peer->ai_family == AF_INET)
        return ntohl(((const struct sockaddr_in *)peer->ai_addr)->sin_addr.s_addr) >> 24 == 127;
    const struct in6_addr *address = &((const struct sockaddr_in6 *)peer->ai_addr)->sin6_addr;
    return IN6_IS_ADDR_LOOPBACK(address) || (IN6_IS_ADDR_V4MAPPED(address) && address->s6_addr[12] == 127);
}

static enum link_state progress(struct link *link) {
    if (!link->tls) {
        if (poll(&(struct pollfd){link->socket, POLLOUT, 0}, 1, 0) < 1) return LINK_WAITING;
        int failure;
        if (getsockopt(link->socket, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure}))
            failure = errno;
        if (failure) return fail_errno(link, failure);
        if (!link->endpoint->tls) return LINK_DONE;
        if (!start_tls(link)) return fail_tls(link);
    }
    ERR_clear_error();
    ssize_t shaken = tls_outcome(link, SSL_connect(link->tls));
    if (shaken < 0 && strncmp(link->cause, "TLS", 3) != 0)
        return fail(link, "TLS: the handshake was broken off");
    return shaken > 0 ? LINK_DONE : shaken == 0 ? LINK_WAITING : LINK_FAILED;
}

static enum link_state try_next_peer(struct link *link) {
    const struct addrinfo *peer = link->next_peer;
    link->next_peer = peer->ai_next;
    link->is_private = link->endpoint->tls || is_loopback(peer);
    if (link->must_be_private && !link->is_private) {
        fail(link, NOT_PRIVATE);
        return LINK_REFUSED;
    }
    link->socket = socket(peer->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (link->socket < 0) return fail_errno(link, errno);
    setsockopt(link->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (link->stamps_arrivals) setsockopt(link->socket, SOL_SOCKET, SO_TIMESTAMPNS, &(int){1}, sizeof(int));
    if (connect(link->socket, peer->ai_addr, peer->ai_addrlen) && errno != EINPROGRESS)
        return fail_errno(link, errno);
    return progress(link);
}

enum link_state link_connect(struct link *link) {
    if (link->connected) return LINK_DONE;
    if (link->socket < 0) {
        finish_refresh(link->endpoint, false);
        link->next_peer = link->endpoint->peers;
    }
    enum link_state state = link->socket < 0 ? fail(link, link->endpoint->look_up_failure) : progress(link);
    while (state >= LINK_FAILED) {
        bool is_last =
            !link->next_peer || link->tls; /* A host has one certificate, whichever way it is reached. */
        link_close(link);
        if (is_last) break;
        state = try_next_peer(link);
    }
    link->connected = state == LINK_DONE;
    return state;
}

void link_close(struct link *link) {
    SSL_free(link->tls);
    if (link->socket >= 0) close(link->socket);
    link->tls = nullptr;
    link->socket = -1;
    link->connected = link->wants_input = false;
}

void link_deinit(struct link *link) {
    link_close(link);
    SSL_CTX_free(link->tls_context);
    BIO_meth_free(link->tls_transport);
}
