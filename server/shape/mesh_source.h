/* mesh_source.h: an uploaded mesh, checked and welded: all that must be stored to build it again. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "proto/error.h"
#include "server/geometry/vec3.h"

struct mesh_upload {
    const struct vec3 *vertices;
    size_t vertex_count;
    const uint32_t (*triangles)[3]; /* A hull needs none. */
    size_t triangle_count;
    bool hull, solid;
};

struct mesh_source {
    struct vec3 origin;       /* Add it to each vertex. Not zero only for a mesh far from its own origin. */
    float (*vertices)[3];     /* Distinct. From malloc. */
    uint32_t (*triangles)[3]; /* All that were uploaded, in that order. From malloc. */
    uint32_t vertex_count, triangle_count;
    bool hull, solid;
};

struct mesh_digest {
    unsigned char bytes[16];
};

/* Takes time in proportion to the upload. An index or a coordinate out of range is a bad request. */
[[nodiscard]] enum status mesh_source_init(struct mesh_source *source, const struct mesh_upload *upload,
                                           struct error *err);
void mesh_source_deinit(struct mesh_source *source); /* Accepts a zeroed source. */

/* Equal sources have equal digests. The hash is not cryptographic: confirm with mesh_source_equal. */
struct mesh_digest mesh_source_digest(const struct mesh_source *source);
bool mesh_source_equal(const struct mesh_source *a, const struct mesh_source *b);
