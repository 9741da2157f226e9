/* Framing, ordering, flow control and the daemon's flags. */
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>

#include "server/base/random.h"
#include "tests/support/daemon_fixture.h"

#define SEND(peer, literal) peer_send_bytes(peer, literal, sizeof(literal) - 1)

static void a_message_may_be_cut_at_any_byte(void **) {
    call(peer, "object.put", "{'id': 'rock', 'sphere': 1}");
    msgpack_sbuffer two = {};
    pack_request(&two, 1, "auth", "{'token': 'x'}");
    size_t first = two.size;
    pack_request(&two, 70000, "check", "{'box': [1, 1.5, 300], 'position': [0.25, -1, 0], 'ignore': ['a']}");
    for (size_t cut = first; cut < two.size; cut++) {
        peer_send_bytes(peer, two.data, cut);
        assert_matches(peer_receive(peer), "[1, 1, null, {}]");
        struct peer *quitter = peer_open(&server);
        peer_send_bytes(quitter, two.data + first, cut - first);
        shutdown(peer_socket(quitter), SHUT_WR);
        assert_null(peer_receive(quitter));
        peer_close(quitter);
        peer_send_bytes(peer, two.data + cut, two.size - cut);
        assert_matches(peer_receive(peer), "[1, 70000, null, {'ok': false, 'object': 'rock'}]");
    }
    msgpack_sbuffer_destroy(&two);
}

static void replies_keep_their_order_and_see_earlier_edits(void **) {
    msgpack_sbuffer all = {};
    for (uint32_t i = 0; i < 500; i += 5) {
        pack_request(&all, i, "mesh.put", "{'name': 'm', " PYRAMID("%u") "}", i + 1);
        pack_request(&all, i + 1, "object.put", "{'id': %u, 'mesh': 'm'}", i);
        pack_request(&all, i + 2, "nothing", "{}");
        pack_request(&all, i + 3, "mesh.get", "{'name': 'm'}");
        pack_request(&all, i + 4, "object.get", "{'id': %u}", i);
    }
    peer_send_bytes(peer, all.data, all.size);
    shutdown(peer_socket(peer), SHUT_WR);
    for (int i = 0; i < 500; i += 5) {
        assert_matches(peer_receive(peer), "[1, %d, null, {'closed': true}]", i);
        assert_matches(peer_receive(peer), "[1, %d, null, {}]", i + 1);
        assert_matches(peer_receive(peer),
                       "[1, %d, ['unknown_method', 'no method \\u0027nothing\\u0027'], null]", i + 2);
        assert_matches(peer_receive(peer), "[1, %d, null, {'bounds': [[-0.5, 0, -0.5], [0.5, %d, 0.5]]}]",
                       i + 3, i + 1);
        assert_matches(peer_receive(peer), "[1, %d, null, {'id': '%d'}]", i + 4, i);
    }
    assert_null(peer_receive(peer));
    msgpack_sbuffer_destroy(&all);
}

static void notifications_run_and_get_no_reply(void **) {
    SEND(peer, "\x93\x02\xc4\x04what\x90"
               "\x93\x02\xa4info\x90"
               "\x93\x02\xaaobject.put\x91\x80"
               "\x93\x02\xaaobject.put\x91\x82\xa2id\x07\xa6sphere\x01");
    expect(peer, "{'id': '7'}", "object.get", "{'id': '7'}");
}

static void params_may_be_empty_in_any_way(void **) {
    SEND(peer, "\x94\x00\x01\xaaworld.list\x90"
               "\x94\x00\x01\xaaworld.list\x91\x90"
               "\x94\x00\x01\xaaworld.list\x91\xc0"
               "\x94\x00\x01\xaaworld.list\x92\x80\x80");
    for (int i = 0; i < 3; i++) assert_matches(peer_result(peer), "{'worlds': [{'name': 'default'}]}");
    assert_matches(json_array_get(json_array_get(peer_receive(peer), 2), 0), "'bad_request'");
}

static void expect_closed(const char *bytes, size_t size, bool too_large) {
    struct peer *offender = peer_open(&server);
    peer_send(offender, "object.put", "{'id': 1, 'sphere': 1}");
    peer_send_bytes(offender, bytes, size);
    peer_result(offender);
    if (too_large)
        assert_matches(json_array_get(json_array_get(peer_receive(offender), 2), 0), "'too_large'");
    assert_null(peer_receive(offender));
    peer_close(offender);
}

#define EXPECT_CLOSED(literal, too_large) expect_closed(literal, sizeof(literal) - 1, too_large)

static void what_is_not_a_request_closes_the_connection(void **) {
    EXPECT_CLOSED("GET / HTTP/1.1\r\n\r\n", false);
    EXPECT_CLOSED("\x94\x01\x01\xc0\x80", false);
    EXPECT_CLOSED("\x94\x00\xff\xa4info\x90", false);
    EXPECT_CLOSED("\x94\x00\x01\xa4info\xc1", false);
    EXPECT_CLOSED("\xdd\xff\xff\xff\xff", false);
    EXPECT_CLOSED("\x94\x00\x01\xa4info\x91\xc6\x10\x00\x00\x00", true);
    static char deep[1 << 20] = "\x94\x00\x01\xa4info";
    memset(deep + 8, 0x91, sizeof deep - 8);
    expect_closed(deep, sizeof deep, true);
    call(peer, "info", "{}");
}

static void damaged_requests_leave_the_daemon_answering(void **) {
    msgpack_sbuffer sound = {};
    pack_request(
        &sound, 1, "batch",
        "{'source': 's', 'requests': [['mesh.put', {'name': 'm', " PYRAMID(
            "1.5") "}],"
                   "['mesh.put', {'name': 't', 'heights': [[0, 1.5], [2, 3]], 'holes': [[0, 0]]}],"
                   "['terrain.patch', {'name': 't', 'heights': [[4]], 'row': 1, 'filled': [[0, 0]]}],"
                   "['zone.put', {'id': 'z', 'rings': [[[0, 0], [4, 0.5], [0, 4]]], 'builders': ['a']}],"
                   "['object.put', {'id': 1, 'mesh': 't', 'scale': 2.5}]]}");
    size_t first = sound.size;
    pack_request(
        &sound, 2, "place",
        "{'pieces': [{'id': 2, 'mesh': 'm', 'rotation': [0, 0.5, 0, 0.5]}], 'support': {},"
        "'plane': [0, 1.5, 0, 0], 'reach': {'from': [0, 9.5, 0], 'distance': 20.5}, 'explain': true}");
    struct random random = {1};
    for (int round = 0; round < 1500; round++) {
        size_t start = round % 2 ? first : 0, size = round % 2 ? sound.size - first : first;
        char bytes[1024];
        memcpy(bytes, sound.data + start, size);
        bytes[random_below(&random, size)] = (char)random_bits(&random);
        struct peer *other = peer_open(&server);
        peer_send_bytes(other, bytes, size);
        shutdown(peer_socket(other), SHUT_WR);
        while (peer_receive(other)) continue;
        peer_close(other);
    }
    call(peer, "info", "{}");
    msgpack_sbuffer_destroy(&sound);
}

static void a_client_that_does_not_read_is_not_read(void **) {
    static const char request[] = "\x94\x00\x01\xa4info\x90";
    static char many[1000 * (sizeof request - 1)];
    for (size_t i = 0; i < sizeof many; i++) many[i] = request[i % (sizeof request - 1)];
    struct peer *deaf = peer_open(&server);
    size_t sent = 0;
    for (struct pollfd event = {peer_socket(deaf), POLLOUT, 0}; poll(&event, 1, 200) == 1;) {
        sent += send(event.fd, many + sent % sizeof many, sizeof many - sent % sizeof many, MSG_DONTWAIT);
        assert_true(sent < 64 << 20);
    }
    call(peer, "info", "{}");
    /* More than every buffer on the way holds, so the daemon must have gone on. */
    for (int i = 0; i < 700; i++) peer_result(deaf);
    peer_close(deaf);
}

static void a_large_query_is_answered_in_its_turn(void **) {
    enum { COUNT = 100000 };
    static const float points[COUNT][3] = {[COUNT - 1] = {5, 0, 0}};
    msgpack_sbuffer all = {};
    pack_request(&all, 1, "object.put", "{'id': 'a', 'sphere': 1, 'position': [5, 0, 0]}");
    pack_request(&all, 2, "contains", "{'points': null}");
    all.size--;
    msgpack_pack_bin_with_body(&(msgpack_packer){&all, msgpack_sbuffer_write}, points, sizeof points);
    pack_request(&all, 3, "object.delete", "{'id': 'a'}");
    peer_send_bytes(peer, all.data, all.size);
    peer_result(peer);
    json_t *results = json_object_get(peer_result(peer), "results");
    assert_matches(json_array_get(results, 0), "null");
    assert_matches(json_array_get(results, COUNT - 1), "'a'");
    assert_matches(peer_receive(peer), "[1, 3, null, {}]");
    msgpack_sbuffer_destroy(&all);
}

static void sigterm_sends_the_pending_replies(void **) {
    struct daemon own;
    daemon_start(&own, "--memory", nullptr);
    struct peer *client = peer_open(&own);
    msgpack_sbuffer all = {};
    for (uint32_t i = 1; i <= 500; i++)
        pack_request(&all, i, i % 2 ? "object.put" : "check", "{'id': %u, 'sphere': 1}", i);
    call(client, "info", "{}");
    kill(own.pid, SIGSTOP); /* So that the requests are still unread when the signal comes. */
    peer_send_bytes(client, all.data, all.size);
    kill(own.pid, SIGTERM);
    assert_int_equal(daemon_end(&own, SIGCONT), 0);
    for (int i = 1; i <= 500; i++) assert_matches(peer_receive(client), "[1, %d, null, {}]", i);
    assert_null(peer_receive(client));
    peer_close(client);
    msgpack_sbuffer_destroy(&all);
}

static void wrong_flags_are_refused_by_name(void **) {
    const char *const cases[][3] = {{"--listen", "0.0.0.0:0", "not on loopback"},
                                    {"--listen", "7477", "HOST:PORT"},
                                    {"--listen", server.address, "already in use"},
                                    {"--data", "mysql://ann:secret@127.0.0.1/x", "URL"},
                                    {"--data", "folder", "not both"},
                                    {"--token-file", "absent", "No such file"},
                                    {"--threads", "0", "from 1 to"},
                                    {"--thraeds", "2", "--thraeds"},
                                    {"--token", "secret", "unknown flag or stray word"},
                                    {"level.obj", nullptr, "level.obj"},
                                    {"--load", nullptr, "needs a value"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct daemon own;
        daemon_spawn(&own, "--memory", cases[i][0], cases[i][1], nullptr);
        daemon_await(&own, cases[i][2]);
        assert_in_range(daemon_end(&own, 0), 1, 2);
        assert_null(strstr(own.log, "secret"));
    }
}

int main() {
    const struct CMUnitTest tests[] = {
        SERVED_TEST(a_message_may_be_cut_at_any_byte),
        SERVED_TEST(replies_keep_their_order_and_see_earlier_edits),
        SERVED_TEST(notifications_run_and_get_no_reply),
        SERVED_TEST(params_may_be_empty_in_any_way),
        SERVED_TEST(what_is_not_a_request_closes_the_connection),
        SERVED_TEST(damaged_requests_leave_the_daemon_answering),
        SERVED_TEST(a_client_that_does_not_read_is_not_read),
        SERVED_TEST(a_large_query_is_answered_in_its_turn),
        cmocka_unit_test(sigterm_sends_the_pending_replies),
        SERVED_TEST(wrong_flags_are_refused_by_name),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
