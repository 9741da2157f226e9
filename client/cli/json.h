/* json.h: JSON from files, and to and from MessagePack. */
#pragma once

#include <jansson.h>
#include <msgpack.h>

#include "client/import/pack_json.h"
#include "client/lib/canplace.h"

/* The bins of `mesh.get` become arrays of numbers. nullptr if it is not MessagePack. */
json_t *unpack_json(struct canplace_packed packed);

/* The whole file, or standard input for "-", less a byte order mark and with a terminator. The caller frees
 * it. nullptr after saying what failed. */
char *read_file(const char *path, size_t *size);
/* nullptr after saying what is wrong at which line of `source`, where the text starts at `first_line`. */
json_t *parse_json(const char *text, size_t size, const char *source, size_t first_line);
