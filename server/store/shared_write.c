#include <openssl/sha.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/random.h>

#include "server/base/clock.h"
#include "server/store/record.h"
#include "server/store/shared.h"

enum { STATEMENT_BYTES_MAX = 4 << 20, SETTLE_MS = 10000, SETTLE_PAUSE_MS = 50 };

/* One world's records, on their way. */
struct writing {
    struct pg *pg;
    struct digests *digests;
    const struct holding *holding;
    const struct world *base; /* What the stored records hold, or nullptr for nothing. */
    struct pg_array kinds, names, parts, assets, values;
};

static void flush(struct writing *writing) {
    struct pg *pg = writing->pg;
    if (writing->kinds.count == 0) return;
    PG_RUN(pg,
           "INSERT INTO canplace_records (world, version, kind, name, part, asset, value, removed)"
           " SELECT $1::int8, $2::int8, *, CASE WHEN value IS NULL THEN now() END"
           " FROM unnest($3::int8[], $4::bytea[], $5::int8[], $6::bytea[], $7::bytea[])"
           "  AS given (kind, name, part, asset, value)"
           " ON CONFLICT (name, world, kind, part) DO UPDATE SET version = excluded.version,"
           "  asset = excluded.asset, value = excluded.value, removed = excluded.removed",
           PG_BIGINT(writing->holding->id), PG_BIGINT(writing->holding->stamp.version + 1),
           pg_array_value(pg, &writing->kinds, PG_TYPE_BIGINT),
           pg_array_value(pg, &writing->names, PG_TYPE_BYTEA),
           pg_array_value(pg, &writing->parts, PG_TYPE_BIGINT),
           pg_array_value(pg, &writing->assets, PG_TYPE_BYTEA),
           pg_array_value(pg, &writing->values, PG_TYPE_BYTEA));
    struct pg_array *arrays[] = {&writing->kinds, &writing->names, &writing->parts, &writing->assets,
                                 &writing->values};
    for (size_t i = 0; i < sizeof arrays / sizeof arrays[0]; i++) pg_array_deinit(arrays[i]);
}

static void digest_asset(struct pg *pg, struct digests *digests, struct asset *asset, unsigned char *digest) {
    if (digests_find_digest(digests, asset, digest)) return;
    struct buffer encoded = {};
    asset_encode(asset, &encoded);
    if (encoded.failed || !SHA256((unsigned char *)encoded.data, encoded.size, digest))
        pg_fail(pg, "out of memory");
    else digests_note(digests, (struct name){(const char *)digest, DIGEST_BYTES}, asset);
    buffer_deinit(&encoded);
}

static void void_tiles(struct writing *writing, struct name name) {
    const struct model *old = writing->base ? world_find_model(writing->base, name) : nullptr;
    if (old && old->asset->terrain)
        PG_RUN(writing->pg,
               "DELETE FROM canplace_records WHERE name = $1::bytea AND world = $2::int8 AND kind = $3::int8"
               " AND part > 0",
               pg_name(name), PG_BIGINT(writing->holding->id), PG_BIGINT(RECORD_MODEL));
}

static enum status write_record(void *context, const struct record *record, struct asset *asset,
                                struct error *err) {
    struct writing *writing = context;
    unsigned char digest[DIGEST_BYTES] = {};
    if (record->kind == RECORD_MODEL && record->part == 0) void_tiles(writing, record->name);
    if (asset) digest_asset(writing->pg, writing->digests, asset, digest);
    pg_array_add(&writing->kinds, PG_BIGINT(record->kind));
    pg_array_add(&writing->names, pg_name(record->name));
    pg_array_add(&writing->parts, PG_BIGINT(record->part));
    pg_array_add(&writing->assets, (struct pg_value){digest, asset ? sizeof digest : 0});
    pg_array_add(&writing->values, (struct pg_value){record->value.at, record->value.size});
    if (writing->names.bytes.size + writing->values.bytes.size > STATEMENT_BYTES_MAX) flush(writing);
    return pg_status(writing->pg, err);
}

/* The new version stands only on the one that the edits were checked on. The receipt is for settle. */
static void write_head(struct shared *shared, const struct holding *holding, const struct world *after,
                       bool afresh) {
    struct buffer summary = {};
    if (after) world_encode_summary(after, &summary);
    if (summary.failed) pg_fail(&shared->pg, "out of memory");
    PGresult *rows =
        PG_QUERY(&shared->pg,
                 "WITH receipt AS (INSERT INTO canplace_receipts VALUES ($6::int8, $7::int8, now())"
                 "  ON CONFLICT (link) DO UPDATE SET commits = excluded.commits, at = excluded.at)"
                 " UPDATE canplace_worlds SET version = version + 1, horizon = greatest(horizon, $3::int8),"
                 "  revision = $4::int8, summary = $5::bytea WHERE id = $1::int8 AND version = $2::int8 "
                 "RETURNING version",
                 PG_BIGINT(holding->id), PG_BIGINT(holding->stamp.version),
                 PG_BIGINT(afresh ? holding->stamp.version + 1 : 0),
                 PG_BIGINT(after ? after->revision : holding->revision), {summary.data, summary.size},
                 PG_BIGINT(shared->id), PG_BIGINT(shared->commits));
    if (!pg_first(rows)) pg_fail(&shared->pg, "a world changed while it was locked");
    buffer_deinit(&summary);
}

static enum status write_world(struct shared *shared, const struct holding *holding,
                               const struct world *after, struct error *err) {
    struct writing writing = {.pg = &shared->pg, .digests = shared->digests, .holding = holding};
    if (is_same_world(holding->world, after)) writing.base = holding->world;
    else PG_RUN(&shared->pg, "DELETE FROM canplace_records WHERE world = $1::int8", PG_BIGINT(holding->id));
    enum status status =
        after ? records_between(writing.base, after, write_record, &writing, err) : STATUS_OK;
    flush(&writing);
    write_head(shared, holding, after, !writing.base);
    return status;
}

/* Finds out what became of a commit. Writing to the receipt waits until that transaction has ended, and
 * committing the write until any synchronous standby has both. */
static enum fate settle(struct shared *shared) {
    struct pg *pg = &shared->pg;
    int patience_ms = pg->patience_ms;
    enum fate fate = FATE_UNKNOWN;
    for (int64_t end_ms = clock_ms() + SETTLE_MS; fate == FATE_UNKNOWN && clock_ms() < end_ms;) {
        pg->patience_ms = (int)(end_ms - clock_ms());
        shared_begin(shared, "BEGIN");
        int64_t commits = pg_first(PG_QUERY(pg,
                                            "INSERT INTO canplace_receipts AS old VALUES ($1::int8, 0, now())"
                                            " ON CONFLICT (link) DO UPDATE SET at = old.at RETURNING commits",
                                            PG_BIGINT(shared->id)));
        pg_script(pg, "COMMIT");
        if (!pg->failed) fate = commits == shared->commits ? FATE_STORED : FATE_FAILED;
        shared_end(shared);
        if (fate == FATE_UNKNOWN) poll(nullptr, 0, SETTLE_PAUSE_MS);
    }
    pg->patience_ms = patience_ms;
    if (fate == FATE_UNKNOWN) shared->id = 0; /* That receipt may stay locked. */
    return fate;
}

static bool has_changed(const struct holding *holding, const struct catalog *worlds) {
    const struct world *before = holding->world, *after = world_find(worlds, holding->name);
    return is_same_world(before, after) ? before->revision != after->revision : before || after;
}

/* An asset that a commit's records will name. */
struct upload {
    unsigned char digest[DIGEST_BYTES];
    struct asset *asset;
};

static int compare_uploads(const void *a, const void *b) { return memcmp(a, b, DIGEST_BYTES); }

static enum status note_upload(void *context, const struct record *, struct asset *asset, struct error *err) {
    struct buffer *uploads = context;
    if (asset) buffer_append(uploads, &(struct upload){.asset = asset}, sizeof(struct upload));
    return uploads->failed ? error_no_memory(err) : STATUS_OK;
}

/* An asset is stored under its content, so once whichever daemons upload it. The lock keeps off a trim. */
static void write_asset(struct pg *pg, const struct upload *upload) {
    struct pg_value key = {upload->digest, DIGEST_BYTES};
    if (pg_first(PG_QUERY(pg, "SELECT 1::int8 FROM canplace_assets WHERE digest = $1::bytea FOR KEY SHARE",
                          key)) ||
        pg->failed)
        return;
    struct buffer encoded = {};
    asset_encode(upload->asset, &encoded);
    if (encoded.failed) pg_fail(pg, "out of memory");
    PG_RUN(pg, "INSERT INTO canplace_assets VALUES ($1::bytea, $2::bytea) ON CONFLICT DO NOTHING", key,
           {encoded.data, encoded.size});
    buffer_deinit(&encoded);
}

/* An insert waits for another's of the same digest, so everybody inserts in the order of the digests. */
static enum status write_assets(struct shared *shared, struct holdings holdings, const struct catalog *worlds,
                                struct error *err) {
    struct buffer list = {};
    enum status status = STATUS_OK;
    for (size_t i = 0; status == STATUS_OK && i < holdings.count; i++) {
        const struct world *before = holdings.at[i].world, *after = world_find(worlds, holdings.at[i].name);
        if (!after || !has_changed(&holdings.at[i], worlds)) continue;
        struct world old = {}, new = {.models = after->models};
        if (is_same_world(before, after)) old.models = before->models;
        status = records_between(&old, &new, note_upload, &list, err);
    }
    struct upload *uploads = (struct upload *)list.data;
    size_t count = status == STATUS_OK ? list.size / sizeof *uploads : 0;
    for (size_t i = 0; i < count; i++)
        digest_asset(&shared->pg, shared->digests, uploads[i].asset, uploads[i].digest);
    if (count) qsort(uploads, count, sizeof *uploads, compare_uploads);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || compare_uploads(&uploads[i - 1], &uploads[i]) != 0)
            write_asset(&shared->pg, &uploads[i]);
    buffer_deinit(&list);
    return status;
}

enum fate shared_commit(struct shared *shared, struct holdings holdings, const struct catalog *after,
                        struct error *err) {
    enum status status = STATUS_OK;
    if (!shared->id && getrandom(&shared->id, sizeof shared->id, 0) < 0) status = error_no_memory(err);
    shared->commits++;
    if (status == STATUS_OK) status = write_assets(shared, holdings, after, err);
    bool changed = false;
    for (size_t i = 0; status == STATUS_OK && i < holdings.count; i++) {
        if (!has_changed(&holdings.at[i], after)) continue;
        changed = true;
        status = write_world(shared, &holdings.at[i], world_find(after, holdings.at[i].name), err);
    }
    if (!changed || status != STATUS_OK || shared->pg.failed)
        return shared_finish(shared, status, err) == STATUS_OK ? FATE_UNCHANGED : FATE_FAILED;
    pg_script(&shared->pg, "COMMIT");
    enum fate fate = shared_finish(shared, STATUS_OK, err) == STATUS_OK ? FATE_STORED : settle(shared);
    for (size_t i = 0; fate == FATE_STORED && i < holdings.count; i++)
        holdings.at[i].stamp.version += has_changed(&holdings.at[i], after);
    return fate;
}
