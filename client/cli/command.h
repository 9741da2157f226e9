/* command.h: the inside of the command line: the list of subcommands, their parser and their help. */
#pragma once

#include "client/cli/memory.h"

#include <stdio.h>

struct given_flag {
    const struct cli_flag *flag;
    const char *value;
};

struct cli {
    const struct cli_command *command;
    LIST(struct given_flag) given;
    struct canplace_client *client;
};

extern const struct cli_flag common_flags[];

/* Methods in the table's order, then the other subcommands by name. nullptr past the last. */
const struct cli_command *command_at(size_t index);
/* nullptr after saying that there is none. */
const struct cli_command *command_find(const char *name);
/* Fills a zeroed `cli`, whose command stays nullptr if none is named. False after saying what is wrong. */
bool command_parse(struct cli *cli, int argc, char **argv);

struct cli_command method_command(const struct method *method);

void help_print(const struct cli_command *command); /* nullptr: the overview. */

/* Finds the known word that a wrong one most likely meant. */
struct suggestion {
    const char *wrong;
    size_t distance;
    char text[300]; /* "; did you mean 'WORD'?", or empty. */
};
void suggestion_consider(struct suggestion *suggestion, const char *prefix, const char *word);
