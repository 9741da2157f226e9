/* `backup` and `restore`. */
#include <inttypes.h>

#include "server/rpc/call.h"
#include "server/store/backup.h"
#include "server/store/store.h"

enum { BACKUP_PART_BYTES = 4 << 20 };

enum status run_backup(struct call *call, struct error *err) {
    struct buffer *backup = &call->session->backup;
    uint64_t offset = args_integer(&call->args, ARG_OFFSET, 0);
    if (offset == 0) TRY(call_need_store(call, err));
    /* A fleet has written it by now. */
    if (offset == 0 && call->view == VIEW_SNAPSHOT) {
        buffer_deinit(backup);
        TRY(budget_check_memory(call->service->budget, err));
        TRY(backup_write(call->worlds, backup, err));
    }
    if (offset >= backup->size)
        return error_set(err, STATUS_BAD_REQUEST,
                         "offset: this connection holds no backup that long; start at 0");
    bool more = backup->size - offset > BACKUP_PART_BYTES;
    struct reply_map map = reply_map(call->reply);
    reply_bin(reply_key(map, "data"), backup->data + offset,
              more ? BACKUP_PART_BYTES : backup->size - offset);
    reply_integer(reply_key(map, "size"), backup->size);
    if (more) reply_integer(reply_key(map, "next"), offset + BACKUP_PART_BYTES);
    else buffer_deinit(backup);
    return STATUS_OK;
}

static void stage_assets(struct store *store, const struct catalog *worlds) {
    struct catalog_cursor cursor, models;
    catalog_start(&cursor, worlds);
    for (const struct world *world; (world = catalog_next(&cursor));) {
        catalog_start(&models, &world->models);
        /* A copy's assets are mostly those of its origin. */
        for (const struct model *model; !world->origin_serial && (model = catalog_next(&models));)
            store_stage(store, model->asset);
    }
}

enum status build_restore(struct call *call, struct error *err) {
    struct session *session = call->session;
    struct buffer *held = &session->restore;
    struct name data = call->args.at[ARG_DATA].name;
    uint64_t offset = args_integer(&call->args, ARG_OFFSET, 0);
    catalog_deinit(&session->restored, &world_class);
    if (offset == 0) buffer_deinit(held);
    if (offset != held->size)
        return error_set(err, STATUS_BAD_REQUEST, "offset: expected %zu, got %" PRIu64, held->size, offset);
    if ((offset + data.size) >> 20 >= LIMIT_HELD_MEBIBYTES)
        return error_set(err, STATUS_TOO_LARGE, "data: a backup has at most %d MiB", LIMIT_HELD_MEBIBYTES);
    buffer_append(held, data.text, data.size);
    if (!held->failed && args_flag(&call->args, ARG_MORE)) return STATUS_OK;
    enum status status =
        held->failed ? error_no_memory(err) : backup_read(held->data, held->size, &session->restored, err);
    buffer_deinit(held);
    if (call->service->store) stage_assets(call->service->store, &session->restored);
    return status;
}

/* The default world always exists, so it stands in the way only if something is in it. */
static bool is_in_the_way(const struct world *world) {
    return world && (!name_equal(world->name, name_of(DEFAULT_WORLD)) || world->models.count ||
                     world->objects.count || zone_set_count(&world->zones));
}

static enum status restore_worlds(struct call *call, const struct catalog *restored, struct error *err) {
    struct name *replaced = ARENA_NEW(call->scratch, struct name, restored->count);
    if (!replaced) return error_no_memory(err);
    size_t count = 0;
    struct catalog_cursor cursor;
    catalog_start(&cursor, restored);
    for (struct world *world; (world = (struct world *)catalog_next(&cursor));) {
        const struct world *old = world_find(call->worlds, world->name);
        if (is_in_the_way(old)) replaced[count++] = world->name;
        if (old && old->revision > 0 && old->revision >= world->revision) world->revision = old->revision + 1;
        if (!old && world->revision < call->first_revision) world->revision = call->first_revision;
    }
    if (count && !args_flag(&call->args, ARG_REPLACE))
        return error_set(err, STATUS_EXISTS,
                         "%zu of the backup's worlds exist, first '%.*s'; nothing was restored: say replace "
                         "to overwrite them",
                         count, NAME_ARGS(replaced[0]));
    struct reply_map map = reply_map(call->reply);
    reply_worlds(reply_key(map, "worlds"), restored, nullptr);
    reply_names(reply_key(map, "replaced"), replaced, count);
    catalog_start(&cursor, restored);
    for (const struct world *world; (world = catalog_next(&cursor));)
        TRY(world_enlist(call->draft_worlds, world_draft(world), err));
    return STATUS_OK;
}

enum status run_restore(struct call *call, struct error *err) {
    if (args_flag(&call->args, ARG_MORE)) return call_reply_empty(call);
    enum status status = restore_worlds(call, &call->session->restored, err);
    catalog_deinit(&call->session->restored, &world_class);
    return status;
}
