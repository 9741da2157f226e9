/* glTF and GLB. assimp gets the buffers from us, checked, and a document with nothing but geometry, so that
 * no material or animation can fail the load. */
#include "client/import/gltf.h"

#include <assimp/cimport.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { GLB_HEADER_SIZE = 12, CHUNK_HEADER_SIZE = 8 };

/* Prefixes of the required extensions that are read, or that do not touch geometry. */
static const char *const known_extensions[] = {"KHR_draco_mesh_compression",
                                               "KHR_mesh_quantization",
                                               "EXT_mesh_gpu_instancing",
                                               "KHR_materials_",
                                               "KHR_texture_",
                                               "EXT_texture_",
                                               "MSFT_texture_",
                                               "KHR_lights_",
                                               "EXT_lights_",
                                               "KHR_techniques_webgl",
                                               "KHR_technique_webgl",
                                               "KHR_animation_pointer",
                                               "KHR_xmp",
                                               "KHR_node_",
                                               "GODOT_single_root"};

static void check_required_extensions(const json_t *json) {
    size_t i;
    const json_t *item;
    json_array_foreach(json_object_get(json, "extensionsRequired"), i, item) {
        const char *name = json_is_string(item) ? json_string_value(item) : "";
        bool known = false;
        for (size_t k = 0; k < sizeof known_extensions / sizeof *known_extensions; k++)
            known |= strncmp(name, known_extensions[k], strlen(known_extensions[k])) == 0;
        if (strstr(name, "meshopt"))
            fail("needs %s, which cannot be read; export it without meshopt compression (for gltfpack, leave "
                 "out -c and -cc), or with Draco",
                 name);
        if (!known) fail("needs the glTF extension %s, which cannot be read; export it without that", name);
    }
}

static struct bytes copy_bytes(const char *at, size_t size) {
    return (struct bytes){memcpy(allocate(size + 1, 1), at, size), size};
}

/* The chunk at *offset, which moves past it. */
static struct bytes read_chunk(struct bytes file, size_t *offset) {
    size_t left = file.size - *offset;
    if (left < CHUNK_HEADER_SIZE || read_le32(file.at + *offset) > left - CHUNK_HEADER_SIZE)
        fail("is cut short or damaged: a chunk runs past its end");
    struct bytes chunk = {file.at + *offset + CHUNK_HEADER_SIZE, read_le32(file.at + *offset)};
    *offset += CHUNK_HEADER_SIZE + chunk.size;
    return chunk;
}

/* The document of a .gltf or .glb, and in *body the binary chunk, if any. Both formats get either name. */
static json_t *read_document(struct bytes file, struct bytes *body) {
    struct bytes text = file;
    if (strncmp(file.at, "glTF", 4) == 0) {
        if (file.size < GLB_HEADER_SIZE || read_le32(file.at + 8) > file.size)
            fail("is cut short: it has only %zu bytes", file.size);
        size_t offset = GLB_HEADER_SIZE;
        text = read_chunk(file, &offset);
        while (text.size && !text.at[text.size - 1]) text.size--; /* Some exporters pad with zeros. */
        offset = (offset + 3) & ~(size_t)3;
        if (read_le32(file.at + 4) > 1 && offset < read_le32(file.at + 8)) *body = read_chunk(file, &offset);
    }
    return json_parse(copy_bytes(text.at, text.size), JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL);
}

/* glTF may write any integer as 1.0, and assimp passes over those. */
static json_t *with_integers(json_t *json) {
    size_t i;
    const char *key;
    json_t *item;
    json_array_foreach(json, i, item) json_array_set_new(json, i, with_integers(item));
    json_object_foreach(json, key, item)
        json_object_iter_set_new(json, json_object_key_to_iter(key), with_integers(item));
    double number = json_real_value(json);
    bool whole = json_is_real(json) && number == trunc(number) && fabs(number) < 0x1p53;
    return whole ? json_integer((json_int_t)number) : json_incref(json);
}

static struct bytes decode_base64(const char *text) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    struct bytes bytes = {allocate(strlen(text), 1), 0};
    uint32_t bits = 0;
    for (int count = 0; *text && *text != '='; text++) {
        const char *digit = strchr(digits, *text);
        if (!digit) fail("is damaged: an embedded buffer is not base64");
        bits = bits << 6 | (uint32_t)(digit - digits);
        count += 6;
        if (count >= 8) bytes.at[bytes.size++] = (char)(bits >> (count -= 8));
    }
    return bytes;
}

static char *decode_percents(const char *uri) {
    char *path = text_format("%s", uri), *out = path;
    for (; *uri; uri++) {
        bool escaped = *uri == '%' && isxdigit((unsigned char)uri[1]) && isxdigit((unsigned char)uri[2]);
        *out++ = escaped ? (char)strtol((char[]){uri[1], uri[2], '\0'}, nullptr, 16) : *uri;
        uri += escaped ? 2 : 0;
    }
    *out = '\0';
    return path;
}

static struct bytes read_buffer(const json_t *buffer, const char *path, struct bytes body) {
    const char *uri = json_string_value(json_object_get(buffer, "uri"));
    struct bytes bytes;
    if (!uri) {
        report_enter("its binary chunk");
        bytes = copy_bytes(body.at, body.size);
    } else if (strncmp(uri, "data:", 5) == 0) {
        report_enter("an embedded buffer");
        bytes = decode_base64(strchr(uri, ',') ? strchr(uri, ',') + 1 : "");
    } else {
        char *name = decode_percents(uri), *beside = path_beside(path, name);
        report_enter("%s", name);
        bytes = file_read(beside);
        free(beside);
        free(name);
    }
    json_int_t stated = json_integer_value(json_object_get(buffer, "byteLength"));
    if (stated <= 0 || (size_t)stated > bytes.size)
        fail("is cut short: it has %zu bytes, and should have %lld", bytes.size, stated);
    bytes.size = stated;
    report_leave();
    return bytes;
}

static void delete_keys(json_t *object, const char *const *keys) {
    for (; *keys; keys++) json_object_del(object, *keys);
}

static void keep_only_position(json_t *owner) {
    json_t *position = json_object_get(json_object_get(owner, "attributes"), "POSITION");
    if (position) json_object_set_new(owner, "attributes", json_pack("{sO}", "POSITION", position));
}

/* assimp (5.2 and 5.4 at least) loses Draco's indices if they are declared as 32 bits wide. */
static void narrow_draco_indices(json_t *indices, const json_t *positions) {
    if (json_integer_value(json_object_get(indices, "componentType")) != GLTF_UNSIGNED_INT) return;
    json_int_t count = json_integer_value(json_object_get(positions, "count"));
    if (count > UINT16_MAX)
        fail(
            "has a mesh of %lld vertices under KHR_draco_mesh_compression, and assimp decodes at most 65535; "
            "export it without Draco, or split that mesh",
            count);
    json_object_set_new(indices, "componentType", json_integer(GLTF_UNSIGNED_SHORT));
}

static void simplify_primitive(struct gltf *gltf, json_t *primitive) {
    delete_keys(primitive, (const char *[]){"material", "targets", nullptr});
    keep_only_position(primitive);
    json_t *draco = json_object_get(json_object_get(primitive, "extensions"), "KHR_draco_mesh_compression");
    keep_only_position(draco);
    const json_t *position = json_object_get(json_object_get(primitive, "attributes"), "POSITION");
    if (!position) fail("is damaged: a mesh has no positions");
    json_t *accessor = gltf_item(gltf, "accessors", position);
    const char *type = json_string_value(json_object_get(accessor, "type"));
    if (!type || strcmp(type, "VEC3") != 0) fail("is damaged: a mesh's positions are not of type VEC3");
    if (!draco) gltf_check_positions(gltf, accessor);
    gltf_expand_positions(gltf, accessor);
    delete_keys(accessor,
                (const char *[]){"min", "max", nullptr}); /* So that a shared list is checked once. */
    const json_t *index = json_object_get(primitive, "indices");
    json_t *indices = index ? gltf_item(gltf, "accessors", index) : nullptr;
    if (draco && indices) narrow_draco_indices(indices, accessor);
}

static bool read_numbers(const json_t *node, const char *key, size_t count, double *numbers) {
    const json_t *list = json_object_get(node, key);
    bool valid = json_array_size(list) == count;
    for (size_t i = 0; list && i < count; i++) {
        valid &= json_is_number(json_array_get(list, i));
        numbers[i] = json_number_value(json_array_get(list, i));
    }
    if (list && !valid) fail("is damaged: a node's %s is not %zu numbers", key, count);
    return list;
}

static struct transform read_transform(const json_t *node) {
    double position[3] = {}, rotation[4] = {}, scale[3] = {1, 1, 1}, matrix[16];
    read_numbers(node, "translation", 3, position);
    read_numbers(node, "rotation", 4, rotation);
    read_numbers(node, "scale", 3, scale);
    if (!rotation[0] && !rotation[1] && !rotation[2]) rotation[3] = 1;
    struct transform transform = transform_of_pose(position, rotation, scale);
    if (read_numbers(node, "matrix", 16, matrix))
        for (int i = 0; i < 12; i++) transform.rows[i % 3][i / 3] = matrix[i / 3 * 4 + i % 3];
    return transform;
}

/* Leaves the extras that are ours, as assimp refuses some others, and adds the transform, which it would
 * round. */
static void rewrite_extras(json_t *node) {
    json_t *extras = json_object(), *value;
    const char *key;
    json_object_foreach(json_object_get(node, "extras"), key, value) {
        for (const char *const *ours = (const char *[]){"layer", "trigger", "hull", "solid", nullptr}; *ours;
             ours++)
            if (strcasecmp(key, *ours) == 0) json_object_set(extras, key, value);
    }
    struct transform transform = read_transform(node);
    char text[12 * 32], *end = text;
    for (int i = 0; i < 12; i++) end += sprintf(end, " %a", transform.rows[i / 4][i % 4]);
    json_object_set_new(extras, SCENE_TRANSFORM_KEY, json_string(text));
    json_object_set_new(node, "extras", extras);
}

static void simplify_node(struct gltf *gltf, json_t *node) {
    rewrite_extras(node);
    if (json_object_get(node, "mesh")) {
        const json_t *mesh = gltf_item(gltf, "meshes", json_object_get(node, "mesh"));
        /* The mesh's name is a steadier id than the node's place in the list. */
        if (!json_string_length(json_object_get(node, "name")))
            json_object_set(node, "name", json_object_get(mesh, "name"));
        const json_t *instancing =
            json_object_get(json_object_get(node, "extensions"), "EXT_mesh_gpu_instancing");
        if (instancing) gltf_expand_instances(gltf, node, json_object_get(instancing, "attributes"));
    }
    delete_keys(node, (const char *[]){"camera", "skin", "weights", "extensions", nullptr});
}

static void simplify(struct gltf *gltf) {
    delete_keys(gltf->json, (const char *[]){"materials", "textures", "images", "samplers", "animations",
                                             "skins", "cameras", "extensions", nullptr});
    size_t i, k;
    json_t *item, *primitive;
    json_array_foreach(json_object_get(gltf->json, "meshes"), i, item) {
        json_array_foreach(json_object_get(item, "primitives"), k, primitive)
            simplify_primitive(gltf, primitive);
    }
    json_array_foreach(json_object_get(gltf->json, "nodes"), i, item) simplify_node(gltf, item);
    size_t scenes = json_array_size(json_object_get(gltf->json, "scenes"));
    if (scenes == 0) fail("has no scene, and so no triangles");
    if (scenes > 1) report_note("it has %zu scenes, and only the default one is read", scenes);
}

static const struct aiScene *import_document(struct gltf *gltf) {
    struct scene_file *files = allocate(gltf->buffers.count + 1, sizeof *files);
    json_t *buffers = json_object_get(gltf->json, "buffers");
    for (size_t i = 0; i < gltf->buffers.count; i++) {
        json_t *buffer = json_pack("{sosI}", "uri", json_sprintf("%zu.bin", i), "byteLength",
                                   (json_int_t)gltf->buffers.at[i].size);
        files[i + 1] =
            (struct scene_file){json_string_value(json_object_get(buffer, "uri")), gltf->buffers.at[i]};
        json_array_set_new(buffers, i, buffer);
    }
    char *text = json_dumps(gltf->json, JSON_COMPACT);
    if (!text) fail("is too large");
    files[0] = (struct scene_file){"model.gltf", {text, strlen(text)}};
    const struct aiScene *scene = scene_import(files, gltf->buffers.count + 1);
    free(text);
    free(files);
    return scene;
}

static const struct aiScene *import_version_2(json_t *json, const char *path, struct bytes body) {
    json_decref(with_integers(json));
    check_required_extensions(json);
    struct gltf gltf = {.json = json};
    size_t i;
    const json_t *buffer;
    json_array_foreach(json_object_get(json, "buffers"), i, buffer) {
        struct bytes bytes = read_buffer(buffer, path, body);
        *ARRAY_ADD(gltf.buffers) = bytes;
    }
    simplify(&gltf);
    const struct aiScene *scene = import_document(&gltf);
    for (i = 0; i < gltf.buffers.count; i++) free(gltf.buffers.at[i].at);
    free(gltf.buffers.at);
    return scene;
}

void model_read_gltf(struct model *model, const char *path) {
    struct bytes file = file_read(path), body = {file.at, 0};
    json_t *json = read_document(file, &body);
    /* glTF 1 has maps where glTF 2 has lists, and assimp reads it as it is. */
    const struct aiScene *scene = json_is_object(json_object_get(json, "meshes"))
                                      ? scene_import_path(path)
                                      : import_version_2(json, path, body);
    json_decref(json);
    free(file.at);
    model->states_axes = true;
    scene_to_model(scene, model);
    aiReleaseImport(scene);
}
