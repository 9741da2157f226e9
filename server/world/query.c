#include <stdlib.h>

#include "server/shape/overlap.h"
#include "server/world/query_parts.h"

static int compare_names(const void *a, const void *b) {
    return name_compare(*(const struct name *)a, *(const struct name *)b);
}

static int compare_objects(const void *a, const void *b) {
    return name_compare(object_id(*(const struct object *const *)a),
                        object_id(*(const struct object *const *)b));
}

bool names_include(const struct name *sorted, size_t count, struct name name) {
    return bsearch(&name, sorted, count, sizeof name, compare_names);
}

void names_sort(struct name *names, size_t count) {
    if (count > 1) qsort(names, count, sizeof *names, compare_names);
}

bool world_find_near(const struct world *world, struct box box, struct arena *scratch, struct list *found) {
    return index_find_box(&world->object_index, box, scratch, found);
}

/* Gives a holder from `index` to each point that has none yet. The index is asked about `places`. */
static bool find_holders(const struct index *index, const struct filter *filter, const struct vec3 *places,
                         const struct vec3 *points, size_t count, struct arena *scratch, struct list *found,
                         const struct object **holders) {
    size_t ends[INDEX_BATCH];
    found->count = 0;
    if (!index_find_points(index, places, count, scratch, found, ends)) return false;
    for (size_t i = 0, next = 0; i < count; next = ends[i++]) {
        for (; next < ends[i] && !holders[i]; next++) {
            const struct object *object = found->at[next];
            if (filter_passes(filter, object) && body_contains(&object->body, points[i])) holders[i] = object;
        }
    }
    return true;
}

enum status query_contains(const struct world *world, const struct filter *filter, const struct vec3 *points,
                           size_t count, struct arena *scratch, const struct object **holders,
                           struct error *err) {
    struct list found = {0};
    for (size_t i = 0; i < count; i++) holders[i] = NULL;
    for (size_t first = 0; first < count; first += INDEX_BATCH) {
        size_t size = count - first < INDEX_BATCH ? count - first : INDEX_BATCH;
        const struct vec3 *batch = points + first;
        if (!find_holders(&world->object_index, filter, batch, batch, size, scratch, &found, holders + first))
            return error_no_memory(err);
    }
    return STATUS_OK;
}

static bool overlaps(struct overlap_test *test, const struct body *obstacle) {
    enum overlap overlap = overlap_screen(test, obstacle);
    return overlap == OVERLAP_UNKNOWN ? overlap_exact(test, obstacle) : overlap == OVERLAP_FOUND;
}

enum status query_overlap(const struct world *world, const struct filter *filter, const struct body *body,
                          double tolerance, bool bounds_only, struct arena *scratch, struct list *objects,
                          struct error *err) {
    if (body->kind == BODY_TERRAIN)
        return error_set(err, STATUS_BAD_REQUEST, "mesh: terrain cannot be tested against the world");
    struct solid solid;
    solid_init(&solid, body, NULL);
    struct box bounds = solid_bounds(&solid);
    int64_t steps_left = REQUEST_STEPS_MAX;
    struct overlap_test test = {.piece = &solid, .tolerance = tolerance, .steps_left = &steps_left};
    struct list near = {0};
    if (!world_find_near(world, box_grown(bounds, tolerance), scratch, &near)) return error_no_memory(err);
    *objects = (struct list){near.at, 0, near.capacity};
    for (size_t i = 0; i < near.count && steps_left >= 0; i++) {
        const struct object *object = near.at[i];
        if (filter_passes(filter, object) &&
            (bounds_only ? box_touches(bounds, body_bounds(&object->body)) : overlaps(&test, &object->body)))
            objects->at[objects->count++] = object;
    }
    if (objects->count > 1) qsort(objects->at, objects->count, sizeof *objects->at, compare_objects);
    return steps_left < 0 ? error_too_much_work(err) : STATUS_OK;
}

bool world_cast_ray(const struct world *world, const struct filter *filter,
                    const struct filter *second_filter, struct vec3 from, struct vec3 to,
                    struct arena *scratch, struct ray_hit *hit) {
    *hit = (struct ray_hit){0};
    struct vec3 way = vec3_sub(to, from);
    if (vec3_square(way) == 0) return true;
    struct list near = {0};
    if (!index_find_segment(&world->object_index, from, to, scratch, &near)) return false;
    double nearest = 1;
    for (size_t i = 0; i < near.count; i++) {
        const struct object *object = near.at[i];
        /* Each object gets a little more than the best so far, so that a tie is seen, and settled by id. */
        double end = least(nearest * (1 + 1e-9), 1);
        struct vec3 normal;
        if (!filter_passes(filter, object) || !filter_passes(second_filter, object) ||
            !body_raycast(&object->body, from, way, &end, &normal))
            continue;
        if (hit->object && (end > nearest || (end == nearest && compare_objects(&object, &hit->object) > 0)))
            continue;
        nearest = end;
        hit->object = object;
        hit->normal = normal;
    }
    hit->point = vec3_step(from, way, nearest);
    hit->distance = nearest * vec3_length(way);
    /* Adding zero turns -0 into 0. */
    hit->normal =
        vec3_add(vec3_unit(vec3_scale(hit->normal, vec3_dot(hit->normal, way) > 0 ? -1 : 1)), vec3_splat(0));
    return true;
}

enum status query_raycast(const struct world *world, const struct filter *filter, struct vec3 from,
                          struct vec3 to, struct arena *scratch, struct ray_hit *hit, struct error *err) {
    TRY(check_range(from, "from", err));
    TRY(check_range(to, "to", err));
    return world_cast_ray(world, filter, filter, from, to, scratch, hit) ? STATUS_OK : error_no_memory(err);
}
