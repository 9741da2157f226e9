/* Zones from the outlines in an OBJ file, and what all readers of zones share. */
#include <stdlib.h>
#include <string.h>

#include "client/import/obj.h"
#include "client/import/zones.h"

void zones_add(struct plan *plan, const struct entry *entry, const char *name, json_t *rings,
               const json_t *properties) {
    char *path = text_format("%s%s%s", entry->name, *entry->name && *name ? "/" : "", name);
    json_t *arguments = json_pack("{soso}", "id", plan_free_name(plan->zone_ids, path), "rings", rings);
    entry_copy(arguments, properties, ZONE_KEYS);
    entry_copy(arguments, entry->json, ZONE_KEYS);
    plan_add_zone(plan, arguments);
    free(path);
}

void zones_add_corner(json_t *ring, double a, double b) {
    if (json_array_append_new(ring, json_pack("[ff]", a, b)) != 0) fail("a corner is scaled too far");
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
    edge_array edges = {};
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

/* Uses up the edge, and returns an unused one that goes on from its end, or nullptr. */
static struct edge *follow(const edge_array *edges, struct edge *edge) {
    struct edge key = {edge->to, edge->from, false};
    struct edge *next = bsearch(&key, edges->at, edges->count, sizeof key, compare_edges);
    edge->used = next->used = true;
    while (next > edges->at && point_compare(next[-1].from, key.from) == 0) next--;
    for (; next < edges->at + edges->count && point_compare(next->from, key.from) == 0; next++)
        if (!next->used) return next;
    return nullptr;
}

/* Where more than two edges meet, any way on gives the same zone under the even-odd rule. */
static json_t *trace_ring(const edge_array *edges, struct edge *edge, const struct axes *axes) {
    struct transform turn = axes_turn(axes, nullptr);
    int up = axes->world_up - 'x';
    struct point start = edge->from, normal = {};
    json_t *ring = json_array();
    for (;;) {
        struct point corner = transform_point(&turn, edge->from), end = edge->to;
        zones_add_corner(ring, corner.at[0] * axes->scale, corner.at[3 - up] * axes->scale);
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
        zones_add(plan, entry, *part->name || *entry->name ? part->name : "0", rings, nullptr);
        free(edges.at);
        if (*part->name) report_leave();
    }
    obj_deinit(&obj);
}
