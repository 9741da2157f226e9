#include "client/import/pack_json.h"

void pack_json_pairs(msgpack_packer *packer, json_t *object) {
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value) {
        msgpack_pack_str_with_body(packer, key, strlen(key));
        pack_json(packer, value);
    }
}

void pack_json(msgpack_packer *packer, json_t *json) {
    switch (json_typeof(json)) {
    case JSON_OBJECT:
        msgpack_pack_map(packer, json_object_size(json));
        pack_json_pairs(packer, json);
        break;
    case JSON_ARRAY:
        msgpack_pack_array(packer, json_array_size(json));
        for (size_t i = 0; i < json_array_size(json); i++) pack_json(packer, json_array_get(json, i));
        break;
    case JSON_STRING:
        msgpack_pack_str_with_body(packer, json_string_value(json), json_string_length(json));
        break;
    case JSON_INTEGER: msgpack_pack_int64(packer, json_integer_value(json)); break;
    case JSON_REAL: msgpack_pack_double(packer, json_real_value(json)); break;
    case JSON_TRUE: msgpack_pack_true(packer); break;
    case JSON_FALSE: msgpack_pack_false(packer); break;
    case JSON_NULL: msgpack_pack_nil(packer); break;
    }
}
