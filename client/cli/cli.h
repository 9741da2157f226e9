/* cli.h: what the subcommands of `canplace` share.
 *
 * Each method of the protocol is a subcommand already. Any other is a file in this folder that says:
 *
 *     static const struct cli_flag flags[] = {{"file", "FILE", "What to read.", .positional = true}, {0}};
 *     CLI_COMMAND(inspect, .summary = "Tells what a file holds.", .flags = flags, .run = run);
 *
 * That gives it parsing, help, completion and its part of the man page. */
#pragma once

#include "client/lib/canplace.h"
#include "proto/methods.h"

#include <jansson.h>

enum { CLI_OK, CLI_REFUSED, CLI_ERROR }; /* Exit statuses. */

struct cli_flag {
    const char *name;  /* Without dashes. */
    const char *value; /* What help calls its value, such as "FILE"; nullptr for a switch. */
    const char *doc;
    bool positional; /* Bare words fill these flags, in order. */
    bool repeats;    /* May be given many times. */
    bool required;
    const struct param *param, *parent; /* For a method: the argument, and the map that it is a field of. */
};

struct cli;

struct cli_command {
    const char *name;
    const char *summary;
    const struct cli_flag *flags; /* Ends with {0}. The common flags come free. */
    int (*run)(struct cli *cli);  /* Returns the exit status. */
    const struct method *method;  /* Set for the subcommands that the method table gives. */
};

void cli_register(const struct cli_command *command);

#define CLI_COMMAND(word, ...)                                                                               \
    static const struct cli_command command_##word;                                                          \
    [[gnu::constructor]] static void register_##word() { cli_register(&command_##word); }                    \
    static const struct cli_command command_##word = {.name = #word, __VA_ARGS__}

/* A flag's value: "" for a switch that is on, nullptr if it was not given. */
const char *cli_value(const struct cli *cli, const char *flag);
/* The same for a flag that repeats; nullptr past the last. */
const char *cli_value_at(const struct cli *cli, const char *flag, size_t index);
/* Leaves *out alone if the flag was not given. Says so and returns false unless it is within the range. */
bool cli_number(const struct cli *cli, const char *flag, double min, double max, double *out);

/* The connection that --address names, made at first use and closed by main. nullptr after saying why not. */
struct canplace_client *cli_client(struct cli *cli);
/* One more connection, which the caller closes. */
struct canplace_client *cli_connect(const struct cli *cli);
/* Says why a call on cli_client failed, with a suggestion for a misspelt name. Returns CLI_ERROR. */
int cli_fail_call(struct cli *cli, enum canplace_status status);
/* A blocking call. Takes over `arguments`, which may be nullptr. The caller owns the result, which is nullptr
 * after saying what failed. */
json_t *cli_call(struct cli *cli, const char *method, json_t *arguments);
/* The same on a connection that cli_client has made, with nothing said. */
enum canplace_status cli_try_call(struct cli *cli, const char *method, json_t *arguments, json_t **result);
/* Prints a result: as JSON with --json, otherwise as lines for people. */
void cli_print(const struct cli *cli, json_t *result);
/* Prints "canplace: MESSAGE" on standard error, with control characters escaped. Returns CLI_ERROR. */
[[gnu::format(printf, 1, 2)]] int cli_fail(const char *format, ...);
