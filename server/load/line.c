#include "server/load/line.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proto/frame.h"
#include "proto/importer_parts.h"

static enum status await(const struct line *line, short event, struct error *err) {
    struct pollfd events[] = {{line->socket, event, 0}, {line->cancel, POLLIN, 0}};
    if (poll(events, 2, -1) < 0 && errno != EINTR) return error_no_memory(err);
    return events[1].revents ? error_set(err, STATUS_UNAVAILABLE, "the load was called off") : STATUS_OK;
}

static bool is_broken(ssize_t count) {
    return count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR);
}

static enum status send_all(const struct line *line, const char *bytes, size_t size, struct error *err) {
    while (size) {
        enum status status = await(line, POLLOUT, err);
        if (status != STATUS_OK) return status;
        ssize_t count = send(line->socket, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (is_broken(count)) return error_set(err, STATUS_UNAVAILABLE, "the daemon stopped listening");
        bytes += count > 0 ? count : 0;
        size -= count > 0 ? count : 0;
    }
    return STATUS_OK;
}

static enum status receive_reply(struct line *line, struct error *err) {
    struct frame frame;
    frame_init(&frame);
    frame.size_max = frame.items_left = SIZE_MAX / 2;
    line->reply.size = 0;
    for (enum frame_state state = FRAME_PARTIAL; state != FRAME_WHOLE;) {
        enum status status = await(line, POLLIN, err);
        if (status != STATUS_OK) return status;
        char bytes[1 << 16];
        ssize_t count = recv(line->socket, bytes, sizeof bytes, MSG_DONTWAIT);
        if (is_broken(count) || state != FRAME_PARTIAL)
            return error_set(err, STATUS_UNAVAILABLE, "the daemon gave no answer");
        if (count < 0) continue;
        if (msgpack_sbuffer_write(&line->reply, bytes, count)) return error_no_memory(err);
        state = frame_scan(&frame, line->reply.data, line->reply.size);
    }
    return STATUS_OK;
}

static enum status read_failure(struct importer_bytes rest, struct error *err) {
    msgpack_unpacked failure;
    msgpack_unpacked_init(&failure);
    msgpack_unpack_next(&failure, rest.at, rest.size, nullptr);
    msgpack_object_array pair = importer_list(failure.data);
    struct name message = pair.size == 2 ? importer_text(pair.ptr[1]) : name_of("the daemon refused it");
    error_format(err, STATUS_BAD_REQUEST, "%.*s", NAME_ARGS(message));
    msgpack_unpacked_destroy(&failure);
    return STATUS_BAD_REQUEST;
}

enum status line_call(void *context, const char *method, struct importer_bytes arguments,
                      struct importer_bytes *result, struct error *err) {
    struct line *line = context;
    /* The request is [0, 1, method, [arguments]], and the reply [1, 1, failure, result]. */
    enum { FIXSTR = 0xa0, REPLY_HEAD_SIZE = 3 };
    char head[40];
    int size = snprintf(head, sizeof head, "\x94%c\x01%c%.31s\x91", 0, FIXSTR | (int)strlen(method), method);
    enum status status = send_all(line, head, size, err);
    if (status == STATUS_OK) status = send_all(line, arguments.at, arguments.size, err);
    if (status == STATUS_OK) status = receive_reply(line, err);
    if (status != STATUS_OK) return status;
    struct importer_bytes rest = {line->reply.data + REPLY_HEAD_SIZE, line->reply.size - REPLY_HEAD_SIZE};
    if ((uint8_t)*rest.at != FRAME_NIL) return read_failure(rest, err);
    *result = (struct importer_bytes){rest.at + 1, rest.size - 1};
    return STATUS_OK;
}

void line_deinit(struct line *line) {
    close(line->socket);
    msgpack_sbuffer_destroy(&line->reply);
}
