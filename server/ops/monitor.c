#include "server/ops/monitor.h"

#include <microhttpd.h>
#include <pthread.h>
#include <stdlib.h>
#include <systemd/sd-daemon.h>

#include "server/base/log.h"
#include "server/net/listener.h"
#include "server/ops/metrics.h"
#include "server/rpc/fleet.h"

enum { HTTP_CONNECTIONS_MAX = 32, HTTP_IDLE_S = 5 };

struct monitor {
    struct MHD_Daemon *http;
    pthread_mutex_t lock; /* Guards the rest. */
    struct server *server;
    bool ready;
};

/* Returns the status. */
static unsigned write_page(const struct monitor *monitor, const char *path, FILE *out) {
    const struct fleet *fleet = monitor->server ? server_service(monitor->server)->fleet : nullptr;
    bool ready = monitor->ready && (!fleet || fleet_is_up(fleet));
    bool live = strcmp(path, "/livez") == 0;
    if (strcmp(path, "/metrics") == 0) {
        metrics_write(monitor->server, ready, out);
        return MHD_HTTP_OK;
    }
    if (!live && strcmp(path, "/readyz") != 0) {
        fputs("there are /metrics, /livez and /readyz\n", out);
        return MHD_HTTP_NOT_FOUND;
    }
    bool stuck = monitor->server && server_is_stuck(monitor->server), well = !stuck && (live || ready);
    fputs(well ? "ok\n" : stuck ? "stuck\n" : "not ready\n", out);
    return well ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE;
}

static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path,
                              const char *, const char *, const char *, size_t *, void **) {
    struct monitor *monitor = context;
    char *text = nullptr;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out) return MHD_NO;
    pthread_mutex_lock(&monitor->lock);
    unsigned status = write_page(monitor, path, out);
    pthread_mutex_unlock(&monitor->lock);
    bool failed = ferror(out);
    failed |= fclose(out) != 0 || !text;
    struct MHD_Response *response =
        failed ? nullptr : MHD_create_response_from_buffer(size, text, MHD_RESPMEM_MUST_COPY);
    free(text);
    if (!response) return MHD_NO;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "text/plain; version=0.0.4");
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static enum status start_http(struct monitor *monitor, const char *address, struct error *err) {
    struct listener listener;
    TRY(listener_init(&listener, "--http", address, true, err));
    monitor->http =
        MHD_start_daemon(MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC, 0, nullptr, nullptr, answer, monitor,
                         MHD_OPTION_LISTEN_SOCKET, listener.socket, MHD_OPTION_CONNECTION_LIMIT,
                         HTTP_CONNECTIONS_MAX, MHD_OPTION_CONNECTION_TIMEOUT, HTTP_IDLE_S, MHD_OPTION_END);
    if (!monitor->http) return error_set(err, STATUS_UNAVAILABLE, "--http: out of memory or descriptors");
    log_line("HTTP on %s", listener.address);
    return STATUS_OK;
}

enum status monitor_create(const char *address, struct monitor **out, struct error *err) {
    *out = malloc(sizeof **out);
    if (!*out) return error_no_memory(err);
    **out = (struct monitor){.lock = PTHREAD_MUTEX_INITIALIZER};
    if (!address || start_http(*out, address, err) == STATUS_OK) return STATUS_OK;
    monitor_destroy(*out);
    *out = nullptr;
    return err->status;
}

void monitor_destroy(struct monitor *monitor) {
    if (monitor && monitor->http) MHD_stop_daemon(monitor->http);
    free(monitor);
}

void monitor_watch(struct monitor *monitor, struct server *server) {
    pthread_mutex_lock(&monitor->lock);
    monitor->server = server;
    pthread_mutex_unlock(&monitor->lock);
}

void monitor_set_ready(struct monitor *monitor, bool ready) {
    pthread_mutex_lock(&monitor->lock);
    monitor->ready = ready;
    pthread_mutex_unlock(&monitor->lock);
    sd_notify(0, ready ? "READY=1" : "STOPPING=1");
}
