/* frame.h: finds where a MessagePack value ends, before anything is allocated for it.
 *
 * msgpack-c sizes a container from its header alone, so five bytes can ask it for gigabytes. A value that
 * has passed this scan is whole and within the limits of limits.h. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "proto/limits.h"

enum frame_state { FRAME_WHOLE, FRAME_PARTIAL, FRAME_MALFORMED, FRAME_TOO_LARGE };

struct frame {
    size_t size;     /* Bytes scanned so far; of the whole value once it is FRAME_WHOLE. */
    size_t size_max; /* frame_init sets the protocol's limits; a reader of replies may raise them. */
    size_t items_left;
    size_t owed;        /* Values announced and not yet seen. */
    const char *excess; /* With FRAME_TOO_LARGE, the name of the limit. */
    unsigned depth;
    size_t owed_outside[LIMIT_MESSAGE_DEPTH];
};

static inline void frame_init(struct frame *frame) {
    frame->size = frame->depth = 0;
    frame->size_max = LIMIT_MESSAGE_BYTES;
    frame->items_left = LIMIT_MESSAGE_ITEMS;
    frame->owed = 1;
}

/* `bytes` starts at the value's first byte. After FRAME_PARTIAL, call again with more of the same value:
 * the scan resumes where it stopped. Call frame_init before the next value. */
enum frame_state frame_scan(struct frame *frame, const void *bytes, size_t size);

enum frame_kind : uint8_t {
    FRAME_SCALAR,
    FRAME_BYTES,
    FRAME_EXTENSION,
    FRAME_ARRAY,
    FRAME_MAP,
    FRAME_RESERVED
};

/* How a value starts. FRAME_BYTES is a str or a bin. */
struct frame_header {
    enum frame_kind kind;
    uint8_t size;    /* Of the header; for a scalar, of the whole value. */
    uint32_t length; /* The bytes, items or pairs that follow. */
};

struct frame_header frame_long_header(const uint8_t *at, size_t available);

/* Needs one byte. If the header's size is over `available`, its length is not yet known. */
static inline struct frame_header frame_header(const uint8_t *at, size_t available) {
    if ((*at & 0xe0) == 0xa0) return (struct frame_header){FRAME_BYTES, 1, *at & 0x1fu};
    if ((*at & 0xf0) == 0x90) return (struct frame_header){FRAME_ARRAY, 1, *at & 0x0fu};
    if ((*at & 0xf0) == 0x80) return (struct frame_header){FRAME_MAP, 1, *at & 0x0fu};
    if (*at < 0x80 || *at >= 0xe0) return (struct frame_header){FRAME_SCALAR, 1, 0};
    return frame_long_header(at, available);
}

enum { FRAME_NIL = 0xc0, FRAME_FLOAT32 = 0xca, FRAME_FLOAT64 = 0xcb };
