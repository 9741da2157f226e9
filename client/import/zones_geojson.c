/* Zones from GeoJSON. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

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

/* One polygon of a MultiPolygon. */
struct part {
    json_t *rings;
    double lo[2], hi[2];
};

static double coordinate(const json_t *ring, size_t corner, int axis) {
    return json_real_value(json_array_get(json_array_get(ring, corner % json_array_size(ring)), axis));
}

static struct part read_part(const struct geojson *reader, const json_t *polygon) {
    struct part part = {json_array(), {INFINITY, INFINITY}, {-INFINITY, -INFINITY}};
    add_polygon(reader, part.rings, polygon);
    const json_t *outline = json_array_get(part.rings, 0);
    for (size_t i = 0; i < 2 * json_array_size(outline); i++) {
        double value = coordinate(outline, i / 2, (int)i % 2);
        part.lo[i % 2] = fmin(part.lo[i % 2], value), part.hi[i % 2] = fmax(part.hi[i % 2], value);
    }
    return part;
}

static bool part_holds(const struct part *part, double x, double y) {
    if (x < part->lo[0] || x > part->hi[0] || y < part->lo[1] || y > part->hi[1]) return false;
    bool inside = false;
    size_t i;
    const json_t *ring;
    json_array_foreach(part->rings, i, ring) {
        for (size_t k = 0; k < json_array_size(ring); k++) {
            double from = coordinate(ring, k, 1), to = coordinate(ring, k + 1, 1);
            if ((from > y) != (to > y))
                inside ^= x < coordinate(ring, k, 0) + (coordinate(ring, k + 1, 0) - coordinate(ring, k, 0)) *
                                                           (y - from) / (to - from);
        }
    }
    return inside;
}

/* Looks on both sides of the outline, at points spread along it, for one that both parts hold. */
static bool reaches_into(const struct part *part, const struct part *other) {
    enum { LOOKS = 24 };
    const json_t *outline = json_array_get(part->rings, 0);
    for (int look = 0; outline && look < LOOKS; look++) {
        double place = (look + 0.37) * (double)json_array_size(outline) / LOOKS,
               side = look % 2 ? 1e-6 : -1e-6;
        size_t corner = (size_t)place;
        double x = coordinate(outline, corner, 0), y = coordinate(outline, corner, 1),
               share = place - (double)corner;
        double dx = coordinate(outline, corner + 1, 0) - x, dy = coordinate(outline, corner + 1, 1) - y;
        x += share * dx - side * dy, y += share * dy + side * dx;
        if (part_holds(other, x, y) && part_holds(part, x, y)) return true;
    }
    return false;
}

/* Adds to `zones` a list of rings for all the parts together, and one for each that would cancel an earlier
 * part. */
static void add_parts(const struct geojson *reader, json_t *zones, const json_t *polygons) {
    size_t count = json_array_size(polygons);
    struct part *parts = allocate(count + 1, sizeof *parts);
    json_array_append_new(zones, json_array());
    for (size_t i = 0; i < count; i++) {
        const struct part *part = &parts[i];
        parts[i] = read_part(reader, json_array_get(polygons, i));
        bool overlaps = false;
        for (const struct part *other = parts; other < part && !overlaps; other++)
            overlaps = other->lo[0] < part->hi[0] && part->lo[0] < other->hi[0] &&
                       other->lo[1] < part->hi[1] && part->lo[1] < other->hi[1] &&
                       (reaches_into(part, other) || reaches_into(other, part));
        if (overlaps) json_array_append(zones, part->rings);
        else json_array_extend(json_array_get(zones, 0), part->rings);
    }
    for (size_t i = 0; i < count; i++) json_decref(parts[i].rings);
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
