#include "server/store/backup.h"

#include <xxhash.h>

#include "server/store/record.h"

[[gnu::nonstring]] static const char magic[16] = "canplace backup\n";

enum { BACKUP_VERSION = 1 };

/* Beside the kinds of record. A world's records stand between its start and its end. */
enum { ENTRY_ASSET = 64, ENTRY_WORLD_START = 65, ENTRY_WORLD_END = 66 };

/* Returns the place of the value's size, for end_entry. */
static size_t start_entry(struct buffer *out, unsigned kind, struct name name, uint32_t part) {
    PUT_FIELD(out, uint8_t, kind);
    put_name(out, name);
    PUT_FIELD(out, uint32_t, part);
    PUT_FIELD(out, uint32_t, 0);
    return out->size;
}

static void end_entry(struct buffer *out, size_t start) {
    uint32_t size = out->size - start;
    if (!out->failed) memcpy(out->data + start - sizeof size, &size, sizeof size);
}

static struct record take_entry(struct fields *file) {
    struct record entry = {.kind = TAKE_FIELD(file, uint8_t)};
    entry.name = take_name(file);
    entry.part = TAKE_FIELD(file, uint32_t);
    entry.value.size = TAKE_FIELD(file, uint32_t);
    entry.value.at = take_bytes(file, entry.value.size);
    return entry;
}

static XXH128_canonical_t checksum(const char *bytes, size_t size) {
    XXH128_canonical_t sum;
    XXH128_canonicalFromHash(&sum, XXH3_128bits(bytes, size));
    return sum;
}

static const struct catalog_class borrowed_class = {.name = no_name};

static enum status write_record(void *context, const struct record *record, struct asset *asset,
                                struct error *err) {
    struct backup_writer *writer = context;
    struct buffer *out = writer->out;
    if (asset && !catalog_find(&writer->assets, &borrowed_class, number_key(asset->id))) {
        if (!catalog_put(&writer->assets, &borrowed_class, number_key(asset->id), asset))
            return error_no_memory(err);
        size_t start = start_entry(out, ENTRY_ASSET, (struct name){}, 0);
        PUT_FIELD(out, uint64_t, asset->id);
        asset_encode(asset, out);
        end_entry(out, start);
    }
    size_t start = start_entry(out, record->kind, record->name, record->part);
    buffer_append(out, record->value.at, record->value.size);
    end_entry(out, start);
    return out->failed ? error_no_memory(err) : STATUS_OK;
}

/* A copy is written as its difference from a relative. */
enum status backup_add(struct backup_writer *writer, const struct world *world, struct error *err) {
    struct buffer *out = writer->out;
    const struct world *base = catalog_find(&writer->families, &borrowed_class, number_key(world->family));
    size_t start = start_entry(out, ENTRY_WORLD_START, world->name, 0);
    put_name(out, base ? base->name : (struct name){});
    world_encode_summary(world, out);
    end_entry(out, start);
    TRY(records_between(base, world, write_record, writer, err));
    start_entry(out, ENTRY_WORLD_END, (struct name){}, 0);
    if (!catalog_put(&writer->families, &borrowed_class, number_key(world->family), world))
        return error_no_memory(err);
    return STATUS_OK;
}

struct backup_writer backup_start(struct buffer *out) {
    buffer_append(out, magic, sizeof magic);
    PUT_FIELD(out, uint32_t, BACKUP_VERSION);
    return (struct backup_writer){.out = out};
}

enum status backup_finish(struct backup_writer *writer, enum status status, struct error *err) {
    struct buffer *out = writer->out;
    catalog_deinit(&writer->assets, &borrowed_class);
    catalog_deinit(&writer->families, &borrowed_class);
    XXH128_canonical_t sum = checksum(out->data, out->size);
    buffer_append(out, &sum, sizeof sum);
    if (out->failed) status = error_no_memory(err);
    if (status != STATUS_OK) buffer_deinit(out);
    return status;
}

enum status backup_write(const struct catalog *worlds, struct buffer *out, struct error *err) {
    struct backup_writer writer = backup_start(out);
    enum status status = STATUS_OK;
    struct catalog_cursor cursor;
    catalog_start(&cursor, worlds);
    for (const struct world *world; status == STATUS_OK && (world = catalog_next(&cursor));)
        status = backup_add(&writer, world, err);
    return backup_finish(&writer, status, err);
}

/* The asset gets a new id, since the store may know the old one as something else. */
static enum status read_asset(struct fields value, struct catalog *assets, struct error *err) {
    uint64_t id = TAKE_FIELD(&value, uint64_t);
    struct asset *asset;
    TRY(asset_decode(value, 0, &asset, err));
    bool done = catalog_put(assets, &asset_class, number_key(id), asset);
    asset_release(asset);
    return done ? STATUS_OK : error_no_memory(err);
}

static enum status read_records(struct fields *file, struct world *world, struct catalog *assets,
                                struct error *err) {
    for (unsigned last_kind = 0;;) {
        struct record entry = take_entry(file);
        unsigned kind = entry.kind;
        if (file->overrun || kind < last_kind) return malformed("a world", err);
        if (kind == ENTRY_WORLD_END) return STATUS_OK;
        TRY(kind == ENTRY_ASSET ? read_asset(entry.value, assets, err)
                                : replay_record(world, &entry, assets, err));
        if (kind != ENTRY_ASSET) last_kind = kind;
    }
}

static enum status read_world(struct fields *file, struct catalog *worlds, struct catalog *assets,
                              struct error *err) {
    struct record start = take_entry(file);
    if (file->overrun || (unsigned)start.kind != ENTRY_WORLD_START) return malformed("a world", err);
    const struct world *base = world_find(worlds, take_name(&start.value));
    struct world *world;
    TRY(replay_start(base, start.name, start.value, &world, err));
    enum status status = read_records(file, world, assets, err);
    if (status == STATUS_OK) status = replay_finish(world, base, err);
    if (status == STATUS_OK) status = replay_confirm(world, start.value, err);
    if (status == STATUS_OK) return world_enlist(worlds, world, err);
    world_release(world);
    return status;
}

enum status backup_read(const char *bytes, size_t size, struct catalog *worlds, struct error *err) {
    struct fields file = {.at = bytes, .size = size};
    const char *start = take_bytes(&file, sizeof magic);
    if (!start || memcmp(start, magic, sizeof magic) != 0)
        return error_set(err, STATUS_BAD_REQUEST, "this is not a canplace backup");
    uint32_t version = TAKE_FIELD(&file, uint32_t);
    if (version > BACKUP_VERSION)
        return error_set(err, STATUS_BAD_REQUEST,
                         "the backup has version %u, and this daemon reads up to %d: use a newer one",
                         version, BACKUP_VERSION);
    XXH128_canonical_t sum = checksum(bytes, size - sizeof sum);
    if (file.overrun || file.size < sizeof sum || memcmp(&sum, bytes + size - sizeof sum, sizeof sum) != 0)
        return error_set(err, STATUS_BAD_REQUEST, "the backup is cut short or damaged");
    file.size -= sizeof sum;
    struct catalog assets = {};
    enum status status = STATUS_OK;
    while (status == STATUS_OK && file.size > 0) status = read_world(&file, worlds, &assets, err);
    catalog_deinit(&assets, &asset_class);
    if (status != STATUS_OK) catalog_deinit(worlds, &world_class);
    return status == STATUS_BAD_REQUEST ? error_prefix(err, "the backup is damaged: ") : status;
}
