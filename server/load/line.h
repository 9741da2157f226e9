/* line.h: blocking calls over a socket to this same daemon. */
#pragma once

#include <msgpack.h>

#include "proto/importer.h"

/* Starts zeroed but for the descriptors. */
struct line {
    int socket;
    int cancel; /* A call fails once this is readable. */
    msgpack_sbuffer reply;
};

/* An importer_link's `call`, whose context is a line. */
[[nodiscard]] enum status line_call(void *context, const char *method, struct importer_bytes arguments,
                                    struct importer_bytes *result, struct error *err);

/* Closes the socket. */
void line_deinit(struct line *line);
