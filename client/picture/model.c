#include "client/picture/model.h"

#include <math.h>
#include <string.h>

void numbers_of(const json_t *value, int count, double *out) {
    for (int i = 0; i < count; i++) {
        const json_t *number = json_is_array(value) ? json_array_get(value, i) : value;
        if (json_is_number(number)) out[i] = json_number_value(number);
    }
}

struct transform transform_of(const json_t *body) {
    double p[3] = {}, q[4] = {0, 0, 0, 1}, scale[3] = {1, 1, 1};
    numbers_of(json_object_get(body, "position"), 3, p);
    numbers_of(json_object_get(body, "rotation"), 4, q);
    numbers_of(json_object_get(body, "scale"), 3, scale);
    double x = q[0], y = q[1], z = q[2], w = q[3], k = 2 / (dot3(q, q) + w * w);
    struct transform t = {{{1 - k * (y * y + z * z), k * (x * y - z * w), k * (x * z + y * w), p[0]},
                           {k * (x * y + z * w), 1 - k * (x * x + z * z), k * (y * z - x * w), p[1]},
                           {k * (x * z - y * w), k * (y * z + x * w), 1 - k * (x * x + y * y), p[2]}}};
    for (int r = 0; r < 3; r++) {
        for (int c = 0; c < 3; c++) t.rows[r][c] *= scale[c];
        numbers_of(json_array_get(json_object_get(body, "matrix"), r), 4, t.rows[r]);
    }
    return t;
}

void transform_point(const struct transform *transform, const double point[3], double out[3]) {
    for (int r = 0; r < 3; r++) out[r] = dot3(transform->rows[r], point) + transform->rows[r][3];
}

void transform_vertex(const struct transform *transform, struct model_vertex vertex, double out[3]) {
    transform_point(transform, (double[]){vertex.at[0], vertex.at[1], vertex.at[2]}, out);
}

struct transform transform_inverse(const struct transform *transform) {
    double columns[3][3];
    for (int c = 0; c < 3; c++)
        cross3(transform->rows[(c + 1) % 3], transform->rows[(c + 2) % 3], columns[c]);
    double determinant = dot3(transform->rows[0], columns[0]);
    struct transform inverse = {};
    for (int r = 0; r < 3; r++)
        for (int c = 0; c < 3; c++) {
            inverse.rows[r][c] = columns[c][r] / determinant;
            inverse.rows[r][3] -= inverse.rows[r][c] * transform->rows[c][3];
        }
    return inverse;
}

struct bounds transform_bounds(const struct transform *transform, struct bounds bounds) {
    struct bounds out;
    for (int r = 0; r < 3; r++) {
        const double *row = transform->rows[r];
        out.lo[r] = out.hi[r] = row[3];
        for (int c = 0; c < 3; c++) {
            out.lo[r] += fmin(row[c] * bounds.lo[c], row[c] * bounds.hi[c]);
            out.hi[r] += fmax(row[c] * bounds.lo[c], row[c] * bounds.hi[c]);
        }
    }
    return out;
}

double bounds_ball(struct bounds bounds, double centre[3]) {
    double half[3];
    for (int i = 0; i < 3; i++) {
        half[i] = (bounds.hi[i] - bounds.lo[i]) / 2;
        centre[i] = bounds.lo[i] + half[i];
    }
    return sqrt(dot3(half, half));
}

void model_deinit(struct model *model) {
    free(model->name);
    free(model->vertices.at);
    free(model->triangles.at);
}

void model_add_vertex(struct model *model, double x, double y, double z) {
    *LIST_ADD(model->vertices) = (struct model_vertex){{x, y, z}};
    const float *at = model->vertices.at[model->vertices.count - 1].at;
    for (int i = 0; i < 3; i++) {
        if (model->vertices.count == 1 || at[i] < model->bounds.lo[i]) model->bounds.lo[i] = at[i];
        if (model->vertices.count == 1 || at[i] > model->bounds.hi[i]) model->bounds.hi[i] = at[i];
    }
}

/* Turns a point that has y up, keeping its handedness. */
static void add_upright_vertex(struct model *model, const double centre[3], const double p[3], int up) {
    model_add_vertex(model, centre[0] + p[0], centre[1] + (up == 1 ? p[1] : -p[2]), centre[2] + p[3 - up]);
}

void model_add_quad(struct model *model, uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
    if (a != b) *LIST_ADD(model->triangles) = (struct model_triangle){{a, b, c}};
    if (c != d) *LIST_ADD(model->triangles) = (struct model_triangle){{a, c, d}};
}

void model_add_box(struct model *model, const double size[3]) {
    static const uint8_t faces[6][4] = {{0, 4, 6, 2}, {1, 3, 7, 5}, {0, 1, 5, 4},
                                        {2, 6, 7, 3}, {0, 2, 3, 1}, {4, 5, 7, 6}};
    for (int i = 0; i < 8; i++)
        model_add_vertex(model, size[0] * ((i & 1) - 0.5), size[1] * ((i >> 1 & 1) - 0.5),
                         size[2] * ((i >> 2) - 0.5));
    for (int f = 0; f < 6; f++) model_add_quad(model, faces[f][0], faces[f][1], faces[f][2], faces[f][3]);
}

void model_add_capsule(struct model *model, const double centre[3], double radius, double height, int up,
                       int steps) {
    uint32_t sides = 4 * steps, first = model->vertices.count, rings = 2 * steps + 2;
    for (uint32_t ring = 0; ring < rings; ring++) {
        bool lower = ring > (uint32_t)steps;
        double polar = M_PI_2 * (ring - lower) / steps, shift = (height / 2 - radius) * (lower ? -1 : 1);
        for (uint32_t s = 0; s < sides; s++) {
            double angle = 2 * M_PI * s / sides, wide = radius * sin(polar);
            double point[] = {wide * cos(angle), radius * cos(polar) + shift, wide * sin(angle)};
            add_upright_vertex(model, centre, point, up);
            uint32_t here = first + ring * sides, next = (s + 1) % sides, below = here + sides;
            bool top = ring == 0, bottom = ring == rings - 2; /* Each pole uses one of its vertices. */
            if (ring < rings - 1 && (ring != (uint32_t)steps || shift > 0))
                model_add_quad(model, here + (top ? 0 : s), here + (top ? 0 : next),
                               below + (bottom ? 0 : next), below + (bottom ? 0 : s));
        }
    }
}

void model_add_mesh(struct model *model, const struct canplace_mesh *mesh) {
    memcpy(model->origin, mesh->origin, sizeof model->origin);
    for (const float *v = mesh->vertices.at; v < mesh->vertices.at + mesh->vertices.count; v += 3)
        model_add_vertex(model, v[0], v[1], v[2]);
    for (const uint32_t *t = mesh->indices.at; t < mesh->indices.at + mesh->indices.count; t += 3)
        *LIST_ADD(model->triangles) = (struct model_triangle){{t[0], t[1], t[2]}};
}

void model_add_terrain(struct model *model, const struct canplace_mesh *terrain, int up) {
    size_t column = terrain->column, row = terrain->row, columns = terrain->columns,
           count = terrain->heights.count;
    bool *open = must(calloc(count + 1, sizeof *open));
    for (size_t i = 0; i < terrain->holes.count; i++) {
        size_t c = terrain->holes.at[i].column - column, r = terrain->holes.at[i].row - row;
        if (c < columns && r < terrain->rows) open[r * columns + c] = true;
    }
    model->origin[0] = column * terrain->spacing[0];
    model->origin[3 - up] = row * terrain->spacing[1];
    bool anti = terrain->diagonal && strcmp(terrain->diagonal, "anti") == 0;
    for (size_t i = 0; i < count; i++) {
        size_t c = i % columns, r = i / columns;
        double p[3] = {c * terrain->spacing[0]};
        p[up] = terrain->heights.at[i];
        p[3 - up] = r * terrain->spacing[1];
        model_add_vertex(model, p[0], p[1], p[2]);
        if (open[i] || c + 1 == columns || i + columns >= count) continue;
        uint32_t q[] = {i, i + (up == 1 ? columns : 1), i + columns + 1, i + (up == 1 ? 1 : columns)};
        model_add_quad(model, q[anti], q[anti + 1], q[anti + 2], q[(anti + 3) % 4]);
    }
    free(open);
}
