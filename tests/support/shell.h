/* shell.h: commands as a user types them, against a daemon that serves the demo world.
 *
 * They run in a scratch folder, with the built programs on PATH, $CANPLACE_ADDRESS set to the daemon's and
 * $ROOT to the repository. */
#pragma once

#include "tests/support/daemon.h"

extern struct daemon shell_daemon;

/* A cmocka group's set-up and tear-down. */
int shell_setup(void **state);
int shell_teardown(void **state);

/* The command must exit with `status`, and its output and errors together must match the glob `pattern`.
 * Returns them; they last until the next command. */
const char *shell(int status, const char *pattern, const char *command);
/* The command's output, which the caller owns. */
json_t *shell_json(int status, const char *command);
