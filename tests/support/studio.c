#include "tests/support/studio.h"

#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

struct studio studio;

int studio_open_folder(void **) {
    char *build = realpath(getenv("CANPLACE_BUILD") ? getenv("CANPLACE_BUILD") : "build", nullptr);
    if (!build) return -1;
    setenv("CANPLACE_BUILD", build, 1);
    free(build);
    studio.folder = folder_create();
    return chdir(studio.folder);
}

int studio_open(void **state) {
    if (studio_open_folder(state) != 0) return -1;
    daemon_start(&studio.daemon, "--memory", nullptr);
    studio.peer = peer_open(&studio.daemon);
    return 0;
}

int studio_close(void **) {
    if (studio.peer) {
        peer_close(studio.peer);
        studio.peer = nullptr;
        daemon_stop(&studio.daemon);
    }
    folder_remove(studio.folder);
    return 0;
}

void write_bytes(const char *path, const void *bytes, size_t size) {
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        char *folder = strndup(path, slash - path);
        mkdir(folder, 0700);
        free(folder);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

#define FORMAT_INTO(text)                                                                                    \
    char text[1 << 14];                                                                                      \
    va_list arguments;                                                                                       \
    va_start(arguments, format);                                                                             \
    assert_in_range(vsnprintf(text, sizeof(text), format, arguments), 0, sizeof(text) - 1);                  \
    va_end(arguments)

void write_text(const char *path, const char *format, ...) {
    FORMAT_INTO(text);
    write_bytes(path, text, strlen(text));
}

void write_json(const char *path, const char *format, ...) {
    FORMAT_INTO(text);
    for (char *c = text; (c = strchr(c, '\''));) *c = '"';
    write_bytes(path, text, strlen(text));
}

const char *obj_cube(double x, double y, double z, double size) {
    static char texts[8][1024];
    static int next;
    char *text = texts[next++ % 8];
    FILE *out = fmemopen(text, sizeof texts[0], "w");
    double side = size < 0 ? -size : size;
    for (int i = 0; i < 8; i++) {
        int corner = size < 0 ? i ^ 1 : i;
        fprintf(out, "v %.12g %.12g %.12g\n", x + side * (corner & 1), y + side * (corner >> 1 & 1),
                z + side * (corner >> 2));
    }
    fputs("f -8 -6 -5 -7\nf -4 -3 -1 -2\nf -8 -7 -3 -4\nf -6 -2 -1 -5\nf -8 -4 -2 -6\nf -7 -5 -1 -3\n", out);
    fclose(out);
    return text;
}

int run_built(const char *format, ...) {
    FORMAT_INTO(line);
    char *words[32] = {}, *cursor = line, program[4096];
    for (int i = 0; i < 31 && cursor; i++) words[i] = strsep(&cursor, " ");
    snprintf(program, sizeof program, "%s/%s", getenv("CANPLACE_BUILD"), words[0]);
    FILE *output = tmpfile();
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int i = 1; i <= 2; i++) posix_spawn_file_actions_adddup2(&actions, fileno(output), i);
    pid_t pid;
    int ending;
    assert_int_equal(posix_spawn(&pid, program, &actions, nullptr, words, environ), 0);
    posix_spawn_file_actions_destroy(&actions);
    assert_int_equal(waitpid(pid, &ending, 0), pid);
    assert_int_equal(fseek(output, 0, SEEK_SET), 0);
    studio.output[fread(studio.output, 1, sizeof studio.output - 1, output)] = '\0';
    fclose(output);
    return WIFEXITED(ending) ? WEXITSTATUS(ending) : 128 + WTERMSIG(ending);
}

static void load(const char *words, int wanted_status, const char *wanted) {
    int status = run_built("canplace load --address %s %s", studio.daemon.address, words);
    if (status != wanted_status || !strstr(studio.output, wanted))
        fail_msg("load %s: wanted status %d and '%s', got %d and:\n%s", words, wanted_status, wanted, status,
                 studio.output);
}

void expect_load(const char *words, const char *wanted) { load(words, 0, wanted); }

void expect_refusal(const char *words, const char *wanted) { load(words, 2, wanted); }

void expect_holder(double x, double y, double z, const char *id) {
    json_t *result = call(studio.peer, "contains", "{'points': [[%.17g, %.17g, %.17g]]}", x, y, z);
    const char *found = json_string_value(json_array_get(json_object_get(result, "results"), 0));
    if (strcmp(found ? found : "nothing", id ? id : "nothing") != 0)
        fail_msg("(%g, %g, %g) is in %s, not %s", x, y, z, found ? found : "nothing", id ? id : "nothing");
}
