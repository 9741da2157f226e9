#include "tests/support/rig.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>

#include "server/store/backup.h"
#include "tests/support/scene.h"
#include "tests/support/soup.h"

enum { SEND_BYTES = 1 << 16 };

struct random dice = {1};
bool missed;

double seconds_on(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

double now_s() { return seconds_on(CLOCK_MONOTONIC); }

void note(const char *what, double value, const char *unit) {
    printf("%-58s %10.6g %s\n", what, value, unit);
}

void report(const char *what, double value, const char *unit, char sign, double target) {
    bool met = sign == '<' ? value < target : value > target;
    missed |= !met;
    printf("%-58s %10.6g %-4s target %c %g%s\n", what, value, unit, sign, target, met ? "" : "  MISSED");
}

void rig_start(struct rig *rig) {
    if (!rig->folder) rig->folder = folder_create();
    daemon_start(&rig->daemon, "--data", rig->folder, rig->threads ? "--threads" : nullptr, rig->threads,
                 nullptr);
    rig->peer = peer_open(&rig->daemon);
    call(rig->peer, "info", "{}");
}

void rig_end(struct rig *rig) {
    peer_close(rig->peer);
    daemon_end(&rig->daemon, SIGKILL);
    folder_remove(rig->folder);
}

double daemon_cpu_s(const struct rig *rig) {
    clockid_t clock;
    assert_int_equal(clock_getcpuclockid(rig->daemon.pid, &clock), 0);
    return seconds_on(clock);
}

double peak_mb(const struct rig *rig) {
    char folder[32], line[256];
    snprintf(folder, sizeof folder, "/proc/%d", rig->daemon.pid);
    FILE *status = open_in_folder(folder, "status", "r");
    while (fgets(line, sizeof line, status) && strncmp(line, "VmHWM:", 6) != 0) continue;
    fclose(status);
    return strtod(line + 6, nullptr) * 1024 / 1e6;
}

struct reply_map start_request(struct buffer *out, const char *method) {
    reply_array(out, 4);
    reply_integer(out, 0);
    reply_integer(out, 0);
    reply_text(out, method);
    reply_array(out, 1);
    return reply_map(out);
}

void put_numbered(struct buffer *out, const char *format, unsigned long long number) {
    char text[32];
    snprintf(text, sizeof text, format, number);
    reply_text(out, text);
}

void pack_mesh(struct buffer *out, unsigned number, int cuts) {
    struct soup soup = {};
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

void pack_piece(struct buffer *out, const char *method, uint64_t id, double side) {
    struct reply_map map = start_request(out, method);
    if (id) put_numbered(reply_key(map, "id"), "%016llx", scramble(id));
    put_numbered(reply_key(map, "mesh"), "rock-%llu", random_below(&dice, KIT_SIZE));
    double rotation[4];
    random_rotation(&dice, rotation);
    reply_point(reply_key(map, "position"), vec3(random_between(&dice, 0, side), random_between(&dice, 0, 4),
                                                 random_between(&dice, 0, side)));
    reply_numbers(reply_key(map, "rotation"), rotation, 4);
}

void tally_receive(struct tally *tally) {
    struct buffer *input = &tally->input;
    assert_true(buffer_reserve(input, 1 << 16));
    ssize_t size = recv(tally->socket, input->data + input->size, 1 << 16, 0);
    assert_true(size > 0);
    if (input->size == 0) frame_init(&tally->frame);
    input->size += size;
    char *at = input->data, *end = at + input->size;
    for (; frame_scan(&tally->frame, at, end - at) == FRAME_WHOLE; frame_init(&tally->frame)) {
        static const char success[] = "\x94\x01\x00\xc0", ok[] = "\xa2ok\xc3";
        if (memcmp(at, success, sizeof success - 1) != 0)
            fail_msg("%.*s", (int)tally->frame.size - 4, at + 4);
        tally->oks += memmem(at, tally->frame.size, ok, sizeof ok - 1) != nullptr;
        tally->replies++;
        at += tally->frame.size;
    }
    if (at > input->data) memmove(input->data, at, input->size = end - at);
}

size_t pipeline(struct peer *peer, const struct buffer *requests, size_t count) {
    struct tally tally = {.socket = peer_socket(peer)};
    for (size_t sent = 0; tally.replies < count;) {
        struct pollfd event = {tally.socket, POLLIN | (sent < requests->size ? POLLOUT : 0), 0};
        assert_int_equal(poll(&event, 1, 120 * 1000), 1);
        if (event.revents & ~POLLOUT) tally_receive(&tally);
        /* The kernel may not take the core from a thread in mid-send, so each is short. */
        size_t piece = requests->size - sent < SEND_BYTES ? requests->size - sent : SEND_BYTES;
        ssize_t size =
            event.revents & POLLOUT ? send(tally.socket, requests->data + sent, piece, MSG_DONTWAIT) : 0;
        if (size > 0) sent += size;
    }
    buffer_deinit(&tally.input);
    return tally.oks;
}

struct buffer pack_pieces(const char *method, uint64_t first_id, size_t count, double side) {
    struct buffer requests = {};
    for (size_t i = 0; i < count; i++) pack_piece(&requests, method, first_id ? first_id + i : 0, side);
    return requests;
}

void put_objects(struct rig *rig, size_t count, double side) {
    struct buffer requests = pack_pieces("object.put", 1, count, side);
    pipeline(rig->peer, &requests, count);
    buffer_deinit(&requests);
}

void put_kit(struct rig *rig, int cuts) {
    struct buffer requests = {};
    for (unsigned i = 0; i < KIT_SIZE; i++) pack_mesh(&requests, i, cuts);
    pipeline(rig->peer, &requests, KIT_SIZE);
    buffer_deinit(&requests);
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double percentile(double *values, size_t count, unsigned percent) {
    qsort(values, count, sizeof *values, compare_doubles);
    return values[percent < 100 ? count * percent / 100 : count - 1];
}

void put_world(struct rig *rig, const struct world *world) {
    struct catalog worlds = {};
    struct buffer backup = {}, request = {};
    struct error err;
    must(world_enlist(&worlds, world_copy(world, name_of("default")), &err), &err);
    must(backup_write(&worlds, &backup, &err), &err);
    reply_bin(reply_key(start_request(&request, "restore"), "data"), backup.data, backup.size);
    pipeline(rig->peer, &request, 1);
    buffer_deinit(&request);
    buffer_deinit(&backup);
    catalog_deinit(&worlds, &world_class);
}
