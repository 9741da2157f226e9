#include "client/lib/client.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <time.h>

enum { MILLISECOND = 1000000, READ_BYTES = 16384 };

static int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static bool is_waiting(const struct canplace_client *client) {
    return client->settled_count < canplace_pending(client);
}

void transfer_restart_scan(struct canplace_client *client) {
    frame_init(&client->frame);
    client->frame.size_max = client->frame.items_left = SIZE_MAX / 2;
}

/* Closes the connection and settles every request that waits. */
static void lose(struct canplace_client *client, enum canplace_status status, const char *cause) {
    snprintf(client->loss_message, sizeof client->loss_message, "%s %s: %s",
             client->link.connected ? "no answer from" : "cannot connect to", client->link.address, cause);
    link_close(&client->link);
    while (is_waiting(client)) {
        struct pending *request = client_pending(client, client->settled_count++);
        request->loss =
            request->is_edit && request->end <= client->written ? CANPLACE_OUTCOME_UNKNOWN : status;
    }
    client->settled = client->written += buffer_size(&client->output);
    client->output.start = client->output.end;
    client->input.end = client->input.start + client->whole_input;
    client->deadline_ns = 0;
    client->batch_lost = client->batch_open;
    client->daemon_holds_parts = false;
    transfer_restart_scan(client);
}

static void lose_to_errno(struct canplace_client *client, int number) {
    char text[128];
    lose(client, CANPLACE_DISCONNECTED, strerror_r(number, text, sizeof text));
}

size_t transfer_read_envelope(const char *reply, size_t size, uint32_t *id) {
    const uint8_t *at = (const uint8_t *)reply;
    if (size < 5 || at[0] != 0x94 || at[1] != 1 || (at[2] >= 0x80 && (at[2] < 0xcc || at[2] > 0xcf)))
        return 0;
    size_t end = 2 + frame_header(at + 2, size - 2).size;
    *id = at[2] < 0x80 ? at[2] : 0;
    for (size_t i = 3; i < end; i++) *id = *id << 8 | at[i];
    return end;
}

/* Gives each whole reply to its request. False if the peer sent anything else. */
static bool settle_replies(struct canplace_client *client) {
    for (size_t size; (size = buffer_size(&client->input) - client->whole_input) > 0;) {
        const char *reply = client->input.data + client->input.end - size;
        if (!is_waiting(client) || (uint8_t)reply[0] != 0x94) return false;
        enum frame_state state = frame_scan(&client->frame, reply, size);
        if (state != FRAME_WHOLE) return state == FRAME_PARTIAL;
        struct pending *request = client_pending(client, client->settled_count);
        uint32_t id;
        if (!transfer_read_envelope(reply, client->frame.size, &id) || id != request->id) return false;
        client->whole_input += request->reply_size = client->frame.size;
        client->settled = request->end;
        client->settled_count++;
        if (request->is_batch) client->daemon_holds_parts = !request->is_edit;
        transfer_restart_scan(client);
    }
    return true;
}

/* Reads once. True if bytes came. */
static bool receive(struct canplace_client *client) {
    struct buffer *input = &client->input;
    if (!buffer_reserve(input, READ_BYTES)) {
        lose(client, CANPLACE_NO_MEMORY, "out of memory");
        return false;
    }
    ssize_t got = recv(client->link.socket, input->data + input->end, input->capacity - input->end, 0);
    if (got == 0) lose(client, CANPLACE_DISCONNECTED, "the connection was closed");
    if (got < 0 && errno != EAGAIN && errno != EINTR) lose_to_errno(client, errno);
    if (got <= 0) return false;
    input->end += got;
    client->deadline_ns = 0;
    client->last_reply_ns = now_ns();
    if (!settle_replies(client)) lose(client, CANPLACE_BAD_REPLY, "it does not speak canplace's protocol");
    return client->link.connected;
}

/* A daemon that left while nothing was asked of it need not fail the next request. */
static void drop_stale_link(struct canplace_client *client) {
    if (client->written != client->settled || client->daemon_holds_parts) return;
    if (now_ns() - client->last_reply_ns < MILLISECOND) return;
    if (link_is_stale(&client->link)) link_close(&client->link);
}

bool canplace_flush(struct canplace_client *client) {
    struct buffer *output = &client->output;
    if (buffer_size(output) == 0) return true;
    drop_stale_link(client);
    int state = link_connect(&client->link);
    if (state == EINPROGRESS) return false;
    if (state != 0) {
        lose_to_errno(client, state);
        return true;
    }
    ssize_t sent = send(client->link.socket, output->data + output->start, buffer_size(output), MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) {
        int failure = errno;
        while (receive(client)) continue; /* The daemon may have said why. */
        if (client->link.connected) lose_to_errno(client, failure);
    } else if (sent > 0) {
        if (is_waiting(client) && client->written < client_pending(client, client->settled_count)->end)
            client->deadline_ns = 0;
        output->start += sent;
        client->written += sent;
    }
    return buffer_size(output) == 0;
}

static void await(const struct canplace_client *client, short events, int64_t wait_ns) {
    int wait_ms = (int)((wait_ns + MILLISECOND - 1) / MILLISECOND);
    poll(&(struct pollfd){client->link.socket, events, 0}, 1, wait_ms);
}

int transfer_connect(struct canplace_client *client) {
    int64_t deadline = now_ns() + client->timeout_ns;
    int state;
    while ((state = link_connect(&client->link)) == EINPROGRESS) {
        int64_t left = deadline - now_ns();
        if (left <= 0) {
            link_close(&client->link);
            return ETIMEDOUT;
        }
        await(client, POLLOUT, left);
    }
    return state;
}

void transfer_until(struct canplace_client *client, size_t count, int wait_ms) {
    int64_t now = now_ns(), end = wait_ms < 0 ? INT64_MAX : now + (int64_t)wait_ms * MILLISECOND;
    do {
        bool flushed = canplace_flush(client);
        if (client->settled_count >= count) return;
        if (!client->deadline_ns) client->deadline_ns = now + client->timeout_ns;
        int64_t wake = client->deadline_ns < end ? client->deadline_ns : end;
        if (wake > now) await(client, flushed ? POLLIN : POLLIN | POLLOUT, wake - now);
        while (client->link.connected && client->settled_count < count && receive(client)) continue;
        if (client->settled_count >= count) return;
        now = now_ns();
        if (client->deadline_ns && now >= client->deadline_ns) lose(client, CANPLACE_TIMED_OUT, "timed out");
    } while (now < end && client->settled_count < count);
}
