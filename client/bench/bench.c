/* bench.c: `canplace bench`, which puts a copy of a world under load. */
#include <math.h>
#include <sys/random.h>
#include <sys/resource.h>

#include "client/bench/drive.h"

enum { SECONDS_MAX = 7 * 24 * 3600, WAKES_PER_SECOND = 2500 };

static void interrupt(int) { drive_interrupted = true; }

/* The first signal ends the run in good order, so that the copy is removed. */
static void prepare_process() {
    struct sigaction action = {.sa_handler = interrupt, .sa_flags = SA_RESETHAND};
    sigaction(SIGINT, &action, nullptr);
    sigaction(SIGTERM, &action, nullptr);
    sigaction(SIGHUP, &action, nullptr);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

static bool read_plan(struct cli *cli, const char *copy, struct plan *plan) {
    const char *replay = cli_value(cli, "replay");
    if (replay && cli_value(cli, "mix")) return !cli_fail("give --mix or --replay, not both");
    if (replay && !replay_read(&plan->replay, replay, copy)) return false;
    bool plays_once = replay && !cli_value(cli, "duration");
    double connections = 4, depth = 16, requests = plays_once ? (double)plan->replay.requests.count : 0x1p53;
    plan->seconds = plays_once || cli_value(cli, "requests") ? SECONDS_MAX : 10;
    bool valid = cli_number(cli, "connections", 1, 1e5, &connections) &&
                 cli_number(cli, "depth", 1, 1e5, &depth) &&
                 cli_number(cli, "rate", 0.01, 1e8, &plan->rate) &&
                 cli_number(cli, "requests", 1, 0x1p53, &requests) &&
                 cli_number(cli, "duration", 0.001, SECONDS_MAX, &plan->seconds);
    /* Waking for a request costs more than answering it, so a fast run wakes for several. */
    double burst = fmax(1, floor(fmin(plan->rate / WAKES_PER_SECOND, connections * depth / 4)));
    valid = valid && cli_number(cli, "burst", 1, 1e5, &burst);
    plan->burst = (uint64_t)burst;
    plan->connections = (size_t)connections;
    plan->depth = (size_t)depth;
    plan->requests = (uint64_t)requests;
    return valid;
}

static int run_in_copy(struct cli *cli, const char *copy, struct plan *plan) {
    const char *world = cli_value(cli, "world"), *plot = cli_value(cli, "plot");
    prepare_process();
    struct canplace_world created;
    struct canplace_world_args args = {.world = copy, .from = world ? world : DEFAULT_WORLD};
    enum canplace_status status = canplace_world_create(cli_client(cli), &args, &created);
    if (status != CANPLACE_OK) return cli_fail_call(cli, status);
    if (!cli_value(cli, "replay"))
        plan->mix = mix_create(cli, copy, created.up && created.up[0] == 'z' ? 2 : 1);
    struct tally *tally = tally_create();
    tally->skipped = plan->replay.skipped;
    bool ran = (plan->mix || plan->replay.requests.count) && drive(cli, plan, tally);
    bool removed = canplace_world_delete(cli_client(cli), &(struct canplace_world_args){.world = copy},
                                         nullptr) == CANPLACE_OK;
    if (ran) tally_print(tally, cli);
    if (!removed)
        cli_fail("%s; remove the copy with 'canplace world.delete %s'", canplace_message(cli_client(cli)),
                 copy);
    bool succeeded = ran && (!plot || tally_plot(tally, plot)) && removed && !tally->failed;
    tally_destroy(tally);
    return succeeded ? CLI_OK : CLI_ERROR;
}

static int run(struct cli *cli) {
    char copy[32];
    uint32_t number = 0;
    if (getrandom(&number, sizeof number, 0) < 0) return cli_fail("the system gives no random numbers");
    snprintf(copy, sizeof copy, "bench-%08x", number);
    struct plan plan = {};
    int status = read_plan(cli, copy, &plan) && cli_client(cli) ? run_in_copy(cli, copy, &plan) : CLI_ERROR;
    mix_destroy(plan.mix);
    replay_deinit(&plan.replay);
    return status;
}

static const struct cli_flag flags[] = {
    {"world", "NAME", .doc = "The world to copy. Default: " DEFAULT_WORLD "."},
    {"mix", "METHOD=SHARE,...", .doc = "Shares of check, place, contains and locate. Default: check."},
    {"mesh", "NAME", "A piece to try; may be repeated. Default: all but the largest meshes.",
     .repeats = true},
    {"points", "N", .doc = "Points in each contains and locate. Default: 1."},
    {"seed", "N", .doc = "Chooses the mix's requests. Default: 1."},
    {"replay", "FILE",
     .doc = "Send recorded requests: MessagePack-RPC, or lines of JSON [method, arguments]."},
    {"connections", "N", .doc = "Default: 4."},
    {"depth", "N", .doc = "Requests in flight on each connection. Default: 16."},
    {"rate", "N", .doc = "Requests a second, with latency from when each was due. Default: a closed loop."},
    {"burst", "N", .doc = "With --rate: so many fall due together. Default: those of 0.4 ms."},
    {"duration", "SECONDS", .doc = "When to stop. Default: 10, or once through a replay."},
    {"requests", "N", .doc = "Stop after so many."},
    {"plot", "FILE", .doc = "Draw the latencies as a PNG."},
    {}};
CLI_COMMAND(bench, .summary = "Measures a daemon under load, in a copy of a world.", .flags = flags,
            .run = run);
