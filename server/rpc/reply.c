#include "server/rpc/reply.h"

#include <unistr.h>

void reply_box(struct buffer *out, struct box box) {
    reply_array(out, 2);
    reply_point(out, box.lo);
    reply_point(out, box.hi);
}

void reply_names(struct buffer *out, const struct name *names, size_t count) {
    reply_array(out, count);
    for (size_t i = 0; i < count; i++) reply_name(out, names[i]);
}

void reply_bin(struct buffer *out, const void *bytes, size_t size) {
    msgpack_pack_bin(PACKER(out), size);
    buffer_append(out, bytes, size);
}

void reply_failure(struct buffer *out, uint64_t id, const struct error *err) {
    struct error clean = *err;
    uint8_t *at = (uint8_t *)clean.message, *end = at + strlen(clean.message);
    while ((at = (uint8_t *)u8_check(at, end - at))) *at = '?';
    reply_array(out, 4);
    reply_integer(out, 1);
    reply_integer(out, id);
    reply_array(out, 2);
    reply_text(out, status_code(clean.status));
    reply_text(out, clean.message);
    reply_nil(out);
}
