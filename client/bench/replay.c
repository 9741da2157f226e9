#include "client/bench/workload.h"
#include "proto/frame.h"

static struct name name_in(msgpack_object value) {
    bool is_text = value.type == MSGPACK_OBJECT_STR || value.type == MSGPACK_OBJECT_BIN;
    return is_text ? (struct name){value.via.str.ptr, value.via.str.size} : (struct name){"", 0};
}

/* `call` is [method, arguments]. As on the wire, the arguments may be in an array or missing. */
static bool add_call(struct replay *replay, const msgpack_object *call, size_t count, const char *world) {
    if (count < 1 || count > 2 || name_in(call[0]).size == 0) return false;
    msgpack_object arguments = count == 2 ? call[1] : (msgpack_object){};
    if (arguments.type == MSGPACK_OBJECT_ARRAY && arguments.via.array.size < 2)
        arguments = arguments.via.array.size ? arguments.via.array.ptr[0] : (msgpack_object){};
    if (arguments.type != MSGPACK_OBJECT_MAP && arguments.type != MSGPACK_OBJECT_NIL) return false;
    const struct method *method = method_find(name_in(call[0]));
    if (!method || !method->in_world || method == &method_table[METHOD_WORLD_DELETE]) {
        replay->skipped++;
        return true;
    }
    msgpack_object_map map =
        arguments.type == MSGPACK_OBJECT_MAP ? arguments.via.map : (msgpack_object_map){};
    size_t kept = 0, start = replay->arguments.size;
    for (size_t i = 0; i < map.size; i++)
        if (!name_equal(name_in(map.ptr[i].key), name_of("world"))) map.ptr[kept++] = map.ptr[i];
    msgpack_packer packer = {&replay->arguments, msgpack_sbuffer_write};
    msgpack_pack_map(&packer, kept + 1);
    msgpack_pack_str_with_body(&packer, "world", 5);
    msgpack_pack_str_with_body(&packer, world, strlen(world));
    for (size_t i = 0; i < kept; i++) {
        msgpack_pack_object(&packer, map.ptr[i].key);
        msgpack_pack_object(&packer, map.ptr[i].val);
    }
    *LIST_ADD(replay->requests) = (struct recorded){method - method_table, start, replay->arguments.size};
    return true;
}

/* A request, a notification, or a bare [method, arguments]. Returns its size, or 0 if it is none. */
static size_t add_message(struct replay *replay, const char *bytes, size_t size, const char *world) {
    struct frame frame;
    frame_init(&frame);
    if (frame_scan(&frame, bytes, size) != FRAME_WHOLE) return 0;
    msgpack_unpacked message;
    msgpack_unpacked_init(&message);
    bool added = msgpack_unpack_next(&message, bytes, frame.size, nullptr) == MSGPACK_UNPACK_SUCCESS &&
                 message.data.type == MSGPACK_OBJECT_ARRAY && message.data.via.array.size <= 4;
    if (added) {
        msgpack_object_array parts = message.data.via.array;
        size_t envelope = parts.size > 2 ? parts.size - 2 : 0;
        added = add_call(replay, parts.ptr + envelope, parts.size - envelope, world);
    }
    msgpack_unpacked_destroy(&message);
    return added ? frame.size : 0;
}

static bool add_lines(struct replay *replay, const char *text, size_t size, const char *path,
                      const char *world) {
    bool added = true;
    for (size_t at = 0, line = 1; added && at < size; line++) {
        size_t length = strcspn(text + at, "\r\n");
        if (at + length < size && !text[at + length])
            return !cli_fail("%s, line %zu: not JSON in UTF-8", path, line);
        if (strspn(text + at, " \t") < length) {
            json_t *json = parse_json(text + at, length, path, line);
            if (!json) return false;
            msgpack_sbuffer packed = {};
            pack_json(&(msgpack_packer){&packed, msgpack_sbuffer_write}, json);
            added = add_message(replay, packed.data, packed.size, world) ||
                    !cli_fail("%s, line %zu: expected [\"METHOD\", {ARGUMENTS}]", path, line);
            msgpack_sbuffer_destroy(&packed);
            json_decref(json);
        }
        at += length + (strncmp(text + at + length, "\r\n", 2) == 0 ? 2 : 1);
    }
    return added;
}

bool replay_read(struct replay *replay, const char *path, const char *world) {
    size_t size;
    char *bytes = read_file(path, &size);
    if (!bytes) return false;
    bool is_packed = frame_header((const uint8_t *)bytes, size).kind == FRAME_ARRAY;
    bool read = is_packed || add_lines(replay, bytes, size, path, world);
    for (size_t at = 0, taken; read && is_packed && at < size; at += taken) {
        taken = add_message(replay, bytes + at, size - at, world);
        read = taken || !cli_fail("%s: no whole request at byte %zu", path, at);
    }
    free(bytes);
    return read && (replay->requests.count || !cli_fail("%s has no request that works in a world", path));
}

struct request replay_at(const struct replay *replay, uint64_t index) {
    struct recorded recorded = replay->requests.at[index % replay->requests.count];
    return (struct request){recorded.method,
                            {replay->arguments.data + recorded.start, recorded.end - recorded.start}};
}

void replay_deinit(struct replay *replay) {
    msgpack_sbuffer_destroy(&replay->arguments);
    free(replay->requests.at);
}
