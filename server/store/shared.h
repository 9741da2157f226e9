/* shared.h: the store that daemons share, in PostgreSQL. docs/fleet.md has the design and the tables.
 *
 * Each thread has a link of its own. Every failure is STATUS_UNAVAILABLE, and ends the link's transaction. */
#pragma once

#include "server/store/digests.h"
#include "server/store/pg.h"
#include "server/world/world.h"

/* Zero it, then set `digests`, `memory` and the first three fields of `pg`. */
struct shared {
    struct pg pg;
    struct digests *digests;
    pthread_mutex_t *memory; /* Held to copy, edit or release a world that may share memory with another. */
    int64_t id, commits;     /* What its receipt says. */
};

/* Names one stored state of a world. Versions compare only within an era, which ends when the database
 * restarts or is replaced, and so may have gone back in time. */
struct stamp {
    int64_t era, version;
};

static inline bool stamp_covers(struct stamp held, struct stamp stored) {
    return held.era == stored.era && held.version >= stored.version;
}

/* A world in a transaction. The caller sets the first three, and releases `world` in the end. */
struct holding {
    struct name name;
    const struct world *world; /* nullptr if there is none: before it is read, in memory; after, anywhere. */
    struct stamp stamp;
    int64_t id;
    uint64_t revision; /* The last under this name, which outlives the world. */
    bool known;        /* Whether the name has ever had a world. */
};

struct holdings {
    struct holding *at; /* In the order of their names. */
    size_t count;
};

struct pg_array holdings_names(struct holdings holdings);

/* Connects, and makes the tables with the default world if there are none. Newer ones are left untouched. */
[[nodiscard]] enum status shared_prepare(struct shared *shared, struct error *err);
static inline void shared_close(struct shared *shared) { pg_close(&shared->pg); }

/* Brings the holdings up to date, as of one moment. After a failure each is still some stored state. */
[[nodiscard]] enum status shared_read(struct shared *shared, struct holdings holdings, struct error *err);

/* The same, but no other link can change them until shared_commit or shared_end. Only with `creating` does
 * that go for worlds that do not exist. */
[[nodiscard]] enum status shared_lock(struct shared *shared, struct holdings holdings, bool creating,
                                      struct error *err);
void shared_end(struct shared *shared);

enum fate { FATE_UNCHANGED, FATE_STORED, FATE_FAILED, FATE_UNKNOWN };

/* Makes each locked world what `after` has under its name, or removes it. If that is stored, the holdings
 * have the new stamps and still the old worlds. If the reply to the commit is lost, it asks again for a
 * while. `err` is set unless it is unchanged or stored. */
enum fate shared_commit(struct shared *shared, struct holdings holdings, const struct catalog *after,
                        struct error *err);

/* Tells the listening links of the named worlds' stamps. */
void shared_announce(struct shared *shared, struct pg_array *names);

typedef void stamp_sink(void *context, struct name world, struct stamp stamp);

/* Gives the stamps of the named worlds, and from then on listens. */
[[nodiscard]] enum status shared_poll(struct shared *shared, struct pg_array *names, stamp_sink *sink,
                                      void *context, struct error *err);
/* Waits up to `wait_ms` for an announcement. A failure shows at the next poll. */
void shared_listen(struct shared *shared, int wait_ms, stamp_sink *sink, void *context);

/* Fills an empty catalog with an outline of every world, as replay_outline makes them. */
[[nodiscard]] enum status shared_list(struct shared *shared, struct catalog *outlines, struct error *err);

/* A backup of all worlds as of one moment, reading one at a time. `out` is as for backup_write. */
[[nodiscard]] enum status shared_backup(struct shared *shared, struct buffer *out, struct error *err);

/* Drops old records of removals, old receipts, and the assets that no world uses. */
[[nodiscard]] enum status shared_trim(struct shared *shared, struct error *err);

/* For the store's own files. */

/* Runs `script`, on a new connection if need be. */
void shared_begin(struct shared *shared, const char *script);
/* Ends the transaction, and gives the failure of SQL if there was one, or else `status`. */
[[nodiscard]] enum status shared_finish(struct shared *shared, enum status status, struct error *err);

/* Of a row of canplace_worlds. */
#define SHARED_ERA "((extract(epoch FROM pg_postmaster_start_time()) * 1e6)::int8 + tableoid::int8)"
