/* The entries that name models: a level, a piece, or a folder of pieces. */
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "client/import/entry.h"

enum { FOLDER_DEPTH_MAX = 16 };

static struct traits read_traits(const json_t *json) {
    return (struct traits){.layer = entry_whole(json, "layer", 63),
                           .trigger = entry_flag(json, "trigger", false),
                           .hull = entry_flag(json, "hull", false),
                           .surface_only = !entry_flag(json, "solid", true)};
}

void plan_read_level(struct plan *plan, const struct entry *entry) {
    entry_allow_keys(entry->json,
                     "file name scale up mirror position rotation matrix layer trigger hull solid");
    struct axes axes = entry_axes(entry->json, entry->axes);
    struct transform pose = entry_pose(entry->json, false);
    struct model model;
    model_read(&model, entry->path, &axes, read_traits(entry->json));
    plan_add_level(plan, &model, entry->name, &pose);
    model_deinit(&model);
}

static void read_piece(struct plan *plan, const struct entry *entry, const char *path, const char *name) {
    struct axes axes = entry_axes(entry->json, entry->axes);
    struct model model;
    model_read(&model, path, &axes, read_traits(entry->json));
    plan_add_piece(plan, &model, name);
    model_deinit(&model);
}

static bool is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static int is_visible(const struct dirent *item) { return item->d_name[0] != '.'; }

static int by_name(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

/* Maps the name of each piece under root/`inside` to its path from `root`. Kits ship a piece in several
 * formats, of which the most faithful is kept. */
static void list_pieces(json_t *pieces, const char *root, const char *inside, int depth) {
    char *folder = text_format("%s/%s", root, inside);
    if (depth > FOLDER_DEPTH_MAX)
        fail("its folders nest too deep, or a link leads in a circle, at %s", inside);
    struct dirent **items;
    int count = scandir(folder, &items, is_visible, by_name);
    if (count < 0) fail("%s cannot be listed: %s", folder, strerror(errno));
    for (int i = 0; i < count; i++) {
        const char *name = items[i]->d_name;
        char *path = text_format("%s%s", folder, name);
        bool descend = is_folder(path);
        char *relative = text_format("%s%s%s", inside, name, descend ? "/" : "");
        if (descend) {
            list_pieces(pieces, root, relative, depth + 1);
        } else if (model_format_rank(name) != NONE) {
            size_t stem_size = model_stem_size(relative);
            const char *rival = json_string_value(json_object_getn(pieces, relative, stem_size));
            if (!rival || model_format_rank(name) < model_format_rank(rival))
                json_object_setn_new_nocheck(pieces, relative, stem_size, json_string_nocheck(relative));
        }
        free(relative);
        free(path);
        free(items[i]);
    }
    free(items);
    free(folder);
}

static void read_folder(struct plan *plan, const struct entry *entry, const char *prefix) {
    json_t *pieces = json_object(), *file;
    list_pieces(pieces, entry->path, "", 0);
    if (!json_object_size(pieces)) fail("holds no .glb, .gltf, .fbx, .obj, .ply or .stl file");
    const char *stem;
    json_object_foreach(pieces, stem, file) {
        char *path = text_format("%s/%s", entry->path, json_string_value(file));
        char *name = text_format("%s%s%s", prefix, *prefix ? "/" : "", stem);
        report_enter("%s", json_string_value(file));
        read_piece(plan, entry, path, name);
        report_leave();
        free(name);
        free(path);
    }
    json_decref(pieces);
}

void plan_read_pieces(struct plan *plan, const struct entry *entry) {
    entry_allow_keys(entry->json, "file name scale up mirror hull solid");
    if (is_folder(entry->path)) {
        read_folder(plan, entry, entry_text(entry->json, "name", ""));
        return;
    }
    const char *base = path_base(entry->path);
    char *stem = text_format("%.*s", (int)model_stem_size(base), base);
    read_piece(plan, entry, entry->path, entry_text(entry->json, "name", stem));
    free(stem);
}
