#include "server/world/object.h"

#include <float.h>
#include <stdlib.h>

/* A form's lowest four bits are the pose's parts, and the next two its shape. */
enum {
    FORM_POSE = 15,
    FORM_MODEL = 0 << 4,
    FORM_BOX = 1 << 4,
    FORM_SPHERE = 2 << 4,
    FORM_CAPSULE = 3 << 4,
    FORM_SHAPE = 3 << 4,
    FORM_ONE_SCALE = 1 << 6,
    FORM_FLOATS = 1 << 7, /* Every number is exact as a float32, as those of most games are. */
    FORM_STORED = (1 << 8) - 1,
    FORM_BODY_POSITION = 1 << 8, /* In memory only: the position is the body's, and not among the numbers. */
};
static_assert(POSE_POSITION == 1 && POSE_ROTATION == 2 && POSE_SCALE == 4 && POSE_MATRIX == 8,
              "stored forms hold these bits");

enum { NUMBERS_MAX = OBJECT_NUMBERS_MAX / sizeof(double) };

/* Lists where a spec keeps the numbers of a form, in their packed order. */
static unsigned list_numbers(unsigned form, struct object_spec *spec, double *numbers[NUMBERS_MAX]) {
    static const unsigned sizes[] = {[FORM_BOX >> 4] = 3, [FORM_SPHERE >> 4] = 1, [FORM_CAPSULE >> 4] = 2};
    unsigned count = 0;
    for (unsigned i = 0; i < sizes[(form & FORM_SHAPE) >> 4]; i++) numbers[count++] = &spec->shape.size[i];
    if ((form & (POSE_POSITION | POSE_MATRIX)) && !(form & FORM_BODY_POSITION))
        for (int i = 0; i < 3; i++) numbers[count++] = &spec->pose.position.at[i];
    if (form & POSE_MATRIX) {
        for (int i = 0; i < 9; i++) numbers[count++] = &spec->pose.matrix.row[i / 3].at[i % 3];
        return count;
    }
    if (form & POSE_ROTATION)
        for (int i = 0; i < 4; i++) numbers[count++] = &spec->pose.rotation[i];
    if (form & POSE_SCALE)
        for (int i = 0; i < (form & FORM_ONE_SCALE ? 1 : 3); i++) numbers[count++] = &spec->pose.scale.at[i];
    return count;
}

static size_t number_size(unsigned form) { return form & FORM_FLOATS ? sizeof(float) : sizeof(double); }

static uint16_t pack(const struct object_spec *spec, unsigned form, char *numbers, size_t *size) {
    static const uint8_t shapes[] = {
        [SHAPE_BOX] = FORM_BOX, [SHAPE_SPHERE] = FORM_SPHERE, [SHAPE_CAPSULE] = FORM_CAPSULE};
    form |= spec->pose.given | shapes[spec->shape.kind] | FORM_FLOATS;
    if ((form & POSE_SCALE) && spec->one_scale) form |= FORM_ONE_SCALE;
    double *from[NUMBERS_MAX];
    unsigned count = list_numbers(form, (struct object_spec *)spec, from);
    for (unsigned i = 0; i < count; i++)
        if (fabs(*from[i]) > FLT_MAX || (float)*from[i] != *from[i]) form &= ~FORM_FLOATS;
    for (unsigned i = 0; i < count; i++) {
        if (form & FORM_FLOATS) memcpy(numbers + i * sizeof(float), &(float){(float)*from[i]}, sizeof(float));
        else memcpy(numbers + i * sizeof(double), from[i], sizeof(double));
    }
    *size = count * number_size(form);
    return form;
}

uint16_t object_pack(const struct object_spec *spec, char numbers[OBJECT_NUMBERS_MAX], size_t *size) {
    return pack(spec, 0, numbers, size);
}

/* Returns the size of the numbers, or SIZE_MAX if that is over `available` or one is not finite. */
static size_t unpack(unsigned form, const char *numbers, size_t available, struct object_spec *spec) {
    static const enum shape_kind kinds[] = {
        [FORM_BOX >> 4] = SHAPE_BOX, [FORM_SPHERE >> 4] = SHAPE_SPHERE, [FORM_CAPSULE >> 4] = SHAPE_CAPSULE};
    spec->shape = (struct shape){.kind = kinds[(form & FORM_SHAPE) >> 4]};
    if (spec->model) model_shape(spec->model, &spec->shape);
    spec->pose.given = form & FORM_POSE;
    spec->one_scale = form & FORM_ONE_SCALE;
    double *to[NUMBERS_MAX];
    unsigned count = list_numbers(form, spec, to);
    size_t size = count * number_size(form);
    if (size > available) return SIZE_MAX;
    for (unsigned i = 0; i < count; i++) {
        float narrow;
        if (form & FORM_FLOATS)
            *to[i] = *(float *)memcpy(&narrow, numbers + i * sizeof narrow, sizeof narrow);
        else memcpy(to[i], numbers + i * sizeof(double), sizeof(double));
        if (!isfinite(*to[i])) return SIZE_MAX;
    }
    if ((form & FORM_ONE_SCALE) && (form & POSE_SCALE)) spec->pose.scale = vec3_splat(spec->pose.scale.x);
    return size;
}

bool object_unpack(uint16_t form, const char *numbers, size_t size, struct object_spec *spec) {
    if ((form & POSE_MATRIX) && (form & FORM_POSE) != POSE_MATRIX) return false;
    if ((form & FORM_ONE_SCALE) && !(form & POSE_SCALE)) return false;
    return form <= FORM_STORED && ((form & FORM_SHAPE) == FORM_MODEL) == (spec->model != nullptr) &&
           unpack(form, numbers, size, spec) == size;
}

static bool same_numbers(const double *a, const double *b, double slack) {
    return fabs(a[0] - b[0]) <= slack && fabs(a[1] - b[1]) <= slack && fabs(a[2] - b[2]) <= slack;
}

enum status object_create(const struct object_spec *spec, enum axis up, struct object **out,
                          struct error *err) {
    *out = nullptr;
    struct body body;
    TRY(body_init(&body, &spec->shape, &spec->pose, up, err));
    char numbers[OBJECT_NUMBERS_MAX];
    size_t size;
    bool in_body = (spec->pose.given & (POSE_POSITION | POSE_MATRIX)) &&
                   same_numbers(spec->pose.position.at, body.position.at, 0);
    uint16_t form = pack(spec, in_body ? FORM_BODY_POSITION : 0, numbers, &size);
    struct object *object = malloc(sizeof *object + spec->id.size + size);
    if (!object) return error_no_memory(err);
    *object = (struct object){.body = body,
                              .layer = spec->layer,
                              .trigger = spec->trigger,
                              .form = form,
                              .id_size = spec->id.size,
                              .owners = 1,
                              .source = spec->source,
                              .model = spec->model ? model_share(spec->model) : nullptr};
    memcpy(object->tail, spec->id.text, spec->id.size);
    memcpy(object->tail + spec->id.size, numbers, size);
    *out = object;
    return STATUS_OK;
}

void object_release(const struct object *object) {
    if (!object || --((struct object *)object)->owners > 0) return;
    model_release(object->model);
    free((void *)object);
}

void object_describe(const struct object *object, struct object_spec *spec) {
    spec->id = object_id(object);
    spec->model = object->model;
    spec->layer = object->layer;
    spec->trigger = object->trigger;
    spec->source = object->source;
    spec->pose.position = object->body.position;
    unpack(object->form, object->tail + object->id_size, SIZE_MAX, spec);
}

static bool same_shape(const struct object_spec *a, const struct object_spec *b) {
    if (a->shape.kind != b->shape.kind) return false;
    return a->model ? name_equal(a->model->name, b->model->name)
                    : same_numbers(a->shape.size, b->shape.size, 0);
}

bool object_fits_spec(const struct object *object, const struct object_spec *spec) {
    struct object_spec own;
    object_describe(object, &own);
    if (own.layer != spec->layer || own.trigger != spec->trigger || !same_shape(&own, spec)) return false;
    struct affine p, q;
    struct error unused;
    if (pose_to_affine(&own.pose, &p, &unused) != STATUS_OK ||
        pose_to_affine(&spec->pose, &q, &unused) != STATUS_OK)
        return false;
    /* The slack is for the rounding of a quaternion's normalisation. */
    for (int i = 0; i < 3; i++)
        if (!same_numbers(p.linear.row[i].at, q.linear.row[i].at, 1e-12 * vec3_length(p.linear.row[i])))
            return false;
    return same_numbers(p.shift.at, q.shift.at, 0);
}

static struct name name_of_item(const void *item) { return object_id(item); }
static void retain_item(const void *item) { ((struct object *)item)->owners++; }
static void release_item(const void *item) { object_release(item); }
static struct box bounds_of_item(const void *item) {
    return body_bounds(&((const struct object *)item)->body);
}
static struct box footprint_of_item(const void *item) {
    return body_footprint(&((const struct object *)item)->body);
}
static int compare_items(const void *a, const void *b) { return name_compare(object_id(a), object_id(b)); }

const struct catalog_class object_class = {name_of_item, retain_item, release_item};
const struct index_class object_index_class = {bounds_of_item, compare_items};
const struct index_class terrain_index_class = {footprint_of_item, compare_items};
