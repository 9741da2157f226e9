/* source.h: what a world remembers of a batch that named a `source`, so that the next can replace it.
 * Immutable but for its count of owners, which belongs to the thread that edits its worlds. */
#pragma once

#include "server/world/catalog.h"

struct source_digest {
    unsigned char bytes[16];
};

struct source {
    struct name name;
    struct name origin;          /* Where the client says that it came from; may be empty. */
    uint32_t number;             /* From 1. What its objects, models and zones are marked with. */
    struct source_digest digest; /* Of the requests that it last applied. */
    size_t owners;
};

extern const struct catalog_class source_class;

/* Puts a copy of `source` under its name. False means out of memory. */
MUST_USE bool source_put(struct catalog *sources, const struct source *source);

static inline const struct source *source_find(const struct catalog *sources, struct name name) {
    return catalog_find(sources, &source_class, catalog_key(name));
}
