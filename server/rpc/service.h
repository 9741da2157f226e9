/* service.h: what all requests share, and what the requests of one connection do. */
#pragma once

#include "server/base/buffer.h"
#include "server/rpc/budget.h"
#include "server/rpc/tokens.h"
#include "server/world/catalog.h"

struct service {
    struct store *store; /* nullptr when worlds are kept in memory alone, or by a fleet. */
    struct fleet *fleet; /* If not nullptr, there is no writer. */
    struct snapshots *snapshots;
    struct writer *writer;
    struct budget *budget;
    struct tokens *tokens; /* nullptr lets everybody do everything. */
    unsigned loop_count;
};

/* A zeroed session is new. It needs no lock, since a connection's requests run one after the other. */
struct session {
    struct rights rights;
    struct batch *batch;     /* The parts that are held. */
    bool batch_failed;       /* A part failed, and the last has not yet come. */
    struct buffer backup;    /* Being read. */
    struct buffer restore;   /* Being sent. */
    struct catalog restored; /* Its worlds, on their way to the writer. */
    /* The fleet's, under its lock: who runs its jobs now, and the last scan that left one waiting. */
    struct lane *lane;
    uint64_t passed;
};

void session_deinit(struct session *session);
