#include "server/net/loop.h"

#include <pthread.h>

#include "server/base/priority.h"

/* How long a client that does not take its replies can delay the end. */
enum { STOP_PATIENCE_MS = 3000 };

enum { SWEEP_MS = 1000, STUCK_S = 30 };

struct loop {
    struct hub hub; /* First, so that a hub leads to its loop. */
    pthread_t thread;
    uv_work_t first_work;
    uv_async_t bell;
    uv_timer_t patience, sweep;
    _Atomic uint64_t swept_ns;
    pthread_mutex_t lock; /* Guards the rest, and is held to ring the bell, which may otherwise be closed. */
    struct jobs finished;
    struct buffer arrivals;
    bool stop_wanted;
};

static void close_handles(struct hub *hub) {
    struct loop *loop = (struct loop *)hub;
    uv_close((uv_handle_t *)&loop->bell, nullptr);
    uv_close((uv_handle_t *)&loop->patience, nullptr);
    uv_close((uv_handle_t *)&loop->sweep, nullptr);
    uv_close((uv_handle_t *)&hub->turns, nullptr);
}

static void on_patience_over(uv_timer_t *timer) { connections_abort(timer->data); }

static void on_sweep(uv_timer_t *timer) {
    struct loop *loop = timer->data;
    loop->swept_ns = uv_hrtime();
    connections_sweep(&loop->hub);
}

static void on_bell(uv_async_t *bell) {
    struct loop *loop = bell->data;
    pthread_mutex_lock(&loop->lock);
    struct jobs finished = loop->finished;
    struct buffer arrivals = loop->arrivals;
    bool stop_wanted = loop->stop_wanted;
    loop->finished = (struct jobs){};
    loop->arrivals = (struct buffer){};
    pthread_mutex_unlock(&loop->lock);
    for (size_t i = 0; i < arrivals.size / sizeof(struct arrival); i++)
        connection_open(&loop->hub, ((struct arrival *)arrivals.data)[i]);
    buffer_deinit(&arrivals);
    connections_finish_jobs(finished);
    if (!stop_wanted || loop->hub.stopping) return;
    loop->hub.stopping = true;
    uv_timer_start(&loop->patience, on_patience_over, STOP_PATIENCE_MS, STOP_PATIENCE_MS);
    if (loop->hub.connections) connections_wind_down(&loop->hub);
    else close_handles(&loop->hub);
}

static void do_nothing(uv_work_t *) {}

static void *run(void *argument) {
    struct loop *loop = argument;
    pthread_setname_np(pthread_self(), "loop");
    priority_prompt();
    uv_run(&loop->hub.uv, UV_RUN_DEFAULT);
    return nullptr;
}

struct loop *loop_create(struct service *service, unsigned index) {
    struct loop *loop = calloc(1, sizeof *loop);
    if (!loop || uv_loop_init(&loop->hub.uv) < 0) {
        free(loop);
        return nullptr;
    }
    struct hub *hub = &loop->hub;
    hub->call.service = hub->service = service;
    hub->index = index;
    hub->emptied = close_handles;
    hub->call.scratch = &hub->scratch;
    hub->call.recent = &hub->recent;
    hub->call.reply = &hub->output;
    loop->bell.data = loop->patience.data = loop->sweep.data = hub->turns.data = loop;
    loop->swept_ns = uv_hrtime();
    pthread_mutex_init(&loop->lock, nullptr);
    if (uv_async_init(&hub->uv, &loop->bell, on_bell) == 0) {
        uv_timer_init(&hub->uv, &loop->patience);
        uv_idle_init(&hub->uv, &hub->turns);
        uv_timer_init(&hub->uv, &loop->sweep);
        uv_timer_start(&loop->sweep, on_sweep, SWEEP_MS, SWEEP_MS);
        /* libuv starts its pool at the first use, and aborts if it cannot: better now than under load. */
        uv_queue_work(&hub->uv, &loop->first_work, do_nothing, nullptr);
        if (pthread_create(&loop->thread, nullptr, run, loop) == 0) return loop;
        close_handles(hub);
        uv_run(&hub->uv, UV_RUN_DEFAULT);
    }
    loop_destroy(loop);
    return nullptr;
}

bool loop_adopt(struct loop *loop, struct arrival arrival) {
    pthread_mutex_lock(&loop->lock);
    bool taken = !loop->stop_wanted && buffer_reserve(&loop->arrivals, sizeof arrival);
    if (taken) {
        buffer_append(&loop->arrivals, &arrival, sizeof arrival);
        loop->hub.connection_count++;
        uv_async_send(&loop->bell);
    }
    pthread_mutex_unlock(&loop->lock);
    if (!taken) arrival_deinit(&arrival, loop->hub.service->budget);
    return taken;
}

size_t loop_connection_count(const struct loop *loop) { return loop->hub.connection_count; }

const struct counters *loop_counters(const struct loop *loop) { return &loop->hub.counters; }

bool loop_is_stuck(const struct loop *loop) {
    uint64_t swept_ns = loop->swept_ns;
    return (uv_hrtime() - swept_ns) / 1000000000 >= STUCK_S;
}

void loop_deliver(struct jobs jobs) {
    while (jobs.first) {
        struct hub *hub = connection_hub(jobs.first->owner);
        struct jobs own = {}, others = {};
        for (struct job *job; (job = jobs_pop(&jobs));)
            jobs_push(connection_hub(job->owner) == hub ? &own : &others, job);
        jobs = others;
        struct loop *loop = (struct loop *)hub;
        pthread_mutex_lock(&loop->lock);
        jobs_append(&loop->finished, own);
        uv_async_send(&loop->bell);
        pthread_mutex_unlock(&loop->lock);
    }
}

void loop_stop(struct loop *loop) {
    pthread_mutex_lock(&loop->lock);
    if (!loop->stop_wanted) uv_async_send(&loop->bell);
    loop->stop_wanted = true;
    pthread_mutex_unlock(&loop->lock);
}

void loop_join(struct loop *loop) { pthread_join(loop->thread, nullptr); }

void loop_destroy(struct loop *loop) {
    uv_loop_close(&loop->hub.uv);
    arena_deinit(&loop->hub.scratch);
    buffer_deinit(&loop->hub.output);
    buffer_deinit(&loop->hub.wire);
    buffer_deinit(&loop->arrivals);
    free(loop);
}
