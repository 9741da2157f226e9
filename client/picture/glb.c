#include "client/picture/glb.h"

#include <errno.h>
#include <math.h>
#include <string.h>

enum { GL_UNSIGNED_INT = 5125, GL_FLOAT = 5126, GL_ARRAY_BUFFER = 34962, GL_ELEMENT_ARRAY_BUFFER = 34963 };

static void add_samples(struct scene *scene, enum role role) {
    struct model model = {};
    memcpy(model.origin, scene->centre, sizeof model.origin);
    double radius = scene->piece_radius / 60;
    for (size_t s = 0; s < scene->samples.count; s++) {
        double at[3];
        for (int i = 0; i < 3; i++) at[i] = scene->samples.at[s].point[i] - model.origin[i];
        if (scene->samples.at[s].role == role) model_add_capsule(&model, at, radius, 2 * radius, 1, 1);
    }
    if (model.vertices.count) scene_add_model(scene, model, role);
}

/* A node cannot shear, so a sheared figure gets a model of its own. */
static void bake_shear(struct scene *scene, struct figure *figure) {
    double columns[3][3];
    for (int i = 0; i < 9; i++) columns[i / 3][i % 3] = figure->transform.rows[i % 3][i / 3];
    bool sheared = false;
    for (int c = 0; c < 3; c++) {
        const double *a = columns[c], *b = columns[(c + 1) % 3];
        sheared |= fabs(dot3(a, b)) > 1e-5 * sqrt(dot3(a, a) * dot3(b, b));
    }
    if (!sheared) return;
    struct model from = scene->models.at[figure->model], baked = {.name = must(strdup(figure->id))};
    struct transform linear = figure->transform;
    for (int r = 0; r < 3; r++) {
        linear.rows[r][3] = 0;
        for (int c = 0; c < 3; c++) figure->transform.rows[r][c] = r == c;
    }
    for (size_t v = 0; v < from.vertices.count; v++) {
        double p[3];
        transform_vertex(&linear, from.vertices.at[v], p);
        model_add_vertex(&baked, p[0], p[1], p[2]);
    }
    double normal[3];
    cross3(columns[0], columns[1], normal);
    int mirror = dot3(normal, columns[2]) < 0;
    for (const struct model_triangle *t = from.triangles.at; t < from.triangles.at + from.triangles.count;
         t++)
        *LIST_ADD(baked.triangles) =
            (struct model_triangle){{t->at[0], t->at[1 + mirror], t->at[2 - mirror]}};
    figure->model = scene->models.count;
    *LIST_ADD(scene->models) = baked;
}

/* Appends to the array `key`, and returns the item's index. glTF forbids empty arrays. */
static json_int_t append(json_t *parent, const char *key, json_t *item) {
    if (!json_object_get(parent, key)) json_object_set_new(parent, key, json_array());
    json_array_append_new(json_object_get(parent, key), item);
    return (json_int_t)json_array_size(json_object_get(parent, key)) - 1;
}

/* Returns the index of the vertices' accessor; the triangles' is the next. */
static json_int_t add_accessors(json_t *root, const struct model *model, json_int_t *offset) {
    json_int_t counts[] = {(json_int_t)model->vertices.count, (json_int_t)model->triangles.count}, view = 0;
    for (int i = 0; i < 2; i++) {
        view = append(root, "bufferViews",
                      json_pack("{s:i, s:I, s:I, s:i}", "buffer", 0, "byteOffset", *offset, "byteLength",
                                12 * counts[i], "target", i ? GL_ELEMENT_ARRAY_BUFFER : GL_ARRAY_BUFFER));
        *offset += 12 * counts[i];
    }
    const double *lo = model->bounds.lo, *hi = model->bounds.hi;
    append(root, "accessors",
           json_pack("{s:I, s:i, s:I, s:s, s:[fff], s:[fff]}", "bufferView", view - 1, "componentType",
                     GL_FLOAT, "count", counts[0], "type", "VEC3", "min", lo[0], lo[1], lo[2], "max", hi[0],
                     hi[1], hi[2]));
    append(root, "accessors",
           json_pack("{s:I, s:i, s:I, s:s}", "bufferView", view, "componentType", GL_UNSIGNED_INT, "count",
                     3 * counts[1], "type", "SCALAR"));
    return view - 1;
}

static json_t *material(enum role role) {
    double linear[3], opacity = role_styles[role].opacity;
    for (int i = 0; i < 3; i++) linear[i] = pow(role_channel(role, i), 2.2);
    return json_pack("{s:s, s:b, s:s, s:{s:[ffff], s:i}}", "name", role_styles[role].name, "doubleSided",
                     true, "alphaMode", opacity < 1 ? "BLEND" : "OPAQUE", "pbrMetallicRoughness",
                     "baseColorFactor", linear[0], linear[1], linear[2], opacity, "metallicFactor", 0);
}

/* glTF has y up. */
static json_t *node(const struct figure *figure, int up, json_int_t mesh) {
    json_t *matrix = json_array();
    for (int c = 0; c < 4; c++) {
        const double (*rows)[4] = figure->transform.rows;
        double column[] = {rows[0][c], rows[up][c], up == 1 ? rows[2][c] : -rows[1][c], c == 3};
        for (int r = 0; r < 4; r++) json_array_append_new(matrix, json_real(column[r]));
    }
    json_t *extras = figure->layer || figure->trigger
                         ? json_pack("{s:I, s:b}", "layer", figure->layer, "trigger", figure->trigger)
                         : nullptr;
    return json_pack("{s:s, s:I, s:o, s:o*}", "name", figure->id, "mesh", mesh, "matrix", matrix, "extras",
                     extras);
}

static json_t *describe(const struct scene *scene, json_int_t *binary_size) {
    json_t *root = json_pack("{s:{s:s, s:s}, s:i, s:[{}]}", "asset", "version", "2.0", "generator",
                             "canplace", "scene", 0, "scenes");
    for (enum role role = 0; role < ROLE_COUNT; role++) append(root, "materials", material(role));
    struct {
        json_int_t accessor, mesh_plus_one[ROLE_COUNT];
    } *stored = must(calloc(scene->models.count + 1, sizeof *stored));
    for (size_t m = 0; m < scene->models.count; m++)
        if (scene->models.at[m].triangles.count)
            stored[m].accessor = add_accessors(root, &scene->models.at[m], binary_size);
    for (size_t f = 0; f < scene->figures.count; f++) {
        const struct figure *figure = &scene->figures.at[f];
        const struct model *model = &scene->models.at[figure->model];
        json_int_t *mesh = &stored[figure->model].mesh_plus_one[figure->role],
                   accessor = stored[figure->model].accessor;
        if (model->triangles.count == 0) continue;
        if (!*mesh)
            *mesh = 1 + append(root, "meshes",
                               json_pack("{s:s, s:[{s:{s:I}, s:I, s:i}]}", "name", model->name, "primitives",
                                         "attributes", "POSITION", accessor, "indices", accessor + 1,
                                         "material", (int)figure->role));
        json_int_t index = append(root, "nodes", node(figure, scene->up, *mesh - 1));
        append(json_array_get(json_object_get(root, "scenes"), 0), "nodes", json_integer(index));
    }
    free(stored);
    if (*binary_size) append(root, "buffers", json_pack("{s:I}", "byteLength", *binary_size));
    return root;
}

static bool write_chunks(const struct scene *scene, const char *text, size_t binary_size, const char *path) {
    size_t padding = -strlen(text) % 4, text_size = strlen(text) + padding;
    size_t size = 20 + text_size + (binary_size ? 8 + binary_size : 0);
    if (size > UINT32_MAX) return !cli_fail("cannot write %s: a .glb file holds at most 4 GiB", path);
    FILE *file = fopen(path, "wb");
    if (!file) return !cli_fail("cannot write %s: %s", path, strerror(errno));
    fwrite((uint32_t[]){0x46546c67 /* glTF */, 2, size, text_size, 0x4e4f534a /* JSON */}, 4, 5, file);
    fprintf(file, "%s%*s", text, (int)padding, "");
    if (binary_size) fwrite((uint32_t[]){binary_size, 0x004e4942 /* BIN */}, 4, 2, file);
    for (size_t m = 0; m < scene->models.count; m++) {
        const struct model *model = &scene->models.at[m];
        if (model->triangles.count == 0) continue;
        fwrite(model->vertices.at, 12, model->vertices.count, file);
        fwrite(model->triangles.at, 12, model->triangles.count, file);
    }
    bool failed = ferror(file);
    return (fclose(file) == 0 && !failed) || !cli_fail("cannot write %s: %s", path, strerror(errno));
}

bool glb_write(struct scene *scene, const char *path) {
    for (enum role role = ROLE_FREE; role <= ROLE_INSIDE; role++) add_samples(scene, role);
    for (size_t f = 0; f < scene->figures.count; f++) bake_shear(scene, &scene->figures.at[f]);
    json_int_t binary_size = 0;
    json_t *root = describe(scene, &binary_size);
    char *text = must(json_dumps(root, JSON_COMPACT));
    json_decref(root);
    bool written = write_chunks(scene, text, (size_t)binary_size, path);
    free(text);
    return written;
}
