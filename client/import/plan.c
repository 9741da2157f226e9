#include "client/import/plan.h"

#include <stdlib.h>
#include <string.h>

/* Leaves room under the daemon's limit for a number. */
enum { NAME_SIZE_MAX = 240 };

void plan_init(struct plan *plan) {
    *plan = (struct plan){.zones = json_array(),
                          .mesh_names = json_object(),
                          .object_ids = json_object(),
                          .zone_ids = json_object()};
}

/* Printable UTF-8. Of a name that is too long the end is kept, with the start, which is the file's. */
static json_t *clean_name(const char *name) {
    size_t size = strlen(name), head = NAME_SIZE_MAX / 2, tail = size - head + 2;
    if (size > NAME_SIZE_MAX) {
        while (head && (name[head] & 0xc0) == 0x80) head--;
        while ((name[tail] & 0xc0) == 0x80) tail++;
    }
    char *text = size > NAME_SIZE_MAX ? text_format("%.*s..%s", (int)head, name, name + tail)
                                      : text_format("%s", name);
    for (char *c = text; *c; c++)
        if ((unsigned char)*c < ' ' || *c == 127) *c = '_';
    json_t *clean = json_string(text);
    for (char *c = text; !clean && *c; c++)
        if (*c & 0x80) *c = '_';
    if (!clean) clean = json_string(text);
    free(text);
    return clean;
}

json_t *plan_free_name(json_t *taken, const char *name) {
    json_t *clean = clean_name(name);
    const char *text = json_string_value(clean);
    if (!json_object_get(taken, text)) return clean;
    /* The last number given is kept under a key that no name can be, so that each copy costs the same. */
    char *counter = text_format("\n%s", text);
    json_int_t number = json_integer_value(json_object_get(taken, counter));
    json_t *numbered = nullptr;
    do {
        json_decref(numbered);
        numbered = json_sprintf("%s#%lld", text, ++number + 1);
    } while (json_object_get(taken, json_string_value(numbered)));
    json_object_set_new(taken, counter, json_integer(number));
    free(counter);
    json_decref(clean);
    return numbered;
}

static void claim(json_t *taken, const json_t *arguments, const char *key, const char *kind, size_t index) {
    const char *name = json_string_value(json_object_get(arguments, key));
    if (!name) fail("the %s of %s must be UTF-8 text", key, kind);
    if (json_object_get(taken, name)) fail("there is already %s '%s'", kind, name);
    json_object_set_new(taken, name, json_integer((json_int_t)index));
}

int plan_add_mesh(struct plan *plan, struct plan_mesh mesh) {
    claim(plan->mesh_names, mesh.arguments, "name", "a mesh", plan->meshes.count);
    *ARRAY_ADD(plan->meshes) = mesh;
    return (int)plan->meshes.count - 1;
}

void plan_add_zone(struct plan *plan, json_t *arguments) {
    claim(plan->zone_ids, arguments, "id", "a zone", json_array_size(plan->zones));
    json_array_append_new(plan->zones, arguments);
}

void plan_add_object(struct plan *plan, json_t *arguments, const struct transform *pose,
                     struct bounds extent) {
    claim(plan->object_ids, arguments, "id", "an object", plan->objects.count);
    const char *name = json_string_value(json_object_get(arguments, "mesh"));
    const json_t *index = name ? json_object_get(plan->mesh_names, name) : nullptr;
    struct plan_object object = {arguments, index ? (int)json_integer_value(index) : NONE, *pose,
                                 BOUNDS_EMPTY};
    const struct plan_mesh *mesh = index ? &plan->meshes.at[object.mesh] : nullptr;
    if (mesh && !mesh->heights.at) {
        object.bounds = mesh_bounds(&mesh->mesh, pose);
    } else {
        for (int i = 0; i < 8; i++)
            bounds_add(&object.bounds, transform_point(pose, bounds_corner(mesh ? mesh->bounds : extent, i)));
    }
    *ARRAY_ADD(plan->objects) = object;
}
