#include "tests/support/zoo.h"

#include <err.h>

#include "server/shape/overlap.h"
#include "tests/support/scene.h"

static const char *add_closed(struct soup *soup, int number) {
    struct random random = {7};
    switch (number) {
    case 0: soup_box(soup, vec3(-1, -0.5, -0.7), vec3(1, 0.5, 0.7), 1); return "box";
    case 1: soup_blob(soup, vec3(1, 0.8, 1.2), 0.8, 4, &random); return "blob";
    case 2: soup_torus(soup, 1, 0.3, 6); return "torus";
    case 3: soup_cylinder(soup, 0.03, 0, 2, 5); return "spike";
    case 4: soup_box(soup, vec3(-1, 0, -1), vec3(1, 0.002, 1), 2); return "panel";
    case 5:
        soup_box(soup, vec3(-1, -1, -0.2), vec3(-0.6, 1, 0.2), 1);
        soup_box(soup, vec3(0.6, -1, -0.2), vec3(1, 1, 0.2), 1);
        soup_box(soup, vec3(-0.9, 0.6, -0.1), vec3(0.9, 0.9, 0.1), 1);
        return "crossing shells";
    case 6:
        soup_box(soup, vec3_splat(-0.7), vec3_splat(0.7), 1);
        soup_flip(soup, 0);
        soup_box(soup, vec3_splat(-1), vec3_splat(1), 1);
        return "cavity";
    case 7:
        for (int i = 0; i < 20; i++) {
            struct vec3 corner = random_vec3(&random, 1);
            soup_box(soup, corner, vec3_add(corner, vec3_splat(0.15)), 1);
        }
        return "gravel";
    case 8: soup_cylinder(soup, 0.8, 0.8, 1, 24); return "inside out";
    case 9: soup_blob(soup, vec3_splat(1), 0.5, 2, &random); return "doubled";
    default: soup_box(soup, vec3(500, 300, -700), vec3(501, 302, -699), 1); return "far from its origin";
    }
}

static const char *add_open(struct soup *soup, int number) {
    struct random random = {8};
    switch (number) {
    case 0: soup_sheet(soup, vec3(-1, 0, -1), vec3(0, 0, 2), vec3(2, 0, 0), 3); return "sheet";
    case 1:
        soup_box(soup, vec3_splat(-1), vec3_splat(1), 1);
        soup->count -= 2;
        return "bottomless";
    case 2:
        soup_blob(soup, vec3_splat(1), 0.5, 4, &random);
        for (int i = 0; i < 12; i++) {
            uint32_t hole = random_below(&random, soup->count--);
            soup->triangles[hole] = soup->triangles[soup->count];
        }
        return "holed";
    default:
        soup_box(soup, vec3_splat(-1), vec3_splat(1), 1);
        soup->count -= 2;
        soup_flip(soup, 0);
        return "room";
    }
}

const struct specimen *zoo_specimen(int number) {
    static struct specimen zoo[ZOO_COUNT];
    struct specimen *specimen = &zoo[number];
    if (specimen->mesh) return specimen;
    struct soup shipped = {};
    for (int copy = 0; copy < 2; copy++) {
        struct soup *soup = copy ? &shipped : &specimen->soup;
        specimen->name =
            number < ZOO_CLOSED_COUNT ? add_closed(soup, number) : add_open(soup, number - ZOO_CLOSED_COUNT);
    }
    if (strcmp(specimen->name, "inside out") == 0) soup_flip(&shipped, 0);
    if (strcmp(specimen->name, "doubled") == 0) soup_double(&shipped, 0);
    specimen->mesh = soup_mesh(&shipped);
    soup_free(&shipped);
    return specimen;
}

struct pose random_pose(struct random *random, double reach) {
    struct pose pose = {.given = POSE_POSITION | POSE_ROTATION,
                        .position = random_vec3(random, reach),
                        .rotation = {0, 0, 0, 1}};
    if (random_below(random, 4)) random_rotation(random, pose.rotation);
    if (random_below(random, 2)) return pose;
    pose.given |= POSE_SCALE;
    for (int axis = 0; axis < 3; axis++)
        pose.scale.at[axis] = exp(random_between(random, -1.2, 1.2)) * (random_below(random, 4) ? 1 : -1);
    if (random_below(random, 4)) return pose;
    struct affine map;
    struct error error;
    must(pose_to_affine(&pose, &map, &error), &error);
    map.linear.row[0] = vec3_step(map.linear.row[0], map.linear.row[1], 0.7);
    return (struct pose){.given = POSE_MATRIX, .position = map.shift, .matrix = map.linear};
}

bool bodies_overlap(const struct body *piece, const struct body *obstacle, double tolerance,
                    const struct plane *plane, struct vec3 *point) {
    struct solid solid;
    solid_init(&solid, piece, nullptr);
    int64_t steps_left = 50000000;
    struct overlap_test test = {
        .piece = &solid, .tolerance = tolerance, .plane = plane, .steps_left = &steps_left};
    const void *bodies[] = {obstacle};
    enum overlap overlap = overlap_cull(&test, bodies, 1) ? overlap_screen(&test, obstacle) : OVERLAP_NONE;
    bool found = overlap == OVERLAP_UNKNOWN ? overlap_exact(&test, obstacle) : overlap == OVERLAP_FOUND;
    if (steps_left < 0) errx(2, "an overlap test ran out of steps");
    if (point) *point = test.point;
    return found;
}
