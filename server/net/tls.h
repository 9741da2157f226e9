/* tls.h: TLS between buffers, through OpenSSL. It touches no socket. */
#pragma once

#include "proto/error.h"
#include "server/base/buffer.h"

typedef struct ssl_ctx_st tls_context;
typedef struct ssl_st tls_stream;

/* Reads a chain of certificates and its key, both PEM. The caller owns *out, which is nullptr on failure. */
[[nodiscard]] enum status tls_context_create(const char *chain_path, const char *key_path, tls_context **out,
                                             struct error *err);
void tls_context_destroy(tls_context *context); /* Accepts nullptr. Its streams go on. */

/* The daemon's side of one connection, for one thread at a time. nullptr means out of memory. */
tls_stream *tls_create(tls_context *context);
void tls_destroy(tls_stream *tls); /* Accepts nullptr. */

bool tls_is_established(const tls_stream *tls);

/* Each of these appends what must be sent to `wire`. */

enum tls_state { TLS_OPEN, TLS_ENDED, TLS_BROKEN };

/* Takes all the bytes that arrived, and appends what they say to `plain`. TLS_BROKEN sets *cause. */
enum tls_state tls_receive(tls_stream *tls, const char *bytes, size_t size, struct buffer *plain,
                           struct buffer *wire, const char **cause);
[[nodiscard]] bool tls_send(tls_stream *tls, const char *bytes, size_t size, struct buffer *wire);
void tls_end(tls_stream *tls, struct buffer *wire); /* Not after TLS_BROKEN. */
