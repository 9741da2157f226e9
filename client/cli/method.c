/* method.c: makes a subcommand of each method of the table. */
#include <string.h>

#include "client/cli/command.h"
#include "client/cli/print.h"
#include "client/cli/value.h"
#include "client/picture/picture.h"

/* The value of a flag that repeats is added to those before it. */
static bool set_argument(json_t *arguments, const struct cli_flag *flag, const char *text) {
    json_t *value = value_parse(flag, text), *map = arguments;
    if (!value) return false;
    if (flag->parent && !(map = json_object_get(arguments, flag->parent->name.text)))
        json_object_set_new(arguments, flag->parent->name.text, map = json_object());
    json_t *earlier = json_object_get(map, flag->param->name.text);
    bool set = (flag->repeats && json_array_extend(earlier, value) == 0) ||
               json_object_update(earlier, value) == 0 ||
               json_object_set(map, flag->param->name.text, value) == 0;
    json_decref(value);
    return set || !cli_fail("--%s clashes with an earlier value", flag->name);
}

static json_t *read_arguments(const struct cli *cli) {
    const char *base = cli_value(cli, "args");
    json_t *arguments = base ? value_parse_json("args", base) : json_object();
    bool valid = json_is_object(arguments);
    if (arguments && !valid) cli_fail("--args takes a JSON object");
    for (const struct given_flag *given = cli->given.at; valid && given < cli->given.at + cli->given.count;
         given++)
        valid = !given->flag->param || set_argument(arguments, given->flag, given->value);
    if (valid) return arguments;
    json_decref(arguments);
    return nullptr;
}

static void summarise_samples(json_t *result) {
    json_t *counts = json_pack("{sisisi}", "free", 0, "ignored", 0, "inside", 0), *sample;
    size_t index;
    json_array_foreach(json_object_get(result, "samples"), index, sample) {
        const char *state = json_string_value(json_array_get(sample, 1));
        json_t *count = json_object_get(counts, state);
        json_integer_set(count, json_integer_value(count) + 1);
    }
    if (json_object_get(result, "samples")) json_object_set(result, "samples", counts);
    json_decref(counts);
}

static void print_result(const struct cli *cli, json_t *arguments, json_t *result) {
    json_t *points = json_object_get(arguments, "points"), *results = json_object_get(result, "results");
    if (!cli_value(cli, "json")) {
        if (points) {
            print_point_results(points, results);
            return;
        }
        if (results)
            json_object_set_new(result, "results", json_integer((json_int_t)json_array_size(results)));
        json_object_del(result, "methods"); /* `help` shows them better. */
        summarise_samples(result);
    }
    cli_print(cli, result);
}

static int run(struct cli *cli) {
    const char *picture = cli_value(cli, "draw");
    json_t *arguments = picture && !picture_check_flags(cli) ? nullptr : read_arguments(cli);
    if (!arguments) return CLI_ERROR;
    if (picture) json_object_set_new(arguments, "explain", json_true());
    json_t *result = cli_call(cli, cli->command->name, json_incref(arguments));
    int status = !result ? CLI_ERROR : json_is_false(json_object_get(result, "ok")) ? CLI_REFUSED : CLI_OK;
    if (result && picture && !picture_draw(cli, arguments, result)) status = CLI_ERROR;
    if (result && picture && !cli_value(cli, "explain"))
        for (const char *const *key =
                 (const char *[]){"bounds", "candidates", "blockers", "samples", nullptr};
             *key; key++)
            json_object_del(result, *key);
    if (result) print_result(cli, arguments, result);
    json_decref(arguments);
    json_decref(result);
    return status;
}

static const char *placeholder(const struct param *param) {
    static const char *const numbers[] = {[2] = "A,B", [3] = "X,Y,Z", [4] = "X,Y,Z,W"};
    switch (param->type) {
    case PARAM_BOOL: return nullptr;
    case PARAM_NAME: return "NAME";
    case PARAM_NAMES: return "NAME,...";
    case PARAM_INTEGER:
    case PARAM_NUMBER: return "N";
    case PARAM_NUMBERS:
        return param->arg == ARG_PLANE ? "NX,NY,NZ,D" : param->count < 5 ? numbers[param->count] : "N,...";
    case PARAM_MASK: return "MASK";
    case PARAM_CHOICE:
    case PARAM_BYTES: return "WORD";
    case PARAM_POINTS: return "X,Y,Z";
    case PARAM_RINGS: return "'A,B A,B ...'";
    case PARAM_MAP:
    case PARAM_MAPS:
    case PARAM_REQUESTS: return "JSON";
    default: return "'ROW ROW ...'";
    }
}

static struct cli_flag flag_of(const struct param *param, const struct param *parent) {
    char *name;
    if (asprintf(&name, "%s%s%s", parent ? parent->name.text : "", parent ? "." : "", param->name.text) < 0)
        name = must(nullptr);
    for (char *at = name; (at = strchr(at, '_'));) *at = '-';
    const unsigned lists = 1 << PARAM_NAMES | 1 << PARAM_POINTS | 1 << PARAM_TRIANGLES | 1 << PARAM_RINGS |
                           1 << PARAM_HEIGHTS | 1 << PARAM_CELLS | 1 << PARAM_MAPS | 1 << PARAM_REQUESTS;
    bool required = param->required && !parent;
    return (struct cli_flag){name,
                             placeholder(param),
                             param->doc,
                             .required = required,
                             .positional = required && param->type != PARAM_RINGS,
                             .repeats = lists >> param->type & 1,
                             .param = param,
                             .parent = parent};
}

struct cli_command method_command(const struct method *method) {
    enum method_id id = (enum method_id)(method - method_table);
    LIST(struct cli_flag) flags = {};
    for (size_t i = 0; i < method->params.count; i++) {
        const struct param *param = &method->params.at[i];
        struct cli_flag flag = flag_of(param, nullptr);
        flag.positional |= param->arg == ARG_MESH || (param->arg == ARG_WORLD && id == METHOD_WORLD_CREATE);
        *LIST_ADD(flags) = flag;
        for (size_t f = 0; param->type == PARAM_MAP && f < param->fields.count; f++)
            *LIST_ADD(flags) = flag_of(&param->fields.at[f], param);
    }
    if (method->params.count)
        *LIST_ADD(flags) =
            (struct cli_flag){"args", "JSON", .doc = "All the arguments at once; other flags add to them."};
    for (const struct cli_flag *flag = picture_flags; id == METHOD_CHECK && flag->name; flag++)
        *LIST_ADD(flags) = *flag;
    *LIST_ADD(flags) = (struct cli_flag){};
    return (struct cli_command){method->name.text, method->doc, flags.at, run, method};
}
