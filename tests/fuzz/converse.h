/* converse.h: what the targets share: a whole server in this process, fresh for each input. */
#pragma once

#include "server/rpc/reply.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Appends one of the runs of requests that seeds.py wrote. */
void append_script(struct buffer *requests, const char *name);

/* Appends a request up to its arguments. */
struct reply_map append_request(struct buffer *requests, const char *method);

/* Sends the requests and frees them. Aborts unless all that comes back is whole replies. */
void converse(struct buffer *requests);
