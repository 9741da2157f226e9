/* model.h: triangles for each kind of shape, and poses as matrices. */
#pragma once

#include "client/cli/memory.h"

struct bounds {
    double lo[3], hi[3];
};

struct model_vertex {
    float at[3];
};

struct model_triangle {
    uint32_t at[3];
};

struct model {
    char *name;
    double origin[3];     /* Add it to each vertex. */
    struct bounds bounds; /* Of the vertices. */
    LIST(struct model_vertex) vertices;
    LIST(struct model_triangle) triangles;
};

struct transform {
    double rows[3][4];
};

static inline double dot3(const double a[3], const double b[3]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static inline void cross3(const double a[3], const double b[3], double out[3]) {
    for (int i = 0; i < 3; i++) out[i] = a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3];
}

/* Reads an array's first numbers; one number stands for all of them. Anything else leaves `out` alone. */
void numbers_of(const json_t *value, int count, double *out);

/* The pose of a piece or an object that the daemon has accepted. */
struct transform transform_of(const json_t *body);
void transform_point(const struct transform *transform, const double point[3], double out[3]);
void transform_vertex(const struct transform *transform, struct model_vertex vertex, double out[3]);
struct transform transform_inverse(const struct transform *transform);
struct bounds transform_bounds(const struct transform *transform, struct bounds bounds);
double bounds_ball(struct bounds bounds, double centre[3]); /* Returns the radius. */

void model_deinit(struct model *model);
void model_add_vertex(struct model *model, double x, double y, double z);
void model_add_quad(struct model *model, uint32_t a, uint32_t b, uint32_t c, uint32_t d);
void model_add_box(struct model *model, const double size[3]);
/* A sphere where the height is twice the radius. `steps` is the number of bands in each cap. */
void model_add_capsule(struct model *model, const double centre[3], double radius, double height, int up,
                       int steps);
void model_add_mesh(struct model *model, const struct canplace_mesh *mesh);
void model_add_terrain(struct model *model, const struct canplace_mesh *terrain, int up);
