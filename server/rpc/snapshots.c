#include "server/rpc/snapshots.h"

#include <stdlib.h>

#include "server/world/world.h"

struct snapshots {
    struct snapshot *_Atomic newest;
    unsigned reader_count;
    struct {
        char apart[120]; /* From the cache lines of the others. */
        struct snapshot *_Atomic in_use;
    } readers[];
};

struct snapshot *snapshot_create(const struct catalog *worlds) {
    struct snapshot *snapshot = calloc(1, sizeof *snapshot);
    if (snapshot) snapshot->worlds = catalog_share(worlds);
    return snapshot;
}

void snapshot_destroy(struct snapshot *snapshot) {
    if (snapshot) catalog_deinit(&snapshot->worlds, &world_class);
    free(snapshot);
}

struct snapshots *snapshots_create(const struct catalog *worlds, unsigned reader_count) {
    struct snapshots *snapshots = calloc(1, sizeof *snapshots + reader_count * sizeof *snapshots->readers);
    if (!snapshots) return nullptr;
    snapshots->reader_count = reader_count;
    snapshots->newest = snapshot_create(worlds);
    if (snapshots->newest) return snapshots;
    free(snapshots);
    return nullptr;
}

void snapshots_destroy(struct snapshots *snapshots) {
    if (!snapshots) return;
    snapshots_collect(snapshots);
    snapshot_destroy(snapshots->newest);
    free(snapshots);
}

struct snapshot *snapshots_enter(struct snapshots *snapshots, unsigned reader) {
    for (;;) {
        struct snapshot *snapshot = snapshots->newest;
        snapshots->readers[reader].in_use = snapshot;
        if (snapshots->newest == snapshot) return snapshot;
    }
}

void snapshots_leave(struct snapshots *snapshots, unsigned reader) {
    atomic_store_explicit(&snapshots->readers[reader].in_use, nullptr, memory_order_release);
}

const struct snapshot *snapshots_newest(const struct snapshots *snapshots) { return snapshots->newest; }

void snapshots_publish(struct snapshots *snapshots, struct snapshot *snapshot) {
    snapshot->older = snapshots->newest;
    snapshot->serial = snapshot->older->serial + 1;
    snapshots->newest = snapshot;
}

/* A reader pins before it leaves, so the pins are read last. */
static bool is_in_use(const struct snapshots *snapshots, const struct snapshot *snapshot) {
    for (unsigned i = 0; i < snapshots->reader_count; i++)
        if (snapshots->readers[i].in_use == snapshot) return true;
    return snapshot->pins > 0;
}

bool snapshots_collect(struct snapshots *snapshots) {
    struct snapshot *newest = snapshots->newest;
    for (struct snapshot **link = &newest->older, *old; (old = *link);) {
        if (is_in_use(snapshots, old)) {
            link = &old->older;
        } else {
            *link = old->older;
            snapshot_destroy(old);
        }
    }
    return newest->older != nullptr;
}
