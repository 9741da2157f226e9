/* gltf.h: a glTF 2 document, which is cut down to plain geometry before assimp sees it. */
#pragma once

#include "client/import/scene.h"

enum {
    GLTF_BYTE = 5120,
    GLTF_UNSIGNED_BYTE,
    GLTF_SHORT,
    GLTF_UNSIGNED_SHORT,
    GLTF_UNSIGNED_INT = 5125,
    GLTF_FLOAT
};

struct gltf {
    json_t *json;
    ARRAY(struct bytes) buffers; /* One for each of the document's, and no longer than it says. */
};

/* The item of a top-level list, such as "accessors", that `index` refers to. */
json_t *gltf_item(const struct gltf *gltf, const char *list, const json_t *index);

/* glTF has no checksum, but it states the box of each list of positions. Notes if they are not in it. */
void gltf_check_positions(const struct gltf *gltf, const json_t *accessor);

/* assimp takes KHR_mesh_quantization's integers for floats. Rewrites them as floats. */
void gltf_expand_positions(struct gltf *gltf, json_t *accessor);

/* assimp loses the instances of EXT_mesh_gpu_instancing. Rewrites them as the node's children. */
void gltf_expand_instances(struct gltf *gltf, json_t *node, const json_t *attributes);
