/* The world file. docs/importing.md gives its format. */
#include <stdlib.h>
#include <string.h>

#include "client/import/entry.h"

/* The protocol takes an unsigned integer for its digits. */
static void spell_out(json_t *json, const char *key) {
    const json_t *value = json_object_get(json, key);
    if (json_is_integer(value) && json_integer_value(value) >= 0)
        json_object_set_new(json, key, json_sprintf("%lld", json_integer_value(value)));
}

/* The box of a primitive. A mesh from elsewhere counts as a point. */
static struct bounds primitive_extent(const struct entry *entry) {
    double radius = entry_number(entry->json, "sphere", 0), capsule[2];
    double size[3] = {2 * radius, 2 * radius, 2 * radius};
    entry_numbers(entry->json, "box", size, 3, false);
    if (entry_numbers(entry->json, "capsule", capsule, 2, false))
        for (int i = 0; i < 3; i++) size[i] = 'x' + i == entry->axes.world_up ? capsule[1] : 2 * capsule[0];
    return (struct bounds){{{-size[0] / 2, -size[1] / 2, -size[2] / 2}},
                           {{size[0] / 2, size[1] / 2, size[2] / 2}}};
}

static void read_object(struct plan *plan, const struct entry *entry) {
    entry_allow_keys(entry->json, "id mesh box sphere capsule position rotation scale matrix layer trigger");
    spell_out(entry->json, "id");
    spell_out(entry->json, "mesh");
    if (!entry_text(entry->json, "id", nullptr)) fail("'id' is missing");
    struct transform pose = entry_pose(entry->json, true);
    plan_add_object(plan, json_incref(entry->json), &pose, primitive_extent(entry));
}

static void read_zones(struct plan *plan, const struct entry *entry) {
    if (!entry->path) {
        entry_allow_keys(entry->json, "id rings min max builders exclusive file");
        spell_out(entry->json, "id");
        if (!entry_text(entry->json, "id", nullptr)) fail("'id' or 'file' is missing");
        plan_add_zone(plan, json_incref(entry->json));
    } else if (path_ends_with(entry->path, ".obj")) {
        plan_read_obj_zones(plan, entry);
    } else {
        json_t *document = json_parse(file_read(entry->path), 0);
        plan_read_geojson(plan, entry, document);
        json_decref(document);
    }
}

/* In the order of reading, so that objects find their meshes. */
static const struct section {
    const char *key;
    void (*read)(struct plan *plan, const struct entry *entry);
    enum { FILE_NEEDED, FILE_ALLOWED, FILE_NONE } file;
} sections[] = {
    {"meshes", plan_read_pieces, FILE_NEEDED},   {"levels", plan_read_level, FILE_NEEDED},
    {"terrain", plan_read_terrain, FILE_NEEDED}, {"objects", read_object, FILE_NONE},
    {"zones", read_zones, FILE_ALLOWED},
};

/* The world file's name and then the path, less any "./", in one spelling for every system. */
static char *default_name(const struct entry *world, const char *file) {
    while (file[0] == '.' && file[1] && strchr("/\\", file[1])) file += 2;
    char *name = text_format("%s/%s", world->name, *file == '/' ? path_base(file) : file);
    for (char *c = name; (c = strchr(c, '\\'));) *c = '/';
    return name;
}

static void read_entry(struct plan *plan, const struct entry *world, const struct section *section,
                       json_t *item) {
    bool is_path = json_is_string(item) && section->file != FILE_NONE;
    if (!is_path && !json_is_object(item))
        fail(section->file == FILE_NONE ? "must be a map" : "must be a path or a map");
    struct entry entry = {.json = is_path ? json_pack("{sO}", "file", item) : json_incref(item),
                          .axes = world->axes};
    const char *file = section->file == FILE_NONE ? nullptr : entry_text(entry.json, "file", nullptr);
    if (file ? !*file : section->file == FILE_NEEDED) fail("'file' is missing");
    char *path = file ? path_beside(world->path, file) : nullptr,
         *name = file ? default_name(world, file) : nullptr;
    entry.path = path;
    entry.name = entry_text(entry.json, "name", name);
    if (file) report_enter("%s", file);
    section->read(plan, &entry);
    if (file) report_leave();
    json_decref(entry.json);
    free(name);
    free(path);
}

void plan_read_world(struct plan *plan, const struct entry *entry, json_t *document) {
    if (!json_is_object(document)) fail("is not a world file or GeoJSON: it must hold a map");
    entry_allow_keys(document, "meshes levels terrain objects zones scale up mirror");
    struct entry world = *entry;
    world.axes = entry_axes(entry->json, entry_axes(document, entry->axes));
    for (const struct section *section = sections; section < sections + sizeof sections / sizeof *sections;
         section++) {
        json_t *items = entry_get(document, section->key);
        size_t count = json_is_array(items) ? json_array_size(items) : items != nullptr;
        for (size_t i = 0; i < count; i++) {
            if (json_is_array(items)) report_enter("%s[%zu]", section->key, i);
            else report_enter("%s", section->key);
            read_entry(plan, &world, section, json_is_array(items) ? json_array_get(items, i) : items);
            report_leave();
        }
    }
}
