#include "client/import/model.h"

#include <stdlib.h>
#include <string.h>

#include "client/import/file.h"

static const struct {
    const char *suffix;
    void (*read)(struct model *model, const char *path);
} formats[] = {
    {".glb", model_read_gltf}, {".gltf", model_read_gltf}, {".fbx", model_read_fbx},
    {".obj", model_read_obj},  {".ply", model_read_ply},   {".stl", model_read_stl},
};

int model_format_rank(const char *path) {
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
        if (path_ends_with(path, formats[i].suffix)) return (int)i;
    return NONE;
}

size_t model_stem_size(const char *name) {
    char *stem = text_format("%s", name);
    while (model_format_rank(stem) != NONE) *strrchr(stem, '.') = '\0';
    size_t size = strlen(stem);
    free(stem);
    return size;
}

struct transform axes_turn(const struct axes *axes, const struct transform *to_y_up) {
    static const struct transform z_to_y = {{{1, 0, 0, 0}, {0, 0, 1, 0}, {0, -1, 0, 0}}};
    static const struct transform y_to_z = {{{1, 0, 0, 0}, {0, 0, -1, 0}, {0, 1, 0, 0}}};
    struct transform turn = TRANSFORM_IDENTITY;
    if (axes->file_up || to_y_up) {
        if (axes->file_up == 'z') turn = z_to_y;
        else if (!axes->file_up) turn = *to_y_up;
        if (axes->world_up == 'z') turn = transform_multiply(&y_to_z, &turn);
    }
    if (axes->mirror)
        for (int j = 0; j < 3; j++) turn.rows[axes->mirror - 'x'][j] *= -1;
    return turn;
}

static void move_mesh(struct mesh *mesh, const struct transform *transform) {
    struct mesh moved = {};
    mesh_add_moved(&moved, mesh, transform);
    mesh_deinit(mesh);
    *mesh = moved;
}

/* Converts the meshes as well as the nodes, so that a mesh is upright and to scale when used as a piece. */
static void convert(struct model *model, const struct axes *axes) {
    struct transform turn = axes_turn(axes, model->states_axes ? &model->to_y_up : nullptr);
    struct transform back = {}, whole = {};
    double scale = axes->scale * model->unit;
    for (int i = 0; i < 3; i++) {
        for (int j = 0; j < 3; j++) {
            back.rows[i][j] = turn.rows[j][i];
            whole.rows[i][j] = turn.rows[i][j] * scale;
        }
    }
    for (size_t i = 0; i < model->meshes.count; i++) move_mesh(&model->meshes.at[i], &whole);
    for (size_t i = 0; i < model->nodes.count; i++) {
        struct transform *transform = &model->nodes.at[i].transform;
        *transform = transform_multiply(transform, &back);
        *transform = transform_multiply(&turn, transform);
        for (int k = 0; k < 3; k++) transform->rows[k][3] *= scale;
    }
}

/* Gives the node a mesh of its own that is already turned and scaled. */
static void bake(struct model *model, struct node *node) {
    struct transform linear = node->transform;
    node->transform = TRANSFORM_IDENTITY;
    for (int i = 0; i < 3; i++) {
        node->transform.rows[i][3] = linear.rows[i][3];
        linear.rows[i][3] = 0;
    }
    struct mesh baked = {};
    mesh_add_moved(&baked, &model->meshes.at[node->mesh], &linear);
    node->mesh = (int)model->meshes.count;
    *ARRAY_ADD(model->meshes) = baked;
}

/* Returns how many nodes still have a mesh. */
static size_t settle_nodes(struct model *model) {
    size_t kept = 0, count = 0;
    for (size_t i = 0; i < model->nodes.count; i++) count += model->nodes.at[i].mesh != NONE;
    for (size_t i = 0; i < model->nodes.count; i++) {
        struct node *node = &model->nodes.at[i];
        if (node->mesh == NONE) continue;
        if (!transform_is_finite(&node->transform))
            fail("the transform of node '%s' is not finite", node->name);
        /* No pose can flatten a mesh. And a file's only mesh is often wanted as a piece, whereas Blender's
         * FBX has it on its side and a hundred times too small, for the node to put right. */
        if (transform_flattens(&node->transform) || (count == 1 && transform_turns(&node->transform)))
            bake(model, node);
        if (mesh_has_area(&model->meshes.at[node->mesh])) {
            kept++;
        } else {
            if (*node->name) report_note("'%s' is left out: it has no triangle with an area", node->name);
            node->mesh = NONE;
        }
    }
    return kept;
}

void model_read(struct model *model, const char *path, const struct axes *axes, struct traits traits) {
    int rank = model_format_rank(path);
    if (rank == NONE) fail("is not a model: its name must end in .glb, .gltf, .fbx, .obj, .ply or .stl");
    *model = (struct model){.traits = traits, .to_y_up = TRANSFORM_IDENTITY, .unit = 1};
    formats[rank].read(model, path);
    convert(model, axes);
    model_apply_conventions(model);
    if (settle_nodes(model) == 0) fail("has no triangles that have an area and collide");
}

void model_deinit(struct model *model) {
    for (size_t i = 0; i < model->meshes.count; i++) mesh_deinit(&model->meshes.at[i]);
    for (size_t i = 0; i < model->nodes.count; i++) free(model->nodes.at[i].name);
    free(model->meshes.at);
    free(model->nodes.at);
}

void model_add_part(struct model *model, const char *name, struct mesh mesh) {
    *ARRAY_ADD(model->nodes) = (struct node){text_format("%s", name), NONE, (int)model->meshes.count,
                                             TRANSFORM_IDENTITY, model->traits};
    *ARRAY_ADD(model->meshes) = mesh;
}
