/* The watcher learns which loaded worlds other daemons have changed, and drops the stale and the idle. */
#include <malloc.h>
#include <poll.h>

#include "server/base/log.h"
#include "server/rpc/fleet_parts.h"

enum {
    GLANCE_MS = 50,
    POLL_MS = 400,
    TRIM_MS = 60 * 1000,
    STALE_MS = 30 * 1000,
    IDLE_MS = 600 * 1000,
    IDLE_WHEN_SHORT_MS = 5 * 1000,
};

static void compare_stamp(void *context, struct name world, struct stamp stored) {
    struct fleet *fleet = context;
    pthread_mutex_lock(&fleet->lock);
    struct slot *slot = (struct slot *)catalog_find(&fleet->slots, &slot_class, catalog_key(world));
    if (slot && slot->loaded && stamp_covers(slot->stamp, stored)) {
        slot->confirmed_ms = clock_ms();
    } else if (slot && (slot->loaded || slot->lane) && !slot->following) {
        struct buffer names = {};
        put_name(&names, world);
        slot->following = queue_add(fleet, TASK_FOLLOW, nullptr, &names);
        buffer_deinit(&names);
        pthread_cond_signal(&fleet->wake);
    }
    pthread_mutex_unlock(&fleet->lock);
}

static void poll_database(struct fleet *fleet) {
    struct pg_array names = {};
    struct catalog_cursor cursor;
    pthread_mutex_lock(&fleet->lock);
    catalog_start(&cursor, &fleet->slots);
    for (const struct slot *slot; (slot = catalog_next(&cursor));)
        if (slot->loaded) pg_array_add(&names, pg_name(slot->name));
    pthread_mutex_unlock(&fleet->lock);
    struct error err;
    bool down = shared_poll(&fleet->watch, &names, compare_stamp, fleet, &err) != STATUS_OK;
    pg_array_deinit(&names);
    if (atomic_exchange(&fleet->down, down) == down) return;
    if (down) log_at(LOG_ERROR, "edits are failing: %s", err.message);
    else log_line("edits are being stored again");
}

/* Drops the worlds that are stale or were last used before `idle_ms`. Returns the earliest use of the rest.
 */
static int64_t drop_worlds(struct fleet *fleet, int64_t idle_ms) {
    int64_t now_ms = clock_ms(), stalest_ms = 0, idlest_ms = now_ms;
    pthread_mutex_lock(&fleet->memory);
    const struct catalog *loaded = &snapshots_newest(fleet->service->snapshots)->worlds;
    struct catalog kept = catalog_share(loaded);
    struct catalog_cursor cursor;
    catalog_start(&cursor, loaded);
    pthread_mutex_lock(&fleet->lock);
    for (struct world *world; (world = (struct world *)catalog_next(&cursor));) {
        struct slot *slot = (struct slot *)catalog_find(&fleet->slots, &slot_class, catalog_key(world->name));
        if (atomic_exchange(&world->queried, false) || (slot->claims && slot->used_ms < idle_ms))
            slot->used_ms = now_ms;
        if (slot->used_ms >= idle_ms && now_ms - slot->confirmed_ms < STALE_MS) {
            if (!stalest_ms || slot->confirmed_ms < stalest_ms) stalest_ms = slot->confirmed_ms;
            if (slot->used_ms < idlest_ms) idlest_ms = slot->used_ms;
        } else if (catalog_remove(&kept, &world_class, catalog_key(world->name))) {
            slot->loaded = false;
            slot_forget_if_unused(fleet, slot);
        }
    }
    pthread_mutex_unlock(&fleet->lock);
    bool dropped = kept.count < loaded->count;
    fleet_publish(fleet, &kept);
    pthread_mutex_unlock(&fleet->memory);
    fleet->stalest_ms = stalest_ms;
    digests_prune(&fleet->digests);
    if (dropped) malloc_trim(0);
    return idlest_ms;
}

/* Leaves a quarter for requests, and for the worlds that are being loaded. */
static bool memory_is_short(struct budget *budget) {
    budget_measure(budget);
    return budget->resident > budget->memory_max / 4 * 3;
}

/* Each round drops the worlds of the earliest quarter of the idle time. */
void fleet_make_room(struct fleet *fleet, int spared_ms) {
    int64_t last_ms = clock_ms() - spared_ms;
    for (int64_t idle_ms = last_ms - IDLE_MS;
         idle_ms <= last_ms && memory_is_short(fleet->service->budget);) {
        int64_t idlest_ms = drop_worlds(fleet, idle_ms);
        idle_ms = idlest_ms + 1 + (idlest_ms < last_ms ? (last_ms - idlest_ms) / 4 : 0);
    }
}

static void start_trim(struct fleet *fleet) {
    pthread_mutex_lock(&fleet->lock);
    if (queue_add(fleet, TASK_TRIM, nullptr, &(struct buffer){})) pthread_cond_signal(&fleet->wake);
    pthread_mutex_unlock(&fleet->lock);
}

void *watch_run(void *argument) {
    struct fleet *fleet = argument;
    pthread_setname_np(pthread_self(), "watcher");
    for (int64_t poll_ms = 0, trim_ms = 0; !fleet->stopping;) {
        if (clock_ms() >= poll_ms || fleet->watch.pg.failed) {
            poll_ms = clock_ms() + POLL_MS;
            poll_database(fleet);
            drop_worlds(fleet, clock_ms() - IDLE_MS);
            fleet_make_room(fleet, IDLE_WHEN_SHORT_MS);
        }
        if (clock_ms() >= trim_ms) {
            trim_ms = clock_ms() + TRIM_MS;
            start_trim(fleet);
        }
        if (fleet->down) poll(nullptr, 0, 2 * GLANCE_MS);
        else shared_listen(&fleet->watch, GLANCE_MS, compare_stamp, fleet);
    }
    return nullptr;
}
