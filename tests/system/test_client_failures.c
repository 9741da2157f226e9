/* What libcanplace says when the daemon stops, stalls or is something else. */
#include <arpa/inet.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/lib/canplace.h"
#include "tests/support/daemon.h"

static const struct canplace_check_args ball = {.piece = {.id = "ball", .sphere = 1}};
static struct daemon served;
static struct canplace_client *client;

static void start(int timeout_ms) {
    daemon_start(&served, "--memory", nullptr);
    struct canplace_options options = {.address = served.address, .timeout_ms = timeout_ms};
    assert_int_equal(canplace_connect(&options, &client), CANPLACE_OK);
}

static void restart() {
    struct daemon old = served;
    daemon_start(&served, "--memory", "--listen", old.address, nullptr);
}

static void freeze() {
    kill(served.pid, SIGSTOP);
    assert_int_equal(waitpid(served.pid, nullptr, WUNTRACED), served.pid);
}

static void expect_failure(enum canplace_status status) {
    struct canplace_reply reply;
    assert_true(canplace_poll(client, -1, &reply));
    assert_int_equal(reply.status, status);
    assert_false(((const struct canplace_verdict *)reply.result)->ok);
}

static void it_reconnects_and_is_never_ok_meanwhile(void **) {
    start(0);
    struct canplace_verdict verdict;
    daemon_stop(&served);
    restart();
    assert_int_equal(canplace_check(client, &ball, &verdict), CANPLACE_OK);
    assert_true(verdict.ok);
    daemon_stop(&served);
    assert_int_not_equal(canplace_check(client, &ball, &verdict), CANPLACE_OK);
    assert_false(verdict.ok);
    assert_int_equal(canplace_place(client, &ball, &verdict), CANPLACE_DISCONNECTED); /* Never sent. */
    restart();
    assert_int_equal(canplace_place(client, &ball, &verdict), CANPLACE_OK);
    canplace_close(client);
    daemon_stop(&served);
}

static void a_stalled_daemon_times_out_and_its_late_replies_are_dropped(void **) {
    start(400);
    freeze();
    canplace_send_check(client, &ball, 0);
    canplace_send_place(client, &ball, 1);
    assert_false(canplace_poll(client, 0, &(struct canplace_reply){}));
    expect_failure(CANPLACE_TIMED_OUT);
    expect_failure(CANPLACE_OUTCOME_UNKNOWN);
    kill(served.pid, SIGCONT);
    struct canplace_verdict verdict;
    assert_int_equal(canplace_place(client, &ball, &verdict), CANPLACE_OK);
    assert_true(verdict.ok);
    canplace_close(client);
    daemon_stop(&served);
}

/* Writing on after the reset would raise SIGPIPE, which ends this test. */
static void only_an_edit_that_was_sent_whole_has_an_unknown_outcome(void **) {
    start(0);
    freeze();
    static float points[1 << 22][3];
    canplace_send_place(client, &ball, 0);
    canplace_send_object_put(client, &(struct canplace_object){.piece = ball.piece}, 0);
    canplace_send_mesh_put(
        client, &(struct canplace_mesh_args){.vertices = {.floats = *points, .count = 1 << 22}}, 0);
    assert_false(canplace_flush(client));
    daemon_end(&served, SIGKILL);
    expect_failure(CANPLACE_OUTCOME_UNKNOWN);
    expect_failure(CANPLACE_OUTCOME_UNKNOWN);
    expect_failure(CANPLACE_DISCONNECTED);
    canplace_close(client);
}

/* Applied alone, the last part would replace all that its source had put. */
static void the_rest_of_a_batch_is_refused_once_its_first_part_is_lost(void **) {
    start(0);
    struct canplace_request put = {"object.put", &(struct canplace_object){.piece = ball.piece}};
    struct canplace_batch_args part = {.source = "level", .requests = {&put, 1}, .more = true};
    assert_int_equal(canplace_batch(client, &part, nullptr), CANPLACE_OK);
    daemon_stop(&served);
    restart();
    assert_int_equal(canplace_check(client, &ball, nullptr), CANPLACE_DISCONNECTED);
    part.more = false;
    assert_int_equal(canplace_batch(client, &part, nullptr), CANPLACE_DISCONNECTED);
    assert_int_equal(canplace_batch(client, &part, nullptr), CANPLACE_OK);
    canplace_close(client);
    daemon_stop(&served);
}

static void anything_but_the_whole_reply_is_a_failure(void **) {
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    assert_false(bind(listener, (void *)&address, sizeof address) || listen(listener, 1) ||
                 getsockname(listener, (void *)&address, &(socklen_t){sizeof address}));
    char name[32];
    snprintf(name, sizeof name, "127.0.0.1:%d", ntohs(address.sin_port));
#define REPLY(bytes, status)                                                                                 \
    {                                                                                                        \
        bytes, sizeof(bytes) - 1, CANPLACE_##status                                                          \
    }
    static const struct {
        const char *bytes;
        size_t size;
        enum canplace_status status;
    } cases[] = {REPLY("HTTP/1.1 400", BAD_REPLY),
                 REPLY("\x94\x01\x02\xc0\x81\xa2ok\xc3", BAD_REPLY),
                 REPLY("\x94\x01\x01\xc0\xc3", BAD_REPLY),
                 REPLY("\x94\x01\x01\x07\x81\xa2ok\xc3", BAD_REPLY),
                 REPLY("\x94\x01\x01\xc0\x82\xa2ok\xc3", DISCONNECTED),
                 REPLY("\x94\x01\x01\xc0\xdf\xff\xff\xff\xff", DISCONNECTED),
                 REPLY("\x94\x01\x01\x92\xa3new\xa1!\xc0", UNAVAILABLE)};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_int_equal(canplace_connect(&(struct canplace_options){.address = name}, &client), CANPLACE_OK);
        int peer = accept(listener, nullptr, nullptr);
        canplace_send_check(client, &ball, 0);
        assert_true(canplace_flush(client) && read(peer, (char[256]){}, 256) > 0);
        assert_int_equal(write(peer, cases[i].bytes, cases[i].size), cases[i].size);
        close(peer);
        expect_failure(cases[i].status);
        canplace_close(client);
    }
    close(listener);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_reconnects_and_is_never_ok_meanwhile),
        cmocka_unit_test(a_stalled_daemon_times_out_and_its_late_replies_are_dropped),
        cmocka_unit_test(only_an_edit_that_was_sent_whole_has_an_unknown_outcome),
        cmocka_unit_test(the_rest_of_a_batch_is_refused_once_its_first_part_is_lost),
        cmocka_unit_test(anything_but_the_whole_reply_is_a_failure),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
