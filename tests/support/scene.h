/* scene.h: a benchmark scene, read from a folder into a world. Y is up. Everything here exits on failure.
 *
 *     meshes/NAME.obj   only v and f lines, triangles
 *     objects.txt       ID MESH position rotation
 *     checks.txt        MESH position rotation nx ny nz d free|blocked|-      (0 0 0 1: no plane)
 *     points.txt        x y z inside|outside|-
 *
 * or, for zones:
 *
 *     rings.txt         ZONE RING_INDEX COUNT x y ...   (the rings of a zone stand together, from index 0)
 *     points.txt        x y
 *     expected.txt      for each point, the zones that hold it, or -
 */
#pragma once

#include <stdio.h>

#include "server/base/random.h"
#include "server/world/check.h"
#include "server/world/world.h"

enum expected { EXPECT_NO, EXPECT_YES, EXPECT_UNKNOWN }; /* Yes is blocked, or inside. */

struct scene_check {
    struct name mesh;
    struct shape shape;
    struct pose pose;
    struct plane plane;
    enum expected expected;
};

/* Ways to make a scene less tidy. Only the doubled one keeps its answers. */
enum variant { VARIANT_TIDY, VARIANT_DOUBLED, VARIANT_OPEN, VARIANT_SCALED, VARIANT_COARSE, VARIANT_COUNT };

struct scene {
    enum variant variant;
    struct random random;
    struct world *world;
    double build_ns; /* Of the meshes and the index, without the reading. */
    struct scene_check *checks;
    struct vec3 *points;
    struct zone_probe *probes; /* For zones, in place of the points. */
    enum expected *points_expected;
    size_t check_count, point_count;
};

void scene_read(struct scene *scene, const char *folder, enum variant variant);

/* All that a request costs the engine: the pose, the rules' defaults and the check. */
bool scene_check_blocked(const struct world *world, const struct scene_check *check, struct arena *scratch);

FILE *open_in_folder(const char *folder, const char *name, const char *mode);
double thread_cpu_ns();
double peak_memory_mb();

/* Exits with the error's message unless `status` is STATUS_OK. */
void must(enum status status, const struct error *error);
