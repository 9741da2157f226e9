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

#include "server/net/priority.h"
#include "server/rpc/reader.h"
#include "server/rpc/reply.h"
#include "server/store/backup.h"
#include "tests/support/daemon.h"
#include "tests/support/scene.h"
#include "tests/support/soup.h"

enum { KIT_SIZE = 16, MILLION = 1000 * 1000 };

static struct random dice = {1};
static const char *scene_folder;
static bool missed;

static double seconds_on(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double now_s(void) { return seconds_on(CLOCK_MONOTONIC); }

static void note(const char *what, double value, const char *unit) {
    printf("%-58s %10.6g %s\n", what, value, unit);
}

/* `sign` is '<' or '>'. */
static void report(const char *what, double value, const char *unit, char sign, double target) {
    bool met = sign == '<' ? value < target : value > target;
    missed |= !met;
    printf("%-58s %10.6g %-4s target %c %g%s\n", what, value, unit, sign, target, met ? "" : "  MISSED");
}

struct rig {
    struct daemon daemon;
    struct peer *peer;
    char *folder;
};

static void rig_start(struct rig *rig) {
    if (!rig->folder) rig->folder = folder_create();
    daemon_start(&rig->daemon, "--data", rig->folder, NULL);
    rig->peer = peer_open(&rig->daemon);
    call(rig->peer, "info", "{}");
}

/* Returns the seconds from a kill until the next daemon answers. */
static double rig_restart(struct rig *rig) {
    peer_close(rig->peer);
    daemon_end(&rig->daemon, SIGKILL);
    double start = now_s();
    rig_start(rig);
    return now_s() - start;
}

static void rig_end(struct rig *rig) {
    peer_close(rig->peer);
    daemon_end(&rig->daemon, SIGKILL);
    folder_remove(rig->folder);
}

static double daemon_cpu_s(const struct rig *rig) {
    clockid_t clock;
    assert_int_equal(clock_getcpuclockid(rig->daemon.pid, &clock), 0);
    return seconds_on(clock);
}

static double peak_mb(const struct rig *rig) {
    char folder[32], line[256];
    snprintf(folder, sizeof folder, "/proc/%d", rig->daemon.pid);
    FILE *status = open_in_folder(folder, "status", "r");
    while (fgets(line, sizeof line, status) && strncmp(line, "VmHWM:", 6) != 0) continue;
    fclose(status);
    return strtod(line + 6, NULL) * 1024 / 1e6;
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

static struct reply_map start_request(struct buffer *out, const char *method) {
    reply_array(out, 4);
    reply_integer(out, 0);
    reply_integer(out, 0);
    reply_text(out, method);
    reply_array(out, 1);
    return reply_map(out);
}

static void put_numbered(struct buffer *out, const char *format, unsigned long long number) {
    char text[32];
    snprintf(text, sizeof text, format, number);
    reply_text(out, text);
}

static void pack_mesh(struct buffer *out, unsigned number, int cuts) {
    struct soup soup = {0};
    soup_blob(&soup, vec3_splat(1), 0.3, cuts, &dice);
    void *indices;
    struct mesh_upload upload = soup_upload(&soup, &indices);
    struct reply_map map = start_request(out, "mesh.put");
    put_numbered(reply_key(map, "name"), "rock-%llu", number);
    msgpack_pack_bin(PACKER(reply_key(map, "vertices")), upload.vertex_count * sizeof(float[3]));
    for (size_t i = 0; i < 3 * upload.vertex_count; i++)
        buffer_append(out, &(float){(float)upload.vertices[i / 3].at[i % 3]}, sizeof(float));
    reply_bin(reply_key(map, "triangles"), upload.triangles,
              upload.triangle_count * sizeof *upload.triangles);
    free(indices);
    soup_free(&soup);
}

/* A piece of the kit, anywhere on a square of this side. Ids are in no order, the store's worst case. */
static void pack_piece(struct buffer *out, const char *method, uint64_t id, double side) {
    struct reply_map map = start_request(out, method);
    if (id) put_numbered(reply_key(map, "id"), "%016llx", scramble(id));
    put_numbered(reply_key(map, "mesh"), "rock-%llu", random_below(&dice, KIT_SIZE));
    double rotation[4];
    random_rotation(&dice, rotation);
    reply_point(reply_key(map, "position"), vec3(random_between(&dice, 0, side), random_between(&dice, 0, 4),
                                                 random_between(&dice, 0, side)));
    reply_numbers(reply_key(map, "rotation"), rotation, 4);
}

/* Counts the replies that arrive on a socket, and those of them that say ok. */
struct tally {
    int socket;
    struct buffer input;
    size_t replies, oks;
};

static void tally_receive(struct tally *tally) {
    struct buffer *input = &tally->input;
    assert_true(buffer_reserve(input, 1 << 16));
    ssize_t size = recv(tally->socket, input->data + input->size, 1 << 16, 0);
    assert_true(size > 0);
    input->size += size;
    struct reader reader = {(uint8_t *)input->data, (uint8_t *)input->data + input->size};
    struct frame frame;
    for (frame_init(&frame); frame_scan(&frame, reader.at, reader.end - reader.at) == FRAME_WHOLE;
         frame_init(&frame)) {
        static const char success[] = "\x94\x01\x00\xc0", ok[] = "\xa2ok\xc3";
        assert_memory_equal(reader.at, success, sizeof success - 1);
        tally->oks += memmem(reader.at, frame.size, ok, sizeof ok - 1) != NULL;
        tally->replies++;
        reader.at += frame.size;
    }
    memmove(input->data, reader.at, input->size = reader.end - reader.at);
}

/* Sends `count` requests as fast as they are taken. Returns how many were ok. */
static size_t pipeline(struct peer *peer, const struct buffer *requests, size_t count) {
    struct tally tally = {.socket = peer_socket(peer)};
    for (size_t sent = 0; tally.replies < count;) {
        struct pollfd event = {tally.socket, POLLIN | (sent < requests->size ? POLLOUT : 0), 0};
        assert_int_equal(poll(&event, 1, 120 * 1000), 1);
        if (event.revents & ~POLLOUT) tally_receive(&tally);
        ssize_t size = event.revents & POLLOUT
                           ? send(tally.socket, requests->data + sent, requests->size - sent, MSG_DONTWAIT)
                           : 0;
        if (size > 0) sent += size;
    }
    buffer_deinit(&tally.input);
    return tally.oks;
}

static struct buffer pack_pieces(const char *method, uint64_t first_id, size_t count, double side) {
    struct buffer requests = {0};
    for (size_t i = 0; i < count; i++) pack_piece(&requests, method, first_id ? first_id + i : 0, side);
    return requests;
}

static void put_objects(struct rig *rig, size_t count, double side) {
    struct buffer requests = pack_pieces("object.put", 1, count, side);
    pipeline(rig->peer, &requests, count);
    buffer_deinit(&requests);
}

static void put_kit(struct rig *rig, int cuts) {
    struct buffer requests = {0};
    for (unsigned i = 0; i < KIT_SIZE; i++) pack_mesh(&requests, i, cuts);
    pipeline(rig->peer, &requests, KIT_SIZE);
    buffer_deinit(&requests);
}

static void bench_places(void) {
    enum { COUNT = 200 * 1000 };
    struct rig rig = {0};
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
    struct buffer due = {0};
    for (; stream->sent < stream->count && (double)stream->sent <= elapsed * stream->rate; stream->sent++)
        pack_piece(&due, stream->method, MILLION + stream->sent, side);
    peer_send_bytes(stream->peer, due.data, due.size);
    buffer_deinit(&due);
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Returns the 99th percentile, in milliseconds. */
static double stream_close(struct stream *stream) {
    qsort(stream->latencies, stream->count, sizeof *stream->latencies, compare_doubles);
    double p99 = stream->latencies[stream->count * 99 / 100] * 1e3;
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
    return NULL;
}

static void bench_latency(void) {
    const double side = 1500, seconds = 5;
    struct rig rig = {0};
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
    assert_int_equal(pthread_create(&thread, NULL, upload, &uploader), 0);
    priority_prompt(); /* Real clients would not wait for the daemon's cores. */
    while (streams[0].tally.replies < streams[0].count || streams[1].tally.replies < streams[1].count) {
        struct pollfd events[] = {{streams[0].tally.socket, POLLIN, 0}, {streams[1].tally.socket, POLLIN, 0}};
        ppoll(events, 2, &(struct timespec){.tv_nsec = 50 * 1000}, NULL);
        for (int i = 0; i < 2; i++) stream_step(&streams[i], events[i].revents, start, side);
    }
    pthread_join(thread, NULL);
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

static void bench_million(void) {
    struct rig rig = {0};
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

/* The daemon's least CPU time for one check, in microseconds. */
static double time_checks(struct rig *rig, const struct buffer *checks, size_t count) {
    double best = INFINITY;
    for (int pass = 0; pass < 7; pass++) {
        double start = daemon_cpu_s(rig);
        pipeline(rig->peer, checks, count);
        best = least(best, daemon_cpu_s(rig) - start);
    }
    return best / (double)count * 1e6;
}

static void bench_wear(void) {
    enum { COUNT = 100 * 1000 };
    const double side = 1500;
    struct rig rig = {0};
    rig_start(&rig);
    put_kit(&rig, 6);
    for (int round = 0; round <= MILLION / COUNT; round++) put_objects(&rig, COUNT, side);
    struct buffer checks = pack_pieces("check", 0, COUNT, side);
    double worn = time_checks(&rig, &checks, COUNT);
    rig_restart(&rig);
    double fresh = time_checks(&rig, &checks, COUNT);
    report("check after 1M moves, over that in the same world built anew", worn / fresh, "x", '<', 1.2);
    buffer_deinit(&checks);
    rig_end(&rig);
}

static void put_scene(struct rig *rig, const char *folder) {
    struct scene scene;
    struct catalog worlds = {0};
    struct buffer backup = {0}, request = {0};
    struct error err;
    scene_read(&scene, folder, VARIANT_TIDY);
    must(world_enlist(&worlds, world_copy(scene.world, name_of("default")), &err), &err);
    must(backup_write(&worlds, &backup, &err), &err);
    reply_bin(reply_key(start_request(&request, "restore"), "data"), backup.data, backup.size);
    pipeline(rig->peer, &request, 1);
    buffer_deinit(&request);
    buffer_deinit(&backup);
    catalog_deinit(&worlds, &world_class);
}

static void bench_copies(void) {
    struct rig rig = {0};
    rig_start(&rig);
    if (scene_folder) {
        put_scene(&rig, scene_folder);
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
    setvbuf(stdout, NULL, _IOLBF, 0);
    static const struct {
        const char *name;
        void (*run)(void);
    } parts[] = {{"places", bench_places},
                 {"latency", bench_latency},
                 {"million", bench_million},
                 {"wear", bench_wear},
                 {"copies", bench_copies}};
    const char *only = NULL;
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
