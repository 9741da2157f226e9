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

/* Marks what several sources have put. None of them removes it, since another may still want it. */
constexpr uint32_t SOURCE_SHARED = UINT32_MAX;

/* The mark of what `source` puts in place of something marked `old`. Either may be 0, for no source. */
static inline uint32_t source_mark(uint32_t source, uint32_t old) {
    return source && old && old != source ? SOURCE_SHARED : source;
}

extern const struct catalog_class source_class;

/* Puts a copy of `source` under its name. False means out of memory. */
[[nodiscard]] bool source_put(struct catalog *sources, const struct source *source);

static inline const struct source *source_find(const struct catalog *sources, struct name name) {
    return catalog_find(sources, &source_class, catalog_key(name));
}
