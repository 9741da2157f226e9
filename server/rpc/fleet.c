#include "server/rpc/fleet_parts.h"

#include "server/base/log.h"

/* The watcher's patience decides when the database counts as away, and that ends the lanes' waits too. */
enum { WATCH_PATIENCE_MS = 3000, LANE_PATIENCE_MS = 300 * 1000 };

static bool start_threads(struct fleet *fleet, const char *url) {
    for (; fleet->lane_count < LANE_COUNT; fleet->lane_count++) {
        struct lane *lane = &fleet->lanes[fleet->lane_count];
        lane->fleet = fleet;
        lane->shared =
            (struct shared){.pg = {.url = url, .patience_ms = LANE_PATIENCE_MS, .give_up = &fleet->down},
                            .digests = &fleet->digests,
                            .memory = &fleet->memory};
        if (pthread_create(&lane->thread, nullptr, lane_run, lane) != 0) return false;
    }
    fleet->watch.pg.patience_ms = WATCH_PATIENCE_MS;
    return fleet->has_watcher = pthread_create(&fleet->watcher, nullptr, watch_run, fleet) == 0;
}

enum status fleet_create(const struct service *service, const char *url, jobs_handler *finished,
                         struct fleet **out, struct error *err) {
    struct fleet *fleet = *out = malloc(sizeof *fleet);
    if (!fleet) return error_no_memory(err);
    *fleet = (struct fleet){.service = service,
                            .finished = finished,
                            .memory = PTHREAD_MUTEX_INITIALIZER,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .wake = PTHREAD_COND_INITIALIZER,
                            .digests.lock = PTHREAD_MUTEX_INITIALIZER,
                            .queue_end = &fleet->queue,
                            .watch.pg = {.url = url, .patience_ms = 10 * WATCH_PATIENCE_MS}};
    enum status status = shared_prepare(&fleet->watch, err);
    if (status == STATUS_OK && !start_threads(fleet, url))
        status = error_set(err, STATUS_UNAVAILABLE, "cannot start the threads of the store");
    if (status == STATUS_OK) return STATUS_OK;
    fleet_destroy(fleet);
    *out = nullptr;
    return status;
}

void fleet_destroy(struct fleet *fleet) {
    if (!fleet) return;
    pthread_mutex_lock(&fleet->lock);
    fleet->stopping = true;
    pthread_cond_broadcast(&fleet->wake);
    pthread_mutex_unlock(&fleet->lock);
    if (fleet->has_watcher) pthread_join(fleet->watcher, nullptr);
    fleet->down = true; /* Only following and trimming can be left, and they need not end well. */
    for (unsigned i = 0; i < fleet->lane_count; i++) pthread_join(fleet->lanes[i].thread, nullptr);
    shared_close(&fleet->watch);
    catalog_deinit(&fleet->slots, &slot_class);
    digests_deinit(&fleet->digests);
    free(fleet);
}

void fleet_publish(struct fleet *fleet, struct catalog *worlds) {
    struct snapshots *snapshots = fleet->service->snapshots;
    if (!worlds || worlds->root != snapshots_newest(snapshots)->worlds.root) {
        struct snapshot *snapshot = worlds ? snapshot_create(worlds) : nullptr;
        if (!snapshot) {
            log_at(LOG_ERROR, "out of memory for a snapshot");
            abort();
        }
        snapshots_publish(snapshots, snapshot);
    }
    catalog_deinit(worlds, &world_class);
    snapshots_collect(snapshots);
}

bool fleet_is_up(const struct fleet *fleet) { return !fleet->down; }

double fleet_lag_seconds(const struct fleet *fleet) {
    int64_t stalest_ms = fleet->stalest_ms;
    return stalest_ms ? (double)(clock_ms() - stalest_ms) / 1000 : 0;
}
