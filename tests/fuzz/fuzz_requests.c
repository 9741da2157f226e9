/* Any bytes, sent to a furnished world: the framing, the arguments and every handler. */
#include "proto/frame.h"
#include "tests/fuzz/converse.h"

/* The scan must not depend on how the bytes arrive, and must end a value where msgpack-c does. */
static void check_framing(const uint8_t *data, size_t size) {
    struct frame at_once, by_bytes;
    frame_init(&at_once);
    frame_init(&by_bytes);
    enum frame_state state = FRAME_PARTIAL;
    for (size_t end = 0; end <= size && state == FRAME_PARTIAL; end++)
        state = frame_scan(&by_bytes, data, end);
    if (frame_scan(&at_once, data, size) != state) abort();
    if (state != FRAME_WHOLE) return;
    msgpack_unpacked value;
    msgpack_unpacked_init(&value);
    size_t end = 0;
    if (msgpack_unpack_next(&value, (const char *)data, size, &end) != MSGPACK_UNPACK_SUCCESS) abort();
    assert(end == at_once.size && end == by_bytes.size);
    msgpack_unpacked_destroy(&value);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    check_framing(data, size);
    struct buffer requests = {};
    append_script(&requests, "furniture");
    buffer_append(&requests, data, size);
    converse(&requests);
    return 0;
}
