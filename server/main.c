/* canplaced: reads its flags, starts the server, and accepts clients until it is told to stop. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>
#include <uv.h>

#include "server/base/log.h"
#include "server/load/loader.h"
#include "server/net/listener.h"
#include "server/ops/monitor.h"
#include "server/ops/options.h"

enum { EXIT_USAGE = 2, MEASURE_INTERVAL_MS = 100, POOL_SPARES = 4 };

/* Descriptors that clients cannot take, for the store, the HTTP port and loading. */
enum { FILES_RESERVED = 96, FILES_PER_LOOP = 6 };

struct daemon {
    const struct options *options;
    struct tokens *tokens;
    tls_context *tls;
    struct listener listener;
    struct monitor *monitor;
    struct server *server;
};

/* The signal handlers' state. */
static int signal_event = -1;
static atomic_bool stopping, reload_wanted;
static struct loader *_Atomic live_loader;

static void on_signal(int signal) {
    int saved = errno;
    struct loader *loader = live_loader;
    if (signal == SIGHUP) {
        reload_wanted = true;
        if (loader) loader_reload(loader);
    } else {
        stopping = true;
        if (loader) loader_stop(loader);
    }
    eventfd_write(signal_event, 1);
    errno = saved;
}

/* Threads inherit the mask, so blocking while they start leaves the signals to the main thread. */
static void mask_signals(int how) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(how, &signals, nullptr);
}

/* A closed standard stream would give its number to a socket, which would get the log, or to libuv, which
 * aborts on closing it. */
static void fill_standard_streams() {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0) return;
}

/* libuv aborts if it cannot grow its table of descriptors, so give other requests time to free memory. */
static void *reallocate_patiently(void *old, size_t size) {
    for (int tries = 0;; tries++) {
        void *room = realloc(old, size);
        if (room || size == 0 || tries == 1000) return room;
        uv_sleep(10);
    }
}

static enum status prepare_process(const struct options *options, struct error *err) {
    char pool_size[32];
    snprintf(pool_size, sizeof pool_size, "%zu", options->threads + POOL_SPARES);
    setenv("UV_THREADPOOL_SIZE", pool_size, false);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    signal_event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (signal_event < 0) return error_set(err, STATUS_UNAVAILABLE, "cannot start: %s", strerror(errno));
    mask_signals(SIG_BLOCK);
    struct sigaction handle = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGHUP, &handle, nullptr);
    sigaction(SIGINT, &handle, nullptr);
    sigaction(SIGTERM, &handle, nullptr);
    /* A client that has left, or a file at its size limit, is an error like any other. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return STATUS_OK;
}

/* As many as were asked for, if there are descriptors for them. */
static size_t allow_connections(const struct options *options) {
    size_t wanted = options->connections_max ? options->connections_max : CONNECTIONS_DEFAULT;
    size_t reserved = FILES_RESERVED + SURPLUS_MAX + FILES_PER_LOOP * options->threads;
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) != 0 || files.rlim_cur >= wanted + reserved) return wanted;
    size_t allowed = files.rlim_cur > 2 * reserved ? files.rlim_cur - reserved : files.rlim_cur / 2;
    if (allowed >= wanted) return wanted;
    log_at(LOG_WARN, "the limit on open files allows %zu connections, not %zu; raise `ulimit -Hn` to %zu",
           allowed, wanted, wanted + reserved);
    return allowed;
}

/* Like read_certificate, this leaves what was read before in place if it fails. */
static enum status read_tokens(struct daemon *daemon, struct error *err) {
    if (!daemon->options->token_file) return STATUS_OK;
    struct tokens *tokens;
    TRY(tokens_read(daemon->options->token_file, &tokens, err));
    if (daemon->tokens) tokens_replace(daemon->tokens, tokens);
    else daemon->tokens = tokens;
    size_t count = tokens_count(daemon->tokens);
    log_at(count ? LOG_INFO : LOG_WARN, "tokens in '%s': %zu", daemon->options->token_file, count);
    return STATUS_OK;
}

static enum status read_certificate(struct daemon *daemon, struct error *err) {
    if (!daemon->options->tls_cert) return STATUS_OK;
    tls_context *tls;
    TRY(tls_context_create(daemon->options->tls_cert, daemon->options->tls_key, &tls, err));
    tls_context_destroy(daemon->tls);
    daemon->tls = tls;
    log_line("TLS with '%s'", daemon->options->tls_cert);
    return STATUS_OK;
}

static void reload(struct daemon *daemon) {
    struct error err;
    if (read_tokens(daemon, &err) != STATUS_OK) log_at(LOG_ERROR, "keeping the old tokens: %s", err.message);
    if (read_certificate(daemon, &err) != STATUS_OK)
        log_at(LOG_ERROR, "keeping the old certificate: %s", err.message);
}

static void accept_clients(struct daemon *daemon) {
    struct pollfd events[] = {{signal_event, POLLIN, 0}, {daemon->listener.socket, POLLIN, 0}};
    uint64_t measured_ms = 0;
    for (bool starved = false; !stopping;) {
        if (atomic_exchange(&reload_wanted, false)) reload(daemon);
        uint64_t now_ms = uv_hrtime() / 1000000;
        if (now_ms - measured_ms >= MEASURE_INTERVAL_MS) {
            budget_measure(server_service(daemon->server)->budget);
            measured_ms = now_ms;
        }
        int socket = listener_accept(&daemon->listener);
        bool starving =
            socket < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == ENOBUFS);
        if (starving && !starved) log_at(LOG_WARN, "new clients must wait: %s", strerror(errno));
        starved = starving;
        if (socket >= 0) server_adopt(daemon->server, socket, daemon->tls);
        else if (poll(events, starved ? 1 : 2, MEASURE_INTERVAL_MS) > 0 && events[0].revents)
            eventfd_read(signal_event, &(eventfd_t){});
    }
}

static enum status load_and_serve(struct daemon *daemon, struct error *err) {
    const struct options *options = daemon->options;
    struct loader *loader;
    TRY(loader_create(options->files, options->file_count, server_connect, daemon->server, &loader, err));
    live_loader = loader;
    mask_signals(SIG_UNBLOCK);
    enum status status = loader_load(loader, err);
    if (status == STATUS_OK && !stopping) {
        monitor_set_ready(daemon->monitor, true);
        log_line("listening on %s", daemon->listener.address);
        accept_clients(daemon);
        monitor_set_ready(daemon->monitor, false);
        log_line("stopping");
    }
    mask_signals(SIG_BLOCK);
    live_loader = nullptr;
    loader_destroy(loader);
    return stopping ? STATUS_OK : status;
}

static enum status start(struct daemon *daemon, struct error *err) {
    const struct options *options = daemon->options;
    TRY(prepare_process(options, err));
    TRY(read_tokens(daemon, err));
    TRY(read_certificate(daemon, err));
    TRY(listener_init(&daemon->listener, "--listen", options->address, daemon->tokens != nullptr, err));
    TRY(monitor_create(options->http_address, &daemon->monitor, err));
    TRY(server_create(options->folder, options->threads, uv_available_parallelism(), &daemon->server, err));
    struct service *service = server_service(daemon->server);
    service->tokens = daemon->tokens;
    service->budget->memory_max = options->memory_max;
    service->budget->connections_max = allow_connections(options);
    monitor_watch(daemon->monitor, daemon->server);
    return STATUS_OK;
}

static enum status run(const struct options *options, struct error *err) {
    log_level = options->log_level;
    struct daemon daemon = {.options = options, .listener.socket = -1};
    enum status status = start(&daemon, err);
    if (status == STATUS_OK) status = load_and_serve(&daemon, err);
    if (daemon.listener.socket >= 0) close(daemon.listener.socket);
    if (daemon.monitor) monitor_watch(daemon.monitor, nullptr);
    server_destroy(daemon.server);
    monitor_destroy(daemon.monitor);
    tls_context_destroy(daemon.tls);
    tokens_destroy(daemon.tokens);
    return status;
}

int main(int argc, char **argv) {
    fill_standard_streams();
    uv_replace_allocator(malloc, reallocate_patiently, calloc, free);
    struct options options;
    struct error err;
    int exit_status = EXIT_SUCCESS;
    if (options_read(argc, argv, &options, &err) != STATUS_OK) exit_status = EXIT_USAGE;
    else if (run(&options, &err) != STATUS_OK) exit_status = EXIT_FAILURE;
    if (exit_status != EXIT_SUCCESS) log_at(LOG_ERROR, "%s", err.message);
    free(options.files);
    return exit_status;
}
