#include "server/rpc/reader.h"

#include <math.h>

/* The next value's size, if it is a scalar; else 0. */
static size_t peek_scalar(const struct reader *reader, msgpack_object *value) {
    size_t available = reader->end - reader->at, size = 0;
    if (frame_header(reader->at, available).kind != FRAME_SCALAR) return 0;
    /* A scalar needs no zone. */
    return msgpack_unpack((const char *)reader->at, available, &size, nullptr, value) > 0 ? size : 0;
}

bool read_bool(struct reader *reader, bool *value) {
    msgpack_object scalar;
    size_t size = peek_scalar(reader, &scalar);
    if (!size || scalar.type != MSGPACK_OBJECT_BOOLEAN) return false;
    *value = scalar.via.boolean;
    reader->at += size;
    return true;
}

static bool is_float(const msgpack_object *scalar) {
    return scalar->type == MSGPACK_OBJECT_FLOAT32 || scalar->type == MSGPACK_OBJECT_FLOAT64;
}

/* Every request's id has one of these forms, which are not worth starting msgpack-c's parser for. */
static inline bool read_unsigned(struct reader *reader, uint64_t *value) {
    enum { UINT8 = 0xcc, UINT64 = 0xcf };
    uint8_t format = *reader->at;
    if (format > INT8_MAX && (format < UINT8 || format > UINT64)) return false;
    const uint8_t *at = reader->at + 1, *end = at + (format > INT8_MAX ? 1 << (format - UINT8) : 0);
    uint64_t number = at == end ? format : 0;
    while (at < end) number = number << 8 | *at++;
    *value = number;
    reader->at = end;
    return true;
}

bool read_integer(struct reader *reader, uint64_t *bits, bool *negative) {
    *negative = false;
    if (read_unsigned(reader, bits)) return true;
    msgpack_object scalar;
    size_t size = peek_scalar(reader, &scalar);
    if (!size) return false;
    if (is_float(&scalar)) {
        double number = scalar.via.f64;
        if (!(number >= -0x1p63 && number < 0x1p64) || number != floor(number)) return false;
        *negative = number < 0;
        *bits = *negative ? (uint64_t)(int64_t)number : (uint64_t)number;
    } else {
        *negative = scalar.type == MSGPACK_OBJECT_NEGATIVE_INTEGER;
        if (!*negative && scalar.type != MSGPACK_OBJECT_POSITIVE_INTEGER) return false;
        *bits = scalar.via.u64;
    }
    reader->at += size;
    return true;
}

bool read_any_number(struct reader *reader, double *value) {
    uint64_t whole;
    if (read_unsigned(reader, &whole)) {
        *value = (double)whole;
        return true;
    }
    msgpack_object scalar;
    size_t size = peek_scalar(reader, &scalar);
    if (!size) return false;
    if (is_float(&scalar)) *value = scalar.via.f64;
    else if (scalar.type == MSGPACK_OBJECT_POSITIVE_INTEGER) *value = (double)scalar.via.u64;
    else if (scalar.type == MSGPACK_OBJECT_NEGATIVE_INTEGER) *value = (double)scalar.via.i64;
    else return false;
    reader->at += size;
    return true;
}

void read_past(struct reader *reader) {
    struct frame frame;
    frame_init(&frame);
    frame_scan(&frame, reader->at, reader->end - reader->at);
    reader->at += frame.size;
}

const char *reader_describe(struct reader reader) {
    bool flag;
    double number;
    if (read_nil(&reader)) return "nil";
    if (read_bool(&reader, &flag)) return "a boolean";
    if (read_number(&reader, &number)) {
        if (!isfinite(number)) return isnan(number) ? "NaN" : "infinity";
        return number != floor(number) ? "a fraction" : number < 0 ? "a negative number" : "a number";
    }
    switch (frame_header(reader.at, reader.end - reader.at).kind) {
    case FRAME_BYTES: return "a string";
    case FRAME_ARRAY: return "an array";
    case FRAME_MAP: return "a map";
    default: return "an extension";
    }
}
