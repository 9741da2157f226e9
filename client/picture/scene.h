/* scene.h: triangles to show, fetched from a daemon. Nothing here decides anything. */
#pragma once

#include "client/cli/cli.h"
#include "client/cli/memory.h"
#include "client/picture/model.h"
#include "proto/limits.h"

/* X(role, its name in a legend or a material, 0xRRGGBB, opacity in a model) */
#define ROLE_LIST(X)                                                                                         \
    X(NEIGHBOUR, "neighbour", 0xb9c7a8, 1)                                                                   \
    X(BLOCKER, "blocker", 0xf59a3c, 0.7)                                                                     \
    X(PIECE, "piece", 0x7db4ee, 0.6)                                                                         \
    X(PLANE, "plane", 0x9b6fd6, 0.3)                                                                         \
    X(ZONE, "zone", 0xe8582a, 0.4)                                                                           \
    X(FREE, "free", 0x12a150, 1)                                                                             \
    X(IGNORED, "ignored", 0x6f6f7a, 1)                                                                       \
    X(INSIDE, "inside", 0xe01428, 1)

enum role {
#define X(role, name, colour, opacity) ROLE_##role,
    ROLE_LIST(X)
#undef X
        ROLE_COUNT
};

extern const struct role_style {
    const char *name;
    uint32_t colour;
    double opacity;
} role_styles[ROLE_COUNT];

static inline double role_channel(enum role role, int channel) {
    return (role_styles[role].colour >> (16 - 8 * channel) & 255) / 255.0;
}

struct figure {
    char *id;
    enum role role;
    size_t model;
    struct transform transform;
    json_int_t layer;
    bool trigger;
};

struct dot {
    double point[3];
    enum role role;
};

struct scene {
    struct cli *cli;
    char world[LIMIT_NAME_BYTES + 1];
    int up; /* The axis: 1 or 2. */
    LIST(struct model) models;
    LIST(struct figure) figures;
    LIST(struct dot) samples;
    json_t *model_indices; /* By shape. */
    bool cropped;          /* Only the ball of `radius` about `centre` matters. */
    double centre[3], radius;
    double piece_centre[3], piece_radius;
    bool has_point;
    double point[3];
};

/* Those that return bool have said what failed. */
bool scene_init(struct scene *scene, struct cli *cli, json_t *world); /* nullptr: the default world. */
void scene_deinit(struct scene *scene);
/* `body` has a shape and a pose, as a piece or an object does. */
bool scene_add_body(struct scene *scene, json_t *body, enum role role);
/* Takes over a model that stands where its `origin` says. */
void scene_add_model(struct scene *scene, struct model model, enum role role);
struct bounds scene_figure_bounds(const struct scene *scene, const struct figure *figure);
/* What may appear in a picture of the ball. */
struct bounds scene_view_bounds(const struct scene *scene);
/* Adds what a check with `explain` involved, and sets the ball to show. */
bool scene_add_check(struct scene *scene, json_t *arguments, json_t *verdict, double zoom);
