/* fields.h: writes and reads the fields of stored values. Numbers are little-endian, as in memory. */
#pragma once

#include "proto/error.h"
#include "proto/name.h"
#include "server/base/buffer.h"

#define PUT_FIELD(out, type, value) buffer_append(out, &(type){value}, sizeof(type))

static inline void put_name(struct buffer *out, struct name name) {
    PUT_FIELD(out, uint16_t, name.size);
    buffer_append(out, name.text, name.size);
}

/* Reading past the end sets `overrun` and gives zeros, so a reader checks once, before it trusts them. */
struct fields {
    const char *at;
    size_t size;
    bool overrun;
};

static inline const char *take_bytes(struct fields *fields, size_t size) {
    fields->overrun |= size > fields->size;
    if (fields->overrun) return nullptr;
    const char *bytes = fields->at;
    fields->size -= size;
    fields->at = &bytes[size];
    return bytes;
}

static inline void *take_copy(struct fields *fields, void *to, size_t size) {
    const char *bytes = take_bytes(fields, size);
    return bytes ? memcpy(to, bytes, size) : memset(to, 0, size);
}

#define TAKE_FIELD(fields, type)                                                                             \
    __extension__({                                                                                          \
        type field = 0;                                                                                      \
        take_copy(fields, &field, sizeof field);                                                             \
        field;                                                                                               \
    })

static inline struct name take_name(struct fields *fields) {
    uint16_t size = TAKE_FIELD(fields, uint16_t);
    const char *text = take_bytes(fields, size);
    return (struct name){text, text ? size : 0};
}

static inline bool fields_used_up(const struct fields *fields) {
    return !fields->overrun && fields->size == 0;
}

static inline enum status malformed(const char *what, struct error *err) {
    return error_set(err, STATUS_BAD_REQUEST, "%s is malformed", what);
}
