#include "tests/support/soup.h"

#include <err.h>
#include <stdlib.h>

void soup_free(struct soup *soup) {
    free(soup->triangles);
    *soup = (struct soup){};
}

void soup_triangle(struct soup *soup, struct vec3 a, struct vec3 b, struct vec3 c) {
    if (soup->count == soup->capacity) {
        soup->capacity = 2 * soup->capacity + 64;
        struct triangle *triangles = realloc(soup->triangles, soup->capacity * sizeof *triangles);
        if (!triangles) abort();
        soup->triangles = triangles;
    }
    struct triangle *triangle = &soup->triangles[soup->count++];
    *triangle = (struct triangle){{a, b, c}};
    /* As a file would hold them, and so that corners reached in different ways weld. */
    for (int i = 0; i < 9; i++)
        triangle->at[i / 3].at[i % 3] = (float)(round(triangle->at[i / 3].at[i % 3] * 0x1p24) * 0x1p-24);
}

static void soup_quad(struct soup *soup, struct vec3 a, struct vec3 b, struct vec3 c, struct vec3 d) {
    soup_triangle(soup, a, b, c);
    soup_triangle(soup, a, c, d);
}

void soup_sheet(struct soup *soup, struct vec3 corner, struct vec3 u, struct vec3 v, int cuts) {
    for (int i = 0; i < cuts; i++) {
        for (int j = 0; j < cuts; j++) {
            struct vec3 at[4];
            for (int k = 0; k < 4; k++)
                at[k] = vec3_step(vec3_step(corner, u, (double)(i + (k == 1 || k == 2)) / cuts), v,
                                  (double)(j + (k >= 2)) / cuts);
            soup_quad(soup, at[0], at[1], at[2], at[3]);
        }
    }
}

void soup_box(struct soup *soup, struct vec3 lo, struct vec3 hi, int cuts) {
    struct vec3 size = vec3_sub(hi, lo);
    for (int turn = 0; turn < 3; turn++) {
        int axis = (turn + 2) % 3;
        struct vec3 u = vec3_mul(size, vec3_axis((axis + 1) % 3)),
                    v = vec3_mul(size, vec3_axis((axis + 2) % 3));
        soup_sheet(soup, vec3_add(lo, vec3_mul(size, vec3_axis(axis))), u, v, cuts);
        soup_sheet(soup, lo, v, u, cuts);
    }
}

static struct vec3 on_circle(double radius, double height, int step, int steps) {
    double angle = 2 * M_PI * (step % steps) / steps;
    return vec3(radius * cos(angle), height, -radius * sin(angle));
}

void soup_cylinder(struct soup *soup, double bottom_radius, double top_radius, double height, int sides) {
    for (int i = 0; i < sides; i++) {
        struct vec3 a = on_circle(bottom_radius, 0, i, sides), b = on_circle(bottom_radius, 0, i + 1, sides);
        struct vec3 c = on_circle(top_radius, height, i + 1, sides),
                    d = on_circle(top_radius, height, i, sides);
        soup_quad(soup, a, b, c, d);
        soup_triangle(soup, vec3(0, 0, 0), b, a);
        soup_triangle(soup, vec3(0, height, 0), d, c);
    }
}

void soup_torus(struct soup *soup, double radius, double thickness, int rings) {
    for (int i = 0; i < 2 * rings; i++) {
        for (int j = 0; j < rings; j++) {
            struct vec3 a = on_circle(thickness, 0, j, rings), b = on_circle(thickness, 0, j + 1, rings);
            soup_quad(soup, on_circle(radius + a.x, -a.z, i, 2 * rings),
                      on_circle(radius + a.x, -a.z, i + 1, 2 * rings),
                      on_circle(radius + b.x, -b.z, i + 1, 2 * rings),
                      on_circle(radius + b.x, -b.z, i, 2 * rings));
        }
    }
}

void soup_blob(struct soup *soup, struct vec3 radii, double roughness, int cuts, struct random *random) {
    enum { WAVE_COUNT = 6 };
    struct plane waves[WAVE_COUNT];
    for (int i = 0; i < WAVE_COUNT; i++)
        waves[i] = (struct plane){vec3_scale(random_direction(random), 2 + i * i / 2.0),
                                  random_between(random, 0, 7)};
    size_t first = soup->count;
    soup_box(soup, vec3_splat(-1), vec3_splat(1), cuts);
    for (size_t i = 3 * first; i < 3 * soup->count; i++) {
        struct vec3 *corner = &soup->triangles[i / 3].at[i % 3], direction = vec3_unit(*corner);
        double radius = 1;
        for (int k = 0; k < WAVE_COUNT; k++)
            radius += roughness * sin(plane_height(waves[k], direction)) / (k + 2.5) / 1.5;
        for (int axis = 0; axis < 3; axis++)
            corner->at[axis] = (float)(direction.at[axis] * radius * radii.at[axis]);
    }
}

void soup_flip(struct soup *soup, size_t first) {
    for (struct triangle *t = soup->triangles + first; t < soup->triangles + soup->count; t++)
        *t = (struct triangle){{t->at[2], t->at[1], t->at[0]}};
}

void soup_shift(struct soup *soup, size_t first, struct vec3 shift) {
    for (size_t i = 3 * first; i < 3 * soup->count; i++)
        for (int axis = 0; axis < 3; axis++)
            soup->triangles[i / 3].at[i % 3].at[axis] =
                (float)(soup->triangles[i / 3].at[i % 3].at[axis] + shift.at[axis]);
}

void soup_double(struct soup *soup, size_t first) {
    for (size_t i = first, end = soup->count; i < end; i++)
        soup_triangle(soup, soup->triangles[i].at[2], soup->triangles[i].at[1], soup->triangles[i].at[0]);
}

struct mesh_upload soup_upload(const struct soup *soup, void **indices) {
    uint32_t *numbers = *indices = malloc(3 * soup->count * sizeof *numbers);
    if (!numbers) abort();
    for (size_t i = 0; i < 3 * soup->count; i++) numbers[i] = i;
    return (struct mesh_upload){(const struct vec3 *)soup->triangles, 3 * soup->count, *indices, soup->count,
                                .solid = true};
}

struct mesh *soup_mesh(const struct soup *soup) {
    void *indices;
    struct mesh_upload upload = soup_upload(soup, &indices);
    struct mesh_source source;
    struct mesh *mesh;
    struct error error;
    if (mesh_source_init(&source, &upload, &error) != STATUS_OK ||
        mesh_create(&source, &mesh, &error) != STATUS_OK)
        errx(2, "%s", error.message);
    free(indices);
    return mesh;
}

struct vec3 random_vec3(struct random *random, double reach) {
    struct vec3 out;
    for (int axis = 0; axis < 3; axis++) out.at[axis] = random_between(random, -reach, reach);
    return out;
}

struct vec3 random_direction(struct random *random) {
    double height = random_between(random, -1, 1), angle = random_between(random, 0, 2 * M_PI),
           across = sqrt(1 - height * height);
    return vec3(across * cos(angle), height, across * sin(angle));
}

void random_rotation(struct random *random, double quaternion[4]) {
    struct vec3 axis = random_direction(random);
    double angle = random_between(random, 0, M_PI);
    for (int i = 0; i < 3; i++) quaternion[i] = (float)(axis.at[i] * sin(angle));
    quaternion[3] = (float)cos(angle);
}
