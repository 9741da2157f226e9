/* reply.h: MessagePack into a buffer, through msgpack-c's packer, which inlines away. */
#pragma once

#include <assert.h>
#include <msgpack.h>

#include "proto/error.h"
#include "proto/name.h"
#include "server/base/buffer.h"
#include "server/geometry/vec3.h"

static inline int reply_write(void *buffer, const char *bytes, size_t size) {
    buffer_append(buffer, bytes, size);
    return 0;
}

/* For what a reply does once for each point, or with a literal. */
#define INLINED [[gnu::always_inline, gnu::flatten]] static inline

#define PACKER(out) (&(msgpack_packer){out, reply_write})

static inline void reply_nil(struct buffer *out) { msgpack_pack_nil(PACKER(out)); }
INLINED void reply_array(struct buffer *out, size_t count) { msgpack_pack_array(PACKER(out), count); }
static inline void reply_integer(struct buffer *out, uint64_t value) {
    msgpack_pack_uint64(PACKER(out), value);
}
static inline void reply_number(struct buffer *out, double value) { msgpack_pack_double(PACKER(out), value); }

static inline void reply_bool(struct buffer *out, bool value) {
    if (value) msgpack_pack_true(PACKER(out));
    else msgpack_pack_false(PACKER(out));
}

/* These take valid UTF-8. */
INLINED void reply_name(struct buffer *out, struct name name) {
    msgpack_pack_str(PACKER(out), name.size);
    buffer_append(out, name.text, name.size);
}
INLINED void reply_text(struct buffer *out, const char *text) { reply_name(out, name_of(text)); }

static inline void reply_numbers(struct buffer *out, const double *numbers, size_t count) {
    reply_array(out, count);
    for (size_t i = 0; i < count; i++) reply_number(out, numbers[i]);
}
static inline void reply_point(struct buffer *out, struct vec3 point) { reply_numbers(out, point.at, 3); }

void reply_box(struct buffer *out, struct box box);
void reply_names(struct buffer *out, const struct name *names, size_t count);
void reply_bin(struct buffer *out, const void *bytes, size_t size);

/* A map of up to 15 keys that counts them as they come. */
struct reply_map {
    struct buffer *out;
    size_t start;
};

static inline struct reply_map reply_map(struct buffer *out) {
    struct reply_map map = {out, out->size};
    msgpack_pack_map(PACKER(out), 0);
    return map;
}

/* Writes a key, and returns the buffer for its value. */
INLINED struct buffer *reply_key(struct reply_map map, const char *key) {
    if (map.out->failed) return map.out;
    assert((map.out->data[map.start] & 15) < 15);
    map.out->data[map.start]++;
    reply_text(map.out, key);
    return map.out;
}

/* What goes before the result of a request. */
static inline void reply_start(struct buffer *out, uint64_t id) {
    reply_array(out, 4);
    reply_integer(out, 1);
    reply_integer(out, id);
    reply_nil(out);
}

/* A whole reply. The message may hold any bytes. */
void reply_failure(struct buffer *out, uint64_t id, const struct error *err);
