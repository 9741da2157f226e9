/* snapshots.h: hands the writer's finished work to readers, who take no lock.
 *
 * Each reader announces the snapshot that it uses in a slot of its own (a hazard pointer). The writer frees
 * the old snapshots that nobody announces or pins, so only the writer touches the worlds' counts. */
#pragma once

#include <stdatomic.h>

#include "server/world/catalog.h"

struct snapshot {
    struct catalog worlds;
    uint64_t serial; /* Unlike its address, never used again. */
    atomic_uint pins;
    struct snapshot *older;
};

struct snapshots;

/* Shares `worlds`. nullptr means out of memory. */
struct snapshot *snapshot_create(const struct catalog *worlds);
void snapshot_destroy(struct snapshot *snapshot); /* One that was never published. Accepts nullptr. */

/* Starts with a snapshot of `worlds`. nullptr means out of memory. */
struct snapshots *snapshots_create(const struct catalog *worlds, unsigned reader_count);
void snapshots_destroy(struct snapshots *snapshots); /* Accepts nullptr. */

/* For reader number `reader`: the newest snapshot, good until it leaves, which it does before it sleeps. */
struct snapshot *snapshots_enter(struct snapshots *snapshots, unsigned reader);
void snapshots_leave(struct snapshots *snapshots, unsigned reader);

/* Keeps a snapshot that was entered until any thread unpins it. */
static inline void snapshot_pin(struct snapshot *snapshot) { snapshot->pins++; }
static inline void snapshot_unpin(struct snapshot *snapshot) { snapshot->pins--; }

/* For the writer. Publishing takes the snapshot over. Collecting tells whether old ones are still in use. */
const struct snapshot *snapshots_newest(const struct snapshots *snapshots);
void snapshots_publish(struct snapshots *snapshots, struct snapshot *snapshot);
bool snapshots_collect(struct snapshots *snapshots);
