#include "server/base/buffer.h"

#include <stdint.h>
#include <stdlib.h>

bool buffer_grow(struct buffer *buffer, size_t more) {
    size_t capacity = buffer->size + (more > buffer->size ? more : buffer->size) + 56;
    char *data = more < SIZE_MAX / 4 ? realloc(buffer->data, capacity) : nullptr;
    if (!data) {
        buffer->failed = true;
        return false;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void buffer_deinit(struct buffer *buffer) {
    free(buffer->data);
    *buffer = (struct buffer){};
}
