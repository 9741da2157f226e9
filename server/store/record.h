/* record.h: the difference between two worlds as records, which every store and the backup file keep.
 * docs/storage.md gives the format; what a number here means never changes. */
#pragma once

#include "server/store/asset_codec.h"
#include "server/world/world.h"

/* In the order in which they are replayed. */
enum record_kind {
    RECORD_SUMMARY = 0, /* Never replayed: a record only for the sake of its checksum. */
    RECORD_MODEL = 1,
    RECORD_OBJECT = 2,
    RECORD_ZONE = 3,
    RECORD_SOURCE = 4
};

/* A model's part 0 names its asset, and voids its earlier parts. Part 1 + column + row * TILES_A_ROW is a
 * tile of terrain that has changed since. Everything else is part 0. */
enum { TILE_SIDE = 16, TILES_A_ROW = 4096 };

/* A part that is off the terrain gives a rectangle that is off it too. */
static inline struct terrain_rect tile_rect(const struct terrain *terrain, uint32_t part) {
    struct terrain_rect whole = terrain_whole(terrain);
    uint32_t column = (part - 1) % TILES_A_ROW * TILE_SIDE, row = (part - 1) / TILES_A_ROW * TILE_SIDE;
    uint32_t columns = whole.columns - column, rows = whole.rows - row;
    return (struct terrain_rect){column, row, columns < TILE_SIDE ? columns : TILE_SIDE,
                                 rows < TILE_SIDE ? rows : TILE_SIDE};
}

struct record {
    enum record_kind kind;
    struct name name;
    uint32_t part;
    struct fields value; /* Empty if the thing was removed. */
};

/* What replay_record looks up in `assets` for part 0 of a model. */
uint64_t record_asset_id(struct record record);

/* `asset` is the one that the record names, or nullptr. */
typedef enum status record_sink(void *context, const struct record *record, struct asset *asset,
                                struct error *err);

/* Gives `sink` the records that turn `before`, which may be nullptr for nothing, into `after`, at a cost that
 * follows what they do not share. */
[[nodiscard]] enum status records_between(const struct world *before, const struct world *after,
                                          record_sink *sink, void *context, struct error *err);

/* A world's settings, its revision, and the counts by which a replay is checked. */
void world_encode_summary(const struct world *world, struct buffer *out);

/* Replaying: start from a copy of `base`, or an empty world if that is nullptr; replay records in the order
 * of their kinds; finish. Records that make no sense are a bad request. */
[[nodiscard]] enum status replay_start(const struct world *base, struct name name, struct fields summary,
                                       struct world **out, struct error *err);
[[nodiscard]] enum status replay_record(struct world *world, const struct record *record,
                                        const struct catalog *assets, struct error *err);
[[nodiscard]] enum status replay_finish(struct world *world, const struct world *base, struct error *err);

/* Makes a finished replay the world that `summary` describes. */
[[nodiscard]] enum status replay_confirm(struct world *world, struct fields summary, struct error *err);

/* A world with the settings and counts of `summary` and none of its contents, good only for listing. nullptr
 * means out of memory. */
struct world *replay_outline(struct name name, struct fields summary);
