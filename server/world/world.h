/* world.h: meshes, objects and zones under one name.
 *
 * Copies share their memory. One thread at a time may copy, edit and release worlds that have memory in
 * common, while any number query those that are not being edited. An edit that fails with STATUS_UNAVAILABLE
 * (out of memory) leaves its world good only for world_release; any other failure changes nothing. */
#pragma once

#include <stdatomic.h>

#include "server/world/object.h"
#include "server/world/source.h"
#include "server/world/zone_set.h"

constexpr double WORLD_TOLERANCE_DEFAULT = 0.002;

struct world {
    enum axis up;
    double tolerance;
    struct index object_index;  /* Of `const struct object *`, borrowed from `objects`. */
    struct index terrain_index; /* Terrain is here instead, by its footprint. */
    struct zone_set zones;
    struct catalog models, objects, sources;
    struct catalog users;        /* The objects that have a model, grouped by it. Borrowed too. */
    struct catalog zone_sources; /* For each zone that a source put, its number under the zone's id. */
    struct name name;
    uint64_t revision; /* Grows with every change. */
    /* Lineage, by which stores and backups keep what copies share once. Not the same after a restart. */
    uint64_t serial;        /* Every version of a world has the same; no other world has. */
    uint64_t origin_serial; /* Of the world that this one was copied from, or 0. */
    uint64_t family;        /* The same for all the worlds that descend from one. */
    size_t owners;
    atomic_bool queried; /* Set by readers, and cleared by whoever looks for idle worlds. */
};

extern const struct catalog_class world_class;

/* The caller owns what these return. nullptr means out of memory. */
struct world *world_create(struct name name, enum axis up, double tolerance);
struct world *world_copy(const struct world *origin, struct name name); /* Another world. */
struct world *world_draft(const struct world *world);                   /* The next version of this one. */
void world_release(const struct world *world);                          /* Accepts nullptr. */

/* Puts a world in a catalog of worlds, which takes it over, on failure too. nullptr counts as out of memory.
 */
[[nodiscard]] enum status world_enlist(struct catalog *worlds, struct world *world, struct error *err);

/* Whether they are versions of one world. Accepts nullptr. */
static inline bool is_same_world(const struct world *a, const struct world *b) {
    return a && b && a->serial == b->serial;
}

/* Exchanges the contents of two versions of a world. */
void world_swap(struct world *a, struct world *b);

/* These return nullptr where there is none. */
static inline const struct world *world_find(const struct catalog *worlds, struct name name) {
    return catalog_find(worlds, &world_class, catalog_key(name));
}

static inline const struct model *world_find_model(const struct world *world, struct name name) {
    return catalog_find(&world->models, &model_class, catalog_key(name));
}

static inline const struct object *world_find_object(const struct world *world, struct name id) {
    return catalog_find(&world->objects, &object_class, catalog_key(id));
}

/* As the finds, but none is STATUS_NOT_FOUND. */
[[nodiscard]] enum status world_get_model(const struct world *world, struct name name,
                                          const struct model **model, struct error *err);
[[nodiscard]] enum status world_get_object(const struct world *world, struct name id,
                                           const struct object **object, struct error *err);
[[nodiscard]] enum status world_get_zone(const struct world *world, struct name id, const struct zone **zone,
                                         struct error *err);

/* Every put adds or replaces. `source` is the number of a source, or 0. */

/* Shares `asset`. The objects that use the name follow it; if one cannot, that is a bad request. */
[[nodiscard]] enum status world_put_model(struct world *world, struct name name, struct asset *asset,
                                          uint32_t source, struct error *err);
/* Builds a mesh on this thread, and puts it. */
[[nodiscard]] enum status world_put_mesh(struct world *world, struct name name,
                                         const struct mesh_upload *upload, struct error *err);
[[nodiscard]] enum status world_delete_model(struct world *world, struct name name, struct error *err);

/* An object that uses the model's name, or nullptr. */
const struct object *world_first_user(const struct world *world, const struct model *model);

/* Makes the objects that use a model's name follow it, after `models` was edited directly. */
[[nodiscard]] enum status world_refit_users(struct world *world, const struct model *model,
                                            struct error *err);

/* The spec's model is one of this world's. */
[[nodiscard]] enum status world_put_object(struct world *world, const struct object_spec *spec,
                                           struct error *err);
/* The same for an object that is already made. The world becomes one more owner of it. */
[[nodiscard]] enum status world_adopt_object(struct world *world, const struct object *object,
                                             struct error *err);
[[nodiscard]] enum status world_delete_object(struct world *world, struct name id, struct error *err);

/* Brings the indexes up to date after `objects` was edited directly, which is the quick way for many.
 * `linked` is what it held before. Until then the world is good only for direct edits and world_release. */
[[nodiscard]] enum status world_link_objects(struct world *world, const struct catalog *linked,
                                             struct error *err);

/* Unchecked. The world becomes one more owner of `zone`. */
[[nodiscard]] enum status world_put_zone(struct world *world, const struct zone *zone, uint32_t source,
                                         struct error *err);
[[nodiscard]] enum status world_delete_zone(struct world *world, struct name id, struct error *err);
uint32_t world_zone_source(const struct world *world, struct name id);

/* Removes all that a source put, except the meshes that other objects use. */
[[nodiscard]] enum status world_clear_source(struct world *world, uint32_t source, struct error *err);
