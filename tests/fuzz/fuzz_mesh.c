/* `mesh.put`, then queries on the mesh. The input is flags, a scale, a count, that many points of three
 * numbers, and a byte for each index. A number is a float32 or else a signed byte, with which points often
 * coincide. */
#include <math.h>

#include "server/store/fields.h"
#include "tests/fuzz/converse.h"

enum { FLOATS = 1, HULL = 2, SURFACE_ONLY = 4, TERRAIN = 8 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct fields input = {.at = (const char *)data, .size = size};
    uint8_t flags = TAKE_FIELD(&input, uint8_t);
    float scale = ldexpf(1, TAKE_FIELD(&input, int8_t)), numbers[3 * 256];
    size_t count = TAKE_FIELD(&input, uint8_t) + 1;
    for (size_t i = 0; i < 3 * count; i++)
        numbers[i] = flags & FLOATS ? TAKE_FIELD(&input, float) : scale * TAKE_FIELD(&input, int8_t);

    struct buffer requests = {};
    struct reply_map map = append_request(&requests, "mesh.put");
    reply_text(reply_key(map, "name"), "rock");
    reply_bin(reply_key(map, flags & TERRAIN ? "heights" : "vertices"), numbers, count * sizeof(float[3]));
    if (flags & TERRAIN) reply_integer(reply_key(map, "columns"), count);
    if (flags & HULL) reply_bool(reply_key(map, "hull"), true);
    if (flags & SURFACE_ONLY) reply_bool(reply_key(map, "solid"), false);
    size_t width = flags & TERRAIN ? 2 : 3, rows = input.size / width;
    reply_array(reply_key(map, flags & TERRAIN ? "holes" : "triangles"), rows);
    for (size_t i = 0; i < rows * width; i++) {
        if (i % width == 0) reply_array(&requests, width);
        reply_integer(&requests, TAKE_FIELD(&input, uint8_t) % count);
    }
    append_script(&requests, "questions");
    converse(&requests);
    return 0;
}
