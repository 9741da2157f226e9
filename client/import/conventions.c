/* The names by which artists tell Godot and Unreal what collides. */
#include <ctype.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "client/import/model.h"

enum role {
    ROLE_HULL = 1,
    ROLE_STANDS_IN = 2, /* It collides in place of the visible node that it is named after. */
    ROLE_HIDDEN = 4,
    ROLE_BRANCH_HIDDEN = 8,
};

static const struct {
    const char *word;
    unsigned roles;
} godot_suffixes[] = {
    {"colonly", ROLE_STANDS_IN}, {"convcol", ROLE_HULL},   {"convcolonly", ROLE_HULL | ROLE_STANDS_IN},
    {"navmesh", ROLE_HIDDEN},    {"occonly", ROLE_HIDDEN}, {"noimp", ROLE_HIDDEN | ROLE_BRANCH_HIDDEN},
};

static const char *const unreal_prefixes[] = {"UCX_", "UBX_", "USP_", "UCP_"};

/* Sets *visible to the name without its marker, if it has one. */
static unsigned roles_of(const char *name, char **visible) {
    for (size_t i = 0; i < sizeof unreal_prefixes / sizeof *unreal_prefixes; i++) {
        if (strncasecmp(name, unreal_prefixes[i], 4) != 0) continue;
        *visible = text_format("%s", name + 4);
        return ROLE_HULL | ROLE_STANDS_IN;
    }
    for (const char *mark = name; (mark = strpbrk(mark, "-_$")); mark++) {
        for (size_t i = 0; i < sizeof godot_suffixes / sizeof *godot_suffixes; i++) {
            size_t size = strlen(godot_suffixes[i].word);
            if (strncasecmp(mark + 1, godot_suffixes[i].word, size) != 0) continue;
            /* Blender numbers copies (".001"), and its OBJ files add the mesh's name ("_Cube"). */
            const char *rest = mark + 1 + size;
            if (rest[strspn(rest, "0123456789._ ")] && !(*mark == '-' && strchr("._", *rest))) continue;
            *visible = text_format("%.*s%s", (int)(mark - name), name, rest);
            return godot_suffixes[i].roles;
        }
    }
    return 0;
}

/* Maps "NAME" and "PARENT/NAME" to a node with a mesh, or to NONE if several share it. */
static json_t *index_names(const struct model *model) {
    json_t *index = json_object();
    for (size_t i = 0; i < model->nodes.count; i++) {
        const struct node *node = &model->nodes.at[i];
        if (node->mesh == NONE) continue;
        char *keys[] = {text_format("/%s", node->name), text_format("%d/%s", node->parent, node->name)};
        for (int k = 0; k < 2; k++) {
            json_int_t value = json_object_get(index, keys[k]) ? NONE : (json_int_t)i;
            json_object_set_new_nocheck(index, keys[k], json_integer(value));
            free(keys[k]);
        }
    }
    return index;
}

/* The node of that name that is the collider's parent, child or sibling, or the only one in the file. */
static int find_visible(const struct model *model, const json_t *index, int collider, const char *name) {
    int parent = model->nodes.at[collider].parent, found = NONE;
    if (parent != NONE && strcmp(model->nodes.at[parent].name, name) == 0) return parent;
    char *keys[] = {text_format("%d/%s", collider, name), text_format("%d/%s", parent, name),
                    text_format("/%s", name)};
    for (int k = 0; k < 3; k++) {
        const json_t *entry = json_object_get(index, keys[k]);
        if (entry && found == NONE) found = (int)json_integer_value(entry);
        free(keys[k]);
    }
    return found;
}

/* Cuts the number from "Wall_01" or "Wall_01.001", by which several colliders share one visible node. */
static bool cut_number(char *name) {
    char *mark = strrchr(name, '_');
    if (!mark || !isdigit((unsigned char)mark[1]) || mark[1 + strspn(mark + 1, "0123456789.")]) return false;
    const char *copy = mark + strcspn(mark, ".");
    memmove(mark, copy, strlen(copy) + 1);
    return true;
}

static void take_traits(const struct model *model, struct node *collider, struct traits visible) {
    struct traits inherited =
        collider->parent == NONE ? model->traits : model->nodes.at[collider->parent].traits;
    if (collider->traits.layer == inherited.layer) collider->traits.layer = visible.layer;
    collider->traits.trigger |= visible.trigger;
}

/* Hides what a name alone could not single out: siblings that share it, and its levels of detail
 * ("Wall_LOD1"). */
static void hide_namesakes(const struct model *model, const json_t *claimed, unsigned *roles) {
    for (size_t i = 0; i < model->nodes.count; i++) {
        const struct node *node = &model->nodes.at[i];
        const char *mark = strrchr(node->name, '_');
        bool level = mark && strncasecmp(mark, "_LOD", 4) == 0 && isdigit((unsigned char)mark[4]);
        char *key = level ? text_format("/%.*s", (int)(mark - node->name), node->name)
                          : text_format("%d/%s", node->parent, node->name);
        if (json_object_get(claimed, key)) roles[i] |= ROLE_HIDDEN;
        free(key);
    }
}

static void claim(json_t *claimed, int parent, const char *name) {
    char *keys[] = {text_format("/%s", name), text_format("%d/%s", parent, name)};
    for (int k = 0; k < 2; k++) json_object_set_new_nocheck(claimed, keys[k], json_true()), free(keys[k]);
}

void model_apply_conventions(struct model *model) {
    json_t *index = nullptr, *claimed = json_object();
    unsigned *roles = allocate(model->nodes.count, sizeof *roles);
    for (int i = 0; i < (int)model->nodes.count; i++) {
        struct node *node = &model->nodes.at[i];
        char *visible = nullptr;
        roles[i] |= roles_of(node->name, &visible);
        if (node->parent != NONE && roles[node->parent] & ROLE_BRANCH_HIDDEN)
            roles[i] |= ROLE_HIDDEN | ROLE_BRANCH_HIDDEN;
        if (roles[i] & ROLE_HULL) node->traits.hull = true;
        if (visible && roles[i] & ROLE_STANDS_IN && !(roles[i] & ROLE_HIDDEN) && node->mesh != NONE) {
            if (!index) index = index_names(model);
            int found = find_visible(model, index, i, visible);
            if (found == NONE && roles[i] & ROLE_HULL && cut_number(visible))
                found = find_visible(model, index, i, visible);
            if (found == NONE && roles[i] & ROLE_HULL) claim(claimed, node->parent, visible);
            if (found != NONE) {
                roles[found] |= ROLE_HIDDEN;
                take_traits(model, node, model->nodes.at[found].traits);
            }
        }
        free(visible);
    }
    if (json_object_size(claimed)) hide_namesakes(model, claimed, roles);
    json_decref(claimed);
    size_t hidden = 0;
    for (size_t i = 0; i < model->nodes.count; i++) {
        if (!(roles[i] & ROLE_HIDDEN) || model->nodes.at[i].mesh == NONE) continue;
        model->nodes.at[i].mesh = NONE;
        hidden++;
    }
    if (hidden) report_note("nodes left out because names say that they do not collide: %zu", hidden);
    json_decref(index);
    free(roles);
}
