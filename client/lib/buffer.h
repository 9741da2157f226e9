/* buffer.h: a queue of bytes. Once an append has failed, `failed` stays set for its owner to see. */
#pragma once

#include <stdlib.h>
#include <string.h>

struct buffer {
    char *data;
    size_t start, end, capacity;
    bool failed;
};

static inline size_t buffer_size(const struct buffer *buffer) { return buffer->end - buffer->start; }

/* Makes room for `size` more bytes. The bytes may move. */
static inline bool buffer_reserve(struct buffer *buffer, size_t size) {
    size_t held = buffer_size(buffer);
    if (buffer->start && buffer->start >= held) {
        memmove(buffer->data, buffer->data + buffer->start, held);
        buffer->start = 0;
        buffer->end = held;
    }
    if (buffer->data && size <= buffer->capacity - buffer->end) return true;
    size_t capacity = 2 * buffer->end + size + 64;
    char *data = capacity > size ? realloc(buffer->data, capacity) : nullptr;
    if (!data) return false;
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

/* Has the form of a msgpack_packer_write. */
static inline int buffer_append(void *opaque, const char *bytes, size_t size) {
    struct buffer *buffer = opaque;
    if (size > buffer->capacity - buffer->end && !buffer_reserve(buffer, size)) buffer->failed = true;
    if (buffer->failed || size == 0) return 0;
    memcpy(buffer->data + buffer->end, bytes, size);
    buffer->end += size;
    return 0;
}
