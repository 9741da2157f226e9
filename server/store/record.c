#include "server/store/record.h"

static void encode_model(const struct world *, const void *item, struct buffer *out) {
    const struct model *model = item;
    PUT_FIELD(out, uint32_t, model->source);
    PUT_FIELD(out, uint64_t, model->asset->id);
}

static void encode_object(const struct world *, const void *item, struct buffer *out) {
    struct object_spec spec;
    object_describe(item, &spec);
    char numbers[OBJECT_NUMBERS_MAX];
    size_t size;
    PUT_FIELD(out, uint32_t, spec.source);
    PUT_FIELD(out, uint8_t, spec.layer);
    PUT_FIELD(out, uint8_t, spec.trigger);
    put_name(out, spec.model ? spec.model->name : (struct name){});
    PUT_FIELD(out, uint16_t, object_pack(&spec, numbers, &size));
    buffer_append(out, numbers, size);
}

static void encode_zone(const struct world *world, const void *item, struct buffer *out) {
    const struct zone_source *zone = &((const struct zone *)item)->source;
    PUT_FIELD(out, uint32_t, world_zone_source(world, zone->id));
    PUT_FIELD(out, uint8_t, zone->exclusive);
    PUT_FIELD(out, uint8_t, zone->has_builders);
    PUT_FIELD(out, double, zone->min);
    PUT_FIELD(out, double, zone->max);
    PUT_FIELD(out, uint32_t, zone->builder_count);
    PUT_FIELD(out, uint32_t, zone->rings.ring_count);
    for (size_t i = 0; i < zone->builder_count; i++) put_name(out, zone->builders[i]);
    size_t corner_count = 0;
    for (size_t i = 0; i < zone->rings.ring_count; i++) corner_count += zone->rings.sizes[i];
    buffer_append(out, zone->rings.sizes, zone->rings.ring_count * sizeof *zone->rings.sizes);
    buffer_append(out, zone->rings.corners, corner_count * sizeof *zone->rings.corners);
}

static void encode_source(const struct world *, const void *item, struct buffer *out) {
    const struct source *source = item;
    PUT_FIELD(out, uint32_t, source->number);
    buffer_append(out, &source->digest, sizeof source->digest);
    put_name(out, source->origin);
}

void world_encode_summary(const struct world *world, struct buffer *out) {
    PUT_FIELD(out, uint8_t, world->up == AXIS_Z);
    PUT_FIELD(out, double, world->tolerance);
    PUT_FIELD(out, uint64_t, world->revision);
    PUT_FIELD(out, uint64_t, world->models.count);
    PUT_FIELD(out, uint64_t, world->objects.count);
    PUT_FIELD(out, uint64_t, zone_set_count(&world->zones));
}

struct emitter {
    const struct world *before, *after;
    record_sink *sink;
    void *context;
    struct error *err;
    enum status status;
    struct buffer value;
    const struct model *model; /* Whose tiles are being emitted. */
};

/* Emits the bytes in `value`. */
static void emit(struct emitter *emitter, struct record record, struct asset *asset) {
    record.value = (struct fields){.at = emitter->value.data, .size = emitter->value.size};
    if (emitter->status != STATUS_OK) return;
    emitter->status = emitter->value.failed ? error_no_memory(emitter->err)
                                            : emitter->sink(emitter->context, &record, asset, emitter->err);
}

static void emit_tiles(void *context, struct terrain_rect changed) {
    struct emitter *emitter = context;
    const struct terrain *terrain = emitter->model->asset->terrain;
    for (uint32_t row = changed.row / TILE_SIDE; row * TILE_SIDE < changed.row + changed.rows; row++) {
        for (uint32_t column = changed.column / TILE_SIDE;
             column * TILE_SIDE < changed.column + changed.columns; column++) {
            uint32_t part = 1 + column + row * TILES_A_ROW;
            emitter->value.size = 0;
            terrain_encode_rect(terrain, tile_rect(terrain, part), &emitter->value);
            emit(emitter, (struct record){.kind = RECORD_MODEL, .name = emitter->model->name, .part = part},
                 nullptr);
        }
    }
}

static void add_area(void *area, struct terrain_rect rect) {
    *(size_t *)area += (size_t)rect.columns * rect.rows;
}

/* Emits a terrain's changed tiles, and returns true, if they are the smaller part of it. */
static bool emit_patches(struct emitter *emitter, const struct model *before, const struct model *after) {
    const struct terrain *old = before->asset->terrain, *new = after->asset->terrain;
    if (!old || !new || before->source != after->source || !terrain_same_layout(old, new)) return false;
    size_t changed = 0, whole = 0;
    terrain_visit_changes(old, new, add_area, &changed);
    add_area(&whole, terrain_whole(new));
    if (changed > whole / 2) return false;
    emitter->model = after;
    terrain_visit_changes(old, new, emit_tiles, emitter);
    return true;
}

typedef void encoder(const struct world *world, const void *item, struct buffer *out);

/* Whether an item would be stored just as `value` has its successor. */
static bool is_unchanged(struct emitter *emitter, encoder *encode, const void *before) {
    struct buffer *value = &emitter->value;
    size_t size = value->size;
    encode(emitter->before, before, value);
    bool same =
        !value->failed && value->size == 2 * size && memcmp(value->data, value->data + size, size) == 0;
    value->size = size;
    return same;
}

static void emit_kind(struct emitter *emitter, enum record_kind kind, const struct catalog_class *class,
                      encoder *encode, const struct catalog *old, const struct catalog *new) {
    struct catalog_diff diff;
    catalog_diff_start(&diff, class, old, new);
    for (const void *before, *after;
         emitter->status == STATUS_OK && catalog_diff_next(&diff, &before, &after);) {
        const struct model *model = kind == RECORD_MODEL ? after : nullptr;
        if (before && model && emit_patches(emitter, before, model)) continue;
        emitter->value.size = 0;
        if (after) encode(emitter->after, after, &emitter->value);
        if (before && after && is_unchanged(emitter, encode, before)) continue;
        emit(emitter, (struct record){.kind = kind, .name = class->name(after ? after : before)},
             model ? model->asset : nullptr);
    }
}

enum status records_between(const struct world *before, const struct world *after, record_sink *sink,
                            void *context, struct error *err) {
    static const struct world nothing;
    if (!before) before = &nothing;
    struct emitter emitter = {.before = before, .after = after, .sink = sink, .context = context, .err = err};
    emit_kind(&emitter, RECORD_MODEL, &model_class, encode_model, &before->models, &after->models);
    emit_kind(&emitter, RECORD_OBJECT, &object_class, encode_object, &before->objects, &after->objects);
    emit_kind(&emitter, RECORD_ZONE, &zone_class, encode_zone, &before->zones.by_id, &after->zones.by_id);
    emit_kind(&emitter, RECORD_SOURCE, &source_class, encode_source, &before->sources, &after->sources);
    buffer_deinit(&emitter.value);
    return emitter.status;
}
