/* The server runs in this process, and each of its allocations, and SQLite's, is failed in turn. The linker
 * sends the project's own calls through the wrappers below. */
#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>
#include <sys/socket.h>

#include "server/base/log.h"
#include "server/net/server.h"
#include "server/world/asset.h"
#include "tests/support/daemon.h"

static thread_local bool exempt;
static atomic_int until_fault = -1, faults;
static atomic_bool lasting;

static bool fails_now() {
    if (exempt) return false;
    int left = until_fault;
    while (left >= 0 &&
           !atomic_compare_exchange_weak(&until_fault, &left, left == 0 && lasting ? 0 : left - 1))
        continue;
    return left == 0 && ++faults;
}

/* NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses, cert-dcl37-c, cert-dcl51-cpp) */
#define WRAP(name, parameters, arguments)                                                                    \
    void *__real_##name parameters;                                                                          \
    void *__wrap_##name parameters { return fails_now() ? nullptr : __real_##name arguments; }
WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(realloc, (void *old, size_t size), (old, size))
WRAP(aligned_alloc, (size_t alignment, size_t size), (alignment, size))
/* NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses, cert-dcl37-c, cert-dcl51-cpp) */

static sqlite3_mem_methods sqlite_memory;
static void *sqlite_malloc(int size) { return fails_now() ? nullptr : sqlite_memory.xMalloc(size); }
static void *sqlite_realloc(void *old, int size) {
    return fails_now() ? nullptr : sqlite_memory.xRealloc(old, size);
}

static struct server *server;
static struct peer *judge;
static char *folder;

static void start() {
    struct error err;
    if (server_create(folder, 1, 1, &server, &err) != STATUS_OK) fail_msg("%s", err.message);
    judge = peer_adopt(server_connect(server));
}

static void stop() {
    peer_close(judge);
    server_destroy(server);
}

/* A restore raises revisions, and so never gives the same ones twice. */
static json_t *less_revisions(json_t *result) {
    size_t index;
    json_t *world;
    json_array_foreach(json_object_get(result, "worlds"), index, world) json_object_del(world, "revision");
    json_object_del(result, "revision");
    return result;
}

/* All of world 'w', and what its indexes find. */
static json_t *describe() {
    json_t *all = json_array();
    json_array_append(all, less_revisions(call(judge, "world.list", "{}")));
    json_array_append(all, call(judge, "object.list", "{'world': 'w'}"));
    json_array_append(all, call(judge, "mesh.list", "{'world': 'w'}"));
    json_array_append(all, call(judge, "zone.list", "{'world': 'w'}"));
    json_array_append(all, call(judge, "overlap", "{'world': 'w', 'sphere': 999, 'bounds_only': true}"));
    json_array_append(all, call(judge, "locate", "{'world': 'w', 'points': [[1, 1], [51, 1]]}"));
    return all;
}

static bool is_as(json_t *wanted) {
    json_t *now = describe();
    bool same = json_equal(now, wanted);
    json_decref(now);
    return same;
}

static void renew_worlds() {
    peer_send(judge, "world.delete", "{'world': 'copy'}");
    peer_send(judge, "world.delete", "{'world': 'old'}");
    peer_send(judge, "world.delete", "{'world': 'w'}");
    peer_send(judge, "world.create", "{'world': 'w', 'from': 'default'}");
    peer_send(judge, "world.create", "{'world': 'old', 'from': 'default'}");
    for (int i = 0; i < 4; i++) peer_receive(judge);
    peer_result(judge);
}

/* The reply, which the caller owns, or nullptr if the daemon closed the connection. */
static json_t *try(const msgpack_sbuffer *request, int fault_at) {
    struct peer *peer = peer_adopt(server_connect(server));
    call(peer, "auth", "{'token': ''}");
    faults = 0;
    until_fault = fault_at;
    peer_send_bytes(peer, request->data, request->size);
    json_t *reply = json_incref(peer_receive(peer));
    until_fault = -1;
    less_revisions(json_array_get(reply, 3));
    peer_close(peer);
    return reply;
}

/* It must be answered as usual, or change nothing and be `unavailable`. Only without memory for any reply may
 * the connection close, and then the request is applied whole or not at all. */
static void fail_each_allocation(const char *method, const msgpack_sbuffer *request) {
    renew_worlds();
    json_t *before = describe(), *usual = try(request, -1), *after = describe();
    assert_matches(json_array_get(usual, 2), "null");
    for (int mode = 0; mode < 2; mode++) {
        lasting = mode;
        renew_worlds();
        for (int at = 0; at == 0 || faults > 0; at++) {
            json_t *reply = try(request, at);
            bool unchanged = is_as(before), refused = reply && !json_equal(reply, usual);
            if (refused) assert_matches(json_array_get(json_array_get(reply, 2), 0), "'unavailable'");
            if (refused ? !unchanged : !is_as(after) && (reply || !unchanged))
                fail_msg("%s, failing allocation %d: the world is wrong", method, at);
            if (!reply && !lasting) fail_msg("%s, failing allocation %d: no reply", method, at);
            json_decref(reply);
            if (!unchanged) renew_worlds();
        }
    }
    json_decref(before);
    json_decref(usual);
    json_decref(after);
}

#define SQUARE "[[[0, 0], [4, 0], [4, 4], [0, 4]]]"

static const char *const requests[][2] = {
    {"check", "'mesh': 'm', 'position': [0.2, 0, 0], 'explain': true, 'extra': [{'sphere': 1}]"},
    {"place", "'pieces': [{'id': 7, 'mesh': 'm', 'position': [6, 0, 6]}], 'support': {}, 'owner': 'a',"
              "'clearance': {'distance': 0.1, 'mask': 2}, 'reach': {'from': [6, 3, 6], 'distance': 9}"},
    {"contains", "'points': [[0, 0.1, 0]]"},
    {"overlap", "'mesh': 'm'"},
    {"raycast", "'from': [0, 5, 0], 'to': [0, -5, 0]"},
    {"locate", "'points': [[1, 1]]"},
    {"in_polygon", "'rings': " SQUARE ", 'points': [[1, 1]]"},
    {"object.put", "'id': 1, 'capsule': [1, 3]"},
    {"object.get", "'id': 1"},
    {"object.delete", "'id': 1"},
    {"object.list", "'limit': 1"},
    {"mesh.put", "'name': 'm', " PYRAMID("2")},
    {"mesh.put", "'name': 'h', 'hull': true, " PYRAMID("3")},
    {"mesh.put", "'name': 'open', 'vertices': [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]],"
                 "'triangles': [[0, 2, 1], [0, 1, 3], [0, 3, 2]]"},
    {"mesh.put", "'name': 't', 'heights': [[0, 1], [2, 3]], 'holes': [[0, 0]]"},
    {"mesh.get", "'name': 'm'"},
    {"mesh.get", "'name': 't'"},
    {"mesh.delete", "'name': 'spare'"},
    {"mesh.list", "'limit': 9"},
    {"terrain.patch", "'name': 't', 'heights': [[5]]"},
    {"zone.put", "'id': 2, 'rings': [[[50, 0], [60, 0], [50, 9]]], 'exclusive': true, 'builders': ['b']"},
    {"zone.get", "'id': 1"},
    {"zone.delete", "'id': 1"},
    {"zone.list", "'limit': 9"},
    {"batch",
     "'source': 's', 'requests': [['mesh.put', {'name': 'n', " PYRAMID(
         "4") "}], ['object.put', {'id': 5, 'mesh': 'n'}], ['zone.put', {'id': 1, 'rings': " SQUARE "}]]"},
    {"source.list", "'limit': 9"},
    {"world.create", "'world': 'copy', 'from': 'w'"},
    {"world.delete", "'world': 'old'"},
    {"backup", "'world': null"},
    {"world.list", "'world': null"},
    {"info", "'world': null"},
};

static void each_request_fails_cleanly_or_not_at_all(void **) {
    folder = folder_create();
    start();
    call(judge, "batch",
         "{'source': 's', 'requests': [['mesh.put', {'name': 'm', " PYRAMID(
             "1") "}],"
                  "['mesh.put', {'name': 'spare', " PYRAMID(
                      "1") "}], ['object.put', {'id': 1, 'mesh': 'm'}],"
                           "['mesh.put', {'name': 't', 'heights': [[0, 0], [0, 0]], 'spacing': 9}],"
                           "['object.put', {'id': 2, 'mesh': 't'}],"
                           "['zone.put', {'id': 1, 'rings': " SQUARE ", 'builders': ['a']}]]}");
    msgpack_sbuffer request = {};
    for (size_t i = 0; i < sizeof requests / sizeof *requests; i++, request.size = 0) {
        pack_request(&request, 1, requests[i][0], "{'world': 'w', %s}", requests[i][1]);
        fail_each_allocation(requests[i][0], &request);
    }
    pack_request(&request, 1, "mesh.put", "{'world': 'w', '%100000s': null, 'name': 'm', " PYRAMID("5") "}",
                 "");
    fail_each_allocation("a long mesh.put", &request);
    request.size = 0;
    json_t *backup = json_object_get(call(judge, "backup", "{}"), "data");
    pack_request(&request, 1, "restore", "{'replace': true, 'data': null}");
    request.size--;
    msgpack_pack_bin_with_body(&(msgpack_packer){&request, msgpack_sbuffer_write}, json_string_value(backup),
                               json_string_length(backup));
    fail_each_allocation("restore", &request);
    msgpack_sbuffer_destroy(&request);
    json_t *last = describe();
    stop();
    start();
    assert_true(is_as(last));
    json_decref(last);
    stop();
    assert_int_equal(asset_count(), 0);
    folder_remove(folder);
}

int main() {
    exempt = true;
    log_level = LOG_ERROR;
    signal(SIGPIPE, SIG_IGN);
    sqlite3_config(SQLITE_CONFIG_GETMALLOC, &sqlite_memory);
    sqlite3_mem_methods faulty = sqlite_memory;
    faulty.xMalloc = sqlite_malloc;
    faulty.xRealloc = sqlite_realloc;
    sqlite3_config(SQLITE_CONFIG_MALLOC, &faulty);
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_request_fails_cleanly_or_not_at_all)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
