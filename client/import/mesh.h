/* mesh.h: triangles on their way from a file to the daemon, which welds and repairs them. */
#pragma once

#include <stdint.h>

#include "client/import/report.h"
#include "client/import/space.h"

struct triangle {
    uint32_t corners[3];
};

typedef ARRAY(struct point) point_array;
typedef ARRAY(struct triangle) triangle_array;
typedef ARRAY(uint32_t) index_array;

/* Every vertex is used by a triangle. */
struct mesh {
    point_array vertices;
    triangle_array triangles;
};

void mesh_deinit(struct mesh *mesh);

/* Adds triangles that index `vertices`, with the vertices that they use, which must be finite. */
void mesh_add(struct mesh *mesh, const point_array *vertices, const triangle_array *triangles);

/* Adds a moved copy of `part`. Outside stays outside under a mirror. */
void mesh_add_moved(struct mesh *mesh, const struct mesh *part, const struct transform *transform);

/* Merges equal vertices, which only makes the mesh smaller to send. */
void mesh_share_vertices(struct mesh *mesh);

struct bounds mesh_bounds(const struct mesh *mesh, const struct transform *transform);
bool mesh_has_area(const struct mesh *mesh);

/* Negative if the faces look inward. */
double mesh_volume(const struct mesh *mesh);

/* A checksum of the edges that are not matched by an opposite one: zero if the mesh is closed. The rims of
 * several meshes add up to the rim of the whole. */
uint64_t mesh_rim(const struct mesh *mesh);

/* Splits a polygon, convex or not, into count - 2 triangles that keep all of its edges. */
void triangulate(const struct point *vertices, const uint32_t *corners, size_t count, triangle_array *out);
