/* `info` and `auth`. */
#include "server/rpc/call.h"

static void reply_limits(struct buffer *out, const struct budget *budget) {
    const struct {
        const char *key;
        uint64_t value;
    } limits[] = {{"connections", budget->connections_max},
                  {"memory_bytes", budget->memory_max},
                  {"buffered_bytes", budget_buffered_max(budget)},
#define X(name, key, value, meaning) {key, value},
                  LIMIT_LIST(X)
#undef X
    };
    msgpack_pack_map(PACKER(out), sizeof limits / sizeof *limits);
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++) {
        reply_text(out, limits[i].key);
        reply_integer(out, limits[i].value);
    }
}

static void reply_counts(struct buffer *out, struct census census) {
    struct reply_map map = reply_map(out);
    reply_integer(reply_key(map, "worlds"), census.worlds);
    reply_integer(reply_key(map, "meshes"), census.meshes);
    reply_integer(reply_key(map, "objects"), census.objects);
    reply_integer(reply_key(map, "zones"), census.zones);
}

static void reply_params(struct buffer *out, struct params params) {
    reply_array(out, params.count);
    for (const struct param *param = params.at; params.count-- > 0; param++) {
        struct reply_map map = reply_map(out);
        reply_name(reply_key(map, "name"), param->name);
        reply_text(reply_key(map, "type"), param_type_name(param->type));
        reply_text(reply_key(map, "doc"), param->doc);
        if (param->required) reply_bool(reply_key(map, "required"), true);
        if (param->fallback) reply_text(reply_key(map, "default"), param->fallback);
        if (param->fields.count) reply_params(reply_key(map, "fields"), param->fields);
        if (!param->choices) continue;
        size_t count = 0;
        while (param->choices[count]) count++;
        reply_array(reply_key(map, "choices"), count);
        for (size_t i = 0; i < count; i++) reply_text(out, param->choices[i]);
    }
}

static void reply_methods(struct buffer *out) {
    reply_array(out, METHOD_COUNT);
    for (const struct method *method = method_table; method < method_table + METHOD_COUNT; method++) {
        struct reply_map map = reply_map(out);
        reply_name(reply_key(map, "name"), method->name);
        reply_text(reply_key(map, "access"), access_name(method->access));
        reply_text(reply_key(map, "doc"), method->doc);
        reply_params(reply_key(map, "arguments"), method->params);
        reply_text(reply_key(map, "result"), method->result);
    }
}

enum status run_info(struct call *call, struct error *err) {
    TRY(call_need_store(call, err));
    if (!call_can_afford(call, call->worlds->count)) return call_overrun(err);
    struct reply_map map = reply_map(call->reply);
    reply_text(reply_key(map, "version"), CANPLACE_VERSION);
    reply_integer(reply_key(map, "protocol"), PROTOCOL_VERSION);
    reply_integer(reply_key(map, "threads"), call->service->loop_count);
    reply_text(reply_key(map, "store"), call->service->fleet   ? "postgresql"
                                        : call->service->store ? "sqlite"
                                                               : "memory");
    reply_limits(reply_key(map, "limits"), call->service->budget);
    if (call->view != VIEW_NONE)
        reply_counts(reply_key(map, "counts"), census_of(call->worlds, &call->session->rights));
    reply_methods(reply_key(map, "methods"));
    return STATUS_OK;
}

enum status run_auth(struct call *call, struct error *err) {
    struct tokens *tokens = call->service->tokens;
    if (tokens) TRY(tokens_grant(tokens, call->args.at[ARG_TOKEN].name, &call->session->rights, err));
    return call_reply_empty(call);
}
