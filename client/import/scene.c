#include "client/import/scene.h"

#include <assimp/cfileio.h>
#include <assimp/cimport.h>
#include <assimp/postprocess.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct shelf {
    const struct scene_file *files;
    size_t count;
};

static FILE *stream_of(struct aiFile *file) { return (FILE *)file->UserData; }

static size_t stream_read(struct aiFile *file, char *out, size_t size, size_t count) {
    return fread(out, size, count, stream_of(file));
}

static size_t stream_tell(struct aiFile *file) { return ftell(stream_of(file)); }

static enum aiReturn stream_seek(struct aiFile *file, size_t offset, enum aiOrigin origin) {
    int whence = origin == aiOrigin_SET ? SEEK_SET : origin == aiOrigin_CUR ? SEEK_CUR : SEEK_END;
    return fseek(stream_of(file), (long)offset, whence) == 0 ? aiReturn_SUCCESS : aiReturn_FAILURE;
}

static size_t stream_size(struct aiFile *file) {
    size_t offset = stream_tell(file);
    stream_seek(file, 0, aiOrigin_END);
    size_t size = stream_tell(file);
    stream_seek(file, offset, aiOrigin_SET);
    return size;
}

static struct aiFile *shelf_open(struct aiFileIO *io, const char *name, const char *) {
    const struct shelf *shelf = (const struct shelf *)io->UserData;
    for (size_t i = 0; i < shelf->count; i++) {
        if (strcmp(path_base(name), shelf->files[i].name) != 0) continue;
        FILE *stream = fmemopen(shelf->files[i].bytes.at, shelf->files[i].bytes.size, "r");
        if (!stream) return nullptr;
        struct aiFile *file = allocate(1, sizeof *file);
        *file = (struct aiFile){.ReadProc = stream_read,
                                .TellProc = stream_tell,
                                .FileSizeProc = stream_size,
                                .SeekProc = stream_seek,
                                .UserData = (char *)stream};
        return file;
    }
    return nullptr;
}

static void shelf_close(struct aiFileIO *, struct aiFile *file) {
    fclose(stream_of(file));
    free(file);
}

/* assimp only logs these, and goes on with part of the geometry. */
static void watch_log(const char *message, char *) {
    static const char *const losses[] = {"out-of-range indices", "not compatible with the TRIANGLES"};
    for (size_t i = 0; i < sizeof losses / sizeof *losses; i++) {
        if (!strstr(message, losses[i])) continue;
        const char *text = strstr(message, ": ") ? strstr(message, ": ") + 2 : message;
        fail("is damaged: %.*s", (int)strcspn(text, "\n"), text);
    }
}

static const struct aiScene *import(const char *path, struct aiFileIO *io) {
    struct aiPropertyStore *settings = aiCreatePropertyStore();
    static const char *const unwanted[] = {
        AI_CONFIG_IMPORT_FBX_READ_MATERIALS, AI_CONFIG_IMPORT_FBX_READ_TEXTURES,
        AI_CONFIG_IMPORT_FBX_READ_CAMERAS, AI_CONFIG_IMPORT_FBX_READ_LIGHTS,
        AI_CONFIG_IMPORT_FBX_READ_ANIMATIONS};
    for (size_t i = 0; i < sizeof unwanted / sizeof *unwanted; i++)
        aiSetImportPropertyInteger(settings, unwanted[i], 0);
    aiAttachLogStream(&(struct aiLogStream){watch_log, nullptr});
    /* No post-processing: its validation refuses faults that do not touch geometry, and its triangulation
     * drops polygons that it finds hard. */
    const struct aiScene *scene = aiImportFileExWithProperties(path, 0, io, settings);
    aiDetachAllLogStreams();
    aiReleasePropertyStore(settings);
    if (!scene) fail("is cut short or damaged: %s", aiGetErrorString());
    if (!scene->mRootNode) fail("has no triangles");
    return scene;
}

const struct aiScene *scene_import(const struct scene_file *files, size_t count) {
    struct shelf shelf = {files, count};
    return import(files[0].name, &(struct aiFileIO){shelf_open, shelf_close, (char *)&shelf});
}

const struct aiScene *scene_import_path(const char *path) { return import(path, nullptr); }

static const struct aiMetadataEntry *find_entry(const struct aiMetadata *metadata, const char *key) {
    for (unsigned i = 0; metadata && i < metadata->mNumProperties; i++)
        if (strcasecmp(metadata->mKeys[i].data, key) == 0) return &metadata->mValues[i];
    return nullptr;
}

static bool spells_number(const struct aiString *text, double *number) {
    struct aiString word = *text;
    *number = strcasecmp(word.data, "true") == 0;
    return *number || strcasecmp(word.data, "false") == 0 || text_to_number(word.data, number);
}

bool scene_number(const struct aiMetadata *metadata, const char *key, double *number) {
    const struct aiMetadataEntry *entry = find_entry(metadata, key);
    if (!entry || !entry->mData) return false;
    switch (entry->mType) {
    case AI_BOOL: *number = *(const bool *)entry->mData; return true;
    case AI_INT32: *number = *(const int32_t *)entry->mData; return true;
    case AI_UINT64: *number = (double)*(const uint64_t *)entry->mData; return true;
    case AI_FLOAT: *number = *(const float *)entry->mData; return true;
    case AI_DOUBLE: *number = *(const double *)entry->mData; return true;
    case AI_AISTRING: return spells_number(entry->mData, number);
    default: return false;
    }
}

/* Other tools keep their own "layer", a name, among the extras. That is no reason to refuse the file. */
static bool read_extra(const struct aiNode *node, const char *key, int highest, int *value) {
    double number;
    if (!find_entry(node->mMetaData, key)) return false;
    if (!scene_number(node->mMetaData, key, &number)) {
        report_note("the %s of '%s' is ignored: it is not a number or a boolean", key, node->mName.data);
        return false;
    }
    if (!(number >= 0 && number <= highest) || number != floor(number))
        fail("node '%s': %s must be a whole number from 0 to %d, not %g", node->mName.data, key, highest,
             number);
    *value = (int)number;
    return true;
}

static struct traits read_traits(const struct aiNode *node, struct traits traits) {
    int value;
    if (read_extra(node, "layer", 63, &value)) traits.layer = value;
    if (read_extra(node, "trigger", 1, &value)) traits.trigger = value;
    if (read_extra(node, "hull", 1, &value)) traits.hull = value;
    if (read_extra(node, "solid", 1, &value)) traits.surface_only = !value;
    return traits;
}

static void add_faces(struct mesh *mesh, const struct aiMesh *source) {
    point_array vertices = {};
    triangle_array triangles = {};
    for (unsigned i = 0; source->mVertices && i < source->mNumVertices; i++) {
        struct aiVector3D v = source->mVertices[i];
        *ARRAY_ADD(vertices) = (struct point){{v.x, v.y, v.z}};
    }
    for (unsigned i = 0; source->mFaces && i < source->mNumFaces; i++) {
        const struct aiFace *face = &source->mFaces[i];
        if (!face->mNumIndices) fail("is damaged: a face has no corners");
        for (unsigned k = 0; k < face->mNumIndices; k++)
            if (face->mIndices[k] >= vertices.count)
                fail("is damaged: a face uses a vertex that is not there");
        triangulate(vertices.at, face->mIndices, face->mNumIndices, &triangles);
    }
    mesh_add(mesh, &vertices, &triangles);
    free(vertices.at);
    free(triangles.at);
}

struct walk {
    const struct aiScene *scene;
    struct model *model;
    struct known_mesh {
        const struct aiNode *node;
        int mesh;
    } *known; /* By the first of the node's meshes. */
};

static int mesh_of(struct walk *walk, const struct aiNode *node) {
    if (!node->mNumMeshes) return NONE;
    for (unsigned i = 0; i < node->mNumMeshes; i++)
        if (node->mMeshes[i] >= walk->scene->mNumMeshes) fail("is damaged: a node's mesh is not there");
    struct known_mesh *known = &walk->known[node->mMeshes[0]];
    if (known->node && known->node->mNumMeshes == node->mNumMeshes &&
        memcmp(known->node->mMeshes, node->mMeshes, node->mNumMeshes * sizeof *node->mMeshes) == 0)
        return known->mesh;
    struct mesh mesh = {};
    for (unsigned i = 0; i < node->mNumMeshes; i++) add_faces(&mesh, walk->scene->mMeshes[node->mMeshes[i]]);
    *known = (struct known_mesh){node, (int)walk->model->meshes.count};
    *ARRAY_ADD(walk->model->meshes) = mesh;
    return known->mesh;
}

/* `above` holds what the node inherits: its parent, that one's transform and its traits. */
static void add_node(struct walk *walk, const struct aiNode *source, struct node above) {
    const struct aiMatrix4x4 *m = &source->mTransformation;
    struct transform local = {
        {{m->a1, m->a2, m->a3, m->a4}, {m->b1, m->b2, m->b3, m->b4}, {m->c1, m->c2, m->c3, m->c4}}};
    const struct aiMetadataEntry *exact = find_entry(source->mMetaData, SCENE_TRANSFORM_KEY);
    char *text = exact && exact->mData && exact->mType == AI_AISTRING
                     ? ((struct aiString *)exact->mData)->data
                     : nullptr;
    for (int i = 0; text && i < 12; i++) local.rows[i / 4][i % 4] = strtod(text, &text);
    struct node node = {.parent = above.parent,
                        .mesh = mesh_of(walk, source),
                        .transform = transform_multiply(&above.transform, &local),
                        .traits = read_traits(source, above.traits)};
    /* assimp adds nodes of its own, for the root and for FBX pivots. */
    const char *name = source->mName.data;
    bool is_helper =
        source->mParent ? strstr(name, "$AssimpFbx$") != nullptr : strncasecmp(name, "root", 4) == 0;
    if (node.mesh != NONE || !is_helper) {
        node.name = text_format("%s", name);
        *ARRAY_ADD(walk->model->nodes) = node;
        node.parent = (int)walk->model->nodes.count - 1;
    }
    /* What stands on a trigger or in a room is not one itself. */
    above.traits.layer = node.traits.layer;
    if (node.mesh != NONE) node.traits = above.traits;
    for (unsigned i = 0; i < source->mNumChildren; i++) add_node(walk, source->mChildren[i], node);
}

void scene_to_model(const struct aiScene *scene, struct model *model) {
    struct walk walk = {scene, model, allocate(scene->mNumMeshes, sizeof *walk.known)};
    add_node(&walk, scene->mRootNode,
             (struct node){.parent = NONE, .transform = TRANSFORM_IDENTITY, .traits = model->traits});
    free(walk.known);
}
