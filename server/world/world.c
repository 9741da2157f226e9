#include "server/world/world.h"

#include <stdatomic.h>
#include <stdlib.h>

static struct name id_of_user(const void *item) { return object_id(item); }

static const struct catalog_class user_class = {.name = id_of_user};

/* Users are ranked by the hash of their model's name, so models that collide share a run. */
static struct catalog_key user_key(const struct model *model, struct name id) {
    return (struct catalog_key){(uint64_t)model->name_hash << 32 | catalog_key(id).rank >> 32, id};
}

static void start_users(struct catalog_cursor *cursor, const struct world *world, const struct model *model) {
    catalog_seek(cursor, &world->users, &user_class, user_key(model, (struct name){}));
}

static const struct object *next_user(struct catalog_cursor *cursor, const struct model *model) {
    for (const struct object *user;
         (user = catalog_next(cursor)) && user->model->name_hash == model->name_hash;)
        if (name_equal(user->model->name, model->name)) return user;
    return nullptr;
}

const struct object *world_first_user(const struct world *world, const struct model *model) {
    struct catalog_cursor cursor;
    start_users(&cursor, world, model);
    return next_user(&cursor, model);
}

static struct world *duplicate(const struct world *from, struct name name) {
    struct world *world = malloc(sizeof *world + name.size);
    if (!world) return nullptr;
    *world = (struct world){.up = from->up,
                            .tolerance = from->tolerance,
                            .object_index = index_share(&from->object_index),
                            .terrain_index = index_share(&from->terrain_index),
                            .zones = zone_set_share(&from->zones),
                            .models = catalog_share(&from->models),
                            .objects = catalog_share(&from->objects),
                            .sources = catalog_share(&from->sources),
                            .users = catalog_share(&from->users),
                            .zone_sources = catalog_share(&from->zone_sources),
                            .name = {name.size ? memcpy(world + 1, name.text, name.size) : "", name.size},
                            .revision = from->revision,
                            .serial = from->serial,
                            .origin_serial = from->origin_serial,
                            .family = from->family,
                            .owners = 1};
    return world;
}

struct world *world_draft(const struct world *world) { return duplicate(world, world->name); }

struct world *world_copy(const struct world *origin, struct name name) {
    static atomic_uint_fast64_t last_serial;
    struct world *world = duplicate(origin, name);
    if (!world) return nullptr;
    world->origin_serial = origin->serial;
    world->serial = ++last_serial;
    if (!world->family) world->family = world->serial;
    return world;
}

struct world *world_create(struct name name, enum axis up, double tolerance) {
    return world_copy(&(struct world){.up = up, .tolerance = tolerance}, name);
}

void world_release(const struct world *shared) {
    struct world *world = (struct world *)shared;
    if (!world || --world->owners > 0) return;
    index_deinit(&world->object_index);
    index_deinit(&world->terrain_index);
    zone_set_deinit(&world->zones);
    catalog_deinit(&world->users, &user_class);
    catalog_deinit(&world->objects, &object_class);
    catalog_deinit(&world->models, &model_class);
    catalog_deinit(&world->sources, &source_class);
    catalog_deinit(&world->zone_sources, &source_class);
    free(world);
}

enum status world_enlist(struct catalog *worlds, struct world *world, struct error *err) {
    bool done = world && catalog_put(worlds, &world_class, catalog_key(world->name), world);
    world_release(world);
    return done ? STATUS_OK : error_no_memory(err);
}

void world_swap(struct world *a, struct world *b) {
    struct world was_a = *a, was_b = *b;
    *a = was_b;
    a->name = was_a.name;
    a->owners = was_a.owners;
    *b = was_a;
    b->name = was_b.name;
    b->owners = was_b.owners;
}

static struct name name_of_item(const void *item) { return ((const struct world *)item)->name; }
static void retain_item(const void *item) { ((struct world *)item)->owners++; }
static void release_item(const void *item) { world_release(item); }

const struct catalog_class world_class = {name_of_item, retain_item, release_item};

static enum status not_found(const struct world *world, const char *kind, struct name name,
                             struct error *err) {
    return error_set(err, STATUS_NOT_FOUND, "no %s '%.*s' in world '%.*s'", kind, NAME_ARGS(name),
                     NAME_ARGS(world->name));
}

enum status world_get_model(const struct world *world, struct name name, const struct model **model,
                            struct error *err) {
    *model = world_find_model(world, name);
    return *model ? STATUS_OK : not_found(world, "mesh", name, err);
}

enum status world_get_object(const struct world *world, struct name id, const struct object **object,
                             struct error *err) {
    *object = world_find_object(world, id);
    return *object ? STATUS_OK : not_found(world, "object", id, err);
}

enum status world_get_zone(const struct world *world, struct name id, const struct zone **zone,
                           struct error *err) {
    *zone = zone_set_find(&world->zones, id);
    return *zone ? STATUS_OK : not_found(world, "zone", id, err);
}

static enum status count_edit(struct world *world, bool had_memory, struct error *err) {
    world->revision++;
    return had_memory ? STATUS_OK : error_no_memory(err);
}

static bool is_terrain(const struct object *object) { return object->body.kind == BODY_TERRAIN; }

static struct index *index_for(struct world *world, const struct object *object) {
    return is_terrain(object) ? &world->terrain_index : &world->object_index;
}

static const struct index_class *class_for(const struct object *object) {
    return is_terrain(object) ? &terrain_index_class : &object_index_class;
}

/* Takes an object out of the structures that borrow it. */
static bool unlink_object(struct world *world, const struct object *object) {
    return index_remove(index_for(world, object), class_for(object), object) &&
           (!object->model ||
            catalog_remove(&world->users, &user_class, user_key(object->model, object_id(object))));
}

static bool note_user(struct world *world, const struct object *object) {
    return !object->model ||
           catalog_put(&world->users, &user_class, user_key(object->model, object_id(object)), object);
}

enum status world_link_objects(struct world *world, const struct catalog *linked, struct error *err) {
    struct arena scratch = {};
    struct list solids = {}, terrains = {};
    struct catalog_diff diff;
    catalog_diff_start(&diff, &object_class, linked, &world->objects);
    bool done = true;
    for (const void *old, *new; done && catalog_diff_next(&diff, &old, &new);)
        done = (!old || unlink_object(world, old)) &&
               (!new || list_push(is_terrain(new) ? &terrains : &solids, &scratch, new));
    done = done && index_insert_all(&world->object_index, &object_index_class, &solids) &&
           index_insert_all(&world->terrain_index, &terrain_index_class, &terrains);
    /* After the index, so as to reuse its scratch memory. */
    for (size_t i = 0; done && i < solids.count; i++) done = note_user(world, solids.at[i]);
    for (size_t i = 0; done && i < terrains.count; i++) done = note_user(world, terrains.at[i]);
    arena_deinit(&scratch);
    return done ? STATUS_OK : error_no_memory(err);
}

enum status world_adopt_object(struct world *world, const struct object *object, struct error *err) {
    struct name id = object_id(object);
    const struct object *old = world_find_object(world, id);
    bool done = (!old || unlink_object(world, old)) &&
                catalog_put(&world->objects, &object_class, catalog_key(id), object) &&
                index_insert(index_for(world, object), class_for(object), object) && note_user(world, object);
    return count_edit(world, done, err);
}

enum status world_put_object(struct world *world, const struct object_spec *spec, struct error *err) {
    struct object *object;
    TRY(object_create(spec, world->up, &object, err));
    enum status status = world_adopt_object(world, object, err);
    object_release(object);
    return status;
}

enum status world_delete_object(struct world *world, struct name id, struct error *err) {
    const struct object *object;
    TRY(world_get_object(world, id, &object, err));
    bool done =
        unlink_object(world, object) && catalog_remove(&world->objects, &object_class, catalog_key(id));
    return count_edit(world, done, err);
}

enum status world_refit_users(struct world *world, const struct model *model, struct error *err) {
    if (!world_first_user(world, model)) return STATUS_OK;
    struct world *before = world_draft(world);
    if (!before) return error_no_memory(err);
    struct catalog_cursor cursor;
    start_users(&cursor, before, model);
    enum status status = STATUS_OK;
    for (const struct object *user; status == STATUS_OK && (user = next_user(&cursor, model));) {
        if (user->model->asset == model->asset) continue;
        struct object_spec spec;
        object_describe(user, &spec);
        spec.model = model;
        model_shape(model, &spec.shape);
        status = world_put_object(world, &spec, err);
        if (status != STATUS_OK) error_prefix(err, "object '%.*s' uses this mesh: ", NAME_ARGS(spec.id));
    }
    if (status != STATUS_OK) world_swap(world, before);
    world_release(before);
    return status;
}

enum status world_put_model(struct world *world, struct name name, struct asset *asset, uint32_t source,
                            struct error *err) {
    const struct model *old = world_find_model(world, name);
    if (old && old->asset == asset && old->source == source) return STATUS_OK;
    struct model *model = model_create(name, asset, source);
    if (!model) return error_no_memory(err);
    enum status status = world_refit_users(world, model, err);
    if (status == STATUS_OK)
        status = count_edit(world, catalog_put(&world->models, &model_class, catalog_key(model->name), model),
                            err);
    model_release(model);
    return status;
}

enum status world_put_mesh(struct world *world, struct name name, const struct mesh_upload *upload,
                           struct error *err) {
    struct mesh_source source;
    struct asset *asset;
    TRY(mesh_source_init(&source, upload, err));
    TRY(asset_of_mesh(&source, 0, &asset, err));
    enum status status = world_put_model(world, name, asset, 0, err);
    asset_release(asset);
    return status;
}

enum status world_delete_model(struct world *world, struct name name, struct error *err) {
    const struct model *model;
    TRY(world_get_model(world, name, &model, err));
    const struct object *user = world_first_user(world, model);
    if (user)
        return error_set(err, STATUS_IN_USE, "mesh '%.*s' is in use by object '%.*s'", NAME_ARGS(name),
                         NAME_ARGS(object_id(user)));
    return count_edit(world, catalog_remove(&world->models, &model_class, catalog_key(name)), err);
}

static bool mark_zone(struct world *world, struct name id, uint32_t source) {
    return source ? source_put(&world->zone_sources, &(struct source){.name = id, .number = source})
                  : catalog_remove(&world->zone_sources, &source_class, catalog_key(id));
}

enum status world_put_zone(struct world *world, const struct zone *zone, uint32_t source, struct error *err) {
    return count_edit(world, mark_zone(world, zone->source.id, source) && zone_set_put(&world->zones, zone),
                      err);
}

enum status world_delete_zone(struct world *world, struct name id, struct error *err) {
    const struct zone *zone;
    TRY(world_get_zone(world, id, &zone, err));
    return count_edit(world, mark_zone(world, zone->source.id, 0) && zone_set_delete(&world->zones, id), err);
}

uint32_t world_zone_source(const struct world *world, struct name id) {
    const struct source *mark = source_find(&world->zone_sources, id);
    return mark ? mark->number : 0;
}

/* `before` is a version of `world` that stays as it is. */
static enum status clear_source(struct world *world, const struct world *before, uint32_t source,
                                struct error *err) {
    struct catalog_cursor cursor;
    catalog_start(&cursor, &before->objects);
    for (const struct object *object; (object = catalog_next(&cursor));)
        if (object->source == source) TRY(world_delete_object(world, object_id(object), err));
    catalog_start(&cursor, &before->zone_sources);
    for (const struct source *mark; (mark = catalog_next(&cursor));)
        if (mark->number == source) TRY(world_delete_zone(world, mark->name, err));
    catalog_start(&cursor, &before->models);
    for (const struct model *model; (model = catalog_next(&cursor));)
        if (model->source == source && !world_first_user(world, model))
            TRY(world_delete_model(world, model->name, err));
    return STATUS_OK;
}

enum status world_clear_source(struct world *world, uint32_t source, struct error *err) {
    struct world *before = world_draft(world);
    if (!before) return error_no_memory(err);
    enum status status = clear_source(world, before, source, err);
    world_release(before);
    return status;
}
