#include "client/lib/codec.h"

#include <string.h>

/* What every list of canplace.h looks like. Lists are copied in and out, as their pointers' types differ. */
struct list {
    const char *at;
    size_t count;
};

static const char *pointer_at(const char *member) {
    const char *pointer;
    memcpy(&pointer, member, sizeof pointer);
    return pointer;
}

static bool is_given(const struct field *field, const char *member) {
    if (field->pointer) return pointer_at(member);
    const struct canplace_points *points = (const void *)member;
    switch (field->kind) {
    case FIELD_TEXT:
    case FIELD_BIN:
    case FIELD_LIST: return pointer_at(member);
    case FIELD_BOOL:
    case FIELD_NEGATED: return *(const bool *)member;
    case FIELD_INTEGER: return *(const uint64_t *)member;
    case FIELD_NUMBER: return *(const double *)member != 0;
    case FIELD_POINTS: return points->doubles || points->floats;
    default: return true;
    }
}

static size_t count_given(const struct field *fields, const char *source) {
    size_t count = 0;
    for (const struct field *field = fields; field->kind; field++)
        count += field->kind == FIELD_INLINE ? count_given(field->fields, source + field->offset)
                                             : is_given(field, source + field->offset);
    return count;
}

static void pack_numbers(msgpack_packer *packer, const double *numbers, size_t count, size_t columns) {
    if (count > 1) msgpack_pack_array(packer, columns ? count / columns : count);
    for (size_t i = 0; i < count; i++) {
        if (columns && i % columns == 0) msgpack_pack_array(packer, columns);
        msgpack_pack_double(packer, numbers[i]);
    }
}

static void pack_points(msgpack_packer *packer, const struct canplace_points *points, bool bin_allowed) {
    size_t width = points->flat ? 2 : 3, count = points->doubles || points->floats ? points->count : 0;
    if (points->floats && width == 3 && bin_allowed) {
        msgpack_pack_bin_with_body(packer, points->floats, count * sizeof(float[3]));
        return;
    }
    msgpack_pack_array(packer, count);
    for (size_t i = 0; i < count * width; i++) {
        if (i % width == 0) msgpack_pack_array(packer, width);
        msgpack_pack_double(packer, points->floats ? points->floats[i] : points->doubles[i]);
    }
}

static bool pack_request(msgpack_packer *packer, const struct canplace_request *request) {
    const struct call *call = request->method ? call_find(request->method) : nullptr;
    if (!call) return false;
    msgpack_pack_array(packer, 2);
    msgpack_pack_str_with_body(packer, call->method, strlen(call->method));
    return codec_pack(packer, call->arguments, request->arguments);
}

static bool pack_value(msgpack_packer *packer, const struct field *field, const char *member) {
    if (field->pointer) member = pointer_at(member);
    struct list list = {};
    if (field->kind == FIELD_BIN || field->kind == FIELD_LIST) memcpy(&list, member, sizeof list);
    size_t count = 0;
    switch (field->kind) {
    case FIELD_TEXT:
        if (!pointer_at(member)) msgpack_pack_nil(packer);
        else msgpack_pack_str_with_body(packer, pointer_at(member), strlen(pointer_at(member)));
        break;
    case FIELD_BOOL: msgpack_pack_true(packer); break;
    case FIELD_NEGATED: msgpack_pack_false(packer); break;
    case FIELD_INTEGER: msgpack_pack_uint64(packer, *(const uint64_t *)member); break;
    case FIELD_NUMBER: msgpack_pack_double(packer, *(const double *)member); break;
    case FIELD_NUMBERS: pack_numbers(packer, (const double *)member, field->count, field->columns); break;
    case FIELD_POINTS:
        pack_points(packer, (const void *)member, field->name);
        break; /* A ring has no name. */
    case FIELD_BIN: msgpack_pack_bin_with_body(packer, list.at, list.count * field->size); break;
    case FIELD_LIST:
        msgpack_pack_array(packer, list.count);
        for (size_t i = 0; i < list.count; i++)
            if (!pack_value(packer, field->fields, list.at + i * field->size)) return false;
        break;
    case FIELD_TUPLE:
        while (field->fields[count].kind) count++;
        msgpack_pack_array(packer, count);
        for (size_t i = 0; i < count; i++)
            pack_value(packer, &field->fields[i], member + field->fields[i].offset);
        break;
    case FIELD_REQUEST: return pack_request(packer, (const void *)member);
    default: return codec_pack(packer, field->fields, member);
    }
    return true;
}

static bool pack_pairs(msgpack_packer *packer, const struct field *fields, const char *source) {
    bool packed = true;
    for (const struct field *field = fields; packed && field->kind; field++) {
        const char *member = source + field->offset;
        if (field->kind == FIELD_INLINE) {
            packed = pack_pairs(packer, field->fields, member);
        } else if (is_given(field, member)) {
            msgpack_pack_str_with_body(packer, field->name, field->name_size);
            packed = pack_value(packer, field, member);
        }
    }
    return packed;
}

bool codec_pack(msgpack_packer *packer, const struct field *fields, const void *source) {
    msgpack_pack_map(packer, source ? count_given(fields, source) : 0);
    return !source || pack_pairs(packer, fields, source);
}

/* Zeroed and aligned for a double; a zone itself aligns only to an int. Stores its address in `member`. */
static char *allocate(msgpack_zone *zone, size_t size, char *member) {
    char *block = msgpack_zone_malloc_no_align(zone, size + 8);
    if (!block) return nullptr;
    block += -(uintptr_t)block % 8;
    memcpy(member, &block, sizeof block);
    return memset(block, 0, size);
}

static msgpack_object_array items_of(msgpack_object value) {
    return value.type == MSGPACK_OBJECT_ARRAY ? value.via.array : (msgpack_object_array){};
}

static double number_of(msgpack_object value) {
    switch (value.type) {
    case MSGPACK_OBJECT_POSITIVE_INTEGER: return (double)value.via.u64;
    case MSGPACK_OBJECT_NEGATIVE_INTEGER: return (double)value.via.i64;
    case MSGPACK_OBJECT_FLOAT32:
    case MSGPACK_OBJECT_FLOAT64: return value.via.f64;
    default: return 0;
    }
}

/* Rows are laid end to end, and one number stands for all. */
static void unpack_numbers(msgpack_object value, double *numbers, size_t count) {
    msgpack_object_array items = items_of(value);
    for (size_t i = 0; i < count && items.size == 0; i++) numbers[i] = number_of(value);
    for (size_t i = 0; i < items.size; i++)
        unpack_numbers(items.ptr[i], numbers + i * (count / items.size), count / items.size);
}

static bool unpack_bytes(msgpack_zone *zone, msgpack_object value, char *member) {
    char *copy = allocate(zone, (size_t)value.via.str.size + 1, member);
    if (copy) memcpy(copy, value.via.str.ptr, value.via.str.size);
    return copy;
}

static bool unpack_value(msgpack_zone *zone, const struct field *field, msgpack_object value, char *member) {
    if (value.type == MSGPACK_OBJECT_NIL) return true;
    if (field->pointer && !(member = allocate(zone, field->count * sizeof(double), member))) return false;
    msgpack_object_array items = items_of(value);
    struct canplace_points *points = (void *)member;
    size_t *count = (size_t *)(member + offsetof(struct list, count));
    char *block = member;
    bool done = true;
    switch (field->kind) {
    case FIELD_TEXT: return value.type != MSGPACK_OBJECT_STR || unpack_bytes(zone, value, member);
    case FIELD_BOOL: *(bool *)member = value.type == MSGPACK_OBJECT_BOOLEAN && value.via.boolean; break;
    case FIELD_INTEGER:
        if (value.type == MSGPACK_OBJECT_POSITIVE_INTEGER) *(uint64_t *)member = value.via.u64;
        break;
    case FIELD_NUMBER: *(double *)member = number_of(value); break;
    case FIELD_NUMBERS: unpack_numbers(value, (double *)member, field->count); break;
    case FIELD_POINTS: /* Only a zone's rings come back. */
        *points = (struct canplace_points){.count = items.size, .flat = true};
        if (!(block = allocate(zone, items.size * sizeof(double[2]), (char *)&points->doubles))) return false;
        unpack_numbers(value, (double *)block, 2 * (size_t)items.size);
        break;
    case FIELD_BIN:
        if (value.type != MSGPACK_OBJECT_BIN) break;
        *count = value.via.bin.size / field->size;
        return unpack_bytes(zone, value, member);
    case FIELD_LIST:
        if (!(block = allocate(zone, items.size * field->size, member))) return false;
        *count = items.size;
        for (size_t i = 0; done && i < items.size; i++)
            done = unpack_value(zone, field->fields, items.ptr[i], block + i * field->size);
        break;
    case FIELD_TUPLE:
        for (size_t i = 0; done && i < items.size && field->fields[i].kind; i++)
            done = unpack_value(zone, &field->fields[i], items.ptr[i], member + field->fields[i].offset);
        break;
    case FIELD_MAP: return codec_unpack(zone, field->fields, value, member);
    default: break;
    }
    return done;
}

static const struct field *find_field(const struct field *fields, msgpack_object_str key, size_t *offset) {
    for (const struct field *field = fields; field->kind; field++) {
        const struct field *found = field;
        if (field->kind == FIELD_INLINE) found = find_field(field->fields, key, offset);
        else if (field->name_size != key.size || memcmp(field->name, key.ptr, key.size) != 0) continue;
        if (!found) continue;
        *offset += field->offset;
        return found;
    }
    return nullptr;
}

bool codec_unpack(msgpack_zone *zone, const struct field *fields, msgpack_object map, void *target) {
    for (size_t i = 0; map.type == MSGPACK_OBJECT_MAP && i < map.via.map.size; i++) {
        const msgpack_object_kv *pair = &map.via.map.ptr[i];
        if (pair->key.type != MSGPACK_OBJECT_STR) continue;
        size_t offset = 0;
        const struct field *field = find_field(fields, pair->key.via.str, &offset);
        if (field && !unpack_value(zone, field, pair->val, (char *)target + offset)) return false;
    }
    return true;
}
