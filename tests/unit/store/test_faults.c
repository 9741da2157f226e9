/* The server runs in this process, over a SQLite VFS whose writes and syncs fail on demand, as do
 * SQLite's allocations. */
#include <limits.h>
#include <sqlite3.h>
#include <stdatomic.h>

#include "server/net/server.h"
#include "server/world/asset.h"
#include "tests/support/daemon.h"

static sqlite3_vfs *real_vfs, faulty_vfs;
static struct wrapped {
    sqlite3_io_methods methods; /* First, so that a file's methods lead here. */
    const sqlite3_io_methods *real;
} wrapped[4];

static atomic_int until_fault = -1; /* Writes and syncs that are left before one fails. */
static atomic_bool stays_broken;
static atomic_int faults, unsynced_writes, syncs;
static atomic_int last_good_sync = INT_MAX;

static bool fails_now() {
    if (until_fault > 0) until_fault--;
    else if (until_fault == 0) {
        until_fault = stays_broken ? 0 : -1;
        return ++faults;
    }
    return false;
}

static int faulty_write(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 offset) {
    bool fails = fails_now();
    unsynced_writes++;
    int code =
        ((const struct wrapped *)file->pMethods)->real->xWrite(file, bytes, fails ? size / 2 : size, offset);
    return fails ? SQLITE_FULL : code;
}

static int faulty_sync(sqlite3_file *file, int flags) {
    if (++syncs > last_good_sync || fails_now()) return SQLITE_IOERR_FSYNC;
    unsynced_writes = 0;
    return ((const struct wrapped *)file->pMethods)->real->xSync(file, flags);
}

static int faulty_open(sqlite3_vfs *, const char *name, sqlite3_file *file, int flags, int *out_flags) {
    if (!name) return SQLITE_CANTOPEN; /* As where only the data folder can be written to. */
    int code = real_vfs->xOpen(real_vfs, name, file, flags, out_flags);
    if (code != SQLITE_OK) return code;
    struct wrapped *slot = wrapped;
    while (slot->real && slot->real != file->pMethods) slot++;
    if (!slot->real) {
        *slot = (struct wrapped){*file->pMethods, file->pMethods};
        slot->methods.xWrite = faulty_write;
        slot->methods.xSync = faulty_sync;
    }
    file->pMethods = &slot->methods;
    return SQLITE_OK;
}

static sqlite3_mem_methods real_memory;
static atomic_int allocations, last_good_allocation = INT_MAX;

static void *faulty_malloc(int size) {
    return ++allocations > last_good_allocation ? nullptr : real_memory.xMalloc(size);
}

static struct peer *serve(const char *folder, struct server **server) {
    struct error err;
    if (server_create(folder, 1, 1, server, &err) != STATUS_OK) fail_msg("%s", err.message);
    return peer_adopt(server_connect(*server));
}

/* What a crash at this moment would leave must be what the live server has. */
static void expect_same_after_crash(const char *folder, struct peer *live) {
    char *copy = folder_create();
    assert_int_equal(exit_status_of("cp '%s'/* '%s'", folder, copy), 0);
    struct server *server;
    struct peer *peer = serve(copy, &server);
    assert_true(json_equal(call(peer, "world.list", "{}"), call(live, "world.list", "{}")));
    assert_true(json_equal(call(peer, "object.list", "{}"), call(live, "object.list", "{}")));
    peer_close(peer);
    server_destroy(server);
    folder_remove(copy);
}

static void fail_each_write_and_sync(bool lasting) {
    char *folder = folder_create();
    struct server *server;
    struct peer *peer = serve(folder, &server);
    stays_broken = lasting;
    int step = 0;
    for (;; step++) {
        call(peer, "object.put", "{'id': 'mark', 'sphere': %d}", step + 1);
        assert_int_equal(unsynced_writes, 0);
        faults = 0;
        until_fault = step;
        peer_send(peer, "batch",
                  "{'requests': [['mesh.put', {'name': 'm', " PYRAMID(
                      "1") "}], ['object.delete', {'id': 'mark'}]]}");
        json_t *error = json_array_get(peer_receive(peer), 2);
        if (faults == 0) break;
        assert_matches(json_array_get(error, 0), "'unavailable'");
        expect(peer, "{'results': ['mark']}", "contains", "{'points': [[0, 0, 0]]}");
        expect(peer, "{'items': []}", "mesh.list", "{}");
        until_fault = -1;
        expect_same_after_crash(folder, peer);
    }
    until_fault = -1;
    assert_true(step > 4);
    expect(peer, "{'items': [{'name': 'm'}]}", "mesh.list", "{}");
    expect_same_after_crash(folder, peer);
    peer_close(peer);
    server_destroy(server);
    folder_remove(folder);
    assert_int_equal(asset_count(), 0);
}

static void an_edit_that_meets_one_fault_changes_nothing(void **) { fail_each_write_and_sync(false); }

static void nor_does_one_that_meets_a_broken_disk(void **) { fail_each_write_and_sync(true); }

static void nor_does_one_that_cannot_be_synced_after_a_checkpoint(void **) {
    char *folder = folder_create();
    struct server *server;
    struct peer *peer = serve(folder, &server);
    /* Only an edit that ends in a checkpoint takes three syncs. */
    for (int radius = 1; radius == 1 || syncs < 3; radius++) {
        syncs = 0;
        call(peer, "object.put", "{'id': 'mark', 'sphere': %d}", radius);
    }
    last_good_sync = syncs + 1; /* That of the log's new header. */
    expect_error(peer, "unavailable", "cannot be written", "object.delete", "{'id': 'mark'}");
    last_good_sync = INT_MAX;
    expect_same_after_crash(folder, peer);
    call(peer, "object.put", "{'id': 'later', 'sphere': 1}");
    expect_same_after_crash(folder, peer);
    peer_close(peer);
    server_destroy(server);
    folder_remove(folder);
}

static void what_a_killed_daemon_left_is_synced_before_it_is_served(void **) {
    char *folder = folder_create(), *copy = folder_create();
    struct server *server, *successor;
    struct peer *peer = serve(folder, &server);
    call(peer, "object.put", "{'id': 'mark', 'sphere': 1}");
    assert_int_equal(exit_status_of("cp '%s'/* '%s'", folder, copy), 0);
    peer_close(peer);
    server_destroy(server);

    struct error err;
    last_good_sync = syncs;
    enum status status = server_create(copy, 1, 1, &successor, &err);
    peer_close(serve(folder, &server)); /* A clean stop left nothing to sync. */
    last_good_sync = INT_MAX;
    server_destroy(server);
    assert_int_equal(status, STATUS_UNAVAILABLE);
    assert_non_null(strstr(err.message, "I/O error"));

    peer = serve(copy, &successor);
    expect(peer, "{'id': 'mark'}", "object.get", "{'id': 'mark'}");
    peer_close(peer);
    server_destroy(successor);
    folder_remove(folder);
    folder_remove(copy);
}

static void edits_work_as_soon_as_there_is_memory_again(void **) {
    char *folder = folder_create();
    struct server *server;
    struct peer *peer = serve(folder, &server);
    int step = 0;
    for (bool failed = true; failed; step++) {
        call(peer, "object.put", "{'id': 'mark', 'sphere': %d}", step + 1);
        last_good_allocation = allocations + step;
        peer_send(peer, "world.create", "{'world': 'copy', 'from': 'default'}");
        failed = json_array_get(peer_receive(peer), 2) != json_null();
        last_good_allocation = INT_MAX;
    }
    assert_true(step > 4);
    expect_same_after_crash(folder, peer);
    peer_close(peer);
    server_destroy(server);
    folder_remove(folder);
}

static void a_store_of_many_layers_is_read_without_temporary_files(void **) {
    char *folder = folder_create(), *path = sqlite3_mprintf("%s/worlds.db", folder);
    struct server *server;
    peer_close(serve(folder, &server));
    server_destroy(server);
    sqlite3 *db;
    assert_int_equal(sqlite3_open(path, &db), SQLITE_OK);
    assert_int_equal(
        sqlite3_exec(db,
                     "WITH RECURSIVE up (id) AS (SELECT 2 UNION ALL SELECT id + 1 FROM up LIMIT 150000)"
                     " INSERT INTO layers SELECT id, id - 1 FROM up;"
                     "UPDATE worlds SET layer = (SELECT max(id) FROM layers)",
                     nullptr, nullptr, nullptr),
        SQLITE_OK);
    sqlite3_close(db);
    sqlite3_free(path);
    peer_close(serve(folder, &server));
    server_destroy(server);
    folder_remove(folder);
}

static void equal_geometry_is_held_once(void **) {
    struct server *server;
    struct peer *peer = serve(nullptr, &server);
    for (int i = 0; i < 3; i++) {
        call(peer, "world.create", "{'world': %d}", i);
        call(peer, "mesh.put", "{'world': %d, 'name': 'm%d', " PYRAMID("1") "}", i, i);
        call(peer, "mesh.put", "{'world': %d, 'name': 't%d', 'heights': [[0, 1], [2, 3]]}", i, i);
    }
    assert_int_equal(asset_count(), 2);
    call(peer, "mesh.put", "{'name': 'm', 'solid': false, " PYRAMID("1") "}");
    call(peer, "mesh.put", "{'name': 't', 'heights': [[0, 1], [2, 3]], 'holes': [[0, 0]]}");
    assert_int_equal(asset_count(), 4);
    peer_close(peer);
    server_destroy(server);
}

int main() {
    sqlite3_config(SQLITE_CONFIG_GETMALLOC, &real_memory);
    sqlite3_mem_methods faulty_memory = real_memory;
    faulty_memory.xMalloc = faulty_malloc;
    sqlite3_config(SQLITE_CONFIG_MALLOC, &faulty_memory);
    real_vfs = sqlite3_vfs_find(nullptr);
    faulty_vfs = *real_vfs;
    faulty_vfs.zName = "faulty";
    faulty_vfs.xOpen = faulty_open;
    sqlite3_vfs_register(&faulty_vfs, 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_edit_that_meets_one_fault_changes_nothing),
        cmocka_unit_test(nor_does_one_that_meets_a_broken_disk),
        cmocka_unit_test(nor_does_one_that_cannot_be_synced_after_a_checkpoint),
        cmocka_unit_test(what_a_killed_daemon_left_is_synced_before_it_is_served),
        cmocka_unit_test(edits_work_as_soon_as_there_is_memory_again),
        cmocka_unit_test(a_store_of_many_layers_is_read_without_temporary_files),
        cmocka_unit_test(equal_geometry_is_held_once),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
