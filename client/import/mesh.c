#include "client/import/mesh.h"

#include <stdlib.h>
#include <string.h>

void mesh_deinit(struct mesh *mesh) {
    free(mesh->vertices.at);
    free(mesh->triangles.at);
    *mesh = (struct mesh){};
}

/* One more than each vertex's new index. Zero between calls of mesh_add, so that the many small parts of a
 * file with one vertex list do not each pay for the whole list. */
static index_array new_indices;

void mesh_add(struct mesh *mesh, const point_array *vertices, const triangle_array *triangles) {
    while (new_indices.count < vertices->count) *ARRAY_ADD(new_indices) = 0;

    for (size_t i = 0; i < triangles->count; i++) {
        struct triangle *added = ARRAY_ADD(mesh->triangles);
        for (int k = 0; k < 3; k++) {
            uint32_t index = triangles->at[i].corners[k];
            if (!new_indices.at[index]) {
                if (!point_is_finite(vertices->at[index])) fail("has a vertex that is not a finite number");
                *ARRAY_ADD(mesh->vertices) = vertices->at[index];
                new_indices.at[index] = mesh->vertices.count;
            }
            added->corners[k] = new_indices.at[index] - 1;
        }
    }
    for (size_t i = 0; i < triangles->count; i++)
        for (int k = 0; k < 3; k++) new_indices.at[triangles->at[i].corners[k]] = 0;
}

void mesh_add_moved(struct mesh *mesh, const struct mesh *part, const struct transform *transform) {
    uint32_t first = mesh->vertices.count;
    int mirrored = transform_determinant(transform) < 0;
    for (size_t i = 0; i < part->vertices.count; i++)
        *ARRAY_ADD(mesh->vertices) = transform_point(transform, part->vertices.at[i]);
    for (size_t i = 0; i < part->triangles.count; i++) {
        const uint32_t *corners = part->triangles.at[i].corners;
        *ARRAY_ADD(mesh->triangles) = (struct triangle){
            {first + corners[0], first + corners[1 + mirrored], first + corners[2 - mirrored]}};
    }
}

static uint64_t mix(uint64_t bits) {
    bits = (bits ^ bits >> 32) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 29) * 0xbf58476d1ce4e5b9;
    return bits ^ bits >> 32;
}

static uint64_t point_hash(struct point p) {
    uint64_t hash = 1;
    for (int i = 0; i < 3; i++) {
        double value = p.at[i] + 0.0; /* Makes -0 into 0. */
        uint64_t bits;
        memcpy(&bits, &value, sizeof bits);
        hash = mix(hash + bits);
    }
    return hash;
}

void mesh_share_vertices(struct mesh *mesh) {
    size_t slot_count = 2 * mesh->vertices.count + 1, kept = 0;
    uint32_t *slots = allocate(slot_count, sizeof *slots); /* One more than a kept vertex's index. */
    uint32_t *places = allocate(mesh->vertices.count, sizeof *places);
    struct point *vertices = mesh->vertices.at;
    for (size_t i = 0; i < mesh->vertices.count; i++) {
        size_t slot = point_hash(vertices[i]) % slot_count;
        while (slots[slot] && point_compare(vertices[slots[slot] - 1], vertices[i]))
            slot = (slot + 1) % slot_count;
        if (!slots[slot]) {
            vertices[kept++] = vertices[i];
            slots[slot] = kept;
        }
        places[i] = slots[slot] - 1;
    }
    for (size_t i = 0; i < mesh->triangles.count; i++)
        for (int k = 0; k < 3; k++)
            mesh->triangles.at[i].corners[k] = places[mesh->triangles.at[i].corners[k]];
    mesh->vertices.count = kept;
    free(slots);
    free(places);
}

struct bounds mesh_bounds(const struct mesh *mesh, const struct transform *transform) {
    struct bounds bounds = BOUNDS_EMPTY;
    for (size_t i = 0; i < mesh->vertices.count; i++)
        bounds_add(&bounds, transform_point(transform, mesh->vertices.at[i]));
    return bounds;
}

static struct point corner(const struct mesh *mesh, size_t triangle, int index) {
    return mesh->vertices.at[mesh->triangles.at[triangle].corners[index]];
}

static struct point normal(const struct mesh *mesh, size_t triangle) {
    struct point first = corner(mesh, triangle, 0);
    return point_cross(point_sub(corner(mesh, triangle, 1), first),
                       point_sub(corner(mesh, triangle, 2), first));
}

bool mesh_has_area(const struct mesh *mesh) {
    for (size_t i = 0; i < mesh->triangles.count; i++)
        if (point_dot(normal(mesh, i), normal(mesh, i)) > 0) return true;
    return false;
}

double mesh_volume(const struct mesh *mesh) {
    double sum = 0;
    for (size_t i = 0; i < mesh->triangles.count; i++)
        sum += point_dot(point_sub(corner(mesh, i, 0), mesh->vertices.at[0]), normal(mesh, i));
    return sum / 6;
}

uint64_t mesh_rim(const struct mesh *mesh) {
    uint64_t sum = 0;
    for (size_t i = 0; i < mesh->triangles.count; i++) {
        uint64_t hashes[3];
        for (int k = 0; k < 3; k++) hashes[k] = point_hash(corner(mesh, i, k));
        for (int k = 0; k < 3; k++) {
            uint64_t from = hashes[k], to = hashes[(k + 1) % 3];
            sum += mix(3 * from + to) - mix(3 * to + from);
        }
    }
    return sum;
}
