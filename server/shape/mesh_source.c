#include "server/shape/mesh_source.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "server/shape/body.h"

/* What a tree can number. */
constexpr size_t MESH_ITEMS_MAX = (size_t)1 << 27;
constexpr uint32_t UNSEEN = UINT32_MAX;

static enum status check_upload(const struct mesh_upload *upload, struct box *bounds, struct error *err) {
    if (upload->vertex_count >= MESH_ITEMS_MAX || upload->triangle_count >= MESH_ITEMS_MAX)
        return error_set(err, STATUS_TOO_LARGE, "triangles: a mesh may have %zu vertices and triangles",
                         MESH_ITEMS_MAX - 1);
    if (upload->vertex_count == 0) return error_set(err, STATUS_BAD_REQUEST, "vertices: there are none");
    if (upload->triangle_count == 0 && !upload->hull)
        return error_set(err, STATUS_BAD_REQUEST, "triangles: there are none");
    *bounds = box_empty();
    for (size_t i = 0; i < upload->vertex_count; i++) {
        struct vec3 size = vec3_abs(upload->vertices[i]);
        if (!(size.x <= BODY_COORDINATE_MAX && size.y <= BODY_COORDINATE_MAX &&
              size.z <= BODY_COORDINATE_MAX))
            return error_set(err, STATUS_BAD_REQUEST, "vertices[%zu]: a coordinate is not a number within %g",
                             i, BODY_COORDINATE_MAX);
        if (upload->hull) *bounds = box_with(*bounds, upload->vertices[i]);
    }
    for (size_t i = 0; i < upload->triangle_count; i++) {
        for (int corner = 0; corner < 3; corner++) {
            uint32_t vertex = upload->triangles[i][corner];
            if (vertex >= upload->vertex_count)
                return error_set(err, STATUS_BAD_REQUEST,
                                 "triangles[%zu]: there is no vertex %u among %zu, counted from 0", i, vertex,
                                 upload->vertex_count);
            *bounds = box_with(*bounds, upload->vertices[vertex]);
        }
    }
    return STATUS_OK;
}

/* Keeps the coordinates no larger than the mesh, which is all the precision that a float can give it. */
static struct vec3 origin_for(struct box bounds) {
    struct vec3 centre = box_centre(bounds), size = box_size(bounds), origin;
    for (int axis = 0; axis < 3; axis++)
        origin.at[axis] = fabs(centre.at[axis]) > size.at[axis] ? centre.at[axis] : 0;
    return origin;
}

struct welder {
    const struct mesh_upload *upload;
    struct mesh_source *source;
    uint32_t *welded; /* For each uploaded vertex. */
    uint32_t *table;  /* Open addressing, by position. */
    size_t table_mask;
};

static uint32_t weld(struct welder *welder, size_t vertex) {
    if (welder->welded[vertex] != UNSEEN) return welder->welded[vertex];
    struct mesh_source *source = welder->source;
    float at[3];
    for (int axis = 0; axis < 3; axis++) /* Adding zero turns -0 into 0. */
        at[axis] = (float)(welder->upload->vertices[vertex].at[axis] - source->origin.at[axis]) + 0.0f;
    size_t slot = XXH3_64bits(at, sizeof at) & welder->table_mask;
    for (; welder->table[slot] != UNSEEN; slot = (slot + 1) & welder->table_mask) {
        const float *other = source->vertices[welder->table[slot]];
        if (other[0] == at[0] && other[1] == at[1] && other[2] == at[2])
            return welder->welded[vertex] = welder->table[slot];
    }
    memcpy(source->vertices[source->vertex_count], at, sizeof at);
    return welder->welded[vertex] = welder->table[slot] = source->vertex_count++;
}

/* Numbers the vertices in order of first use, so that a welded and an unwelded upload come out equal. */
static bool weld_all(struct mesh_source *source, const struct mesh_upload *upload) {
    size_t table_size = 16;
    while (table_size < upload->vertex_count + upload->vertex_count / 2) table_size *= 2;
    size_t bytes = (upload->vertex_count + table_size) * sizeof(uint32_t);
    uint32_t *numbers = malloc(bytes);
    if (!numbers) return false;
    memset(numbers, 0xff, bytes);
    struct welder welder = {upload, source, numbers, numbers + upload->vertex_count, table_size - 1};
    for (size_t i = 0; i < upload->triangle_count; i++)
        for (int corner = 0; corner < 3; corner++)
            source->triangles[i][corner] = weld(&welder, upload->triangles[i][corner]);
    for (size_t i = 0; upload->hull && i < upload->vertex_count; i++) weld(&welder, i);
    free(numbers);
    void *fitted = realloc(source->vertices, source->vertex_count * sizeof *source->vertices + 1);
    if (fitted) source->vertices = fitted;
    return true;
}

enum status mesh_source_init(struct mesh_source *source, const struct mesh_upload *upload,
                             struct error *err) {
    *source = (struct mesh_source){.hull = upload->hull, .solid = upload->solid};
    struct box bounds;
    enum status status = check_upload(upload, &bounds, err);
    if (status != STATUS_OK) return status;
    source->origin = origin_for(bounds);
    source->triangle_count = upload->triangle_count;
    source->vertices = malloc(upload->vertex_count * sizeof *source->vertices);
    source->triangles = malloc(upload->triangle_count * sizeof *source->triangles + 1);
    if (source->vertices && source->triangles && weld_all(source, upload)) return STATUS_OK;
    mesh_source_deinit(source);
    return error_no_memory(err);
}

void mesh_source_deinit(struct mesh_source *source) {
    free(source->vertices);
    free(source->triangles);
    *source = (struct mesh_source){};
}

struct mesh_digest mesh_source_digest(const struct mesh_source *source) {
    uint64_t seed =
        XXH3_64bits_withSeed(&source->origin, sizeof source->origin, 2 * source->hull + source->solid);
    XXH128_canonical_t parts[2], whole;
    XXH128_canonicalFromHash(
        &parts[0],
        XXH3_128bits_withSeed(source->vertices, source->vertex_count * sizeof *source->vertices, seed));
    XXH128_canonicalFromHash(
        &parts[1], XXH3_128bits(source->triangles, source->triangle_count * sizeof *source->triangles));
    XXH128_canonicalFromHash(&whole, XXH3_128bits(parts, sizeof parts));
    struct mesh_digest digest;
    memcpy(digest.bytes, whole.digest, sizeof digest.bytes);
    return digest;
}

static bool bytes_equal(const void *a, const void *b, size_t size) {
    return size == 0 || memcmp(a, b, size) == 0;
}

bool mesh_source_equal(const struct mesh_source *a, const struct mesh_source *b) {
    return a->hull == b->hull && a->solid == b->solid && a->vertex_count == b->vertex_count &&
           a->triangle_count == b->triangle_count && vec3_distance(a->origin, b->origin) == 0 &&
           bytes_equal(a->vertices, b->vertices, a->vertex_count * sizeof *a->vertices) &&
           bytes_equal(a->triangles, b->triangles, a->triangle_count * sizeof *a->triangles);
}
