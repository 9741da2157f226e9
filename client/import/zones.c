/* Zones from GeoJSON, and from the outlines in an OBJ file. */
#include <stdlib.h>
#include <string.h>

#include "client/import/entry.h"
#include "client/import/obj.h"

#define ZONE_KEYS "min max builders exclusive"

/* The entry's own settings win over `properties`, which may be NULL. Takes over `rings`. */
static void add_zone(struct plan *plan, const struct entry *entry, const char *name, json_t *rings,
                     const json_t *properties) {
    char *path = text_format("%s%s%s", entry->name, *entry->name && *name ? "/" : "", name);
    json_t *arguments = json_pack("{soso}", "id", plan_free_name(plan->zone_ids, path), "rings", rings);
    entry_copy(arguments, properties, ZONE_KEYS);
    entry_copy(arguments, entry->json, ZONE_KEYS);
    plan_add_zone(plan, arguments);
    free(path);
}

static void add_corner(json_t *ring, double a, double b) {
    if (json_array_append_new(ring, json_pack("[ff]", a, b)) != 0) fail("a corner is scaled too far");
}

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
            add_corner(ring, json_number_value(a) * reader->scale[0] + reader->offset[0],
                       json_number_value(b) * reader->scale[1] + reader->offset[1]);
        }
        json_array_append_new(rings, ring);
    }
}

static void add_geometry(const struct geojson *reader, json_t *rings, const json_t *geometry) {
    size_t i;
    const json_t *item;
    if (has_type(geometry, "Polygon")) {
        add_polygon(reader, rings, list_at(geometry, "coordinates"));
    } else if (has_type(geometry, "MultiPolygon")) {
        json_array_foreach(list_at(geometry, "coordinates"), i, item) add_polygon(reader, rings, item);
    } else if (!json_is_null(geometry)) {
        if (entry_choice(geometry, "type",
                         "Point MultiPoint LineString MultiLineString Polygon MultiPolygon") == NONE)
            fail("has no geometry with a 'type'");
    }
}

static char *spell(const json_t *value) {
    if (json_is_number(value)) return text_format("%.17g", json_number_value(value));
    return json_string_length(value) ? text_format("%s", json_string_value(value)) : NULL;
}

/* NULL if the feature has no name. */
static char *feature_name(const struct entry *entry, const json_t *feature) {
    const json_t *properties = json_object_get(feature, "properties");
    const char *chosen = entry_text(entry->json, "id_property", NULL);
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
    json_t *rings = json_array();
    add_geometry(reader, rings, geometry);
    if (!json_array_size(rings)) {
        json_decref(rings);
        return;
    }
    char *name = feature_name(reader->entry, feature);
    add_zone(reader->plan, reader->entry, name ? name : fallback, rings,
             json_object_get(feature, "properties"));
    reader->zones++;
    free(name);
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

/* An edge, seen from one of its ends. */
struct edge {
    struct point from, to;
    bool used;
};

typedef ARRAY(struct edge) edge_array;

static int compare_edges(const void *left, const void *right) {
    const struct edge *a = left, *b = right;
    int order = point_compare(a->from, b->from);
    return order ? order : point_compare(a->to, b->to);
}

/* The part's edges in both directions, sorted. One that two faces share is no part of the outline. */
static edge_array list_outline(const struct obj *obj, const struct obj_part *part) {
    edge_array edges = {0};
    for (size_t i = 0; i < part->line_ends.count; i++) {
        struct edge edge = {obj->vertices.at[part->line_ends.at[i]],
                            obj->vertices.at[part->line_ends.at[i ^ 1]], false};
        if (point_compare(edge.from, edge.to)) *ARRAY_ADD(edges) = edge;
    }
    if (edges.count) qsort(edges.at, edges.count, sizeof *edges.at, compare_edges);
    size_t kept = 0;
    for (size_t i = 0; i < edges.count; i++) {
        if (kept && compare_edges(&edges.at[kept - 1], &edges.at[i]) == 0) kept--;
        else edges.at[kept++] = edges.at[i];
    }
    edges.count = kept;
    return edges;
}

/* Uses up the edge, and returns an unused one that goes on from its end, or NULL. */
static struct edge *follow(const edge_array *edges, struct edge *edge) {
    struct edge key = {edge->to, edge->from, false};
    struct edge *next = bsearch(&key, edges->at, edges->count, sizeof key, compare_edges);
    edge->used = next->used = true;
    while (next > edges->at && point_compare(next[-1].from, key.from) == 0) next--;
    for (; next < edges->at + edges->count && point_compare(next->from, key.from) == 0; next++)
        if (!next->used) return next;
    return NULL;
}

/* Where more than two edges meet, any way on gives the same zone under the even-odd rule. */
static json_t *trace_ring(const edge_array *edges, struct edge *edge, const struct axes *axes) {
    struct transform turn = axes_turn(axes, NULL);
    int up = axes->world_up - 'x';
    struct point start = edge->from, normal = {0};
    json_t *ring = json_array();
    for (;;) {
        struct point corner = transform_point(&turn, edge->from), end = edge->to;
        add_corner(ring, corner.at[0] * axes->scale, corner.at[3 - up] * axes->scale);
        struct point part = point_cross(point_sub(edge->from, start), point_sub(end, start));
        for (int i = 0; i < 3; i++) normal.at[i] += part.at[i];
        edge = follow(edges, edge);
        if (point_compare(end, start) == 0) break;
        if (!edge)
            fail("the outline is not closed: it has a loose end at (%g, %g, %g)", end.at[0], end.at[1],
                 end.at[2]);
    }
    normal = transform_point(&turn, normal);
    if (4 * normal.at[up] * normal.at[up] < point_dot(normal, normal))
        fail("the outline stands upright; say which axis is up in this file");
    return ring;
}

void plan_read_obj_zones(struct plan *plan, const struct entry *entry) {
    entry_allow_keys(entry->json, "file name scale up mirror " ZONE_KEYS);
    struct axes axes = entry_axes(entry->json, entry->axes);
    struct obj obj;
    obj_read(&obj, entry->path, true);
    if (!obj.parts.count) fail("has no face or edge");
    for (const struct obj_part *part = obj.parts.at; part < obj.parts.at + obj.parts.count; part++) {
        if (*part->name) report_enter("%s", part->name);
        edge_array edges = list_outline(&obj, part);
        if (!edges.count) fail("has no outline: a zone is a flat face or a loop of edges, not a solid");
        json_t *rings = json_array();
        for (size_t i = 0; i < edges.count; i++)
            if (!edges.at[i].used) json_array_append_new(rings, trace_ring(&edges, &edges.at[i], &axes));
        add_zone(plan, entry, *part->name || *entry->name ? part->name : "0", rings, NULL);
        free(edges.at);
        if (*part->name) report_leave();
    }
    obj_deinit(&obj);
}
