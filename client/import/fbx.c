/* FBX, which states its own axes and unit. */
#include <assimp/cimport.h>
#include <stdlib.h>
#include <string.h>

#include "client/import/scene.h"

static double setting(const struct aiScene *scene, const char *key, double fallback) {
    double value;
    return scene_number(scene->mMetaData, key, &value) ? value : fallback;
}

static void read_axes(const struct aiScene *scene, struct model *model) {
    static const char *const keys[3][2] = {
        {"CoordAxis", "CoordAxisSign"}, {"UpAxis", "UpAxisSign"}, {"FrontAxis", "FrontAxisSign"}};
    model->states_axes = true;
    model->to_y_up = (struct transform){};
    for (int i = 0; i < 3; i++) {
        double axis = setting(scene, keys[i][0], i);
        if (axis >= 0 && axis <= 2)
            model->to_y_up.rows[i][(int)axis] = copysign(1, setting(scene, keys[i][1], 1));
    }
    if (transform_flattens(&model->to_y_up)) fail("is damaged: it does not state three different axes");
    model->unit = setting(scene, "UnitScaleFactor", 1) / 100;
    if (!(model->unit > 0) || !isfinite(model->unit)) fail("is damaged: its unit is %g m", model->unit);
}

void model_read_fbx(struct model *model, const char *path) {
    struct scene_file file = {"model.fbx", file_read(path)};
    if (strncmp(file.bytes.at, "Kaydara FBX Binary", 18) != 0)
        file.bytes = text_decode(file.bytes, "WINDOWS-1252");
    const struct aiScene *scene = scene_import(&file, 1);
    read_axes(scene, model);
    /* An FBX root has no transform. Newer assimp puts its own conversion there, which would apply twice. */
    aiIdentityMatrix4(&scene->mRootNode->mTransformation);
    scene_to_model(scene, model);
    aiReleaseImport(scene);
    free(file.bytes.at);
}
