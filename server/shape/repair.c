/* Makes sense of a mesh as it was shipped. Here a shell is a set of triangles that need each other to close.
 */
#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "server/shape/edges.h"
#include "server/shape/mesh_parts.h"

enum triangle_flag {
    NO_AREA = 1,
    PAIRED = 2, /* It has a reversed twin, */
    REPEAT = 4, /* and comes after it. */
    DROPPED = 8,
    /* The rest describe a shell, and stand at its first triangle. */
    SHELL_SINGLE = 16, /* Some face has no twin. */
    SHELL_OPENS = 32,  /* It would be open without its repeats. */
    SHELL_ALONE = 64,  /* It does not lie wholly inside the others. */
    SHELL_TURNED = 128,
};

struct repair {
    struct mesh *mesh;
    uint32_t (*triangles)[3]; /* Those with three different vertices, in upload order. */
    uint32_t count;
    struct edges edges;
    uint8_t *flags;
    uint32_t *shells; /* The first triangle of each triangle's shell. */
    double *volumes;  /* Of each shell, times six. */
};

/* Corners that are in line but for the rounding of their coordinates have no area either. */
static bool has_area(const struct triangle *t) {
    struct box box = triangle_bounds(t);
    struct vec3 error = vec3_scale(vec3_max(vec3_abs(box.lo), vec3_abs(box.hi)), 2 * FLT_EPSILON);
    struct vec3 size = box_size(box), normal = vec3_abs(triangle_normal(t));
    for (int axis = 0; axis < 3; axis++) {
        int u = (axis + 1) % 3, v = (axis + 2) % 3;
        if (normal.at[axis] > error.at[u] * size.at[v] + error.at[v] * size.at[u]) return true;
    }
    return false;
}

static void keep_proper_triangles(struct repair *repair) {
    struct mesh *mesh = repair->mesh;
    for (uint32_t i = 0; i < mesh->triangle_count; i++) {
        const uint32_t *corners = repair->triangles[i];
        struct triangle triangle = mesh_triangle(mesh, corners);
        bool area = has_area(&triangle);
        mesh->report.zero_area_triangles += !area;
        if (corners[0] == corners[1] || corners[1] == corners[2] || corners[2] == corners[0]) continue;
        repair->flags[repair->count] = area ? 0 : NO_AREA;
        memmove(repair->triangles[repair->count++], corners, sizeof *repair->triangles);
    }
}

/* At an edge with more than two triangles, joins only the patches that do not close it by themselves. */
static void join_unbalanced(struct repair *repair, const uint32_t *patches, int32_t *balances, size_t first,
                            size_t end) {
    const struct edge_use *uses = repair->edges.uses, *joined = nullptr;
    for (size_t i = first; i < end; i++) balances[patches[uses[i].triangle]] += uses[i].upwards ? 1 : -1;
    for (size_t i = first; i < end; i++) {
        if (balances[patches[uses[i].triangle]] == 0) continue;
        balances[patches[uses[i].triangle]] = 0;
        if (joined) sets_join(repair->shells, joined->triangle, uses[i].triangle);
        joined = &uses[i];
    }
}

static void name_shells(struct repair *repair) {
    for (uint32_t i = 0; i < repair->count; i++) repair->shells[i] = sets_find(repair->shells, i);
}

static bool find_shells(struct repair *repair) {
    const struct edges *edges = &repair->edges;
    bool crowded = false;
    for (size_t first = 0, end; first < edges->count; first = end) {
        end = edges_group_end(edges, first);
        if (end - first == 2)
            sets_join(repair->shells, edges->uses[first].triangle, edges->uses[first + 1].triangle);
        crowded |= end - first > 2;
    }
    name_shells(repair);
    if (!crowded) return true;
    uint32_t *patches = calloc(repair->count, 2 * sizeof *patches);
    if (!patches) return false;
    memcpy(patches, repair->shells, repair->count * sizeof *patches);
    for (size_t first = 0, end; first < edges->count; first = end) {
        end = edges_group_end(edges, first);
        if (end - first > 2) join_unbalanced(repair, patches, (int32_t *)patches + repair->count, first, end);
    }
    free(patches);
    name_shells(repair);
    return true;
}

/* Among triangles with the same three vertices, pairs the nth of one winding with the nth of the other. */
static void pair_twins(struct repair *repair) {
    const struct edge_use *uses = repair->edges.uses;
    for (size_t first = 0, end; first < repair->edges.count; first = end) {
        for (end = first + 1; end < repair->edges.count && uses[end].third == uses[first].third &&
                              uses[end].upper == uses[first].upper && uses[end].lower == uses[first].lower;)
            end++;
        if (end - first < 2 || uses[first].third < uses[first].upper) continue;
        for (size_t up = first, down = first;; up++, down++) {
            while (up < end && !uses[up].upwards) up++;
            while (down < end && uses[down].upwards) down++;
            if (up >= end || down >= end) break;
            repair->flags[uses[up < down ? up : down].triangle] |= PAIRED;
            repair->flags[uses[up < down ? down : up].triangle] |= PAIRED | REPEAT;
        }
    }
}

/* How much more often the edge is used upwards than downwards, by triangles without the flag `skip`. */
static int64_t edge_balance(const struct repair *repair, size_t first, size_t end, enum triangle_flag skip) {
    int64_t balance = 0;
    for (const struct edge_use *use = repair->edges.uses + first; first < end; first++, use++)
        if (!(repair->flags[use->triangle] & skip)) balance += use->upwards ? 1 : -1;
    return balance;
}

/* A doubled shell in a mesh that is not all doubled loses its repeats only if it stays closed: a two-sided
 * leaf must not open the trunk. */
static void drop_repeats(struct repair *repair) {
    uint8_t *flags = repair->flags;
    bool all_doubled = true, any_doubled = false;
    for (uint32_t i = 0; i < repair->count; i++) {
        any_doubled |= flags[i] & PAIRED;
        if (flags[i] & (PAIRED | NO_AREA)) continue;
        flags[repair->shells[i]] |= SHELL_SINGLE;
        all_doubled = false;
    }
    if (!any_doubled) return;
    for (size_t first = 0, end; !all_doubled && first < repair->edges.count; first = end) {
        end = edges_group_end(&repair->edges, first);
        if (edge_balance(repair, first, end, REPEAT))
            flags[repair->shells[repair->edges.uses[first].triangle]] |= SHELL_OPENS;
    }
    for (uint32_t i = 0; i < repair->count; i++) {
        if (!(flags[i] & REPEAT) || flags[repair->shells[i]] & (SHELL_SINGLE | SHELL_OPENS)) continue;
        flags[i] |= DROPPED;
        repair->mesh->report.doubled_triangles++;
    }
}

/* Counts the rim's edges, and stores them too once there is room. */
static void trace_rim(struct repair *repair) {
    struct mesh *mesh = repair->mesh;
    mesh->rim_count = mesh->report.open_edges = 0;
    for (size_t first = 0, end; first < repair->edges.count; first = end) {
        end = edges_group_end(&repair->edges, first);
        int64_t balance = edge_balance(repair, first, end, DROPPED);
        mesh->report.open_edges += balance != 0;
        const struct edge_use *use = &repair->edges.uses[first];
        for (int64_t copy = 0; copy < llabs(balance); copy++, mesh->rim_count++) {
            for (int axis = 0; mesh->rim && axis < 3; axis++) {
                struct edge_block *block = &mesh->rim[mesh->rim_count / TREE_WIDTH];
                block->end[balance < 0][axis][mesh->rim_count % TREE_WIDTH] =
                    mesh->source.vertices[use->lower][axis];
                block->end[balance > 0][axis][mesh->rim_count % TREE_WIDTH] =
                    mesh->source.vertices[use->upper][axis];
            }
        }
    }
}

static bool find_rim(struct repair *repair) {
    struct mesh *mesh = repair->mesh;
    trace_rim(repair);
    mesh->closed = mesh->report.closed = mesh->rim_count == 0;
    if (mesh->closed) return true;
    mesh->rim = aligned_alloc(alignof(struct edge_block), rim_block_count(mesh) * sizeof *mesh->rim);
    if (!mesh->rim) return false;
    memset(mesh->rim, 0, rim_block_count(mesh) * sizeof *mesh->rim);
    trace_rim(repair);
    return true;
}

/* Gives the mesh its triangles, those that block first, and its tree. */
static bool publish(struct repair *repair) {
    struct mesh *mesh = repair->mesh;
    mesh->triangle_count = 0;
    for (int no_area = 0; no_area < 2; no_area++) {
        mesh->blocking_count = mesh->triangle_count;
        for (uint32_t i = 0; i < repair->count; i++) {
            if ((repair->flags[i] & (NO_AREA | DROPPED)) != (no_area ? NO_AREA : 0)) continue;
            uint32_t *corners = mesh->triangles[mesh->triangle_count++];
            bool turned = repair->flags[repair->shells[i]] & SHELL_TURNED;
            corners[0] = repair->triangles[i][0];
            corners[1] = repair->triangles[i][turned ? 2 : 1];
            corners[2] = repair->triangles[i][turned ? 1 : 2];
        }
    }
    tree_deinit(&mesh->tree);
    struct tree_input input = {(const float (*)[3])mesh->source.vertices,
                               (const uint32_t (*)[3])mesh->triangles, mesh->triangle_count,
                               mesh->blocking_count};
    return tree_init(&mesh->tree, &input);
}

/* Returns whether some shell faces outwards. */
static bool measure_volumes(struct repair *repair) {
    for (uint32_t i = 0; i < repair->count; i++) {
        if (repair->flags[i] & DROPPED) continue;
        struct triangle triangle = mesh_triangle(repair->mesh, repair->triangles[i]);
        struct vec3 apex = mesh_vertex(repair->mesh, repair->triangles[repair->shells[i]][0]);
        repair->volumes[repair->shells[i]] +=
            vec3_dot(vec3_sub(triangle.at[0], apex), triangle_normal(&triangle));
    }
    bool outwards = false;
    for (uint32_t i = 0; i < repair->count; i++) {
        /* A two-sided sheet has no volume, whatever the rounding says. */
        if (!(repair->flags[i] & SHELL_SINGLE) && repair->flags[i] & SHELL_OPENS) repair->volumes[i] = 0;
        outwards |= repair->volumes[i] > 0;
    }
    return outwards;
}

/* A mesh of the shells that face inwards, good only for its winding number. */
static bool gather_inward(const struct repair *repair, struct mesh *inward) {
    uint32_t (*triangles)[3] = malloc(repair->count * sizeof *triangles), count = 0;
    for (uint32_t i = 0; triangles && i < repair->count; i++)
        if (!(repair->flags[i] & DROPPED) && repair->volumes[repair->shells[i]] < 0)
            memcpy(triangles[count++], repair->triangles[i], sizeof *triangles);
    *inward = (struct mesh){.closed = true};
    struct tree_input input = {(const float (*)[3])repair->mesh->source.vertices,
                               (const uint32_t (*)[3])triangles, count, count};
    bool done = triangles && tree_init(&inward->tree, &input);
    free(triangles);
    return done;
}

/* Looks just inside each corner. A shell that some look finds in no other is alone. A look that finds only
 * shells of one winding has found that of the outermost, and votes for it. */
static void poll_shells(struct repair *repair, const struct mesh *inward, int32_t *votes) {
    const struct mesh *mesh = repair->mesh;
    double skin = 1e-5 * mesh->tree.largest_extent;
    for (uint32_t i = 0; i < repair->count; i++) {
        uint32_t shell = repair->shells[i];
        double volume = repair->volumes[shell], sign = volume > 0 ? 1 : -1;
        if (repair->flags[i] & (NO_AREA | DROPPED) || volume == 0) continue;
        struct triangle triangle = mesh_triangle(mesh, repair->triangles[i]);
        for (int corner = 0; corner < 3 && !(repair->flags[shell] & SHELL_ALONE); corner++) {
            struct vec3 point = vec3_mix(triangle.at[corner], triangle_centre(&triangle), 1.0 / 16);
            point = vec3_step(point, triangle_unit_normal(&triangle), -sign * skin);
            double all = mesh_winding(mesh, point), inwards = mesh_winding(inward, point);
            bool in_outward = all - inwards != greatest(sign, 0), in_inward = inwards != least(sign, 0);
            if (!in_outward && !in_inward) repair->flags[shell] |= SHELL_ALONE;
            votes[shell] += in_outward - in_inward;
        }
    }
}

/* Notes as turned the shells inside an inverted one, and as alone those that nothing solid encloses. */
static bool find_nesting(struct repair *repair) {
    struct mesh inward = {};
    int32_t *votes = calloc(repair->count, sizeof *votes);
    bool done = votes && publish(repair) && gather_inward(repair, &inward);
    if (done) poll_shells(repair, &inward, votes);
    for (uint32_t i = 0; done && i < repair->count; i++)
        if (repair->volumes[i] != 0)
            repair->flags[i] |= votes[i] < 0 ? SHELL_TURNED : votes[i] == 0 ? SHELL_ALONE : 0;
    tree_deinit(&inward.tree);
    free(votes);
    return done;
}

/* Winds a closed mesh so that overlapping shells add up and only a cavity subtracts. */
static bool orient_and_publish(struct repair *repair) {
    struct mesh_report *report = &repair->mesh->report;
    repair->volumes = calloc(repair->count, sizeof *repair->volumes);
    if (!repair->volumes) return false;
    bool outwards = measure_volumes(repair), inwards = false;
    for (uint32_t i = 0; i < repair->count; i++) inwards |= repair->volumes[i] < 0;
    bool mixed = outwards && inwards;
    if (mixed && !find_nesting(repair)) return false;
    for (uint32_t i = 0; i < repair->count; i++) {
        if (repair->volumes[i] == 0) continue;
        uint8_t *shell = &repair->flags[i];
        if (!mixed || *shell & SHELL_ALONE)
            *shell = repair->volumes[i] < 0 ? *shell | SHELL_TURNED : *shell & ~SHELL_TURNED;
        bool turned = *shell & SHELL_TURNED;
        report->inverted_shells += turned;
        report->cavities += (repair->volumes[i] < 0) != turned;
    }
    return (mixed && !report->inverted_shells) || publish(repair);
}

static enum status repair_run(struct repair *repair, struct error *err) {
    struct mesh *mesh = repair->mesh;
    repair->flags = malloc(mesh->triangle_count);
    if (!repair->flags) return error_no_memory(err);
    keep_proper_triangles(repair);
    if (repair->count == 0 || mesh->report.zero_area_triangles == mesh->triangle_count)
        return error_set(err, STATUS_BAD_REQUEST, "triangles: none of them has an area");
    mesh->triangles = malloc(repair->count * sizeof *mesh->triangles);
    repair->shells = sets_create(repair->count);
    if (!mesh->triangles || !repair->shells ||
        !edges_init(&repair->edges, (const uint32_t (*)[3])repair->triangles, repair->count,
                    mesh->source.vertex_count))
        return error_no_memory(err);
    if (!find_shells(repair)) return error_no_memory(err);
    pair_twins(repair);
    drop_repeats(repair);
    if (!find_rim(repair)) return error_no_memory(err);
    free(repair->edges.uses);
    repair->edges.uses = nullptr;
    return (mesh->closed ? orient_and_publish(repair) : publish(repair)) ? STATUS_OK : error_no_memory(err);
}

enum status repair_build(struct mesh *mesh, struct error *err) {
    struct repair repair = {.mesh = mesh, .triangles = mesh->triangles};
    mesh->triangles = nullptr;
    enum status status = repair_run(&repair, err);
    free(repair.triangles);
    free(repair.edges.uses);
    free(repair.flags);
    free(repair.shells);
    free(repair.volumes);
    return status;
}
