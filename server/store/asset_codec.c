#include "server/store/asset_codec.h"

#include <stdlib.h>

enum { STORED_MESH = 1, STORED_TERRAIN = 2 };

static void encode_mesh(const struct mesh_source *source, struct buffer *out) {
    PUT_FIELD(out, uint8_t, STORED_MESH);
    PUT_FIELD(out, uint8_t, source->hull);
    PUT_FIELD(out, uint8_t, source->solid);
    PUT_FIELD(out, uint32_t, source->vertex_count);
    PUT_FIELD(out, uint32_t, source->triangle_count);
    buffer_append(out, source->origin.at, sizeof source->origin.at);
    buffer_append(out, source->vertices, source->vertex_count * sizeof *source->vertices);
    buffer_append(out, source->triangles, source->triangle_count * sizeof *source->triangles);
}

static bool source_is_sound(const struct mesh_source *source) {
    for (size_t i = 0; i < source->vertex_count; i++)
        for (int k = 0; k < 3; k++)
            if (!(fabsf(source->vertices[i][k]) + fabs(source->origin.at[k]) <= 4 * BODY_COORDINATE_MAX))
                return false;
    for (size_t i = 0; i < source->triangle_count; i++)
        for (int k = 0; k < 3; k++)
            if (source->triangles[i][k] >= source->vertex_count) return false;
    return source->vertex_count > 0 && (source->hull || source->triangle_count > 0);
}

static enum status decode_mesh(struct fields value, uint64_t id, struct asset **out, struct error *err) {
    struct mesh_source source = {};
    source.hull = TAKE_FIELD(&value, uint8_t);
    source.solid = TAKE_FIELD(&value, uint8_t);
    source.vertex_count = TAKE_FIELD(&value, uint32_t);
    source.triangle_count = TAKE_FIELD(&value, uint32_t);
    take_copy(&value, source.origin.at, sizeof source.origin.at);
    size_t vertices_size = source.vertex_count * sizeof *source.vertices;
    size_t triangles_size = source.triangle_count * sizeof *source.triangles;
    if (value.overrun || value.size != vertices_size + triangles_size) return malformed("a mesh", err);
    source.vertices = malloc(vertices_size + sizeof *source.vertices);
    source.triangles = malloc(triangles_size + sizeof *source.triangles);
    bool allocated = source.vertices && source.triangles;
    if (allocated) {
        take_copy(&value, source.vertices, vertices_size);
        take_copy(&value, source.triangles, triangles_size);
        if (source_is_sound(&source)) return asset_of_mesh(&source, id, out, err);
    }
    mesh_source_deinit(&source);
    return allocated ? malformed("a mesh", err) : error_no_memory(err);
}

/* nullptr means out of memory. */
static struct terrain_cell *list_holes(const struct terrain *terrain, struct terrain_rect rect,
                                       size_t *count) {
    *count = terrain_read_holes(terrain, rect, nullptr);
    struct terrain_cell *holes = malloc((*count + 1) * sizeof *holes);
    if (holes) terrain_read_holes(terrain, rect, holes);
    return holes;
}

void terrain_encode_rect(const struct terrain *terrain, struct terrain_rect rect, struct buffer *out) {
    void *heights = buffer_extend(out, sizeof(float) * rect.columns * rect.rows);
    if (heights) terrain_read_heights(terrain, rect, heights);
    size_t count;
    struct terrain_cell *holes = list_holes(terrain, rect, &count);
    if (holes) buffer_append(out, holes, count * sizeof *holes);
    else out->failed = true;
    free(holes);
}

/* Reads what terrain_encode_rect wrote for patch->rect. The caller frees patch->holes.at. */
static enum status take_rect(struct fields value, struct terrain_patch *patch, struct error *err) {
    if (patch->rect.columns > TERRAIN_SIDE_MAX || patch->rect.rows > TERRAIN_SIDE_MAX)
        return malformed("terrain", err);
    patch->heights = take_bytes(&value, sizeof(float) * patch->rect.columns * patch->rect.rows);
    if (value.overrun || value.size % sizeof(struct terrain_cell)) return malformed("terrain", err);
    struct terrain_cell *holes = malloc(value.size + sizeof *holes);
    if (!holes) return error_no_memory(err);
    patch->holes = (struct terrain_cells){memcpy(holes, value.at, value.size), value.size / sizeof *holes};
    return STATUS_OK;
}

enum status terrain_decode_rect(const struct asset *asset, struct terrain_rect rect, struct fields value,
                                struct asset **out, struct error *err) {
    struct terrain_patch patch = {.rect = rect};
    TRY(terrain_check_rect(asset->terrain, rect, err));
    TRY(take_rect(value, &patch, err));
    patch.filled.at = list_holes(asset->terrain, rect, &patch.filled.count);
    enum status status = patch.filled.at ? asset_of_patch(asset, &patch, out, err) : error_no_memory(err);
    free((void *)patch.holes.at);
    free((void *)patch.filled.at);
    return status;
}

static void encode_terrain(const struct terrain *terrain, struct buffer *out) {
    const struct terrain_layout *layout = terrain_layout(terrain);
    PUT_FIELD(out, uint8_t, STORED_TERRAIN);
    PUT_FIELD(out, uint8_t, layout->anti_diagonal);
    PUT_FIELD(out, uint32_t, layout->columns);
    PUT_FIELD(out, uint32_t, layout->rows);
    buffer_append(out, layout->spacing, sizeof layout->spacing);
    terrain_encode_rect(terrain, terrain_whole(terrain), out);
}

static enum status decode_terrain(struct fields value, uint64_t id, struct asset **out, struct error *err) {
    struct terrain_layout layout;
    layout.anti_diagonal = TAKE_FIELD(&value, uint8_t);
    layout.columns = TAKE_FIELD(&value, uint32_t);
    layout.rows = TAKE_FIELD(&value, uint32_t);
    take_copy(&value, layout.spacing, sizeof layout.spacing);
    struct terrain_patch whole = {.rect = {0, 0, layout.columns, layout.rows}};
    TRY(take_rect(value, &whole, err));
    struct terrain *terrain;
    enum status status = terrain_create(&layout, whole.heights, whole.holes, &terrain, err);
    free((void *)whole.holes.at);
    return status == STATUS_OK ? asset_of_terrain(terrain, id, out, err) : status;
}

void asset_encode(const struct asset *asset, struct buffer *out) {
    if (asset->mesh) encode_mesh(mesh_source(asset->mesh), out);
    else encode_terrain(asset->terrain, out);
}

size_t asset_encoded_size(const struct asset *asset) {
    if (asset->terrain)
        return sizeof(float) * terrain_whole(asset->terrain).columns * terrain_whole(asset->terrain).rows;
    const struct mesh_source *source = mesh_source(asset->mesh);
    return source->vertex_count * sizeof *source->vertices +
           source->triangle_count * sizeof *source->triangles;
}

enum status asset_decode(struct fields value, uint64_t id, struct asset **out, struct error *err) {
    *out = nullptr;
    switch (TAKE_FIELD(&value, uint8_t)) {
    case STORED_MESH: return decode_mesh(value, id, out, err);
    case STORED_TERRAIN: return decode_terrain(value, id, out, err);
    default: return malformed("a mesh", err);
    }
}

struct name no_name(const void *) { return (struct name){}; }

static void retain_item(const void *item) { asset_share((struct asset *)item); }
static void release_item(const void *item) { asset_release((struct asset *)item); }

const struct catalog_class asset_class = {no_name, retain_item, release_item};
