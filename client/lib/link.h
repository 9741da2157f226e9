/* link.h: one socket, plain or under TLS, that connects without blocking to each address of a host in turn.
 */
#pragma once

#include <openssl/types.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/types.h>

enum { ADDRESS_BYTES = 300 };

/* A daemon. */
struct endpoint {
    char address[ADDRESS_BYTES], host[ADDRESS_BYTES], port[8];
    bool tls;
    struct addrinfo *peers;
    const char *look_up_failure;
    bool refreshing; /* A thread is looking it up again. */
    pthread_t refresher;
    time_t refreshed;
    uint64_t score;           /* For the client's world. */
    int64_t avoided_until_ns; /* Since it failed. */
    bool tried;               /* In this round of connecting. */
};

struct link {
    struct endpoint *endpoint;
    struct addrinfo *next_peer;
    int socket; /* -1 while closed. */
    bool connected;
    bool wants_input; /* What the TLS handshake waits for. */
    bool is_private;  /* Under TLS, or on loopback. */
    bool must_be_private, stamps_arrivals;
    int64_t arrival_ns;
    SSL_CTX *tls_context;
    struct bio_method_st *tls_transport;
    SSL *tls;
    char cause[200]; /* Of the last failure. */
};

enum link_state { LINK_DONE, LINK_WAITING, LINK_FAILED, LINK_REFUSED };

#define NOT_PRIVATE "the token would cross the network in the clear; use a tls:// address, or allow that"

/* Reads [tls://]HOST:PORT. False if it has another form. */
bool endpoint_init(struct endpoint *endpoint, const char *address, size_t size);
/* Blocks. After a failure the last good answer is kept. */
void endpoint_look_up(struct endpoint *endpoint);
/* The same aside, for a later connection: a host that failed may have moved. */
void endpoint_refresh(struct endpoint *endpoint);
void endpoint_deinit(struct endpoint *endpoint);

/* Needed before a TLS endpoint is dialled. nullptr trusts the system's roots. */
bool link_prepare_tls(struct link *link, const char *ca_file);
/* Starts or continues connecting to `link->endpoint`. LINK_REFUSED: it is not private, and was not dialled.
 */
enum link_state link_connect(struct link *link);
/* These return the bytes moved, 0 if that would block, or -1 for a failure or the connection's end. */
ssize_t link_send(struct link *link, const char *bytes, size_t size);
ssize_t link_receive(struct link *link, char *bytes, size_t size);
void link_close(struct link *link);
void link_deinit(struct link *link);
