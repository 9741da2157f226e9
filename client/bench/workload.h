/* workload.h: where the harness's requests come from. Those that return a pointer say why it is nullptr. */
#pragma once

#include "client/cli/json.h"
#include "client/cli/memory.h"

struct request {
    enum method_id method;
    struct canplace_packed arguments; /* Lasts until the next request. */
};

/* Makes requests up, at places where `world` has objects and zones. Reads --mix, --mesh, --points, --seed. */
struct mix *mix_create(struct cli *cli, const char *world, int up);
struct request mix_next(struct mix *mix);
void mix_destroy(struct mix *mix); /* Accepts nullptr. */

struct recorded {
    enum method_id method;
    size_t start, end;
};

/* A recorded stream, with every request turned to `world`. */
struct replay {
    msgpack_sbuffer arguments;
    LIST(struct recorded) requests;
    size_t skipped; /* Requests that could reach outside that world. */
};

bool replay_read(struct replay *replay, const char *path, const char *world); /* Says what failed. */
struct request replay_at(const struct replay *replay, uint64_t index);        /* Goes round and round. */
void replay_deinit(struct replay *replay);
