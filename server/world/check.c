/* The placement pipeline. For each piece:
 *
 *   1. the bounds query finds the obstacles nearby, and their oriented boxes thin them out;
 *   2. sampling refuses most bad placements, by points of each shape that are known to lie in the other;
 *   3. what survives gets the exact test: touching surfaces, then containment, then depth and piercing.
 *
 * The other rules run before and after, in the order of their reasons. */
#include "server/world/check_parts.h"

static bool find_all_objects(struct run *run, struct box box) {
    run->found.count = 0;
    return world_find_near(run->world, box, &run->steps_left, run->scratch, &run->found);
}

static bool is_seen(const struct run *run, const struct filter *filter, const struct object *object) {
    return filter_passes(filter, object) &&
           !(run->strangers.ignore_count && !filter_passes(&run->strangers, object));
}

bool find_objects(struct run *run, struct box box, const struct filter *filter) {
    struct list *found = &run->found;
    if (!find_all_objects(run, box)) return false;
    size_t kept = 0;
    for (size_t i = 0; i < found->count; i++)
        if (is_seen(run, filter, found->at[i])) found->at[kept++] = found->at[i];
    found->count = kept;
    return true;
}

bool find_pieces(struct run *run, struct box box) {
    const struct check *check = run->check;
    run->found.count = 0;
    if (!index_find_box(&run->extra_index, box, SIZE_MAX, run->scratch, &run->found) ||
        !index_find_box(&run->piece_index, box, SIZE_MAX, run->scratch, &run->found))
        return false;
    for (size_t i = 0; check->piece_count == 1 && i < check->extra_count; i++)
        if (box_touches(box, body_bounds(&check->extra[i].body)) &&
            !list_push(&run->found, run->scratch, &check->extra[i]))
            return false;
    run->steps_left -= (int64_t)run->found.count;
    return true;
}

static bool has_layer(uint64_t mask, uint8_t layer) { return mask >> layer & 1; }

/* Either of two pieces may block the other. The exact test needs only the later one's turn. */
static bool pieces_can_collide(const struct check *check, const struct subject *subject,
                               struct obstacle *obstacle) {
    const struct piece *own = &check->pieces[subject->number];
    uint64_t blocking =
        check->filter.mask & ((uint64_t)1 << own->layer | (uint64_t)1 << obstacle->piece->layer);
    obstacle->plane = blocking & ~check->plane_mask ? nullptr : subject->plane;
    return (check->sampled ? obstacle->piece != own : obstacle->piece < own) && blocking;
}

static bool gather_pieces(struct run *run, const struct subject *subject, struct box box,
                          const struct overlap_test *cull, struct obstacle **obstacles, size_t *count) {
    if (!find_pieces(run, box)) return false;
    if (cull) run->found.count = overlap_cull(cull, run->found.at, run->found.count);
    struct obstacle *all = ARENA_NEW(run->scratch, struct obstacle, *count + run->found.count);
    if (!all) return false;
    *obstacles = memcpy(all, *obstacles, *count * sizeof *all);
    for (size_t i = 0; i < run->found.count; i++) {
        const struct piece *piece = run->found.at[i];
        all[*count] = (struct obstacle){.body = &piece->body, .piece = piece};
        *count += is_piece_of(run->check, piece) ? pieces_can_collide(run->check, subject, &all[*count])
                                                 : !filter_ignores(&run->check->filter, piece->id);
    }
    return true;
}

struct obstacle *gather_obstacles(struct run *run, const struct subject *subject,
                                  const struct overlap_test *cull, size_t *count) {
    const struct check *check = run->check;
    struct box box =
        box_grown(subject->bounds, check->tolerance / 2); /* A duplicate sheet may be that far off. */
    if (!find_all_objects(run, box)) return nullptr;
    if (cull) run->found.count = overlap_cull(cull, run->found.at, run->found.count);
    struct obstacle *obstacles = ARENA_NEW(run->scratch, struct obstacle, run->found.count);
    *count = 0;
    for (size_t i = 0; obstacles && i < run->found.count; i++) {
        const struct object *object = run->found.at[i];
        if (!is_seen(run, &check->filter, object)) continue;
        obstacles[(*count)++] =
            (struct obstacle){&object->body, object, nullptr,
                              has_layer(check->plane_mask, object->layer) ? subject->plane : nullptr};
    }
    if (!obstacles || (check->piece_count == 1 && !check->extra_count)) return obstacles;
    return gather_pieces(run, subject, box, cull, &obstacles, count) ? obstacles : nullptr;
}

/* Keeps the first refusal. Returns whether the search is over, which with `explain` it never is. */
static bool blocked_by(struct run *run, const struct subject *subject, const struct obstacle *obstacle,
                       struct vec3 point) {
    struct verdict *verdict = run->verdict;
    if (verdict->reason == REASON_NONE) {
        refuse_at(run, subject, REASON_OVERLAP, point);
        verdict->object = obstacle_id(obstacle);
        verdict->by_piece = obstacle->piece && is_piece_of(run->check, obstacle->piece);
        if (verdict->by_piece) verdict->other_piece = obstacle->piece - run->check->pieces;
    }
    if (!run->check->explain) return true;
    run->steps_left -= SORTING_STEPS;
    return !names_push(&verdict->explanation.blockers, run->scratch, obstacle_id(obstacle)) &&
           run_starved(run);
}

static bool list_candidates(struct run *run, const struct subject *subject) {
    size_t count;
    const struct obstacle *obstacles = gather_obstacles(run, subject, nullptr, &count);
    if (!obstacles) return false;
    struct explanation *explanation = &run->verdict->explanation;
    explanation->bounds = box_with(box_with(explanation->bounds, subject->bounds.lo), subject->bounds.hi);
    struct box box = box_grown(subject->bounds, run->check->tolerance / 2);
    run->steps_left -= SORTING_STEPS * (int64_t)count;
    for (size_t i = 0; i < count && !run_is_spent(run); i++)
        if (box_touches(box, body_bounds(obstacles[i].body)) &&
            !names_push(&explanation->candidates, run->scratch, obstacle_id(&obstacles[i])))
            return false;
    return true;
}

static bool test_overlap(struct run *run, const struct subject *subject) {
    const struct check *check = run->check;
    if (check->explain && !list_candidates(run, subject)) return run_starved(run);
    struct overlap_test test = overlap_test_of(&subject->solid, check->tolerance, &run->steps_left);
    size_t count, unsettled = 0;
    struct obstacle *obstacles = gather_obstacles(run, subject, check->sampled ? nullptr : &test, &count);
    if (!obstacles) return run_starved(run);

    /* Every obstacle gets the cheap stage before any gets the dear one. */
    for (size_t i = 0; i < count; i++) {
        test.plane = obstacles[i].plane;
        enum overlap overlap = !check->sampled ? overlap_screen(&test, obstacles[i].body)
                               : obstacle_holds_a_sample(run, subject, &obstacles[i], &test.point)
                                   ? OVERLAP_FOUND
                                   : OVERLAP_NONE;
        if (overlap == OVERLAP_FOUND && blocked_by(run, subject, &obstacles[i], test.point)) return true;
        if ((run->steps_left -= SCREENING_STEPS) < 0) return true;
        if (overlap == OVERLAP_UNKNOWN) obstacles[unsettled++] = obstacles[i];
    }
    for (size_t i = 0; i < unsettled && !run_is_spent(run); i++) {
        test.plane = obstacles[i].plane;
        if (overlap_exact(&test, obstacles[i].body) && blocked_by(run, subject, &obstacles[i], test.point))
            return true;
    }
    return false;
}

static bool test_buried(struct run *run, const struct subject *subject) {
    return subject->plane && !solid_rises_above(&subject->solid, *subject->plane) &&
           refuse(run, subject, REASON_BURIED);
}

static inline bool test_each(struct run *run, bool applies,
                             bool (*test)(struct run *, const struct subject *)) {
    for (size_t i = 0; applies && i < run->check->piece_count; i++)
        if (test(run, &run->subjects[i]) || run_is_spent(run)) return true;
    return false;
}

static void run_stages(struct run *run) {
    const struct check *check = run->check;
    bool over = test_each(run, check->reach.given, test_reach) ||
                test_each(run, run->world->zones.by_place.root, test_zones) ||
                test_each(run, check->has_plane, test_buried);
    if (over && (!check->explain || run_is_spent(run))) return;
    if (test_each(run, true, test_overlap) || run->verdict->reason != REASON_NONE) return;
    if (test_each(run, check->clearance.given, test_clearance) || (check->support.given && test_support(run)))
        return;
    test_each(run, check->reach.given && check->reach.sight_mask, test_sight);
}

static enum status check_shapes(const struct check *check, struct error *err) {
    for (size_t i = 0; i < check->piece_count; i++) {
        const struct body *body = &check->pieces[i].body;
        if (body->kind == BODY_TERRAIN)
            return error_set(err, STATUS_BAD_REQUEST, "mesh: terrain cannot be a piece");
        if (check->sampled && !body_has_uploaded_mesh(body))
            return error_set(err, STATUS_BAD_REQUEST,
                             "mode: \"sampled\" needs a mesh, not a box, sphere or capsule");
    }
    return check->reach.given ? check_range(check->reach.from, "reach.from", err) : STATUS_OK;
}

/* Ground that lies exactly in the plane must not stick out of it by rounding, so the plane is raised a hair.
 */
static struct plane unit_plane(struct plane plane, double tolerance) {
    double largest = vec3_largest(vec3_abs(plane.normal));
    struct vec3 normal = vec3(plane.normal.x / largest, plane.normal.y / largest, plane.normal.z / largest);
    double scale = 1 / vec3_length(normal), limit = 4 * BODY_COORDINATE_MAX;
    return (struct plane){vec3_scale(normal, scale),
                          clamp(plane.offset / largest * scale, -limit, limit) - tolerance / 8};
}

static void subject_init(struct subject *subject, const struct run *run, size_t number) {
    struct solid *solid = &subject->solid;
    solid_init(solid, &run->check->pieces[number].body, nullptr);
    subject->bounds = solid_bounds(solid);
    subject->number = number;
    subject->plane = nullptr;
    if (run->check->has_plane && box_lowest(solid->box, affine_pull_plane(&solid->to_world, run->plane)) <= 0)
        subject->plane = &run->plane;
}

static struct box piece_bounds(const void *piece) {
    return body_bounds(&((const struct piece *)piece)->body);
}
static int piece_order(const void *a, const void *b) { return (a > b) - (a < b); }

static bool index_pieces(struct index *index, const struct piece *pieces, size_t count) {
    static const struct index_class class = {piece_bounds, piece_order};
    for (size_t i = 0; i < count; i++)
        if (!index_insert(index, &class, &pieces[i])) return false;
    return true;
}

static bool prepare(struct run *run) {
    const struct check *check = run->check;
    struct name *ids = ARENA_NEW(run->scratch, struct name, check->piece_count);
    run->subjects = ARENA_NEW(run->scratch, struct subject, check->piece_count);
    if (!ids || !run->subjects) return false;
    if (check->has_plane) run->plane = unit_plane(check->plane, check->tolerance);
    run->strangers = (struct filter){.mask = MASK_ALL, .ignore = ids, .triggers = true};
    for (size_t i = 0; i < check->piece_count; i++) {
        subject_init(&run->subjects[i], run, i);
        if (check->pieces[i].id.size) ids[run->strangers.ignore_count++] = check->pieces[i].id;
    }
    if (check->piece_count == 1) return true;
    names_sort(ids, run->strangers.ignore_count);
    return index_pieces(&run->piece_index, check->pieces, check->piece_count) &&
           index_pieces(&run->extra_index, check->extra, check->extra_count);
}

enum status check_run(const struct world *world, const struct check *check, struct arena *scratch,
                      struct verdict *verdict, struct error *err) {
    TRY(check_shapes(check, err));
    *verdict = (struct verdict){.reason = REASON_NONE, .explanation.bounds = box_empty()};
    struct run run = {.world = world,
                      .check = check,
                      .scratch = scratch,
                      .verdict = verdict,
                      .steps_left = filter_steps(&check->filter)};
    run.out_of_memory = !prepare(&run);
    if (!run.out_of_memory) run_stages(&run);
    if (check->explain && !run_is_spent(&run)) {
        run.out_of_memory = !explain_samples(&run);
        names_tidy(&verdict->explanation.candidates);
        names_tidy(&verdict->explanation.blockers);
    }
    if (check->piece_count > 1) {
        index_deinit(&run.piece_index);
        index_deinit(&run.extra_index);
    }
    if (run.out_of_memory) return error_no_memory(err);
    return run.steps_left < 0 ? error_too_much_work(err) : STATUS_OK;
}
