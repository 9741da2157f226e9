#include "proto/importer_parts.h"

struct name importer_text(msgpack_object value) {
    return value.type == MSGPACK_OBJECT_STR ? (struct name){value.via.str.ptr, value.via.str.size}
                                            : name_of("");
}

msgpack_object_array importer_list(msgpack_object value) {
    return value.type == MSGPACK_OBJECT_ARRAY ? value.via.array : (msgpack_object_array){};
}

msgpack_object importer_field(msgpack_object map, const char *key) {
    for (uint32_t i = 0; map.type == MSGPACK_OBJECT_MAP && i < map.via.map.size; i++)
        if (name_equal(importer_text(map.via.map.ptr[i].key), name_of(key))) return map.via.map.ptr[i].val;
    return (msgpack_object){.type = MSGPACK_OBJECT_NIL};
}

enum status importer_call(struct importer *importer, const char *method, struct importer_bytes arguments,
                          struct error *err) {
    struct importer_bytes result;
    enum status status = importer->link->call(importer->link->context, method, arguments, &result, err);
    if (status != STATUS_OK) return status;
    if (msgpack_unpack_next(&importer->result, result.at, result.size, nullptr) != MSGPACK_UNPACK_SUCCESS)
        return error_set(err, STATUS_UNAVAILABLE, "the answer to %s cannot be read", method);
    return STATUS_OK;
}

enum status importer_call_world(struct importer *importer, const char *method, struct name after,
                                struct error *err) {
    msgpack_sbuffer buffer = {};
    msgpack_packer packer = {&buffer, msgpack_sbuffer_write};
    const struct name texts[] = {name_of("world"), name_of(importer->job->world), name_of("after"), after};
    int pairs = after.size ? 2 : 1, failed = msgpack_pack_map(&packer, pairs);
    for (int i = 0; i < 2 * pairs; i++)
        failed |= msgpack_pack_str_with_body(&packer, texts[i].text, texts[i].size);
    enum status status =
        failed ? error_no_memory(err)
               : importer_call(importer, method, (struct importer_bytes){buffer.data, buffer.size}, err);
    msgpack_sbuffer_destroy(&buffer);
    return status;
}
