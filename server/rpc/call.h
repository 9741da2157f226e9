/* call.h: what a method's handler works with, and the handlers. */
#pragma once

#include "server/rpc/args.h"
#include "server/rpc/reply.h"
#include "server/rpc/service.h"
#include "server/world/check.h"
#include "server/world/world.h"

/* What a loop's last requests looked up. An entry counts only for the snapshot that it was made on. */
struct recent {
    uint64_t snapshot_serial; /* Of the one in use. */
    struct recent_entry {
        uint64_t snapshot_serial;
        const struct catalog *catalog;
        struct name name;
        const void *item;
    } entries[512];
};

/* How a request ended, for the metrics. */
struct outcome {
    enum status status : 8;
    bool has_verdict;
    enum reason reason : 8;
};

/* What a query's `worlds` are. */
enum view {
    VIEW_SNAPSHOT, /* All that exist; but in a fleet only those that are loaded, and they may lag. */
    VIEW_STORED,   /* What the query needs, just read from the fleet's database. */
    VIEW_NONE,     /* That reading failed. */
};

struct call {
    const struct service *service;
    struct session *session;
    struct arena *scratch;
    struct buffer *reply;         /* The handler appends one map; on failure, anything. */
    const struct catalog *worlds; /* A snapshot for a query, the writer's draft for an edit. */
    const struct world *world;    /* If the method is `in_world`. */
    struct catalog *draft_worlds; /* For an edit, the same two again. */
    struct world *draft;
    struct recent *recent; /* Or nullptr. */
    struct built *built;   /* If the method has a `build`. */
    bool at_leisure;       /* On a pool thread, where slow work holds up nobody. */
    bool in_batch;
    enum view view;
    bool deferred;              /* The query needs VIEW_STORED. */
    uint64_t first_revision;    /* The least that a new world may have. */
    uint32_t source;            /* In a batch, the number of its source, */
    const struct world *before; /* and the world before the batch. */
    int64_t steps_max;          /* On a loop, the work that it may do, as in struct filter. Else 0. */
    struct outcome outcome;
    const struct method *method;
    struct args args;
};

/* What the slow first half of an edit leaves for the second. */
struct built {
    struct asset *asset;
    struct zone *zone;
};

void built_deinit(struct built *built);

/* An edit that fails must leave the draft as it was, unless it fails with STATUS_UNAVAILABLE, on which the
 * writer throws the draft away. */
typedef enum status handler(struct call *call, struct error *err);

struct handlers {
    handler *run;
    /* Needs no world, so it can run off the writer. `run` then gets no geometry among its arguments. */
    handler *build;
    bool slow; /* However small the request. */
};

extern const struct handlers handler_table[METHOD_COUNT];

static inline const struct handlers *handlers_of(const struct method *method) {
    return &handler_table[method - method_table];
}

handler run_check, run_place;
handler run_contains, run_overlap, run_raycast;
handler run_object_put, run_object_get, run_object_delete, run_object_list;
handler build_mesh_put, run_mesh_put, run_mesh_get, run_mesh_delete, run_mesh_list, run_terrain_patch;
handler build_zone_put, run_zone_put, run_zone_get, run_zone_delete, run_zone_list, run_locate,
    run_in_polygon;
handler build_batch, run_batch, run_source_list;
handler run_world_create, run_world_delete, run_world_list;
handler run_backup, build_restore, run_restore;
handler run_info, run_auth;

/* The value of `world`, or the default. */
static inline struct name args_world(const struct args *args) {
    return args->given[ARG_WORLD] ? args->at[ARG_WORLD].name : name_of(DEFAULT_WORLD);
}

/* Fails, so that the query is run again, if the fleet's database may know better than `worlds`. */
static inline enum status call_need_store(struct call *call, struct error *err) {
    call->deferred = call->service->fleet && call->view == VIEW_SNAPSHOT;
    return call->deferred ? error_set(err, STATUS_UNAVAILABLE, "not loaded") : STATUS_OK;
}

static inline enum status call_unknown_method(struct name name, struct error *err) {
    return error_set(err, STATUS_UNKNOWN_METHOD, "no method '%.*s'", name.size < 64 ? (int)name.size : 64,
                     name.text);
}

[[nodiscard]] enum status call_get_world(const struct call *call, struct name name,
                                         const struct world **world, struct error *err);

/* Fails unless the connection's token is good for this world, whether or not it exists. */
[[nodiscard]] enum status call_check_world(const struct call *call, struct name world, struct error *err);

/* A query that cannot afford its work returns call_overrun, and if it was on a loop is run again in the pool.
 */
enum { REPLY_BYTES_PER_STEP = 16 };
static inline bool call_can_afford(const struct call *call, uint64_t steps) {
    return !call->steps_max || steps <= (uint64_t)call->steps_max;
}
static inline enum status call_overrun(struct error *err) {
    return error_set(err, STATUS_TOO_LARGE, "past the limit steps or reply_bytes; send fewer points");
}
static inline int64_t call_steps(const struct call *call) {
    return call->steps_max ? call->steps_max : LIMIT_STEPS;
}
/* The size that call->reply may reach. */
static inline size_t call_reply_end(const struct call *call) {
    return call->reply->size + (call->steps_max ? call->steps_max * REPLY_BYTES_PER_STEP : LIMIT_REPLY_BYTES);
}

/* The id, shape, pose and layer among `args`, and `trigger`. */
[[nodiscard]] enum status call_read_spec(const struct call *call, const struct args *args,
                                         struct object_spec *spec, struct error *err);
/* The call's `mask`, `ignore` and `triggers`. */
struct filter call_read_filter(struct call *call);
void sort_names(struct name *names, size_t count);

/* Replies with the page that `after` and `limit` ask for. */
typedef void item_writer(struct call *call, const void *item);
[[nodiscard]] enum status call_reply_page(struct call *call, const struct catalog *catalog,
                                          const struct catalog_class *class, item_writer *write,
                                          struct error *err);

static inline enum status call_reply_empty(struct call *call) {
    reply_map(call->reply);
    return STATUS_OK;
}

void reply_asset(struct reply_map map, const struct asset *asset, enum axis up);
const char *reason_name(enum reason reason);

/* These two take the worlds that `rights` cover, or all for nullptr. */
struct census {
    size_t worlds, meshes, objects, zones;
};
struct census census_of(const struct catalog *worlds, const struct rights *rights);
void reply_worlds(struct buffer *out, const struct catalog *worlds, const struct rights *rights);

/* Tells the session's batch that one of its parts got an error. */
void batch_fail(struct session *session, bool more);
void batch_destroy(struct batch *batch); /* Accepts nullptr. */
