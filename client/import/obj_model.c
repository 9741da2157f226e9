/* An OBJ file as a model. Some exporters start a group for each object and some for each material. Open
 * groups that together close a surface are of the second kind: as objects of their own they would have no
 * inside, so they are joined. */
#include <stdlib.h>

#include "client/import/model.h"
#include "client/import/obj.h"

struct group {
    struct mesh mesh;
    uint64_t rim;  /* The leader's is that of all its groups. */
    size_t leader; /* The first of the open groups that touch this one. */
};

struct contact {
    struct point vertex;
    size_t group;
};

static int compare_contacts(const void *a, const void *b) {
    return point_compare(((const struct contact *)a)->vertex, ((const struct contact *)b)->vertex);
}

static size_t leader_of(struct group *groups, size_t index) {
    while (groups[index].leader != index) index = groups[index].leader = groups[groups[index].leader].leader;
    return index;
}

static void link_open_groups(const struct obj *obj, struct group *groups) {
    ARRAY(struct contact) contacts = {};
    for (size_t i = 0; i < obj->parts.count; i++) {
        const struct mesh *mesh = &groups[i].mesh;
        if (obj->parts.at[i].is_group) groups[i].rim = mesh_rim(mesh);
        for (size_t k = 0; groups[i].rim && k < mesh->vertices.count; k++)
            *ARRAY_ADD(contacts) = (struct contact){mesh->vertices.at[k], i};
    }
    if (contacts.count) qsort(contacts.at, contacts.count, sizeof *contacts.at, compare_contacts);
    for (size_t i = 1; i < contacts.count; i++) {
        if (compare_contacts(&contacts.at[i - 1], &contacts.at[i]) != 0) continue;
        size_t a = leader_of(groups, contacts.at[i - 1].group), b = leader_of(groups, contacts.at[i].group);
        if (a == b) continue;
        size_t first = a < b ? a : b, second = a + b - first;
        groups[second].leader = first;
        groups[first].rim += groups[second].rim;
    }
    free(contacts.at);
}

void model_read_obj(struct model *model, const char *path) {
    struct obj obj;
    obj_read(&obj, path, false);
    struct group *groups = allocate(obj.parts.count, sizeof *groups);
    for (size_t i = 0; i < obj.parts.count; i++) {
        groups[i].leader = i;
        mesh_add(&groups[i].mesh, &obj.vertices, &obj.parts.at[i].triangles);
    }
    if (obj.parts.count > 1) link_open_groups(&obj, groups);
    for (size_t i = 0; i < obj.parts.count; i++) {
        struct group *leader = &groups[leader_of(groups, i)];
        if (leader == &groups[i] || leader->rim) continue;
        mesh_add_moved(&leader->mesh, &groups[i].mesh, &TRANSFORM_IDENTITY);
        mesh_deinit(&groups[i].mesh);
    }
    for (size_t i = 0; i < obj.parts.count; i++)
        if (groups[i].mesh.triangles.count) model_add_part(model, obj.parts.at[i].name, groups[i].mesh);
    free(groups);
    obj_deinit(&obj);
}
