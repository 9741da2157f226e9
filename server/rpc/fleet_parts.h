/* fleet_parts.h: the fleet's parts, for each other. */
#pragma once

#include "server/base/clock.h"
#include "server/rpc/fleet.h"
#include "server/store/shared.h"

enum { LANE_COUNT = 8 };

/* The name of a world that is loaded or waited for. */
struct slot {
    struct name name;
    size_t claims;     /* The tasks that need it. */
    struct lane *lane; /* That works on it now. */
    uint64_t passed;   /* The last scan of the queue in which a task had to wait for it. */
    bool loaded, following;
    struct stamp stamp;
    int64_t confirmed_ms, used_ms;
};

extern const struct catalog_class slot_class;

/* From TASK_REMAKE on, a task is a group by itself. */
enum task_kind {
    TASK_FOLLOW, /* Catches up. It has no job. */
    TASK_QUERY,
    TASK_EDIT,
    TASK_REMAKE, /* Creates, deletes or replaces worlds. */
    TASK_SURVEY, /* A query about all worlds. */
    TASK_TRIM,   /* It has no job. */
};

struct task {
    struct task *next;
    enum task_kind kind;
    struct job *job;
    size_t slot_count;
    struct slot *slots[];
};

/* A thread with a connection to the database. It runs one group of tasks at a time, in one transaction. */
struct lane {
    struct fleet *fleet;
    pthread_t thread;
    struct shared shared;
    enum task_kind kind;
    struct task *tasks;
    struct jobs jobs;
    struct buffer slots; /* Of `struct slot *`: those of its tasks. */
};

struct fleet {
    const struct service *service;
    jobs_handler *finished;
    /* Its holder is the writer, for the worlds' counts and the snapshots. Nobody waits for the database with
     * it. It is taken before `lock`. */
    pthread_mutex_t memory;
    pthread_mutex_t lock; /* Guards the queue, the slots, and the `lane` and `passed` of sessions. */
    pthread_cond_t wake;
    struct task *queue, **queue_end;
    uint64_t scans;
    struct catalog slots;
    atomic_bool stopping, down;
    atomic_int_fast64_t stalest_ms;
    struct digests digests;
    struct shared watch;
    pthread_t watcher;
    bool has_watcher;
    unsigned lane_count;
    struct lane lanes[LANE_COUNT];
};

/* These are called with `lock`. */

/* `names` holds what put_name wrote. False means out of memory. */
bool queue_add(struct fleet *fleet, enum task_kind kind, struct job *job, const struct buffer *names);
/* Gives the lane a group, if any task can start. */
bool queue_take(struct lane *lane);
/* Hands back the group's jobs, and lets the tasks that waited for it start. */
void queue_finish(struct lane *lane);
void slot_forget_if_unused(struct fleet *fleet, struct slot *slot);

/* The threads. */
void *lane_run(void *lane);
void *watch_run(void *fleet);

/* While memory is short, drops worlds that have been idle for so long. Called with neither lock. */
void fleet_make_room(struct fleet *fleet, int spared_ms);

/* Publishes `worlds`, which it takes over, and frees the snapshots that are done with. Called with `memory`.
 * With nullptr, or no memory for it, it ends the daemon: the old snapshot would give wrong answers. */
void fleet_publish(struct fleet *fleet, struct catalog *worlds);
