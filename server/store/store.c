/* The store in SQLite: its folder, its file and its transactions. */
#include "server/store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/methods.h"
#include "server/base/log.h"
#include "server/store/tables.h"

#define FILE_NAME "worlds.db"
#define DRAFT_NAME "worlds.new"
#define APPLICATION_ID 1129335875 /* "CPLC" */
#define FORMAT_VERSION 1
#define QUOTED(number) #number
#define DIGITS(number) QUOTED(number)

static const char schema[] =
    "PRAGMA application_id = " DIGITS(APPLICATION_ID) "; PRAGMA user_version = " DIGITS(
        FORMAT_VERSION) ";"
                        "CREATE TABLE layers (id INTEGER PRIMARY KEY, parent INTEGER);"
                        "CREATE INDEX layers_by_parent ON layers (parent);"
                        "CREATE TABLE worlds (name BLOB PRIMARY KEY, layer INTEGER UNIQUE, checksum INTEGER, "
                        "summary BLOB) WITHOUT ROWID;"
                        "CREATE TABLE records (layer INTEGER, kind INTEGER, name BLOB, part INTEGER, asset "
                        "INTEGER, checksum INTEGER,"
                        " value BLOB, PRIMARY KEY (layer, kind, name, part)) WITHOUT ROWID;"
                        "CREATE INDEX records_by_asset ON records (asset) WHERE asset NOT NULL;"
                        "CREATE TABLE asset_parts (asset INTEGER, part INTEGER, parts INTEGER, checksum "
                        "INTEGER, bytes BLOB,"
                        " PRIMARY KEY (asset, part));";

/* Debian's SQLite overwrites what is deleted unless told not to. */
static const char settings[] =
    "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF;"
    "PRAGMA cache_size = -16384;"
    "PRAGMA journal_size_limit = 67108864;"
    "CREATE TEMP TABLE doubtful (asset INTEGER PRIMARY KEY);";

enum { CHECKPOINT_PAGES_MIN = 500, CHECKPOINT_PAGES_MAX = 12000 };

struct store {
    int folder; /* Locked for as long as it is open. */
    struct sql sql;
    pthread_mutex_t lock;
    pthread_mutex_t
        queue; /* Held while waiting for `lock`, so that its last owner cannot take it again first. */
    _Atomic bool failing;
    int log_pages; /* Since the last checkpoint. */
};

/* A checkpoint holds up edits. After small commits it comes early and is short; after large ones it comes
 * late, when they have written the same pages several times. */
static int after_commit(void *context, sqlite3 *db, const char *name, int log_pages) {
    struct store *store = context;
    int added = log_pages > store->log_pages ? log_pages - store->log_pages : log_pages;
    store->log_pages = log_pages;
    if (log_pages < CHECKPOINT_PAGES_MIN + 4 * added && log_pages < CHECKPOINT_PAGES_MAX) return SQLITE_OK;
    /* The commit stands even if this fails. */
    if (sqlite3_wal_checkpoint(db, name) == SQLITE_OK) store->log_pages = 0;
    return SQLITE_OK;
}

static void roll_back(sqlite3 *db) {
    if (!sqlite3_get_autocommit(db)) sqlite3_exec(db, "ROLLBACK", nullptr, nullptr, nullptr);
}

static void begin(struct store *store) {
    pthread_mutex_lock(&store->queue);
    pthread_mutex_lock(&store->lock);
    pthread_mutex_unlock(&store->queue);
    roll_back(store->sql.db); /* The last one may have failed for lack of memory. */
    store->sql.code = SQLITE_OK;
    SQL_RUN(&store->sql, "BEGIN");
}

/* A commit whose sync failed may be whole in the log, and come back after a crash, so another overwrites it.
 * At the start of the log that one must first sync a header. There, emptying the log takes no sync. */
static void erase_failed_commit(struct store *store) {
    sqlite3 *db = store->sql.db;
    if (sqlite3_exec(db, "PRAGMA user_version = " DIGITS(FORMAT_VERSION), nullptr, nullptr, nullptr) !=
            SQLITE_OK &&
        sqlite3_wal_checkpoint_v2(db, "main", SQLITE_CHECKPOINT_TRUNCATE, nullptr, nullptr) == SQLITE_OK)
        store->log_pages = 0;
}

/* Commits if all went well, and says whether that did. */
static enum status end(struct store *store, enum status status, struct error *err) {
    struct sql *sql = &store->sql;
    bool committing = status == STATUS_OK && sql->code == SQLITE_OK;
    if (committing) SQL_RUN(sql, "COMMIT");
    if (sql->code != SQLITE_OK)
        status = error_set(err, STATUS_UNAVAILABLE, "the store cannot be written: %s", sql->cause);
    roll_back(sql->db);
    if (committing && status != STATUS_OK) erase_failed_commit(store);
    pthread_mutex_unlock(&store->lock);
    return status;
}

enum status store_commit(struct store *store, const struct catalog *before, const struct catalog *after,
                         struct error *err) {
    begin(store);
    int64_t changes = sqlite3_total_changes64(store->sql.db);
    enum status status = tables_write(&store->sql, before, after, err);
    bool wrote = sqlite3_total_changes64(store->sql.db) != changes;
    status = end(store, status, err);
    bool failed = status != STATUS_OK;
    if (failed && !store->failing) log_at(LOG_ERROR, "edits are failing: %s", err->message);
    if (!failed && wrote && store->failing) log_line("edits are being stored again");
    if (failed || wrote) store->failing = failed;
    return status;
}

void store_stage(struct store *store, const struct asset *asset) {
    struct error err;
    if (asset_encoded_size(asset) <= ASSET_PART_BYTES) return;
    begin(store);
    bool stored = tables_have_asset(&store->sql, asset);
    if (end(store, STATUS_OK, &err) != STATUS_OK || stored) return;
    struct buffer encoded = {};
    asset_encode(asset, &encoded);
    for (size_t offset = 0; !encoded.failed && offset < encoded.size; offset += ASSET_PART_BYTES) {
        begin(store);
        tables_write_asset_part(&store->sql, asset, &encoded, offset);
        if (end(store, STATUS_OK, &err) != STATUS_OK) break;
    }
    buffer_deinit(&encoded);
}

static enum status system_failure(const char *action, const char *folder, struct error *err) {
    return error_set(err, STATUS_UNAVAILABLE, "cannot %s the data folder '%s': %s", action, folder,
                     strerror(errno));
}

/* Makes the folder and those above it. A failure shows when it is opened. */
static void make_folders(const char *folder) {
    char path[PATH_MAX];
    for (size_t size = 1; size <= strlen(folder) && size + sizeof "/.." <= sizeof path; size++) {
        if (folder[size] != '/' && folder[size] != '\0') continue;
        snprintf(path, sizeof path, "%.*s", (int)size, folder);
        if (mkdir(path, 0700) != 0) continue;
        memcpy(path + size, "/..", sizeof "/..");
        int parent = open(path, O_RDONLY | O_CLOEXEC);
        if (parent < 0) continue;
        fsync(parent);
        close(parent);
    }
}

static enum status lock_folder(struct store *store, const char *folder, struct error *err) {
    make_folders(folder);
    store->folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (store->folder < 0) return system_failure("make or open", folder, err);
    if (flock(store->folder, LOCK_EX | LOCK_NB) == 0) return STATUS_OK;
    if (errno != EWOULDBLOCK) return system_failure("lock", folder, err);
    return error_set(err, STATUS_UNAVAILABLE,
                     "the data folder '%s' is in use by another canplaced: stop that, or give another --data",
                     folder);
}

static void open_file(struct sql *sql, const char *folder, const char *name, int flags) {
    /* A relative path gets "./", or SQLite could take it for a URI. */
    char *path = sqlite3_mprintf("%s%s/%s", folder[0] == '/' ? "" : "./", folder, name);
    sql_check(sql, path ? sqlite3_open_v2(path, &sql->db, flags | SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                                          nullptr)
                        : SQLITE_NOMEM);
    sqlite3_free(path);
    /* Reading many worlds takes temporary tables, and there may be no folder for them. */
    sql_script(sql, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA temp_store = MEMORY");
}

/* The file gets its name only once it is whole, so one that is empty has been damaged. */
static enum status create_file(struct store *store, const char *folder, struct error *err) {
    struct catalog none = {}, worlds = {};
    TRY(world_enlist(&worlds, world_create(name_of(DEFAULT_WORLD), AXIS_Y, WORLD_TOLERANCE_DEFAULT), err));
    unlinkat(store->folder, DRAFT_NAME, 0);
    struct sql sql = {};
    open_file(&sql, folder, DRAFT_NAME, SQLITE_OPEN_CREATE);
    sql_script(&sql, "PRAGMA journal_mode = MEMORY; PRAGMA synchronous = FULL; BEGIN");
    sql_script(&sql, schema);
    enum status status = sql.code == SQLITE_OK ? tables_write(&sql, &none, &worlds, err) : STATUS_OK;
    sql_script(&sql, "COMMIT");
    if (sql.code != SQLITE_OK)
        status = error_set(err, STATUS_UNAVAILABLE, "cannot make a store in '%s': %s", folder, sql.cause);
    sql_close(&sql);
    catalog_deinit(&worlds, &world_class);
    if (status == STATUS_OK &&
        (renameat(store->folder, DRAFT_NAME, store->folder, FILE_NAME) != 0 || fsync(store->folder) != 0))
        return system_failure("write to", folder, err);
    return status;
}

static enum status damaged(const char *folder, const char *cause, struct error *err) {
    return error_set(err, STATUS_UNAVAILABLE,
                     "the store in '%s' is damaged (%s): move the folder aside, start again, and bring back "
                     "a backup with 'canplace restore'",
                     folder, cause);
}

static enum status read_file(struct sql *sql, const char *folder, unsigned thread_count,
                             struct catalog *worlds, struct error *err) {
    bool ours = SQL_RUN(sql, "PRAGMA application_id") == APPLICATION_ID;
    int64_t version = SQL_RUN(sql, "PRAGMA user_version");
    if (version > FORMAT_VERSION)
        return error_set(
            err, STATUS_UNAVAILABLE,
            "the store in '%s' has format version %d, and this canplaced reads up to %d: run a newer one",
            folder, (int)version, FORMAT_VERSION);
    struct error cause = {STATUS_BAD_REQUEST, FILE_NAME " is empty, or another program's"};
    if (ours && tables_read(sql, thread_count, worlds, &cause) == STATUS_OK &&
        !world_find(worlds, name_of(DEFAULT_WORLD)))
        error_format(&cause, STATUS_BAD_REQUEST, "the default world is missing");
    if (sql->code == SQLITE_CORRUPT || sql->code == SQLITE_NOTADB || sql->code == SQLITE_ERROR)
        return damaged(folder, sql->cause, err);
    if (sql->code != SQLITE_OK || cause.status == STATUS_UNAVAILABLE)
        return error_set(err, STATUS_UNAVAILABLE, "cannot read the store in '%s': %s", folder,
                         sql->code != SQLITE_OK ? sql->cause : cause.message);
    return cause.status == STATUS_OK ? STATUS_OK : damaged(folder, cause.message, err);
}

/* A daemon that was killed may have left a commit that it had written and not synced. That is served from now
 * on, and a retry of its edits is acknowledged without a write. */
static void sync_recovered_log(struct sql *sql) {
    sqlite3_file *log = nullptr;
    sqlite3_file_control(sql->db, "main", SQLITE_FCNTL_JOURNAL_POINTER, &log);
    sqlite3_int64 size = 0;
    if (log && log->pMethods && sql_check(sql, log->pMethods->xFileSize(log, &size)) && size > 0)
        sql_check(sql, log->pMethods->xSync(log, SQLITE_SYNC_FULL));
}

static enum status open_store(struct store *store, const char *folder, unsigned thread_count,
                              struct catalog *worlds, struct error *err) {
    TRY(lock_folder(store, folder, err));
    /* SQLite would open a protected file for reading, and fail later with no hint of the cause. */
    static const char *const written[] = {".", FILE_NAME, FILE_NAME "-wal"};
    for (size_t i = 0; i < sizeof written / sizeof *written; i++)
        if (faccessat(store->folder, written[i], W_OK, AT_EACCESS) != 0 && errno != ENOENT)
            return system_failure("write to", folder, err);
    if (faccessat(store->folder, FILE_NAME, F_OK, AT_SYMLINK_NOFOLLOW) != 0 && errno == ENOENT) {
        if (faccessat(store->folder, FILE_NAME "-wal", F_OK, 0) == 0)
            return damaged(folder, FILE_NAME " is missing", err);
        TRY(create_file(store, folder, err));
    }
    struct stat file;
    /* SQLite would delete the log of an empty file. */
    if (fstatat(store->folder, FILE_NAME, &file, 0) == 0 && file.st_size == 0)
        return damaged(folder, FILE_NAME " is empty", err);
    struct sql *sql = &store->sql;
    open_file(sql, folder, FILE_NAME, 0);
    if (sql->db) sqlite3_db_config(sql->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
    TRY(read_file(sql, folder, thread_count, worlds, err));
    sqlite3_db_config(sql->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
    sqlite3_wal_hook(sql->db, after_commit, store);
    sql_script(sql, settings);
    sync_recovered_log(sql);
    if (sql->code != SQLITE_OK)
        return error_set(err, STATUS_UNAVAILABLE, "cannot write to the store in '%s': %s", folder,
                         sql->cause);
    /* Drops what was staged for edits that never came. If the disk is full it can wait for the next start. */
    begin(store);
    SQL_RUN(sql, "INSERT OR IGNORE INTO doubtful SELECT asset FROM asset_parts");
    tables_sweep_assets(sql);
    end(store, STATUS_OK, err);
    return STATUS_OK;
}

enum status store_open(const char *folder, unsigned thread_count, struct store **out, struct catalog *worlds,
                       struct error *err) {
    *out = malloc(sizeof **out);
    if (!*out) return error_no_memory(err);
    **out =
        (struct store){.folder = -1, .lock = PTHREAD_MUTEX_INITIALIZER, .queue = PTHREAD_MUTEX_INITIALIZER};
    enum status status = open_store(*out, folder, thread_count, worlds, err);
    if (status == STATUS_OK) return STATUS_OK;
    catalog_deinit(worlds, &world_class);
    store_close(*out);
    *out = nullptr;
    return status;
}

bool store_is_up(const struct store *store) { return !store->failing; }

void store_close(struct store *store) {
    if (!store) return;
    sql_close(&store->sql);
    if (store->folder >= 0) close(store->folder);
    free(store);
}
