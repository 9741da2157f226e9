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

/* Terrain is indexed by its footprint. */
static struct vec3 flattened(const struct world *world, struct vec3 point) {
    point.at[world->up] = 0;
    return point;
}

bool world_find_near(const struct world *world, struct box box, int64_t *steps_left, struct arena *scratch,
                     struct list *found) {
    size_t limit = *steps_left > 0 ? (size_t)*steps_left : 0;
    bool done = index_find_box(&world->object_index, box, limit, scratch, found) &&
                (!world->terrain_index.root ||
                 index_find_box(&world->terrain_index,
                                (struct box){flattened(world, box.lo), flattened(world, box.hi)}, limit,
                                scratch, found));
    if ((*steps_left -= (int64_t)found->count) < 0) found->count = 0;
    return done;
}

struct holder_search {
    const struct filter *filter;
    const struct vec3 *points;
    const struct object **holders;
    int64_t steps_left;
};

/* Gives each point that has no holder yet the first of its hits that holds it. */
static bool try_holders(void *context, const struct index_hits *hits) {
    static_assert((int)INDEX_HITS_MAX <= (int)BODIES_BATCH && offsetof(struct object, body) == 0,
                  "hits serve as bodies");
    struct holder_search *search = context;
    const struct body *bodies[INDEX_HITS_MAX];
    const struct vec3 *points[INDEX_HITS_MAX];
    size_t count = 0;
    for (size_t i = 0; i < hits->count; i++) {
        bodies[count] = hits->items[i];
        points[count] = &search->points[hits->points[i]];
        count += !search->holders[hits->points[i]] & filter_passes(search->filter, hits->items[i]);
    }
    bool inside[INDEX_HITS_MAX];
    if (count) search->steps_left -= bodies_contain(bodies, points, count, inside);
    while (count--) {
        const struct object **holder = &search->holders[points[count] - search->points];
        const struct object *choices[2] = {*holder, (const struct object *)bodies[count]};
        *holder = choices[inside[count]]; /* A branch would be mispredicted. */
    }
    return (search->steps_left -= (int64_t)hits->count) < 0;
}

enum status query_contains(const struct world *world, const struct filter *filter, const struct vec3 *points,
                           size_t count, const struct object **holders, struct error *err) {
    struct holder_search search = {.filter = filter, .steps_left = filter_steps(filter)};
    for (size_t i = 0; i < count; i++) holders[i] = nullptr;
    for (size_t first = 0; first < count && search.steps_left >= 0; first += INDEX_BATCH) {
        size_t size = count - first < INDEX_BATCH ? count - first : INDEX_BATCH;
        search.points = points + first;
        search.holders = holders + first;
        index_visit_points(&world->object_index, search.points, size, try_holders, &search);
        if (!world->terrain_index.root) continue;
        struct vec3 places[INDEX_BATCH];
        for (size_t i = 0; i < size; i++) places[i] = flattened(world, search.points[i]);
        index_visit_points(&world->terrain_index, places, size, try_holders, &search);
    }
    if (search.steps_left >= 0) return STATUS_OK;
    return error_set(err, STATUS_TOO_LARGE,
                     "points: they lie in too many objects' bounds for one request; send fewer");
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
    solid_init(&solid, body, nullptr);
    struct box bounds = solid_bounds(&solid);
    int64_t steps_left = filter_steps(filter);
    struct overlap_test test = overlap_test_of(&solid, tolerance, &steps_left);
    struct list near = {};
    if (!world_find_near(world, box_grown(bounds, tolerance), &steps_left, scratch, &near))
        return error_no_memory(err);

    if (!bounds_only) near.count = overlap_cull(&test, near.at, near.count);
    *objects = (struct list){near.at, 0, near.capacity};
    for (size_t i = 0; i < near.count && (steps_left -= SCREENING_STEPS) >= 0; i++) {
        const struct object *object = near.at[i];
        if (filter_passes(filter, object) &&
            (bounds_only ? box_touches(bounds, body_bounds(&object->body)) : overlaps(&test, &object->body)))
            objects->at[objects->count++] = object;
    }
    if ((steps_left -= SORTING_STEPS * (int64_t)objects->count) < 0) return error_too_much_work(err);
    if (objects->count > 1) qsort(objects->at, objects->count, sizeof *objects->at, compare_objects);
    return STATUS_OK;
}

struct ray_search {
    const struct filter *filters[2];
    struct vec3 from, way;
    double nearest;
    double end; /* A little past it, so that a tie is seen, and settled by id. */
    int64_t *steps_left;
    struct ray_hit *hit;
};

static void try_ray_on(void *context, const void *item) {
    struct ray_search *search = context;
    const struct object *object = item;
    struct ray_hit *hit = search->hit;
    if ((*search->steps_left -= 4) < 0) search->end = -1;
    double end = search->end;
    struct vec3 normal;
    if (!filter_passes(search->filters[0], object) || !filter_passes(search->filters[1], object) ||
        !body_raycast(&object->body, search->from, search->way, &end, &normal))
        return;
    if (hit->object &&
        (end > search->nearest || (end == search->nearest && compare_objects(&object, &hit->object) > 0)))
        return;
    search->nearest = end;
    search->end = least(end * (1 + 1e-9), 1);
    hit->object = object;
    hit->normal = normal;
}

void world_cast_ray(const struct world *world, const struct filter *filter,
                    const struct filter *second_filter, struct vec3 from, struct vec3 to, int64_t *steps_left,
                    struct ray_hit *hit) {
    *hit = (struct ray_hit){};
    struct vec3 way = vec3_sub(to, from);
    if (vec3_square(way) == 0) return;
    struct ray_search search = {{filter, second_filter}, from, way, 1, 1, steps_left, hit};
    if (world->terrain_index.root)
        index_visit_ray(&world->terrain_index, flattened(world, from), flattened(world, way), &search.end,
                        try_ray_on, &search);
    index_visit_ray(&world->object_index, from, way, &search.end, try_ray_on, &search);
    double nearest = search.nearest;
    hit->point = vec3_step(from, way, nearest);
    hit->distance = nearest * vec3_length(way);
    /* Adding zero turns -0 into 0. */
    hit->normal =
        vec3_add(vec3_unit(vec3_scale(hit->normal, vec3_dot(hit->normal, way) > 0 ? -1 : 1)), vec3_splat(0));
}

enum status query_raycast(const struct world *world, const struct filter *filter, struct vec3 from,
                          struct vec3 to, struct ray_hit *hit, struct error *err) {
    TRY(check_range(from, "from", err));
    TRY(check_range(to, "to", err));
    int64_t steps_left = filter_steps(filter);
    world_cast_ray(world, filter, filter, from, to, &steps_left, hit);
    return steps_left < 0 ? error_too_much_work(err) : STATUS_OK;
}
