/* Turns records back into a world. A backup comes from a client, so nothing in a record is trusted. */
#include <unistr.h>

#include "proto/limits.h"
#include "server/store/record.h"

static bool is_text(struct name name) {
    return name.size == 0 || !u8_check((const uint8_t *)name.text, name.size);
}
static bool is_name(struct name name) {
    return name.size > 0 && name.size <= LIMIT_NAME_BYTES && is_text(name);
}

enum status replay_start(const struct world *base, struct name name, struct fields summary,
                         struct world **out, struct error *err) {
    *out = nullptr;
    enum axis up = TAKE_FIELD(&summary, uint8_t) ? AXIS_Z : AXIS_Y;
    if (!is_name(name) || (base && base->up != up)) return malformed("a world", err);
    *out = base ? world_copy(base, name) : world_create(name, up, WORLD_TOLERANCE_DEFAULT);
    return *out ? STATUS_OK : error_no_memory(err);
}

static enum status remove_named(struct catalog *catalog, const struct catalog_class *class, struct name name,
                                struct error *err) {
    return catalog_remove(catalog, class, catalog_key(name)) ? STATUS_OK : error_no_memory(err);
}

/* Objects follow in replay_finish, since one that cannot follow may be about to go. */
static enum status set_model(struct world *world, struct name name, struct asset *asset, uint32_t source,
                             struct error *err) {
    struct model *model = model_create(name, asset, source);
    bool done = model && catalog_put(&world->models, &model_class, catalog_key(name), model);
    model_release(model);
    return done ? STATUS_OK : error_no_memory(err);
}

static enum status replay_tile(struct world *world, const struct record *record, struct error *err) {
    const struct model *model = world_find_model(world, record->name);
    if (!model || !model->asset->terrain) return malformed("a tile", err);
    struct asset *patched;
    TRY(terrain_decode_rect(model->asset, tile_rect(model->asset->terrain, record->part), record->value,
                            &patched, err));
    enum status status = set_model(world, record->name, patched, model->source, err);
    asset_release(patched);
    return status;
}

uint64_t record_asset_id(struct record record) {
    take_bytes(&record.value, sizeof(uint32_t));
    return TAKE_FIELD(&record.value, uint64_t);
}

static enum status replay_model(struct world *world, struct name name, struct fields value,
                                const struct catalog *assets, struct error *err) {
    if (value.size == 0) return remove_named(&world->models, &model_class, name, err);
    uint32_t source = TAKE_FIELD(&value, uint32_t);
    const struct asset *asset = catalog_find(assets, &asset_class, number_key(TAKE_FIELD(&value, uint64_t)));
    if (!asset || !fields_used_up(&value)) return malformed("a mesh", err);
    return set_model(world, name, (struct asset *)asset, source, err);
}

/* The indexes follow in replay_finish. */
static enum status replay_object(struct world *world, struct name id, struct fields value,
                                 struct error *err) {
    if (value.size == 0) return remove_named(&world->objects, &object_class, id, err);
    struct object_spec spec;
    spec.id = id;
    spec.source = TAKE_FIELD(&value, uint32_t);
    spec.layer = TAKE_FIELD(&value, uint8_t);
    spec.trigger = TAKE_FIELD(&value, uint8_t);
    struct name model = take_name(&value);
    spec.model = model.size ? world_find_model(world, model) : nullptr;
    uint16_t form = TAKE_FIELD(&value, uint16_t);
    if (value.overrun || spec.layer > 63 || !object_unpack(form, value.at, value.size, &spec))
        return malformed("an object", err);
    struct object *object;
    TRY(object_create(&spec, world->up, &object, err));
    bool done = catalog_put(&world->objects, &object_class, catalog_key(object_id(object)), object);
    object_release(object);
    return done ? STATUS_OK : error_no_memory(err);
}

static enum status take_zone(struct fields *value, struct arena *scratch, struct zone_source *zone,
                             struct error *err) {
    zone->exclusive = TAKE_FIELD(value, uint8_t);
    zone->has_builders = TAKE_FIELD(value, uint8_t);
    zone->min = TAKE_FIELD(value, double);
    zone->max = TAKE_FIELD(value, double);
    zone->builder_count = TAKE_FIELD(value, uint32_t);
    size_t ring_count = TAKE_FIELD(value, uint32_t), corner_count = 0;
    if (zone->builder_count + ring_count > value->size || !(zone->min <= zone->max))
        return malformed("a zone", err);
    struct name *builders = ARENA_NEW(scratch, struct name, zone->builder_count);
    uint32_t *sizes = ARENA_NEW(scratch, uint32_t, ring_count);
    struct vec2 *corners = ARENA_NEW(scratch, struct vec2, value->size / sizeof *corners);
    if (!builders || !sizes || !corners) return error_no_memory(err);
    for (size_t i = 0; i < zone->builder_count; i++)
        if (!is_name(builders[i] = take_name(value))) return malformed("a zone", err);
    for (size_t i = 0; i < ring_count; i++) corner_count += sizes[i] = TAKE_FIELD(value, uint32_t);
    if (value->overrun || corner_count > value->size || corner_count * sizeof *corners != value->size)
        return malformed("a zone", err);
    zone->builders = builders;
    zone->rings = (struct rings_source){take_copy(value, corners, value->size), sizes, ring_count};
    return STATUS_OK;
}

static enum status replay_zone(struct world *world, struct name id, struct fields value, struct error *err) {
    if (value.size == 0)
        return zone_set_find(&world->zones, id) ? world_delete_zone(world, id, err) : STATUS_OK;
    uint32_t source = TAKE_FIELD(&value, uint32_t);
    struct arena scratch = {};
    struct zone_source spec = {.id = id};
    struct zone *zone = nullptr;
    enum status status = take_zone(&value, &scratch, &spec, err);
    if (status == STATUS_OK) status = zone_create(&spec, &zone, err);
    if (status == STATUS_OK) status = world_put_zone(world, zone, source, err);
    zone_destroy(zone);
    arena_deinit(&scratch);
    return status;
}

static enum status replay_source(struct world *world, struct name name, struct fields value,
                                 struct error *err) {
    if (value.size == 0) return remove_named(&world->sources, &source_class, name, err);
    struct source source = {.name = name, .number = TAKE_FIELD(&value, uint32_t)};
    take_copy(&value, &source.digest, sizeof source.digest);
    source.origin = take_name(&value);
    if (!fields_used_up(&value) || !is_text(source.origin) || source.number == 0)
        return malformed("a source", err);
    return source_put(&world->sources, &source) ? STATUS_OK : error_no_memory(err);
}

enum status replay_record(struct world *world, const struct record *record, const struct catalog *assets,
                          struct error *err) {
    if (!is_name(record->name)) return malformed("a name", err);
    switch (record->kind) {
    case RECORD_MODEL:
        return record->part ? replay_tile(world, record, err)
                            : replay_model(world, record->name, record->value, assets, err);
    case RECORD_OBJECT: return replay_object(world, record->name, record->value, err);
    case RECORD_ZONE: return replay_zone(world, record->name, record->value, err);
    case RECORD_SOURCE: return replay_source(world, record->name, record->value, err);
    case RECORD_SUMMARY: break;
    }
    return malformed("a record", err);
}

enum status replay_finish(struct world *world, const struct world *base, struct error *err) {
    struct catalog none = {};
    TRY(world_link_objects(world, base ? &base->objects : &none, err));
    struct catalog models = catalog_share(&world->models);
    struct catalog_diff diff;
    catalog_diff_start(&diff, &model_class, base ? &base->models : &none, &models);
    enum status status = STATUS_OK;
    for (const void *before, *after; status == STATUS_OK && catalog_diff_next(&diff, &before, &after);) {
        if (after && before) status = world_refit_users(world, after, err);
        else if (before && world_first_user(world, before)) status = malformed("an object", err);
    }
    catalog_deinit(&models, &model_class);
    return status;
}

static bool take_summary(struct fields summary, struct world *outline) {
    outline->up = TAKE_FIELD(&summary, uint8_t) ? AXIS_Z : AXIS_Y;
    outline->tolerance = TAKE_FIELD(&summary, double);
    outline->revision = TAKE_FIELD(&summary, uint64_t);
    outline->models.count = TAKE_FIELD(&summary, uint64_t);
    outline->objects.count = TAKE_FIELD(&summary, uint64_t);
    outline->zones.by_id.count = TAKE_FIELD(&summary, uint64_t);
    return fields_used_up(&summary) && outline->tolerance > 0 && isfinite(outline->tolerance);
}

struct world *replay_outline(struct name name, struct fields summary) {
    struct world outline = {};
    take_summary(summary, &outline);
    return world_copy(&outline, name);
}

enum status replay_confirm(struct world *world, struct fields summary, struct error *err) {
    struct world outline = {};
    bool sound = take_summary(summary, &outline);
    world->tolerance = outline.tolerance;
    world->revision = outline.revision;
    if (sound && outline.models.count == world->models.count &&
        outline.objects.count == world->objects.count &&
        zone_set_count(&outline.zones) == zone_set_count(&world->zones))
        return STATUS_OK;
    return error_set(err, STATUS_BAD_REQUEST, "world '%.*s' is not whole", NAME_ARGS(world->name));
}
