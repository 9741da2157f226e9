#include <pthread.h>

#include "server/store/tables.h"

enum { BUILDERS_MAX = 64 };

/* Threads take turns at reading an asset, and build them side by side. */
struct asset_loader {
    pthread_mutex_t lock; /* Guards all the rest. */
    struct sql *sql;
    int64_t last_id;
    struct catalog assets;
    struct error err;
};

static enum status mismatch(const char *what, struct error *err) {
    return error_set(err, STATUS_BAD_REQUEST, "%s does not match its checksum", what);
}

static enum status read_parts(struct sql *sql, int64_t id, struct buffer *encoded, struct error *err) {
    sqlite3_stmt *parts =
        SQL_START(sql, "SELECT checksum, bytes FROM asset_parts WHERE asset = ?1 ORDER BY part", sql_id(id));
    while (sql_row(sql, parts)) {
        struct fields part = sql_column(parts, 1);
        if (encoded->failed ||
            sqlite3_column_int64(parts, 0) != part_checksum(part.at, part.size, encoded->size)) {
            sql_stop(parts);
            return encoded->failed ? error_no_memory(err) : mismatch("a mesh", err);
        }
        buffer_append(encoded, part.at, part.size);
    }
    return encoded->failed ? error_no_memory(err) : STATUS_OK;
}

/* Called with the lock, which it gives up while it builds. */
static enum status load_asset(struct asset_loader *loader, int64_t id, struct error *err) {
    struct buffer encoded = {};
    struct asset *asset = nullptr;
    enum status status = read_parts(loader->sql, id, &encoded, err);
    pthread_mutex_unlock(&loader->lock);
    if (status == STATUS_OK)
        status = asset_decode((struct fields){.at = encoded.data, .size = encoded.size}, id, &asset, err);
    buffer_deinit(&encoded);
    pthread_mutex_lock(&loader->lock);
    if (status == STATUS_OK && !catalog_put(&loader->assets, &asset_class, number_key(id), asset))
        status = error_no_memory(err);
    asset_release(asset);
    return status;
}

static void *load_assets(void *argument) {
    struct asset_loader *loader = argument;
    struct error err;
    pthread_mutex_lock(&loader->lock);
    while (loader->err.status == STATUS_OK) {
        int64_t id = SQL_RUN(loader->sql, "SELECT min(asset) FROM records WHERE asset > ?1",
                             sql_integer(loader->last_id));
        if (id <= loader->last_id) break;
        loader->last_id = id;
        if (load_asset(loader, id, &err) != STATUS_OK) loader->err = err;
    }
    pthread_mutex_unlock(&loader->lock);
    return nullptr;
}

static enum status read_assets(struct sql *sql, unsigned thread_count, struct catalog *assets,
                               struct error *err) {
    struct asset_loader loader = {.lock = PTHREAD_MUTEX_INITIALIZER, .sql = sql};
    pthread_t helpers[BUILDERS_MAX];
    unsigned started = 0;
    while (started + 1 < thread_count && started < BUILDERS_MAX &&
           pthread_create(&helpers[started], nullptr, load_assets, &loader) == 0)
        started++;
    load_assets(&loader);
    while (started > 0) pthread_join(helpers[--started], nullptr);
    *assets = loader.assets;
    *err = loader.err;
    return err->status;
}

static struct name name_column(sqlite3_stmt *row, int column) {
    struct fields bytes = sql_column(row, column);
    return (struct name){bytes.at, bytes.size};
}

static enum status replay_layer(struct sql *sql, int64_t layer, struct world *world,
                                const struct catalog *assets, struct error *err) {
    sqlite3_stmt *rows = SQL_START(
        sql,
        "SELECT kind, name, part, checksum, value FROM records WHERE layer = ?1 ORDER BY kind, name, part",
        sql_id(layer));
    enum status status = STATUS_OK;
    while (status == STATUS_OK && sql_row(sql, rows)) {
        struct record record = {sqlite3_column_int(rows, 0), name_column(rows, 1),
                                sqlite3_column_int(rows, 2), sql_column(rows, 4)};
        bool intact = sqlite3_column_int64(rows, 3) == record_checksum(&record);
        status = intact ? replay_record(world, &record, assets, err) : mismatch("a record", err);
    }
    sql_stop(rows);
    return status;
}

struct reading {
    struct sql *sql;
    struct catalog assets;
    struct catalog frozen; /* For each layer that has children, the world as of then. */
    struct catalog *worlds;
};

static void retain_frozen(const void *world) { world_class.retain(world); }
static void release_frozen(const void *world) { world_release(world); }

static const struct catalog_class frozen_class = {no_name, retain_frozen, release_frozen};

/* A row has a layer, its parent, and a world that stands on it or on one of its descendants. */
static enum status read_layer(struct reading *reading, sqlite3_stmt *row, struct error *err) {
    int64_t layer = sqlite3_column_int64(row, 0), parent = sqlite3_column_int64(row, 1);
    struct record summary = {
        .kind = RECORD_SUMMARY, .name = name_column(row, 3), .value = sql_column(row, 5)};
    const struct world *base = catalog_find(&reading->frozen, &frozen_class, number_key(parent));
    if (sqlite3_column_int64(row, 4) != record_checksum(&summary) || (parent && !base))
        return mismatch("a world", err);
    struct world *world;
    TRY(replay_start(base, summary.name, summary.value, &world, err));
    bool is_own = sqlite3_column_int64(row, 2) == layer;
    enum status status = replay_layer(reading->sql, layer, world, &reading->assets, err);
    if (status == STATUS_OK) status = replay_finish(world, base, err);
    if (status == STATUS_OK && is_own) status = replay_confirm(world, summary.value, err);
    if (status == STATUS_OK && is_own) return world_enlist(reading->worlds, world, err);
    if (status == STATUS_OK && !catalog_put(&reading->frozen, &frozen_class, number_key(layer), world))
        status = error_no_memory(err);
    world_release(world);
    return status;
}

enum status tables_read(struct sql *sql, unsigned thread_count, struct catalog *worlds, struct error *err) {
    struct reading reading = {.sql = sql, .worlds = worlds};
    enum status status = read_assets(sql, thread_count, &reading.assets, err);
    /* A parent's id is below its children's. Following first children pairs each layer with one world. */
    sqlite3_stmt *layers = SQL_START(
        sql, "WITH RECURSIVE chain (id, leaf) AS (SELECT layer, layer FROM worlds UNION SELECT parent, leaf "
             "FROM chain"
             " JOIN layers AS child USING (id) WHERE id = (SELECT min(id) FROM layers WHERE parent = "
             "child.parent))"
             " SELECT id, parent, leaf, name, checksum, summary FROM layers LEFT JOIN chain USING (id)"
             " LEFT JOIN worlds ON layer = leaf ORDER BY id");
    while (status == STATUS_OK && sql_row(sql, layers)) status = read_layer(&reading, layers, err);
    sql_stop(layers);
    if (status == STATUS_OK && (size_t)SQL_RUN(sql, "SELECT count(*) FROM worlds") != worlds->count)
        status = error_set(err, STATUS_BAD_REQUEST, "a world has no layer");
    catalog_deinit(&reading.frozen, &frozen_class);
    catalog_deinit(&reading.assets, &asset_class);
    return status;
}
