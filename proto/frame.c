#include "proto/frame.h"

struct frame_header frame_long_header(const uint8_t *at, size_t available) {
    /* The formats 0xc0 to 0xdf: the bytes of the length, and the header's other bytes after the first. */
    static const struct {
        uint8_t kind, length_bytes, other_bytes;
    } formats[32] = {
        {FRAME_SCALAR, 0, 0},     {FRAME_RESERVED, 0, 0},  {FRAME_SCALAR, 0, 0},    {FRAME_SCALAR, 0, 0},
        {FRAME_BYTES, 1, 0},      {FRAME_BYTES, 2, 0},     {FRAME_BYTES, 4, 0},     {FRAME_EXTENSION, 1, 1},
        {FRAME_EXTENSION, 2, 1},  {FRAME_EXTENSION, 4, 1}, {FRAME_SCALAR, 0, 4},    {FRAME_SCALAR, 0, 8},
        {FRAME_SCALAR, 0, 1},     {FRAME_SCALAR, 0, 2},    {FRAME_SCALAR, 0, 4},    {FRAME_SCALAR, 0, 8},
        {FRAME_SCALAR, 0, 1},     {FRAME_SCALAR, 0, 2},    {FRAME_SCALAR, 0, 4},    {FRAME_SCALAR, 0, 8},
        {FRAME_EXTENSION, 0, 2},  {FRAME_EXTENSION, 0, 3}, {FRAME_EXTENSION, 0, 5}, {FRAME_EXTENSION, 0, 9},
        {FRAME_EXTENSION, 0, 17}, {FRAME_BYTES, 1, 0},     {FRAME_BYTES, 2, 0},     {FRAME_BYTES, 4, 0},
        {FRAME_ARRAY, 2, 0},      {FRAME_ARRAY, 4, 0},     {FRAME_MAP, 2, 0},       {FRAME_MAP, 4, 0},
    };
    unsigned format = *at & 0x1f, length_bytes = formats[format].length_bytes;
    struct frame_header header = {formats[format].kind, 1 + length_bytes + formats[format].other_bytes, 0};
    if (header.size <= available)
        for (unsigned i = 1; i <= length_bytes; i++) header.length = header.length << 8 | at[i];
    return header;
}

/* Notes a container that opens while `owed` other values are outstanding. Those that have closed are
 * dropped only here, which keeps the path of plain values short. */
static bool open_container(struct frame *frame, size_t owed) {
    unsigned depth = frame->depth;
    while (depth > 0 && frame->owed_outside[depth - 1] > owed) depth--;
    if (depth == LIMIT_MESSAGE_DEPTH) return false;
    frame->owed_outside[depth] = owed;
    frame->depth = depth + 1;
    return true;
}

static enum frame_state exceed(struct frame *frame, const char *limit) {
    frame->excess = limit;
    return FRAME_TOO_LARGE;
}

enum { FIXED_ARRAY = 0x90, FLOAT64_SIZE = 9 };

/* The size of a whole array of two to four float64s at `at`, or 0. Points and poses are most of what is sent.
 */
static inline size_t tuple_size(const uint8_t *at, size_t available) {
    size_t count = *at - (size_t)FIXED_ARRAY, size = 1 + count * FLOAT64_SIZE;
    if (count < 2 || count > 4 || size > available) return 0;
    unsigned differing = (at[1] ^ FRAME_FLOAT64) | (at[1 + FLOAT64_SIZE] ^ FRAME_FLOAT64) |
                         (at[size - 2 * FLOAT64_SIZE] ^ FRAME_FLOAT64) |
                         (at[size - FLOAT64_SIZE] ^ FRAME_FLOAT64);
    return differing ? 0 : size;
}

enum frame_state frame_scan(struct frame *frame, const void *bytes, size_t size) {
    const uint8_t *at = bytes;
    size_t offset = frame->size, owed = frame->owed, items_left = frame->items_left;
    while (owed > 0 && offset < size) {
        if (at[offset] == FRAME_FLOAT64) {
            offset += FLOAT64_SIZE;
            owed--;
            continue;
        }
        size_t tuple = tuple_size(at + offset, size - offset);
        if (tuple && items_left >= 4 && frame->depth < LIMIT_MESSAGE_DEPTH) {
            items_left -= at[offset] & 0x0f;
            offset += tuple;
            owed--;
            continue;
        }
        struct frame_header header = frame_header(at + offset, size - offset);
        if (header.size > size - offset) break;
        offset += header.size;
        owed--;
        if (header.kind == FRAME_ARRAY || header.kind == FRAME_MAP) {
            size_t items = (size_t)header.length << (header.kind == FRAME_MAP);
            if (items > items_left) return exceed(frame, "message_items");
            if (!open_container(frame, owed)) return exceed(frame, "message_depth");
            items_left -= items;
            owed += items;
        } else if (header.kind == FRAME_RESERVED) {
            return FRAME_MALFORMED;
        } else {
            offset += header.length;
        }
    }
    if (offset + owed > frame->size_max) return exceed(frame, "message_bytes");
    frame->size = offset;
    frame->owed = owed;
    frame->items_left = items_left;
    return owed == 0 && offset <= size ? FRAME_WHOLE : FRAME_PARTIAL;
}
