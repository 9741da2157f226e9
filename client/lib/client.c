#include "client/lib/client.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "proto/error.h"
#include "proto/methods.h"

#define SAME_NUMBER(name, code, meaning) static_assert((int)CANPLACE_##name == (int)STATUS_##name, code);
STATUS_LIST(SAME_NUMBER)

const char *canplace_status_name(enum canplace_status status) {
    switch (status) {
    case CANPLACE_DISCONNECTED: return "disconnected";
    case CANPLACE_TIMED_OUT: return "timed_out";
    case CANPLACE_OUTCOME_UNKNOWN: return "outcome_unknown";
    case CANPLACE_BAD_REPLY: return "bad_reply";
    case CANPLACE_NO_MEMORY: return "no_memory";
    default: return status <= CANPLACE_UNAVAILABLE ? status_code((enum status)status) : "unknown";
    }
}

[[gnu::format(printf, 3, 4)]] static enum canplace_status
fail(struct canplace_client *client, enum canplace_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(client->message, sizeof client->message, format, arguments);
    va_end(arguments);
    return status;
}

enum canplace_status canplace_connect(const struct canplace_options *options, struct canplace_client **out) {
    struct canplace_client *client = *out = calloc(1, sizeof *client);
    if (!client || !msgpack_zone_init(&client->zone, MSGPACK_ZONE_CHUNK_SIZE)) {
        free(client);
        *out = nullptr;
        return CANPLACE_NO_MEMORY;
    }
    transfer_restart_scan(client);
    struct dialer *dialer = &client->dialer;
    dialer_init(dialer, options ? options : &(struct canplace_options){});
    dialer_look_up(dialer);
    return transfer_connect(client) ? CANPLACE_OK : fail(client, dialer->status, "%s", dialer->message);
}

void canplace_close(struct canplace_client *client) {
    if (!client) return;
    dialer_deinit(&client->dialer);
    msgpack_zone_destroy(&client->zone);
    free(client->input.data);
    free(client->output.data);
    free(client->queue.data);
    free(client);
}

const char *canplace_message(const struct canplace_client *client) {
    return client ? client->message : "out of memory";
}

size_t canplace_pending(const struct canplace_client *client) {
    return buffer_size(&client->queue) / sizeof(struct pending);
}

int canplace_socket(const struct canplace_client *client) { return client->dialer.link.socket; }

int64_t canplace_arrival_ns(const struct canplace_client *client) { return client->dialer.link.arrival_ns; }

/* Tells the dialer of a request's token or world. */
static enum canplace_status route(struct canplace_client *client, const struct method *method,
                                  struct name arguments, struct pending *request) {
    struct dialer *dialer = &client->dialer;
    if (method == &method_table[METHOD_AUTH] &&
        !dialer_set_token(dialer, peek_text(peek_field(arguments, "token"))))
        return fail(client, CANPLACE_UNAUTHORIZED, NOT_PRIVATE);
    if (!method || !(method->in_world || method == &method_table[METHOD_WORLD_CREATE])) return CANPLACE_OK;
    if (!dialer->has_world || method->access == ACCESS_WRITE) {
        struct name value = peek_field(arguments, "world"), world = peek_text(value);
        char digits[24];
        uint64_t number;
        if (peek_integer(value, &number)) world = (struct name){digits, sprintf(digits, "%" PRIu64, number)};
        if (world.size == 0) world = name_of(DEFAULT_WORLD);
        if (!dialer->has_world) dialer_set_world(dialer, world);
        dialer->has_world = true;
        if (method->access == ACCESS_WRITE && !(request->world = dialer_edited(dialer, world)))
            return fail(client, CANPLACE_NO_MEMORY, "out of memory");
    }
    if (request->world) request->world->uses++;
    request->deletes_world = method == &method_table[METHOD_WORLD_DELETE];
    if (client->settled_count == canplace_pending(client) && !client->batch_open) dialer_reconsider(dialer);
    return CANPLACE_OK;
}

/* Packs `args` by `call`, or else copies `packed`. */
static enum canplace_status enqueue(struct canplace_client *client, const char *name, const struct call *call,
                                    const void *args, struct canplace_packed packed, uint64_t tag) {
    const struct method *method = method_find(name_of(name));
    struct pending request = {.tag = tag, .call = call, .id = ++client->last_id};
    request.is_batch = method == &method_table[METHOD_BATCH];
    if (request.is_batch && client->batch_lost) {
        client->batch_lost = client->batch_open = false;
        return fail(client, CANPLACE_DISCONNECTED,
                    "the batch's earlier parts were lost with their connection");
    }
    struct buffer *output = &client->output;
    msgpack_packer packer = {output, buffer_append};
    size_t before = buffer_size(output);
    buffer_append(output, "\x94\x00", 2); /* [0, */
    msgpack_pack_uint32(&packer, request.id);
    msgpack_pack_str_with_body(&packer, name, strlen(name));
    msgpack_pack_array(&packer, call || packed.size);
    size_t arguments = buffer_size(output);
    bool known = !call || codec_pack(&packer, call->arguments, args);
    if (!call) buffer_append(output, packed.data, packed.size);

    enum canplace_status status = CANPLACE_OK;
    size_t after = buffer_size(output);
    if (output->failed || !buffer_reserve(&client->queue, sizeof request))
        status = fail(client, CANPLACE_NO_MEMORY, "out of memory");
    else if (!known)
        status = fail(client, CANPLACE_UNKNOWN_METHOD, "a request of the batch has an unknown method");
    else if (after - before > LIMIT_MESSAGE_BYTES)
        status = fail(client, CANPLACE_TOO_LARGE, "the request has %zu bytes; the limit is %d",
                      after - before, LIMIT_MESSAGE_BYTES);
    else if (packed.size && peek_size(packed.data, packed.size) != packed.size)
        status = fail(client, CANPLACE_BAD_REQUEST,
                      "the arguments are not one MessagePack value within the limits");
    struct name map = {status == CANPLACE_OK ? output->data + output->start + arguments : "",
                       after - arguments};
    if (status == CANPLACE_OK) status = route(client, method, map, &request);
    if (status != CANPLACE_OK) {
        output->end = output->start + before;
        output->failed = false;
        return status;
    }
    if (request.is_batch) client->batch_open = peek_field(map, "more").text[0] == '\xc3';
    request.is_edit = request.is_batch ? !client->batch_open : !method || method->access == ACCESS_WRITE;
    request.end = client->written + after;
    buffer_append(&client->queue, (const char *)&request, sizeof request);
    return CANPLACE_OK;
}

static enum canplace_status read_error(struct canplace_client *client, struct name error) {
    struct name code = peek_error(error, 0), message = peek_error(error, 1);
    if (code.size == 0)
        return fail(client, CANPLACE_BAD_REPLY, "the daemon sent an error of an unknown form");
    enum canplace_status status = CANPLACE_BAD_REQUEST;
    while (status < CANPLACE_UNAVAILABLE && !name_equal(code, name_of(canplace_status_name(status))))
        status++;
    return fail(client, status, "%.*s", (int)message.size, message.text);
}

static enum canplace_status read_reply(struct canplace_client *client, const struct pending *request,
                                       const char *bytes, struct canplace_packed *packed) {
    if (request->loss == CANPLACE_OUTCOME_UNKNOWN)
        return fail(client, request->loss, "%s; the edit may or may not have been made",
                    client->loss_message);
    if (request->loss) return fail(client, request->loss, "%s", client->loss_message);
    struct envelope reply = {};
    peek_reply(bytes, request->reply_size, &reply);
    if (reply.failed) return read_error(client, reply.body);
    if (peek_header(reply.body).kind != FRAME_MAP)
        return fail(client, CANPLACE_BAD_REPLY, "the daemon sent a result that is no map");
    *packed = (struct canplace_packed){reply.body.text, reply.body.size};
    if (!request->call) return CANPLACE_OK;
    msgpack_zone_clear(&client->zone);
    msgpack_object value;
    if (msgpack_unpack(packed->data, packed->size, nullptr, &client->zone, &value) > 0 &&
        codec_unpack(&client->zone, request->call->result, value, client->result))
        return CANPLACE_OK;
    memset(client->result, 0, sizeof client->result);
    return fail(client, request->is_edit ? CANPLACE_OUTCOME_UNKNOWN : CANPLACE_NO_MEMORY,
                "out of memory for the reply");
}

/* Removes the oldest request, or else the newest, which must be settled. */
static struct canplace_reply take(struct canplace_client *client, bool oldest) {
    struct pending request = *client_pending(client, oldest ? 0 : client->settled_count - 1);
    size_t offset = client->input.start;
    if (oldest) {
        client->queue.start += sizeof request;
        client->input.start += request.reply_size;
    } else {
        client->queue.end -= sizeof request;
        offset = client->input.end -= request.reply_size;
    }
    if (request.world) request.world->uses--;
    client->whole_input -= request.reply_size;
    struct canplace_reply reply = {.tag = request.tag, .more = --client->settled_count > 0};
    if (request.call) reply.result = memset(client->result, 0, request.call->result_size);
    reply.status =
        read_reply(client, &request, request.loss ? nullptr : client->input.data + offset, &reply.packed);
    if (request.is_batch && reply.status != CANPLACE_OK) client->batch_open = client->batch_lost = false;
    return reply;
}

bool canplace_poll(struct canplace_client *client, int wait_ms, struct canplace_reply *reply) {
    if (canplace_pending(client) == 0) return false;
    if (client->settled_count == 0) transfer_until(client, 1, wait_ms);
    if (client->settled_count == 0) return false;
    *reply = take(client, true);
    return true;
}

static struct canplace_reply finish(struct canplace_client *client, enum canplace_status queued) {
    if (queued != CANPLACE_OK) return (struct canplace_reply){.status = queued};
    if (canplace_socket(client) < 0) dialer_look_up(&client->dialer); /* The host may have moved. */
    transfer_until(client, canplace_pending(client), -1);
    return take(client, false);
}

enum canplace_status client_send(struct canplace_client *client, const struct call *call, const void *args,
                                 uint64_t tag) {
    return enqueue(client, call->method, call, args, (struct canplace_packed){}, tag);
}

enum canplace_status client_call(struct canplace_client *client, const struct call *call, const void *args,
                                 void *out) {
    struct canplace_reply reply = finish(client, client_send(client, call, args, 0));
    if (out && reply.result) memcpy(out, reply.result, call->result_size);
    else if (out) memset(out, 0, call->result_size);
    return reply.status;
}

enum canplace_status canplace_send_packed(struct canplace_client *client, const char *method,
                                          struct canplace_packed arguments, uint64_t tag) {
    return enqueue(client, method, nullptr, nullptr, arguments, tag);
}

enum canplace_status canplace_call_packed(struct canplace_client *client, const char *method,
                                          struct canplace_packed arguments, struct canplace_packed *result) {
    struct canplace_reply reply = finish(client, canplace_send_packed(client, method, arguments, 0));
    if (result) *result = reply.packed;
    return reply.status;
}
