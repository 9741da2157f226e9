/* Tokens and TLS. */
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proto/limits.h"
#include "server/rpc/tokens.h"
#include "tests/support/daemon.h"

#define ADMIN "admin-0123456789"
#define READER "reader-0123456789"
#define TENANT "tenant-0123456789"

static struct daemon server;
static char *folder, token_file[512], cert_file[512], key_file[512];

static void write_tokens(const char *text) {
    FILE *file = fopen(token_file, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static struct peer *open_as(const char *token) {
    struct peer *peer = peer_open(&server);
    call(peer, "auth", "{'token': '%s'}", token);
    return peer;
}

static int start(void **) {
    folder = folder_create();
    snprintf(token_file, sizeof token_file, "%s/tokens", folder);
    snprintf(cert_file, sizeof cert_file, "%s/cert.pem", folder);
    snprintf(key_file, sizeof key_file, "%s/key.pem", folder);
    write_tokens(ADMIN " write\n" READER " read\n" TENANT " write mine spare\n");
    daemon_start(&server, "--memory", "--token-file", token_file, "--log-level", "debug", nullptr);
    struct peer *admin = open_as(ADMIN);
    call(admin, "world.create", "{'world': 'mine'}");
    call(admin, "world.create", "{'world': 'theirs'}");
    call(admin, "object.put", "{'world': 'theirs', 'id': 1, 'sphere': 1}");
    peer_close(admin);
    return 0;
}

static int stop(void **) {
    daemon_stop(&server);
    assert_null(strstr(server.log, "0123456789"));
    folder_remove(folder);
    return 0;
}

/* Sends the method with its required arguments, well formed, and tells whether access was refused. */
static bool is_refused(const char *token, const struct method *method, const char *world) {
    static const char *const samples[PARAM_REQUESTS + 1] = {
        [PARAM_NAME] = "'x'", [PARAM_NUMBERS] = "[1, 2, 3]", [PARAM_POINTS] = "[]",
        [PARAM_RINGS] = "[]", [PARAM_BYTES] = "'x'",         [PARAM_REQUESTS] = "[]"};
    char text[256] = "";
    for (const struct param *param = method->params.at; param < method->params.at + method->params.count;
         param++) {
        char *end = text + strlen(text);
        if (param->arg == ARG_WORLD) sprintf(end, ", 'world': %s", world);
        else if (param->required) sprintf(end, ", '%s': %s", param->name.text, samples[param->type]);
    }
    struct peer *peer = token ? open_as(token) : peer_open(&server);
    peer_send(peer, method->name.text, "{'none': null%s}", text);
    json_t *reply = peer_receive(peer);
    assert_non_null(reply);
    const char *code = json_string_value(json_array_get(json_array_get(reply, 2), 0));
    bool refused = code && strcmp(code, "unauthorized") == 0;
    peer_close(peer);
    return refused;
}

static void each_method_needs_its_rights(void **) {
    for (enum method_id id = 0; id < METHOD_COUNT; id++) {
        const struct method *method = &method_table[id];
        bool filtered = id == METHOD_INFO || id == METHOD_WORLD_LIST;
        bool whole = id == METHOD_BACKUP || id == METHOD_RESTORE;
        assert_true(is_refused(nullptr, method, "null"));
        if (id == METHOD_AUTH) continue;
        assert_int_equal(is_refused(READER, method, "'theirs'"), method->access == ACCESS_WRITE);
        assert_int_equal(is_refused(TENANT, method, "'theirs'"), !filtered);
        assert_int_equal(is_refused(TENANT, method, "'min'"), !filtered);
        if (id != METHOD_WORLD_DELETE) assert_int_equal(is_refused(TENANT, method, "null"), !filtered);
        assert_int_equal(is_refused(TENANT, method, "'spare'"), whole);
        assert_false(is_refused(ADMIN, method, "'spare'"));
    }
}

static void a_token_for_some_worlds_learns_nothing_of_the_others(void **) {
    struct peer *peer = open_as(TENANT);
    expect(peer, "{'worlds': [{'name': 'mine'}]}", "world.list", "{}");
    expect(peer, "{'counts': {'worlds': 1, 'objects': 0}}", "info", "{}");
    expect_error(peer, "unauthorized", "theirs", "world.create", "{'world': 'spare', 'from': 'theirs'}");
    call(peer, "world.create", "{'world': 'spare', 'from': 'mine'}");
    expect_error(peer, "bad_request", "not that of the batch", "batch",
                 "{'world': 'mine', 'requests': [['object.delete', {'world': 'theirs', 'id': 1}]]}");
    expect_error(peer, "unauthorized", "token", "auth", "{'token': 'wrong-0123456789'}");
    call(peer, "object.list", "{'world': 'mine'}");
    peer_close(peer);
}

static void a_refused_part_spoils_its_batch(void **) {
    struct peer *peer = open_as(READER);
    expect_error(peer, "unauthorized", "write", "batch", "{'requests': [], 'more': true}");
    call(peer, "auth", "{'token': '" ADMIN "'}");
    expect_error(peer, "bad_request", "earlier part", "batch", "{'requests': []}");
    peer_close(peer);
}

static void a_guest_may_send_little(void **) {
    struct peer *peer = peer_open(&server);
    for (int i = 0; i < LIMIT_GUEST_MESSAGES; i++) expect_error(peer, "unauthorized", "auth", "info", "{}");
    assert_null(peer_receive(peer));
    peer_close(peer);
    peer = peer_open(&server);
    expect_error(peer, "unauthorized", "this large", "restore", "{'data': '0xc600100000'}");
    assert_null(peer_receive(peer));
    peer_close(peer);
    peer = peer_open(&server);
    msgpack_sbuffer both = {};
    pack_request(&both, 1, "auth", "{'token': '" ADMIN "'}");
    pack_request(&both, 2, "auth", "{'%*s': null, 'token': '" READER "'}", 100000, "");
    peer_send_bytes(peer, both.data, both.size);
    for (int i = 0; i < 2; i++) peer_result(peer);
    msgpack_sbuffer_destroy(&both);
    peer_close(peer);
}

static void sighup_changes_the_rights_of_open_connections(void **) {
    struct peer *admin = open_as(ADMIN), *reader = open_as(READER);
    write_tokens(ADMIN " everything\n");
    kill(server.pid, SIGHUP);
    daemon_await(&server, "keeping the old tokens");
    call(admin, "object.put", "{'id': 1, 'sphere': 1}");
    write_tokens(ADMIN " read\n");
    kill(server.pid, SIGHUP);
    daemon_await(&server, "tokens in");
    expect_error(admin, "unauthorized", "write", "object.delete", "{'id': 1}");
    call(admin, "object.get", "{'id': 1}");
    expect_error(reader, "unauthorized", "auth", "info", "{}");
    peer_close(admin);
    peer_close(reader);
}

static void token_files_are_read_as_people_save_them(void **) {
    static const char untidy[] = "\xef\xbb\xbf# ours\r\n\r\n \t" ADMIN "\tWrite  a b # c\r" READER " READ";
    struct tokens *tokens;
    struct rights rights = {};
    struct error err;
    assert_int_equal(tokens_parse(untidy, sizeof untidy - 1, &tokens, &err), STATUS_OK);
    assert_int_equal(tokens_grant(tokens, name_of(ADMIN), &rights, &err), STATUS_OK);
    assert_true(rights.access == ACCESS_WRITE && rights_cover(&rights, name_of("b")));
    assert_false(rights_cover(&rights, name_of("c")) || rights_cover(&rights, name_of("a b")));
    assert_int_equal(tokens_grant(tokens, name_of(READER), &rights, &err), STATUS_OK);
    assert_true(rights.access == ACCESS_READ && rights_cover(&rights, name_of("c")));
    rights_deinit(&rights);
    tokens_destroy(tokens);
    const char *const wrong[][2] = {{ADMIN, "line 1: expected TOKEN"},
                                    {"\r\nshort read", "line 2: a token has"},
                                    {ADMIN " read #1", "cannot start with #"},
                                    {ADMIN " read caf\xe9", "UTF-8"},
                                    {ADMIN " read\n" ADMIN " write", "same token"}};
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++) {
        assert_int_equal(tokens_parse(wrong[i][0], strlen(wrong[i][0]), &tokens, &err), STATUS_BAD_REQUEST);
        assert_non_null(strstr(err.message, wrong[i][1]));
        assert_null(strstr(err.message, ADMIN));
    }
}

static void make_certificate() {
    assert_int_equal(exit_status_of("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
                                    "-subj /CN=test -keyout '%s' -out '%s' 2>/dev/null",
                                    key_file, cert_file),
                     0);
}

/* Through OpenSSL's own client, which trusts cert_file alone, and ends with the daemon. */
static struct peer *open_tls(const struct daemon *daemon, const char *version) {
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
    if (fork() == 0) {
        dup2(ends[1], STDIN_FILENO);
        dup2(ends[1], STDOUT_FILENO);
        if (freopen("/dev/null", "w", stderr))
            execlp("openssl", "openssl", "s_client", "-quiet", version, "-verify_return_error", "-CAfile",
                   cert_file, "-connect", daemon->address, nullptr);
        _exit(127);
    }
    close(ends[1]);
    return peer_adopt(ends[0]);
}

static void tls_carries_large_messages_and_takes_a_new_certificate(void **) {
    make_certificate();
    struct daemon own;
    daemon_start(&own, "--memory", "--tls-cert", cert_file, "--tls-key", key_file, nullptr);
    struct peer *plain = peer_open(&own), *old = open_tls(&own, "-tls1_2");
    peer_send(plain, "info", "{}");
    daemon_await(&own, "TLS failed");
    put_flat_terrain(old, "default", "land", 1000, 2);
    make_certificate();
    kill(own.pid, SIGHUP);
    daemon_await(&own, "TLS with");
    struct peer *fresh = open_tls(&own, "-tls1_3");
    peer_send(fresh, "mesh.get", "{'name': 'land'}");
    peer_send(fresh, "world.list", "{}");
    assert_int_equal(json_string_length(json_object_get(peer_result(fresh), "heights")), 4 * 1000 * 1000);
    assert_matches(peer_result(fresh), "{'worlds': [{'meshes': 1}]}");
    call(old, "info", "{}");
    daemon_stop(&own);
    for (int i = 0, status; i < 2; i++) assert_true(wait(&status) > 0 && status == 0);
    peer_close(plain);
    peer_close(old);
    peer_close(fresh);
    daemon_spawn(&own, "--memory", "--tls-cert", cert_file, "--tls-key", cert_file, nullptr);
    daemon_await(&own, "--tls-key");
    assert_int_equal(daemon_end(&own, 0), 1);
}

#define GUARDED_TEST(name) cmocka_unit_test_setup_teardown(name, start, stop)

int main() {
    const struct CMUnitTest tests[] = {
        GUARDED_TEST(each_method_needs_its_rights),
        GUARDED_TEST(a_token_for_some_worlds_learns_nothing_of_the_others),
        GUARDED_TEST(a_refused_part_spoils_its_batch),
        GUARDED_TEST(a_guest_may_send_little),
        GUARDED_TEST(sighup_changes_the_rights_of_open_connections),
        cmocka_unit_test(token_files_are_read_as_people_save_them),
        GUARDED_TEST(tls_carries_large_messages_and_takes_a_new_certificate),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
