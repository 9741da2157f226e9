#include <stdlib.h>
#include <string.h>

#include "server/base/random.h"
#include "server/bvh/index_node.h"
#include "tests/support/oracle.h"
#include "tests/support/unit.h"

enum { ITEM_COUNT = 3000 };

static struct box boxes[ITEM_COUNT];

static struct box item_bounds(const void *item) { return *(const struct box *)item; }
static int item_compare(const void *a, const void *b) { return (a > b) - (a < b); }
static const struct index_class class = {item_bounds, item_compare};

/* Clusters at three scales, on a lattice half of the time, from millimetres to a thousand kilometres. */
static struct box random_box(struct random *random) {
    static const double spreads[] = {0.5, 40, 40, 9e5};
    double spread = spreads[random_below(random, 4)];
    double size = random_below(random, 50) ? spread * pow(10, random_between(random, -3, -1)) : 1e6;
    struct vec3 centre, half;
    bool snapped = random_below(random, 2);
    for (int axis = 0; axis < 3; axis++) {
        centre.at[axis] = random_between(random, -spread, spread);
        half.at[axis] = snapped ? 0.5 : size * random_between(random, 0, 1);
        if (snapped) centre.at[axis] = round(centre.at[axis] / 4);
    }
    return box_around(centre, half);
}

static bool segment_touches(struct box box, struct vec3 from, struct vec3 to) {
    double enter = 0, leave = 1;
    for (int axis = 0; axis < 3; axis++) {
        double way = to.at[axis] - from.at[axis];
        if (way == 0 && (from.at[axis] < box.lo.at[axis] || from.at[axis] > box.hi.at[axis])) return false;
        if (way == 0) continue;
        double a = (box.lo.at[axis] - from.at[axis]) / way, b = (box.hi.at[axis] - from.at[axis]) / way;
        enter = fmax(enter, fmin(a, b));
        leave = fmin(leave, fmax(a, b));
    }
    return enter <= leave;
}

static void expect_found(const struct list *found, const bool *present, struct box box, bool as_segment) {
    unsigned char times[ITEM_COUNT] = {};
    for (size_t i = 0; i < found->count; i++) times[(const struct box *)found->at[i] - boxes]++;
    for (int i = 0; i < ITEM_COUNT; i++) {
        bool touched = as_segment ? segment_touches(boxes[i], box.lo, box.hi) : box_touches(boxes[i], box);
        if (times[i] > present[i] || times[i] < (present[i] && touched))
            fail_msg("item %d was found %d times", i, times[i]);
    }
}

enum { KEPT_POINT = 77 };

static bool keep_hits(void *context, const struct index_hits *hits) {
    struct list *found = context;
    for (size_t i = 0; i < hits->count; i++)
        if (hits->points[i] == KEPT_POINT) found->at[found->count++] = hits->items[i];
    return false;
}

static void keep_once(void *context, const void *item) {
    struct list *found = context;
    for (size_t i = 0; i < found->count; i++)
        if (found->at[i] == item) return;
    found->at[found->count++] = item;
}

static void expect_agrees_with_brute_force(const struct index *index, const bool *present,
                                           struct random *random) {
    struct arena scratch = {};
    for (int round = 0; round < 40; round++) {
        struct box box = random_box(random);
        struct list in_box = {}, at_point = {}, on_segment = {};

        assert_true(index_find_box(index, box, SIZE_MAX, &scratch, &in_box));
        expect_found(&in_box, present, box, false);
        struct vec3 points[INDEX_BATCH];
        for (int i = 0; i < INDEX_BATCH; i++) points[i] = i == KEPT_POINT ? box.hi : random_box(random).lo;
        assert_true(list_reserve(&at_point, &scratch, ITEM_COUNT));
        index_visit_points(index, points, INDEX_BATCH, keep_hits, &at_point);
        expect_found(&at_point, present, (struct box){box.hi, box.hi}, false);
        box.hi = random_box(random).lo;
        assert_true(list_reserve(&on_segment, &scratch, ITEM_COUNT));
        index_visit_ray(index, box.lo, box_size(box), &(double){1}, keep_once, &on_segment);
        expect_found(&on_segment, present, box, true);
    }
    arena_deinit(&scratch);
}

static void toggle(struct index *index, bool *present, uint32_t item) {
    assert_true((present[item] ? index_remove : index_insert)(index, &class, &boxes[item]));
    present[item] = !present[item];
}

static void edits_agree_with_brute_force_and_leave_copies_alone(void **) {
    struct random random = {1};
    struct index index = {};
    bool present[ITEM_COUNT] = {}, present_before[ITEM_COUNT];
    for (int round = 0; round < 12; round++) {
        struct index before = index_share(&index);
        memcpy(present_before, present, sizeof present);
        for (int edit = 0; edit < 10 << round % 9; edit++)
            toggle(&index, present, random_below(&random, ITEM_COUNT));
        expect_agrees_with_brute_force(&index, present, &random);
        expect_agrees_with_brute_force(&before, present_before, &random);
        index_deinit(&before);
    }
    for (int i = 0; i < ITEM_COUNT; i++)
        if (present[i]) toggle(&index, present, i);
    assert_null(index.root);
}

static void expect_same_layout(const struct index_node *a, const struct index_node *b) {
    assert_int_equal(!a, !b);
    if (!a || !b) return;
    assert_int_equal(a->small_count, b->small_count);
    assert_int_equal(a->count, b->count);
    assert_int_equal(a->listing_mask, b->listing_mask);
    assert_int_equal(a->split_mask, b->split_mask);
    assert_int_equal(a->child_room, b->child_room);
    assert_memory_equal(node_items(a), node_items(b), a->count * sizeof(void *));
    for (size_t row = 0; row < 6; row++)
        assert_memory_equal(node_steps(a) + row * a->capacity, node_steps(b) + row * b->capacity, a->count);
    for (uint32_t i = 0; i < a->child_room; i++) expect_same_layout(a->children[i], b->children[i]);
}

static void expect_as_if_fresh(const struct index *index, const bool *present) {
    struct index fresh = {};
    for (int i = 0; i < ITEM_COUNT; i++)
        if (present[i]) assert_true(index_insert(&fresh, &class, &boxes[i]));
    expect_same_layout(index->root, fresh.root);
    expect_same_layout(index->entry, fresh.entry);
    index_deinit(&fresh);
}

static void the_layout_does_not_depend_on_history(void **) {
    struct random random = {2};
    struct index worn = {};
    bool present[ITEM_COUNT] = {};
    for (int edit = 0; edit < 20000; edit++) toggle(&worn, present, random_below(&random, ITEM_COUNT));
    expect_as_if_fresh(&worn, present);
    index_deinit(&worn);
}

static void many_at_once_lie_as_they_would_one_by_one(void **) {
    struct random random = {3};
    static const unsigned shares[][4] = {{1, 1, 1, 1}, {200, 20, 2, 1}, {2, 500, 30, 1}};
    for (size_t trial = 0; trial < sizeof shares / sizeof *shares; trial++) {
        struct index index = {};
        bool present[ITEM_COUNT] = {}, present_before[ITEM_COUNT];
        for (int round = 0; round < 4; round++) {
            struct index before = index_share(&index);
            memcpy(present_before, present, sizeof present);
            const void *items[ITEM_COUNT];
            struct list newcomers = {.at = items};
            for (int i = 0; i < ITEM_COUNT; i++) {
                if (present[i] || random_below(&random, shares[trial][round])) continue;
                items[newcomers.count++] = &boxes[i];
                present[i] = true;
            }
            assert_true(index_insert_all(&index, &class, &newcomers));
            expect_as_if_fresh(&index, present);
            expect_as_if_fresh(&before, present_before);
            index_deinit(&before);
        }
        index_deinit(&index);
    }
}

/* Within a tick or two of a border of cells that are 1, 4 or 16 wide. */
static double near_border(struct random *random) {
    double width = 1 << 2 * random_below(random, 3);
    return floor((TICK_ORIGIN + random_between(random, -20, 20)) / width) * width - TICK_ORIGIN +
           random_between(random, -1.5, 1.5) / TICKS_PER_UNIT;
}

/* With no large item, searches skip the upper levels. */
static void searches_along_borders_of_cells_miss_nothing(void **) {
    struct random random = {3};
    struct index index = {};
    static struct box usual[ITEM_COUNT];
    memcpy(usual, boxes, sizeof boxes);
    bool present[ITEM_COUNT] = {};
    for (int i = 0; i < ITEM_COUNT; i++) {
        for (int axis = 0; axis < 3; axis++)
            boxes[i].hi.at[axis] = (boxes[i].lo.at[axis] = random_between(&random, -20, 20)) + 3;
        toggle(&index, present, i);
    }
    struct arena scratch = {};
    for (int round = 0; round < 600; round++) {
        struct vec3 from = vec3(near_border(&random), near_border(&random), near_border(&random));
        struct box run = {from, vec3_step(from, vec3_axis(round % 3), random_between(&random, 0, 6))};
        struct list in_box = {}, on_segment = {};
        assert_true(index_find_box(&index, run, SIZE_MAX, &scratch, &in_box));
        expect_found(&in_box, present, run, false);
        assert_true(list_reserve(&on_segment, &scratch, ITEM_COUNT));
        index_visit_ray(&index, from, box_size(run), &(double){1}, keep_once, &on_segment);
        expect_found(&on_segment, present, run, true);
        arena_reset(&scratch);
    }
    struct list some = {};
    assert_true(index_find_box(&index, box_around(vec3_splat(0), vec3_splat(99)), 10, &scratch, &some));
    assert_in_range(some.count, 11, ITEM_COUNT / 2);
    arena_deinit(&scratch);
    index_deinit(&index);
    memcpy(boxes, usual, sizeof boxes);
}

int main() {
    struct random random = {};
    for (int i = 0; i < ITEM_COUNT; i++) boxes[i] = random_box(&random);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(edits_agree_with_brute_force_and_leave_copies_alone),
        cmocka_unit_test(the_layout_does_not_depend_on_history),
        cmocka_unit_test(many_at_once_lie_as_they_would_one_by_one),
        cmocka_unit_test(searches_along_borders_of_cells_miss_nothing),
    };
    return run_on_each_kernel(tests, sizeof tests / sizeof *tests);
}
