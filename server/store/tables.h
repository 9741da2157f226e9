/* tables.h: the SQLite store's parts, for each other. docs/storage.md explains the tables. */
#pragma once

#include <xxhash.h>

#include "server/store/record.h"
#include "server/store/sql.h"

/* SQLite does not notice a changed byte inside a value. */
static inline int64_t record_checksum(const struct record *record) {
    uint64_t seed = XXH3_64bits_withSeed(record->name.text, record->name.size,
                                         (uint64_t)record->kind << 32 | record->part);
    return (int32_t)XXH3_64bits_withSeed(record->value.at, record->value.size, seed);
}

static inline int64_t part_checksum(const char *bytes, size_t size, size_t offset) {
    return (int32_t)XXH3_64bits_withSeed(bytes, size, offset);
}

/* These write within the caller's transaction. A failure of SQL is in `sql`, and any other in the result. */

[[nodiscard]] enum status tables_write(struct sql *sql, const struct catalog *before,
                                       const struct catalog *after, struct error *err);

enum { ASSET_PART_BYTES = 512 << 10 };

bool tables_have_asset(struct sql *sql, const struct asset *asset);
/* Writes the part of `encoded` that starts at `offset`. */
void tables_write_asset_part(struct sql *sql, const struct asset *asset, const struct buffer *encoded,
                             size_t offset);
/* Drops the assets in the table `doubtful` that no record names. */
void tables_sweep_assets(struct sql *sql);

/* Damage that SQLite did not notice is a bad request. */
[[nodiscard]] enum status tables_read(struct sql *sql, unsigned thread_count, struct catalog *worlds,
                                      struct error *err);
