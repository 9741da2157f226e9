#include "server/rpc/writer.h"

#include <pthread.h>
#include <time.h>
#include <uv.h>

#include "server/base/priority.h"
#include "server/rpc/fleet.h"
#include "server/store/store.h"

/* The larger a group, the more of its edits share a page on disk and a copied node in memory. */
enum { GROUP_MAX = 16384, COLLECT_INTERVAL_NS = 20 * 1000 * 1000 };

struct writer {
    const struct service *service;
    jobs_handler *finished;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    struct jobs queue;
    bool stopping;
};

static enum status commit(const struct service *service, const struct catalog *draft, struct error *err) {
    const struct catalog *published = &snapshots_newest(service->snapshots)->worlds;
    if (draft->root == published->root) return STATUS_OK;
    struct snapshot *snapshot = snapshot_create(draft);
    if (!snapshot) return error_no_memory(err);
    enum status status = service->store ? store_commit(service->store, published, draft, err) : STATUS_OK;
    if (status == STATUS_OK) snapshots_publish(service->snapshots, snapshot);
    else snapshot_destroy(snapshot);
    return status;
}

enum status writer_apply(const struct service *service, struct jobs group, const struct catalog *published,
                         uint64_t first_revision, struct catalog *draft, struct error *err) {
    struct arena scratch = {};
    struct call call = {.service = service,
                        .scratch = &scratch,
                        .worlds = draft,
                        .draft_worlds = draft,
                        .first_revision = first_revision};
    bool sound = true;
    for (struct job *job = group.first; job && sound; job = job->next)
        sound = job_apply(job, &call, published);
    arena_deinit(&scratch);
    return sound ? STATUS_OK : error_no_memory(err);
}

void writer_cycle(const struct service *service, struct jobs group) {
    const struct catalog *published = &snapshots_newest(service->snapshots)->worlds;
    struct catalog draft = catalog_share(published);
    struct error err;
    /* Refusals fail too, since their cause may be an edit that never came to be. */
    if (writer_apply(service, group, published, 0, &draft, &err) != STATUS_OK ||
        commit(service, &draft, &err) != STATUS_OK)
        for (struct job *job = group.first; job; job = job->next) job_fail(job, &err);
    for (struct job *job = group.first; job; job = job->next) job_shed(job);
    catalog_deinit(&draft, &world_class);
}

/* A new world ends its group, so that the store has it before it is copied in turn. */
static struct jobs take_group(struct jobs *queue) {
    struct jobs group = {};
    for (int count = 0; queue->first && count < GROUP_MAX; count++) {
        jobs_push(&group, jobs_pop(queue));
        if (group.last->request.method == &method_table[METHOD_WORLD_CREATE]) break;
    }
    return group;
}

static void wait_for_work(struct writer *writer, bool collecting) {
    if (!collecting) {
        pthread_cond_wait(&writer->wake, &writer->lock);
        return;
    }
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    long nanoseconds = until.tv_nsec + COLLECT_INTERVAL_NS;
    until = (struct timespec){until.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
    pthread_cond_clockwait(&writer->wake, &writer->lock, CLOCK_MONOTONIC, &until);
}

static void *run(void *argument) {
    struct writer *writer = argument;
    pthread_setname_np(pthread_self(), "writer");
    for (bool collecting = false, done = false; !done;) {
        pthread_mutex_lock(&writer->lock);
        if (!writer->queue.first && !writer->stopping) wait_for_work(writer, collecting);
        struct jobs group = take_group(&writer->queue);
        done = writer->stopping && !group.first;
        pthread_mutex_unlock(&writer->lock);
        if (group.first) {
            priority_spare_core(uv_hrtime());
            writer_cycle(writer->service, group);
            writer->finished(group);
        }
        collecting = snapshots_collect(writer->service->snapshots);
    }
    return nullptr;
}

struct writer *writer_create(const struct service *service, jobs_handler *finished) {
    struct writer *writer = malloc(sizeof *writer);
    if (!writer) return nullptr;
    *writer = (struct writer){.service = service,
                              .finished = finished,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .wake = PTHREAD_COND_INITIALIZER};
    if (pthread_create(&writer->thread, nullptr, run, writer) == 0) return writer;
    free(writer);
    return nullptr;
}

void writer_destroy(struct writer *writer) {
    if (!writer) return;
    pthread_mutex_lock(&writer->lock);
    writer->stopping = true;
    pthread_mutex_unlock(&writer->lock);
    pthread_cond_signal(&writer->wake);
    pthread_join(writer->thread, nullptr);
    free(writer);
}

void writer_submit(const struct service *service, struct jobs jobs) {
    if (service->fleet) {
        fleet_submit(service->fleet, jobs);
        return;
    }
    struct writer *writer = service->writer;
    pthread_mutex_lock(&writer->lock);
    jobs_append(&writer->queue, jobs);
    pthread_mutex_unlock(&writer->lock);
    pthread_cond_signal(&writer->wake);
}
