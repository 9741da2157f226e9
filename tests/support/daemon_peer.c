#include <arpa/inet.h>
#include <errno.h>
#include <math.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/support/daemon.h"

struct peer {
    int socket;
    uint32_t next_id;
    msgpack_unpacker unpacker;
    json_t *reply;
};

struct peer *peer_adopt(int socket) {
    struct peer *peer = calloc(1, sizeof *peer);
    if (!peer || !msgpack_unpacker_init(&peer->unpacker, 1 << 16)) abort();
    peer->socket = socket;
    struct timeval patience = {.tv_sec = 60};
    setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    return peer;
}

struct peer *peer_open(const struct daemon *daemon) {
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in address = {AF_INET, htons(daemon->port), {htonl(INADDR_LOOPBACK)}, {}};
    assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof address), 0);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return peer_adopt(fd);
}

void peer_close(struct peer *peer) {
    close(peer->socket);
    msgpack_unpacker_destroy(&peer->unpacker);
    json_decref(peer->reply);
    free(peer);
}

int peer_socket(const struct peer *peer) { return peer->socket; }

static json_t *parse(const char *format, va_list arguments) {
    char *text;
    assert_true(vasprintf(&text, format, arguments) >= 0);
    for (char *quote = text; (quote = strchr(quote, '\''));) *quote = '"';
    json_error_t error;
    json_t *value = json_loads(text, JSON_DECODE_ANY | JSON_ALLOW_NUL, &error);
    if (!value) fail_msg("%s in %s", error.text, text);
    free(text);
    return value;
}

/* Declares `value`, parsed from `format` and the arguments after it. */
#define PARSE_ARGUMENTS(value, format)                                                                       \
    va_list list;                                                                                            \
    va_start(list, format);                                                                                  \
    json_t *value = parse(format, list); /* NOLINT(bugprone-macro-parentheses) */                            \
    va_end(list)

static void pack_string(msgpack_packer *packer, const char *text, size_t size) {
    if (strncmp(text, "0x", 2) != 0) {
        msgpack_pack_str_with_body(packer, text, size);
        return;
    }
    for (size_t i = 2; i < size; i += 2) {
        char byte = (char)strtol((char[]){text[i], text[i + 1], 0}, nullptr, 16);
        packer->callback(packer->data, &byte, 1);
    }
}

static void pack(msgpack_packer *packer, json_t *value) {
    const char *key;
    size_t index;
    json_t *item;
    switch (json_typeof(value)) {
    case JSON_OBJECT:
        msgpack_pack_map(packer, json_object_size(value));
        json_object_foreach(value, key, item) {
            pack_string(packer, key, strlen(key));
            pack(packer, item);
        }
        break;
    case JSON_ARRAY:
        msgpack_pack_array(packer, json_array_size(value));
        json_array_foreach(value, index, item) pack(packer, item);
        break;
    case JSON_STRING: pack_string(packer, json_string_value(value), json_string_length(value)); break;
    case JSON_INTEGER: msgpack_pack_int64(packer, json_integer_value(value)); break;
    case JSON_REAL: msgpack_pack_double(packer, json_real_value(value)); break;
    case JSON_TRUE: msgpack_pack_true(packer); break;
    case JSON_FALSE: msgpack_pack_false(packer); break;
    case JSON_NULL: msgpack_pack_nil(packer); break;
    }
}

/* Takes over `arguments`. */
static void pack_call(msgpack_sbuffer *out, uint32_t id, const char *method, json_t *arguments) {
    json_t *request = json_pack("[iIs[o]]", 0, (json_int_t)id, method, arguments);
    pack(&(msgpack_packer){out, msgpack_sbuffer_write}, request);
    json_decref(request);
}

void pack_request(msgpack_sbuffer *out, uint32_t id, const char *method, const char *format, ...) {
    PARSE_ARGUMENTS(arguments, format);
    pack_call(out, id, method, arguments);
}

void peer_send_bytes(struct peer *peer, const void *bytes, size_t size) {
    for (size_t sent = 0; sent < size;) {
        ssize_t count = send(peer->socket, (const char *)bytes + sent, size - sent, MSG_NOSIGNAL);
        assert_true(count > 0);
        sent += count;
    }
}

static void send_call(struct peer *peer, const char *method, json_t *arguments) {
    msgpack_sbuffer out = {};
    pack_call(&out, peer->next_id++, method, arguments);
    peer_send_bytes(peer, out.data, out.size);
    msgpack_sbuffer_destroy(&out);
}

void peer_send(struct peer *peer, const char *method, const char *format, ...) {
    PARSE_ARGUMENTS(arguments, format);
    send_call(peer, method, arguments);
}

static json_t *convert(const msgpack_object *value) {
    json_t *out = nullptr;
    switch (value->type) {
    case MSGPACK_OBJECT_NIL: return json_null();
    case MSGPACK_OBJECT_BOOLEAN: return json_boolean(value->via.boolean);
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
    case MSGPACK_OBJECT_NEGATIVE_INTEGER: return json_integer(value->via.i64);
    case MSGPACK_OBJECT_BIN:
        return json_stringn_nocheck(value->via.bin.size ? value->via.bin.ptr : "", value->via.bin.size);
    case MSGPACK_OBJECT_FLOAT32:
    case MSGPACK_OBJECT_FLOAT64: out = json_real(value->via.f64); break;
    case MSGPACK_OBJECT_STR:
        out = json_stringn(value->via.str.size ? value->via.str.ptr : "", value->via.str.size);
        break;
    case MSGPACK_OBJECT_ARRAY:
        out = json_array();
        for (uint32_t i = 0; i < value->via.array.size; i++)
            json_array_append_new(out, convert(&value->via.array.ptr[i]));
        break;
    case MSGPACK_OBJECT_MAP:
        out = json_object();
        for (uint32_t i = 0; i < value->via.map.size; i++) {
            const msgpack_object_kv *pair = &value->via.map.ptr[i];
            assert_int_equal(pair->key.type, MSGPACK_OBJECT_STR);
            json_object_setn_new(out, pair->key.via.str.ptr, pair->key.via.str.size, convert(&pair->val));
        }
        assert_int_equal(json_object_size(out), value->via.map.size);
        break;
    default: break;
    }
    if (!out) fail_msg("a reply holds bad UTF-8, an extension or a number that is not finite");
    return out;
}

json_t *peer_receive(struct peer *peer) {
    msgpack_unpacked unpacked;
    msgpack_unpacked_init(&unpacked);
    msgpack_unpack_return state;
    while ((state = msgpack_unpacker_next(&peer->unpacker, &unpacked)) == MSGPACK_UNPACK_CONTINUE) {
        assert_true(msgpack_unpacker_reserve_buffer(&peer->unpacker, 1 << 16));
        ssize_t size = recv(peer->socket, msgpack_unpacker_buffer(&peer->unpacker), 1 << 16, 0);
        if (size == 0 || (size < 0 && errno == ECONNRESET)) return nullptr;
        if (size < 0 && errno == EINTR) continue;
        if (size < 0) fail_msg("no reply: %s", strerror(errno));
        msgpack_unpacker_buffer_consumed(&peer->unpacker, size);
    }
    assert_int_equal(state, MSGPACK_UNPACK_SUCCESS);
    json_decref(peer->reply);
    peer->reply = convert(&unpacked.data);
    msgpack_unpacked_destroy(&unpacked);
    return peer->reply;
}

static char *dump(const json_t *value) { return value ? json_dumps(value, JSON_ENCODE_ANY) : "nothing"; }

json_t *peer_result(struct peer *peer) {
    json_t *reply = peer_receive(peer), *result = json_array_get(reply, 3);
    if (!json_is_null(json_array_get(reply, 2)) || !json_is_object(result)) fail_msg("got %s", dump(reply));
    return result;
}

json_t *call(struct peer *peer, const char *method, const char *format, ...) {
    PARSE_ARGUMENTS(arguments, format);
    send_call(peer, method, arguments);
    return peer_result(peer);
}

static bool matches(const json_t *value, json_t *wanted) {
    const char *key;
    size_t index;
    json_t *item;
    if (json_is_number(value) && json_is_number(wanted))
        return fabs(json_number_value(value) - json_number_value(wanted)) <= 1e-6;
    if (json_is_object(value) && json_is_object(wanted)) {
        json_object_foreach(wanted, key, item) {
            if (!matches(json_object_get(value, key), item)) return false;
        }
        return true;
    }
    if (json_is_array(value) && json_is_array(wanted)) {
        json_array_foreach(wanted, index, item) {
            if (!matches(json_array_get(value, index), item)) return false;
        }
        return json_array_size(value) == json_array_size(wanted);
    }
    return json_equal(value, wanted);
}

void assert_matches(const json_t *value, const char *format, ...) {
    PARSE_ARGUMENTS(wanted, format);
    if (!matches(value, wanted)) fail_msg("got %s, wanted %s", dump(value), dump(wanted));
    json_decref(wanted);
}

json_t *expect(struct peer *peer, const char *wanted, const char *method, const char *format, ...) {
    PARSE_ARGUMENTS(arguments, format);
    send_call(peer, method, arguments);
    json_t *result = peer_result(peer);
    assert_matches(result, "%s", wanted);
    return result;
}

void expect_error(struct peer *peer, const char *code, const char *words, const char *method,
                  const char *format, ...) {
    PARSE_ARGUMENTS(arguments, format);
    send_call(peer, method, arguments);
    json_t *reply = peer_receive(peer);
    const char *got_code, *message;
    if (json_unpack(json_array_get(reply, 2), "[ss]", &got_code, &message) != 0 ||
        strcmp(got_code, code) != 0 || !strstr(message, words))
        fail_msg("%s %s: got %s, wanted %s with '%s'", method, format, dump(reply), code, words);
}

json_t *put_flat_terrain(struct peer *peer, const char *world, const char *name, int side, float height) {
    msgpack_sbuffer out = {};
    /* The bin goes last, in place of a nil. */
    pack_request(&out, peer->next_id++, "mesh.put",
                 "{'world': '%s', 'name': '%s', 'columns': %d, 'heights': null}", world, name, side);
    out.size--;
    msgpack_pack_bin(&(msgpack_packer){&out, msgpack_sbuffer_write}, sizeof height * side * side);
    for (int i = 0; i < side * side; i++) msgpack_sbuffer_write(&out, (char *)&height, sizeof height);
    peer_send_bytes(peer, out.data, out.size);
    msgpack_sbuffer_destroy(&out);
    return peer_result(peer);
}
