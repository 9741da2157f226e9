/* store.h: keeps worlds on disk. This is all that the rest of the daemon knows of it. */
#pragma once

#include "server/world/asset.h"
#include "server/world/catalog.h"

struct store;

/* Opens the store in `folder`, or makes one there that has the default world, and fills the empty catalog
 * `worlds` with what it holds, building meshes on `thread_count` threads. A store that is in use, newer or
 * damaged is left untouched, and the message says what to do. The caller owns *out, nullptr on failure. */
[[nodiscard]] enum status store_open(const char *folder, unsigned thread_count, struct store **out,
                                     struct catalog *worlds, struct error *err);
void store_close(struct store *store); /* Accepts nullptr. */

/* Goes from `before`, which is what it holds, to `after`: durably, or with STATUS_UNAVAILABLE not at all.
 * The cost follows what the two do not share. For one thread at a time. */
[[nodiscard]] enum status store_commit(struct store *store, const struct catalog *before,
                                       const struct catalog *after, struct error *err);

/* False from a failed commit to the next that works. Any thread may ask. */
bool store_is_up(const struct store *store);

/* Writes a large asset ahead of the commit that will need it, in steps between which other commits go
 * through. Any thread may call it. If it fails, that commit has the more to do. */
void store_stage(struct store *store, const struct asset *asset);
