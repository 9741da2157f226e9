/* canplaced: reads its flags, starts the server, and accepts clients until it is told to stop. */
#include <errno.h>
#include <getopt.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>
#include <uv.h>

#include "proto/methods.h"
#include "server/base/log.h"
#include "server/load/loader.h"
#include "server/net/listener.h"
#include "server/net/server.h"

#define DEFAULT_FOLDER "./canplace-data"

enum { EXIT_USAGE = 2, THREADS_MAX = 1024, ACCEPT_PAUSE_MS = 100 };

static const char usage[] =
    "usage: canplaced [--listen HOST:PORT] [--data DIR | --memory] [--threads N] [--load FILE]...\n"
    "\n"
    "Answers, over TCP, whether a piece can be placed in a game world.\n"
    "\n"
    "  --listen HOST:PORT  a loopback address; port 0 takes a free one (default " DEFAULT_ADDRESS ")\n"
    "  --data DIR          where worlds are stored (default " DEFAULT_FOLDER ")\n"
    "  --memory            store nothing\n"
    "  --threads N         threads that answer queries (default: the cores that it may use)\n"
    "  --load FILE         a model, level or world file for world 'default'; read again on SIGHUP\n"
    "  --help, --version\n";

struct options {
    const char *address, *folder;
    bool memory;
    unsigned threads;
    const char **files;
    size_t file_count;
};

static enum status take_option(int option, const char *word, struct options *options, struct error *err) {
    char *end;
    long threads;
    switch (option) {
    case 'l': options->address = optarg; return STATUS_OK;
    case 'm': options->memory = true; return STATUS_OK;
    case 'f': options->files[options->file_count++] = optarg; return STATUS_OK;
    case 'd':
        options->folder = optarg;
        if (*optarg && !strstr(optarg, "://")) return STATUS_OK;
        return error_set(err, STATUS_BAD_REQUEST,
                         "--data wants a folder; this version has no store behind a URL");
    case 't':
        options->threads = threads = strtol(optarg, &end, 10);
        if (!*end && threads >= 1 && threads <= THREADS_MAX) return STATUS_OK;
        return error_set(err, STATUS_BAD_REQUEST, "--threads wants a number from 1 to %d, not '%s'",
                         THREADS_MAX, optarg);
    case 'k':
        return error_set(err, STATUS_BAD_REQUEST,
                         "--token-file: this version has no tokens, and listens only on loopback");
    case 'h': fputs(usage, stdout); exit(EXIT_SUCCESS);
    case 'v': puts("canplaced " CANPLACE_VERSION); exit(EXIT_SUCCESS);
    case ':': return error_set(err, STATUS_BAD_REQUEST, "%s needs a value; see --help", word);
    default: return error_set(err, STATUS_BAD_REQUEST, "unknown flag or stray word '%s'; see --help", word);
    }
}

static enum status read_options(int argc, char **argv, struct options *options, struct error *err) {
    static const struct option flags[] = {{"listen", required_argument, NULL, 'l'},
                                          {"data", required_argument, NULL, 'd'},
                                          {"memory", no_argument, NULL, 'm'},
                                          {"threads", required_argument, NULL, 't'},
                                          {"load", required_argument, NULL, 'f'},
                                          {"token-file", required_argument, NULL, 'k'},
                                          {"help", no_argument, NULL, 'h'},
                                          {"version", no_argument, NULL, 'v'},
                                          {0}};
    *options = (struct options){.address = DEFAULT_ADDRESS,
                                .threads = uv_available_parallelism(),
                                .files = calloc(argc, sizeof(char *))};
    if (!options->files) return error_no_memory(err);
    for (int word = optind, option; (option = getopt_long(argc, argv, "-:h", flags, NULL)) != -1;
         word = optind)
        TRY(take_option(option, argv[word], options, err));
    if (optind < argc) return take_option('?', argv[optind], options, err);
    if (options->memory && options->folder)
        return error_set(err, STATUS_BAD_REQUEST, "give --data or --memory, not both");
    if (!options->memory && !options->folder) options->folder = DEFAULT_FOLDER;
    return STATUS_OK;
}

/* The signal handlers' state. */
static int stop_event = -1;
static atomic_bool stopping;
static struct loader *_Atomic live_loader;

static void on_signal(int signal) {
    int saved = errno;
    struct loader *loader = live_loader;
    if (signal == SIGHUP) {
        if (loader) loader_reload(loader);
    } else {
        stopping = true;
        if (loader) loader_stop(loader);
        eventfd_write(stop_event, 1);
    }
    errno = saved;
}

/* Threads inherit the mask, so blocking while they start leaves the signals to the main thread. */
static void mask_signals(int how) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(how, &signals, NULL);
}

static enum status prepare_process(struct error *err) {
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    stop_event = eventfd(0, EFD_CLOEXEC);
    if (stop_event < 0) return error_set(err, STATUS_UNAVAILABLE, "cannot start: %s", strerror(errno));
    mask_signals(SIG_BLOCK);
    struct sigaction handle = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGHUP, &handle, NULL);
    sigaction(SIGINT, &handle, NULL);
    sigaction(SIGTERM, &handle, NULL);
    /* A client that has left, or a file at its size limit, is an error like any other. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return STATUS_OK;
}

static void accept_clients(const struct listener *listener, struct server *server) {
    struct pollfd events[] = {{stop_event, POLLIN, 0}, {listener->socket, POLLIN, 0}};
    for (bool starved = false; !stopping;) {
        int socket = listener_accept(listener);
        bool starving =
            socket < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == ENOBUFS);
        if (starving && !starved) log_line("new clients must wait: %s", strerror(errno));
        starved = starving;
        if (socket >= 0) server_adopt(server, socket);
        else poll(events, starved ? 1 : 2, starved ? ACCEPT_PAUSE_MS : -1);
    }
}

static enum status load_and_serve(const struct options *options, const struct listener *listener,
                                  struct server *server, struct error *err) {
    struct loader *loader;
    TRY(loader_create(options->files, options->file_count, server_connect, server, &loader, err));
    live_loader = loader;
    mask_signals(SIG_UNBLOCK);
    enum status status = loader_load(loader, err);
    if (status == STATUS_OK && !stopping) {
        log_line("listening on %s", listener->address);
        accept_clients(listener, server);
    }
    mask_signals(SIG_BLOCK);
    live_loader = NULL;
    loader_destroy(loader);
    return stopping ? STATUS_OK : status;
}

static enum status run(const struct options *options, struct error *err) {
    TRY(prepare_process(err));
    struct listener listener;
    struct server *server = NULL;
    enum status status = listener_init(&listener, options->address, err);
    if (status == STATUS_OK)
        status = server_create(options->folder, options->threads, uv_available_parallelism(), &server, err);
    if (status == STATUS_OK) status = load_and_serve(options, &listener, server, err);
    if (listener.socket >= 0) close(listener.socket);
    server_destroy(server);
    return status;
}

int main(int argc, char **argv) {
    struct options options;
    struct error err;
    int exit_status = EXIT_SUCCESS;
    if (read_options(argc, argv, &options, &err) != STATUS_OK) exit_status = EXIT_USAGE;
    else if (run(&options, &err) != STATUS_OK) exit_status = EXIT_FAILURE;
    if (exit_status != EXIT_SUCCESS) log_line("%s", err.message);
    free(options.files);
    return exit_status;
}
