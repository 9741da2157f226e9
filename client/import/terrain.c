/* A heightmap as terrain: its scale, its way round and its place. */
#include "client/import/heightmap.h"

static void flip_rows(struct heightmap *map) {
    for (size_t row = 0; row < map->rows / 2; row++) {
        float *a = map->samples + row * map->columns,
              *b = map->samples + (map->rows - 1 - row) * map->columns;
        for (size_t i = 0; i < map->columns; i++) {
            float kept = a[i];
            a[i] = b[i];
            b[i] = kept;
        }
    }
}

/* Sets the map's spacing, and returns the height of one step of a sample. */
static double read_scale(const struct entry *entry, struct heightmap *map, bool is_srtm) {
    const json_t *json = entry->json;
    int up = entry->axes.world_up - 'x';
    double step = entry_positive(json, "height_scale", 1), size[3];
    bool spaced = entry_numbers(json, "spacing", map->spacing, 2, true);
    if (entry_numbers(json, "size", size, 3, false)) {
        if (is_srtm || spaced || entry_get(json, "height_scale"))
            fail("'size' is for RAW and PNG, in place of 'spacing' and 'height_scale'");
        map->spacing[0] = size[0] / (double)(map->columns - 1);
        map->spacing[1] = size[3 - up] / (double)(map->rows - 1);
        step = size[up] / UINT16_MAX;
    } else if (!spaced && is_srtm && !map->spacing[0]) {
        fail("its name, unlike N44W072.hgt, does not tell its latitude; give 'spacing' in a world file");
    } else if (!spaced && !is_srtm) {
        map->spacing[0] = map->spacing[1] = 1;
        report_note(
            "with no 'size' or 'spacing' from a world file, its samples are 1 apart and a step is %g high",
            step);
    }
    double scale = entry_positive(json, "scale", entry->axes.scale);
    for (int i = 0; i < 2; i++) map->spacing[i] *= scale;
    if (!(map->spacing[0] > 0 && map->spacing[1] > 0 && step > 0) ||
        !isfinite(map->spacing[0] + map->spacing[1]))
        fail("'size' and 'spacing' must be more than 0");
    return step * scale;
}

void plan_read_terrain(struct plan *plan, const struct entry *entry) {
    entry_allow_keys(entry->json, "file name size spacing height_scale scale position rotation columns rows "
                                  "byte_order flip_rows holes diagonal layer");
    struct heightmap map = heightmap_read(entry);
    bool is_srtm = path_ends_with(entry->path, ".hgt");
    double step = read_scale(entry, &map, is_srtm);
    int up = entry->axes.world_up - 'x';
    /* SRTM starts in the north, which is -z when y is up, but +y when z is. */
    if (entry_flag(entry->json, "flip_rows", is_srtm && up == 2)) flip_rows(&map);

    size_t count = map.columns * map.rows;
    struct bounds bounds = BOUNDS_EMPTY;
    for (size_t i = 0; i < count; i++) {
        map.samples[i] = (float)(map.samples[i] * step);
        bounds_add(&bounds, (struct point){{0, map.samples[i], map.samples[i]}});
    }
    bounds.lo.at[3 - up] = 0;
    bounds.hi.at[0] = map.spacing[0] * (double)(map.columns - 1);
    bounds.hi.at[3 - up] = map.spacing[1] * (double)(map.rows - 1);

    json_t *name = plan_free_name(nullptr, entry->name);
    json_t *mesh = json_pack("{sosIs[ff]}", "name", name, "columns", (json_int_t)map.columns, "spacing",
                             map.spacing[0], map.spacing[1]);
    entry_copy(mesh, entry->json, "holes diagonal");
    struct bytes heights = {(char *)map.samples, count * sizeof *map.samples};
    plan_add_mesh(plan, (struct plan_mesh){.arguments = mesh, .heights = heights, .bounds = bounds});

    json_t *object = json_pack("{sOsO}", "id", name, "mesh", name);
    entry_copy(object, entry->json, "position rotation layer");
    struct transform pose = entry_pose(entry->json, false);
    plan_add_object(plan, object, &pose, bounds);
}
