/* Zones from GeoJSON. */
#include <stdlib.h>
#include <string.h>

#include "client/import/region.h"
#include "client/import/zones.h"

struct geojson {
    struct plan *plan;
    const struct entry *entry;
    double scale[2], offset[2];
    size_t zones, skipped;
};

static bool has_type(const json_t *json, const char *type) {
    const char *text = json_string_value(json_object_get(json, "type"));
    return text && strcasecmp(text, type) == 0;
}

static const json_t *list_at(const json_t *json, const char *key) {
    if (!json_is_array(json_object_get(json, key))) fail("'%s' must be a list", key);
    return json_object_get(json, key);
}

static void add_polygon(const struct geojson *reader, json_t *rings, const json_t *polygon) {
    if (!json_is_array(polygon)) fail("a polygon's coordinates must be a list of rings");
    size_t i, k;
    const json_t *source, *corner;
    json_array_foreach(polygon, i, source) {
        if (json_array_size(source) < 3) fail("ring %zu must be a list of three corners or more", i);
        json_t *ring = json_array();
        json_array_foreach(source, k, corner) {
            const json_t *a = json_array_get(corner, 0), *b = json_array_get(corner, 1);
            if (!json_is_number(a) || !json_is_number(b))
                fail("corner %zu of ring %zu must be two numbers", k, i);
            zones_add_corner(ring, json_number_value(a) * reader->scale[0] + reader->offset[0],
                             json_number_value(b) * reader->scale[1] + reader->offset[1]);
        }
        json_array_append_new(rings, ring);
    }
}

/* Adds to `zones` a list of rings for all the parts together, and one for each that would cancel an earlier
 * part. */
static void add_parts(const struct geojson *reader, json_t *zones, const json_t *polygons) {
    size_t count = json_array_size(polygons);
    struct region *parts = allocate(count + 1, sizeof *parts);
    json_array_append_new(zones, json_array());
    for (size_t i = 0; i < count; i++) {
        json_t *rings = json_array();
        add_polygon(reader, rings, json_array_get(polygons, i));
        parts[i] = region_of(rings);
        bool overlaps = false;
        for (size_t k = 0; k < i && !overlaps; k++) overlaps = regions_overlap(&parts[i], &parts[k]);
        if (overlaps) json_array_append(zones, rings);
        else json_array_extend(json_array_get(zones, 0), rings);
        json_decref(rings);
    }
    for (size_t i = 0; i < count; i++) region_deinit(&parts[i]);
    free(parts);
}

static void add_geometry(const struct geojson *reader, json_t *zones, const json_t *geometry) {
    if (has_type(geometry, "Polygon")) {
        json_array_append_new(zones, json_array());
        add_polygon(reader, json_array_get(zones, 0), list_at(geometry, "coordinates"));
    } else if (has_type(geometry, "MultiPolygon")) {
        add_parts(reader, zones, list_at(geometry, "coordinates"));
    } else if (!json_is_null(geometry)) {
        if (entry_choice(geometry, "type",
                         "Point MultiPoint LineString MultiLineString Polygon MultiPolygon") == NONE)
            fail("has no geometry with a 'type'");
    }
}

static char *spell(const json_t *value) {
    if (json_is_number(value)) return text_format("%.17g", json_number_value(value));
    return json_string_length(value) ? text_format("%s", json_string_value(value)) : nullptr;
}

/* nullptr if the feature has no name. */
static char *feature_name(const struct entry *entry, const json_t *feature) {
    const json_t *properties = json_object_get(feature, "properties");
    const char *chosen = entry_text(entry->json, "id_property", nullptr);
    char *name = spell(chosen ? json_object_get(properties, chosen) : json_object_get(feature, "id"));
    if (chosen && !name) fail("has no property '%s'", chosen);
    static const char *const usual[] = {"id", "ID", "Id", "name", "NAME", "Name"};
    for (size_t i = 0; !name && i < sizeof usual / sizeof *usual; i++)
        name = spell(json_object_get(properties, usual[i]));
    return name;
}

/* The members of a collection may overlap, and in one zone they would cancel there. */
static void read_geometry(struct geojson *reader, const json_t *feature, const json_t *geometry,
                          const char *fallback) {
    if (has_type(geometry, "GeometryCollection")) {
        size_t i;
        const json_t *item;
        json_array_foreach(list_at(geometry, "geometries"), i, item)
            read_geometry(reader, feature, item, fallback);
        return;
    }
    size_t i;
    json_t *zones = json_array(), *rings;
    add_geometry(reader, zones, geometry);
    json_array_foreach(zones, i, rings) {
        if (!json_array_size(rings)) continue;
        char *name = feature_name(reader->entry, feature);
        zones_add(reader->plan, reader->entry, name ? name : fallback, json_incref(rings),
                  json_object_get(feature, "properties"));
        reader->zones++;
        free(name);
    }
    json_decref(zones);
}

/* `fallback` names a feature that has no name. */
static void read_feature(struct geojson *reader, const json_t *feature, const char *fallback) {
    size_t before = reader->zones;
    read_geometry(reader, feature,
                  has_type(feature, "Feature") ? json_object_get(feature, "geometry") : feature, fallback);
    reader->skipped += reader->zones == before;
}

void plan_read_geojson(struct plan *plan, const struct entry *entry, const json_t *document) {
    entry_allow_keys(entry->json, "file name id_property scale offset " ZONE_KEYS);
    struct geojson reader = {plan, entry, .scale = {1, 1}};
    entry_numbers(entry->json, "scale", reader.scale, 2, true);
    entry_numbers(entry->json, "offset", reader.offset, 2, false);
    if (!reader.scale[0] || !reader.scale[1]) fail("'scale' must not be zero");
    if (has_type(document, "FeatureCollection")) {
        size_t i;
        const json_t *feature;
        json_array_foreach(list_at(document, "features"), i, feature) {
            char *number = text_format("%zu", i);
            report_enter("features[%zu]", i);
            read_feature(&reader, feature, number);
            report_leave();
            free(number);
        }
    } else {
        read_feature(&reader, document, *entry->name ? "" : "0");
    }
    if (!reader.zones) fail("has no polygon");
    if (reader.skipped) report_note("features left out because they are not polygons: %zu", reader.skipped);
}
