#include <stdio.h>

#include "server/base/random.h"
#include "server/world/zone_set.h"
#include "tests/support/unit.h"

enum { ID_COUNT = 1500, PROBE_COUNT = 700 };

/* A set and what it should hold, by id. */
struct model {
    struct zone_set set;
    const struct zone *zones[ID_COUNT];
};

static struct zone *create(struct zone_source source) {
    struct zone *zone;
    struct error err;
    if (zone_create(&source, &zone, &err) != STATUS_OK) fail_msg("%s", err.message);
    return zone;
}

/* Numbers order as their ids do, and many ids agree in their first eight bytes. */
static struct name id_of(uint32_t number, char text[16]) {
    snprintf(text, 16, "claim-%04u", number);
    return name_of(text);
}

static double whole(struct random *random, double size) { return round(random_between(random, -size, size)); }

/* Heaped near the origin or strewn far out, from a few units wide to thousands. */
static struct zone *random_zone(struct random *random, uint32_t number) {
    struct vec2 corners[60];
    uint32_t size = random_below(random, 5) ? 4 : 60;
    double spread = random_below(random, 3) ? 60 : 9e5,
           radius = 2 + pow(10, random_between(random, 0, random_below(random, 20) ? 1 : 4));
    struct vec2 centre = {whole(random, spread), whole(random, spread)};
    for (uint32_t i = 0; i < size; i++)
        corners[i] = vec2(centre.x + round(radius * cos(2 * M_PI * i / size)),
                          centre.y + round(radius * sin(2 * M_PI * i / size)));
    char id[16];
    double min = whole(random, 5);
    return create(
        (struct zone_source){.id = id_of(number, id),
                             .rings = {corners, &size, 1},
                             .min = random_below(random, 2) ? min : -INFINITY,
                             .max = random_below(random, 2) ? min + random_below(random, 4) : INFINITY});
}

static void edit(struct model *model, struct random *random, uint32_t puts_in_ten) {
    uint32_t number = random_below(random, ID_COUNT);
    char id[16];
    struct zone *zone = random_below(random, 10) < puts_in_ten ? random_zone(random, number) : nullptr;
    assert_true(zone ? zone_set_put(&model->set, zone) : zone_set_delete(&model->set, id_of(number, id)));
    model->zones[number] = zone;
    zone_destroy(zone);
}

static struct zone_probe random_probe(const struct model *model, struct random *random) {
    const struct zone *zone = model->zones[random_below(random, ID_COUNT)];
    struct vec2 at = zone ? zone->source.rings.corners[random_below(random, 4)]
                          : vec2(whole(random, 80), whole(random, 80));
    if (random_below(random, 50) == 0) at.x = 1e300;
    return (struct zone_probe){{at.x + whole(random, 1), at.y},
                               random_below(random, 3) ? whole(random, 6) : NAN};
}

static void expect_locates(const struct model *model, struct random *random, struct arena *scratch) {
    struct zone_probe probes[PROBE_COUNT];
    size_t ends[PROBE_COUNT], next = 0;
    struct list found = {};
    for (int i = 0; i < PROBE_COUNT; i++) probes[i] = random_probe(model, random);
    assert_true(
        zone_set_locate(&model->set, probes, PROBE_COUNT, scratch, &found, ends, &(int64_t){INT64_MAX}));
    for (int i = 0; i < PROBE_COUNT; i++) {
        for (int number = 0; number < ID_COUNT; number++) {
            const struct zone *zone = model->zones[number];
            if (!zone || probes[i].height < zone->source.min || probes[i].height > zone->source.max) continue;
            if (rings_side(zone->rings, probes[i].at) == SIDE_OUTSIDE) continue;
            assert_true(next < found.count && found.at[next] == zone);
            next++;
        }
        assert_int_equal(ends[i], next);
    }
}

static void expect_finds_boxes(const struct model *model, struct random *random, struct arena *scratch) {
    for (int i = 0; i < 100; i++) {
        struct box box = box_around(vec3(whole(random, 70), whole(random, 70), whole(random, 8)),
                                    vec3_splat(random_below(random, 5)));
        struct box y_up = {vec3(box.lo.x, box.lo.z, box.lo.y), vec3(box.hi.x, box.hi.z, box.hi.y)};
        struct list found = {};
        assert_true(
            zone_set_find_box(&model->set, i % 2 ? y_up : box, i % 2 ? AXIS_Y : AXIS_Z, scratch, &found));
        size_t next = 0;
        for (int number = 0; number < ID_COUNT; number++) {
            const struct zone *zone = model->zones[number];
            if (!zone) continue;
            struct box2 bounds = rings_bounds(zone->rings);
            if (!box_touches(box, (struct box){vec3(bounds.lo.x, bounds.lo.y, zone->source.min),
                                               vec3(bounds.hi.x, bounds.hi.y, zone->source.max)}))
                continue;
            assert_true(next < found.count && found.at[next] == zone);
            next++;
        }
        assert_int_equal(found.count, next);
    }
}

static void expect_lists(const struct model *model) {
    struct name after = {};
    size_t count = 0;
    const struct zone *page[2];
    for (uint32_t number = 0; number < ID_COUNT; number++) {
        char id[16];
        assert_ptr_equal(zone_set_find(&model->set, id_of(number, id)), model->zones[number]);
        if (!model->zones[number]) continue;
        assert_in_range(zone_set_page(&model->set, after, 2, page), 1, 2);
        assert_ptr_equal(page[0], model->zones[number]);
        after = page[0]->source.id;
        count++;
    }
    assert_int_equal(zone_set_page(&model->set, after, 2, page), 0);
    assert_int_equal(zone_set_count(&model->set), count);
}

static void edits_agree_with_brute_force_and_leave_copies_alone(void **) {
    static struct model draft, snapshot;
    struct random random = {1};
    struct arena scratch = {};
    for (int round = 0; round < 12; round++) {
        snapshot = draft;
        snapshot.set = zone_set_share(&draft.set);
        for (int i = 0; i < (round ? 800 : 10); i++) edit(&draft, &random, round < 6 ? 9 : 1);
        expect_lists(&snapshot);
        expect_locates(&snapshot, &random, &scratch);
        expect_finds_boxes(&snapshot, &random, &scratch);
        zone_set_deinit(&snapshot.set);
    }
    zone_set_deinit(&draft.set);
    arena_deinit(&scratch);
}

static struct zone *square(const char *id, double x, double min, double max, bool has_builders) {
    const struct vec2 corners[] = {{x, 0}, {x + 10, 0}, {x + 10, 10}, {x, 10}};
    return create((struct zone_source){.id = name_of(id),
                                       .rings = {corners, &(uint32_t){4}, 1},
                                       .min = min,
                                       .max = max,
                                       .has_builders = has_builders});
}

static void a_rival_has_builders_and_shares_a_volume(void **) {
    struct zone *standing[] = {square("b", 0, 0, 10, true), square("a", 15, -INFINITY, INFINITY, true),
                               square("park", 40, 0, 10, false)};
    const struct {
        struct zone *zone;
        const struct zone *rival;
    } cases[] = {
        {square("new", 0, 5, 20, true), standing[0]},  {square("new", 0, 10, 20, true), nullptr},
        {square("new", -10, 0, 10, true), nullptr},    {square("new", 8, 0, 10, false), standing[1]},
        {square("new", 40, 0, 10, true), nullptr},     {square("b", 1, 0, 10, true), nullptr},
        {square("b", 6, 0, 10, true), standing[1]},    {square("new", 0, 5, 5, true), standing[0]},
        {square("new", -9.999, 0, 10, true), nullptr}, {square("new", -9.989, 0, 10, true), standing[0]},
        {square("new", 0, 9.999, 20, true), nullptr},  {square("new", 0, 9.989, 20, true), standing[0]},
    };
    struct zone_set set = {};
    struct arena scratch = {};
    for (int i = 0; i < 3; i++) {
        assert_true(zone_set_put(&set, standing[i]));
        zone_destroy(standing[i]);
    }
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const struct zone *rival;
        struct error err;
        assert_int_equal(zone_set_find_rival(&set, cases[i].zone, 0.002, &scratch, &rival, &err), STATUS_OK);
        assert_ptr_equal(rival, cases[i].rival);
        zone_destroy(cases[i].zone);
    }
    zone_set_deinit(&set);
    arena_deinit(&scratch);
}

static void a_tolerance_larger_than_the_zones_excuses_no_overlap(void **) {
    struct zone *standing = square("a", 0, 0, 10, true), *zone = square("b", 9, 0, 10, true);
    struct zone_set set = {};
    struct arena scratch = {};
    const struct zone *rival;
    struct error err;
    assert_true(zone_set_put(&set, standing));
    assert_int_equal(zone_set_find_rival(&set, zone, 100, &scratch, &rival, &err), STATUS_OK);
    assert_ptr_equal(rival, standing);
    zone_destroy(standing);
    zone_destroy(zone);
    zone_set_deinit(&set);
    arena_deinit(&scratch);
}

static const struct vec2 closed_triangle[] = {{0, 0}, {1, 0}, {0, 1}, {0, 0}};
static const uint32_t four = 4;

static void a_zone_keeps_what_was_put_and_admits_only_its_builders(void **) {
    const struct name builders[] = {name_of("zoe"), name_of("ann"), name_of("max")};
    struct zone_source source = {.id = name_of("z"), .rings = {closed_triangle, &four, 1}};
    struct zone *open = create(source);
    source.has_builders = true;
    struct zone *closed = create(source);
    source.builders = builders;
    source.builder_count = 3;
    struct zone *owned = create(source);
    assert_memory_equal(owned->source.rings.corners, closed_triangle, sizeof closed_triangle);
    for (int i = 0; i < 3; i++) {
        assert_true(name_equal(owned->source.builders[i], builders[i]));
        assert_true(zone_allows(owned, builders[i]) && zone_allows(open, builders[i]) &&
                    !zone_allows(closed, builders[i]));
    }
    assert_false(zone_allows(owned, name_of("an")) || zone_allows(owned, name_of("")));
    assert_true(zone_allows(open, name_of("")));
    zone_destroy(open);
    zone_destroy(closed);
    zone_destroy(owned);
}

static void bad_zones_are_refused_with_the_cause(void **) {
    struct zone *zone;
    struct error err;
    assert_int_equal(
        zone_create(&(struct zone_source){.rings = {closed_triangle, &four, 1}, .min = 2, .max = 1}, &zone,
                    &err),
        STATUS_BAD_REQUEST);
    assert_string_equal(err.message, "min: 2 is over max, 1");
    const struct vec2 far[] = {{0, 0}, {1, 0}, {0, -2e9}, {0, 0}};
    assert_int_equal(zone_create(&(struct zone_source){.rings = {far, &four, 1}}, &zone, &err),
                     STATUS_BAD_REQUEST);
    assert_non_null(strstr(err.message, "from the origin"));
    assert_null(zone);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(edits_agree_with_brute_force_and_leave_copies_alone),
        cmocka_unit_test(a_rival_has_builders_and_shares_a_volume),
        cmocka_unit_test(a_tolerance_larger_than_the_zones_excuses_no_overlap),
        cmocka_unit_test(a_zone_keeps_what_was_put_and_admits_only_its_builders),
        cmocka_unit_test(bad_zones_are_refused_with_the_cause),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
