/* Runs canplace-import. The child holds itself to the time and memory that files of its input's size need;
 * the deadline and the cap here are the outer bounds. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proto/importer_parts.h"

enum { DEADLINE_SECONDS = 30 * 60, TICK_MS = 200, ARGUMENT_MAX = 32, LINE_SIZE = 4096, NOTES_SHOWN = 20 };

struct child {
    struct importer *importer;
    pid_t pid;
    int pipes[2]; /* Its standard output and error; -1 once they have ended. */
    char line[LINE_SIZE];
    size_t line_size, note_count;
    char progress[LINE_SIZE], error[LINE_SIZE];
    char stray[LINE_SIZE]; /* The last line of no known kind, such as a library's dying words. */
};

char *importer_program_path(const char *name) {
    char self[4096] = {}, *path;
    if (readlink("/proc/self/exe", self, sizeof self - 1) <= 0) return nullptr;
    return asprintf(&path, "%.*s/%s", (int)(strrchr(self, '/') - self), self, name) < 0 ? nullptr : path;
}

static void limit_child(pid_t pid) {
    struct rlimit core; /* A damaged file is no reason for a core dump. */
    if (getrlimit(RLIMIT_CORE, &core) == 0)
        prlimit(pid, RLIMIT_CORE, &(struct rlimit){0, core.rlim_max}, nullptr);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) /* These reserve terabytes. */
    rlim_t cap = (rlim_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 4 * 3;
    prlimit(pid, RLIMIT_DATA, &(struct rlimit){cap, cap}, nullptr);
#endif
}

/* Returns an errno. Not fork: copying a large daemon's page tables would stall its queries. */
static int spawn(struct child *child, const char *const *arguments) {
    int ends[2][2] = {{-1, -1}, {-1, -1}};
    int failure = pipe2(ends[0], O_CLOEXEC) || pipe2(ends[1], O_CLOEXEC) ? errno : 0;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    for (int i = 0; i < 2 && !failure; i++)
        failure = posix_spawn_file_actions_adddup2(&actions, ends[i][1], i + 1);
    if (!failure)
        failure = posix_spawn(&child->pid, arguments[0], &actions, &attributes, (char **)arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    for (int i = 0; i < 2; i++) {
        if (ends[i][1] >= 0) close(ends[i][1]);
        child->pipes[i] = ends[i][0];
    }
    if (!failure) limit_child(child->pid);
    return failure;
}

static enum status start(struct child *child, bool z_up, struct error *err) {
    const struct importer *importer = child->importer;
    char *program = importer_program_path("canplace-import");
    if (!program)
        return error_set(err, STATUS_UNAVAILABLE, "cannot find canplace-import: %s", strerror(errno));
    const char *arguments[ARGUMENT_MAX] = {program,          "--world",        importer->job->world,
                                           "--world-up",     z_up ? "z" : "y", "--source",
                                           importer->source, "--origin",       importer->origin};
    size_t count = 0;
    while (arguments[count]) count++;
    for (const char *const *option = importer->job->options; option && *option && count < ARGUMENT_MAX - 3;)
        arguments[count++] = *option++;
    arguments[count++] = "--";
    arguments[count] = importer->job->path;
    int failure = spawn(child, arguments);
    if (failure) error_format(err, STATUS_UNAVAILABLE, "cannot run %s: %s", program, strerror(failure));
    free(program);
    return failure ? STATUS_UNAVAILABLE : STATUS_OK;
}

static const char *after(const char *line, const char *kind) {
    return strncmp(line, kind, strlen(kind)) == 0 ? line + strlen(kind) : nullptr;
}

static void take_line(struct child *child, const char *line) {
    struct importer *importer = child->importer;
    if (after(line, "progress: ")) {
        snprintf(child->progress, LINE_SIZE, "%.*s", LINE_SIZE - 1, after(line, "progress: "));
    } else if (after(line, "error: ")) {
        snprintf(child->error, LINE_SIZE, "%.*s", LINE_SIZE - 1, after(line, "error: "));
    } else if (after(line, "summary: ")) {
        free(importer->summary);
        importer->summary = strdup(after(line, "summary: "));
    } else if (!after(line, "note: ")) {
        snprintf(child->stray, LINE_SIZE, "%s", line);
    } else if (++child->note_count <= NOTES_SHOWN || importer->job->every_mesh) {
        importer_log(importer, "%s", after(line, "note: "));
    } else if (child->note_count == NOTES_SHOWN + 1) {
        importer_log(importer, "%s: there are more notes; `canplace inspect` lists them",
                     importer->job->path);
    }
}

static void take_messages(struct child *child, const char *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] != '\n') {
            if (child->line_size < LINE_SIZE - 1) child->line[child->line_size++] = bytes[i];
            continue;
        }
        child->line[child->line_size] = '\0';
        child->line_size = 0;
        take_line(child, child->line);
    }
}

/* Reads both pipes to their ends. */
static enum status drain(struct child *child, struct error *err) {
    struct importer *importer = child->importer;
    while (child->pipes[0] >= 0 || child->pipes[1] >= 0) {
        struct pollfd events[] = {
            {child->pipes[0], POLLIN, 0}, {child->pipes[1], POLLIN, 0}, {importer->job->cancel, POLLIN, 0}};
        if (poll(events, 3, TICK_MS) < 0 && errno != EINTR) return error_no_memory(err);
        if (events[2].revents) return error_set(err, STATUS_UNAVAILABLE, "the load was called off");
        if (importer_now() > importer->started + DEADLINE_SECONDS)
            return error_set(err, STATUS_UNAVAILABLE, "was not read within %d s", DEADLINE_SECONDS);
        for (int i = 0; i < 2; i++) {
            if (!events[i].revents) continue;
            char bytes[1 << 16];
            ssize_t size = read(child->pipes[i], bytes, sizeof bytes);
            if (size == 0 || (size < 0 && errno != EINTR)) {
                close(child->pipes[i]);
                child->pipes[i] = -1;
            }
            if (size > 0 && i == 1) take_messages(child, bytes, size);
            if (size > 0 && i == 0 && msgpack_sbuffer_write(&importer->stream, bytes, size))
                return error_no_memory(err);
        }
        importer_progress(importer, child->progress);
    }
    return STATUS_OK;
}

static enum status explain_death(const struct child *child, int ending, struct error *err) {
    const char *cause = !WIFSIGNALED(ending)          ? "the importer failed"
                        : WTERMSIG(ending) == SIGXCPU ? "is probably damaged: the importer got stuck"
                        : WTERMSIG(ending) == SIGKILL ? "the importer was killed, perhaps for want of memory"
                                                      : "is probably damaged: the importer crashed";
    return error_set(err, STATUS_BAD_REQUEST, "%s%s%s%s%s", cause, *child->progress ? " while " : "",
                     child->progress, *child->stray ? ": " : "", child->stray);
}

enum status importer_run_child(struct importer *importer, bool z_up, struct error *err) {
    struct child child = {.importer = importer, .pipes = {-1, -1}};
    enum status status = start(&child, z_up, err);
    int ending = 0;
    if (status == STATUS_OK) {
        status = drain(&child, err);
        if (status != STATUS_OK) kill(child.pid, SIGKILL);
        while (waitpid(child.pid, &ending, 0) < 0 && errno == EINTR) continue;
    }
    for (int i = 0; i < 2; i++)
        if (child.pipes[i] >= 0) close(child.pipes[i]);
    if (status == STATUS_OK && *child.error) return error_set(err, STATUS_BAD_REQUEST, "%s", child.error);
    if (status == STATUS_OK && (ending != 0 || !importer->summary))
        status = explain_death(&child, ending, err);
    return status == STATUS_OK ? status : error_prefix(err, "%s: ", importer->job->path);
}
