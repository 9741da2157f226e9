/* Tokens, TLS and fail-over in every client.
 *
 * The two daemons have a store each, so the second is a replica that lags until a test edits it. 0.0.0.0
 * stands for an address off loopback, though it leads nowhere else. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "client/lib/canplace.h"
#include "tests/support/shell.h"

#define TOKEN "write-secret-0123456789"

static struct daemon daemons[2];
static struct daemon *first; /* The choice of world `default`. */

static void set_address(const char *variable, const struct daemon *daemon) {
    char address[64];
    snprintf(address, sizeof address, "tls://localhost:%d", daemon->port);
    setenv(variable, address, 1);
}

static int setup_group(void **state) {
    shell_setup(state);
    shell(0, "*",
          "for name in tls other; do openssl req -x509 -newkey rsa:2048 -nodes "
          "-subj /CN=localhost -addext subjectAltName=DNS:localhost -keyout $name.key -out $name.crt; done; "
          "printf '# The game.\\r\\n" TOKEN " write\\r\\n' >tokens; chmod 600 tokens");
    setenv("PLAIN", shell_daemon.address, 1);
    return setenv("CANPLACE_TOKEN", TOKEN, 1) || setenv("CANPLACE_CA_FILE", "tls.crt", 1);
}

static int start(void **) {
    char both[128];
    shell(0, "", "rm -rf a b");
    for (int i = 0; i < 2; i++)
        daemon_start(&daemons[i], "--data", i ? "b" : "a", "--token-file", "tokens", "--tls-cert", "tls.crt",
                     "--tls-key", "tls.key", nullptr);
    snprintf(both, sizeof both, "tls://localhost:%d, tls://localhost:%d", daemons[0].port, daemons[1].port);
    setenv("CANPLACE_ADDRESS", both, 1);
    set_address("FIRST", daemons);
    shell(0, "*", "for i in 0 1 2 3 4 5 6 7; do canplace world.create wörld$i || exit; done");
    const char *found = shell(
        0, "*", "canplace zone.put z --rings '0,0 1,0 0,1'; canplace zone.list --address $FIRST --json");
    first = &daemons[!strstr(found, "rings")];
    set_address("FIRST", first);
    set_address("SECOND", &daemons[first == daemons]);
    shell(0, "*", "canplace zone.put z --rings '0,0 1,0 0,1' --address $SECOND");
    return 0;
}

static int stop(void **) {
    for (int i = 0; i < 2; i++)
        if (daemons[i].port) daemon_stop(&daemons[i]);
    return 0;
}

static struct canplace_client *open_client(int timeout_ms) {
    struct canplace_options options = {.address = getenv("CANPLACE_ADDRESS"),
                                       .timeout_ms = timeout_ms,
                                       .token = TOKEN,
                                       .ca_file = "tls.crt"};
    struct canplace_client *client;
    assert_int_equal(canplace_connect(&options, &client), CANPLACE_OK);
    return client;
}

static const struct canplace_check_args ball = {.piece = {.sphere = 1}},
                                        mine = {.piece = {.id = "mine", .sphere = 1}};

/* By polling alone, as a game loop does. */
static void expect_blocker(struct canplace_client *client, const char *id) {
    struct canplace_reply reply;
    assert_int_equal(canplace_send_check(client, &ball, 0), CANPLACE_OK);
    while (!canplace_poll(client, 0, &reply)) continue;
    assert_int_equal(reply.status, CANPLACE_OK);
    assert_string_equal(((const struct canplace_verdict *)reply.result)->object, id);
}

static void it_trusts_and_tells_only_whom_it_should(void **) {
    shell(0, "*", "CANPLACE_TOKEN= canplace info --token-file tokens");
    shell(2, "*unauthorized*--token-file*", "CANPLACE_TOKEN= canplace info");
    assert_null(strstr(shell(2, "*cannot connect*", "CANPLACE_TOKEN=a-wrong-one-0123456789 canplace info"),
                       "a-wrong-one-0123456789"));
    shell(2, "*TLS: self*--ca-file*", "CANPLACE_CA_FILE= canplace info");
    shell(2, "*TLS: *", "canplace info --ca-file other.crt");
    shell(2, "*missing.crt: No such file*", "canplace info --ca-file missing.crt");
    shell(2, "*TLS: IP address mismatch*", "canplace info --address tls://127.0.0.1:${FIRST##*:}");
    shell(2, "*TLS: *", "canplace info --address tls://$PLAIN");
    shell(2, "*in the clear*", "canplace info --address 0.0.0.0:${PLAIN#*:}");
    shell(2, "*in the clear*", "CANPLACE_TOKEN= canplace auth --token x --address 0.0.0.0:${PLAIN#*:}");
    shell(0, "*", "canplace info --address 0.0.0.0:${PLAIN#*:} --allow-clear-token");
    shell(0, "*",
          "canplace load \"$CANPLACE_BUILD/demo/world.json\" && canplace bench --rate 5000 --requests 200");
}

static void a_waiting_token_is_not_sent_in_the_clear(void **) {
    char address[32];
    snprintf(address, sizeof address, "0.0.0.0:%d", shell_daemon.port);
    struct canplace_options options = {.address = address, .token = TOKEN};
    struct canplace_client *client;
    assert_int_equal(canplace_connect(&options, &client), CANPLACE_UNAUTHORIZED);
    struct canplace_packed token = {"\x81\xa5token\xa1x", 9}, none = {"\x80", 1};
    assert_int_equal(canplace_send_packed(client, "auth", token, 0), CANPLACE_OK);
    assert_int_equal(canplace_call_packed(client, "auth", none, nullptr), CANPLACE_UNAUTHORIZED);
    assert_non_null(strstr(canplace_message(client), "in the clear"));
    canplace_close(client);
}

static void it_keeps_the_systems_lowest_tls_version(void **) {
    shell(
        0, "",
        "policy() { printf 'openssl_conf=a\\n[a]\\nssl_conf=b\\n[b]\\nsystem_default=c\\n[c]\\n%s\\n' $1; }; "
        "policy MaxProtocol=TLSv1.2 >old.cnf; policy MinProtocol=TLSv1.3 >new.cnf");
    setenv("OPENSSL_CONF", "old.cnf", 1);
    daemon_start(daemons, "--memory", "--tls-cert", "tls.crt", "--tls-key", "tls.key", nullptr);
    unsetenv("OPENSSL_CONF");
    set_address("FIRST", daemons);
    shell(0, "*", "canplace info --address $FIRST");
    shell(2, "*TLS: *version*", "OPENSSL_CONF=new.cnf canplace info --address $FIRST");
    daemon_stop(daemons);
}

static void it_fails_over_only_to_a_daemon_that_has_its_edits(void **) {
    struct canplace_client *client = open_client(0);
    struct canplace_verdict verdict;
    assert_int_equal(canplace_place(client, &mine, &verdict), CANPLACE_OK);
    assert_true(verdict.revision > 0);
    expect_blocker(client, "mine");
    daemon_end(first, SIGKILL);
    first->port = 0;
    assert_int_not_equal(canplace_check(client, &ball, nullptr), CANPLACE_OK);
    assert_int_not_equal(canplace_check(client, &ball, nullptr), CANPLACE_OK);
    assert_non_null(strstr(canplace_message(client), "revision"));
    shell(0, "ok*", "canplace place --id theirs --sphere 1");
    expect_blocker(client, "theirs");
    canplace_close(client);
}

static void it_leaves_a_stalled_daemon(void **) {
    shell(0, "ok*", "canplace place --id theirs --sphere 1 --address $SECOND");
    struct canplace_client *client = open_client(700);
    kill(first->pid, SIGSTOP);
    assert_int_equal(waitpid(first->pid, nullptr, WUNTRACED), first->pid);
    assert_int_equal(canplace_check(client, &ball, nullptr), CANPLACE_TIMED_OUT);
    expect_blocker(client, "theirs");
    canplace_close(client);
    client = open_client(700);
    expect_blocker(client, "theirs");
    canplace_close(client);
    kill(first->pid, SIGCONT);
}

static void python_does_the_same(void **) {
    shell(0, "*OK\n",
          "PYTHONPATH=\"$ROOT/client/python\" ${PYTHON:-/usr/bin/python3} -B "
          "\"$ROOT/tests/system/test_python_fleet.py\"");
}

static void csharp_does_the_same(void **) {
    shell(0, "passed\n",
          "mcs -out:test.exe \"$ROOT\"/client/csharp/*.cs \"$ROOT\"/tests/system/test_csharp/*.cs && mono "
          "test.exe fleet");
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(it_trusts_and_tells_only_whom_it_should, start, stop),
        cmocka_unit_test(a_waiting_token_is_not_sent_in_the_clear),
        cmocka_unit_test(it_keeps_the_systems_lowest_tls_version),
        cmocka_unit_test_setup_teardown(it_fails_over_only_to_a_daemon_that_has_its_edits, start, stop),
        cmocka_unit_test_setup_teardown(it_leaves_a_stalled_daemon, start, stop),
        cmocka_unit_test_setup_teardown(python_does_the_same, start, stop),
        cmocka_unit_test_setup_teardown(csharp_does_the_same, start, stop),
    };
    return cmocka_run_group_tests(tests, setup_group, shell_teardown);
}
