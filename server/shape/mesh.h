/* mesh.h: a triangle mesh made ready for queries. Immutable, so any thread may use it. */
#pragma once

#include "server/shape/mesh_source.h"

struct mesh;

/* What mesh_create found. */
struct mesh_report {
    struct box bounds;            /* Of the triangles that have an area, in the uploaded frame. */
    uint32_t triangles;           /* As uploaded, or those of the hull. */
    uint32_t vertices;            /* After welding. */
    uint32_t shells;              /* Connected parts. */
    uint32_t open_edges;          /* Edges used more often in one direction than in the other. */
    uint32_t zero_area_triangles; /* These block nothing. */
    uint32_t doubled_triangles;   /* Reversed repeats that were dropped. */
    uint32_t inverted_shells;     /* Shells that were turned outside out. */
    uint32_t cavities;
    bool closed;
};

/* Takes over `source`, on failure too. The caller owns *out, which is nullptr on failure. Slow for a large
 * mesh. A mesh in which no triangle has an area is a bad request. */
[[nodiscard]] enum status mesh_create(struct mesh_source *source, struct mesh **out, struct error *err);
void mesh_destroy(struct mesh *mesh); /* Accepts nullptr. */

const struct mesh_source *mesh_source(const struct mesh *mesh);
const struct mesh_report *mesh_report(const struct mesh *mesh);

/* The triangles that block, or the hull's, wound outwards where the mesh is closed. Borrowed. */
struct mesh_surface {
    struct vec3 origin; /* Add it to each vertex. */
    const float (*vertices)[3];
    const uint32_t (*triangles)[3];
    uint32_t vertex_count, triangle_count;
};
struct mesh_surface mesh_surface(const struct mesh *mesh);
