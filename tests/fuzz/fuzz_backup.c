/* A backup file with a checksum that fits, and so the records that every store keeps; then queries on it. */
#include <xxhash.h>

#include "tests/fuzz/converse.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    XXH128_canonical_t sum;
    XXH128_canonicalFromHash(&sum, XXH3_128bits(data, size));
    struct buffer requests = {};
    msgpack_pack_bin(PACKER(reply_key(append_request(&requests, "restore"), "data")), size + sizeof sum);
    buffer_append(&requests, data, size);
    buffer_append(&requests, &sum, sizeof sum);
    append_script(&requests, "questions");
    converse(&requests);
    return 0;
}
