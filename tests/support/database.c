#include "tests/support/database.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NOBODY = 65534, PAUSE_MS = 5, TRIES = 10000 };

/* Debian keeps the server's programs off the path. They refuse to run as root. */
static pid_t spawn(const struct database *database, const char *const *argv) {
    char pattern[64];
    glob_t found;
    snprintf(pattern, sizeof pattern, "/usr/lib/postgresql/*/bin/%s", argv[0]);
    bool debian = glob(pattern, 0, nullptr, &found) == 0;
    pid_t pid = fork();
    if (pid == 0) {
        if (chdir(database->folder) != 0) _exit(126);
        if (getuid() == 0 &&
            (chown(".", NOBODY, NOBODY) || setgroups(0, nullptr) || setgid(NOBODY) || setuid(NOBODY)))
            _exit(126);
        prctl(PR_SET_PDEATHSIG, SIGQUIT);
        int log = open("log", O_WRONLY | O_CREAT | O_APPEND, 0600);
        dup2(log, STDOUT_FILENO);
        dup2(log, STDERR_FILENO);
        close_range(STDERR_FILENO + 1, ~0U, 0);
        const char *words[32] = {debian ? found.gl_pathv[found.gl_pathc - 1] : argv[0]};
        for (int i = 1; argv[i]; i++) words[i] = argv[i];
        execvp(words[0], (char **)words);
        _exit(127);
    }
    globfree(&found);
    assert_true(pid > 0);
    return pid;
}

static void fail_with_log(const struct database *database) {
    exit_status_of("tail '%s/log' >&2", database->folder);
    fail_msg("PostgreSQL did not start; is the package postgresql installed?");
}

static int free_port() {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_true(probe >= 0);
    assert_int_equal(bind(probe, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(getsockname(probe, (struct sockaddr *)&address, &(socklen_t){sizeof address}), 0);
    close(probe);
    return ntohs(address.sin_port);
}

void database_create(struct database *database) {
    database->folder = folder_create();
    int status;
    waitpid(spawn(database, (const char *[]){"initdb", "-Ddata", "-Ucanplace", "-Atrust", "--no-sync",
                                             "--no-locale", nullptr}),
            &status, 0);
    if (status != 0) fail_with_log(database);
    database->port = free_port();
    snprintf(database->url, sizeof database->url,
             "postgresql://canplace:" DATABASE_PASSWORD
             "@127.0.0.1:%d/postgres?sslmode=disable&gssencmode=disable",
             database->port);
    database_start(database);
}

void database_start(struct database *database) {
    char port[16];
    snprintf(port, sizeof port, "-p%d", database->port);
    database->pid = spawn(
        database, (const char *[]){"postgres", "-Ddata", "-h127.0.0.1", port, "--unix_socket_directories=",
                                   database->synced ? "--fsync=on" : "--fsync=off", nullptr});
    for (int i = 0; PQping(database->url) != PQPING_OK; i++) {
        if (i == TRIES || waitpid(database->pid, nullptr, WNOHANG) != 0) fail_with_log(database);
        poll(nullptr, 0, PAUSE_MS);
    }
    database->connection = PQconnectdb(database->url);
    database_query(database, "SET client_min_messages = error");
}

void database_crash(struct database *database) {
    kill(database->pid, SIGQUIT);
    assert_int_equal(waitpid(database->pid, nullptr, 0), database->pid);
    PQfinish(database->connection);
}

void database_destroy(struct database *database) {
    database_crash(database);
    folder_remove(database->folder);
}

void database_clear(struct database *database) {
    database_query(database, "DROP SCHEMA public CASCADE; CREATE SCHEMA public");
}

int64_t database_query(struct database *database, const char *text) {
    PGresult *rows = PQexec(database->connection, text);
    if (PQresultStatus(rows) != PGRES_COMMAND_OK && PQresultStatus(rows) != PGRES_TUPLES_OK)
        fail_msg("%s: %s", text, PQerrorMessage(database->connection));
    int64_t first = PQntuples(rows) && PQnfields(rows) ? strtoll(PQgetvalue(rows, 0, 0), nullptr, 10) : 0;
    PQclear(rows);
    return first;
}

void database_await(struct database *database, const char *text) {
    for (int i = 0; !database_query(database, text); i++) {
        if (i == TRIES) fail_msg("never true: %s", text);
        poll(nullptr, 0, PAUSE_MS);
    }
}
