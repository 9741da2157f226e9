/* Tasks wait in one queue. A lane takes the first that can start and those that share a world or a connection
 * with what it has, so a world waits for another only behind an earlier request of the same connection. */
#include "server/rpc/fleet_parts.h"

static struct name name_of_slot(const void *slot) { return ((const struct slot *)slot)->name; }
static void free_slot(const void *slot) { free((void *)slot); }

/* The catalog is never shared, so it is the one owner. */
const struct catalog_class slot_class = {.name = name_of_slot, .release = free_slot};

static struct slot *claim_slot(struct fleet *fleet, struct name name) {
    struct slot *slot = (struct slot *)catalog_find(&fleet->slots, &slot_class, catalog_key(name));
    if (!slot) {
        slot = name.text ? malloc(sizeof *slot + name.size) : nullptr;
        if (slot) *slot = (struct slot){.name = {memcpy(slot + 1, name.text, name.size), name.size}};
        if (!slot || !catalog_put(&fleet->slots, &slot_class, catalog_key(name), slot)) {
            free(slot);
            return nullptr;
        }
    }
    slot->claims++;
    return slot;
}

void slot_forget_if_unused(struct fleet *fleet, struct slot *slot) {
    /* Removing from a catalog that is not shared allocates nothing. */
    if (!slot->claims && !slot->loaded &&
        !catalog_remove(&fleet->slots, &slot_class, catalog_key(slot->name)))
        abort();
}

static void release_slots(struct fleet *fleet, struct task *task) {
    while (task->slot_count > 0) {
        struct slot *slot = task->slots[--task->slot_count];
        slot->claims--;
        slot_forget_if_unused(fleet, slot);
    }
}

bool queue_add(struct fleet *fleet, enum task_kind kind, struct job *job, const struct buffer *names) {
    struct fields rest = {.at = names->data, .size = names->size};
    size_t count = 0;
    for (struct fields all = rest; all.size > 0 && !all.overrun; count++) take_name(&all);
    struct task *task = names->failed ? nullptr : malloc(sizeof *task + count * sizeof(struct slot *));
    if (!task) return false;
    *task = (struct task){.kind = kind, .job = job};
    while (task->slot_count < count && (task->slots[task->slot_count] = claim_slot(fleet, take_name(&rest))))
        task->slot_count++;
    if (task->slot_count < count) {
        release_slots(fleet, task);
        free(task);
        return false;
    }
    *fleet->queue_end = task;
    fleet->queue_end = &task->next;
    return true;
}

static enum task_kind kind_of(const struct job *job) {
    const struct method *method = job->request.method;
    if (!request_is_edit(&job->request)) return method->in_world ? TASK_QUERY : TASK_SURVEY;
    return method->in_world && method != &method_table[METHOD_WORLD_DELETE] ? TASK_EDIT : TASK_REMAKE;
}

void fleet_submit(struct fleet *fleet, struct jobs jobs) {
    struct arena scratch = {};
    struct buffer names = {};
    for (struct job *job; (job = jobs_pop(&jobs));) {
        buffer_cut(&names, 0);
        bool named = job->state == JOB_BUILT; /* In the pool, since it may be too large to read on a loop. */
        if (!named) job_name_worlds(job, fleet->service, &scratch, &names);
        pthread_mutex_lock(&fleet->lock);
        if (!queue_add(fleet, kind_of(job), job, named ? &job->worlds : &names)) {
            /* No reply could keep its place in the order, so the connection ends. */
            job->reply.failed = true;
            job->next = nullptr;
            fleet->finished((struct jobs){job, job});
        }
        pthread_mutex_unlock(&fleet->lock);
    }
    pthread_cond_signal(&fleet->wake);
    buffer_deinit(&names);
    arena_deinit(&scratch);
}

static bool is_next_of_its_session(const struct task *task, const struct lane *lane) {
    const struct session *session = task->job ? task->job->session : nullptr;
    return !session || (session->passed != lane->fleet->scans && (!session->lane || session->lane == lane));
}

static bool has_its_worlds(const struct task *task, const struct lane *lane) {
    for (size_t i = 0; i < task->slot_count; i++) {
        const struct slot *slot = task->slots[i];
        if (slot->passed == lane->fleet->scans || (slot->lane && slot->lane != lane)) return false;
    }
    return true;
}

static bool fits_the_group(const struct task *task, const struct lane *lane) {
    if (!lane->tasks) return true;
    if (task->kind >= TASK_REMAKE || lane->kind >= TASK_REMAKE) return false;
    if (task->kind != lane->kind && task->kind != TASK_FOLLOW && lane->kind != TASK_FOLLOW) return false;
    return (task->job && task->job->session->lane == lane) ||
           (task->slot_count && task->slots[0]->lane == lane);
}

static void join_group(struct lane *lane, struct task *task) {
    if (!lane->tasks || task->kind != TASK_FOLLOW) lane->kind = task->kind;
    task->next = lane->tasks;
    lane->tasks = task;
    if (task->job) {
        task->job->session->lane = lane;
        jobs_push(&lane->jobs, task->job);
    }
    for (size_t i = 0; i < task->slot_count; i++) {
        struct slot *slot = task->slots[i];
        if (task->kind == TASK_FOLLOW) slot->following = false;
        else slot->used_ms = clock_ms();
        if (!slot->lane) PUT_FIELD(&lane->slots, struct slot *, slot);
        slot->lane = lane;
    }
}

bool queue_take(struct lane *lane) {
    struct fleet *fleet = lane->fleet;
    struct task **link = &fleet->queue;
    fleet->scans++;
    for (struct task *task; (task = *link);) {
        bool next = is_next_of_its_session(task, lane);
        if (next && has_its_worlds(task, lane) && fits_the_group(task, lane)) {
            *link = task->next;
            join_group(lane, task);
            continue;
        }
        if (task->job) task->job->session->passed = fleet->scans;
        /* Or busy worlds might never all be free at once. */
        for (size_t i = 0; next && task->kind == TASK_REMAKE && i < task->slot_count; i++)
            task->slots[i]->passed = fleet->scans;
        link = &task->next;
    }
    fleet->queue_end = link;
    if (lane->tasks && fleet->queue) pthread_cond_signal(&fleet->wake);
    return lane->tasks != nullptr;
}

void queue_finish(struct lane *lane) {
    for (struct task *task; (task = lane->tasks); free(task)) {
        lane->tasks = task->next;
        if (task->job) task->job->session->lane = nullptr;
        for (size_t i = 0; i < task->slot_count; i++) task->slots[i]->lane = nullptr;
        release_slots(lane->fleet, task);
    }
    if (lane->jobs.first) lane->fleet->finished(lane->jobs);
    lane->jobs = (struct jobs){};
    buffer_cut(&lane->slots, 0);
    if (lane->fleet->queue) pthread_cond_signal(&lane->fleet->wake);
}
