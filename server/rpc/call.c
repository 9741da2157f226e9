#include "server/rpc/call.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

const struct handlers handler_table[METHOD_COUNT] = {
    [METHOD_CHECK] = {.run = run_check},
    [METHOD_PLACE] = {.run = run_place},
    [METHOD_CONTAINS] = {.run = run_contains},
    [METHOD_OVERLAP] = {.run = run_overlap},
    [METHOD_RAYCAST] = {.run = run_raycast},
    [METHOD_LOCATE] = {.run = run_locate},
    [METHOD_IN_POLYGON] = {.run = run_in_polygon},
    [METHOD_OBJECT_PUT] = {.run = run_object_put},
    [METHOD_OBJECT_GET] = {.run = run_object_get},
    [METHOD_OBJECT_DELETE] = {.run = run_object_delete},
    [METHOD_OBJECT_LIST] = {.run = run_object_list},
    [METHOD_MESH_PUT] = {.run = run_mesh_put, .build = build_mesh_put},
    [METHOD_MESH_GET] = {.run = run_mesh_get, .slow = true},
    [METHOD_MESH_DELETE] = {.run = run_mesh_delete},
    [METHOD_MESH_LIST] = {.run = run_mesh_list},
    [METHOD_TERRAIN_PATCH] = {.run = run_terrain_patch},
    [METHOD_ZONE_PUT] = {.run = run_zone_put, .build = build_zone_put},
    [METHOD_ZONE_GET] = {.run = run_zone_get},
    [METHOD_ZONE_DELETE] = {.run = run_zone_delete},
    [METHOD_ZONE_LIST] = {.run = run_zone_list, .slow = true},
    [METHOD_BATCH] = {.run = run_batch, .build = build_batch},
    [METHOD_SOURCE_LIST] = {.run = run_source_list},
    [METHOD_WORLD_CREATE] = {.run = run_world_create},
    [METHOD_WORLD_DELETE] = {.run = run_world_delete},
    [METHOD_WORLD_LIST] = {.run = run_world_list},
    [METHOD_BACKUP] = {.run = run_backup, .slow = true},
    [METHOD_RESTORE] = {.run = run_restore, .build = build_restore, .slow = true},
    [METHOD_INFO] = {.run = run_info},
    [METHOD_AUTH] = {.run = run_auth},
};

void built_deinit(struct built *built) {
    asset_release(built->asset);
    zone_destroy(built->zone);
    *built = (struct built){};
}

void session_deinit(struct session *session) {
    rights_deinit(&session->rights);
    batch_destroy(session->batch);
    buffer_deinit(&session->backup);
    buffer_deinit(&session->restore);
    catalog_deinit(&session->restored, &world_class);
}

/* catalog_find, by way of the recent look-ups. */
static inline const void *find_recent(struct recent *recent, const struct catalog *catalog,
                                      const struct catalog_class *class, struct name name) {
    if (!recent) return catalog_find(catalog, class, catalog_key(name));
    uint64_t hash = XXH3_64bits_withSeed(name.text, name.size, (uintptr_t)catalog);
    struct recent_entry *entry = &recent->entries[hash % (sizeof recent->entries / sizeof *entry)];
    if (entry->catalog == catalog && entry->snapshot_serial == recent->snapshot_serial &&
        name_equal(entry->name, name))
        return entry->item;
    const void *item = catalog_find(catalog, class, catalog_key(name));
    if (item) *entry = (struct recent_entry){recent->snapshot_serial, catalog, class->name(item), item};
    return item;
}

enum status call_get_world(const struct call *call, struct name name, const struct world **world,
                           struct error *err) {
    *world = find_recent(call->recent, call->worlds, &world_class, name);
    return *world ? STATUS_OK : error_set(err, STATUS_NOT_FOUND, "no world '%.*s'", NAME_ARGS(name));
}

enum status call_check_world(const struct call *call, struct name world, struct error *err) {
    if (rights_cover(&call->session->rights, world)) return STATUS_OK;
    return error_set(err, STATUS_UNAUTHORIZED, "the token is not for world '%.*s'", NAME_ARGS(world));
}

static enum status read_shape(const struct call *call, const struct args *args, struct object_spec *spec,
                              struct error *err) {
    const bool *given = args->given;
    int count = given[ARG_MESH] + given[ARG_BOX] + given[ARG_SPHERE] + given[ARG_CAPSULE];
    if (count != 1)
        return error_set(err, STATUS_BAD_REQUEST, "give %s of mesh, box, sphere and capsule",
                         count ? "only one" : "one");
    spec->model = nullptr;
    if (given[ARG_MESH]) {
        struct name name = args->at[ARG_MESH].name;
        spec->model = find_recent(call->recent, &call->world->models, &model_class, name);
        if (!spec->model) TRY(world_get_model(call->world, name, &spec->model, err));
        model_shape(spec->model, &spec->shape);
    } else if (given[ARG_BOX]) {
        const double *sides = args->at[ARG_BOX].numbers.at;
        spec->shape = (struct shape){.kind = SHAPE_BOX, .size = {sides[0], sides[1], sides[2]}};
    } else if (given[ARG_SPHERE]) {
        spec->shape = (struct shape){.kind = SHAPE_SPHERE, .size = {args->at[ARG_SPHERE].number}};
    } else {
        const double *sizes = args->at[ARG_CAPSULE].numbers.at;
        spec->shape = (struct shape){.kind = SHAPE_CAPSULE, .size = {sizes[0], sizes[1]}};
    }
    return STATUS_OK;
}

static enum status read_pose(const struct args *args, struct object_spec *spec, struct error *err) {
    const bool *given = args->given;
    struct pose *pose = &spec->pose;
    pose->given = given[ARG_POSITION] * POSE_POSITION | given[ARG_ROTATION] * POSE_ROTATION |
                  given[ARG_SCALE] * POSE_SCALE;
    if (given[ARG_POSITION]) pose->position = args_point(args, ARG_POSITION);
    if (given[ARG_ROTATION]) memcpy(pose->rotation, args->at[ARG_ROTATION].numbers.at, sizeof pose->rotation);
    if (given[ARG_SCALE]) pose->scale = args_point(args, ARG_SCALE);
    spec->one_scale = given[ARG_SCALE] && args->at[ARG_SCALE].numbers.was_one;
    if (!given[ARG_MATRIX]) return STATUS_OK;
    if (pose->given)
        return error_set(err, STATUS_BAD_REQUEST, "matrix: cannot go with position, rotation or scale");
    pose->given = POSE_MATRIX;
    pose->matrix = args->at[ARG_MATRIX].matrix->linear;
    pose->position = args->at[ARG_MATRIX].matrix->shift;
    return STATUS_OK;
}

enum status call_read_spec(const struct call *call, const struct args *args, struct object_spec *spec,
                           struct error *err) {
    spec->id = args_name(args, ARG_ID);
    spec->layer = args_integer(args, ARG_LAYER, 0);
    spec->trigger = args_flag(args, ARG_TRIGGER);
    spec->source = call->source;
    TRY(read_pose(args, spec, err));
    return read_shape(call, args, spec, err);
}

static int compare_names(const void *a, const void *b) {
    return name_compare(*(const struct name *)a, *(const struct name *)b);
}

void sort_names(struct name *names, size_t count) { qsort(names, count, sizeof *names, compare_names); }

struct filter call_read_filter(struct call *call) {
    struct args *args = &call->args;
    struct filter filter = {.mask = args_integer(args, ARG_MASK, MASK_ALL),
                            .triggers = args_flag(args, ARG_TRIGGERS),
                            .steps_max = call->steps_max};
    if (args->given[ARG_IGNORE]) {
        filter.ignore = args->at[ARG_IGNORE].names.at;
        filter.ignore_count = args->at[ARG_IGNORE].names.count;
        sort_names(args->at[ARG_IGNORE].names.at, filter.ignore_count);
    }
    return filter;
}

enum status call_reply_page(struct call *call, const struct catalog *catalog,
                            const struct catalog_class *class, item_writer *write, struct error *err) {
    enum { PAGE_DEFAULT = 1000, PAGE_BYTES = 8 << 20 };
    uint64_t limit = args_integer(&call->args, ARG_LIMIT, PAGE_DEFAULT), count = 0;
    struct catalog_cursor cursor;
    catalog_seek(&cursor, catalog, class, catalog_key(args_name(&call->args, ARG_AFTER)));
    struct buffer *out = call->reply, items = {};
    const void *item, *last = nullptr;
    call->reply = &items;
    for (; (item = catalog_next(&cursor)); last = item, count++) {
        if (count == limit || count == LIMIT_PAGE_ITEMS || items.size >= PAGE_BYTES) break;
        write(call, item);
        if (!call_can_afford(call, items.size / REPLY_BYTES_PER_STEP)) break;
    }
    call->reply = out;
    if (!call_can_afford(call, items.size / REPLY_BYTES_PER_STEP)) {
        buffer_deinit(&items);
        return call_overrun(err);
    }
    struct reply_map map = reply_map(out);
    reply_array(reply_key(map, "items"), count);
    buffer_append(out, items.data, items.size);
    if (item) reply_name(reply_key(map, "next"), class->name(last));
    bool failed = items.failed;
    buffer_deinit(&items);
    return failed ? error_no_memory(err) : STATUS_OK;
}
