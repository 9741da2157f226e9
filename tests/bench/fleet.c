/* Times `place` and the lag between one to three daemons on a PostgreSQL of its own, then races them through
 * kills.
 *
 *     build/bench/fleet [SECONDS_A_ROW [RACE_ROUNDS]] */
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/support/race.h"
#include "tests/support/rig.h"

enum { DAEMONS_MAX = 3, BUILDERS = 12, LAG_SAMPLES = 200, LOAD_OBJECTS = 100000 };

static struct database database = {.synced = true};
static struct daemon daemons[DAEMONS_MAX];
static double seconds_a_row = 2;

struct builder {
    pthread_t thread;
    struct peer *peer;
    int index, world, depth, placed;
};

static void send_place(struct builder *builder, int number) {
    peer_send(builder->peer, "place",
              "{'world': %d, 'id': '%d-%d', 'box': [1, 1, 1], 'position': [%d, %d, %d]}", builder->world,
              builder->index, number, number % 1000 * 2, builder->index * 2, number / 1000 * 2);
}

static void *build(void *argument) {
    struct builder *builder = argument;
    double end = now_s() + seconds_a_row;
    for (int sent = 0; builder->placed < sent || now_s() < end; builder->placed++) {
        while (sent == builder->placed || (sent - builder->placed < builder->depth && now_s() < end))
            send_place(builder, sent++);
        assert_ptr_equal(json_object_get(peer_result(builder->peer), "ok"), json_true());
    }
    return nullptr;
}

static double places_a_second(int daemon_count, bool one_world, int depth) {
    static int last_world;
    struct builder builders[BUILDERS];
    for (int i = 0; i < BUILDERS; i++) {
        bool new_world = i == 0 || !one_world;
        builders[i] = (struct builder){.peer = peer_open(&daemons[i % daemon_count]),
                                       .index = i,
                                       .world = last_world += new_world,
                                       .depth = depth};
        if (new_world) call(builders[i].peer, "world.create", "{'world': %d}", last_world);
    }
    double start = now_s(), placed = 0;
    for (int i = 0; i < BUILDERS; i++) pthread_create(&builders[i].thread, nullptr, build, &builders[i]);
    for (int i = 0; i < BUILDERS; i++) {
        pthread_join(builders[i].thread, nullptr);
        placed += builders[i].placed;
        peer_close(builders[i].peer);
    }
    return placed / (now_s() - start);
}

/* From the reply to an edit until every other daemon shows it unasked. */
static void print_lag(int daemon_count) {
    struct peer *peers[DAEMONS_MAX] = {};
    double lags[LAG_SAMPLES];
    for (int i = 0; i < daemon_count; i++) call(peers[i] = peer_open(&daemons[i]), "check", "{'sphere': 1}");
    for (int sample = 0; sample < LAG_SAMPLES; sample++) {
        call(peers[0], "place", "{'id': '%d-%d', 'sphere': 0.4, 'position': [%d, %d, 0]}", daemon_count,
             sample, sample, daemon_count);
        double start = now_s();
        for (int i = 1; i < daemon_count; i++)
            while (json_object_get(call(peers[i], "check", "{'sphere': 0.1, 'position': [%d, %d, 0]}", sample,
                                        daemon_count),
                                   "ok") == json_true())
                assert_true(now_s() - start < 5);
        lags[sample] = 1000 * (now_s() - start);
    }
    printf(" %.1f / %.1f ms |\n", percentile(lags, LAG_SAMPLES, 50), percentile(lags, LAG_SAMPLES, 100));
    for (int i = 0; i < daemon_count; i++) peer_close(peers[i]);
}

static double resident_bytes(const struct daemon *daemon) {
    char path[64], text[64] = "", *rest;
    snprintf(path, sizeof path, "/proc/%d/statm", daemon->pid);
    FILE *file = fopen(path, "r");
    assert_true(file && fgets(text, sizeof text, file));
    fclose(file);
    strtol(text, &rest, 10);
    return strtod(rest, nullptr) * (double)sysconf(_SC_PAGESIZE);
}

static void print_load() {
    struct builder builder = {.peer = peer_open(&daemons[0])};
    call(builder.peer, "world.create", "{'world': 0}");
    static const char size[] = "SELECT pg_total_relation_size('canplace_records')";
    int64_t stored = -database_query(&database, size);
    for (int i = 0; i < LOAD_OBJECTS + 1000; i++) {
        if (i < LOAD_OBJECTS) send_place(&builder, i);
        if (i >= 1000) peer_result(builder.peer);
    }
    peer_close(builder.peer);
    stored += database_query(&database, size);
    daemon_stop(&daemons[0]);
    daemon_start(&daemons[0], "--data", database.url, "--threads", "1", nullptr);
    struct peer *peer = peer_open(&daemons[0]);
    double start = now_s(), resident = resident_bytes(&daemons[0]);
    call(peer, "check", "{'world': 0, 'sphere': 1}");
    double loaded = now_s();
    poll(nullptr, 0, 500);
    printf("\nA world of %d objects loads in %.0f ms. An object takes %.0f bytes of memory and %.0f of the "
           "database.\n",
           LOAD_OBJECTS, 1000 * (loaded - start), (resident_bytes(&daemons[0]) - resident) / LOAD_OBJECTS,
           (double)stored / LOAD_OBJECTS);
    peer_close(peer);
}

int main(int argc, char **argv) {
    struct race race = {.rounds = argc > 2 ? (int)strtol(argv[2], nullptr, 10) : 600,
                        .kill_every = 7,
                        .crash_every = 60,
                        .seed = time(nullptr)};
    if (argc > 1) seconds_a_row = strtod(argv[1], nullptr);
    if (argc > 3 || !(seconds_a_row > 0 && seconds_a_row <= 600) || race.rounds < 1) {
        fputs("usage: fleet [SECONDS_A_ROW [RACE_ROUNDS]]\n", stderr);
        return 2;
    }
    setenv("CMOCKA_TEST_ABORT", "1", true); /* Outside a test, only this prints why an assertion failed. */
    database_create(&database);
    printf("`place` a second from %d connections, each with 1 or 64 under way:\n\n", BUILDERS);
    puts("| daemons | one world, 1 | one world, 64 | a world each, 1 | a world each, 64 | lag, median / "
         "worst |");
    puts("|---|---|---|---|---|---|");
    for (int count = 1; count <= DAEMONS_MAX; count++) {
        daemon_start(&daemons[count - 1], "--data", database.url, "--threads", "1", nullptr);
        printf("| %d |", count);
        for (int row = 0; row < 4; row++)
            printf(" %.0f |", places_a_second(count, row < 2, row % 2 ? 64 : 1));
        if (count > 1) print_lag(count);
        else puts(" |");
    }
    print_load();
    for (int i = 0; i < DAEMONS_MAX; i++) daemon_stop(&daemons[i]);
    database_clear(&database);
    race_run(&race, &database);
    printf(
        "\nThe race held through %d kills of a daemon and %d of the database: the daemons won %d, %d and %d "
        "spots; %d refused, %d unavailable, %d unanswered.\n",
        race.rounds / race.kill_every, race.rounds / race.crash_every, race.won[0], race.won[1], race.won[2],
        race.refused, race.unavailable, race.unanswered);
    database_destroy(&database);
    return 0;
}
