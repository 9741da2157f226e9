#include "client/cli/load.h"

#include <stdlib.h>

#include "proto/importer.h"

static enum status call(void *client, const char *method, struct importer_bytes arguments,
                        struct importer_bytes *result, struct error *err) {
    struct canplace_packed reply;
    if (canplace_call_packed(client, method, (struct canplace_packed){arguments.at, arguments.size},
                             &reply) != CANPLACE_OK)
        return error_set(err, STATUS_UNAVAILABLE, "%s", canplace_message(client));
    *result = (struct importer_bytes){reply.data, reply.size};
    return STATUS_OK;
}

enum { OPTION_COUNT = 5 };

/* The flags that canplace-import takes too. */
static void list_options(const struct cli *cli, const char **out) {
    static const char *const names[OPTION_COUNT] = {"--scale", "--up", "--mirror", "--pieces", "--zones"};
    for (int i = 0; i < OPTION_COUNT; i++) {
        const char *value = cli_value(cli, names[i] + 2);
        if (value) *out++ = names[i];
        if (value && i < 3) *out++ = value;
    }
}

int load_files(const struct cli *cli, const struct load_target *target) {
    size_t count = 0;
    while (cli_value_at(cli, "file", count)) count++;
    if (target->source && count > 1) return cli_fail("--as names one file, and %zu were given", count);
    const char **paths = calloc(count + 1, sizeof *paths), *options[2 * OPTION_COUNT + 1] = {};
    if (!paths) return cli_fail("out of memory");
    for (size_t i = 0; i < count; i++) paths[i] = cli_value_at(cli, "file", i);
    list_options(cli, options);

    struct importer_job job = {.world = target->world,
                               .source = target->source,
                               .options = options,
                               .peers = paths,
                               .log = stdout,
                               .log_prefix = "",
                               .every_mesh = target->every_mesh,
                               .cancel = -1};
    struct error err;
    enum status status = STATUS_OK;
    for (size_t i = 0; i < count && status == STATUS_OK; i++) {
        job.path = paths[i];
        status = importer_load(&job, &(struct importer_link){call, target->client}, &err);
    }
    free(paths);
    return status == STATUS_OK ? CLI_OK : cli_fail("%s", err.message);
}

static int run(struct cli *cli) {
    const char *world = cli_value(cli, "world");
    struct load_target target = {cli_client(cli), world ? world : "default", cli_value(cli, "as"), false};
    return target.client ? load_files(cli, &target) : CLI_ERROR;
}

static const struct cli_flag flags[] = {
    LOAD_FLAGS,
    {"world", "NAME", .doc = "The world to load into, which is created if it is missing. Default: default."},
    {"as", "NAME", .doc = "The source to replace, and what ids start with. Default: the file's name."},
    {}};

CLI_COMMAND(load, .summary = "Loads files into a world, in place of what they put there before.",
            .flags = flags, .run = run);
