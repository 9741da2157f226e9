/* What a lane does with a group. Handlers see only the group's worlds, just as the database has them. */
#include "server/base/log.h"
#include "server/rpc/fleet_parts.h"

static struct slot **slots_of(const struct lane *lane) { return (struct slot **)lane->slots.data; }

static int compare_slots(const void *a, const void *b) {
    return name_compare((*(struct slot *const *)a)->name, (*(struct slot *const *)b)->name);
}

/* Takes the group's worlds as they are in memory. */
static enum status hold_worlds(struct lane *lane, struct holdings *holdings, struct error *err) {
    struct fleet *fleet = lane->fleet;
    size_t count = lane->slots.size / sizeof(struct slot *);
    if (fleet->down) return error_set(err, STATUS_UNAVAILABLE, "the database is away");
    holdings->at = lane->slots.failed ? nullptr : calloc(count + 1, sizeof *holdings->at);
    if (!holdings->at) return error_no_memory(err);
    holdings->count = count;
    if (count) qsort(slots_of(lane), count, sizeof(struct slot *), compare_slots);
    pthread_mutex_lock(&fleet->memory);
    for (size_t i = 0; i < count; i++) {
        const struct slot *slot = slots_of(lane)[i];
        const struct world *world =
            world_find(&snapshots_newest(fleet->service->snapshots)->worlds, slot->name);
        if (world) world_class.retain(world);
        holdings->at[i] = (struct holding){.name = slot->name, .world = world, .stamp = slot->stamp};
    }
    pthread_mutex_unlock(&fleet->memory);
    return STATUS_OK;
}

static bool lacks_a_world(struct holdings holdings) {
    for (size_t i = 0; i < holdings.count; i++)
        if (!holdings.at[i].world) return true;
    return false;
}

static enum status collect_worlds(struct fleet *fleet, struct holdings holdings, struct catalog *worlds,
                                  struct error *err) {
    bool done = true;
    pthread_mutex_lock(&fleet->memory);
    for (const struct holding *at = holdings.at; done && at < holdings.at + holdings.count; at++)
        done = !at->world || catalog_put(worlds, &world_class, catalog_key(at->name), at->world);
    pthread_mutex_unlock(&fleet->memory);
    return done ? STATUS_OK : error_no_memory(err);
}

static void release_worlds(struct fleet *fleet, struct catalog *worlds) {
    pthread_mutex_lock(&fleet->memory);
    catalog_deinit(worlds, &world_class);
    pthread_mutex_unlock(&fleet->memory);
}

/* Makes the held names mean what they do in `worlds`. */
static void publish(struct lane *lane, struct holdings holdings, const struct catalog *worlds) {
    struct fleet *fleet = lane->fleet;
    pthread_mutex_lock(&fleet->memory);
    struct catalog next = catalog_share(&snapshots_newest(fleet->service->snapshots)->worlds);
    bool done = true;
    pthread_mutex_lock(&fleet->lock);
    for (size_t i = 0; done && i < holdings.count; i++) {
        struct slot *slot = slots_of(lane)[i];
        const struct world *old = world_find(&next, slot->name), *new = world_find(worlds, slot->name);
        slot->loaded = new != nullptr;
        slot->stamp = holdings.at[i].stamp;
        slot->confirmed_ms = clock_ms();
        if (old && old->queried) slot->used_ms = slot->confirmed_ms;
        if (old != new)
            done = new ? catalog_put(&next, &world_class, catalog_key(slot->name), new)
                       : catalog_remove(&next, &world_class, catalog_key(slot->name));
    }
    pthread_mutex_unlock(&fleet->lock);
    fleet_publish(fleet, done ? &next : nullptr);
    pthread_mutex_unlock(&fleet->memory);
}

static void answer(struct lane *lane, const struct catalog *worlds) {
    for (struct job *job = lane->jobs.first; job; job = job->next)
        job_answer(job, lane->fleet->service, worlds, VIEW_STORED);
}

/* Brings the worlds up to date, and answers the group if it is one of queries. */
static enum status read_worlds(struct lane *lane, struct holdings holdings, struct error *err) {
    struct catalog worlds = {};
    TRY(shared_read(&lane->shared, holdings, err));
    enum status status = collect_worlds(lane->fleet, holdings, &worlds, err);
    if (status == STATUS_OK) publish(lane, holdings, &worlds);
    if (status == STATUS_OK && lane->kind == TASK_QUERY) answer(lane, &worlds);
    release_worlds(lane->fleet, &worlds);
    return status;
}

/* A name's revisions go on growing when it gets a new world, or min_revision would accept the old one. */
static uint64_t first_revision(struct holdings holdings, const struct catalog *worlds) {
    uint64_t first = 0;
    for (const struct holding *at = holdings.at; at < holdings.at + holdings.count; at++)
        if (at->known && !world_find(worlds, at->name) && at->revision >= first) first = at->revision + 1;
    return first;
}

static enum fate edit_locked(struct lane *lane, struct holdings holdings, const struct catalog *before,
                             struct error *err) {
    struct fleet *fleet = lane->fleet;
    pthread_mutex_lock(&fleet->memory);
    struct catalog draft = catalog_share(before);
    enum status status =
        writer_apply(fleet->service, lane->jobs, before, first_revision(holdings, before), &draft, err);
    pthread_mutex_unlock(&fleet->memory);
    enum fate fate = FATE_FAILED;
    if (status == STATUS_OK) fate = shared_commit(&lane->shared, holdings, &draft, err);
    if (fate == FATE_STORED || fate == FATE_UNCHANGED)
        publish(lane, holdings, fate == FATE_STORED ? &draft : before);
    release_worlds(fleet, &draft);
    return fate;
}

static enum fate run_edits(struct lane *lane, struct holdings holdings, struct error *err) {
    bool creating = lane->kind == TASK_REMAKE && !lane->jobs.first->request.method->in_world;
    /* Loading takes long, so it is done before other daemons are locked out. */
    if ((lacks_a_world(holdings) && read_worlds(lane, holdings, err) != STATUS_OK) ||
        shared_lock(&lane->shared, holdings, creating, err) != STATUS_OK)
        return FATE_FAILED;
    struct catalog before = {};
    enum fate fate = FATE_FAILED;
    if (collect_worlds(lane->fleet, holdings, &before, err) == STATUS_OK)
        fate = edit_locked(lane, holdings, &before, err);
    shared_end(&lane->shared);
    release_worlds(lane->fleet, &before);
    return fate;
}

static enum status run_survey(struct lane *lane, struct error *err) {
    struct job *job = lane->jobs.first;
    struct catalog outlines = {};
    bool is_backup = job->request.method == &method_table[METHOD_BACKUP];
    if (is_backup) TRY(budget_check_memory(lane->fleet->service->budget, err));
    if (is_backup) buffer_deinit(&job->session->backup);
    enum status status = is_backup ? shared_backup(&lane->shared, &job->session->backup, err)
                                   : shared_list(&lane->shared, &outlines, err);
    if (status == STATUS_OK) answer(lane, &outlines);
    catalog_deinit(&outlines, &world_class);
    return status;
}

static enum fate run_held(struct lane *lane, struct holdings holdings, struct error *err) {
    if (lane->kind == TASK_EDIT || lane->kind == TASK_REMAKE) return run_edits(lane, holdings, err);
    enum status status = lane->kind == TASK_SURVEY ? run_survey(lane, err)
                         : lane->kind == TASK_TRIM ? shared_trim(&lane->shared, err)
                                                   : read_worlds(lane, holdings, err);
    return status == STATUS_OK ? FATE_UNCHANGED : FATE_FAILED;
}

static enum fate run_group(struct lane *lane, struct holdings *holdings, struct error *err) {
    if (hold_worlds(lane, holdings, err) != STATUS_OK) return FATE_FAILED;
    if (!lacks_a_world(*holdings)) return run_held(lane, *holdings, err);
    fleet_make_room(lane->fleet, 0);
    /* Deleting a world has to work at the limit too. */
    if (lane->kind != TASK_REMAKE && budget_check_memory(lane->fleet->service->budget, err) != STATUS_OK)
        return FATE_FAILED;
    enum fate fate = run_held(lane, *holdings, err);
    fleet_make_room(lane->fleet, 0);
    return fate;
}

/* An error would promise that nothing changed. Where that is not known, the connection ends with no reply. */
static void fail_group(struct lane *lane, enum fate fate, const struct error *err) {
    if (fate == FATE_UNKNOWN)
        log_at(LOG_ERROR, "a commit's outcome is unknown, so its clients are cut off: %s", err->message);
    else if (!lane->fleet->down && log_has_room()) log_at(LOG_ERROR, "%s", err->message);
    for (struct job *job = lane->jobs.first; job; job = job->next) {
        if (job->request.method == &method_table[METHOD_INFO])
            job_answer(job, lane->fleet->service, &(struct catalog){}, VIEW_NONE);
        else job_fail(job, err);
        job->reply.failed |= fate == FATE_UNKNOWN;
    }
}

static void run_and_finish(struct lane *lane) {
    struct fleet *fleet = lane->fleet;
    struct holdings holdings = {};
    struct error err;
    enum fate fate = run_group(lane, &holdings, &err);
    if (fate == FATE_FAILED || fate == FATE_UNKNOWN) fail_group(lane, fate, &err);
    struct pg_array changed = fate == FATE_STORED ? holdings_names(holdings) : (struct pg_array){};
    pthread_mutex_lock(&fleet->memory);
    for (struct job *job = lane->jobs.first; job; job = job->next) job_shed(job);
    for (size_t i = 0; i < holdings.count; i++) world_release(holdings.at[i].world);
    pthread_mutex_unlock(&fleet->memory);
    free(holdings.at);
    pthread_mutex_lock(&fleet->lock);
    queue_finish(lane);
    pthread_mutex_unlock(&fleet->lock);
    if (changed.count) shared_announce(&lane->shared, &changed);
    pg_array_deinit(&changed);
    if (lane->shared.pg.swollen) shared_close(&lane->shared);
}

void *lane_run(void *argument) {
    struct lane *lane = argument;
    struct fleet *fleet = lane->fleet;
    pthread_setname_np(pthread_self(), "lane");
    for (bool taken = true; taken;) {
        pthread_mutex_lock(&fleet->lock);
        while (!(taken = queue_take(lane)) && !fleet->stopping) pthread_cond_wait(&fleet->wake, &fleet->lock);
        pthread_mutex_unlock(&fleet->lock);
        if (taken) run_and_finish(lane);
    }
    shared_close(&lane->shared);
    buffer_deinit(&lane->slots);
    return nullptr;
}
