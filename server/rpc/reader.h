/* reader.h: walks MessagePack that has passed the framing scan, in place.
 *
 * Containers are entered by their headers and never unpacked whole, since msgpack-c's tree takes 24 bytes
 * an item and more time than the engine spends on a point. Each function reads one value if it is of that
 * kind; otherwise it returns false and stays where it is. */
#pragma once

#include <endian.h>
#include <msgpack.h>

#include "proto/frame.h"
#include "proto/name.h"

struct reader {
    const uint8_t *at, *end;
};

static inline bool read_header(struct reader *reader, enum frame_kind kind, uint32_t *length) {
    struct frame_header header = frame_header(reader->at, reader->end - reader->at);
    if (header.kind != kind) return false;
    reader->at += header.size;
    *length = header.length;
    return true;
}

static inline bool read_array(struct reader *reader, uint32_t *count) {
    return read_header(reader, FRAME_ARRAY, count);
}

/* A str or a bin, of any bytes. */
static inline bool read_bytes(struct reader *reader, struct name *bytes) {
    if (!read_header(reader, FRAME_BYTES, &bytes->size)) return false;
    bytes->text = (const char *)reader->at;
    reader->at += bytes->size;
    return true;
}

static inline bool read_nil(struct reader *reader) {
    if (*reader->at != FRAME_NIL) return false;
    reader->at++;
    return true;
}

bool read_bool(struct reader *reader, bool *value);

/* An integer, or a float that is whole, from -2^63 to 2^64 - 1, in two's complement. */
bool read_integer(struct reader *reader, uint64_t *bits, bool *negative);

bool read_any_number(struct reader *reader, double *value);

/* Floats are the bulk of most requests, so they alone are read without a call. May give NaN. */
static inline bool read_number(struct reader *reader, double *value) {
    if (*reader->at == FRAME_FLOAT64) {
        union {
            uint64_t bits;
            double number;
        } wide;
        memcpy(&wide, reader->at + 1, sizeof wide);
        wide.bits = be64toh(wide.bits);
        *value = wide.number;
        reader->at += 1 + sizeof wide;
        return true;
    }
    if (*reader->at == FRAME_FLOAT32) {
        union {
            uint32_t bits;
            float number;
        } narrow;
        memcpy(&narrow, reader->at + 1, sizeof narrow);
        narrow.bits = be32toh(narrow.bits);
        *value = narrow.number;
        reader->at += 1 + sizeof narrow;
        return true;
    }
    struct reader copy = *reader; /* Lets the caller's reader stay in registers. */
    bool found = read_any_number(&copy, value);
    reader->at = copy.at;
    return found;
}

/* Passes over a value of any kind. */
void read_past(struct reader *reader);

/* What the next value is, for messages: "a string", "an array"... */
const char *reader_describe(struct reader reader);
