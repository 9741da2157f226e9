#include <stdlib.h>
#include <string.h>

#include "client/import/gltf.h"

json_t *gltf_item(const struct gltf *gltf, const char *list, const json_t *index) {
    json_t *item = json_array_get(json_object_get(gltf->json, list), json_integer_value(index));
    if (!json_is_integer(index) || !json_is_object(item))
        fail("is damaged: it refers to an item of '%s' that is not there", list);
    return item;
}

static size_t size_field(const json_t *object, const char *key) {
    json_int_t value = json_integer_value(json_object_get(object, key));
    if (value < 0 || value > UINT32_MAX) fail("is damaged: '%s' is out of range", key);
    return value;
}

static float read_component(const char *at, size_t type, bool normalized) {
    uint16_t wide = type >= GLTF_SHORT ? (uint8_t)at[0] | (uint8_t)at[1] << 8 : 0;
    float value, top;
    switch (type) {
    case GLTF_BYTE: value = (int8_t)at[0], top = INT8_MAX; break;
    case GLTF_UNSIGNED_BYTE: value = (uint8_t)at[0], top = UINT8_MAX; break;
    case GLTF_SHORT: value = (int16_t)wide, top = INT16_MAX; break;
    case GLTF_UNSIGNED_SHORT: value = wide, top = UINT16_MAX; break;
    default: memcpy(&value, &(uint32_t){read_le32(at)}, sizeof value); return value;
    }
    return normalized ? fmaxf(value / top, -1) : value;
}

static bool is_plain(const json_t *accessor) {
    return json_object_get(accessor, "bufferView") && !json_object_get(accessor, "sparse");
}

/* The accessor's items, of `width` numbers each. */
static float *read_accessor(const struct gltf *gltf, const json_t *accessor, size_t width,
                            const char *extension) {
    if (!is_plain(accessor))
        fail("uses %s with sparse or compressed data, which cannot be read; export it without that extension",
             extension);
    const json_t *view = gltf_item(gltf, "bufferViews", json_object_get(accessor, "bufferView"));
    gltf_item(gltf, "buffers", json_object_get(view, "buffer"));
    struct bytes buffer = gltf->buffers.at[size_field(view, "buffer")];
    size_t type = size_field(accessor, "componentType"), count = size_field(accessor, "count");
    size_t size = type == GLTF_FLOAT ? 4 : type >= GLTF_SHORT ? 2 : 1;
    size_t stride = size_field(view, "byteStride") ? size_field(view, "byteStride") : width * size;
    size_t start = size_field(view, "byteOffset"), length = size_field(view, "byteLength");
    size_t offset = size_field(accessor, "byteOffset");
    if ((type != GLTF_FLOAT && (type < GLTF_BYTE || type > GLTF_UNSIGNED_SHORT)) || !count ||
        start + length > buffer.size || offset + (count - 1) * stride + width * size > length)
        fail("is damaged: an accessor does not fit its buffer");

    bool normalized = json_is_true(json_object_get(accessor, "normalized"));
    float *values = allocate(count, width * sizeof *values);
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < width; k++)
            values[i * width + k] =
                read_component(buffer.at + start + offset + i * stride + k * size, type, normalized);
    return values;
}

void gltf_check_positions(const struct gltf *gltf, const json_t *accessor) {
    const json_t *min = json_object_get(accessor, "min"), *max = json_object_get(accessor, "max");
    if (!min || !max || size_field(accessor, "componentType") != GLTF_FLOAT || !is_plain(accessor)) return;
    float *values = read_accessor(gltf, accessor, 3, "positions");
    size_t outside = 0, count = size_field(accessor, "count");
    for (int k = 0; k < 3; k++) {
        double lo = json_number_value(json_array_get(min, k)), hi = json_number_value(json_array_get(max, k));
        double slack = 0.01 * (hi - lo) + 1e-4 * (fabs(lo) + fabs(hi)) + 1e-4;
        for (size_t i = 0; i < count; i++)
            outside += values[3 * i + k] < lo - slack || values[3 * i + k] > hi + slack;
    }
    if (outside)
        report_note("%zu coordinates lie outside the bounds that it states; it may be damaged", outside);
    free(values);
}

/* Returns the item's index. */
static json_t *append_item(struct gltf *gltf, const char *name, json_t *item) {
    json_t *list = json_object_get(gltf->json, name);
    if (json_array_append_new(list, item) != 0) fail("is damaged: '%s' is not a list", name);
    return json_integer((json_int_t)json_array_size(list) - 1);
}

void gltf_expand_positions(struct gltf *gltf, json_t *accessor) {
    if (size_field(accessor, "componentType") == GLTF_FLOAT) return;
    float *values = read_accessor(gltf, accessor, 3, "KHR_mesh_quantization");
    size_t size = size_field(accessor, "count") * 3 * sizeof *values;
    *ARRAY_ADD(gltf->buffers) = (struct bytes){(char *)values, size};
    json_t *buffer = append_item(gltf, "buffers", json_object());
    json_t *view = append_item(gltf, "bufferViews",
                               json_pack("{sosI}", "buffer", buffer, "byteLength", (json_int_t)size));
    json_object_update_new(accessor, json_pack("{sosisisb}", "bufferView", view, "byteOffset", 0,
                                               "componentType", GLTF_FLOAT, "normalized", false));
}

static void set_instance_values(struct gltf *gltf, json_t *instances, const json_t *index, const char *key,
                                size_t width) {
    if (!index) return;
    const json_t *accessor = gltf_item(gltf, "accessors", index);
    float *values = read_accessor(gltf, accessor, width, "EXT_mesh_gpu_instancing");
    size_t count = size_field(accessor, "count");
    if (json_array_size(instances) == 0)
        for (size_t i = 0; i < count; i++) json_array_append_new(instances, json_object());
    if (json_array_size(instances) != count) fail("is damaged: a node's instance lists differ in length");
    for (size_t i = 0; i < count; i++) {
        json_t *list = json_array();
        for (size_t k = 0; k < width; k++)
            if (json_array_append_new(list, json_real(values[i * width + k])) != 0)
                fail("is damaged: an instance's %s is not finite", key);
        json_object_set_new(json_array_get(instances, i), key, list);
    }
    free(values);
}

void gltf_expand_instances(struct gltf *gltf, json_t *node, const json_t *attributes) {
    json_t *instances = json_array(), *instance;
    set_instance_values(gltf, instances, json_object_get(attributes, "TRANSLATION"), "translation", 3);
    set_instance_values(gltf, instances, json_object_get(attributes, "ROTATION"), "rotation", 4);
    set_instance_values(gltf, instances, json_object_get(attributes, "SCALE"), "scale", 3);
    if (!json_object_get(node, "children")) json_object_set_new(node, "children", json_array());
    const char *name = json_string_value(json_object_get(node, "name"));
    size_t i;
    json_array_foreach(instances, i, instance) {
        json_object_set(instance, "mesh", json_object_get(node, "mesh"));
        json_object_set_new(instance, "name", json_sprintf("%s.%zu", name ? name : "instance", i));
        json_array_append_new(json_object_get(node, "children"),
                              append_item(gltf, "nodes", json_incref(instance)));
    }
    if (json_array_size(instances)) json_object_del(node, "mesh");
    json_decref(instances);
}
