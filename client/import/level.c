/* A model in a plan: as a level, node by node, or as one piece. */
#include <stdlib.h>
#include <string.h>

#include "client/import/plan.h"

/* Vertices travel as float32, which past here are coarser than a tenth of the default tolerance. */
static const double FAR = 2048;

/* A point near the mesh if measuring from there makes its coordinates much smaller, or else zero. */
static struct point far_origin(const struct mesh *mesh) {
    struct bounds bounds = mesh_bounds(mesh, &TRANSFORM_IDENTITY);
    struct point origin = bounds_centre(bounds);
    double distance = 0, size = 0;
    for (int i = 0; i < 3; i++) {
        origin.at[i] = round(origin.at[i]);
        distance = fmax(distance, fabs(origin.at[i]));
        size = fmax(size, bounds.hi.at[i] - bounds.lo.at[i]);
    }
    return distance > FAR && distance > size ? origin : (struct point){};
}

static struct transform translation(struct point by, double sign) {
    struct transform transform = TRANSFORM_IDENTITY;
    for (int i = 0; i < 3; i++) transform.rows[i][3] = sign * by.at[i];
    return transform;
}

static void add_mesh(struct plan *plan, json_t *name, struct mesh mesh, bool hull, bool surface_only) {
    json_t *arguments = json_pack("{so}", "name", name);
    if (hull) json_object_set_new(arguments, "hull", json_true());
    if (surface_only) json_object_set_new(arguments, "solid", json_false());
    plan_add_mesh(plan, (struct plan_mesh){.arguments = arguments, .mesh = mesh});
}

/* Maps each name to whether several nodes with a mesh have it. */
static json_t *find_repeated_names(const struct model *model) {
    json_t *repeated = json_object();
    for (size_t i = 0; i < model->nodes.count; i++) {
        const struct node *node = &model->nodes.at[i];
        if (node->mesh != NONE)
            json_object_set_nocheck(repeated, node->name,
                                    json_boolean(json_object_get(repeated, node->name)));
    }
    return repeated;
}

/* The prefix and the node's name, with its ancestors' between them if the name alone is not enough. */
static char *node_path(const struct model *model, const struct node *node, const char *prefix,
                       bool ancestors) {
    char *path = text_format("%s", node->name);
    for (int up = node->parent; ancestors && up != NONE; up = model->nodes.at[up].parent) {
        char *longer = text_format("%s/%s", model->nodes.at[up].name, path);
        free(path);
        path = longer;
    }
    char *whole =
        text_format("%s%s%s", prefix, *prefix && *path ? "/" : "", *prefix || *path ? path : "model");
    free(path);
    return whole;
}

static void set_pose(json_t *arguments, const struct transform *pose) {
    if (!transform_is_finite(pose)) fail("is scaled too far");
    const double (*r)[4] = pose->rows;
    if (transform_turns(pose)) {
        json_t *matrix = json_array();
        for (int i = 0; i < 3; i++)
            json_array_append_new(matrix, json_pack("[ffff]", r[i][0], r[i][1], r[i][2], r[i][3]));
        json_array_append_new(matrix, json_pack("[iiii]", 0, 0, 0, 1));
        json_object_set_new(arguments, "matrix", matrix);
    } else if (r[0][3] || r[1][3] || r[2][3]) {
        json_object_set_new(arguments, "position", json_pack("[fff]", r[0][3], r[1][3], r[2][3]));
    }
}

/* A model's mesh as it was added to the plan, under the id of the first object that has it. */
struct shared_mesh {
    json_t *name;
    struct point origin;
};

static void share_mesh(struct plan *plan, struct shared_mesh *shared, const struct mesh *source,
                       const json_t *id, struct traits traits) {
    *shared =
        (struct shared_mesh){plan_free_name(plan->mesh_names, json_string_value(id)), far_origin(source)};
    struct transform to_origin = translation(shared->origin, -1);
    struct mesh mesh = {};
    mesh_add_moved(&mesh, source, &to_origin);
    add_mesh(plan, shared->name, mesh, traits.hull, traits.surface_only);
}

void plan_add_level(struct plan *plan, const struct model *model, const char *prefix,
                    const struct transform *pose) {
    struct shared_mesh(*meshes)[2][2] = allocate(model->meshes.count, sizeof *meshes);
    json_t *repeated = find_repeated_names(model);
    for (size_t i = 0; i < model->nodes.count; i++) {
        const struct node *node = &model->nodes.at[i];
        if (node->mesh == NONE) continue;
        char *path = node_path(model, node, prefix, json_is_true(json_object_get(repeated, node->name)));
        json_t *id = plan_free_name(plan->object_ids, path);
        free(path);
        struct shared_mesh *mesh = &meshes[node->mesh][node->traits.hull][node->traits.surface_only];
        if (!mesh->name) share_mesh(plan, mesh, &model->meshes.at[node->mesh], id, node->traits);

        struct transform placed = translation(mesh->origin, 1);
        placed = transform_multiply(&node->transform, &placed);
        placed = transform_multiply(pose, &placed);
        json_t *arguments = json_pack("{sosO}", "id", id, "mesh", mesh->name);
        set_pose(arguments, &placed);
        if (node->traits.layer) json_object_set_new(arguments, "layer", json_integer(node->traits.layer));
        if (node->traits.trigger) json_object_set_new(arguments, "trigger", json_true());
        plan_add_object(plan, arguments, &placed, BOUNDS_EMPTY);
    }
    json_decref(repeated);
    free(meshes);
}

void plan_add_piece(struct plan *plan, const struct model *model, const char *name) {
    struct mesh mesh = {};
    size_t parts = 0, hulls = 0, surfaces = 0;
    for (size_t i = 0; i < model->nodes.count; i++) {
        const struct node *node = &model->nodes.at[i];
        if (node->mesh == NONE || node->traits.trigger) continue;
        mesh_add_moved(&mesh, &model->meshes.at[node->mesh], &node->transform);
        parts++;
        hulls += node->traits.hull;
        surfaces += node->traits.surface_only;
    }
    if (!parts) fail("has only triggers, which are no part of a piece");
    if (hulls && parts > 1 && !model->traits.hull)
        report_note("a piece is one mesh, so its %zu convex colliders are taken as they were modelled",
                    hulls);
    struct point origin = far_origin(&mesh);
    if (point_dot(origin, origin) > 64 * FAR * FAR)
        fail("lies too far from its own origin for a piece; move it there, or list it under \"levels\"");
    add_mesh(plan, plan_free_name(nullptr, name), mesh, model->traits.hull || (hulls && parts == 1),
             surfaces == parts);
}
