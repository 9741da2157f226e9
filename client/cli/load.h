/* load.h: what `canplace load` and `canplace inspect` share. */
#pragma once

#include "client/cli/cli.h"

/* clang-format off */
#define LOAD_FLAGS                                                                                           \
    {"file", "FILE", "A model, folder of pieces, heightmap, zone file or world file.",                       \
     .positional = true, .repeats = true, .required = true},                                                 \
    {"scale", "N", .doc = "Multiplies every length."},                                                       \
    {"up", "y|z", .doc = "The axis that is up in the file."},                                                \
    {"mirror", "x|y|z", .doc = "The world's axis to negate: x for Unity, y for Unreal."},                    \
    {"pieces", .doc = "Take a model as one piece mesh, and place nothing."},                                 \
    {"zones", .doc = "Take the faces and edge loops of an OBJ as zones."}
/* clang-format on */

struct load_target {
    struct canplace_client *client;
    const char *world;
    const char *source; /* Or nullptr. */
    bool every_mesh;
};

/* Loads the files that the flags name, until one fails. Returns the exit status. */
int load_files(const struct cli *cli, const struct load_target *target);
