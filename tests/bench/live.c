/* live [PART] [./SCENE]: times a real daemon under edits, with its store in $TMPDIR, and stops by itself.
 * SCENE is a scene folder for the copies; without one they are of a generated world.
 * The exit status is 1 if a target is missed. Latency counts the time that this program waits for a core;
 * under `chrt -R -f 1` it waits for none, as a client on another machine would not. */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>

#include "server/base/priority.h"
#include "tests/support/rig.h"
#include "tests/support/scene.h"
#include "tests/support/soup.h"

enum { MILLION = 1000 * 1000 };

static const char *scene_folder;

/* Returns the seconds from a kill until the next daemon answers. */
static double rig_restart(struct rig *rig) {
    peer_close(rig->peer);
    daemon_end(&rig->daemon, SIGKILL);
    double start = now_s();
    rig_start(rig);
    return now_s() - start;
}

/* Stops and starts the daemon, so that the log is folded into the file. */
static double disk_mb(struct rig *rig) {
    peer_close(rig->peer);
    daemon_stop(&rig->daemon);
    FILE *file = open_in_folder(rig->folder, "worlds.db", "r");
    struct stat status;
    fstat(fileno(file), &status);
    fclose(file);
    rig_start(rig);
    return (double)status.st_size / 1e6;
}

static void bench_places() {
    enum { COUNT = 200 * 1000 };
    struct rig rig = {};
    rig_start(&rig);
    put_kit(&rig, 6);
    struct buffer requests = pack_pieces("place", 1, COUNT, 5000);
    double start = now_s();
    size_t placed = pipeline(rig.peer, &requests, COUNT);
    report("durable places, pipelined", (double)placed / (now_s() - start), "/s", '>', 50000);
    note("  the daemon's CPU time for one", daemon_cpu_s(&rig) / COUNT * 1e6, "us");
    buffer_deinit(&requests);
    rig_end(&rig);
}

/* Requests that go out at a fixed rate, whose latency counts from when each was due. */
struct stream {
    struct peer *peer;
    struct tally tally;
    const char *method;
    double rate;
    size_t count, sent;
    double *latencies;
};

static struct stream stream_open(struct rig *rig, const char *method, double rate, double seconds) {
    struct stream stream = {peer_open(&rig->daemon), .method = method, .rate = rate,
                            .count = (size_t)(rate * seconds)};
    stream.tally.socket = peer_socket(stream.peer);
    stream.latencies = calloc(stream.count, sizeof *stream.latencies);
    assert_non_null(stream.latencies);
    return stream;
}

static void stream_step(struct stream *stream, bool readable, double start, double side) {
    size_t first = stream->tally.replies;
    if (readable) tally_receive(&stream->tally);
    double elapsed = now_s() - start;
    for (size_t i = first; i < stream->tally.replies; i++)
        stream->latencies[i] = elapsed - (double)i / stream->rate;
    struct buffer due = {};
    for (; stream->sent < stream->count && (double)stream->sent <= elapsed * stream->rate; stream->sent++)
        pack_piece(&due, stream->method, MILLION + stream->sent, side);
    peer_send_bytes(stream->peer, due.data, due.size);
    buffer_deinit(&due);
}

/* Returns the 99th percentile, in milliseconds. */
static double stream_close(struct stream *stream) {
    double p99 = percentile(stream->latencies, stream->count, 99) * 1e3;
    free(stream->latencies);
    buffer_deinit(&stream->tally.input);
    peer_close(stream->peer);
    return p99;
}

struct uploader {
    struct peer *peer;
    struct buffer meshes[2];
    double until;
    int count;
};

static void *upload(void *argument) {
    struct uploader *uploader = argument;
    priority_background();
    while (now_s() < uploader->until) pipeline(uploader->peer, &uploader->meshes[uploader->count++ % 2], 1);
    return nullptr;
}

static void bench_latency() {
    const double side = 1500, seconds = 5;
    struct rig rig = {};
    rig_start(&rig);
    put_kit(&rig, 6);
    put_objects(&rig, 100 * 1000, side);
    struct uploader uploader = {.peer = rig.peer};
    for (int i = 0; i < 2; i++) pack_mesh(&uploader.meshes[i], KIT_SIZE, 289); /* 1,002,252 triangles. */
    struct stream streams[] = {stream_open(&rig, "check", 20000, seconds),
                               stream_open(&rig, "place", 2000, seconds)};
    double start = now_s();
    uploader.until = start + seconds;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, nullptr, upload, &uploader), 0);
    priority_prompt(); /* Real clients would not wait for the daemon's cores. */
    while (streams[0].tally.replies < streams[0].count || streams[1].tally.replies < streams[1].count) {
        struct pollfd events[] = {{streams[0].tally.socket, POLLIN, 0}, {streams[1].tally.socket, POLLIN, 0}};
        ppoll(events, 2, &(struct timespec){.tv_nsec = 50 * 1000}, nullptr);
        for (int i = 0; i < 2; i++) stream_step(&streams[i], events[i].revents, start, side);
    }
    pthread_join(thread, nullptr);
    report("check p99 at 20,000/s, beside 2,000 places/s and uploads", stream_close(&streams[0]), "ms", '<',
           1);
    note("  place p99 meanwhile", stream_close(&streams[1]), "ms");
    note("  one upload of 1M triangles meanwhile", (now_s() - start) / uploader.count, "s");
    for (int i = 0; i < 2; i++) buffer_deinit(&uploader.meshes[i]);
    rig_end(&rig);
}

/* Each copy is then edited, as a match would be. */
static double make_copies(struct rig *rig, int count) {
    double start = now_s();
    for (int i = 0; i < count; i++) {
        call(rig->peer, "world.create", "{'world': 'match-%d', 'from': 'default'}", i);
        call(rig->peer, "object.put",
             "{'world': 'match-%d', 'id': 'flag', 'sphere': 1, 'position': [%d, 0, 9]}", i, i);
    }
    return (now_s() - start) / count * 1e3;
}

static void bench_million() {
    struct rig rig = {};
    rig_start(&rig);
    put_kit(&rig, 6);
    double start = now_s();
    put_objects(&rig, MILLION, 5000);
    note("1M objects: put, pipelined", MILLION / (now_s() - start), "/s");
    report("  peak memory", peak_mb(&rig), "MB", '<', 400);
    report("  back in service after a kill", rig_restart(&rig), "s", '<', 3);
    note("  its CPU time for that", daemon_cpu_s(&rig), "s");
    expect(rig.peer, "{'counts': {'objects': 1000000}}", "info", "{}");
    report("  peak memory after that", peak_mb(&rig), "MB", '<', 400);
    note("  to copy that world and edit the copy", make_copies(&rig, 1000), "ms");
    note("  on disk, with 1,000 such copies", disk_mb(&rig), "MB");
    rig_end(&rig);
}

static double time_checks(struct rig *rig, const struct buffer *checks, size_t count) {
    double start = daemon_cpu_s(rig);
    pipeline(rig->peer, checks, count);
    return daemon_cpu_s(rig) - start;
}

/* The two daemons take turns, so that the machine's moods fall on both. */
static void bench_wear() {
    enum { COUNT = 100 * 1000, TURNS = 41 };
    const double side = 1500;
    struct rig rig = {}, fresh = {.folder = folder_create()};
    rig_start(&rig);
    put_kit(&rig, 6);
    for (int round = 0; round <= MILLION / COUNT; round++) put_objects(&rig, COUNT, side);
    struct buffer checks = pack_pieces("check", 0, COUNT, side);
    assert_int_equal(exit_status_of("cp '%s'/* '%s'", rig.folder, fresh.folder), 0);
    rig_start(&fresh);
    double ratios[TURNS];
    for (int turn = 0; turn < TURNS; turn++) {
        double worn = time_checks(&rig, &checks, COUNT);
        ratios[turn] = worn / time_checks(&fresh, &checks, COUNT);
    }
    report("check after 1M moves, over that in the same world built anew", percentile(ratios, TURNS, 50), "x",
           '<', 1.2);
    rig_end(&fresh);
    buffer_deinit(&checks);
    rig_end(&rig);
}

static void bench_copies() {
    struct rig rig = {};
    rig_start(&rig);
    if (scene_folder) {
        static struct scene scene;
        scene_read(&scene, scene_folder, VARIANT_TIDY);
        put_world(&rig, scene.world);
    } else {
        put_kit(&rig, 48);
        put_objects(&rig, 2000, 200);
    }
    make_copies(&rig, 1000);
    report("1,000 edited copies of a world: peak memory", peak_mb(&rig), "MB", '<', 500);
    note("  on disk", disk_mb(&rig), "MB");
    report("  peak memory after a restart", peak_mb(&rig), "MB", '<', 500);
    rig_end(&rig);
}

int main(int argc, char **argv) {
    setenv("CMOCKA_TEST_ABORT", "1", 1); /* Outside a test, cmocka otherwise fails without a word. */
    setvbuf(stdout, nullptr, _IOLBF, 0);
    static const struct {
        const char *name;
        void (*run)();
    } parts[] = {{"places", bench_places},
                 {"latency", bench_latency},
                 {"million", bench_million},
                 {"wear", bench_wear},
                 {"copies", bench_copies}};
    const char *only = nullptr;
    for (int i = 1; i < argc; i++) *(strchr(argv[i], '/') ? &scene_folder : &only) = argv[i];
    int ran = 0;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        if (only && strcmp(only, parts[i].name) != 0) continue;
        parts[i].run();
        ran++;
    }
    if (!ran) fputs("usage: live [places|latency|million|wear|copies] [./SCENE]\n", stderr);
    return ran ? missed : 2;
}
