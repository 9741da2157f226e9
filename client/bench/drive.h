/* drive.h: the harness's one loop, which keeps many pipelined connections busy. */
#pragma once

#include <signal.h>

#include "client/bench/tally.h"
#include "client/bench/workload.h"

struct plan {
    struct mix *mix; /* nullptr: the replay. */
    struct replay replay;
    size_t connections, depth;
    uint64_t burst; /* So many requests fall due together. */
    double rate;    /* Requests a second; 0 for a closed loop. */
    double seconds;
    uint64_t requests;
};

extern volatile sig_atomic_t drive_interrupted;

/* Ends at the plan's seconds or requests, at an interruption or at a lost connection, once the replies are
 * in. False after saying that it could not connect. */
bool drive(struct cli *cli, const struct plan *plan, struct tally *tally);
