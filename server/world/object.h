/* object.h: a shape that stands in a world. Immutable but for its count of owners, which belongs to the
 * thread that edits its worlds. */
#pragma once

#include "server/bvh/index.h"
#include "server/world/model.h"

/* An object as it is put. */
struct object_spec {
    struct name id;
    const struct model *model; /* nullptr for a primitive. */
    struct shape shape;        /* With a model, as model_shape fills it. */
    struct pose pose;
    bool one_scale; /* The scale was given as one number. */
    uint8_t layer;
    bool trigger;
    uint32_t source; /* The number of the source that put it, or 0. */
};

struct object {
    struct body body;
    uint8_t layer;
    bool trigger;
    /* Queries read nothing below, except the id. */
    uint16_t form; /* Which numbers follow the id; see object_pack. */
    uint16_t id_size;
    uint32_t owners, source;
    const struct model *model;
    char tail[]; /* The id, then the numbers that were put. */
};

static inline struct name object_id(const struct object *object) {
    return (struct name){object->tail, object->id_size};
}

extern const struct catalog_class object_class;
extern const struct index_class object_index_class, terrain_index_class;

/* Fails as body_init does. The caller owns *out, which is nullptr on failure. */
[[nodiscard]] enum status object_create(const struct object_spec *spec, enum axis up, struct object **out,
                                        struct error *err);
void object_release(const struct object *object); /* Accepts nullptr. */

/* The spec borrows from the object. */
void object_describe(const struct object *object, struct object_spec *spec);

/* The kind and size of a shape and the given parts of a pose, as a 16-bit form and the numbers that it
 * calls for. This is also how they are stored, so a form never changes its meaning. */
enum { OBJECT_NUMBERS_MAX = 15 * sizeof(double) };
uint16_t object_pack(const struct object_spec *spec, char numbers[OBJECT_NUMBERS_MAX], size_t *size);

/* Sets the shape, pose and `one_scale` from them and from spec->model. False if they do not fit, or are not
 * finite. */
[[nodiscard]] bool object_unpack(uint16_t form, const char *numbers, size_t size, struct object_spec *spec);

/* Whether the two have the same shape, pose and layer, however those were spelt. */
bool object_fits_spec(const struct object *object, const struct object_spec *spec);
