/* buffer.h: a growing run of bytes. A zeroed buffer is empty.
 *
 * Running out of memory sets `failed` and drops what did not fit, so a writer checks once, at the end. */
#pragma once

#include <stddef.h>
#include <string.h>

struct buffer {
    char *data;
    size_t size, capacity;
    bool failed;
};

bool buffer_grow(struct buffer *buffer, size_t more);
void buffer_deinit(struct buffer *buffer); /* Leaves it empty. */

/* Makes room for `more` bytes after the end. */
static inline bool buffer_reserve(struct buffer *buffer, size_t more) {
    return buffer->capacity - buffer->size > more || buffer_grow(buffer, more);
}

/* Adds `size` bytes for the caller to fill. nullptr means out of memory. */
static inline void *buffer_extend(struct buffer *buffer, size_t size) {
    if (!buffer_reserve(buffer, size)) return nullptr;
    char *room = &buffer->data[buffer->size];
    buffer->size += size;
    return room;
}

/* Short runs, such as ids, are copied as overlapping words, which takes less time than a call. */
static inline void buffer_append(struct buffer *buffer, const void *bytes, size_t size) {
    char *to = size ? buffer_extend(buffer, size) : nullptr;
    const char *from = bytes;
    if (!to) return;
    if (__builtin_constant_p(size) || size > 16) {
        memcpy(to, from, size);
    } else if (size >= 8) {
        memcpy(to, from, 8);
        memcpy(to + size - 8, from + size - 8, 8);
    } else if (size >= 4) {
        memcpy(to, from, 4);
        memcpy(to + size - 4, from + size - 4, 4);
    } else {
        to[0] = from[0];
        to[size / 2] = from[size / 2];
        to[size - 1] = from[size - 1];
    }
}

/* Goes back to an earlier size, and forgets a failure. */
static inline void buffer_cut(struct buffer *buffer, size_t size) {
    buffer->size = size;
    buffer->failed = false;
}
