/* Only the daemon can tell what is wrong with a mesh, so `inspect` loads into a short-lived one of its own.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/cli/load.h"
#include "proto/importer.h"

enum { TIMEOUT_MS = 30 * 60 * 1000 };

struct private_daemon {
    pid_t pid;
    FILE *log;
};

/* Not posix_spawn, which cannot have the daemon die with us. */
static bool start_daemon(struct private_daemon *daemon) {
    char *program = importer_program_path("canplaced");
    int ends[2];
    if (program && pipe2(ends, O_CLOEXEC) == 0) {
        pid_t parent = getpid();
        daemon->pid = fork();
        if (daemon->pid == 0) {
            dup2(ends[1], STDOUT_FILENO);
            dup2(ends[1], STDERR_FILENO);
            /* The empty environment keeps the user's settings for a real daemon away from this one. */
            if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent)
                execle(program, program, "--memory", "--threads", "1", "--listen", "127.0.0.1:0", nullptr,
                       (char *[]){nullptr});
            perror(program);
            _exit(1);
        }
        close(ends[1]);
        daemon->log = fdopen(ends[0], "r");
    }
    free(program);
    return daemon->pid > 0 && daemon->log;
}

static int inspect_with(const struct cli *cli, FILE *log) {
    static const char mark[] = "listening on ";
    char line[512] = "", *address = nullptr;
    while (!address && fgets(line, sizeof line, log)) address = strstr(line, mark);
    line[strcspn(line, "\n")] = '\0';
    if (!address) return cli_fail("cannot start canplaced to inspect with: %s", line);
    address += strlen(mark);
    address[strcspn(address, " ,")] = '\0';

    struct load_target target = {.world = "default", .every_mesh = true};
    struct canplace_options options = {.address = address, .timeout_ms = TIMEOUT_MS};
    enum canplace_status outcome = canplace_connect(&options, &target.client);
    if (outcome == CANPLACE_OK && cli_value(cli, "z-up")) {
        static const char arguments[] = "\x82\xa5world\xa1z\xa2up\xa1z"; /* {"world": "z", "up": "z"} */
        struct canplace_packed result;
        target.world = "z";
        outcome = canplace_call_packed(target.client, "world.create",
                                       (struct canplace_packed){arguments, sizeof arguments - 1}, &result);
    }
    int status =
        outcome == CANPLACE_OK ? load_files(cli, &target) : cli_fail("%s", canplace_message(target.client));
    canplace_close(target.client);
    return status;
}

static int run(struct cli *cli) {
    struct private_daemon daemon = {};
    int status = start_daemon(&daemon) ? inspect_with(cli, daemon.log)
                                       : cli_fail("cannot start canplaced to inspect with");
    if (daemon.pid > 0) {
        kill(daemon.pid, SIGKILL);
        waitpid(daemon.pid, nullptr, 0);
    }
    if (daemon.log) fclose(daemon.log);
    return status;
}

static const struct cli_flag flags[] = {LOAD_FLAGS, {"z-up", .doc = "Report as for a world with z up."}, {}};

CLI_COMMAND(inspect, .summary = "Tells what files hold, as a load would. Needs no daemon.", .flags = flags,
            .run = run);
