/* args.h: a request's arguments, checked against the method table. Values borrow from the message and from
 * the scratch arena. */
#pragma once

#include "proto/methods.h"
#include "server/base/arena.h"
#include "server/geometry/mat3.h"
#include "server/rpc/reader.h"
#include "server/shape/terrain.h"

/* A point of two numbers has NaN for z. */
struct points {
    struct vec3 *at;
    size_t count;
};

/* The items of an array that are still to be read. */
struct items {
    struct reader reader;
    size_t count;
};

/* Which member holds a value follows from its type in the table. */
union value {
    struct name name; /* NAME, BYTES */
    struct {
        struct name *at;
        size_t count;
    } names;
    bool flag;
    uint64_t integer; /* INTEGER, MASK, and the index of a CHOICE */
    double number;
    struct {
        double at[4];
        bool was_one;
    } numbers;
    const struct affine *matrix;
    struct points points;
    struct {
        const uint32_t (*at)[3];
        size_t count;
    } triangles;
    struct {
        const struct points *at;
        size_t count;
    } rings;
    struct {
        const void *at; /* float32 at any alignment */
        size_t count;
        size_t columns; /* 0 for a bin */
    } heights;
    struct terrain_cells cells;
    struct reader map;  /* Read it with args_read and the argument's fields. */
    struct items items; /* MAPS, REQUESTS */
};

/* at[i] means something only where given[i] is set. */
struct args {
    bool given[ARG_COUNT];
    union value at[ARG_COUNT];
};

enum args_depth {
    ARGS_ALL,
    ARGS_NO_GEOMETRY, /* Passes over points, triangles, rings, heights and cells, which were read before. */
};

/* Reads one map; nil and [] count as an empty one. The message of a failure names the argument. */
[[nodiscard]] enum status args_read(struct reader *reader, struct params params, enum args_depth depth,
                                    struct arena *scratch, struct args *args, struct error *err);

/* Whether a map has anything but false or nil under `key`, however wrong the rest of it is. */
bool args_peek_flag(struct reader reader, const char *key);

/* Puts "name[index]: " before the message, or "name: " for ARGS_NO_INDEX. Returns the error's status. */
constexpr size_t ARGS_NO_INDEX = SIZE_MAX;
enum status args_blame(struct error *err, const char *name, size_t index);

static inline struct name args_name(const struct args *args, enum arg arg) {
    return args->given[arg] ? args->at[arg].name : (struct name){};
}

static inline bool args_flag(const struct args *args, enum arg arg) {
    return args->given[arg] && args->at[arg].flag;
}

static inline uint64_t args_integer(const struct args *args, enum arg arg, uint64_t fallback) {
    return args->given[arg] ? args->at[arg].integer : fallback;
}

static inline double args_number(const struct args *args, enum arg arg, double fallback) {
    return args->given[arg] ? args->at[arg].number : fallback;
}

static inline struct vec3 args_point(const struct args *args, enum arg arg) {
    const double *at = args->at[arg].numbers.at;
    return vec3(at[0], at[1], at[2]);
}
