#include "server/net/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

/* What a stream reads and writes during one call. A memory BIO would keep 64 KiB for each connection. */
struct ends {
    const char *bytes;
    size_t size;
    struct buffer *wire;
};

static BIO_METHOD *ends_method;

static int read_ends(BIO *bio, char *room, size_t size, size_t *taken) {
    struct ends *ends = BIO_get_data(bio);
    BIO_clear_retry_flags(bio);
    *taken = size < ends->size ? size : ends->size;
    if (*taken == 0) {
        BIO_set_retry_read(bio);
        return 0;
    }
    memcpy(room, ends->bytes, *taken);
    ends->bytes += *taken;
    ends->size -= *taken;
    return 1;
}

static int write_ends(BIO *bio, const char *bytes, size_t size, size_t *taken) {
    struct ends *ends = BIO_get_data(bio);
    BIO_clear_retry_flags(bio);
    buffer_append(ends->wire, bytes, *taken = size);
    return !ends->wire->failed;
}

static long control_ends(BIO *, int command, long, void *) { return command == BIO_CTRL_FLUSH; }

static const char *take_cause() {
    unsigned long code = ERR_peek_error();
    ERR_clear_error();
    const char *cause =
        ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
    return cause ? cause : "out of memory";
}

static enum status configure(SSL_CTX *context, const char *chain_path, const char *key_path,
                             struct error *err) {
    if (SSL_CTX_get_min_proto_version(context) < TLS1_2_VERSION)
        SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    /* Connections last long, so resuming them would save nothing. */
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_default_passwd_cb_userdata(context, ""); /* Never ask at the terminal. */
    if (SSL_CTX_use_certificate_chain_file(context, chain_path) != 1)
        return error_set(err, STATUS_BAD_REQUEST, "--tls-cert '%s': %s; it wants certificates in PEM",
                         chain_path, take_cause());
    if (SSL_CTX_use_PrivateKey_file(context, key_path, SSL_FILETYPE_PEM) != 1 ||
        SSL_CTX_check_private_key(context) != 1)
        return error_set(err, STATUS_BAD_REQUEST,
                         "--tls-key '%s': %s; it wants the certificate's key in PEM, without a passphrase",
                         key_path, take_cause());
    return STATUS_OK;
}

enum status tls_context_create(const char *chain_path, const char *key_path, tls_context **out,
                               struct error *err) {
    if (!ends_method && (ends_method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "ends"))) {
        BIO_meth_set_read_ex(ends_method, read_ends);
        BIO_meth_set_write_ex(ends_method, write_ends);
        BIO_meth_set_ctrl(ends_method, control_ends);
    }
    ERR_clear_error();
    *out = ends_method ? SSL_CTX_new(TLS_server_method()) : nullptr;
    if (!*out) return error_set(err, STATUS_UNAVAILABLE, "cannot start TLS: %s", take_cause());
    if (configure(*out, chain_path, key_path, err) == STATUS_OK) return STATUS_OK;
    SSL_CTX_free(*out);
    *out = nullptr;
    return err->status;
}

void tls_context_destroy(tls_context *context) { SSL_CTX_free(context); }

tls_stream *tls_create(tls_context *context) {
    SSL *tls = SSL_new(context);
    BIO *bio = tls ? BIO_new(ends_method) : nullptr;
    if (!bio) {
        SSL_free(tls);
        return nullptr;
    }
    BIO_set_init(bio, 1);
    SSL_set_bio(tls, bio, bio);
    SSL_set_accept_state(tls);
    return tls;
}

void tls_destroy(tls_stream *tls) { SSL_free(tls); }

bool tls_is_established(const tls_stream *tls) { return SSL_is_init_finished(tls); }

/* SSL_get_error needs the thread's queue of errors to have been empty. */
static void attach(SSL *tls, struct ends *ends) {
    ERR_clear_error();
    BIO_set_data(SSL_get_rbio(tls), ends);
}

enum tls_state tls_receive(tls_stream *tls, const char *bytes, size_t size, struct buffer *plain,
                           struct buffer *wire, const char **cause) {
    attach(tls, &(struct ends){bytes, size, wire});
    char record[SSL3_RT_MAX_PLAIN_LENGTH];
    for (size_t count; SSL_read_ex(tls, record, sizeof record, &count);) buffer_append(plain, record, count);
    int why = SSL_get_error(tls, 0);
    if (!plain->failed && why == SSL_ERROR_WANT_READ) return TLS_OPEN;
    if (!plain->failed && why == SSL_ERROR_ZERO_RETURN) return TLS_ENDED;
    *cause = take_cause();
    return TLS_BROKEN;
}

bool tls_send(tls_stream *tls, const char *bytes, size_t size, struct buffer *wire) {
    attach(tls, &(struct ends){.wire = wire});
    return SSL_write_ex(tls, bytes, size, &size);
}

void tls_end(tls_stream *tls, struct buffer *wire) {
    attach(tls, &(struct ends){.wire = wire});
    if (tls_is_established(tls)) SSL_shutdown(tls);
}
