/* plan.h: all that one load puts into a world, gathered before any of it is sent. */
#pragma once

#include "client/import/file.h"
#include "client/import/model.h"

struct plan_mesh {
    json_t *arguments;    /* Of mesh.put, less the bulk data. */
    struct mesh mesh;     /* Empty for terrain. */
    struct bytes heights; /* Terrain's, as float32. */
    struct bounds bounds; /* Terrain's. */
};

struct plan_object {
    json_t *arguments; /* Of object.put. */
    int mesh;          /* NONE for a primitive, or a mesh that the world already has. */
    struct transform pose;
    struct bounds bounds;
};

struct plan {
    ARRAY(struct plan_mesh) meshes;
    ARRAY(struct plan_object) objects;
    json_t *zones;                              /* The arguments of each zone.put. */
    json_t *mesh_names, *object_ids, *zone_ids; /* Each maps a name to its index. */
};

void plan_init(struct plan *plan);

/* `name` as the daemon can take it, with "#2" or the like if `taken` has it already. */
json_t *plan_free_name(json_t *taken, const char *name);

/* These take over their arguments, and fail if the name or id is taken. */
int plan_add_mesh(struct plan *plan, struct plan_mesh mesh);
void plan_add_zone(struct plan *plan, json_t *arguments);
/* `extent` is the shape's box, which serves unless the arguments name one of the plan's meshes. */
void plan_add_object(struct plan *plan, json_t *arguments, const struct transform *pose,
                     struct bounds extent);

/* One object for each node that has a mesh, named `prefix`/node, standing where `pose` puts the file. */
void plan_add_level(struct plan *plan, const struct model *model, const char *prefix,
                    const struct transform *pose);

/* The whole model as one mesh, placed nowhere. */
void plan_add_piece(struct plan *plan, const struct model *model, const char *name);

/* Leaves only the surface of each closed, inward-facing mesh that encloses another object. */
void plan_find_rooms(struct plan *plan);

struct plan_header {
    const char *world, *source, *origin; /* `origin` may be nullptr. */
};

/* Writes the plan to standard output as the parts of one batch, using up its meshes. */
void plan_write(struct plan *plan, const struct plan_header *header);
