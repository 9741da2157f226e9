#include "tests/support/shell.h"

#include <fnmatch.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

struct daemon shell_daemon;
static char *folder;

int shell_setup(void **) {
    char root[PATH_MAX], build[PATH_MAX], text[4 * PATH_MAX];
    const char *given = getenv("CANPLACE_BUILD");
    assert_non_null(getcwd(root, sizeof root));
    assert_non_null(realpath(given ? given : "build", build));
    setenv("ROOT", root, 1);
    setenv("CANPLACE_BUILD", build, 1);
    snprintf(text, sizeof text, "%s:%s", build, getenv("PATH"));
    setenv("PATH", text, 1);
    snprintf(text, sizeof text, "%s/demo/world.json", build);
    daemon_start(&shell_daemon, "--memory", "--load", text, nullptr);
    setenv("CANPLACE_ADDRESS", shell_daemon.address, 1);
    folder = folder_create();
    return chdir(folder);
}

int shell_teardown(void **) {
    folder_remove(folder);
    if (daemon_end(&shell_daemon, SIGTERM) == 0) return 0;
    fputs(shell_daemon.log, stderr);
    exit(1); /* cmocka reports a group's failed tear-down, but leaves it out of the exit status. */
}

const char *shell(int status, const char *pattern, const char *command) {
    static char output[1 << 18];
    snprintf(output, sizeof output, "exec 2>&1; %s", command);
    FILE *pipe = popen(output, "r");
    assert_non_null(pipe);
    output[fread(output, 1, sizeof output - 1, pipe)] = '\0';
    int ended = pclose(pipe);
    if (!WIFEXITED(ended) || WEXITSTATUS(ended) != status || fnmatch(pattern, output, FNM_NOESCAPE) != 0) {
        fputs(output, stderr);
        fail_msg("%s\nended with %d; expected %d and: %s", command, WEXITSTATUS(ended), status, pattern);
    }
    return output;
}

json_t *shell_json(int status, const char *command) {
    json_t *json = json_loads(shell(status, "{*", command), 0, nullptr);
    assert_non_null(json);
    return json;
}
