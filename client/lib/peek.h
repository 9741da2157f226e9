/* peek.h: looks into whole MessagePack values without unpacking them. */
#pragma once

#include "proto/frame.h"
#include "proto/name.h"

/* Here a `struct name` is a run of packed bytes, and an empty one stands for no value. */

/* The size of the first value, or 0 if it is not whole. */
static inline size_t peek_size(const char *bytes, size_t size) {
    struct frame frame;
    frame_init(&frame);
    return frame_scan(&frame, bytes, size) == FRAME_WHOLE ? frame.size : 0;
}

static inline struct frame_header peek_header(struct name value) {
    return value.size ? frame_header((const uint8_t *)value.text, value.size) : (struct frame_header){};
}

/* The bytes of a str or a bin. */
static inline struct name peek_text(struct name value) {
    struct frame_header header = peek_header(value);
    return header.kind == FRAME_BYTES ? (struct name){value.text + header.size, header.length} : name_of("");
}

/* False unless it is an unsigned integer. */
static inline bool peek_integer(struct name value, uint64_t *number) {
    const uint8_t *at = (const uint8_t *)value.text;
    if (!value.size || (*at >= 0x80 && (*at < 0xcc || *at > 0xcf))) return false;
    *number = *at < 0x80 ? *at : 0;
    for (size_t i = 1, size = peek_header(value).size; i < size; i++) *number = *number << 8 | at[i];
    return true;
}

/* What starts with the value of `key`. */
static inline struct name peek_field(struct name map, const char *key) {
    struct frame_header header = peek_header(map);
    for (size_t at = header.size, i = 0; header.kind == FRAME_MAP && i < header.length; i++) {
        bool found = name_equal(peek_text((struct name){map.text + at, map.size - at}), name_of(key));
        at += peek_size(map.text + at, map.size - at);
        if (found) return (struct name){map.text + at, map.size - at};
        size_t size = peek_size(map.text + at, map.size - at);
        if (size == 0) break;
        at += size;
    }
    return name_of("");
}

struct envelope {
    uint64_t id;
    bool failed;
    struct name body; /* The error or the result. */
};

/* False if the value is no reply. */
static inline bool peek_reply(const char *bytes, size_t size, struct envelope *reply) {
    if (size < 5 || memcmp(bytes, "\x94\x01", 2) != 0) return false;
    struct name id = {bytes + 2, size - 2};
    if (!peek_integer(id, &reply->id)) return false;
    size_t at = 2 + peek_header(id).size;
    reply->failed = (uint8_t)bytes[at] != FRAME_NIL;
    at += !reply->failed;
    reply->body = (struct name){bytes + at, size - at};
    return true;
}

/* Item 0 of an error is its code, and 1 its message. */
static inline struct name peek_error(struct name error, unsigned index) {
    struct frame_header header = peek_header(error);
    if (header.kind != FRAME_ARRAY || header.length < 2) return name_of("");
    size_t at = header.size + (index ? peek_size(error.text + header.size, error.size - header.size) : 0);
    return peek_text((struct name){error.text + at, error.size - at});
}
