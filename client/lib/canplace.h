/* canplace.h: the C client of canplaced. Build with `pkg-config --cflags --libs canplace`.
 *
 * A client belongs to one thread at a time. It never exits, prints or raises SIGPIPE. It connects again at
 * the first request after a connection was lost, and never sends a request twice.
 * Arguments are borrowed for the call. What a result points to belongs to the client, and lasts until its
 * next blocking call or canplace_poll, in whose arguments it may be used. */
#ifndef CANPLACE_H
#define CANPLACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CANPLACE_DEFAULT_ADDRESS "127.0.0.1:7477"

/* CANPLACE_OK means that the daemon answered, and the answer may be a refusal. Only after
 * CANPLACE_OUTCOME_UNKNOWN may a failed request have changed something. */
enum canplace_status {
    CANPLACE_OK,
    CANPLACE_BAD_REQUEST,
    CANPLACE_UNKNOWN_METHOD,
    CANPLACE_NOT_FOUND,
    CANPLACE_EXISTS,
    CANPLACE_IN_USE,
    CANPLACE_TOO_LARGE,
    CANPLACE_UNAUTHORIZED,
    CANPLACE_UNAVAILABLE,        /* Also any code of a newer daemon. */
    CANPLACE_DISCONNECTED = 100, /* No connection, or it was lost. */
    CANPLACE_TIMED_OUT,
    CANPLACE_OUTCOME_UNKNOWN, /* An edit was sent and no answer came. The same `place` is safe to repeat. */
    CANPLACE_BAD_REPLY,       /* The peer does not speak the protocol. */
    CANPLACE_NO_MEMORY
};

/* "ok", "not_found", "timed_out" and so on. */
const char *canplace_status_name(enum canplace_status status);

struct canplace_client;

/* Zero means the default. */
struct canplace_options {
    /* HOST:PORT, [IPV6]:PORT or either after tls://. Several, between commas, must share their store: the
     * world of the first request chooses one, and the others stand by. Default: CANPLACE_DEFAULT_ADDRESS. */
    const char *address;
    int timeout_ms;           /* How long the oldest request may make no progress. Default: 10,000. */
    const char *token;        /* Presented on each connection. */
    const char *ca_file;      /* The PEM certificates that TLS trusts. Default: the system's. */
    bool allow_clear_token;   /* Send the token without TLS even off loopback. */
    bool stamp_arrivals;      /* For canplace_arrival_ns. */
    const void *reserved[11]; /* Leave zeroed: later options take their room from here. */
};

/* Looks the hosts up and connects, blocking. `options` may be NULL. Unless memory ran out, *out is a client
 * to close even on failure: it has the message, and its requests will try to connect again. */
enum canplace_status canplace_connect(const struct canplace_options *options, struct canplace_client **out);
/* Drops what is pending. Accepts NULL. */
void canplace_close(struct canplace_client *client);
/* The cause of the last failure, for people. Accepts NULL. */
const char *canplace_message(const struct canplace_client *client);

/* Arguments and results have the protocol's names and meanings. An argument that is zero or NULL is left
 * out; where zero means something else than the default, the argument is a pointer. */

/* A list is left out while `at` is NULL. In a result, every list of numbers is flat. */
#define CANPLACE_LIST(type)                                                                                  \
    struct {                                                                                                 \
        type const *at;                                                                                      \
        size_t count;                                                                                        \
    }

struct canplace_names {
    const char *const *at;
    size_t count;
};

/* Set `doubles` or `floats` to `count` points of three numbers, or of two with `flat`. */
struct canplace_points {
    const double *doubles;
    const float *floats;
    size_t count;
    bool flat;
};

struct canplace_cell {
    uint64_t column, row;
};

struct canplace_piece {
    const char *id;
    const char *mesh; /* The shape is one of these four. */
    const double *box;
    double sphere;
    const double *capsule;
    const double *position; /* The pose is these three, or `matrix`. */
    const double *rotation;
    const double *scale;  /* Three numbers. */
    const double *matrix; /* Sixteen numbers, row by row. */
    uint64_t layer;
};

struct canplace_filter {
    const uint64_t *mask;
    struct canplace_names ignore;
    bool triggers;
    uint64_t min_revision; /* Not for `place`. */
};

struct canplace_support {
    const uint64_t *mask;
    const double *distance, *max_slope;
};

struct canplace_clearance {
    const uint64_t *mask;
    double distance;
};

struct canplace_reach {
    double from[3];
    double distance;
    const uint64_t *mask;
};

struct canplace_check_args {
    const char *world;
    struct canplace_piece piece;
    CANPLACE_LIST(struct canplace_piece) pieces, extra;
    struct canplace_filter filter;
    double tolerance;
    const double *plane;
    const uint64_t *plane_mask;
    const char *owner;
    const struct canplace_support *support;
    const struct canplace_clearance *clearance;
    const struct canplace_reach *reach;
    const char *mode;
    uint64_t stride;
    bool explain, replace;
};

struct canplace_sample {
    double point[3];
    const char *state;
};

struct canplace_verdict {
    bool ok; /* False after every failure. */
    const char *reason, *object, *zone;
    const double *point;
    uint64_t piece, other_piece;
    double distance, slope;
    struct canplace_names supports, candidates, blockers;
    double bounds[2][3];
    CANPLACE_LIST(struct canplace_sample) samples;
    uint64_t revision; /* Of an edit. */
};

struct canplace_contains_args {
    const char *world;
    struct canplace_points points;
    struct canplace_filter filter;
};

struct canplace_overlap_args {
    const char *world;
    struct canplace_piece piece;
    struct canplace_filter filter;
    double tolerance;
    bool bounds_only;
};

struct canplace_found {
    struct canplace_names results; /* Of `contains`: for each point an id, or NULL. */
    struct canplace_names objects; /* Of `overlap`. */
};

struct canplace_raycast_args {
    const char *world;
    double from[3], to[3];
    struct canplace_filter filter;
};

struct canplace_hit {
    const char *object; /* NULL for a miss. */
    double point[3], normal[3], distance;
};

struct canplace_locate_args {
    const char *world;
    struct canplace_points points;
    uint64_t min_revision;
};

struct canplace_located {
    CANPLACE_LIST(struct canplace_names) results;
};

struct canplace_in_polygon_args {
    CANPLACE_LIST(struct canplace_points) rings;
    struct canplace_points points;
    const double *matrix;
    const char *axes;
};

struct canplace_sides {
    CANPLACE_LIST(uint64_t) results; /* 0 outside, 1 inside, 2 on the boundary. */
};

struct canplace_object {
    const char *world;
    struct canplace_piece piece;
    bool trigger;
};

struct canplace_zone {
    const char *world, *id;
    CANPLACE_LIST(struct canplace_points) rings; /* Each is `flat`. */
    const double *min, *max;
    struct canplace_names builders; /* Anybody may build if `at` is NULL; nobody if only `count` is 0. */
    bool exclusive;
};

struct canplace_id_args {
    const char *world, *id;
};

struct canplace_mesh_args {
    const char *world, *name;
    struct canplace_points vertices;
    CANPLACE_LIST(uint32_t) triangles; /* Counts indices: three for each triangle. */
    bool hull;
    bool surface_only; /* `solid: false` */
    CANPLACE_LIST(float) heights;
    uint64_t column, row, columns, rows;
    const double *spacing; /* Two numbers. */
    CANPLACE_LIST(struct canplace_cell) holes, filled;
    const char *diagonal;
};

struct canplace_mesh {
    const char *name;
    uint64_t triangles, shells, open_edges, zero_area_triangles, doubled_triangles, inverted_shells, cavities;
    double bounds[2][3];
    bool closed, hull, solid;
    uint64_t column, row, columns, rows; /* From here to `diagonal`: terrain only. */
    double spacing[2];
    const char *diagonal;
    double origin[3]; /* From here on: mesh.get only. */
    CANPLACE_LIST(float) vertices, heights;
    CANPLACE_LIST(uint32_t) indices;
    CANPLACE_LIST(struct canplace_cell) holes;
    uint64_t revision; /* Of an edit. */
};

struct canplace_list_args {
    const char *world, *after;
    uint64_t limit;
};

struct canplace_objects {
    CANPLACE_LIST(struct canplace_object) items;
    const char *next;
};

struct canplace_meshes {
    CANPLACE_LIST(struct canplace_mesh) items;
    const char *next;
};

struct canplace_zones {
    CANPLACE_LIST(struct canplace_zone) items;
    const char *next;
};

struct canplace_request {
    const char *method;    /* Such as "object.put". */
    const void *arguments; /* The struct that the method's own call takes. */
};

struct canplace_batch_args {
    const char *world, *source, *origin;
    CANPLACE_LIST(struct canplace_request) requests;
    bool more;
};

struct canplace_source {
    const char *name, *origin;
};

struct canplace_sources {
    CANPLACE_LIST(struct canplace_source) items;
    const char *next;
};

struct canplace_world_args {
    const char *world, *up, *from;
    double tolerance;
};

struct canplace_world {
    const char *name, *up;
    double tolerance;
    uint64_t revision, meshes, objects, zones;
};

struct canplace_worlds {
    CANPLACE_LIST(struct canplace_world) worlds;
};

struct canplace_backup_args {
    CANPLACE_LIST(uint8_t) data; /* All but `offset` are for `restore`. */
    uint64_t offset;
    bool more, replace;
};

struct canplace_backup_part {
    CANPLACE_LIST(uint8_t) data;
    uint64_t size, next;
};

struct canplace_info {
    const char *version, *store;
    uint64_t protocol, threads;
};

struct canplace_auth_args {
    const char *token;
};

struct canplace_done {
    bool changed; /* Of a batch that has a `source`. */
    uint64_t revision;
};

struct canplace_no_args;

/* X(call, method, arguments, result) declares two functions. For the first row they are
 *
 *     canplace_check(client, const struct canplace_check_args *args, struct canplace_verdict *out)
 *     canplace_send_check(client, const struct canplace_check_args *args, uint64_t tag)
 *
 * The first blocks; the second is pipelined. `args` and `out` may be NULL. A failure zeroes *out. */
#define CANPLACE_CALLS(X)                                                                                    \
    X(check, "check", check_args, verdict)                                                                   \
    X(place, "place", check_args, verdict)                                                                   \
    X(contains, "contains", contains_args, found)                                                            \
    X(overlap, "overlap", overlap_args, found)                                                               \
    X(raycast, "raycast", raycast_args, hit)                                                                 \
    X(locate, "locate", locate_args, located)                                                                \
    X(in_polygon, "in_polygon", in_polygon_args, sides)                                                      \
    X(object_put, "object.put", object, done)                                                                \
    X(object_get, "object.get", id_args, object)                                                             \
    X(object_delete, "object.delete", id_args, done)                                                         \
    X(object_list, "object.list", list_args, objects)                                                        \
    X(mesh_put, "mesh.put", mesh_args, mesh)                                                                 \
    X(mesh_get, "mesh.get", mesh_args, mesh)                                                                 \
    X(mesh_delete, "mesh.delete", mesh_args, done)                                                           \
    X(mesh_list, "mesh.list", list_args, meshes)                                                             \
    X(terrain_patch, "terrain.patch", mesh_args, mesh)                                                       \
    X(zone_put, "zone.put", zone, verdict)                                                                   \
    X(zone_get, "zone.get", id_args, zone)                                                                   \
    X(zone_delete, "zone.delete", id_args, done)                                                             \
    X(zone_list, "zone.list", list_args, zones)                                                              \
    X(batch, "batch", batch_args, done)                                                                      \
    X(source_list, "source.list", list_args, sources)                                                        \
    X(world_create, "world.create", world_args, world)                                                       \
    X(world_delete, "world.delete", world_args, done)                                                        \
    X(world_list, "world.list", no_args, worlds)                                                             \
    X(backup, "backup", backup_args, backup_part)                                                            \
    X(restore, "restore", backup_args, worlds)                                                               \
    X(get_info, "info", no_args, info)                                                                       \
    X(auth, "auth", auth_args, done)

#define CANPLACE_DECLARE(call, method, arguments, result)                                                    \
    enum canplace_status canplace_##call(struct canplace_client *client,                                     \
                                         const struct canplace_##arguments *args,                            \
                                         struct canplace_##result *out);                                     \
    enum canplace_status canplace_send_##call(struct canplace_client *client,                                \
                                              const struct canplace_##arguments *args, uint64_t tag);
CANPLACE_CALLS(CANPLACE_DECLARE)
#undef CANPLACE_DECLARE

/* Any call, from MessagePack. `arguments` is one packed map, or empty; so is the result. */

struct canplace_packed {
    const void *data;
    size_t size;
};

enum canplace_status canplace_call_packed(struct canplace_client *client, const char *method,
                                          struct canplace_packed arguments, struct canplace_packed *result);
enum canplace_status canplace_send_packed(struct canplace_client *client, const char *method,
                                          struct canplace_packed arguments, uint64_t tag);

/* Pipelining. A canplace_send_* only queues its request. If that succeeds, canplace_poll later yields
 * exactly one reply to it, in request order, whatever becomes of the connection. Blocking calls may be made
 * in between. */

struct canplace_reply {
    uint64_t tag;                /* As given to canplace_send_*. */
    enum canplace_status status; /* On failure *result is zeroed, and canplace_message has the cause. */
    const void *result;          /* The struct that the blocking call fills; NULL for a packed request. */
    struct canplace_packed packed;
    bool more; /* The next reply has arrived too. */
};

/* Sends what is queued and takes the next reply. False if none came within `wait_ms` or none is pending.
 * With 0 it never blocks; with -1 it waits for the reply or its time-out. */
bool canplace_poll(struct canplace_client *client, int wait_ms, struct canplace_reply *reply);
/* Sends what is queued, as far as that goes without blocking. True if nothing is left. */
bool canplace_flush(struct canplace_client *client);
/* Requests whose replies have not been taken. */
size_t canplace_pending(const struct canplace_client *client);
/* For an event loop: poll when it is readable, or writable while canplace_wants_output, and now and then
 * for the time-out. It is -1 without a connection, and may change with every call. */
int canplace_socket(const struct canplace_client *client);
bool canplace_wants_output(const struct canplace_client *client);
/* With `stamp_arrivals`: when the kernel received the last bytes that were read, by CLOCK_REALTIME. */
int64_t canplace_arrival_ns(const struct canplace_client *client);

#ifdef __cplusplus
}
#endif
#endif
