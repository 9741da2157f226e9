#include "client/bench/drive.h"

#include <math.h>
#include <poll.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

volatile sig_atomic_t drive_interrupted;

/* A request's tag is when it was due, and its method. */
enum { METHOD_BITS = 8, SECOND = 1000000000, TICK_NS = SECOND / 4, NAP_NS = SECOND / 100 };

struct connection {
    struct canplace_client *client;
    size_t pending;
    bool has_output;
};

struct run {
    const struct plan *plan;
    struct tally *tally;
    struct connection *connections;
    struct pollfd *watched;
    size_t *watched_connection;
    size_t next_connection, pending;
    uint64_t sent;
    int64_t start_ns, end_ns; /* The end, like every time but the start, counts from the start. */
};

static int64_t clock_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * SECOND + now.tv_nsec;
}

static int64_t elapsed_ns(const struct run *run) { return clock_ns(CLOCK_MONOTONIC) - run->start_ns; }

static int64_t due_ns(const struct run *run, uint64_t index, int64_t now) {
    return run->plan->rate ? (int64_t)((double)(index - index % run->plan->burst) * SECOND / run->plan->rate)
                           : now;
}

static bool has_more(const struct run *run, int64_t now) {
    return run->sent < run->plan->requests && due_ns(run, run->sent, now) < run->end_ns &&
           now < run->end_ns + TICK_NS;
}

static bool has_room(const struct run *run) {
    return run->pending < run->plan->connections * run->plan->depth;
}

static void note_failure(struct run *run, struct canplace_client *client, enum canplace_status status) {
    tally_failure(run->tally, status, canplace_message(client));
    if (status >= CANPLACE_DISCONNECTED) drive_interrupted = true;
}

/* Gives the requests that are due to the connections that have room, in turn. */
static void send_due(struct run *run) {
    const struct plan *plan = run->plan;
    for (int64_t now = elapsed_ns(run);
         has_room(run) && has_more(run, now) && due_ns(run, run->sent, now) <= now;) {
        struct connection *to = &run->connections[run->next_connection];
        if (++run->next_connection == plan->connections) run->next_connection = 0;
        if (to->pending == plan->depth) continue;
        struct request request = plan->mix ? mix_next(plan->mix) : replay_at(&plan->replay, run->sent);
        uint64_t tag = (uint64_t)due_ns(run, run->sent++, now) << METHOD_BITS | request.method;
        enum canplace_status status =
            canplace_send_packed(to->client, method_table[request.method].name.text, request.arguments, tag);
        if (status != CANPLACE_OK) {
            note_failure(run, to->client, status);
            return;
        }
        to->has_output = true;
        to->pending++;
        run->pending++;
    }
}

/* A reply that waited for the harness to wake counts from when the kernel got it, or a later one with it. */
static int64_t arrival_ns(const struct run *run, const struct connection *from) {
    int64_t stamp = canplace_arrival_ns(from->client), age = stamp ? clock_ns(CLOCK_REALTIME) - stamp : 0;
    return elapsed_ns(run) - (age > 0 && age < TICK_NS ? age : 0); /* That clock may be set. */
}

static void take_replies(struct run *run, struct connection *from) {
    struct canplace_reply reply = {.more = true};
    for (int64_t now = -1; reply.more && canplace_poll(from->client, 0, &reply);
         from->pending--, run->pending--) {
        if (now < 0) now = arrival_ns(run, from);
        if (reply.status != CANPLACE_OK) note_failure(run, from->client, reply.status);
        else
            tally_answer(run->tally, reply.tag % (1 << METHOD_BITS), reply.packed,
                         (uint64_t)now - (reply.tag >> METHOD_BITS));
    }
}

/* Writes, sleeps until a reply comes or `wake_ns`, and reads. With `all` it also looks for time-outs. */
static void exchange(struct run *run, int64_t wake_ns, bool all) {
    size_t count = 0;
    for (size_t c = 0; c < run->plan->connections; c++) {
        struct connection *connection = &run->connections[c];
        if (connection->pending == 0) continue;
        if (connection->has_output) connection->has_output = !canplace_flush(connection->client);
        int socket = canplace_socket(connection->client);
        if (socket < 0) wake_ns = 0;
        run->watched[count] =
            (struct pollfd){socket, POLLIN | POLLOUT * canplace_wants_output(connection->client), 0};
        run->watched_connection[count++] = c;
    }
    int64_t wait = wake_ns - elapsed_ns(run);
    if (wait < 0) wait = 0;
    struct timespec pause = {wait / SECOND, wait % SECOND};
    if (wait > 0 && wait < NAP_NS && run->plan->rate &&
        has_room(run)) { /* Replies keep until the next send. */
        nanosleep(&pause, nullptr);
        pause = (struct timespec){};
    }
    ppoll(run->watched, count, &pause, nullptr);
    for (size_t i = 0; i < count; i++)
        if (all || run->watched[i].revents || run->watched[i].fd < 0)
            take_replies(run, &run->connections[run->watched_connection[i]]);
}

/* Requests that fell due and found no room have waited at least until now. Leaving them out would hide it. */
static void count_unsent(struct run *run, int64_t now) {
    double due = fmin((double)run->plan->requests, ceil((double)run->end_ns * run->plan->rate / SECOND));
    if (drive_interrupted || due <= (double)run->sent + 1) return;
    run->tally->unsent = (uint64_t)due - run->sent;
    for (uint64_t left = run->tally->unsent, step = left / 10000 + 1; left > 0; left -= step) {
        if (step > left) step = left;
        histogram_add(&run->tally->all, (uint64_t)(now - due_ns(run, run->sent + left - step, now)), step);
    }
}

static void show_progress(const struct run *run, int64_t now) {
    const struct tally *tally = run->tally;
    fprintf(stderr, "\r\033[K%.1f s: %ju answered, %.0f a second, p99 %.0f us, %ju errors",
            (double)now / SECOND, (uintmax_t)tally->answered, (double)tally->answered * SECOND / (double)now,
            histogram_quantile_us(&tally->all, 0.99), (uintmax_t)tally->failed);
}

static void loop(struct run *run) {
    bool on_terminal = isatty(STDERR_FILENO);
    int64_t cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID), now = 0, tick_ns = TICK_NS;
    run->start_ns = clock_ns(CLOCK_MONOTONIC);
    for (; run->pending || (has_more(run, now) && !drive_interrupted); now = elapsed_ns(run)) {
        if (!drive_interrupted) send_due(run);
        bool ticks = now >= tick_ns, sends = has_room(run) && has_more(run, now) && !drive_interrupted;
        if (ticks) tick_ns = now + TICK_NS;
        if (ticks && on_terminal) show_progress(run, now);
        int64_t due = sends ? due_ns(run, run->sent, now) : run->pending ? tick_ns : 0;
        exchange(run, due < tick_ns ? due : tick_ns, ticks);
    }
    if (on_terminal) fputs("\r\033[K", stderr);
    run->tally->seconds = (double)now / SECOND;
    run->tally->cpu_seconds = (double)(clock_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu_ns) / SECOND;
    count_unsent(run, now);
}

bool drive(struct cli *cli, const struct plan *plan, struct tally *tally) {
    struct run run = {plan,
                      tally,
                      must(calloc(plan->connections, sizeof *run.connections)),
                      must(calloc(plan->connections, sizeof *run.watched)),
                      must(calloc(plan->connections, sizeof *run.watched_connection)),
                      .end_ns = (int64_t)(plan->seconds * SECOND)};
    prctl(PR_SET_TIMERSLACK, 1); /* By default a sleep may run 50 us late, which would count as latency. */
    size_t connected = 0;
    while (connected < plan->connections && (run.connections[connected].client = cli_connect(cli)))
        connected++;
    if (connected == plan->connections) loop(&run);
    for (size_t c = 0; c < connected; c++) canplace_close(run.connections[c].client);
    free(run.connections);
    free(run.watched);
    free(run.watched_connection);
    return connected == plan->connections;
}
