/* scene.h: the bridge to assimp. */
#pragma once

#include <assimp/scene.h>

#include "client/import/file.h"
#include "client/import/model.h"

/* An extra that stands in for a node's transform: twelve numbers as text, row by row. */
#define SCENE_TRANSFORM_KEY "canplace_transform"

/* A file in memory, for assimp to open by name. */
struct scene_file {
    const char *name;
    struct bytes bytes;
};

/* Reads files[0] as the format that its name's extension gives. Free the scene with aiReleaseImport. */
const struct aiScene *scene_import(const struct scene_file *files, size_t count);
const struct aiScene *scene_import_path(const char *path);

/* Adds the scene's nodes. The meshes of one node become one mesh, which equal nodes share. */
void scene_to_model(const struct aiScene *scene, struct model *model);

/* False if there is no such key, or if its value is neither a number, a boolean nor text that spells one. */
bool scene_number(const struct aiMetadata *metadata, const char *key, double *number);
