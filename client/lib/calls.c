/* calls.c: the fields of each public struct, and the typed calls that use them. */
#include "client/lib/client.h"

#include <string.h>

/* clang-format off */
#define MEMBER(s, member) ((struct canplace_##s *)0)->member
#define FIELD(s, member, ...) {#member, sizeof #member - 1, offsetof(struct canplace_##s, member), .kind = __VA_ARGS__}
#define TEXT(s, member) FIELD(s, member, FIELD_TEXT)
#define BOOL(s, member) FIELD(s, member, FIELD_BOOL)
#define INTEGER(s, member) FIELD(s, member, FIELD_INTEGER)
#define NUMBER(s, member) FIELD(s, member, FIELD_NUMBER)
#define POINTS(s, member) FIELD(s, member, FIELD_POINTS)
#define NUMBERS(s, member) FIELD(s, member, FIELD_NUMBERS, .count = sizeof MEMBER(s, member) / (sizeof(double)))
#define POINTER(s, member, length) FIELD(s, member, FIELD_NUMBERS, .pointer = true, .count = (length))
#define MATRIX(s, member) FIELD(s, member, FIELD_NUMBERS, .pointer = true, .count = 16, .columns = 4)
#define MASK(s, member) FIELD(s, member, FIELD_INTEGER, .pointer = true)
#define BIN(s, member) FIELD(s, member, FIELD_BIN, .size = sizeof *MEMBER(s, member).at)
#define INLINE(s, member) FIELD(s, member, FIELD_INLINE, .fields = member##_fields)
#define RULE(s, member) FIELD(s, member, FIELD_MAP, .pointer = true, .fields = member##_fields)
#define LIST(s, member, ...) \
    FIELD(s, member, FIELD_LIST, .size = sizeof *MEMBER(s, member).at, .fields = &(const struct field){.kind = __VA_ARGS__})
#define NAMES(s, member) LIST(s, member, FIELD_TEXT)
#define MAPS(s, member, item) LIST(s, member, FIELD_MAP, .fields = item##_fields)
#define TUPLES(s, member, item) LIST(s, member, FIELD_TUPLE, .fields = item##_fields)
#define FIELDS(s, ...) static const struct field s##_fields[] = {__VA_ARGS__, {}}

static const struct field no_args_fields[] = {{}};
FIELDS(piece, TEXT(piece, id), TEXT(piece, mesh), POINTER(piece, box, 3), NUMBER(piece, sphere),
       POINTER(piece, capsule, 2), POINTER(piece, position, 3), POINTER(piece, rotation, 4),
       POINTER(piece, scale, 3), MATRIX(piece, matrix), INTEGER(piece, layer));
FIELDS(filter, MASK(filter, mask), NAMES(filter, ignore), BOOL(filter, triggers), INTEGER(filter, min_revision));
FIELDS(support, MASK(support, mask), POINTER(support, distance, 1), POINTER(support, max_slope, 1));
FIELDS(clearance, MASK(clearance, mask), NUMBERS(clearance, distance));
FIELDS(reach, NUMBERS(reach, from), NUMBERS(reach, distance), MASK(reach, mask));
FIELDS(cell, INTEGER(cell, column), INTEGER(cell, row));
FIELDS(sample, NUMBERS(sample, point), TEXT(sample, state));
FIELDS(check_args, TEXT(check_args, world), INLINE(check_args, piece), MAPS(check_args, pieces, piece),
       MAPS(check_args, extra, piece), INLINE(check_args, filter), NUMBER(check_args, tolerance),
       POINTER(check_args, plane, 4), MASK(check_args, plane_mask), TEXT(check_args, owner),
       RULE(check_args, support), RULE(check_args, clearance), RULE(check_args, reach),
       TEXT(check_args, mode), INTEGER(check_args, stride), BOOL(check_args, explain),
       BOOL(check_args, replace));
FIELDS(verdict, BOOL(verdict, ok), TEXT(verdict, reason), TEXT(verdict, object), POINTER(verdict, point, 3),
       TEXT(verdict, zone), INTEGER(verdict, piece), INTEGER(verdict, other_piece), NUMBER(verdict, distance),
       NUMBER(verdict, slope), NAMES(verdict, supports), NAMES(verdict, candidates), NAMES(verdict, blockers),
       NUMBERS(verdict, bounds), TUPLES(verdict, samples, sample), INTEGER(verdict, revision));
FIELDS(contains_args, TEXT(contains_args, world), POINTS(contains_args, points),
       INLINE(contains_args, filter));
FIELDS(overlap_args, TEXT(overlap_args, world), INLINE(overlap_args, piece), INLINE(overlap_args, filter),
       NUMBER(overlap_args, tolerance), BOOL(overlap_args, bounds_only));
FIELDS(found, NAMES(found, results), NAMES(found, objects));
FIELDS(raycast_args, TEXT(raycast_args, world), NUMBERS(raycast_args, from), NUMBERS(raycast_args, to),
       INLINE(raycast_args, filter));
FIELDS(hit, TEXT(hit, object), NUMBERS(hit, point), NUMBERS(hit, normal), NUMBER(hit, distance));
FIELDS(locate_args, TEXT(locate_args, world), POINTS(locate_args, points), INTEGER(locate_args, min_revision));
FIELDS(located,
       LIST(located, results, FIELD_LIST, .size = sizeof(char *), .fields = &(const struct field){.kind = FIELD_TEXT}));
FIELDS(in_polygon_args, LIST(in_polygon_args, rings, FIELD_POINTS), POINTS(in_polygon_args, points),
       MATRIX(in_polygon_args, matrix), TEXT(in_polygon_args, axes));
FIELDS(sides, LIST(sides, results, FIELD_INTEGER));
FIELDS(object, TEXT(object, world), INLINE(object, piece), BOOL(object, trigger));
FIELDS(zone, TEXT(zone, world), TEXT(zone, id), LIST(zone, rings, FIELD_POINTS), POINTER(zone, min, 1),
       POINTER(zone, max, 1), NAMES(zone, builders), BOOL(zone, exclusive));
FIELDS(id_args, TEXT(id_args, world), TEXT(id_args, id));
FIELDS(mesh_args, TEXT(mesh_args, world), TEXT(mesh_args, name), POINTS(mesh_args, vertices),
       BIN(mesh_args, triangles), BOOL(mesh_args, hull),
       {"solid", 5, offsetof(struct canplace_mesh_args, surface_only), .kind = FIELD_NEGATED},
       BIN(mesh_args, heights), INTEGER(mesh_args, column), INTEGER(mesh_args, row),
       INTEGER(mesh_args, columns), INTEGER(mesh_args, rows), POINTER(mesh_args, spacing, 2),
       TUPLES(mesh_args, holes, cell), TUPLES(mesh_args, filled, cell), TEXT(mesh_args, diagonal));
FIELDS(mesh, TEXT(mesh, name), INTEGER(mesh, triangles), INTEGER(mesh, shells), INTEGER(mesh, open_edges),
       INTEGER(mesh, zero_area_triangles), INTEGER(mesh, doubled_triangles), INTEGER(mesh, inverted_shells),
       INTEGER(mesh, cavities), NUMBERS(mesh, bounds), BOOL(mesh, closed), BOOL(mesh, hull),
       BOOL(mesh, solid), INTEGER(mesh, column), INTEGER(mesh, row), INTEGER(mesh, columns),
       INTEGER(mesh, rows), NUMBERS(mesh, spacing), TEXT(mesh, diagonal), NUMBERS(mesh, origin),
       BIN(mesh, vertices), BIN(mesh, heights), BIN(mesh, indices), TUPLES(mesh, holes, cell),
       INTEGER(mesh, revision));
FIELDS(list_args, TEXT(list_args, world), TEXT(list_args, after), INTEGER(list_args, limit));
FIELDS(objects, MAPS(objects, items, object), TEXT(objects, next));
FIELDS(meshes, MAPS(meshes, items, mesh), TEXT(meshes, next));
FIELDS(zones, MAPS(zones, items, zone), TEXT(zones, next));
FIELDS(batch_args, TEXT(batch_args, world), TEXT(batch_args, source), TEXT(batch_args, origin),
       BOOL(batch_args, more), LIST(batch_args, requests, FIELD_REQUEST));
FIELDS(source, TEXT(source, name), TEXT(source, origin));
FIELDS(sources, MAPS(sources, items, source), TEXT(sources, next));
FIELDS(world_args, TEXT(world_args, world), TEXT(world_args, up), TEXT(world_args, from),
       NUMBER(world_args, tolerance));
FIELDS(world, TEXT(world, name), TEXT(world, up), NUMBER(world, tolerance), INTEGER(world, revision),
       INTEGER(world, meshes), INTEGER(world, objects), INTEGER(world, zones));
FIELDS(worlds, MAPS(worlds, worlds, world));
FIELDS(backup_args, BIN(backup_args, data), INTEGER(backup_args, offset), BOOL(backup_args, more),
       BOOL(backup_args, replace));
FIELDS(backup_part, BIN(backup_part, data), INTEGER(backup_part, size), INTEGER(backup_part, next));
FIELDS(info, TEXT(info, version), TEXT(info, store), INTEGER(info, protocol), INTEGER(info, threads));
FIELDS(auth_args, TEXT(auth_args, token));
FIELDS(done, BOOL(done, changed), INTEGER(done, revision));
/* clang-format on */

#define DEFINE(name, method, arguments, result)                                                              \
    static const struct call name##_call = {method, arguments##_fields, result##_fields,                     \
                                            sizeof(struct canplace_##result)};                               \
    enum canplace_status canplace_##name(struct canplace_client *client,                                     \
                                         const struct canplace_##arguments *args,                            \
                                         struct canplace_##result *out) {                                    \
        return client_call(client, &name##_call, args, out);                                                 \
    }                                                                                                        \
    enum canplace_status canplace_send_##name(struct canplace_client *client,                                \
                                              const struct canplace_##arguments *args, uint64_t tag) {       \
        return client_send(client, &name##_call, args, tag);                                                 \
    }
CANPLACE_CALLS(DEFINE)

#define FITS(name, method, arguments, result)                                                                \
    static_assert(sizeof(struct canplace_##result) <= RESULT_BYTES_MAX, "a result must fit the client");
CANPLACE_CALLS(FITS)

const struct call *call_find(const char *method) {
#define ADDRESS(name, method, arguments, result) &name##_call,
    static const struct call *const calls[] = {CANPLACE_CALLS(ADDRESS) nullptr};
    const struct call *const *call = calls;
    while (*call && strcmp((*call)->method, method) != 0) call++;
    return *call;
}
