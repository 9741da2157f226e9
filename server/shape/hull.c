/* Convex hulls, by Qhull. */
#include <libqhull_r/qhull_ra.h>

#include "server/shape/mesh_parts.h"

/* The vertex furthest from `from` once the `count` unit `axes` are projected out, as such an offset. */
static struct vec3 furthest_offset(const struct mesh *mesh, struct vec3 from, const struct vec3 *axes,
                                   int count) {
    struct vec3 best = vec3_splat(0);
    for (uint32_t i = 0; i < mesh->source.vertex_count; i++) {
        struct vec3 offset = vec3_sub(mesh_vertex(mesh, i), from);
        for (int k = 0; k < count; k++) offset = vec3_step(offset, axes[k], -vec3_dot(offset, axes[k]));
        if (vec3_square(offset) > vec3_square(best)) best = offset;
    }
    return best;
}

/* How many dimensions the vertices span. For two, *apex is a point off their plane. */
static int dimensions_of(const struct mesh *mesh, struct vec3 *apex) {
    struct vec3 from = mesh_vertex(mesh, 0), axes[3];
    double size = 0;
    for (int count = 0; count < 3; count++) {
        struct vec3 offset = furthest_offset(mesh, from, axes, count);
        size = greatest(size, vec3_length(offset));
        if (count == 2) *apex = vec3_step(from, vec3_cross(axes[0], axes[1]), size);
        if (vec3_length(offset) <= 1e-9 * size) return count;
        axes[count] = vec3_unit(offset);
    }
    return 3;
}

/* Leaves out the facets at the apex, which comes after the mesh's vertices. */
static bool copy_facets(struct mesh *mesh, qhT *qh) {
    mesh->triangles = malloc(qh->num_facets * sizeof *mesh->triangles);
    if (!mesh->triangles) return false;
    for (facetT *facet = qh->facet_list; facet && facet->next; facet = facet->next) {
        uint32_t *corners = mesh->triangles[mesh->triangle_count];
        bool at_apex = false;
        for (int i = 0; i < 3; i++) {
            const vertexT *vertex = SETelem_(facet->vertices, facet->toporient ? 2 - i : i);
            corners[i] = qh_pointid(qh, vertex->point);
            at_apex |= corners[i] >= mesh->source.vertex_count;
        }
        mesh->triangle_count += !at_apex;
    }
    return true;
}

static enum status run_qhull(struct mesh *mesh, struct vec3 *points, int count, struct error *err) {
    char log[200] = "", options[] = "qhull Qt QbB Pp";
    FILE *log_file = fmemopen(log, sizeof log - 1, "w");
    if (!log_file) return error_no_memory(err);
    qhT qh;
    qh_zero(&qh, log_file);
    int failure = qh_new_qhull(&qh, 3, count, points->at, False, options, nullptr, log_file);
    if (!failure && !copy_facets(mesh, &qh)) failure = qh_ERRmem;
    int unfreed_count, unfreed_bytes;
    qh_freeqhull(&qh, !qh_ALL);
    qh_memfreeshort(&qh, &unfreed_count, &unfreed_bytes);
    fclose(log_file);
    if (failure == qh_ERRmem) return error_no_memory(err);
    if (failure)
        return error_set(err, STATUS_BAD_REQUEST, "hull: it cannot be found: %.*s", (int)strcspn(log, "\n"),
                         log);
    return STATUS_OK;
}

/* A flat hull is the base of a pyramid, since Qhull needs a volume. */
enum status hull_build(struct mesh *mesh, struct error *err) {
    struct vec3 apex;
    int dimensions = dimensions_of(mesh, &apex);
    if (dimensions < 2) return error_set(err, STATUS_BAD_REQUEST, "hull: the vertices lie on one line");
    uint32_t count = mesh->source.vertex_count;
    struct vec3 *points = malloc((count + 1) * sizeof *points);
    if (!points) return error_no_memory(err);
    for (uint32_t i = 0; i < count; i++) points[i] = mesh_vertex(mesh, i);
    if (dimensions == 2) points[count++] = apex;
    enum status status = run_qhull(mesh, points, (int)count, err);
    free(points);
    return status;
}
