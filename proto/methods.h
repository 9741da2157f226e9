/* methods.h: every method and argument of the protocol. This table drives the daemon's validation, `info`,
 * the command line's help and the reference page. */
#pragma once

#include <stddef.h>

#include "proto/name.h"

#define PROTOCOL_VERSION 1
#define CANPLACE_VERSION "0.1.0"
#define DEFAULT_ADDRESS "127.0.0.1:7477"
#define DEFAULT_WORLD "default"

#define PARAM_TYPE_LIST(X)                                                                                   \
    X(NAME, "name", "A string of UTF-8, not empty. An unsigned integer means its decimal digits.")           \
    X(NAMES, "names", "An array of names.")                                                                  \
    X(BOOL, "bool", "True or false.")                                                                        \
    X(INTEGER, "integer", "An integer, or a float that is whole.")                                           \
    X(NUMBER, "number", "Any integer or finite float.")                                                      \
    X(NUMBERS, "numbers", "An array of so many numbers.")                                                    \
    X(MASK, "mask", "One bit for each layer. -1 is all; other negatives are two's complement.")              \
    X(CHOICE, "choice", "One of the listed strings.")                                                        \
    X(MATRIX, "matrix", "Four rows of four numbers, the last row `[0, 0, 0, 1]`.")                           \
    X(POINTS, "points", "`[[x, y, z], ...]`, or a bin of little-endian float32 triples.")                    \
    X(TRIANGLES, "triangles", "`[[i, j, k], ...]` from 0, or a bin of little-endian uint32 triples.")        \
    X(RINGS, "rings", "`[[[a, b], ...], ...]` under the even-odd rule; either winding, closed or not.")      \
    X(HEIGHTS, "heights", "Rows of numbers, or a bin of little-endian float32 with `columns`.")              \
    X(CELLS, "cells", "`[[column, row], ...]`.")                                                             \
    X(BYTES, "bytes", "A bin.")                                                                              \
    X(MAP, "map", "A map of the listed fields.")                                                             \
    X(MAPS, "maps", "An array of maps of the listed fields.")                                                \
    X(REQUESTS, "requests", "`[[method, arguments], ...]`.")

enum param_type {
#define X(name, key, meaning) PARAM_##name,
    PARAM_TYPE_LIST(X)
#undef X
};

/* Where the daemon keeps an argument's value. Arguments of one name share a slot across methods. */
enum arg {
    ARG_WORLD,
    ARG_MESH,
    ARG_BOX,
    ARG_SPHERE,
    ARG_CAPSULE,
    ARG_POSITION,
    ARG_ROTATION,
    ARG_SCALE,
    ARG_MATRIX,
    ARG_PLANE,
    ARG_ID,
    ARG_LAYER,
    ARG_MASK,
    ARG_IGNORE,
    ARG_TRIGGERS,
    ARG_TOLERANCE,
    ARG_PLANE_MASK,
    ARG_EXTRA,
    ARG_OWNER,
    ARG_SUPPORT,
    ARG_CLEARANCE,
    ARG_REACH,
    ARG_PIECES,
    ARG_MODE,
    ARG_STRIDE,
    ARG_EXPLAIN,
    ARG_REPLACE,
    ARG_DISTANCE,
    ARG_MAX_SLOPE,
    ARG_FROM,
    ARG_TO,
    ARG_POINTS,
    ARG_BOUNDS_ONLY,
    ARG_AXES,
    ARG_TRIGGER,
    ARG_NAME,
    ARG_VERTICES,
    ARG_TRIANGLES,
    ARG_HULL,
    ARG_SOLID,
    ARG_HEIGHTS,
    ARG_COLUMNS,
    ARG_ROWS,
    ARG_COLUMN,
    ARG_ROW,
    ARG_SPACING,
    ARG_HOLES,
    ARG_FILLED,
    ARG_DIAGONAL,
    ARG_RINGS,
    ARG_MIN,
    ARG_MAX,
    ARG_BUILDERS,
    ARG_EXCLUSIVE,
    ARG_AFTER,
    ARG_LIMIT,
    ARG_REQUESTS,
    ARG_SOURCE,
    ARG_ORIGIN,
    ARG_MORE,
    ARG_UP,
    ARG_TOKEN,
    ARG_OFFSET,
    ARG_DATA,
    ARG_MIN_REVISION,
    ARG_COUNT
};

/* Required arguments stand among the first so many of their list, and only those are looked for. */
enum { PARAMS_REQUIRED_WITHIN = 3 };

struct params {
    const struct param *at;
    size_t count;
};

struct param {
    struct name name; /* Its text is also a C string. */
    enum arg arg;
    enum param_type type;
    const char *doc;
    const char *fallback; /* The default as a reader would write it, or nullptr. */
    bool required;
    bool or_one;                /* NUMBERS: one number may stand for all. */
    bool or_two;                /* POINTS, RINGS: a point has three numbers or two. Else POINTS 3, RINGS 2. */
    bool positive;              /* NUMBER, NUMBERS: zero is refused too. */
    uint32_t count;             /* NUMBERS: how many. Other arrays, and a NAME's bytes: the most, if not 0. */
    double min, max;            /* INTEGER, NUMBER, NUMBERS: the range, unless both are 0. */
    const char *const *choices; /* CHOICE: ends with nullptr. The first is the default. */
    struct params fields;       /* MAP, MAPS. */
};

enum access {
    ACCESS_OPEN,  /* Needs no rights. */
    ACCESS_READ,  /* Changes nothing. */
    ACCESS_WRITE, /* An edit: its reply means that it is stored. */
};

enum method_id {
    METHOD_CHECK,
    METHOD_PLACE,
    METHOD_CONTAINS,
    METHOD_OVERLAP,
    METHOD_RAYCAST,
    METHOD_LOCATE,
    METHOD_IN_POLYGON,
    METHOD_OBJECT_PUT,
    METHOD_OBJECT_GET,
    METHOD_OBJECT_DELETE,
    METHOD_OBJECT_LIST,
    METHOD_MESH_PUT,
    METHOD_MESH_GET,
    METHOD_MESH_DELETE,
    METHOD_MESH_LIST,
    METHOD_TERRAIN_PATCH,
    METHOD_ZONE_PUT,
    METHOD_ZONE_GET,
    METHOD_ZONE_DELETE,
    METHOD_ZONE_LIST,
    METHOD_BATCH,
    METHOD_SOURCE_LIST,
    METHOD_WORLD_CREATE,
    METHOD_WORLD_DELETE,
    METHOD_WORLD_LIST,
    METHOD_BACKUP,
    METHOD_RESTORE,
    METHOD_INFO,
    METHOD_AUTH,
    METHOD_COUNT
};

struct method {
    struct name name; /* Its text is also a C string. */
    enum access access;
    struct params params;
    const char *doc;    /* One line. */
    const char *result; /* The fields of the result, in a sentence or two. */
    bool in_world;      /* Works in the world that `world` names, which must exist. */
    bool in_batch;      /* May stand in a batch. */
};

extern const struct method method_table[METHOD_COUNT];

/* nullptr if there is none of that name. */
const struct method *method_find(struct name name);

static inline const struct param *param_find(struct params params, struct name name) {
    for (const struct param *param = params.at; param < params.at + params.count; param++)
        if (param->name.size == name.size && param->name.text[0] == name.text[0] &&
            name_equal(param->name, name))
            return param;
    return nullptr;
}

const char *param_type_name(enum param_type type);
const char *access_name(enum access access);
