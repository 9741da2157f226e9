#include "client/cli/json.h"

#include <errno.h>

#include "client/cli/memory.h"

static json_t *bin_to_json(msgpack_object_bin bin, struct name key) {
    bool integers = name_equal(key, name_of("indices")), triples = !name_equal(key, name_of("heights"));
    json_t *list = json_array(), *row = list;
    for (size_t i = 0; i < bin.size / 4; i++) {
        union {
            uint32_t integer;
            float number;
        } word;
        memcpy(&word, bin.ptr + 4 * i, 4);
        if (triples && i % 3 == 0) json_array_append_new(list, row = json_array());
        json_array_append_new(row, integers ? json_integer(word.integer) : json_real(word.number));
    }
    return list;
}

static json_t *to_json(msgpack_object value, struct name key) {
    json_t *json = nullptr;
    switch (value.type) {
    case MSGPACK_OBJECT_BOOLEAN: return json_boolean(value.via.boolean);
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
    case MSGPACK_OBJECT_NEGATIVE_INTEGER: return json_integer(value.via.i64);
    case MSGPACK_OBJECT_FLOAT32:
    case MSGPACK_OBJECT_FLOAT64: json = json_real(value.via.f64); break;
    case MSGPACK_OBJECT_STR: json = json_stringn(value.via.str.ptr, value.via.str.size); break;
    case MSGPACK_OBJECT_BIN: return bin_to_json(value.via.bin, key);
    case MSGPACK_OBJECT_ARRAY:
        json = json_array();
        for (size_t i = 0; i < value.via.array.size; i++)
            json_array_append_new(json, to_json(value.via.array.ptr[i], key));
        break;
    case MSGPACK_OBJECT_MAP:
        json = json_object();
        for (size_t i = 0; i < value.via.map.size; i++) {
            const msgpack_object_kv *pair = &value.via.map.ptr[i];
            if (pair->key.type != MSGPACK_OBJECT_STR) continue;
            struct name name = {pair->key.via.str.ptr, pair->key.via.str.size};
            json_object_setn_new(json, name.text, name.size, to_json(pair->val, name));
        }
        break;
    default: break;
    }
    return json ? json : json_null();
}

json_t *unpack_json(struct canplace_packed packed) {
    msgpack_unpacked unpacked;
    msgpack_unpacked_init(&unpacked);
    bool whole = msgpack_unpack_next(&unpacked, packed.data, packed.size, nullptr) == MSGPACK_UNPACK_SUCCESS;
    json_t *json = whole ? to_json(unpacked.data, name_of("")) : nullptr;
    msgpack_unpacked_destroy(&unpacked);
    return json;
}

char *read_file(const char *path, size_t *size) {
    bool piped = strcmp(path, "-") == 0;
    FILE *file = piped ? stdin : fopen(path, "rb");
    char *text = nullptr;
    *size = 0;
    for (size_t room = 1 << 16; file && !feof(file) && !ferror(file); room *= 2) {
        text = must(realloc(text, room + 1));
        *size += fread(text + *size, 1, room - *size, file);
    }
    if (!text || ferror(file)) {
        cli_fail("cannot read %s: %s", path, strerror(errno));
        free(text);
        text = nullptr;
    } else {
        if (*size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0) memmove(text, text + 3, *size -= 3);
        text[*size] = '\0';
    }
    if (file && !piped) fclose(file);
    return text;
}

json_t *parse_json(const char *text, size_t size, const char *source, size_t first_line) {
    json_error_t error;
    json_t *json = json_loadb(text, size, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &error);
    if (!json)
        cli_fail("%s, line %zu: not JSON in UTF-8: %s", source, first_line + error.line - 1, error.text);
    return json;
}
