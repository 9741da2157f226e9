/* What is on disk: through kills, damage and backups. */
#include <signal.h>
#include <sqlite3.h>
#include <sys/resource.h>

#include "server/base/random.h"
#include "tests/support/database.h"

#define CLI "\"${CANPLACE_BUILD:-build}/canplace\""

static char *folder;
static struct database database; /* Once it has a URL, that is the store. */
static struct daemon server;
static struct peer *peer;

static void start() {
    daemon_start(&server, "--data", *database.url ? database.url : folder, nullptr);
    peer = peer_open(&server);
}

static void stop() {
    peer_close(peer);
    daemon_stop(&server);
}

static int set_up(void **) {
    folder = folder_create();
    if (*database.url) database_clear(&database);
    start();
    return 0;
}

static int tear_down(void **) {
    folder_remove(folder);
    return 0;
}

/* Runs SQL on the stopped daemon's file, and returns the first number that it yields. */
static int64_t query(const char *text) {
    char *path = sqlite3_mprintf("%s/worlds.db", folder);
    sqlite3 *db;
    sqlite3_stmt *statement;
    assert_int_equal(sqlite3_open(path, &db), SQLITE_OK);
    assert_int_equal(sqlite3_prepare_v2(db, text, -1, &statement, nullptr), SQLITE_OK);
    int64_t number = sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;
    assert_int_equal(sqlite3_finalize(statement), SQLITE_OK);
    sqlite3_close(db);
    sqlite3_free(path);
    return number;
}

static void a_kill_loses_no_acknowledged_edit_and_halves_no_blueprint(void **) {
    enum { ROUNDS = 8, COUNT = 150 };
    struct random random = {1};
    for (int round = 0; round < ROUNDS; round++) {
        int acknowledged = (int)random_below(&random, COUNT - 30);
        for (int i = 0; i < COUNT && i < acknowledged + 30; i++) {
            peer_send(peer, "place",
                      "{'pieces': [{'id': 'a%d-%d', 'sphere': 0.4, 'position': [%d, 0, %d]},"
                      "{'id': 'b%d-%d', 'sphere': 0.4, 'position': [%d, 1, %d]}]}",
                      round, i, i, round, round, i, i, round);
            if (i >= 30) assert_matches(peer_result(peer), "{'ok': true}");
        }
        assert_int_equal(daemon_end(&server, SIGKILL), 128 + SIGKILL);
        while (peer_receive(peer)) acknowledged++;
        peer_close(peer);
        start();
        for (int i = 0; i < COUNT; i++) {
            json_t *found = json_object_get(
                call(peer, "contains", "{'points': [[%d, 0, %d], [%d, 1, %d]]}", i, round, i, round),
                "results");
            bool placed = json_is_string(json_array_get(found, 0));
            assert_int_equal(json_is_string(json_array_get(found, 1)), placed);
            assert_true(placed || i >= acknowledged);
        }
    }
    stop();
}

static void expect_refusal(const char *words) {
    assert_int_equal(exit_status_of("cd '%s' && cksum worlds.db >sum 2>&1 || true", folder), 0);
    struct daemon second;
    daemon_spawn(&second, "--data", folder, nullptr);
    daemon_await(&second, words);
    assert_int_equal(daemon_end(&second, 0), 1);
    assert_int_equal(exit_status_of("cd '%s' && cksum worlds.db 2>&1 | cmp - sum", folder), 0);
}

static void a_store_that_is_in_use_or_newer_is_left_alone(void **) {
    expect_refusal("in use by another canplaced");
    call(peer, "object.put", "{'id': 1, 'sphere': 1}");
    stop();
    query("PRAGMA user_version = 2");
    expect_refusal("format version 2");
}

static void damage_stops_the_start(void **) {
    call(peer, "mesh.put", "{'name': 'm', " PYRAMID("1") "}");
    for (int i = 0; i < 3; i++)
        call(peer, "object.put", "{'id': %d, 'mesh': 'm', 'position': [%d, 0, 0]}", i, i);
    call(peer, "world.create", "{'world': 'other'}");
    stop();
    static const char *const statements[] = {
        "UPDATE records SET value = zeroblob(length(value)) WHERE kind = 2",
        "DELETE FROM records WHERE name = x'31'",
        "UPDATE asset_parts SET bytes = substr(bytes, 2)",
        "DELETE FROM asset_parts",
        "DELETE FROM worlds WHERE layer = 2",
        "DELETE FROM layers WHERE id = 2",
        "DROP TABLE layers"};
    static const char *const commands[] = {": >worlds.db", "truncate -s 10000 worlds.db",
                                           "yes | head -c 9000 >worlds.db", "mv worlds.db worlds.db-wal"};
    size_t statement_count = sizeof statements / sizeof *statements;
    assert_int_equal(exit_status_of("cd '%s' && cp worlds.db sound", folder), 0);
    for (size_t i = 0; i < statement_count + sizeof commands / sizeof *commands; i++) {
        assert_int_equal(exit_status_of("cd '%s' && rm -f worlds.db* && cp sound worlds.db", folder), 0);
        if (i < statement_count) query(statements[i]);
        else assert_int_equal(exit_status_of("cd '%s' && %s", folder, commands[i - statement_count]), 0);
        expect_refusal("canplace restore");
    }
}

static void a_full_disk_fails_edits_until_there_is_room(void **) {
    call(peer, "object.put", "{'id': 'before', 'sphere': 1}");
    struct rlimit old;
    assert_int_equal(prlimit(server.pid, RLIMIT_FSIZE, nullptr, &old), 0);
    assert_int_equal(prlimit(server.pid, RLIMIT_FSIZE, &(struct rlimit){1, old.rlim_max}, nullptr), 0);
    expect_error(peer, "unavailable", "the store cannot be written", "object.delete", "{'id': 'before'}");
    expect(peer, "{'object': 'before'}", "check", "{'sphere': 1}");
    assert_int_equal(prlimit(server.pid, RLIMIT_FSIZE, &old, nullptr), 0);
    call(peer, "object.put", "{'id': 'after', 'sphere': 1}");
    daemon_await(&server, "stored again");
    stop();
    start();
    expect(peer, "{'items': [{'id': 'after'}, {'id': 'before'}]}", "object.list", "{}");
    stop();
}

static void copies_and_patches_store_only_what_differs(void **) {
    put_flat_terrain(peer, "default", "land", 600, 1);
    for (int i = 0; i < 100; i++) peer_send(peer, "object.put", "{'id': %d, 'mesh': 'land'}", i);
    for (int i = 0; i < 100; i++) peer_result(peer);
    for (int i = 0; i < 10; i++) {
        call(peer, "world.create", "{'world': %d, 'from': 'default'}", i);
        call(peer, "terrain.patch",
             "{'world': %d, 'name': 'land', 'heights': [[%d]], 'column': 40, 'row': 40}", i, 2 + i);
        call(peer, "object.put", "{'world': %d, 'id': 'brief', 'sphere': 1}", i);
        call(peer, "object.delete", "{'world': %d, 'id': 'brief'}", i);
    }
    call(peer, "world.create", "{'world': 'apart'}");
    put_flat_terrain(peer, "apart", "same", 600, 1);
    stop();
    assert_int_equal(query("SELECT count(*) FROM records"), 1 + 100 + 10 + 1);
    assert_int_equal(query("SELECT count(DISTINCT asset) FROM asset_parts"), 1);
    start();
    for (int i = 0; i < 10; i++) call(peer, "world.delete", "{'world': %d}", i);
    call(peer, "world.delete", "{'world': 'apart'}");
    call(peer, "mesh.put", "{'name': 'land', " PYRAMID("1") "}");
    stop();
    assert_int_equal(query("SELECT count(*) FROM records"), 1 + 100);
    assert_int_equal(query("SELECT count(*) FROM layers"), 1);
    assert_int_equal(query("SELECT count(*) FROM asset_parts"), 1);
}

static void expect_restore_to_fail(const struct daemon *target, const char *feed, const char *words) {
    assert_int_equal(exit_status_of("(cd '%s' && %s) | " CLI " restore --address %s - 2>&1 | grep -q '%s'",
                                    folder, feed, target->address, words),
                     0);
}

static void a_backup_comes_back_whole_or_not_at_all(void **) {
    put_flat_terrain(peer, "default", "land", 1100, 1); /* Over one part. */
    call(peer, "object.put", "{'id': 'ground', 'mesh': 'land'}");
    call(peer, "world.create", "{'world': 'z', 'up': 'z', 'tolerance': 0.01}");
    stop();
    start();
    assert_int_equal(
        exit_status_of(CLI " backup --address %s '%s/backup' >/dev/null", server.address, folder), 0);
    struct daemon target;
    daemon_start(&target, "--memory", nullptr);
    struct peer *client = peer_open(&target);
    expect_restore_to_fail(&target, "head -c -1 backup", "cut short or damaged");
    expect_restore_to_fail(&target, "head -c 99 backup; printf x; tail -c +101 backup",
                           "cut short or damaged");
    expect_restore_to_fail(&target, "head -c 16 backup; printf x; tail -c +18 backup", "use a newer one");
    expect_restore_to_fail(&target, "true", "not a canplace backup");
    expect(client, "{'worlds': [{'objects': 0}]}", "world.list", "{}");
    assert_int_equal(
        exit_status_of(CLI " restore --address %s '%s/backup' >/dev/null", target.address, folder), 0);
    assert_true(json_equal(call(client, "world.list", "{}"), call(peer, "world.list", "{}")));
    expect(client, "{'results': ['ground']}", "contains", "{'points': [[1000, 0.5, 1000]]}");
    expect_restore_to_fail(&target, "cat backup", "say replace");
    peer_close(client);
    daemon_stop(&target);
    stop();
}

static void expect_version_1_worlds() {
    expect(
        peer,
        "{'worlds': [{'name': 'copy', 'objects': 3, 'tolerance': 0.01}, {'name': 'default', 'objects': 4}]}",
        "world.list", "{}");
    expect(peer,
           "{'items': [{'id': 'ball', 'sphere': 0.1, 'trigger': true}, {'id': 'ground', 'mesh': 'land'},"
           "{'id': 'tent', 'mesh': 'tent', 'position': [50, 0, 0], 'rotation': [0, 1, 0, 1], 'scale': 2, "
           "'layer': 3},"
           "{'id': 'wall', 'box': [1, 2, 3], 'matrix': [[1, 0, 0, 60], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, "
           "1]]}]}",
           "object.list", "{}");
    expect(peer, "{'rings': [[[0, 0], [4, 0], [0, 4]]], 'min': 1, 'builders': ['ann'], 'exclusive': true}",
           "zone.get", "{'id': 'claim'}");
    static const char points[] =
        "{'world': '%s', 'points': [[0.1, 1, 0.1], [0.1, -1, 0.1], [50, 1.5, 0], [60, 0, 0]]}";
    expect(peer, "{'results': [null, 'ground', 'tent', 'wall']}", "contains", points, "default");
    expect(peer, "{'results': ['ground', 'ground', 'tent', null]}", "contains", points, "copy");
    expect(peer, "{'changed': true}", "batch", "{'source': 'level', 'requests': []}");
    expect(peer, "{'items': []}", "zone.list", "{}");
}

/* Version 1 wrote these two files. They never change. */
static void what_version_1_stored_is_still_read(void **) {
    assert_int_equal(
        exit_status_of(CLI " restore --address %s tests/system/version_1.backup >/dev/null", server.address),
        0);
    expect_version_1_worlds();
    stop();
    if (*database.url) return;
    assert_int_equal(exit_status_of("gzip -dc tests/system/version_1.db.gz >'%s/worlds.db'", folder), 0);
    start();
    expect_version_1_worlds();
    stop();
}

int main() {
#define STORED_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest any_store[] = {
        STORED_TEST(a_kill_loses_no_acknowledged_edit_and_halves_no_blueprint),
        STORED_TEST(a_backup_comes_back_whole_or_not_at_all),
        STORED_TEST(what_version_1_stored_is_still_read),
    };
    const struct CMUnitTest sqlite_only[] = {
        STORED_TEST(a_store_that_is_in_use_or_newer_is_left_alone),
        STORED_TEST(damage_stops_the_start),
        STORED_TEST(a_full_disk_fails_edits_until_there_is_room),
        STORED_TEST(copies_and_patches_store_only_what_differs),
    };
    int failures = cmocka_run_group_tests(sqlite_only, nullptr, nullptr);
    failures += cmocka_run_group_tests(any_store, nullptr, nullptr);
    database_create(&database);
    failures += cmocka_run_group_tests(any_store, nullptr, nullptr);
    database_destroy(&database);
    return failures;
}
