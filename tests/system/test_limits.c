/* The limits on connections, buffers, memory and work, and what the daemon tells its operator. */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "tests/support/rig.h"

/* Sanitizers take much memory of their own, and more address space. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define NEEDS_TRUE_MEMORY() skip()
#else
#define NEEDS_TRUE_MEMORY()
#endif

static struct rig rig;

#define START(...)                                                                                           \
    daemon_start(&rig.daemon, "--memory", "--threads", "2", "--http", "127.0.0.1:0", __VA_ARGS__);           \
    rig.peer = peer_open(&rig.daemon)

static int stop(void **) {
    if (!rig.peer) return 0;
    peer_close(rig.peer);
    rig.peer = nullptr;
    daemon_stop(&rig.daemon);
    return 0;
}

/* The whole response, which lasts until the next. */
static const char *http_get(const char *path) {
    static struct daemon port;
    static char page[1 << 15];
    port.port = (int)strtol(strchr(strstr(rig.daemon.log, "HTTP on "), ':') + 1, nullptr, 10);
    struct peer *peer = peer_open(&port);
    dprintf(peer_socket(peer), "GET %s HTTP/1.0\r\n\r\n", path);
    ssize_t size = recv(peer_socket(peer), page, sizeof page - 1, MSG_WAITALL);
    assert_true(size > 0);
    page[size] = '\0';
    peer_close(peer);
    return page;
}

static double metric(const char *name) {
    char line[128];
    int size = snprintf(line, sizeof line, "\ncanplace_%s ", name);
    const char *found = strstr(http_get("/metrics"), line);
    assert_non_null(found);
    return strtod(found + size, nullptr);
}

/* For what the daemon finds out by itself, and tells nobody. */
#define AWAIT(condition)                                                                                     \
    for (int tries = 0; !(condition); tries++) {                                                             \
        assert_true(tries < 6000);                                                                           \
        usleep(5000);                                                                                        \
    }

static const char *error_of(json_t *reply) {
    assert_non_null(reply);
    const char *code = json_string_value(json_array_get(json_array_get(reply, 2), 0));
    return code ? code : "";
}

static void metrics_count_requests_and_verdicts(void **) {
    START(nullptr);
    for (int id = 1; id <= 3; id++) call(rig.peer, "place", "{'id': %d, 'sphere': 1}", id);
    call(rig.peer, "check", "{'sphere': 1, 'position': [5, 0, 0]}");
    expect_error(rig.peer, "not_found", "", "mesh.get", "{'name': 'm'}");
    expect_error(rig.peer, "unknown_method", "", "x\\n", "{}");
    const struct {
        const char *name;
        int value;
    } wanted[] = {{"requests_total{method=\"place\"}", 3},
                  {"requests_total{method=\"unknown\"}", 1},
                  {"verdicts_total{reason=\"ok\"}", 2},
                  {"verdicts_total{reason=\"overlap\"}", 2},
                  {"errors_total{code=\"not_found\"}", 1},
                  {"request_duration_seconds_count{kind=\"slow_query\"}", 1},
                  {"request_duration_seconds_bucket{kind=\"edit\",le=\"+Inf\"}", 3},
                  {"pending_edits", 0},
                  {"objects", 1},
                  {"connections", 1}};
    for (size_t i = 0; i < sizeof wanted / sizeof *wanted; i++)
        assert_int_equal(metric(wanted[i].name), wanted[i].value);
    AWAIT(metric("buffered_bytes") == 0);
    assert_non_null(strstr(http_get("/other"), " 404 "));
}

static void expect_notice(int socket, const char *wanted) {
    char notice[64] = "";
    assert_int_equal(poll(&(struct pollfd){socket, POLLIN, 0}, 1, 60000), 1);
    assert_true(recv(socket, notice, sizeof notice - 1, 0) > 0);
    assert_string_equal(notice, wanted);
}

static void supervisors_are_told_when_it_is_ready(void **) {
    char *folder = folder_create();
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s/notify", folder);
    int notices = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    assert_int_equal(bind(notices, (struct sockaddr *)&address, sizeof address), 0);
    setenv("NOTIFY_SOCKET", address.sun_path, true);
    START(nullptr);
    unsetenv("NOTIFY_SOCKET");
    expect_notice(notices, "READY=1");
    assert_non_null(strstr(http_get("/livez"), " 200 "));
    assert_non_null(strstr(http_get("/readyz"), " 200 "));
    /* A client that has not left keeps the daemon stopping. */
    peer_send_bytes(rig.peer, "\xc1", 1);
    assert_null(peer_receive(rig.peer));
    kill(rig.daemon.pid, SIGTERM);
    expect_notice(notices, "STOPPING=1");
    assert_non_null(strstr(http_get("/readyz"), " 503 "));
    assert_non_null(strstr(http_get("/livez"), " 200 "));
    close(notices);
    folder_remove(folder);
}

static void flags_override_the_environment(void **) {
    setenv("CANPLACED_THREADS", "5", true);
    setenv("CANPLACED_DATA", "unused", true);
    setenv("CANPLACED_MAX_MEMORY", "1.5 GiB", true);
    START(nullptr);
    setenv("CANPLACED_MAX_MEMORY", "512", true);
    struct daemon other;
    daemon_spawn(&other, "--memory", nullptr);
    unsetenv("CANPLACED_THREADS");
    unsetenv("CANPLACED_DATA");
    unsetenv("CANPLACED_MAX_MEMORY");
    expect(rig.peer, "{'threads': 2, 'store': 'memory', 'limits': {'memory_bytes': 1610612736}}", "info",
           "{}");
    daemon_await(&other, "CANPLACED_MAX_MEMORY wants a size");
    assert_int_equal(daemon_end(&other, 0), 2);
}

static void a_client_past_the_limit_is_told_so(void **) {
    START("--max-connections", "2", nullptr);
    struct peer *second = peer_open(&rig.daemon), *third = peer_open(&rig.daemon);
    expect_error(third, "unavailable", "2 connections", "check", "{'sphere': 1}");
    assert_null(peer_receive(third));
    call(second, "info", "{}");
    peer_close(second);
    AWAIT(metric("connections") == 1);
    second = peer_open(&rig.daemon);
    call(second, "info", "{}");
    assert_int_equal(metric("connections_dropped_total{cause=\"full\"}"), 1);
    peer_close(second);
    peer_close(third);
}

static void clients_wait_while_descriptors_run_out(void **) {
    START(nullptr);
    call(rig.peer, "info", "{}");
    struct rlimit files;
    assert_int_equal(prlimit(rig.daemon.pid, RLIMIT_NOFILE, nullptr, &files), 0);
    assert_int_equal(prlimit(rig.daemon.pid, RLIMIT_NOFILE, &(struct rlimit){3, files.rlim_max}, nullptr), 0);
    struct peer *late = peer_open(&rig.daemon);
    daemon_await(&rig.daemon, "must wait");
    call(rig.peer, "object.put", "{'id': 1, 'sphere': 1}");
    assert_int_equal(prlimit(rig.daemon.pid, RLIMIT_NOFILE, &files, nullptr), 0);
    call(late, "info", "{}");
    peer_close(late);
}

/* Sends the start of a message of 127 MiB. */
static struct peer *send_cut_message(int mebibytes) {
    static char zeros[1 << 20];
    struct peer *peer = peer_open(&rig.daemon);
    peer_send(peer, "contains", "{'points': '0xc607f00000'}");
    while (mebibytes-- > 0) peer_send_bytes(peer, zeros, sizeof zeros);
    return peer;
}

/* Asks for long replies until the daemon takes no more. */
static struct peer *go_deaf(const char *method, const char *arguments) {
    struct peer *peer = peer_open(&rig.daemon);
    msgpack_sbuffer many = {};
    while (many.size < 1 << 16) pack_request(&many, 1, method, "%s", arguments);
    size_t sent = 0;
    for (struct pollfd event = {peer_socket(peer), POLLOUT, 0}; poll(&event, 1, 100) == 1;)
        sent += send(event.fd, many.data + sent % many.size, many.size - sent % many.size, MSG_DONTWAIT);
    msgpack_sbuffer_destroy(&many);
    return peer;
}

static void full_buffers_refuse_large_requests_and_drop_the_stalled(void **) {
    NEEDS_TRUE_MEMORY();
    START("--max-memory", "120M", nullptr);
    struct peer *greedy = send_cut_message(40);
    assert_string_equal(error_of(peer_receive(greedy)), "unavailable");
    put_flat_terrain(rig.peer, "default", "land", 1200, 0);
    struct peer *deaf[12];
    int count = 0;
    while (metric("buffered_bytes") <= metric("buffered_limit_bytes")) {
        assert_true(count < 12);
        deaf[count++] = go_deaf("mesh.get", "{'name': 'land'}");
    }
    expect_error(rig.peer, "unavailable", "buffers", "mesh.get", "{'name': 'land'}");
    call(rig.peer, "place", "{'id': 1, 'sphere': 1}");
    AWAIT(metric("buffered_bytes") <= metric("buffered_limit_bytes"));
    assert_true(metric("connections_dropped_total{cause=\"stalled\"}") > 0);
    call(rig.peer, "mesh.get", "{'name': 'land'}");
    while (count > 0) peer_close(deaf[--count]);
    peer_close(greedy);
}

static bool can_put() {
    peer_send(rig.peer, "object.put", "{'id': 1, 'sphere': 1}");
    return strcmp(error_of(peer_receive(rig.peer)), "unavailable") != 0;
}

static void full_memory_refuses_edits_until_some_is_freed(void **) {
    NEEDS_TRUE_MEMORY();
    START("--max-memory", "32M", nullptr);
    call(rig.peer, "world.create", "{'world': 'w'}");
    for (int id = 0; can_put(); id++) {
        assert_true(id < 1000000);
        peer_send(rig.peer, "zone.put",
                  "{'world': 'w', 'id': %d, 'rings': [[[0, 0], [1, 0], [0, 1]]], 'builders': ['%*d']}", id,
                  1000, id);
        peer_receive(rig.peer);
    }
    expect(rig.peer, "{'ok': false}", "check", "{'sphere': 1}");
    call(rig.peer, "world.delete", "{'world': 'w'}");
    AWAIT(can_put());
}

static void rude_clients_leave_it_small_in_two_gibibytes(void **) {
    NEEDS_TRUE_MEMORY();
    START(nullptr);
    assert_int_equal(prlimit(rig.daemon.pid, RLIMIT_AS, &(struct rlimit){2ul << 30, 2ul << 30}, nullptr), 0);
    struct peer *deaf = go_deaf("info", "{}");
    const char *const values[] = {"ddffffffff",
                                  "dfffffffff",
                                  "c6ffffffff",
                                  "dd01000000",
                                  "c1",
                                  "dc0002c0",
                                  "91919191919191919191919191919191919191919191919191919191919191919191"};
    for (size_t i = 0; i < sizeof values / sizeof *values; i++) {
        struct peer *peer = peer_open(&rig.daemon);
        peer_send(peer, "contains", "{'points': '0x%s'}", values[i]);
        shutdown(peer_socket(peer), SHUT_WR);
        for (json_t *reply; (reply = peer_receive(peer));) assert_string_equal(error_of(reply), "too_large");
        peer_close(peer);
    }
    struct peer *cut = send_cut_message(126);
    shutdown(peer_socket(cut), SHUT_WR);
    assert_null(peer_receive(cut));
    expect(rig.peer, "{'ok': true}", "place", "{'id': 1, 'sphere': 1}");
    assert_true(peak_mb(&rig) < 150);
    peer_close(cut);
    peer_close(deaf);
}

static json_t *ask_at_origin(const char *method, size_t count) {
    msgpack_sbuffer out = {};
    pack_request(&out, 1, method, "{'points': null}");
    out.size--;
    msgpack_pack_bin(&(msgpack_packer){&out, msgpack_sbuffer_write}, count * sizeof(float[3]));
    while (count-- > 0) msgpack_sbuffer_write(&out, (char[sizeof(float[3])]){}, sizeof(float[3]));
    peer_send_bytes(rig.peer, out.data, out.size);
    msgpack_sbuffer_destroy(&out);
    return peer_receive(rig.peer);
}

static void a_slow_query_gets_the_same_reply_from_the_pool(void **) {
    START(nullptr);
    for (int id = 0; id < 100; id++)
        call(rig.peer, "zone.put", "{'id': %d, 'rings': [[[-1, -1], [9, -1], [-1, 9]]]}", id);
    const char *slow = "request_duration_seconds_count{kind=\"slow_query\"}";
    json_t *one = json_incref(json_object_get(json_array_get(ask_at_origin("locate", 1), 3), "results"));
    assert_int_equal(json_array_size(json_array_get(one, 0)), 100);
    assert_int_equal(metric(slow), 0);
    json_t *many = json_object_get(json_array_get(ask_at_origin("locate", 300), 3), "results");
    assert_int_equal(metric(slow), 1);
    for (int i = 0; i < 300; i++) assert_true(json_equal(json_array_get(many, i), json_array_get(one, 0)));
    json_decref(one);
}

static void a_reply_cannot_grow_without_end(void **) {
    NEEDS_TRUE_MEMORY();
    START(nullptr);
    call(rig.peer, "object.put", "{'id': '%1024s', 'sphere': 1}", "long");
    assert_string_equal(error_of(ask_at_origin("contains", 300000)), "too_large");
}

#define OWN_TEST(name) cmocka_unit_test_teardown(name, stop)

int main() {
    const struct CMUnitTest tests[] = {
        OWN_TEST(metrics_count_requests_and_verdicts),
        OWN_TEST(supervisors_are_told_when_it_is_ready),
        OWN_TEST(flags_override_the_environment),
        OWN_TEST(a_client_past_the_limit_is_told_so),
        OWN_TEST(clients_wait_while_descriptors_run_out),
        OWN_TEST(full_buffers_refuse_large_requests_and_drop_the_stalled),
        OWN_TEST(full_memory_refuses_edits_until_some_is_freed),
        OWN_TEST(rude_clients_leave_it_small_in_two_gibibytes),
        OWN_TEST(a_slow_query_gets_the_same_reply_from_the_pool),
        OWN_TEST(a_reply_cannot_grow_without_end),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
