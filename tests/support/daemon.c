#include "tests/support/daemon.h"

#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_MS = 60000, FLAGS_MAX = 64 };

static void spawn(struct daemon *daemon, va_list flags) {
    char program[4096];
    const char *build = getenv("CANPLACE_BUILD");
    snprintf(program, sizeof program, "%s/canplaced", build ? build : "build");
    const char *argv[FLAGS_MAX] = {program, "--listen", "127.0.0.1:0"};
    for (int i = 3; (argv[i] = va_arg(flags, const char *)); i++) assert_true(i + 1 < FLAGS_MAX);
    int log[2];
    assert_int_equal(pipe2(log, O_CLOEXEC), 0);
    *daemon = (struct daemon){.log_fd = log[0], .pid = fork()};
    if (daemon->pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(log[1], STDERR_FILENO);
        execv(program, (char **)argv);
        _exit(127);
    }
    assert_true(daemon->pid > 0);
    close(log[1]);
}

void daemon_spawn(struct daemon *daemon, ...) {
    va_list flags;
    va_start(flags, daemon);
    spawn(daemon, flags);
    va_end(flags);
}

void daemon_start(struct daemon *daemon, ...) {
    va_list flags;
    va_start(flags, daemon);
    spawn(daemon, flags);
    va_end(flags);
    const char *line = daemon_await(daemon, "listening on 127.0.0.1:");
    daemon->port = (int)strtol(strchr(line, ':') + 1, nullptr, 10);
    snprintf(daemon->address, sizeof daemon->address, "127.0.0.1:%d", daemon->port);
    daemon->log_awaited = 0;
}

/* False at the end of the log, or of the room for it. */
static bool read_log(struct daemon *daemon) {
    if (poll(&(struct pollfd){daemon->log_fd, POLLIN, 0}, 1, PATIENCE_MS) != 1)
        fail_msg("the daemon has gone quiet; its log:\n%s", daemon->log);
    ssize_t size =
        read(daemon->log_fd, daemon->log + daemon->log_size, sizeof daemon->log - 1 - daemon->log_size);
    if (size > 0) daemon->log_size += size;
    return size > 0;
}

const char *daemon_await(struct daemon *daemon, const char *text) {
    do {
        const char *found = strstr(daemon->log + daemon->log_awaited, text);
        const char *end = found ? strchr(found, '\n') : nullptr;
        if (!end) continue;
        daemon->log_awaited = end - daemon->log;
        return found;
    } while (read_log(daemon));
    fail_msg("the daemon never said '%s'; its log:\n%s", text, daemon->log);
    return "";
}

int daemon_end(struct daemon *daemon, int signal) {
    if (signal) kill(daemon->pid, signal);
    while (read_log(daemon)) continue;
    close(daemon->log_fd);
    int status;
    assert_int_equal(waitpid(daemon->pid, &status, 0), daemon->pid);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void daemon_stop(struct daemon *daemon) {
    int status = daemon_end(daemon, SIGTERM);
    if (status != 0) fail_msg("the daemon ended with status %d; its log:\n%s", status, daemon->log);
}

char *folder_create() {
    const char *parent = getenv("TMPDIR");
    char *path;
    assert_true(asprintf(&path, "%s/canplace-test-XXXXXX", parent ? parent : "/tmp") > 0);
    assert_non_null(mkdtemp(path));
    return path;
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *) { return remove(path); }

void folder_remove(char *path) {
    assert_int_equal(nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS), 0);
    free(path);
}

int exit_status_of(const char *format, ...) {
    char *command;
    va_list arguments;
    va_start(arguments, format);
    assert_true(vasprintf(&command, format, arguments) > 0);
    va_end(arguments);
    int status = system(command);
    free(command);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}
