#include "client/cli/command.h"
#include "client/cli/json.h"

static const char *setting(const struct cli *cli, const char *flag, const char *variable) {
    const char *value = getenv(variable);
    return cli_value(cli, flag) ? cli_value(cli, flag) : value && *value ? value : nullptr;
}

/* The first word outside a comment, so that a line of the daemon's own file serves. It is read once, as the
 * file may be a pipe. nullptr after saying what is wrong. */
static const char *token_in_file(const char *path) {
    static char *text, *token;
    size_t size;
    if (token || !(text = read_file(path, &size))) return token;
    if (strlen(text) < size) return cli_fail("%s is not text in UTF-8", path), nullptr;
    for (token = text; *(token += strspn(token, " \t\r\n")) == '#';) token += strcspn(token, "\r\n");
    token[strcspn(token, " \t\r\n")] = '\0';
    return *token ? token : (cli_fail("%s holds no token", path), nullptr);
}

struct canplace_client *cli_connect(const struct cli *cli) {
    double timeout_s = 120;
    if (!cli_number(cli, "timeout", 0.001, 1e6, &timeout_s)) return nullptr;
    const char *token_file = cli_value(cli, "token-file");
    struct canplace_options options = {.address = setting(cli, "address", "CANPLACE_ADDRESS"),
                                       .timeout_ms = (int)(timeout_s * 1000),
                                       .token =
                                           token_file ? token_in_file(token_file) : getenv("CANPLACE_TOKEN"),
                                       .ca_file = setting(cli, "ca-file", "CANPLACE_CA_FILE"),
                                       .allow_clear_token = cli_value(cli, "allow-clear-token"),
                                       .stamp_arrivals = cli_value(cli, "rate")};
    if (token_file && !options.token) return nullptr;
    struct canplace_client *client;
    enum canplace_status status = canplace_connect(&options, &client);
    if (status == CANPLACE_OK) return client;
    const char *message = canplace_message(client);
    cli_fail(
        "%s%s", message,
        strstr(message, "in the clear")                               ? " with --allow-clear-token"
        : strstr(message, "issuer") || strstr(message, "self-signed") ? "; name its authority with --ca-file"
        : status == CANPLACE_DISCONNECTED && !options.address ? "; start canplaced, or name it with --address"
                                                              : "");
    canplace_close(client);
    return nullptr;
}

struct canplace_client *cli_client(struct cli *cli) {
    if (!cli->client) cli->client = cli_connect(cli);
    return cli->client;
}

enum canplace_status cli_try_call(struct cli *cli, const char *method, json_t *arguments, json_t **result) {
    msgpack_sbuffer buffer = {};
    if (arguments) pack_json(&(msgpack_packer){&buffer, msgpack_sbuffer_write}, arguments);
    json_decref(arguments);
    struct canplace_packed packed;
    enum canplace_status status = canplace_call_packed(
        cli->client, method, (struct canplace_packed){buffer.data, buffer.size}, &packed);
    msgpack_sbuffer_destroy(&buffer);
    *result = status == CANPLACE_OK ? must(unpack_json(packed)) : nullptr;
    return status;
}

/* Looks among the first page of the kind that a message such as "no mesh 'wal' in world 'w'" names. */
static void suggest_name(struct cli *cli, const char *message, struct suggestion *suggestion) {
    char kind[8], wrong[256], method[16];
    const char *start = strstr(message, "no ");
    if (!start || sscanf(start, "no %7[a-z] '%255[^']'", kind, wrong) != 2) return;
    snprintf(method, sizeof method, "%s.list", kind);
    bool worlds = strcmp(kind, "world") == 0;
    json_t *page, *item;
    cli_try_call(
        cli, method,
        worlds ? nullptr : json_pack("{s:s*, s:i}", "world", cli_value(cli, "world"), "limit", 10000), &page);
    suggestion->wrong = wrong;
    size_t index;
    json_array_foreach(json_object_get(page, worlds ? "worlds" : "items"), index, item) {
        json_t *name = json_object_get(item, "id");
        suggestion_consider(suggestion, "", json_string_value(name ? name : json_object_get(item, "name")));
    }
    suggestion->wrong = nullptr;
    json_decref(page);
}

int cli_fail_call(struct cli *cli, enum canplace_status status) {
    char *message = must(strdup(canplace_message(cli->client)));
    struct suggestion suggestion = {};
    if (status == CANPLACE_NOT_FOUND) suggest_name(cli, message, &suggestion);
    if (status == CANPLACE_UNAUTHORIZED && !setting(cli, "token-file", "CANPLACE_TOKEN"))
        strcpy(suggestion.text, "; give a token with --token-file or $CANPLACE_TOKEN");
    cli_fail("%s: %s%s", canplace_status_name(status), message, suggestion.text);
    json_t *error = json_pack("{s:s, s:s}", "error", canplace_status_name(status), "message", message);
    if (error && cli_value(cli, "json")) cli_print(cli, error);
    json_decref(error);
    free(message);
    return CLI_ERROR;
}

json_t *cli_call(struct cli *cli, const char *method, json_t *arguments) {
    if (!cli_client(cli)) {
        json_decref(arguments);
        return nullptr;
    }
    json_t *result;
    enum canplace_status status = cli_try_call(cli, method, arguments, &result);
    if (status != CANPLACE_OK) cli_fail_call(cli, status);
    return result;
}
