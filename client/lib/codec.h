/* codec.h: turns the public structs into MessagePack and back, led by a table of each one's fields. */
#pragma once

#include <msgpack.h>

#include "client/lib/canplace.h"

enum field_kind {
    FIELD_END,
    FIELD_TEXT,
    FIELD_BOOL,
    FIELD_NEGATED, /* A bool that is the opposite of its argument. */
    FIELD_INTEGER,
    FIELD_NUMBER,  /* A double that is left out when zero. */
    FIELD_NUMBERS, /* `count` doubles, in rows of `columns` if that is set. One double is no array. */
    FIELD_POINTS,
    FIELD_BIN,     /* A list of items of `size` bytes. */
    FIELD_LIST,    /* A list of items of `size` bytes, each as `fields[0]` has it. */
    FIELD_MAP,     /* A struct of `fields`. */
    FIELD_INLINE,  /* A struct whose `fields` belong to the map around it. */
    FIELD_TUPLE,   /* A struct whose `fields` are an array's items. */
    FIELD_REQUEST, /* A struct canplace_request. */
};

struct field {
    const char *name;
    size_t name_size, offset;
    enum field_kind kind;
    bool pointer; /* The member points to the value. */
    size_t size, count, columns;
    const struct field *fields;
};

struct call {
    const char *method;
    const struct field *arguments, *result;
    size_t result_size;
};

/* nullptr if there is none. */
const struct call *call_find(const char *method);

/* Packs a map. False if a batch names an unknown method. */
bool codec_pack(msgpack_packer *packer, const struct field *fields, const void *source);
/* Fills a zeroed struct with copies in `zone`. Keys and values that the table lacks are passed over, since a
 * newer daemon may send them. False if memory ran out. */
bool codec_unpack(msgpack_zone *zone, const struct field *fields, msgpack_object map, void *target);
