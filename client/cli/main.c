#include "client/cli/command.h"

#include <errno.h>
#include <string.h>

static int run(struct cli *cli, int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], "--version") == 0) {
        puts("canplace " CANPLACE_VERSION);
        return CLI_OK;
    }
    if (!command_parse(cli, argc, argv)) return CLI_ERROR;
    if (cli->command && !cli_value(cli, "help")) return cli->command->run(cli);
    help_print(cli->command);
    return cli_value(cli, "help") ? CLI_OK : CLI_ERROR;
}

static void *allocate(size_t size) { return must(malloc(size)); }

int main(int argc, char **argv) {
    json_set_alloc_funcs(allocate, free);
    struct cli cli = {};
    int status = run(&cli, argc, argv);
    canplace_close(cli.client);
    free(cli.given.at);
    return fflush(stdout) || ferror(stdout) ? cli_fail("cannot write the result: %s", strerror(errno))
                                            : status;
}
