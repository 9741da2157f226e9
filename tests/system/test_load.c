/* --load, SIGHUP and `canplace load`: what a second load replaces, and what it leaves. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/studio.h"

static void start_with(const char *first, const char *second) {
    daemon_start(&studio.daemon, "--data", "data", "--load", first, second ? "--load" : nullptr, second,
                 nullptr);
    studio.peer = peer_open(&studio.daemon);
}

static void stop() {
    peer_close(studio.peer);
    studio.peer = nullptr;
    daemon_stop(&studio.daemon);
}

static json_int_t revision() {
    json_t *worlds = json_object_get(call(studio.peer, "world.list", "{}"), "worlds");
    return json_integer_value(json_object_get(json_array_get(worlds, 0), "revision"));
}

static void write_level(const char *path, const char *name, double x) {
    write_text(path, "o %s\n%s", name, obj_cube(x, 0, 0, 1));
}

static void a_bad_file_ends_the_daemon_and_is_named_last(void **) {
    write_level("good.obj", "Rock", 0);
    write_text("bad.obj", "v 0 0 0\nf 1 1");
    daemon_spawn(&studio.daemon, "--memory", "--load", "good.obj", "--load", "bad.obj", nullptr);
    const char *last = daemon_await(&studio.daemon, "bad.obj: is cut short");
    assert_int_equal(daemon_end(&studio.daemon, 0), 1);
    assert_string_equal(strchr(last, '\n'), "\n");
}

static void sighup_replaces_the_level_and_keeps_what_players_built(void **) {
    write_level("level.obj", "Rock", 0);
    start_with("level.obj", nullptr);
    expect_holder(0.5, 0.5, 0.5, "level.obj/Rock");
    call(studio.peer, "object.put", "{'id': 'hut', 'mesh': 'level.obj/Rock', 'position': [9, 0, 0]}");

    write_level("level.obj", "Tree", 3);
    kill(studio.daemon.pid, SIGHUP);
    daemon_await(&studio.daemon, "(3, 0, 0) to (4, 1, 1)");
    expect_holder(0.5, 0.5, 0.5, nullptr);
    expect_holder(3.5, 0.5, 0.5, "level.obj/Tree");
    expect_holder(9.5, 0.5, 0.5, "hut");

    json_int_t before = revision();
    kill(studio.daemon.pid, SIGHUP);
    daemon_await(&studio.daemon, "level.obj: unchanged");
    write_text("level.obj", "v 0 0");
    kill(studio.daemon.pid, SIGHUP);
    daemon_await(&studio.daemon, "not loaded again: level.obj: is cut short");
    assert_int_equal(revision(), before);
    expect_holder(3.5, 0.5, 0.5, "level.obj/Tree");
}

static void files_of_one_name_stay_apart_when_the_project_moves(void **) {
    write_level("old/town/level.obj", "Rock", 0);
    write_level("old/caves/level.obj", "Rock", 3);
    start_with("old/town/level.obj", "old/caves/level.obj");
    expect_holder(0.5, 0.5, 0.5, "level.obj/Rock");
    expect_holder(3.5, 0.5, 0.5, "caves/level.obj/Rock");
    stop();

    assert_int_equal(rename("old", "new"), 0);
    write_level("new/caves/level.obj", "Rock", 6);
    start_with("new/caves/level.obj", "new/town/level.obj");
    expect_holder(0.5, 0.5, 0.5, "level.obj/Rock");
    expect_holder(3.5, 0.5, 0.5, nullptr);
    expect_holder(6.5, 0.5, 0.5, "caves/level.obj/Rock");
}

static void a_file_is_one_source_by_any_path(void **) {
    write_level("v1/level.obj", "Rock", 0);
    write_level("copy/level.obj", "Rock", 0);
    write_level("v2/level.obj", "Rock", 3);
    assert_int_equal(symlink("v1", "current"), 0);
    expect_load("copy/level.obj", "1 object");
    expect_load("v1/../v1/level.obj", "takes the place of");
    expect_load("./current/level.obj", "unchanged");
    assert_int_equal(unlink("current") | symlink("v2", "current"), 0);
    expect_load("current/level.obj", "1 object");
    expect_holder(0.5, 0.5, 0.5, nullptr);

    expect_load("v1/level.obj", "loads as source 'v1/level.obj' beside 'level.obj'");
    expect_holder(3.5, 0.5, 0.5, "level.obj/Rock");
    write_text("empty.json", "{}");
    expect_load("--as level.obj empty.json", "nothing");
    expect_holder(3.5, 0.5, 0.5, nullptr);
    expect_holder(0.5, 0.5, 0.5, "v1/level.obj/Rock");
}

static void write_many_objects(int count, const char *last) {
    FILE *out = fopen("w.json", "w");
    fputs("{\"objects\": [", out);
    for (int i = 0; i < count; i++)
        fprintf(out, "{\"id\": %d, \"sphere\": 1, \"position\": [%d, 0, 0]},", i, 3 * i);
    fprintf(out, "{\"id\": \"last\", %s}]}", last);
    fclose(out);
}

static void a_load_of_many_parts_is_all_or_nothing(void **) {
    write_many_objects(9000, "\"mesh\": \"missing\"");
    expect_refusal("w.json", "w.json: object 'last'");
    expect_holder(0, 0, 0, nullptr);
    expect_refusal("--world new w.json", "w.json: object 'last'");
    expect_error(studio.peer, "not_found", "new", "object.list", "{'world': 'new'}");
    write_many_objects(9000, "\"sphere\": 1, \"position\": [0, 9, 0]");
    expect_load("w.json", "9001 objects");
    expect_holder(0, 0, 0, "0");
    expect_holder(3 * 8999, 0, 0, "8999");
    expect_load("--world new w.json", "created world 'new'");
}

/* Puts a script in the importer's place, beside a copy of the daemon. */
static void start_with_importer(const char *script) {
    char *build = realpath(getenv("CANPLACE_BUILD"), nullptr), path[4096], block[1 << 16];
    snprintf(path, sizeof path, "%s/canplaced", build);
    FILE *from = fopen(path, "re"), *to = fopen("canplaced", "we");
    for (size_t size; (size = fread(block, 1, sizeof block, from));) fwrite(block, 1, size, to);
    assert_int_equal(fclose(from) | fclose(to), 0);
    write_text("canplace-import", "#!/bin/sh\n[ -e broken ] || exec '%s/canplace-import' \"$@\"\n%s\n", build,
               script);
    assert_int_equal(chmod("canplaced", 0700) | chmod("canplace-import", 0700), 0);
    write_level("level.obj", "Rock", 0);
    setenv("CANPLACE_BUILD", studio.folder, 1);
    start_with("level.obj", nullptr);
    setenv("CANPLACE_BUILD", build, 1);
    free(build);
    write_text("broken", "now");
    kill(studio.daemon.pid, SIGHUP);
}

static void an_importer_that_crashes_harms_nothing(void **) {
    start_with_importer("echo Assertion failed >&2; kill -ABRT $$");
    daemon_await(&studio.daemon, "level.obj: is probably damaged: the importer crashed: Assertion failed");
    expect_holder(0.5, 0.5, 0.5, "level.obj/Rock");
}

static void an_importer_that_hangs_holds_up_neither_requests_nor_the_exit(void **) {
    start_with_importer("echo note: hanging >&2; exec sleep 600");
    daemon_await(&studio.daemon, "hanging");
    expect_holder(0.5, 0.5, 0.5, "level.obj/Rock");
    call(studio.peer, "object.put", "{'id': 'hut', 'sphere': 1}");
    stop();
}

int main() {
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(a_bad_file_ends_the_daemon_and_is_named_last),
        FOLDER_TEST(sighup_replaces_the_level_and_keeps_what_players_built),
        FOLDER_TEST(files_of_one_name_stay_apart_when_the_project_moves),
        STUDIO_TEST(a_file_is_one_source_by_any_path),
        STUDIO_TEST(a_load_of_many_parts_is_all_or_nothing),
        FOLDER_TEST(an_importer_that_crashes_harms_nothing),
        FOLDER_TEST(an_importer_that_hangs_holds_up_neither_requests_nor_the_exit),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
