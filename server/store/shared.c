/* The shared store's tables, its connections, and what keeps it tidy. */
#include "server/store/shared.h"

#include <stdlib.h>

#include "proto/methods.h"
#include "server/store/record.h"

enum { FORMAT_VERSION = 1 };

/* The key of canplace_records starts with the name so that only the second index suits a catch-up. */
static const char schema[] =
    "CREATE TABLE canplace_format AS SELECT 1::int8 AS version;"
    "CREATE TABLE canplace_worlds (name bytea PRIMARY KEY, id int8 GENERATED ALWAYS AS IDENTITY UNIQUE,"
    " version int8 NOT NULL DEFAULT 0, horizon int8 NOT NULL DEFAULT 0, revision int8, summary bytea);"
    "CREATE TABLE canplace_assets (digest bytea PRIMARY KEY, bytes bytea NOT NULL);"
    "ALTER TABLE canplace_assets ALTER bytes SET STORAGE EXTERNAL;"
    "CREATE TABLE canplace_records (world int8, kind int8, part int8, version int8 NOT NULL,"
    " removed timestamptz, name bytea, asset bytea REFERENCES canplace_assets, value bytea,"
    " PRIMARY KEY (name, world, kind, part));"
    "CREATE INDEX ON canplace_records (world, version);"
    "CREATE INDEX ON canplace_records (asset) WHERE asset IS NOT NULL;"
    "CREATE INDEX ON canplace_records (removed) WHERE removed IS NOT NULL;"
    "CREATE TABLE canplace_receipts (link int8 PRIMARY KEY, commits int8 NOT NULL, at timestamptz NOT NULL)";

/* A daemon that freezes with a lock loses it before those who wait give up. The idle timeout does not run
 * within a statement, so a lost machine is left to TCP. Tables grow faster than their statistics, so the
 * planner is kept to the indexes. What a session has not set follows a reload of the server's settings. */
static const char settings[] =
    "SET idle_in_transaction_session_timeout = '30s'; SET lock_timeout = '45s'; SET statement_timeout = 0;"
    "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_user_timeout = '30s';"
    "SET default_transaction_isolation = 'read committed'; SET enable_seqscan = off; SET jit = off;"
    "SELECT set_config('synchronous_commit', 'on', false)"
    " WHERE current_setting('synchronous_commit') IN ('off', 'on')";

static void check_format(struct pg *pg) {
    int64_t version = pg_first(pg_query(pg, "SELECT max(version)::int8 FROM canplace_format", nullptr, 0));
    struct error newer;
    error_format(&newer, STATUS_UNAVAILABLE,
                 "its store has format version %d, and this canplaced reads up to %d: run a newer one",
                 (int)version, FORMAT_VERSION);
    if (version > FORMAT_VERSION) pg_fail(pg, newer.message);
}

void shared_begin(struct shared *shared, const char *script) {
    struct pg *pg = &shared->pg;
    if (pg->connection) pg_script(pg, script);
    if (pg->connection && !pg->failed) return;
    pg_connect(pg);
    pg_script(pg, settings);
    check_format(pg);
    pg_script(pg, script);
}

void shared_end(struct shared *shared) {
    struct pg *pg = &shared->pg;
    if (PQtransactionStatus(pg->connection) != PQTRANS_IDLE) pg_script(pg, "ROLLBACK");
    if (pg->failed) pg_close(pg);
}

enum status shared_finish(struct shared *shared, enum status status, struct error *err) {
    if (shared->pg.failed) status = pg_status(&shared->pg, err);
    shared_end(shared);
    if (status == STATUS_OK || status == STATUS_UNAVAILABLE) return status;
    error_prefix(err, "the database is damaged: ");
    return err->status = STATUS_UNAVAILABLE;
}

static void create_tables(struct pg *pg) {
    struct buffer summary = {};
    world_encode_summary(&(struct world){.up = AXIS_Y, .tolerance = WORLD_TOLERANCE_DEFAULT}, &summary);
    if (summary.failed) pg_fail(pg, "out of memory");
    pg_script(pg, schema);
    PG_RUN(pg, "INSERT INTO canplace_worlds (name, revision, summary) VALUES ($1::bytea, 0, $2::bytea)",
           pg_name(name_of(DEFAULT_WORLD)), {summary.data, summary.size});
    buffer_deinit(&summary);
}

enum status shared_prepare(struct shared *shared, struct error *err) {
    struct pg *pg = &shared->pg;
    pg_connect(pg);
    pg_script(pg, settings);
    pg_script(pg, "BEGIN; SELECT pg_advisory_xact_lock(1129335875)"); /* "CPLC" */
    if (!pg_first(pg_query(pg,
                           "SELECT count(*) FROM pg_class WHERE relname = 'canplace_format'"
                           " AND pg_table_is_visible(oid)",
                           nullptr, 0)))
        create_tables(pg);
    check_format(pg);
    pg_script(pg, "COMMIT");
    return shared_finish(shared, STATUS_OK, err);
}

struct pg_array holdings_names(struct holdings holdings) {
    struct pg_array names = {};
    for (size_t i = 0; i < holdings.count; i++) pg_array_add(&names, pg_name(holdings.at[i].name));
    return names;
}

/* Apart from the commit, since transactions that notify commit one at a time across the whole server. */
void shared_announce(struct shared *shared, struct pg_array *names) {
    PG_RUN(&shared->pg,
           "SELECT pg_notify('canplace', concat_ws(' ', " SHARED_ERA ", version, name))"
           " FROM canplace_worlds, set_config('bytea_output', 'hex', true) WHERE name = ANY ($1::bytea[])",
           pg_array_value(&shared->pg, names, PG_TYPE_BYTEA));
    shared_end(shared);
}

enum status shared_poll(struct shared *shared, struct pg_array *names, stamp_sink *sink, void *context,
                        struct error *err) {
    struct pg *pg = &shared->pg;
    shared_begin(shared, "LISTEN canplace");
    check_format(pg);
    PGresult *rows = PG_QUERY(
        pg, "SELECT name, " SHARED_ERA ", version FROM canplace_worlds WHERE name = ANY ($1::bytea[])",
        pg_array_value(pg, names, PG_TYPE_BYTEA));
    for (int i = 0; i < PQntuples(rows); i++)
        sink(context, pg_text(rows, i, 0), (struct stamp){pg_bigint(rows, i, 1), pg_bigint(rows, i, 2)});
    PQclear(rows);
    return shared_finish(shared, STATUS_OK, err);
}

void shared_listen(struct shared *shared, int wait_ms, stamp_sink *sink, void *context) {
    PGnotify *notification = pg_notification(&shared->pg, wait_ms);
    if (!notification) return;
    char *rest = notification->extra;
    struct stamp stamp = {.era = strtoll(rest, &rest, 10)};
    stamp.version = strtoll(rest, &rest, 10);
    size_t size;
    unsigned char *name = PQunescapeBytea((unsigned char *)rest + (*rest == ' '), &size);
    if (name) sink(context, (struct name){(char *)name, size}, stamp);
    PQfreemem(name);
    PQfreemem(notification);
}

/* Each statement is a transaction of its own, and passes over what others have locked. */
enum status shared_trim(struct shared *shared, struct error *err) {
    shared_begin(shared,
                 "WITH old AS (SELECT world, max(version) AS version FROM canplace_records"
                 "  WHERE removed < now() - interval '10 min' GROUP BY world),"
                 " free AS (SELECT id, old.version FROM canplace_worlds JOIN old ON id = world"
                 "  LIMIT 1000 FOR UPDATE OF canplace_worlds SKIP LOCKED),"
                 " gone AS (DELETE FROM canplace_records AS r USING free"
                 "  WHERE world = id AND r.version <= free.version AND removed < now() - interval '10 min')"
                 " UPDATE canplace_worlds AS w SET horizon = greatest(horizon, free.version) FROM free"
                 "  WHERE w.id = free.id");
    pg_script(&shared->pg, "DELETE FROM canplace_receipts WHERE at < now() - interval '1 day'");
    pg_script(&shared->pg, "DELETE FROM canplace_assets WHERE digest IN (SELECT digest FROM canplace_assets"
                           " WHERE NOT EXISTS (SELECT FROM canplace_records WHERE asset = digest)"
                           " FOR UPDATE SKIP LOCKED)");
    return shared_finish(shared, STATUS_OK, err);
}
