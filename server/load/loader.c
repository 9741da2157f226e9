#include "server/load/loader.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "server/base/log.h"
#include "server/load/line.h"

struct loader {
    const char **paths; /* Ends with nullptr. */
    loader_connect *connect;
    void *context;
    int reload, stop;     /* Events. Signals that come during one reload make one more. */
    pthread_mutex_t turn; /* Held through a round of loads, so that an older export never lands last. */
    pthread_t thread;
    bool has_thread;
};

static enum status load_file(const struct loader *loader, const char *path, struct error *err) {
    struct line line = {.socket = loader->connect(loader->context), .cancel = loader->stop};
    if (line.socket < 0)
        return error_set(err, STATUS_UNAVAILABLE, "%s: the daemon takes no connection", path);
    struct importer_job job = {.path = path,
                               .world = "default",
                               .peers = loader->paths,
                               .log = stderr,
                               .log_prefix = "canplaced: ",
                               .cancel = loader->stop};
    enum status status = importer_load(&job, &(struct importer_link){line_call, &line}, err);
    line_deinit(&line);
    return status;
}

enum status loader_load(struct loader *loader, struct error *err) {
    enum status status = STATUS_OK;
    pthread_mutex_lock(&loader->turn);
    for (const char **path = loader->paths; *path && status == STATUS_OK; path++)
        status = load_file(loader, *path, err);
    pthread_mutex_unlock(&loader->turn);
    return status;
}

static bool is_stopped(const struct loader *loader) {
    return poll(&(struct pollfd){loader->stop, POLLIN, 0}, 1, 0) > 0;
}

static void *reload_on_demand(void *context) {
    struct loader *loader = context;
    while (!is_stopped(loader)) {
        poll((struct pollfd[]){{loader->reload, POLLIN, 0}, {loader->stop, POLLIN, 0}}, 2, -1);
        eventfd_t count;
        if (eventfd_read(loader->reload, &count) != 0) continue;
        pthread_mutex_lock(&loader->turn);
        for (const char **path = loader->paths; *path && !is_stopped(loader); path++) {
            struct error err;
            if (load_file(loader, *path, &err) != STATUS_OK && !is_stopped(loader))
                log_at(LOG_ERROR, "not loaded again: %s", err.message);
        }
        pthread_mutex_unlock(&loader->turn);
    }
    return nullptr;
}

enum status loader_create(const char *const *paths, size_t count, loader_connect *connect, void *context,
                          struct loader **out, struct error *err) {
    struct loader *loader = *out = malloc(sizeof *loader);
    if (!loader) return error_no_memory(err);
    *loader = (struct loader){.paths = calloc(count + 1, sizeof *paths),
                              .connect = connect,
                              .context = context,
                              .reload = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                              .stop = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                              .turn = PTHREAD_MUTEX_INITIALIZER};
    int failure = !loader->paths || loader->reload < 0 || loader->stop < 0 ? errno : 0;
    for (size_t i = 0; loader->paths && i < count; i++) loader->paths[i] = paths[i];
    if (!failure && count) {
        failure = pthread_create(&loader->thread, nullptr, reload_on_demand, loader);
        loader->has_thread = !failure;
    }
    if (!failure) return STATUS_OK;
    loader_destroy(loader);
    *out = nullptr;
    return error_set(err, STATUS_UNAVAILABLE, "cannot start the loader: %s", strerror(failure));
}

void loader_reload(struct loader *loader) { eventfd_write(loader->reload, 1); }

void loader_stop(struct loader *loader) { eventfd_write(loader->stop, 1); }

void loader_destroy(struct loader *loader) {
    if (!loader) return;
    loader_stop(loader);
    if (loader->has_thread) pthread_join(loader->thread, nullptr);
    if (loader->reload >= 0) close(loader->reload);
    if (loader->stop >= 0) close(loader->stop);
    pthread_mutex_destroy(&loader->turn);
    free(loader->paths);
    free(loader);
}
