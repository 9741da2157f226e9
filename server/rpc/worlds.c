/* The `world.*` methods. */
#include "server/rpc/call.h"

static void reply_world(struct buffer *out, const struct world *world) {
    struct reply_map map = reply_map(out);
    reply_name(reply_key(map, "name"), world->name);
    reply_text(reply_key(map, "up"), world->up == AXIS_Y ? "y" : "z");
    reply_number(reply_key(map, "tolerance"), world->tolerance);
    reply_integer(reply_key(map, "meshes"), world->models.count);
    reply_integer(reply_key(map, "objects"), world->objects.count);
    reply_integer(reply_key(map, "zones"), zone_set_count(&world->zones));
    reply_integer(reply_key(map, "revision"), world->revision);
}

static const struct world *next_covered(struct catalog_cursor *cursor, const struct rights *rights) {
    const struct world *world;
    while ((world = catalog_next(cursor)) && rights && !rights_cover(rights, world->name)) continue;
    return world;
}

struct census census_of(const struct catalog *worlds, const struct rights *rights) {
    struct census census = {};
    struct catalog_cursor cursor;
    catalog_start(&cursor, worlds);
    for (const struct world *world; (world = next_covered(&cursor, rights)); census.worlds++) {
        census.meshes += world->models.count;
        census.objects += world->objects.count;
        census.zones += zone_set_count(&world->zones);
    }
    return census;
}

void reply_worlds(struct buffer *out, const struct catalog *worlds, const struct rights *rights) {
    struct catalog_cursor cursor;
    catalog_start(&cursor, worlds);
    reply_array(out, census_of(worlds, rights).worlds);
    for (const struct world *world; (world = next_covered(&cursor, rights));) reply_world(out, world);
}

enum status run_world_list(struct call *call, struct error *err) {
    TRY(call_need_store(call, err));
    if (!call_can_afford(call, 8 * call->worlds->count)) return call_overrun(err);
    reply_worlds(reply_key(reply_map(call->reply), "worlds"), call->worlds, &call->session->rights);
    return STATUS_OK;
}

enum status run_world_create(struct call *call, struct error *err) {
    const struct args *args = &call->args;
    struct name name = args_world(args);
    if (world_find(call->worlds, name))
        return error_set(err, STATUS_EXISTS, "world '%.*s' exists", NAME_ARGS(name));
    enum axis up = args_integer(args, ARG_UP, 0) == 0 ? AXIS_Y : AXIS_Z;
    const struct world *origin = nullptr;
    if (args->given[ARG_FROM]) TRY(call_get_world(call, args->at[ARG_FROM].name, &origin, err));
    if (origin && args->given[ARG_UP] && up != origin->up)
        return error_set(err, STATUS_BAD_REQUEST, "up: a copy keeps the up axis of '%.*s'",
                         NAME_ARGS(origin->name));
    struct world *world = origin ? world_copy(origin, name) : world_create(name, up, WORLD_TOLERANCE_DEFAULT);
    if (!world) return error_no_memory(err);
    world->tolerance = args_number(args, ARG_TOLERANCE, world->tolerance);
    if (world->revision < call->first_revision) world->revision = call->first_revision;
    reply_world(call->reply, world);
    return world_enlist(call->draft_worlds, world, err);
}

enum status run_world_delete(struct call *call, struct error *err) {
    struct name name = args_world(&call->args);
    if (name_equal(name, name_of(DEFAULT_WORLD)))
        return error_set(err, STATUS_BAD_REQUEST, "world: '" DEFAULT_WORLD "' cannot be deleted");
    if (!catalog_remove(call->draft_worlds, &world_class, catalog_key(name))) return error_no_memory(err);
    return call_reply_empty(call);
}
