/* A world is a chain of layers, each the records that turn its parent into it. Only a layer without children
 * is written to, and that belongs to one world. Copying a world gives its layer two children, and a layer
 * that is left with one absorbs it. */
#include "server/store/tables.h"

static_assert(RECORD_MODEL == 1, "the statements here say kind = 1");

struct layer {
    struct sql *sql;
    int64_t id, parent;
    bool doubts; /* Set when an asset may have lost its last record. */
};

static size_t count_parts(const struct buffer *encoded) { return (encoded->size - 1) / ASSET_PART_BYTES + 1; }

bool tables_have_asset(struct sql *sql, const struct asset *asset) {
    return SQL_RUN(sql, "SELECT count(*) = max(parts) FROM asset_parts WHERE asset = ?1", sql_id(asset->id));
}

void tables_write_asset_part(struct sql *sql, const struct asset *asset, const struct buffer *encoded,
                             size_t offset) {
    size_t size = encoded->size - offset < ASSET_PART_BYTES ? encoded->size - offset : ASSET_PART_BYTES;
    SQL_RUN(sql, "INSERT OR IGNORE INTO asset_parts VALUES (?1, ?2, ?3, ?4, ?5)", sql_id(asset->id),
            sql_integer(offset / ASSET_PART_BYTES), sql_integer(count_parts(encoded)),
            sql_integer(part_checksum(encoded->data + offset, size, offset)),
            sql_bytes(encoded->data + offset, size));
}

void tables_sweep_assets(struct sql *sql) {
    SQL_RUN(sql, "DELETE FROM asset_parts WHERE asset IN (SELECT asset FROM doubtful"
                 " WHERE NOT EXISTS (SELECT 1 FROM records WHERE records.asset = doubtful.asset))");
    SQL_RUN(sql, "DELETE FROM doubtful");
}

static enum status write_asset(struct sql *sql, const struct asset *asset, struct error *err) {
    if (tables_have_asset(sql, asset) || sql->code != SQLITE_OK) return STATUS_OK;
    struct buffer encoded = {};
    asset_encode(asset, &encoded);
    enum status status = encoded.failed ? error_no_memory(err) : STATUS_OK;
    for (size_t offset = 0; status == STATUS_OK && offset < encoded.size; offset += ASSET_PART_BYTES)
        tables_write_asset_part(sql, asset, &encoded, offset);
    buffer_deinit(&encoded);
    return status;
}

static int64_t parent_of(struct sql *sql, int64_t layer) {
    return SQL_RUN(sql, "SELECT parent FROM layers WHERE id = ?1", sql_id(layer));
}

static bool is_inherited(const struct layer *layer, const struct record *record) {
    for (int64_t id = layer->parent; id; id = parent_of(layer->sql, id))
        if (SQL_RUN(layer->sql, "SELECT 1 FROM records WHERE layer = ?1 AND kind = ?2 AND name = ?3",
                    sql_id(id), sql_integer(record->kind), sql_name(record->name)))
            return true;
    return false;
}

static enum status write_record(void *context, const struct record *record, struct asset *asset,
                                struct error *err) {
    struct layer *layer = context;
    struct sql *sql = layer->sql;
    struct sql_value id = sql_id(layer->id), kind = sql_integer(record->kind), name = sql_name(record->name);
    bool whole_model = record->kind == RECORD_MODEL && record->part == 0, removed = record->value.size == 0;
    if (whole_model) {
        layer->doubts = true;
        SQL_RUN(sql,
                "INSERT OR IGNORE INTO doubtful SELECT asset FROM records"
                " WHERE layer = ?1 AND kind = 1 AND name = ?2 AND part = 0 AND asset NOT NULL",
                id, name);
    }
    if (whole_model || removed)
        SQL_RUN(sql, "DELETE FROM records WHERE layer = ?1 AND kind = ?2 AND name = ?3", id, kind, name);
    /* What existed without a record in this layer was inherited, which spares the walk. */
    if (removed && sqlite3_changes(sql->db) > 0 && !is_inherited(layer, record)) return STATUS_OK;
    SQL_RUN(sql, "INSERT OR REPLACE INTO records VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)", id, kind, name,
            sql_integer(record->part), sql_id(asset ? asset->id : 0), sql_integer(record_checksum(record)),
            sql_bytes(record->value.at, record->value.size));
    return asset ? write_asset(sql, asset, err) : STATUS_OK;
}

static int64_t layer_of(struct sql *sql, struct name world) {
    return SQL_RUN(sql, "SELECT layer FROM worlds WHERE name = ?1", sql_name(world));
}

static int64_t create_layer(struct sql *sql, int64_t parent) {
    SQL_RUN(sql, "INSERT INTO layers (parent) VALUES (?1)", sql_id(parent));
    return sqlite3_last_insert_rowid(sql->db);
}

/* Returns a layer that holds what the world does, and is no longer written to. */
static int64_t freeze(struct sql *sql, struct name world) {
    int64_t layer = layer_of(sql, world), parent = parent_of(sql, layer);
    if (parent && !SQL_RUN(sql, "SELECT 1 FROM records WHERE layer = ?1", sql_id(layer))) return parent;
    SQL_RUN(sql, "UPDATE worlds SET layer = ?1 WHERE name = ?2", sql_id(create_layer(sql, layer)),
            sql_name(world));
    return layer;
}

static void doubt_assets(struct sql *sql, int64_t layer) {
    SQL_RUN(sql,
            "INSERT OR IGNORE INTO doubtful SELECT asset FROM records WHERE layer = ?1 AND kind = 1 AND "
            "asset NOT NULL",
            sql_id(layer));
}

static void delete_layer(struct sql *sql, int64_t layer) {
    doubt_assets(sql, layer);
    SQL_RUN(sql, "DELETE FROM records WHERE layer = ?1", sql_id(layer));
    SQL_RUN(sql, "DELETE FROM layers WHERE id = ?1", sql_id(layer));
}

static void absorb_child(struct sql *sql, int64_t layer, int64_t child) {
    struct sql_value into = sql_id(layer), from = sql_id(child);
    doubt_assets(sql, layer);
    SQL_RUN(sql,
            "DELETE FROM records WHERE layer = ?1 AND (kind, name) IN (SELECT kind, name FROM records"
            " WHERE layer = ?2 AND part = 0 AND (kind = 1 OR value IS NULL))",
            into, from);
    SQL_RUN(sql,
            "INSERT OR REPLACE INTO records SELECT ?1, kind, name, part, asset, checksum, value FROM records"
            " WHERE layer = ?2 AND (?3 OR value NOT NULL)",
            into, from, sql_integer(parent_of(sql, layer)));
    SQL_RUN(sql, "UPDATE layers SET parent = ?1 WHERE parent = ?2", into, from);
    SQL_RUN(sql, "UPDATE worlds SET layer = ?1 WHERE layer = ?2", into, from);
    delete_layer(sql, child);
}

static void delete_world(struct sql *sql, struct name world) {
    int64_t layer = layer_of(sql, world), parent = parent_of(sql, layer);
    SQL_RUN(sql, "DELETE FROM worlds WHERE name = ?1", sql_name(world));
    delete_layer(sql, layer);
    int64_t only_child =
        SQL_RUN(sql, "SELECT iif(count(*) = 1, id, 0) FROM (SELECT id FROM layers WHERE parent = ?1 LIMIT 2)",
                sql_id(parent));
    if (only_child) absorb_child(sql, parent, only_child);
}

/* The layer and those above it hold `before`. */
static enum status write_world(struct layer *layer, const struct world *before, const struct world *after,
                               struct error *err) {
    layer->parent = parent_of(layer->sql, layer->id);
    TRY(records_between(before, after, write_record, layer, err));
    struct buffer summary = {};
    world_encode_summary(after, &summary);
    enum status status = summary.failed ? error_no_memory(err) : STATUS_OK;
    struct record row = {
        .kind = RECORD_SUMMARY, .name = after->name, .value = {.at = summary.data, .size = summary.size}};
    SQL_RUN(layer->sql,
            "INSERT INTO worlds VALUES (?1, ?2, ?3, ?4) ON CONFLICT (name) DO UPDATE SET checksum = ?3, "
            "summary = ?4",
            sql_name(after->name), sql_id(layer->id), sql_integer(record_checksum(&row)),
            sql_bytes(summary.data, summary.size));
    buffer_deinit(&summary);
    return status;
}

/* The world that a new one was copied from, if the store has it by now. */
static const struct world *find_origin(struct sql *sql, const struct catalog *worlds,
                                       const struct world *copy) {
    struct catalog_cursor cursor;
    catalog_start(&cursor, worlds);
    for (const struct world *world; copy->origin_serial && (world = catalog_next(&cursor));)
        if (world->serial == copy->origin_serial) return layer_of(sql, world->name) ? world : nullptr;
    return nullptr;
}

enum status tables_write(struct sql *sql, const struct catalog *before, const struct catalog *after,
                         struct error *err) {
    struct layer layer = {.sql = sql};
    struct catalog_diff diff;
    const void *old_item, *new_item;
    /* The old worlds come first, so that a copy finds its origin up to date. */
    for (catalog_diff_start(&diff, &world_class, before, after);
         catalog_diff_next(&diff, &old_item, &new_item);) {
        const struct world *old = old_item, *new = new_item;
        if (old && !is_same_world(old, new)) {
            layer.doubts = true;
            delete_world(sql, old->name);
        } else if (old && old->revision != new->revision) {
            layer.id = layer_of(sql, old->name);
            TRY(write_world(&layer, old, new, err));
        }
    }
    for (catalog_diff_start(&diff, &world_class, before, after);
         catalog_diff_next(&diff, &old_item, &new_item);) {
        if (!new_item || is_same_world(old_item, new_item)) continue;
        const struct world *origin = find_origin(sql, after, new_item);
        layer.id = create_layer(sql, origin ? freeze(sql, origin->name) : 0);
        TRY(write_world(&layer, origin, new_item, err));
    }
    if (layer.doubts) tables_sweep_assets(sql);
    return STATUS_OK;
}
