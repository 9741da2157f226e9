#include "server/net/connection_parts.h"

enum { PIECE_BYTES = 256 << 10, KEPT_BYTES_MAX = 4 << 20 };

struct write {
    uv_write_t request;
    size_t size;
    char bytes[];
};

static void on_written(uv_write_t *request, int status) {
    struct connection *connection = request->handle->data;
    connection->queued_bytes -= ((struct write *)request)->size;
    connection->progress++;
    free(request);
    connection_charge(connection);
    if (status < 0) connection_close(connection);
    else if (!connection->reading) connection_proceed(connection);
}

static bool queue(struct connection *connection, const char *bytes, size_t size) {
    struct write *write = malloc(sizeof *write + size);
    if (!write) return false;
    uv_buf_t copy = {.base = memcpy(write->bytes, bytes, size), .len = write->size = size};
    if (uv_write(&write->request, stream_of(connection), &copy, 1, on_written) < 0) {
        free(write);
        return false;
    }
    connection->queued_bytes += size;
    return true;
}

static void write_out(struct connection *connection, const char *bytes, size_t size) {
    if (connection->closing || size == 0) return;
    int sent = uv_try_write(stream_of(connection), &(uv_buf_t){.base = (char *)bytes, .len = size}, 1);
    if (sent == UV_EAGAIN) sent = 0;
    if (sent < 0 || ((size_t)sent < size && !queue(connection, bytes + sent, size - sent)))
        connection_close(connection);
}

/* With a gap in the replies, the connection cannot go on. */
static void close_if_failed(struct connection *connection, const struct buffer *out) {
    if (!out->failed) return;
    connection_drop(connection, DROP_MEMORY, "out of memory");
    connection_close(connection);
}

static void empty(struct buffer *out) {
    if (out->capacity > KEPT_BYTES_MAX) buffer_deinit(out);
    buffer_cut(out, 0);
}

void connection_flush_wire(struct connection *connection) {
    struct buffer *wire = &connection->hub->wire;
    close_if_failed(connection, wire);
    write_out(connection, wire->data, wire->size);
    empty(wire);
}

static void send_plain(struct connection *connection, const char *bytes, size_t size) {
    if (!connection->arrival.tls) {
        write_out(connection, bytes, size);
    } else if (!connection->closing && size > 0) {
        if (!tls_send(connection->arrival.tls, bytes, size, &connection->hub->wire))
            connection_close(connection);
        connection_flush_wire(connection);
    }
}

void connection_flush(struct connection *connection) {
    struct buffer *output = &connection->hub->output;
    close_if_failed(connection, output);
    send_plain(connection, output->data, output->size);
    empty(output);
}

bool connection_send_backlog(struct connection *connection) {
    if (connection->queued_bytes > 0) return false;
    size_t left = connection->backlog.size - connection->backlog_sent;
    size_t size = left < PIECE_BYTES ? left : PIECE_BYTES;
    send_plain(connection, connection->backlog.data + connection->backlog_sent, size);
    connection->backlog_sent += size;
    connection->progress++;
    if (size == left) {
        buffer_deinit(&connection->backlog);
        connection->backlog_sent = 0;
    } else if (connection->queued_bytes == 0) {
        connection_defer(connection);
    }
    return size == left;
}
