/* Daemons that share PostgreSQL. test_model.c and test_store.c run on that store too. */
#include <poll.h>
#include <signal.h>

#include "tests/support/race.h"

static struct database database;
static struct daemon daemons[2];
static struct peer *one, *two;

static struct peer *start(struct daemon *daemon) {
    daemon_start(daemon, "--data", database.url, "--threads", "1", nullptr);
    return peer_open(daemon);
}

static void stop(struct daemon *daemon, struct peer *peer) {
    peer_close(peer);
    daemon_stop(daemon);
    assert_null(strstr(daemon->log, DATABASE_PASSWORD));
}

static int start_two(void **) {
    database_clear(&database);
    one = start(&daemons[0]);
    two = start(&daemons[1]);
    return 0;
}

static int stop_two(void **) {
    stop(&daemons[0], one);
    stop(&daemons[1], two);
    return 0;
}

static void await_object(struct peer *peer, const char *id) {
    for (int tries = 0; tries < 6000; tries++) {
        peer_send(peer, "object.get", "{'id': '%s'}", id);
        if (json_array_get(peer_receive(peer), 2) == json_null()) return;
        poll(nullptr, 0, 5);
    }
    fail_msg("object '%s' never came", id);
}

static void racing_daemons_give_each_spot_once_through_kills(void **) {
    database_clear(&database);
    struct race race = {.rounds = 40, .kill_every = 6, .crash_every = 25, .seed = 1};
    race_run(&race, &database);
    for (int r = 0; r < 3; r++) assert_true(race.won[r] > 0);
}

static void a_daemon_follows_unasked(void **) {
    expect(two, "{'ok': true}", "check", "{'sphere': 1}");
    call(one, "object.put", "{'id': 'told', 'sphere': 1}");
    await_object(two, "told");
    /* As if its daemon had died between the commit and the announcement. */
    database_query(&database, "UPDATE canplace_worlds SET version = version + 1;"
                              "UPDATE canplace_records SET name = 'untold', version = version + 1;"
                              "UPDATE canplace_worlds SET horizon = version");
    await_object(two, "untold");
}

/* The second daemon has the world, and is kept from hearing what the first does to it. */
static void freeze_two() {
    call(two, "object.list", "{}");
    kill(daemons[1].pid, SIGSTOP);
}

static void edits_are_judged_on_the_stored_world(void **) {
    call(two, "object.put", "{'id': 'gone', 'sphere': 1}");
    call(two, "place", "{'id': 'again', 'sphere': 1, 'position': [10, 0, 0]}");
    freeze_two();
    call(one, "object.delete", "{'id': 'gone'}");
    call(one, "object.delete", "{'id': 'again'}");
    call(one, "object.put", "{'id': 'new', 'sphere': 1, 'position': [10, 0, 0]}");
    peer_send(two, "place", "{'id': 'free', 'sphere': 1}");
    peer_send(two, "place", "{'id': 'again', 'sphere': 1, 'position': [10, 0, 0]}");
    kill(daemons[1].pid, SIGCONT);
    assert_matches(peer_result(two), "{'ok': true, 'revision': 6}");
    assert_matches(peer_result(two), "{'ok': false, 'object': 'new'}");
    expect(one, "{'object': 'free'}", "check", "{'sphere': 1, 'min_revision': 6}");
    expect_error(one, "unavailable", "revision 6, not 7", "check", "{'sphere': 1, 'min_revision': 7}");
}

static void a_daemon_behind_the_trimmed_log_reloads(void **) {
    call(two, "mesh.put", "{'name': 'm', " PYRAMID("1") "}");
    call(two, "object.put", "{'id': 'gone', 'mesh': 'm'}");
    freeze_two();
    call(one, "object.delete", "{'id': 'gone'}");
    call(one, "mesh.delete", "{'name': 'm'}");
    database_query(&database, "UPDATE canplace_records SET removed = removed - interval '1 hour'");
    stop(&daemons[0], one);
    one = start(&daemons[0]);
    database_await(&database, "SELECT (count(*) = 0)::int FROM (SELECT FROM canplace_records UNION ALL"
                              " SELECT FROM canplace_assets) AS rest");
    kill(daemons[1].pid, SIGCONT);
    expect(two, "{'items': []}", "object.list", "{'min_revision': 4}");
}

static void a_name_that_is_used_again_is_another_world(void **) {
    expect_error(two, "not_found", "no world", "check", "{'world': 'w', 'sphere': 1}");
    expect(one, "{'revision': 0}", "world.create", "{'world': 'w'}");
    expect_error(two, "exists", "'w'", "world.create", "{'world': 'w'}");
    call(two, "object.put", "{'world': 'w', 'id': 'old', 'sphere': 1}");
    freeze_two();
    call(one, "world.delete", "{'world': 'w'}");
    expect(one, "{'revision': 2}", "world.create", "{'world': 'w', 'up': 'z'}");
    peer_send(two, "object.list", "{'world': 'w', 'min_revision': 2}");
    kill(daemons[1].pid, SIGCONT);
    assert_matches(peer_result(two), "{'items': []}");
    expect(two, "{'worlds': [{'name': 'default'}, {'name': 'w', 'up': 'z'}]}", "world.list", "{}");
}

static void equal_meshes_are_stored_and_fetched_once(void **) {
    call(one, "mesh.put", "{'name': 'm', " PYRAMID("1") "}");
    call(two, "world.create", "{'world': 'w'}");
    call(two, "mesh.put", "{'world': 'w', 'name': 'n', " PYRAMID("1") "}");
    assert_int_equal(database_query(&database, "SELECT count(*) FROM canplace_assets"), 1);
    database_query(&database, "UPDATE canplace_assets SET bytes = 'not to be read'");
    expect(one, "{'triangles': 6}", "mesh.get", "{'world': 'w', 'name': 'n'}");
}

static void send_two_meshes(struct peer *peer, const char *world, int first, int second) {
    peer_send(peer, "batch",
              "{'world': '%s', 'requests': [['mesh.put', {'name': 'a', " PYRAMID(
                  "%d") "}],"
                        " ['mesh.put', {'name': 'b', " PYRAMID("%d") "}]]}",
              world, first, second);
}

static void equal_meshes_in_opposite_orders_do_not_deadlock(void **) {
    call(two, "world.create", "{'world': 'w'}");
    /* This holds each daemon after its first insert, until both are waiting. */
    database_query(&database, "CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS"
                              " 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NULL; END';"
                              "CREATE TRIGGER hold AFTER INSERT ON canplace_assets EXECUTE FUNCTION hold();"
                              "SELECT pg_advisory_lock(1)");
    send_two_meshes(one, "default", 1, 2);
    send_two_meshes(two, "w", 2, 1);
    database_await(&database, "SELECT (count(*) = 2)::int FROM pg_locks WHERE NOT granted");
    database_query(&database, "SELECT pg_advisory_unlock_all()");
    peer_result(one);
    peer_result(two);
    assert_int_equal(database_query(&database, "SELECT count(*) FROM canplace_assets"), 2);
}

static void a_locked_world_holds_up_no_other(void **) {
    call(one, "world.create", "{'world': 'w'}");
    database_query(&database, "BEGIN; SELECT FROM canplace_worlds WHERE name = 'default' FOR UPDATE");
    peer_send(one, "object.put", "{'id': 1, 'sphere': 1}");
    database_await(&database, "SELECT count(*) FROM pg_locks WHERE NOT granted");
    peer_send(one, "object.put", "{'world': 'w', 'id': 1, 'sphere': 1}");
    struct peer *other = peer_open(&daemons[0]);
    expect(other, "{'revision': 1}", "object.put", "{'world': 'w', 'id': 2, 'sphere': 1}");
    expect(other, "{'ok': true}", "check", "{'sphere': 1}");
    peer_close(other);
    database_query(&database, "ROLLBACK");
    assert_matches(peer_result(one), "{'revision': 1}");
    assert_matches(peer_result(one), "{'revision': 2}");
}

static void without_the_database_only_loaded_worlds_answer(void **) {
    call(one, "object.put", "{'id': 'rock', 'sphere': 1}");
    database_crash(&database);
    expect_error(one, "unavailable", "database", "place", "{'id': 2, 'sphere': 1}");
    daemon_await(&daemons[0], "edits are failing");
    expect(one, "{'object': 'rock'}", "check", "{'sphere': 1}");
    expect_error(two, "unavailable", "database", "check", "{'sphere': 1}");
    expect_error(one, "unavailable", "database", "world.list", "{}");
    assert_null(json_object_get(expect(one, "{'store': 'postgresql'}", "info", "{}"), "counts"));
    database_start(&database);
    daemon_await(&daemons[0], "stored again");
    expect(one, "{'revision': 2}", "object.delete", "{'id': 'rock'}");
}

static void a_commit_whose_reply_is_lost_is_settled(void **) {
    call(one, "object.put", "{'id': 'first', 'sphere': 1}");
    /* This ends the connection during the commit, before it counts. */
    database_query(&database, "CREATE FUNCTION cut() RETURNS trigger LANGUAGE plpgsql AS"
                              " 'BEGIN PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(9); END';"
                              "CREATE CONSTRAINT TRIGGER cut AFTER INSERT ON canplace_records INITIALLY"
                              " DEFERRED FOR EACH ROW WHEN (new.name = 'cut') EXECUTE FUNCTION cut()");
    expect_error(one, "unavailable", "database", "object.put", "{'id': 'cut', 'sphere': 1}");
    /* And this after it counts, while it waits for a standby that never comes. */
    database_query(&database, "ALTER SYSTEM SET synchronous_standby_names = 'nobody'");
    database_crash(&database);
    database_start(&database);
    await_database(one);
    peer_send(one, "object.put", "{'id': 'kept', 'sphere': 1}");
    database_await(&database, "SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity"
                              " WHERE wait_event = 'SyncRep' AND query = 'COMMIT'");
    database_query(&database, "ALTER SYSTEM RESET synchronous_standby_names");
    database_query(&database, "SELECT pg_reload_conf()");
    assert_matches(peer_result(one), "{'revision': 2}");
    expect(one, "{'items': [{'id': 'first'}, {'id': 'kept'}]}", "object.list", "{}");
}

static void commits_stay_synchronous_when_the_database_is_reconfigured(void **) {
    enum { EDITS = 32 }; /* Enough to meet each lane's connection. */
    database_query(&database,
                   "CREATE TABLE seen (setting text);"
                   "CREATE FUNCTION see() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN INSERT INTO seen"
                   " VALUES (current_setting('synchronous_commit')); RETURN NULL; END$$;"
                   "CREATE TRIGGER see AFTER INSERT ON canplace_records EXECUTE FUNCTION see()");
    for (int i = 0; i < EDITS; i++) call(one, "object.put", "{'id': %d, 'sphere': 1}", i);
    database_query(&database, "ALTER SYSTEM SET synchronous_commit = off");
    database_query(&database, "SELECT pg_reload_conf()");
    database_await(&database, "SELECT (current_setting('synchronous_commit') = 'off')::int");
    for (int i = 0; i < EDITS; i++) call(one, "object.delete", "{'id': %d}", i);
    database_query(&database, "ALTER SYSTEM RESET synchronous_commit");
    database_query(&database, "SELECT pg_reload_conf()");
    assert_int_equal(database_query(&database, "SELECT count(*) FROM seen WHERE setting = 'on'"), 2 * EDITS);
}

static void more_worlds_are_served_than_fit_in_memory(void **) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    skip(); /* They keep what is freed. */
#endif
    enum { WORLDS = 12, SIDE = 1000 }; /* Over 4 MB each. */
    for (int i = 0; i < WORLDS; i++) {
        char name[] = {(char)('a' + i), 0};
        call(one, "world.create", "{'world': '%s'}", name);
        put_flat_terrain(one, name, "land", SIDE, (float)i);
    }
    stop(&daemons[1], two);
    daemon_start(&daemons[1], "--data", database.url, "--threads", "1", "--max-memory", "56M", nullptr);
    two = peer_open(&daemons[1]);
    for (int i = 0; i <= WORLDS; i++) {
        call(two, "mesh.list", "{'world': '%c'}", 'a' + i % WORLDS);
        call(two, "object.put", "{'world': '%c', 'id': 'ground', 'mesh': 'land'}", 'a' + i % WORLDS);
        expect(two, "{'results': ['ground', null]}", "contains",
               "{'world': '%c', 'points': [[1, %f, 1], [1, %f, 1]]}", 'a' + i % WORLDS, i % WORLDS - 0.5,
               i % WORLDS + 0.5);
    }
}

static void replicas_load_one_file_once(void **) {
    database_clear(&database);
    assert_int_equal(
        exit_status_of("printf 'v 0 0 0\\nv 1 0 0\\nv 0 0 1\\nf 1 2 3\\n' >'%s/floor.obj'", database.folder),
        0);
    char path[4096];
    snprintf(path, sizeof path, "%s/floor.obj", database.folder);
    for (int i = 0; i < 2; i++) daemon_spawn(&daemons[i], "--data", database.url, "--load", path, nullptr);
    for (int i = 0; i < 2; i++) daemon_await(&daemons[i], "listening on");
    for (int i = 0; i < 2; i++) daemon_stop(&daemons[i]);
    assert_int_equal(database_query(&database, "SELECT version FROM canplace_worlds"), 1);
}

static void expect_refusal(const char *url, const char *words) {
    daemon_spawn(&daemons[0], "--data", url, nullptr);
    daemon_await(&daemons[0], words);
    assert_int_not_equal(daemon_end(&daemons[0], 0), 0);
    assert_null(strstr(daemons[0].log, DATABASE_PASSWORD));
}

static void a_newer_store_or_a_bad_url_is_refused(void **) {
    database_clear(&database);
    database_query(&database, "CREATE TABLE canplace_format AS SELECT 2 AS version");
    expect_refusal(database.url, "format version 2");
    assert_int_equal(database_query(&database, "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'"),
                     1);
    static const char *const forms[] = {"postgresql://u:%%" DATABASE_PASSWORD "@127.0.0.1:%d/db",
                                        "postgresql://u:a@" DATABASE_PASSWORD "@127.0.0.1:%d/db",
                                        "postgresql://u:" DATABASE_PASSWORD "/a@127.0.0.1:%d/db",
                                        "postgresql://u:" DATABASE_PASSWORD "@[127.0.0.1:%d/db",
                                        "postgresql://127.0.0.1:%d?user=a@b&password=" DATABASE_PASSWORD,
                                        "postgresql://127.0.0.1:%d/db&password=" DATABASE_PASSWORD,
                                        "postgresql://127.0.0.1:" DATABASE_PASSWORD "%d/db",
                                        "host=127.0.0.1 port=%d password=" DATABASE_PASSWORD,
                                        "postgresql:/u:" DATABASE_PASSWORD "@127.0.0.1:%d/db",
                                        "mysql://u:" DATABASE_PASSWORD "@127.0.0.1:%d/db"};
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        char url[128];
        snprintf(url, sizeof url, forms[i], database.port);
        expect_refusal(url, "URL");
    }
}

int main() {
#define PAIR_TEST(name) cmocka_unit_test_setup_teardown(name, start_two, stop_two)
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(racing_daemons_give_each_spot_once_through_kills),
        PAIR_TEST(a_daemon_follows_unasked),
        PAIR_TEST(edits_are_judged_on_the_stored_world),
        PAIR_TEST(a_daemon_behind_the_trimmed_log_reloads),
        PAIR_TEST(a_name_that_is_used_again_is_another_world),
        PAIR_TEST(equal_meshes_are_stored_and_fetched_once),
        PAIR_TEST(equal_meshes_in_opposite_orders_do_not_deadlock),
        PAIR_TEST(a_locked_world_holds_up_no_other),
        PAIR_TEST(without_the_database_only_loaded_worlds_answer),
        PAIR_TEST(a_commit_whose_reply_is_lost_is_settled),
        PAIR_TEST(commits_stay_synchronous_when_the_database_is_reconfigured),
        PAIR_TEST(more_worlds_are_served_than_fit_in_memory),
        cmocka_unit_test(replicas_load_one_file_once),
        cmocka_unit_test(a_newer_store_or_a_bad_url_is_refused),
    };
    database_create(&database);
    int failures = cmocka_run_group_tests(tests, nullptr, nullptr);
    database_destroy(&database);
    return failures;
}
