/* Each record has the version of its world that wrote it, so loading and catching up are the same query. */
#include "server/store/backup.h"
#include "server/store/record.h"
#include "server/store/shared.h"

/* Building meshes between two statements can take long, and holds up nobody. */
#define BEGIN_READING                                                                                        \
    "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL idle_in_transaction_session_timeout = '1h'"
#define SELECT_HEADS                                                                                         \
    "SELECT name, id, " SHARED_ERA ", version, horizon, revision, summary FROM canplace_worlds"
#define NAMED " WHERE name = ANY ($1::bytea[]) ORDER BY name"

enum { HEAD_NAME, HEAD_ID, HEAD_ERA, HEAD_VERSION, HEAD_HORIZON, HEAD_REVISION, HEAD_SUMMARY };
enum { ROW_KIND, ROW_NAME, ROW_PART, ROW_VALUE, ROW_ASSET };

static struct record record_at(const PGresult *rows, int row) {
    return (struct record){pg_bigint(rows, row, ROW_KIND), pg_text(rows, row, ROW_NAME),
                           pg_bigint(rows, row, ROW_PART), pg_bytes(rows, row, ROW_VALUE)};
}

static enum status fetch_asset(struct shared *shared, struct name digest, uint64_t id, struct asset **out,
                               struct error *err) {
    *out = digests_find_asset(shared->digests, digest);
    if (*out) return STATUS_OK;
    PGresult *rows =
        PG_QUERY(&shared->pg, "SELECT bytes FROM canplace_assets WHERE digest = $1::bytea", pg_name(digest));
    enum status status =
        PQntuples(rows) ? asset_decode(pg_bytes(rows, 0, 0), id, out, err) : malformed("a mesh", err);
    PQclear(rows);
    if (status == STATUS_OK) digests_note(shared->digests, digest, *out);
    return status;
}

static enum status read_assets(struct shared *shared, const PGresult *rows, struct catalog *assets,
                               struct error *err) {
    for (int i = 0; i < PQntuples(rows) && record_at(rows, i).kind == RECORD_MODEL; i++) {
        if (PQgetisnull(rows, i, ROW_ASSET)) continue;
        uint64_t id = record_asset_id(record_at(rows, i));
        struct asset *asset;
        TRY(fetch_asset(shared, pg_text(rows, i, ROW_ASSET), id, &asset, err));
        bool done = catalog_put(assets, &asset_class, number_key(id), asset);
        asset_release(asset);
        if (!done) return error_no_memory(err);
    }
    return pg_status(&shared->pg, err);
}

/* Makes *out from `base`, which may be nullptr. */
static enum status replay(const struct world *base, struct name name, struct fields summary,
                          const PGresult *rows, const struct catalog *assets, struct world **out,
                          struct error *err) {
    TRY(replay_start(base, name, summary, out, err));
    enum status status = STATUS_OK;
    for (int i = 0; status == STATUS_OK && i < PQntuples(rows); i++) {
        struct record record = record_at(rows, i);
        status = replay_record(*out, &record, assets, err);
    }
    if (status == STATUS_OK) status = replay_finish(*out, base, err);
    if (status == STATUS_OK) status = replay_confirm(*out, summary, err);
    if (status == STATUS_OK) return STATUS_OK;
    world_release(*out);
    *out = nullptr;
    return status;
}

/* Reads the world of one row of SELECT_HEADS, as `base` and what came after version `since`. */
static enum status read_world(struct shared *shared, const PGresult *heads, int head,
                              const struct world *base, int64_t since, struct catalog *assets,
                              struct world **out, struct error *err) {
    PGresult *rows = PG_QUERY(&shared->pg,
                              "SELECT kind, name, part, value, asset FROM canplace_records"
                              " WHERE world = $1::int8 AND version > $2::int8 ORDER BY kind, name, part",
                              PG_BIGINT(pg_bigint(heads, head, HEAD_ID)), PG_BIGINT(base ? since : 0));
    enum status status = read_assets(shared, rows, assets, err);
    if (base) pthread_mutex_lock(shared->memory);
    if (status == STATUS_OK)
        status = replay(base, pg_text(heads, head, HEAD_NAME), pg_bytes(heads, head, HEAD_SUMMARY), rows,
                        assets, out, err);
    if (base) pthread_mutex_unlock(shared->memory);
    PQclear(rows);
    return status;
}

static void hold(struct shared *shared, struct holding *holding, const struct world *world,
                 struct stamp stamp) {
    pthread_mutex_lock(shared->memory);
    world_release(holding->world);
    pthread_mutex_unlock(shared->memory);
    holding->world = world;
    holding->stamp = stamp;
}

static enum status catch_up(struct shared *shared, struct holding *holding, const PGresult *heads, int head,
                            struct error *err) {
    struct stamp held = holding->stamp,
                 stored = {pg_bigint(heads, head, HEAD_ERA), pg_bigint(heads, head, HEAD_VERSION)};
    holding->id = pg_bigint(heads, head, HEAD_ID);
    holding->revision = pg_bigint(heads, head, HEAD_REVISION);
    holding->known = !PQgetisnull(heads, head, HEAD_REVISION);
    bool usable = holding->world && held.era == stored.era && held.version <= stored.version &&
                  held.version >= pg_bigint(heads, head, HEAD_HORIZON);
    if (usable && held.version == stored.version) return STATUS_OK;
    struct world *world = nullptr;
    struct catalog assets = {};
    enum status status = STATUS_OK;
    if (!PQgetisnull(heads, head, HEAD_SUMMARY))
        status = read_world(shared, heads, head, usable ? holding->world : nullptr, held.version, &assets,
                            &world, err);
    catalog_deinit(&assets, &asset_class);
    if (status == STATUS_OK) hold(shared, holding, world, stored);
    return status;
}

static enum status catch_up_all(struct shared *shared, struct holdings holdings, const char *select,
                                struct error *err) {
    struct pg_array names = holdings_names(holdings);
    PGresult *heads = PG_QUERY(&shared->pg, select, pg_array_value(&shared->pg, &names, PG_TYPE_BYTEA));
    pg_array_deinit(&names);
    enum status status = pg_status(&shared->pg, err);
    int head = 0;
    for (struct holding *at = holdings.at; status == STATUS_OK && at < holdings.at + holdings.count; at++) {
        if (head < PQntuples(heads) && name_equal(at->name, pg_text(heads, head, HEAD_NAME)))
            status = catch_up(shared, at, heads, head++, err);
        else hold(shared, at, nullptr, (struct stamp){});
    }
    PQclear(heads);
    return status;
}

enum status shared_read(struct shared *shared, struct holdings holdings, struct error *err) {
    shared_begin(shared, BEGIN_READING);
    return shared_finish(shared, catch_up_all(shared, holdings, SELECT_HEADS NAMED, err), err);
}

/* Everybody locks in the order of the names, so that nobody waits in a ring. */
enum status shared_lock(struct shared *shared, struct holdings holdings, bool creating, struct error *err) {
    shared_begin(shared, creating ? "SELECT" : "BEGIN");
    if (creating) {
        struct pg_array names = holdings_names(holdings);
        PG_RUN(&shared->pg,
               "INSERT INTO canplace_worlds (name) SELECT unnest($1::bytea[]) ON CONFLICT DO NOTHING",
               pg_array_value(&shared->pg, &names, PG_TYPE_BYTEA));
        pg_array_deinit(&names);
        pg_script(&shared->pg, "BEGIN");
    }
    enum status status = catch_up_all(shared, holdings, SELECT_HEADS NAMED " FOR UPDATE", err);
    return status == STATUS_OK ? STATUS_OK : shared_finish(shared, status, err);
}

static PGresult *read_all_heads(struct shared *shared) {
    shared_begin(shared, BEGIN_READING);
    return pg_query(&shared->pg, SELECT_HEADS " WHERE summary IS NOT NULL ORDER BY name", nullptr, 0);
}

enum status shared_list(struct shared *shared, struct catalog *outlines, struct error *err) {
    PGresult *heads = read_all_heads(shared);
    enum status status = STATUS_OK;
    for (int i = 0; status == STATUS_OK && i < PQntuples(heads); i++)
        status = world_enlist(
            outlines, replay_outline(pg_text(heads, i, HEAD_NAME), pg_bytes(heads, i, HEAD_SUMMARY)), err);
    PQclear(heads);
    return shared_finish(shared, status, err);
}

enum status shared_backup(struct shared *shared, struct buffer *out, struct error *err) {
    PGresult *heads = read_all_heads(shared);
    struct backup_writer writer = backup_start(out);
    struct catalog assets = {};
    enum status status = STATUS_OK;
    for (int i = 0; status == STATUS_OK && i < PQntuples(heads); i++) {
        struct world *world = nullptr;
        status = read_world(shared, heads, i, nullptr, 0, &assets, &world, err);
        if (status == STATUS_OK) status = backup_add(&writer, world, err);
        world_release(world);
    }
    PQclear(heads);
    catalog_deinit(&assets, &asset_class);
    return backup_finish(&writer, shared_finish(shared, status, err), err);
}
