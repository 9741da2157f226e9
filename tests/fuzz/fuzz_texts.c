/* The smaller parsers. The input's first byte chooses one, and its second a flag's type or a call. */
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "client/bench/workload.h"
#include "client/cli/value.h"
#include "client/lib/client.h"
#include "proto/error.h"

/* server/rpc/tokens.h cannot be included here, as each side has its own struct buffer. */
struct tokens;
enum status tokens_parse(const char *text, size_t size, struct tokens **out, struct error *err);
void tokens_destroy(struct tokens *tokens);

static void parse_tokens(const uint8_t *data, size_t size) {
    struct tokens *tokens;
    if (tokens_parse((const char *)data, size, &tokens, &(struct error){}) == STATUS_OK)
        tokens_destroy(tokens);
}

int cli_fail(const char *, ...) { return CLI_ERROR; }

static void parse_flag(uint8_t variant, const char *text) {
    struct param param = {.type = variant % (PARAM_REQUESTS + 1)};
    if (*text != '@') json_decref(value_parse(&(struct cli_flag){"flag", .param = &param}, text));
}

static void parse_replay(const char *path) {
    struct replay replay = {};
    replay_read(&replay, path, "copy");
    replay_deinit(&replay);
}

/* An address that is refused leaves a client that never dials, to be handed a socket. */
static void parse_reply(uint8_t variant, const uint8_t *data, size_t size) {
    struct canplace_client *client;
    int ends[2];
    canplace_connect(&(struct canplace_options){.address = ""}, &client);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) != 0) abort();
    client->dialer.link.socket = ends[0];
    client->dialer.step = DIAL_READY;
    const struct call *call = call_find(method_table[variant % METHOD_COUNT].name.text);
    if (call) client_send(client, call, nullptr, 0);
    canplace_flush(client);
    if (write(ends[1], data, size) != (ssize_t)size) abort();
    canplace_poll(client, 0, &(struct canplace_reply){});
    canplace_close(client);
    close(ends[1]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2) return 0;
    char *text = must(strndup((const char *)data + 2, size - 2)), path[32];
    int file = memfd_create("input", 0);
    if (write(file, data + 2, size - 2) != (ssize_t)size - 2) abort();
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    switch (data[0] % 4) {
    case 0: parse_flag(data[1], text); break;
    case 1: parse_replay(path); break;
    case 2: parse_tokens(data + 2, size - 2); break;
    default: parse_reply(data[1], data + 2, size - 2);
    }
    close(file);
    free(text);
    return 0;
}
