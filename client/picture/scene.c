#include "client/picture/scene.h"

#include <math.h>
#include <string.h>

enum { SPHERE_STEPS = 8 };

const struct role_style role_styles[ROLE_COUNT] = {
#define X(role, name, colour, opacity) {name, colour, opacity},
    ROLE_LIST(X)
#undef X
};

/* An id may have been given as an integer. The caller frees it. */
static char *copy_id(const json_t *id, const char *fallback) {
    if (json_is_number(id)) return must(json_dumps(id, JSON_ENCODE_ANY));
    return must(strdup(json_is_string(id) ? json_string_value(id) : fallback));
}

bool scene_init(struct scene *scene, struct cli *cli, json_t *world) {
    *scene = (struct scene){.cli = cli, .up = 1, .model_indices = json_object()};
    char *name = copy_id(world, DEFAULT_WORLD);
    snprintf(scene->world, sizeof scene->world, "%s", name);
    free(name);
    if (!cli_client(cli)) return false;
    struct canplace_worlds list;
    enum canplace_status status = canplace_world_list(cli_client(cli), nullptr, &list);
    for (size_t i = 0; i < list.worlds.count; i++)
        if (strcmp(list.worlds.at[i].name, scene->world) == 0 && list.worlds.at[i].up[0] == 'z')
            scene->up = 2;
    return status == CANPLACE_OK || !cli_fail_call(cli, status);
}

void scene_deinit(struct scene *scene) {
    for (size_t i = 0; i < scene->models.count; i++) model_deinit(&scene->models.at[i]);
    for (size_t i = 0; i < scene->figures.count; i++) free(scene->figures.at[i].id);
    free(scene->models.at);
    free(scene->figures.at);
    free(scene->samples.at);
    json_decref(scene->model_indices);
}

/* Narrows `args` to the terrain that the scene's ball can show. */
static void crop_terrain(const struct scene *scene, const struct transform *transform,
                         const struct canplace_mesh *whole, struct canplace_mesh_args *args) {
    struct transform inverse = transform_inverse(transform);
    struct bounds local = transform_bounds(&inverse, scene_view_bounds(scene));
    uint64_t *firsts[] = {&args->column, &args->row}, *counts[] = {&args->columns, &args->rows};
    for (int i = 0; i < 2; i++) {
        int axis = i == 0 ? 0 : 3 - scene->up;
        double step = whole->spacing[i], last = round(whole->bounds[1][axis] / step);
        double from = fmax(0, fmin(floor(local.lo[axis] / step), last - 1));
        *firsts[i] = (uint64_t)from;
        *counts[i] = (uint64_t)(fmin(last, fmax(ceil(local.hi[axis] / step), from + 1)) - from + 1);
    }
}

/* What `mesh.list` says of a mesh, until the client's next call; nullptr if that fails. The list is in the
 * order of names, so it is entered after the name less its last character. */
static const struct canplace_mesh *find_report(const struct scene *scene, const char *name) {
    size_t size = strlen(name);
    while (size > 0 && (name[--size] & 0xc0) == 0x80) continue;
    char *before = must(strndup(name, size));
    struct canplace_list_args args = {.world = scene->world, .after = size ? before : nullptr, .limit = 16};
    struct canplace_meshes page;
    const struct canplace_mesh *found = nullptr;
    do {
        canplace_mesh_list(cli_client(scene->cli), &args, &page);
        for (size_t i = 0; i < page.items.count; i++)
            if (strcmp(page.items.at[i].name, name) == 0) found = &page.items.at[i];
        args.limit *= 2;
    } while (!found && (args.after = page.next) && strcmp(page.next, name) < 0);
    free(before);
    return found;
}

static bool fetch_mesh(struct scene *scene, const struct transform *transform, struct model *model,
                       bool *shared) {
    struct canplace_client *client = cli_client(scene->cli);
    struct canplace_mesh_args args = {.world = scene->world, .name = model->name};
    const struct canplace_mesh *report = scene->cropped ? find_report(scene, model->name) : nullptr;
    if (report && report->columns) { /* Terrain can be huge. */
        crop_terrain(scene, transform, report, &args);
        *shared = false;
    }
    struct canplace_mesh mesh;
    enum canplace_status status = canplace_mesh_get(client, &args, &mesh);
    if (status != CANPLACE_OK) return !cli_fail_call(scene->cli, status);
    if (mesh.heights.at) model_add_terrain(model, &mesh, scene->up);
    else model_add_mesh(model, &mesh);
    return true;
}

/* Finds the model of the body's shape, or makes it. */
static bool find_model(struct scene *scene, json_t *body, struct figure *figure) {
    json_t *shape = nullptr;
    const char *const *kind = (const char *[]){"mesh", "box", "sphere", "capsule"};
    for (int i = 0; i < 3 && (!(shape = json_object_get(body, *kind)) || json_is_null(shape)); i++) kind++;
    shape = json_object_get(body, *kind);
    json_t *pair = json_pack("[s, O?]", *kind, shape);
    char *key = must(json_dumps(pair, 0));
    json_decref(pair);
    json_t *known = json_object_get(scene->model_indices, key);
    figure->model = known ? (size_t)json_integer_value(known) : scene->models.count;
    bool found = true, shared = true;
    if (!known) {
        struct model model = {.name = copy_id(**kind == 'm' ? shape : nullptr, *kind)};
        double size[3] = {};
        numbers_of(shape, 3, size);
        if (**kind == 'm') found = fetch_mesh(scene, &figure->transform, &model, &shared);
        else if (**kind == 'b') model_add_box(&model, size);
        else
            model_add_capsule(&model, (double[3]){}, size[0], **kind == 's' ? 2 * size[0] : size[1],
                              scene->up, SPHERE_STEPS);
        *LIST_ADD(scene->models) = model;
        if (shared) json_object_set_new(scene->model_indices, key, json_integer((json_int_t)figure->model));
    }
    free(key);
    return found;
}

/* Takes the model's origin into the figure's transform, where it keeps a double's precision. */
static void add_figure(struct scene *scene, struct figure figure) {
    double origin[3];
    transform_point(&figure.transform, scene->models.at[figure.model].origin, origin);
    for (int r = 0; r < 3; r++) figure.transform.rows[r][3] = origin[r];
    *LIST_ADD(scene->figures) = figure;
}

bool scene_add_body(struct scene *scene, json_t *body, enum role role) {
    struct figure figure = {.role = role,
                            .transform = transform_of(body),
                            .layer = (json_int_t)json_number_value(json_object_get(body, "layer")),
                            .trigger = json_is_true(json_object_get(body, "trigger"))};
    if (!find_model(scene, body, &figure)) return false;
    figure.id = copy_id(json_object_get(body, "id"), role_styles[role].name);
    add_figure(scene, figure);
    return true;
}

void scene_add_model(struct scene *scene, struct model model, enum role role) {
    model.name = must(strdup(role_styles[role].name));
    *LIST_ADD(scene->models) = model;
    add_figure(scene, (struct figure){must(strdup(model.name)), role, scene->models.count - 1,
                                      .transform = transform_of(nullptr)});
}

struct bounds scene_figure_bounds(const struct scene *scene, const struct figure *figure) {
    return transform_bounds(&figure->transform, scene->models.at[figure->model].bounds);
}

struct bounds scene_view_bounds(const struct scene *scene) {
    struct bounds bounds;
    for (int i = 0; i < 3; i++) {
        double half = (i == scene->up ? 1.5 : 3) * scene->radius; /* Ground seen at a slant reaches far. */
        bounds.lo[i] = scene->centre[i] - half;
        bounds.hi[i] = scene->centre[i] + half;
    }
    return bounds;
}
