/* wire [methods|round-trip|threads|fairness|edit-fairness]: times a real daemon over loopback, and stops by
 * itself. The exit status is 1 if a target is missed. Latency counts the time that this program waits for a
 * core. */
#include <fcntl.h>
#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proto/limits.h"
#include "server/base/priority.h"
#include "server/net/listener.h"
#include "tests/support/rig.h"
#include "tests/support/scene.h"

enum { SIDE = 300, OBJECTS = 10000, ZONES = 1000, LAND = 2049, BIG_MESH = 99 };

static double anywhere() { return random_between(&dice, 0, SIDE); }

static void put_points(struct buffer *out, size_t count) {
    reply_array(out, count);
    while (count--) reply_point(out, vec3(anywhere(), random_between(&dice, 0, 4), anywhere()));
}

/* A star, whose spikes are the longer the nearer `spikes` is to 1. */
static void put_rings(struct buffer *out, size_t corners, double radius, double spikes) {
    double x = anywhere(), y = anywhere();
    reply_array(out, 1);
    reply_array(out, corners);
    for (size_t i = 0; i < corners; i++) {
        double angle = 2 * M_PI * (double)i / (double)corners,
               reach = radius * (1 - spikes * (double)(i % 2));
        reply_numbers(out, (double[]){x + reach * cos(angle), y + reach * sin(angle)}, 2);
    }
}

static void put_heights(struct reply_map map, size_t side) {
    reply_integer(reply_key(map, "columns"), side);
    msgpack_pack_bin(PACKER(reply_key(map, "heights")), side * side * sizeof(float));
    for (size_t i = 0; i < side * side; i++)
        buffer_append(map.out, &(float){(float)random_between(&dice, -1, 0)}, sizeof(float));
}

/* Each of these packs one request of the given size. */
typedef void packer(struct buffer *out, const char *method, size_t size);

static void piece(struct buffer *out, const char *method, size_t) {
    bool edit = strcmp(method, "place") == 0 || strcmp(method, "object.put") == 0;
    pack_piece(out, method, edit ? random_bits(&dice) : 0, SIDE);
}

static void blueprint(struct buffer *out, const char *method, size_t size) {
    double x = anywhere();
    reply_array(reply_key(start_request(out, method), "pieces"), size);
    for (size_t i = 0; i < size; i++) {
        struct reply_map map = reply_map(out);
        put_numbered(reply_key(map, "mesh"), "rock-%llu", i % KIT_SIZE);
        reply_point(reply_key(map, "position"), vec3(x + 3 * (double)(i % 64), 9, 3 * floor((double)i / 64)));
    }
}

static void ball(struct buffer *out, const char *method, size_t size) {
    struct reply_map map = start_request(out, method);
    reply_number(reply_key(map, "sphere"), sqrt((double)size));
    reply_point(reply_key(map, "position"), vec3(anywhere(), 2, anywhere()));
}

static void ray(struct buffer *out, const char *method, size_t size) {
    struct reply_map map = start_request(out, method);
    struct vec3 from = vec3(anywhere(), 5, anywhere());
    reply_point(reply_key(map, "from"), from);
    reply_point(reply_key(map, "to"), vec3(from.x + 0.6 * (double)size, 3, from.z + 0.8 * (double)size));
}

static void points(struct buffer *out, const char *method, size_t size) {
    put_points(reply_key(start_request(out, method), "points"), size);
}

static void polygon_of(struct buffer *out, const char *method, size_t size, double spikes) {
    struct reply_map map = start_request(out, method);
    put_rings(reply_key(map, "rings"), size, SIDE, spikes);
    put_points(reply_key(map, "points"), size);
}
static void polygon(struct buffer *out, const char *method, size_t size) {
    polygon_of(out, method, size, 0.1);
}
static void urchin(struct buffer *out, const char *method, size_t size) {
    polygon_of(out, method, size, 0.99);
}

static void zone(struct buffer *out, const char *method, size_t size) {
    static unsigned count;
    struct reply_map map = start_request(out, method);
    reply_integer(reply_key(map, "id"), count++ % ZONES);
    put_rings(reply_key(map, "rings"), size, 6, 0.2);
}

static void zone_id(struct buffer *out, const char *method, size_t) {
    static unsigned count;
    reply_integer(reply_key(start_request(out, method), "id"), count++ % ZONES);
}

static void known_object(struct buffer *out, const char *method, size_t) {
    static unsigned count;
    put_numbered(reply_key(start_request(out, method), "id"), "%016llx", scramble(1 + count++ % OBJECTS));
}

static void page(struct buffer *out, const char *method, size_t size) {
    reply_integer(reply_key(start_request(out, method), "limit"), size);
}

static void mesh(struct buffer *out, const char *, size_t size) {
    pack_mesh(out, BIG_MESH, (int)lround(sqrt((double)size / 12)));
}

static void patch(struct buffer *out, const char *method, size_t size) {
    struct reply_map map = start_request(out, method);
    size_t side = lround(sqrt((double)size));
    reply_text(reply_key(map, "name"), "land");
    if (strcmp(method, "mesh.get") != 0) {
        put_heights(map, side);
        return;
    }
    reply_integer(reply_key(map, "columns"), side);
    reply_integer(reply_key(map, "rows"), side);
}

static void batch(struct buffer *out, const char *method, size_t size) {
    reply_array(reply_key(start_request(out, method), "requests"), size);
    for (size_t i = 0; i < size; i++) {
        reply_array(out, 2);
        reply_text(out, "object.put");
        struct reply_map map = reply_map(out);
        reply_integer(reply_key(map, "id"), i);
        reply_integer(reply_key(map, "sphere"), 1);
        reply_point(reply_key(map, "position"), vec3(anywhere(), 99, anywhere()));
    }
}

/* Counts what has been made, so that a run of deletes undoes the run before it. */
static unsigned next_spare(const char *method) {
    static unsigned count;
    return strstr(method, ".delete") ? --count : count++;
}

static void spare_world(struct buffer *out, const char *method, size_t) {
    struct reply_map map = start_request(out, method);
    put_numbered(reply_key(map, "world"), "copy-%llu", next_spare(method));
    if (strcmp(method, "world.create") == 0) reply_text(reply_key(map, "from"), "default");
}

static void spare_mesh(struct buffer *out, const char *method, size_t) {
    unsigned number = BIG_MESH + 1 + next_spare(method);
    if (strcmp(method, "mesh.put") == 0) pack_mesh(out, number, 1);
    else put_numbered(reply_key(start_request(out, method), "name"), "rock-%llu", number);
}

static void token(struct buffer *out, const char *method, size_t) {
    reply_text(reply_key(start_request(out, method), "token"), "0123456789abcdef");
}

static struct buffer saved;

static void backup_file(struct buffer *out, const char *method, size_t) {
    struct reply_map map = start_request(out, method);
    reply_bin(reply_key(map, "data"), saved.data, saved.size);
    reply_bool(reply_key(map, "replace"), true);
}

static void bare(struct buffer *out, const char *method, size_t) { start_request(out, method); }

struct job {
    const char *method;
    packer *pack;
    size_t size, count;
    const char *unit; /* nullptr if it has only one size. */
};

static struct buffer pack_job(struct job job) {
    struct buffer requests = {};
    for (size_t i = 0; i < job.count; i++) job.pack(&requests, job.method, job.size);
    assert_false(requests.failed);
    return requests;
}

/* Returns the daemon's CPU time for each request, in microseconds. */
static double run_job(struct rig *rig, struct job job) {
    struct buffer requests = pack_job(job);
    double before = daemon_cpu_s(rig);
    pipeline(rig->peer, &requests, job.count);
    buffer_deinit(&requests);
    return (daemon_cpu_s(rig) - before) / (double)job.count * 1e6;
}

static const char *title_of(struct job job) {
    static char title[80];
    snprintf(title, sizeof title, job.unit ? "%s, %zu %s" : "%s", job.method, job.size, job.unit);
    return title;
}

static void furnish(struct rig *rig) {
    rig_start(rig);
    put_kit(rig, 6);
    put_objects(rig, OBJECTS, SIDE);
    run_job(rig, (struct job){"zone.put", zone, 8, ZONES, nullptr});
    run_job(rig, (struct job){"mesh.put", patch, (size_t)LAND * LAND, 1, nullptr});
}

static void save_backup(const struct rig *rig) {
    assert_int_equal(
        exit_status_of("\"${CANPLACE_BUILD:-build}/canplace\" backup --address %s '%s/backup' >/dev/null",
                       rig->daemon.address, rig->folder),
        0);
    FILE *file = open_in_folder(rig->folder, "backup", "r");
    char block[1 << 16];
    for (size_t size; (size = fread(block, 1, sizeof block, file));) buffer_append(&saved, block, size);
    fclose(file);
}

static void bench_methods() {
    static const struct job jobs[] = {{"check", piece, 1, 100000, nullptr},
                                      {"check", blueprint, 10, 5000, "pieces"},
                                      {"overlap", ball, 10, 10000, "m2 of radius squared"},
                                      {"raycast", ray, 10, 100000, "m"},
                                      {"contains", points, 1000, 500, "points"},
                                      {"locate", points, 1000, 500, "points"},
                                      {"in_polygon", polygon, 100, 2000, "corners and points"},
                                      {"object.get", known_object, 1, 100000, nullptr},
                                      {"object.list", page, 1000, 200, "items"},
                                      {"zone.get", zone_id, 1, 100000, nullptr},
                                      {"zone.list", page, 100, 1000, "items"},
                                      {"mesh.get", patch, 1000, 2000, "samples"},
                                      {"mesh.list", bare, 1, 10000, nullptr},
                                      {"source.list", bare, 1, 100000, nullptr},
                                      {"world.list", bare, 1, 100000, nullptr},
                                      {"info", bare, 1, 2000, nullptr},
                                      {"backup", bare, 1, 10, nullptr},
                                      {"restore", backup_file, 1, 5, nullptr},
                                      {"auth", token, 1, 100000, nullptr},
                                      {"world.create", spare_world, 1, 100, nullptr},
                                      {"world.delete", spare_world, 1, 100, nullptr},
                                      {"mesh.put", spare_mesh, 1, 1000, nullptr},
                                      {"mesh.delete", spare_mesh, 1, 1000, nullptr},
                                      {"zone.delete", zone_id, 1, ZONES, nullptr},
                                      {"object.delete", known_object, 1, OBJECTS / 2, nullptr},
                                      {"place", piece, 1, 20000, nullptr},
                                      {"object.put", piece, 1, 20000, nullptr},
                                      {"batch", batch, 1000, 100, "objects"},
                                      {"zone.put", zone, 10, 10000, "corners"},
                                      {"terrain.patch", patch, 100, 2000, "samples"},
                                      {"mesh.put", mesh, 10000, 20, "triangles"}};
    struct rig rig = {};
    furnish(&rig);
    save_backup(&rig);
    puts("The daemon's CPU time for one pipelined request:");
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++) {
        struct job job = jobs[i];
        note(title_of(job), run_job(&rig, job), "us");
        job.size *= 10;
        job.count /= 10;
        if (job.unit) note(title_of(job), run_job(&rig, job), "us");
    }
    buffer_deinit(&saved);
    rig_end(&rig);
}

struct hog {
    pthread_t thread;
    struct peer *peer;
    const struct buffer *requests;
    size_t count;
    atomic_bool done;
};

static void *run_hog(void *argument) {
    struct hog *hog = argument;
    priority_background();
    pipeline(hog->peer, hog->requests, hog->count);
    hog->done = true;
    return nullptr;
}

static void hog_start(struct hog *hog, struct rig *rig, const struct buffer *requests, size_t count) {
    *hog = (struct hog){.peer = peer_open(&rig->daemon), .requests = requests, .count = count};
    assert_int_equal(pthread_create(&hog->thread, nullptr, run_hog, hog), 0);
}

static void hog_end(struct hog *hog) {
    pthread_join(hog->thread, nullptr);
    peer_close(hog->peer);
}

/* The reply must be short enough to come in one piece. Returns the seconds. */
static double round_trip(int socket, const struct buffer *request) {
    char reply[256];
    double start = now_s();
    assert_true(send(socket, request->data, request->size, 0) > 0 &&
                recv(socket, reply, sizeof reply, 0) > 0);
    return now_s() - start;
}

/* The scheduler's figures for the daemon's one loop. */
static int open_loop_statistics(pid_t pid) {
    char path[64], name[16];
    glob_t found;
    int statistics = -1;
    snprintf(path, sizeof path, "/proc/%d/task/*", pid);
    assert_int_equal(glob(path, 0, nullptr, &found), 0);
    for (size_t i = 0; i < found.gl_pathc && statistics < 0; i++) {
        int task = open(found.gl_pathv[i], O_DIRECTORY), comm = openat(task, "comm", O_RDONLY);
        if (read(comm, name, sizeof name) == 5 && memcmp(name, "loop", 4) == 0)
            statistics = openat(task, "schedstat", O_RDONLY);
        close(comm);
        close(task);
    }
    globfree(&found);
    return statistics;
}

/* How long these two threads have waited for a core. */
static double queued_s(const int statistics[2]) {
    double sum = 0;
    for (int i = 0; i < 2; i++) {
        char text[96] = "", *rest;
        if (pread(statistics[i], text, sizeof text - 1, 0) > 0 && (rest = strchr(text, ' ')))
            sum += strtod(rest, nullptr) / 1e9;
    }
    return sum;
}

static void bench_fairness() {
    static const struct job jobs[] = {{"check", piece, 1, 200000, "piece, in a long pipeline"},
                                      {"check", blueprint, LIMIT_PIECES, 20, "pieces"},
                                      {"check", blueprint, 1000, 100, "pieces"},
                                      {"overlap", ball, 10000, 50, "m2 of radius squared"},
                                      {"overlap", ball, 100, 5000, "m2 of radius squared"},
                                      {"contains", points, LIMIT_POINTS, 1, "points"},
                                      {"contains", points, 2300, 500, "points"},
                                      {"locate", points, LIMIT_POINTS, 1, "points"},
                                      {"in_polygon", polygon, 20000, 5, "corners and points"},
                                      {"in_polygon", urchin, 1350, 50, "corners and points"},
                                      {"object.list", page, LIMIT_PAGE_ITEMS, 50, "items"},
                                      {"mesh.get", patch, (size_t)LAND * LAND, 5, "samples"},
                                      {"info", bare, 1, 5000, nullptr},
                                      {"batch", batch, 300000, 1, "objects"},
                                      {"mesh.put", mesh, 1000000, 1, "triangles"}};
    struct rig rig = {.threads = "1"};
    furnish(&rig);
    priority_prompt();
    struct buffer ping = pack_pieces("check", 0, 1, SIDE);
    int statistics[] = {open_loop_statistics(rig.daemon.pid), open("/proc/thread-self/schedstat", O_RDONLY)};
    puts("The longest wait of a check on the same thread as these, best of three runs:");
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++) {
        struct buffer requests = pack_job(jobs[i]);
        double best = INFINITY, best_net = INFINITY;
        for (int run = 0; run < 3; run++) {
            struct hog hog;
            double worst = 0, worst_net = 0;
            for (hog_start(&hog, &rig, &requests, jobs[i].count); !hog.done; usleep(200)) {
                double queued = queued_s(statistics), wait = round_trip(peer_socket(rig.peer), &ping);
                worst = fmax(worst, wait);
                worst_net = fmax(worst_net, wait - (queued_s(statistics) - queued));
            }
            best_net = fmin(best_net, worst_net);
            hog_end(&hog);
            best = fmin(best, worst);
        }
        report(title_of(jobs[i]), best * 1e3, "ms", '<', 10);
        note("  less the time that the two waited for a core", best_net * 1e3, "ms");
        buffer_deinit(&requests);
    }
    buffer_deinit(&ping);
    rig_end(&rig);
}

/* Edits share one writer, so here the wait is as long as the other edit, its sync included. */
static void bench_edit_fairness() {
    static const struct job jobs[] = {{"place", piece, 1, 50000, "piece, in a long pipeline"},
                                      {"batch", batch, 300000, 1, "objects"},
                                      {"mesh.put", mesh, 1000000, 1, "triangles"}};
    struct rig rig = {};
    furnish(&rig);
    puts("The longest wait of a place behind these:");
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++) {
        struct buffer requests = pack_job(jobs[i]);
        struct hog hog;
        double worst = 0;
        hog_start(&hog, &rig, &requests, jobs[i].count);
        /* A large commit may leave its checkpoint to the next edit, so a few more follow the last. */
        for (int after = 0; after < 3; after += hog.done, usleep(200)) {
            struct buffer ping = pack_job((struct job){"place", piece, 1, 1, nullptr});
            worst = fmax(worst, round_trip(peer_socket(rig.peer), &ping));
            buffer_deinit(&ping);
        }
        hog_end(&hog);
        report(title_of(jobs[i]), worst * 1e3, "ms", '<', 10);
        buffer_deinit(&requests);
    }
    rig_end(&rig);
}

/* Fills in its pid and port. False if it is not installed, or did not get the port. */
static bool start_redis(struct daemon *redis) {
    struct listener probe;
    struct error err;
    int log[2];
    assert_true(listener_init(&probe, "", "127.0.0.1:0", false, &err) == STATUS_OK);
    assert_int_equal(pipe(log), 0);
    close(probe.socket);
    const char *port = strchr(probe.address, ':') + 1;
    *redis = (struct daemon){.port = (int)strtol(port, nullptr, 10), .log_fd = log[0], .pid = fork()};
    if (redis->pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(log[1], STDOUT_FILENO);
        execlp("redis-server", "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", nullptr);
        _exit(127);
    }
    close(log[1]);
    for (ssize_t size = 1; size > 0 && !strstr(redis->log, "Ready to accept"); redis->log_size += size)
        size = read(log[0], redis->log + redis->log_size, sizeof redis->log - 1 - redis->log_size);
    return strstr(redis->log, "Ready to accept");
}

static void bench_round_trip() {
    enum { ROUNDS = 200, TRIPS = 100 };
    static double times[2][ROUNDS * TRIPS];
    static struct daemon redis;
    struct rig rig = {};
    furnish(&rig);
    struct peer *other = start_redis(&redis) ? peer_open(&redis) : nullptr;
    char set[] = "SET key value\r\n", get[] = "*2\r\n$3\r\nGET\r\n$3\r\nkey\r\n";
    if (other) round_trip(peer_socket(other), &(struct buffer){set, .size = strlen(set)});
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < TRIPS; i++) {
            struct buffer check = pack_pieces("check", 0, 1, SIDE);
            times[0][round * TRIPS + i] = round_trip(peer_socket(rig.peer), &check);
            buffer_deinit(&check);
        }
        for (int i = 0; other && i < TRIPS; i++)
            times[1][round * TRIPS + i] =
                round_trip(peer_socket(other), &(struct buffer){get, .size = strlen(get)});
    }
    double ours = percentile(times[0], (size_t)ROUNDS * TRIPS, 50);
    double theirs = percentile(times[1], (size_t)ROUNDS * TRIPS, 50);
    note("one check at a time, median", ours * 1e6, "us");
    if (other) {
        note("Redis's GET, median", theirs * 1e6, "us");
        report("  the ratio", ours / theirs, "x", '<', 1.3);
        peer_close(other);
    }
    daemon_end(&redis, SIGKILL);
    rig_end(&rig);
}

/* Costly queries, so that the clients, which share the cores, have little to do. */
static void bench_threads() {
    enum { COUNT = 10000 };
    struct buffer requests = pack_job((struct job){"overlap", ball, 100, COUNT, nullptr});
    double best[2] = {INFINITY, INFINITY};
    for (int threads = 0; threads < 2; threads++) {
        struct rig rig = {.threads = threads ? "2" : "1"};
        furnish(&rig);
        for (int run = 0; run < 5; run++) {
            struct hog hogs[2];
            double start = now_s();
            for (int i = 0; i < 2; i++) hog_start(&hogs[i], &rig, &requests, COUNT);
            for (int i = 0; i < 2; i++) hog_end(&hogs[i]);
            best[threads] = fmin(best[threads], now_s() - start);
        }
        rig_end(&rig);
    }
    report("two threads against one, overlap from two clients", best[0] / best[1], "x", '>', 1.8);
    buffer_deinit(&requests);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)();
    } parts[] = {{"methods", bench_methods},
                 {"round-trip", bench_round_trip},
                 {"threads", bench_threads},
                 {"fairness", bench_fairness},
                 {"edit-fairness", bench_edit_fairness}};
    setvbuf(stdout, nullptr, _IOLBF, 0);
    int done = 0;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        if (argc > 1 && strcmp(argv[1], parts[i].name) != 0) continue;
        parts[i].run();
        done++;
    }
    if (!done) fputs("usage: wire [methods|round-trip|threads|fairness|edit-fairness]\n", stderr);
    return done ? missed : 2;
}
