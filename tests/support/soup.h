/* soup.h: triangles put together for tests and benchmarks, unwelded. Everything here aborts on failure. */
#pragma once

#include "server/base/random.h"
#include "server/geometry/mat3.h"
#include "server/geometry/triangle.h"
#include "server/shape/mesh.h"

/* A zeroed soup is empty. */
struct soup {
    struct triangle *triangles;
    size_t count, capacity;
};

void soup_free(struct soup *soup);

/* Each adds to the soup. Solids are wound outwards. */
void soup_triangle(struct soup *soup, struct vec3 a, struct vec3 b, struct vec3 c);
void soup_sheet(struct soup *soup, struct vec3 corner, struct vec3 u, struct vec3 v,
                int cuts);                                                  /* Faces u x v. */
void soup_box(struct soup *soup, struct vec3 lo, struct vec3 hi, int cuts); /* The bottom comes last. */
void soup_cylinder(struct soup *soup, double bottom_radius, double top_radius, double height, int sides);
void soup_torus(struct soup *soup, double radius, double thickness, int rings);

/* A lumpy ball of 12 x cuts x cuts triangles, concave when `roughness`, at most 1, is over about 0.2. */
void soup_blob(struct soup *soup, struct vec3 radii, double roughness, int cuts, struct random *random);

/* These change the triangles from `first` on. */
void soup_flip(struct soup *soup, size_t first);
void soup_shift(struct soup *soup, size_t first, struct vec3 shift);
void soup_double(struct soup *soup, size_t first); /* Repeats them reversed. */

/* The upload borrows from the soup and from `indices`, which the caller frees. */
struct mesh_upload soup_upload(const struct soup *soup, void **indices);
struct mesh *soup_mesh(const struct soup *soup);

struct vec3 random_vec3(struct random *random, double reach); /* In a cube. */
struct vec3 random_direction(struct random *random);
void random_rotation(struct random *random, double quaternion[4]);
