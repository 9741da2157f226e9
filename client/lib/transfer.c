#include "client/lib/client.h"

#include <poll.h>
#include <stdio.h>

static bool is_waiting(const struct canplace_client *client) {
    return client->settled_count < canplace_pending(client);
}

void transfer_restart_scan(struct canplace_client *client) {
    frame_init(&client->frame);
    client->frame.size_max = client->frame.items_left = SIZE_MAX / 2;
}

static bool is_connected(const struct canplace_client *client) { return client->dialer.step == DIAL_READY; }

/* Closes the connection and settles every request that waits. */
static void lose(struct canplace_client *client, enum canplace_status status, const char *cause) {
    struct dialer *dialer = &client->dialer;
    if (is_connected(client)) {
        snprintf(client->loss_message, sizeof client->loss_message, "no answer from %s: %s",
                 dialer->link.endpoint->address, cause);
        dialer_avoid(dialer);
    } else {
        snprintf(client->loss_message, sizeof client->loss_message, "%s", dialer->message);
    }
    dialer_hang_up(dialer);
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

/* Tells the dialer what bears on its next choice. */
static void heed(struct canplace_client *client, const struct pending *request,
                 const struct envelope *reply) {
    if (reply->failed) {
        if (name_equal(peek_error(reply->body, 0), name_of("unavailable"))) dialer_avoid(&client->dialer);
    } else if (request->deletes_world) {
        request->world->revision = 0;
    } else if (request->world &&
               peek_integer(peek_field(reply->body, "revision"), &request->world->revision)) {
        request->world->at_ns = client->last_reply_ns;
    }
}

/* Gives each whole reply to its request. False if the peer sent anything else. */
static bool settle_replies(struct canplace_client *client) {
    for (size_t size; (size = buffer_size(&client->input) - client->whole_input) > 0;) {
        const char *reply = client->input.data + client->input.end - size;
        if (!is_waiting(client) || (uint8_t)reply[0] != 0x94) return false;
        enum frame_state state = frame_scan(&client->frame, reply, size);
        if (state != FRAME_WHOLE) return state == FRAME_PARTIAL;
        struct pending *request = client_pending(client, client->settled_count);
        struct envelope envelope;
        if (!peek_reply(reply, client->frame.size, &envelope) || envelope.id != request->id) return false;
        heed(client, request, &envelope);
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
    struct link *link = &client->dialer.link;
    ssize_t got = link_receive(link, input->data + input->end, input->capacity - input->end);
    if (got < 0) lose(client, CANPLACE_DISCONNECTED, link->cause);
    if (got <= 0) return false;
    input->end += got;
    client->deadline_ns = 0;
    client->last_reply_ns = now_ns();
    if (!settle_replies(client)) lose(client, CANPLACE_BAD_REPLY, "it does not speak canplace's protocol");
    return is_connected(client);
}

/* A daemon that left while nothing was asked of it need not fail the next request. */
static void drop_stale_link(struct canplace_client *client) {
    if (!is_connected(client) || client->written != client->settled || client->daemon_holds_parts) return;
    if (now_ns() - client->last_reply_ns < MILLISECOND) return;
    if (link_receive(&client->dialer.link, &(char){}, 1) == 0) return;
    dialer_hang_up(&client->dialer);
    client->deadline_ns = 0;
}

bool canplace_flush(struct canplace_client *client) {
    struct buffer *output = &client->output;
    if (buffer_size(output) == 0) return true;
    drop_stale_link(client);
    struct dialer *dialer = &client->dialer;
    enum link_state state = dialer_advance(dialer);
    if (state == LINK_FAILED) lose(client, dialer->status, "");
    if (state != LINK_DONE) return state == LINK_FAILED;
    ssize_t sent = link_send(&dialer->link, output->data + output->start, buffer_size(output));
    if (sent < 0) {
        while (receive(client)) continue; /* The daemon may have said why. */
        if (is_connected(client)) lose(client, CANPLACE_DISCONNECTED, dialer->link.cause);
    } else if (sent > 0) {
        if (is_waiting(client) && client->written < client_pending(client, client->settled_count)->end)
            client->deadline_ns = 0;
        output->start += sent;
        client->written += sent;
    }
    return buffer_size(output) == 0;
}

bool canplace_wants_output(const struct canplace_client *client) {
    return is_connected(client) ? buffer_size(&client->output) > 0 : dialer_wants_output(&client->dialer);
}

static void await(const struct canplace_client *client, int64_t wait_ns) {
    struct pollfd watched = {canplace_socket(client), POLLIN | POLLOUT * canplace_wants_output(client), 0};
    if (wait_ns > 0) poll(&watched, 1, (int)((wait_ns + MILLISECOND - 1) / MILLISECOND));
}

bool transfer_connect(struct canplace_client *client) {
    while (dialer_advance(&client->dialer) == LINK_WAITING)
        await(client, client->dialer.deadline_ns - now_ns());
    return is_connected(client);
}

void transfer_until(struct canplace_client *client, size_t count, int wait_ms) {
    int64_t now = now_ns(), end = wait_ms < 0 ? INT64_MAX : now + (int64_t)wait_ms * MILLISECOND;
    do {
        canplace_flush(client);
        if (client->settled_count >= count) return;
        if (is_connected(client) && !client->deadline_ns)
            client->deadline_ns = now + client->dialer.timeout_ns;
        int64_t deadline = is_connected(client) ? client->deadline_ns : client->dialer.deadline_ns;
        await(client, (deadline < end ? deadline : end) - now);
        while (is_connected(client) && client->settled_count < count && receive(client)) continue;
        if (client->settled_count >= count) return;
        now = now_ns();
        if (client->deadline_ns && now >= client->deadline_ns) lose(client, CANPLACE_TIMED_OUT, "timed out");
    } while (now < end && client->settled_count < count);
}
