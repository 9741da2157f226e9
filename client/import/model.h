/* model.h: what a model file holds: a tree of nodes, some of which show a mesh. */
#pragma once

#include "client/import/mesh.h"

enum { NONE = -1 };

/* How an object collides. A node inherits these from a parent with no mesh, and the layer from any. */
struct traits {
    int layer;
    bool trigger, hull, surface_only;
};

struct node {
    char *name;                 /* May be empty. */
    int parent, mesh;           /* Or NONE. A parent comes before its children. */
    struct transform transform; /* From the mesh to the file's space. */
    struct traits traits;
};

struct model {
    ARRAY(struct mesh) meshes;
    ARRAY(struct node) nodes;
    struct traits traits; /* What the user gave for the whole file. */
    /* For a format that states them: the turn from the file's axes to y up, and its unit in metres. */
    bool states_axes;
    struct transform to_y_up;
    double unit;
};

/* What the user says about a file's coordinates. Axes are 'x', 'y' or 'z'; 0 means not given. */
struct axes {
    char world_up, file_up, mirror;
    double scale;
};

/* The turn, and perhaps mirror, from a file's axes to the world's. `to_y_up` is nullptr if it states none. */
struct transform axes_turn(const struct axes *axes, const struct transform *to_y_up);

/* The place of the path's extension among the model formats, the most faithful first, or NONE. */
int model_format_rank(const char *path);

/* The size of a file's name without its model extensions. */
size_t model_stem_size(const char *name);

/* Reads a file into the world's axes and units, with the naming conventions applied. At least one node has
 * a mesh, and every such mesh has an area. */
void model_read(struct model *model, const char *path, const struct axes *axes, struct traits traits);
void model_deinit(struct model *model);

/* For the readers. */
void model_add_part(struct model *model, const char *name, struct mesh mesh);
void model_read_obj(struct model *model, const char *path);
void model_read_ply(struct model *model, const char *path);
void model_read_stl(struct model *model, const char *path);
void model_read_fbx(struct model *model, const char *path);
void model_read_gltf(struct model *model, const char *path);

/* Applies Godot's and Unreal's names: marks hulls, and takes the mesh from nodes that do not collide. */
void model_apply_conventions(struct model *model);
