/* buffer.h: a growing run of bytes. A zeroed buffer is empty.
 *
 * Running out of memory sets `failed` and drops what did not fit, so a writer checks once, at the end. */
#pragma once

#include <stdbool.h>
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

/* Adds `size` bytes for the caller to fill. NULL means out of memory. */
static inline void *buffer_extend(struct buffer *buffer, size_t size) {
    if (!buffer_reserve(buffer, size)) return NULL;
    buffer->size += size;
    return buffer->data + buffer->size - size;
}

static inline void buffer_append(struct buffer *buffer, const void *bytes, size_t size) {
    void *room = size ? buffer_extend(buffer, size) : NULL;
    if (room) memcpy(room, bytes, size);
}

/* Goes back to an earlier size, and forgets a failure. */
static inline void buffer_cut(struct buffer *buffer, size_t size) {
    buffer->size = size;
    buffer->failed = false;
}
