#include "proto/methods.h"

#include "proto/limits.h"

#define TEXT(literal) {literal, sizeof(literal) - 1}
#define PARAMS(array) {array, sizeof(array) / sizeof *(array)}
#define PARAM(key, slot, kind, ...) {TEXT(key), ARG_##slot, PARAM_##kind, .doc = __VA_ARGS__}
#define CHOICES(...)                                                                                         \
    .choices = (const char *const[]) { __VA_ARGS__, nullptr }
#define REQUIRED .required = true
#define DISTANCE .min = 0, .max = 1e9
#define INDEX .min = 0, .max = INT32_MAX
#define SIZE .min = 1, .max = INT32_MAX

/* clang-format off */
#define WORLD PARAM("world", WORLD, NAME, "The world.", .fallback = DEFAULT_WORLD)
#define MIN_REVISION \
    PARAM("min_revision", MIN_REVISION, INTEGER, "Answer only from this revision of the world or a later one.", \
          .max = 0x1p63, .fallback = "0")
#define SHAPE_AND_POSE \
    PARAM("mesh", MESH, NAME, "Shape: an uploaded mesh."), \
    PARAM("position", POSITION, NUMBERS, "Pose: `[x, y, z]`.", .count = 3, .fallback = "[0, 0, 0]"), \
    PARAM("rotation", ROTATION, NUMBERS, "Pose: a quaternion `[x, y, z, w]` of any length.", .count = 4, \
          .fallback = "[0, 0, 0, 1]"), \
    PARAM("scale", SCALE, NUMBERS, "Pose: applied first; negative mirrors; uniform for spheres and capsules.", \
          .count = 3, .or_one = true, .fallback = "1"), \
    PARAM("matrix", MATRIX, MATRIX, "Pose: in place of `position`, `rotation` and `scale`."), \
    PARAM("box", BOX, NUMBERS, "Shape: a centred box of these sides.", .count = 3, .positive = true), \
    PARAM("sphere", SPHERE, NUMBER, "Shape: a sphere of this radius.", .positive = true), \
    PARAM("capsule", CAPSULE, NUMBERS, "Shape: an upright, centred capsule, `[radius, full height]`.", \
          .count = 2, .positive = true)
#define LAYER PARAM("layer", LAYER, INTEGER, "The object's layer.", .max = 63, .fallback = "0")
#define FILTER \
    PARAM("mask", MASK, MASK, "The layers that count.", .fallback = "-1"), \
    PARAM("ignore", IGNORE, NAMES, "Objects that do not count.", .count = LIMIT_NAMES), \
    PARAM("triggers", TRIGGERS, BOOL, "Count triggers too.", .fallback = "false")
#define TOLERANCE \
    PARAM("tolerance", TOLERANCE, NUMBER, "Overrides the world's tolerance.", .positive = true, DISTANCE)
#define MESH_NAME PARAM("name", NAME, NAME, "The mesh's name.", REQUIRED)
#define OBJECT_ID PARAM("id", ID, NAME, "The object's id.", REQUIRED)
#define ZONE_ID PARAM("id", ID, NAME, "The zone's id.", REQUIRED)
#define BIN_COLUMNS PARAM("columns", COLUMNS, INTEGER, "Samples in a row, when `heights` is a bin.", SIZE)

static const struct param piece_fields[] = {
    SHAPE_AND_POSE,
    PARAM("id", ID, NAME, "The piece's id; `place` needs it."),
    LAYER,
};
static const struct param extra_fields[] = {
    SHAPE_AND_POSE,
    PARAM("id", ID, NAME, "What a refusal calls it."),
};
static const struct param support_fields[] = {
    PARAM("mask", MASK, MASK, "The layers that give support.", .fallback = "-1"),
    PARAM("distance", DISTANCE, NUMBER, "How near the support must be.", DISTANCE, .fallback = "5 x tolerance"),
    PARAM("max_slope", MAX_SLOPE, NUMBER, "The steepest surface that supports, in degrees.", .max = 180,
          .fallback = "180"),
};
static const struct param clearance_fields[] = {
    PARAM("mask", MASK, MASK, "The layers to keep clear of.", .fallback = "-1"),
    PARAM("distance", DISTANCE, NUMBER, "How far to keep from them.", DISTANCE, REQUIRED),
};
static const struct param reach_fields[] = {
    PARAM("from", FROM, NUMBERS, "The builder's eye.", .count = 3, REQUIRED),
    PARAM("distance", DISTANCE, NUMBER, "How far the piece's nearest point may be.", DISTANCE, REQUIRED),
    PARAM("mask", MASK, MASK, "The layers that block the line of sight.", .fallback = "0"),
};

#define RULES \
    PARAM("plane", PLANE, NUMBERS, "`[nx, ny, nz, d]`: test only the part where n.p + d > 0.", .count = 4), \
    PARAM("plane_mask", PLANE_MASK, MASK, "The layers that the plane excuses.", .fallback = "-1"), \
    FILTER, \
    TOLERANCE, \
    PARAM("extra", EXTRA, MAPS, "Obstacles for this request alone, such as players.", .count = LIMIT_PIECES, \
          .fields = PARAMS(extra_fields)), \
    PARAM("owner", OWNER, NAME, "Who builds, for zones that have `builders`."), \
    PARAM("support", SUPPORT, MAP, "The piece must rest on something.", .fields = PARAMS(support_fields)), \
    PARAM("clearance", CLEARANCE, MAP, "The piece must keep its distance.", .fields = PARAMS(clearance_fields)), \
    PARAM("reach", REACH, MAP, "The piece must be near the builder, and in sight.", .fields = PARAMS(reach_fields)), \
    PARAM("pieces", PIECES, MAPS, "A blueprint in place of one piece: all or none.", .count = LIMIT_PIECES, \
          .fields = PARAMS(piece_fields)), \
    PARAM("mode", MODE, CHOICE, "`sampled` tests only triangle centres, and so misses overlaps.", \
          CHOICES("exact", "sampled"), .fallback = "exact"), \
    PARAM("stride", STRIDE, INTEGER, "Sample every so many triangles.", SIZE, .fallback = "8"), \
    PARAM("explain", EXPLAIN, BOOL, "Add `bounds`, `candidates`, `blockers` and `samples`.", .fallback = "false")

static const struct param check_params[] = {
    WORLD,
    SHAPE_AND_POSE,
    PARAM("id", ID, NAME, "An object to leave out, such as the one being moved."),
    LAYER,
    RULES,
    PARAM("replace", REPLACE, BOOL, "No effect; accepted so that a `place` can be checked as it is."),
    MIN_REVISION,
};
static const struct param place_params[] = {
    WORLD,
    SHAPE_AND_POSE,
    PARAM("id", ID, NAME, "The new object's id; required without `pieces`."),
    LAYER,
    RULES,
    PARAM("replace", REPLACE, BOOL, "Move the object that has the id, rather than fail.", .fallback = "false"),
};
static const struct param contains_params[] = {
    WORLD,
    PARAM("points", POINTS, POINTS, "The points.", .count = LIMIT_POINTS, REQUIRED),
    FILTER,
    MIN_REVISION,
};
static const struct param overlap_params[] = {
    WORLD,
    SHAPE_AND_POSE,
    FILTER,
    TOLERANCE,
    PARAM("bounds_only", BOUNDS_ONLY, BOOL, "Compare bounding boxes alone.", .fallback = "false"),
    MIN_REVISION,
};
static const struct param raycast_params[] = {
    WORLD,
    PARAM("from", FROM, NUMBERS, "Where the ray starts.", .count = 3, REQUIRED),
    PARAM("to", TO, NUMBERS, "Where it ends.", .count = 3, REQUIRED),
    FILTER,
    MIN_REVISION,
};
static const struct param locate_params[] = {
    WORLD,
    PARAM("points", POINTS, POINTS, "Points of three numbers, or of two to leave height out.",
          .count = LIMIT_POINTS, .or_two = true, REQUIRED),
    MIN_REVISION,
};
static const struct param in_polygon_params[] = {
    WORLD,
    PARAM("rings", RINGS, RINGS, "The polygon; corners have two numbers or three.", .count = LIMIT_CORNERS,
          .or_two = true, REQUIRED),
    PARAM("points", POINTS, POINTS, "Points of two numbers or three.", .count = LIMIT_POINTS, .or_two = true,
          REQUIRED),
    PARAM("matrix", MATRIX, MATRIX, "Moves the corners that have three numbers."),
    PARAM("axes", AXES, CHOICE, "What corners and points of three numbers are projected on.",
          CHOICES("xy", "xz", "yz"), .fallback = "xy"),
    MIN_REVISION,
};
static const struct param object_put_params[] = {
    WORLD,
    OBJECT_ID,
    SHAPE_AND_POSE,
    LAYER,
    PARAM("trigger", TRIGGER, BOOL, "Leave it out of queries that do not say `triggers`.", .fallback = "false"),
};
static const struct param object_get_params[] = {WORLD, OBJECT_ID, MIN_REVISION};
static const struct param object_params[] = {WORLD, OBJECT_ID};
static const struct param list_params[] = {
    WORLD,
    PARAM("after", AFTER, NAME, "Start after this name: the `next` of the page before."),
    PARAM("limit", LIMIT, INTEGER, "At most so many items.", .min = 1, .max = 0x1p63, .fallback = "1000"),
    MIN_REVISION,
};
static const struct param mesh_put_params[] = {
    WORLD,
    MESH_NAME,
    PARAM("vertices", VERTICES, POINTS, "The vertices; they need not be welded.", .count = LIMIT_VERTICES),
    PARAM("triangles", TRIANGLES, TRIANGLES, "The triangles; a hull needs none.", .count = LIMIT_TRIANGLES),
    PARAM("hull", HULL, BOOL, "Use the convex hull.", .fallback = "false"),
    PARAM("solid", SOLID, BOOL, "If false only the surface blocks, as for a room.", .fallback = "true"),
    PARAM("heights", HEIGHTS, HEIGHTS, "Terrain, in place of `vertices`: solid below these samples."),
    BIN_COLUMNS,
    PARAM("spacing", SPACING, NUMBERS, "Terrain: the distance between columns, and between rows.", .count = 2,
          .or_one = true, .positive = true, .fallback = "1"),
    PARAM("holes", HOLES, CELLS, "Terrain: cells with nothing in or under them."),
    PARAM("diagonal", DIAGONAL, CHOICE, "Terrain: `main` splits cells from (c, r) to (c+1, r+1).",
          CHOICES("main", "anti"), .fallback = "main"),
};
static const struct param mesh_get_params[] = {
    WORLD,
    MESH_NAME,
    PARAM("column", COLUMN, INTEGER, "Terrain: the first column wanted.", INDEX, .fallback = "0"),
    PARAM("row", ROW, INTEGER, "Terrain: the first row wanted.", INDEX, .fallback = "0"),
    PARAM("columns", COLUMNS, INTEGER, "Terrain: how many columns.", SIZE, .fallback = "the rest"),
    PARAM("rows", ROWS, INTEGER, "Terrain: how many rows.", SIZE, .fallback = "the rest"),
    MIN_REVISION,
};
static const struct param mesh_params[] = {WORLD, MESH_NAME};
static const struct param terrain_patch_params[] = {
    WORLD,
    MESH_NAME,
    PARAM("column", COLUMN, INTEGER, "The column of the first sample in `heights`.", INDEX, .fallback = "0"),
    PARAM("row", ROW, INTEGER, "Its row.", INDEX, .fallback = "0"),
    PARAM("heights", HEIGHTS, HEIGHTS, "The new samples."),
    BIN_COLUMNS,
    PARAM("holes", HOLES, CELLS, "Cells of the terrain that become holes."),
    PARAM("filled", FILLED, CELLS, "Cells of the terrain that are holes no longer."),
};
static const struct param zone_put_params[] = {
    WORLD,
    ZONE_ID,
    PARAM("rings", RINGS, RINGS, "The outline: (x, z) when y is up, else (x, y).", .count = LIMIT_CORNERS, REQUIRED),
    PARAM("min", MIN, NUMBER, "The lowest height.", .fallback = "unbounded"),
    PARAM("max", MAX, NUMBER, "The highest height.", .fallback = "unbounded"),
    PARAM("builders", BUILDERS, NAMES, "Who may build here; `[]` is nobody.", .count = LIMIT_NAMES,
          .fallback = "anybody"),
    PARAM("exclusive", EXCLUSIVE, BOOL, "Refuse it where it overlaps a zone that has `builders`.", .fallback = "false"),
};
static const struct param zone_get_params[] = {WORLD, ZONE_ID, MIN_REVISION};
static const struct param zone_params[] = {WORLD, ZONE_ID};
static const struct param batch_params[] = {
    WORLD,
    PARAM("requests", REQUESTS, REQUESTS, "Puts, deletes and patches in this world.", .count = LIMIT_BATCH_REQUESTS,
          REQUIRED),
    PARAM("source", SOURCE, NAME, "Replace all that the last batch of this source put, such as a file's contents."),
    PARAM("origin", ORIGIN, NAME, "With `source`: where it came from, such as a path. Kept for `source.list`.",
          .count = 4096),
    PARAM("more", MORE, BOOL, "Hold these requests until a part without `more` arrives.", .fallback = "false"),
};
static const struct param world_create_params[] = {
    PARAM("world", WORLD, NAME, "The new world's name.", .fallback = DEFAULT_WORLD),
    PARAM("up", UP, CHOICE, "The axis that points up.", CHOICES("y", "z"), .fallback = "y"),
    PARAM("tolerance", TOLERANCE, NUMBER, "How deep an overlap is forgiven.", .positive = true, DISTANCE,
          .fallback = "0.002"),
    PARAM("from", FROM, NAME, "A world to copy, with its `up` and `tolerance`."),
};
static const struct param world_delete_params[] = {
    PARAM("world", WORLD, NAME, "The world; not `default`.", REQUIRED),
};
static const struct param backup_params[] = {
    PARAM("offset", OFFSET, INTEGER, "0 takes a new backup; the last reply's `next` goes on with it.", .max = 0x1p53,
          .fallback = "0"),
};
static const struct param restore_params[] = {
    PARAM("data", DATA, BYTES, "The next bytes of a backup.", REQUIRED),
    PARAM("offset", OFFSET, INTEGER, "How many bytes were sent before these.", .max = 0x1p53, .fallback = "0"),
    PARAM("more", MORE, BOOL, "More bytes follow.", .fallback = "false"),
    PARAM("replace", REPLACE, BOOL, "Overwrite worlds of the same names, rather than fail.", .fallback = "false"),
};
static const struct param auth_params[] = {PARAM("token", TOKEN, BYTES, "The token.", REQUIRED)};

#define QUERY(key, params, ...) {TEXT(key), ACCESS_READ, PARAMS(params), __VA_ARGS__, .in_world = true}
#define EDIT(key, params, ...) {TEXT(key), ACCESS_WRITE, PARAMS(params), __VA_ARGS__, .in_world = true}
#define VERDICT \
    "`ok`. A refusal has `reason` and what caused it: `object`, `zone`, `point`, `distance`, `slope`, and in a " \
    "blueprint `piece` and `other_piece`. With `support`, an `ok` has `supports`."
#define REVISION "Only `revision`."
#define PAGE(items) "`items`: " items "; `next` while there are more."

const struct method method_table[METHOD_COUNT] = {
    [METHOD_CHECK] = QUERY("check", check_params, "Tells whether a piece may be placed.", VERDICT),
    [METHOD_PLACE] = EDIT("place", place_params, "Checks a piece and adds it, in one step.",
                          "As `check`. A retry is `ok` and adds nothing."),
    [METHOD_CONTAINS] = QUERY("contains", contains_params, "Finds an object that holds each point.",
                              "`results`: for each point an id, or nil. The surface counts as inside."),
    [METHOD_OVERLAP] = QUERY("overlap", overlap_params, "Lists the objects that a shape overlaps.", "`objects`: ids."),
    [METHOD_RAYCAST] = QUERY("raycast", raycast_params, "Finds the first surface between two points.",
                             "`object` (nil for a miss), `point`, `normal`, `distance`."),
    [METHOD_LOCATE] = QUERY("locate", locate_params, "Lists the zones that hold each point.",
                            "`results`: for each point an array of ids. The boundary counts as inside."),
    [METHOD_IN_POLYGON] = QUERY("in_polygon", in_polygon_params, "Tests points against a polygon, exactly.",
                                "`results`: for each point 0 (outside), 1 (inside) or 2 (on the boundary)."),
    [METHOD_OBJECT_PUT] = EDIT("object.put", object_put_params, "Adds or replaces an object, unchecked.", REVISION,
                               .in_batch = true),
    [METHOD_OBJECT_GET] = QUERY("object.get", object_get_params, "Returns an object as it was put.",
                                "The arguments of `object.put`."),
    [METHOD_OBJECT_DELETE] = EDIT("object.delete", object_params, "Removes an object.", REVISION, .in_batch = true),
    [METHOD_OBJECT_LIST] = QUERY("object.list", list_params, "Lists objects in the byte order of their ids.",
                                 PAGE("as `object.get` gives them")),
    [METHOD_MESH_PUT] = EDIT("mesh.put", mesh_put_params, "Adds or replaces a mesh or terrain; its objects follow.",
                             "`triangles`, `bounds`, `closed`. For a mesh also `vertices` (after welding), `shells`, "
                             "`open_edges`, `zero_area_triangles`, `doubled_triangles`, `inverted_shells`, "
                             "`cavities`, `hull`, `solid`; for terrain `columns`, `rows`, `spacing`, `diagonal`.",
                             .in_batch = true),
    [METHOD_MESH_GET] = QUERY("mesh.get", mesh_get_params, "Returns the geometry of a mesh or terrain.",
                              "`name` and the result of `mesh.put`. For a mesh `vertices` is a bin of float32 "
                              "triples, to which `origin` must be added, and `indices` a bin of uint32 triples. For "
                              "terrain `column`, `row`, `columns`, `rows`, `heights` (a bin of float32) and `holes` "
                              "are those of the rectangle."),
    [METHOD_MESH_DELETE] = EDIT("mesh.delete", mesh_params, "Removes a mesh that no object uses.", REVISION,
                                .in_batch = true),
    [METHOD_MESH_LIST] = QUERY("mesh.list", list_params, "Lists meshes in the byte order of their names.",
                               PAGE("`name` and the result of `mesh.put`")),
    [METHOD_TERRAIN_PATCH] = EDIT("terrain.patch", terrain_patch_params, "Changes a rectangle of terrain, or its holes.",
                                  "As `mesh.put`.", .in_batch = true),
    [METHOD_ZONE_PUT] = EDIT("zone.put", zone_put_params, "Adds or replaces a zone.",
                             "`ok`. A refusal has `reason` and `zone`; in a batch it is the error `exists`.",
                             .in_batch = true),
    [METHOD_ZONE_GET] = QUERY("zone.get", zone_get_params, "Returns a zone as it was put.", "The arguments of `zone.put`."),
    [METHOD_ZONE_DELETE] = EDIT("zone.delete", zone_params, "Removes a zone.", REVISION, .in_batch = true),
    [METHOD_ZONE_LIST] = QUERY("zone.list", list_params, "Lists zones in the byte order of their ids.",
                               PAGE("as `zone.get` gives them")),
    [METHOD_BATCH] = EDIT("batch", batch_params, "Applies several edits, all or none.",
                          "`results`, one for each request of every part; with `source`, `changed`. A part with "
                          "`more` gets `held`, the number of requests so far."),
    [METHOD_SOURCE_LIST] = QUERY("source.list", list_params, "Lists the sources that batches have named.",
                                 PAGE("`name` and `origin`")),
    [METHOD_WORLD_CREATE] = {TEXT("world.create"), ACCESS_WRITE, PARAMS(world_create_params),
                             .doc = "Creates an empty world, or a copy of one.", "The world, as `world.list` gives it."},
    [METHOD_WORLD_DELETE] = EDIT("world.delete", world_delete_params, "Removes a world and all in it.", REVISION),
    [METHOD_WORLD_LIST] = {TEXT("world.list"), ACCESS_READ, {}, .doc = "Lists the worlds.",
                           "`worlds`: each with `name`, `up`, `tolerance`, `revision` and the counts `meshes`, "
                           "`objects` and `zones`."},
    [METHOD_BACKUP] = {TEXT("backup"), ACCESS_READ, PARAMS(backup_params),
                       .doc = "Reads a backup of all worlds, taken at one moment.",
                       "`data` (a bin), the backup's whole `size`, and `next` while there is more."},
    [METHOD_RESTORE] = {TEXT("restore"), ACCESS_WRITE, PARAMS(restore_params),
                        .doc = "Brings back the worlds of a backup, all or none, and leaves the others alone.",
                        "For the last part `worlds`, as `world.list` gives them, and `replaced`: names."},
    [METHOD_INFO] = {TEXT("info"), ACCESS_READ, {}, .doc = "Describes the daemon.",
                     "`version`, `protocol`, `threads`, `store`, `limits`, `counts`, and `methods` with their "
                     "`arguments`."},
    [METHOD_AUTH] = {TEXT("auth"), ACCESS_OPEN, PARAMS(auth_params),
                     .doc = "Presents a token. A daemon that has no tokens accepts any.", "Empty."},
};
/* clang-format on */

const struct method *method_find(struct name name) {
    for (const struct method *method = method_table; method < method_table + METHOD_COUNT; method++)
        if (name_equal(method->name, name)) return method;
    return nullptr;
}

const char *param_type_name(enum param_type type) {
    static const char *const names[] = {
#define X(name, key, meaning) [PARAM_##name] = (key),
        PARAM_TYPE_LIST(X)
#undef X
    };
    return names[type];
}

const char *access_name(enum access access) {
    static const char *const names[] = {
        [ACCESS_OPEN] = "open", [ACCESS_READ] = "read", [ACCESS_WRITE] = "write"};
    return names[access];
}
