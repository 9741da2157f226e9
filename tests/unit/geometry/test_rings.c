/* Shapes have whole coordinates, so the oracles are exact. The code under test sees them through a lens. */
#include <stdlib.h>
#include <string.h>

#include "server/base/random.h"
#include "server/geometry/rings.h"
#include "tests/support/unit.h"

enum { CORNERS_MAX = 1 << 17, RINGS_MAX = 512 };

struct figure {
    struct vec2 corners[CORNERS_MAX];
    uint32_t sizes[RINGS_MAX], corner_count, ring_count;
};

static struct figure first, second;

static void clear(struct figure *figure) { figure->corner_count = figure->ring_count = 0; }
static void begin_ring(struct figure *figure) { figure->sizes[figure->ring_count++] = 0; }

static void add(struct figure *figure, double x, double y) {
    figure->corners[figure->corner_count++] = vec2(round(x), round(y));
    figure->sizes[figure->ring_count - 1]++;
}

static void add_rectangle(struct figure *figure, double x0, double y0, double x1, double y1) {
    begin_ring(figure);
    add(figure, x0, y0), add(figure, x1, y0), add(figure, x1, y1), add(figure, x0, y1);
}

static void add_star(struct figure *figure, struct vec2 centre, int corners, double inner, double outer) {
    begin_ring(figure);
    for (int i = 0; i < corners; i++) {
        double angle = 2 * M_PI * i / corners, radius = i % 2 ? inner : outer;
        add(figure, centre.x + radius * cos(angle), centre.y + radius * sin(angle));
    }
}

/* Teeth that lean by `lean`, on a back that lies at height `back`. */
static void add_comb(struct figure *figure, int teeth, double length, double lean, double back) {
    begin_ring(figure);
    for (int i = 0; i < teeth; i++) add(figure, 4 * i, 0), add(figure, 4 * i + 2 + lean, length);
    add(figure, 4 * teeth, 0), add(figure, 4 * teeth + (back > 0) * 3 * length, back), add(figure, 0, back);
}

static void add_scribble(struct figure *figure, struct random *random, uint32_t corners, uint32_t size) {
    begin_ring(figure);
    for (uint32_t i = 0, x = random_below(random, size - 2); i < corners; i++)
        add(figure, i < 3 ? x + i : random_below(random, size), random_below(random, size));
}

static void add_wander(struct figure *figure, struct random *random, uint32_t corners) {
    begin_ring(figure);
    struct vec2 at = {random_below(random, 50), random_below(random, 50)};
    for (uint32_t i = 0; i < corners; i++)
        add(figure, at.x += i < 3 ? 1 : random_between(random, -4, 4), at.y += random_between(random, -4, 4));
}

static void make_figure(struct figure *figure, struct random *random) {
    clear(figure);
    uint32_t count = 3 + random_below(random, random_below(random, 3) ? 600 : 30);
    switch (random_below(random, 7)) {
    case 0: add_star(figure, vec2(0, 0), count, 2 + random_below(random, 500), 512); break;
    case 1: add_comb(figure, count, 300, 300.0 * random_below(random, 2), -8); break;
    case 2: add_scribble(figure, random, count, 33); break;
    case 3: add_wander(figure, random, 3 * count); break;
    case 4: add_star(figure, vec2(0, 0), count, 256, 256); break;
    case 5: /* Detail far finer than the whole. */
        add_rectangle(figure, -4000, -4000, 4000, 4000);
        add_wander(figure, random, 3 * count);
        break;
    default:
        for (uint32_t i = 0; i < count / 2; i++) {
            double x = random_below(random, 120), y = random_below(random, 120);
            add_rectangle(figure, x, y, x + 1 + random_below(random, 8), y + 1 + random_below(random, 8));
        }
    }
}

/* A map that rounds nothing and keeps every answer, but makes the arithmetic hard. */
struct lens {
    double shear, offset, scale;
};

static const struct lens plain = {0, 0, 1};

static struct lens random_lens(struct random *random) {
    static const struct lens lenses[] = {
        {0, 0, 1},        {0, 0, 1},         {1, 0x1p20, 0x1p-7}, {0, 0x1p38, 0x1p-20}, {0, -0x1p49, 1},
        {12345679, 3, 1}, {0, 0, 0x1p-1070}, {0, 0, 0x1p-480},    {3, 0, 0x1p300},      {0, 0, 0x1p1000}};
    return lenses[random_below(random, sizeof lenses / sizeof *lenses)];
}

static struct vec2 through(struct lens lens, struct vec2 point) {
    double x = point.x + lens.shear * point.y;
    return vec2((x + lens.offset) * lens.scale, (point.y + (lens.shear != 0) * x + lens.offset) * lens.scale);
}

static struct rings *create(const struct figure *figure, struct lens lens, size_t query_count) {
    static struct vec2 corners[CORNERS_MAX];
    for (uint32_t i = 0; i < figure->corner_count; i++) corners[i] = through(lens, figure->corners[i]);
    struct rings *rings;
    struct error err;
    if (rings_create(&(struct rings_source){corners, figure->sizes, figure->ring_count}, query_count, &rings,
                     &err))
        fail_msg("%s", err.message);
    return rings;
}

static uint32_t list_edges(const struct figure *figure, struct segment2 *edges) {
    const struct vec2 *corners = figure->corners;
    for (uint32_t ring = 0; ring < figure->ring_count; corners += figure->sizes[ring++])
        for (uint32_t i = 0; i < figure->sizes[ring]; i++)
            *edges++ = (struct segment2){corners[i], corners[(i + 1) % figure->sizes[ring]]};
    return figure->corner_count;
}

static double area(struct segment2 edge, struct vec2 point) {
    return (edge.to.x - edge.from.x) * (point.y - edge.from.y) -
           (edge.to.y - edge.from.y) * (point.x - edge.from.x);
}

/* Its ray runs along y, unlike the one under test. */
static enum side oracle_side(const struct segment2 *edges, uint32_t count, struct vec2 point) {
    bool inside = false;
    for (const struct segment2 *edge = edges; edge < edges + count; edge++) {
        if (area(*edge, point) == 0 && box2_holds(box2_between(edge->from, edge->to), point))
            return SIDE_BOUNDARY;
        inside ^= (edge->from.x < point.x) != (edge->to.x < point.x) &&
                  (area(*edge, point) > 0) == (edge->from.x < edge->to.x);
    }
    return inside ? SIDE_INSIDE : SIDE_OUTSIDE;
}

/* On, beside or level with a corner or an edge. */
static struct vec2 telling_point(struct random *random, const struct segment2 *edges, uint32_t count) {
    struct segment2 edge = edges[random_below(random, count)];
    double share = random_below(random, 5) / 4.0;
    struct vec2 point = {edge.from.x + share * (edge.to.x - edge.from.x),
                         edge.from.y + share * (edge.to.y - edge.from.y)};
    switch (random_below(random, 4)) {
    case 0: return point;
    case 1: return vec2(point.x, edges[random_below(random, count)].from.y);
    default:
        return vec2(point.x + random_below(random, 9) / 4.0 - 1, point.y + random_below(random, 9) / 4.0 - 1);
    }
}

static struct segment2 edges[2 * CORNERS_MAX];

static void sides_agree_with_brute_force(void **) {
    int seen[3] = {};
    for (unsigned seed = 1; seed <= 300; seed++) {
        struct random random = {seed};
        make_figure(&first, &random);
        uint32_t count = list_edges(&first, edges);
        struct lens lens = random_lens(&random);
        struct rings *indexed = create(&first, lens, RINGS_MANY_QUERIES),
                     *unindexed = create(&first, lens, 1);
        struct rings_probe probes[300];
        uint8_t sides[300], wanted_sides[300];
        for (int i = 0; i < 300; i++) {
            struct vec2 point = telling_point(&random, edges, count), seen_as = through(lens, point);
            enum side wanted = wanted_sides[i] = oracle_side(edges, count, point);
            probes[i] = (struct rings_probe){i % 9 || seed % 2 ? indexed : unindexed, seen_as};
            seen[wanted]++;
            if (rings_side(indexed, seen_as) != wanted || rings_side(unindexed, seen_as) != wanted)
                fail_msg("seed %u: (%g, %g) is on side %d", seed, point.x, point.y, wanted);
        }
        rings_sides(probes, 300, sides, &(int64_t){INT64_MAX});
        assert_memory_equal(sides, wanted_sides, sizeof sides);
        rings_destroy(indexed);
        rings_destroy(unindexed);
    }
    for (int side = 0; side < 3; side++) assert_true(seen[side] > 10000);
}

static void points_on_cell_borders_agree_with_the_plain_count(void **) {
    for (unsigned seed = 1; seed <= 30; seed++) {
        struct random random = {seed};
        clear(&first);
        add_rectangle(&first, 0, 0, 60, 60);
        for (unsigned i = 0; i < 5 + seed; i++) {
            double x = random_below(&random, 50), y = random_below(&random, 50);
            add_rectangle(&first, x, y, x + 1 + random_below(&random, 10), y + 1 + random_below(&random, 10));
        }
        struct rings *indexed = create(&first, plain, RINGS_MANY_QUERIES),
                     *unindexed = create(&first, plain, 1);
        for (int i = 0; i < 10000; i++) {
            uint32_t cells = 2 + random_below(&random, 30);
            struct vec2 point = {60.0 / cells * random_below(&random, cells + 1),
                                 60.0 / cells * random_below(&random, cells + 1)};
            point = vec2(nextafter(point.x, point.x + random_below(&random, 3) - 1),
                         nextafter(point.y, point.y + random_below(&random, 3) - 1));
            assert_int_equal(rings_side(indexed, point), rings_side(unindexed, point));
        }
        rings_destroy(indexed);
        rings_destroy(unindexed);
    }
}

static bool edge_touches(struct segment2 edge, struct box2 box) {
    const struct vec2 corners[] = {box.lo, {box.lo.x, box.hi.y}, box.hi, {box.hi.x, box.lo.y}};
    int left = 0, right = 0;
    for (int i = 0; i < 4; i++) left += area(edge, corners[i]) > 0, right += area(edge, corners[i]) < 0;
    return !vec2_equal(edge.from, edge.to) && box2_touches(box2_between(edge.from, edge.to), box) &&
           left < 4 && right < 4;
}

struct census {
    struct box2 box;
    int count;
};

static bool count_touching(void *context, struct vec2 from, struct vec2 to) {
    struct census *census = context;
    census->count += edge_touches((struct segment2){from, to}, census->box);
    return false;
}

static void a_visit_shows_each_touching_edge_once(void **) {
    for (unsigned seed = 1; seed <= 150; seed++) {
        struct random random = {seed};
        make_figure(&first, &random);
        uint32_t count = list_edges(&first, edges);
        struct rings *rings = create(&first, plain, RINGS_MANY_QUERIES);
        for (int i = 0; i < 50; i++) {
            struct vec2 corner = telling_point(&random, edges, count);
            struct census wanted = {{corner,
                                     {corner.x + random_below(&random, 20),
                                      corner.y + random_below(&random, 20)}},
                                    0},
                          found = wanted;
            for (uint32_t k = 0; k < count; k++) count_touching(&wanted, edges[k].from, edges[k].to);
            assert_false(rings_visit(rings, found.box, count_touching, &found));
            assert_int_equal(found.count, wanted.count);
        }
        rings_destroy(rings);
    }
}

/* Small whole numbers, so that equal fractions, and only those, divide to equal doubles. */
struct fraction {
    double over, under;
};

static int compare_fractions(const void *a, const void *b) {
    const struct fraction *left = a, *right = b;
    return (left->over / left->under > right->over / right->under) -
           (left->over / left->under < right->over / right->under);
}

/* Climbs an upright line that meets no corner and no crossing. */
static bool overlap_on_line(uint32_t first_count, uint32_t count, struct fraction x) {
    struct level {
        struct fraction y;
        unsigned region;
    } levels[256];
    size_t found = 0;
    for (uint32_t i = 0; i < count; i++) {
        struct vec2 a = edges[i].from, b = edges[i].to;
        if ((a.x * x.under < x.over) == (b.x * x.under < x.over)) continue;
        levels[found++] = (struct level){
            {a.y * (b.x - a.x) * x.under + (b.y - a.y) * (x.over - a.x * x.under), (b.x - a.x) * x.under},
            i < first_count ? 1 : 2};
    }
    qsort(levels, found, sizeof *levels, compare_fractions);
    for (size_t i = 0, inside = 0; i + 1 < found; i++)
        if ((inside ^= levels[i].region) == 3 && compare_fractions(&levels[i], &levels[i + 1])) return true;
    return false;
}

/* Cuts the plane into slabs at every corner and every crossing of two lines. */
static bool oracle_overlap() {
    static struct fraction cuts[256 * 256];
    uint32_t first_count = list_edges(&first, edges),
             count = first_count + list_edges(&second, edges + first_count);
    size_t cut_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        cuts[cut_count++] = (struct fraction){edges[i].from.x, 1};
        for (uint32_t k = 0; k < i; k++) {
            double from = area(edges[k], edges[i].from), to = area(edges[k], edges[i].to);
            if (from * to < 0)
                cuts[cut_count++] = (struct fraction){fabs(to) * edges[i].from.x + fabs(from) * edges[i].to.x,
                                                      fabs(from - to)};
        }
    }
    qsort(cuts, cut_count, sizeof *cuts, compare_fractions);
    for (size_t i = 1; i < cut_count; i++)
        if (compare_fractions(&cuts[i - 1], &cuts[i]) &&
            overlap_on_line(
                first_count, count,
                (struct fraction){cuts[i - 1].over + cuts[i].over, cuts[i - 1].under + cuts[i].under}))
            return true;
    return false;
}

static bool overlap_of_figures(struct lens lens) {
    struct rings *a = create(&first, lens, RINGS_MANY_QUERIES),
                 *b = create(&second, lens, RINGS_MANY_QUERIES);
    bool overlap, swapped;
    struct error err;
    assert_int_equal(rings_overlap(a, b, &overlap, &err), STATUS_OK);
    assert_int_equal(rings_overlap(b, a, &swapped, &err), STATUS_OK);
    assert_int_equal(overlap, swapped);
    rings_destroy(a);
    rings_destroy(b);
    return overlap;
}

/* Either unrelated, or the second is what the first leaves of a frame, perhaps with one corner moved. */
static void make_pair(struct random *random) {
    uint32_t size = 3 + random_below(random, 5);
    bool related = random_below(random, 3) == 0;
    struct random replay = *random;
    for (int i = 0; i < 2; i++) {
        struct figure *figure = i ? &second : &first;
        struct random *source = i && related ? &replay : random;
        clear(figure);
        for (uint32_t rings = 1 + random_below(source, related ? 3 : 2); rings--;)
            add_scribble(figure, source, 3 + random_below(source, related ? 12 : 2), size);
    }
    if (!related) return;
    if (random_below(random, 2))
        second.corners[random_below(random, second.corner_count)].y = random_below(random, size);
    add_rectangle(&second, 0, 0, size - 1, size - 1);
}

static void overlap_agrees_with_slabs(void **) {
    int seen[2] = {};
    for (unsigned seed = 1; seed <= 1500; seed++) {
        struct random random = {seed};
        make_pair(&random);
        bool wanted = oracle_overlap();
        seen[wanted]++;
        if (overlap_of_figures(random_lens(&random)) != wanted)
            fail_msg("seed %u: overlap is %d", seed, wanted);
    }
    assert_true(seen[false] > 300 && seen[true] > 300);
}

static void rectangles_overlap_unless_they_only_touch(void **) {
    static const struct {
        double x0, y0, x1, y1;
        bool overlap;
    } cases[] = {{0, 0, 9, 9, true},    {1, 1, 2, 2, true},  {4, -5, 5, 15, true}, {9, 2, 12, 5, false},
                 {9, 9, 12, 12, false}, {3, 3, 6, 6, false}, {4, 4, 5, 5, false},  {0, 0, 3, 9, true}};
    clear(&first);
    add_rectangle(&first, 0, 0, 9, 9);
    add_rectangle(&first, 3, 3, 6, 6);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        clear(&second);
        add_rectangle(&second, cases[i].x0, cases[i].y0, cases[i].x1, cases[i].y1);
        assert_int_equal(overlap_of_figures(plain), cases[i].overlap);
    }
}

/* Comparing all pairs of their edges would pass the limit on work. */
static void large_interlocking_rings_stay_within_the_work_limit(void **) {
    clear(&first), clear(&second);
    add_comb(&first, 5000, 1e5, 1e5, -8);
    add_comb(&second, 5000, 1e5, 1e5, 2e5);
    assert_false(overlap_of_figures(plain));
    second.corners[7001].x++;
    assert_true(overlap_of_figures(plain));

    clear(&first), clear(&second);
    add_star(&first, vec2(0, 0), 10000, 1e6, 1e7);
    add_star(&second, vec2(0, 0), 10000, 1e6, 1e7);
    add_rectangle(&second, -1e7, -1e7, 1e7, 1e7);
    assert_false(overlap_of_figures(plain));
}

/* Two plots of up to a thousand kilometres, turned together. The second shares part of a side of the first,
 * with corners that stray by under one tolerance, and perhaps a tooth that reaches in by over five. */
static void a_sliver_is_told_from_a_deep_overlap(void **) {
    const double tolerance = 1000;
    for (unsigned seed = 1; seed <= 300; seed++) {
        struct random random = {seed};
        double size = tolerance * pow(10, random_between(&random, 2, 8.7)),
               angle = seed % 4 ? random_between(&random, 0, 7) : seed / 4 % 8 * M_PI / 4;
        uint32_t count = 3 + random_below(&random, 30), tooth = random_below(&random, 2 * count);
        clear(&first), clear(&second);
        add_rectangle(&first, -size, -size, 0, size);
        begin_ring(&second);
        for (uint32_t i = 0; i < count; i++)
            add(&second, tolerance * (i == tooth ? -5.1 : random_between(&random, -0.95, 0.5)),
                size * i / count - size / 2);
        add(&second, size, 0);
        struct rings *plots[2];
        for (int k = 0; k < 2; k++) {
            struct figure *figure = k ? &second : &first;
            for (struct vec2 *at = figure->corners; at < figure->corners + figure->corner_count; at++)
                *at = vec2(at->x * cos(angle) - at->y * sin(angle), at->x * sin(angle) + at->y * cos(angle));
            plots[k] = create(figure, plain, RINGS_MANY_QUERIES);
        }
        if (rings_overlap_is_deep(plots[seed % 2], plots[1 - seed % 2], tolerance) != (tooth < count))
            fail_msg("seed %u", seed);
        rings_destroy(plots[0]);
        rings_destroy(plots[1]);
    }
}

static void an_overlap_of_whole_numbered_rings_is_deep(void **) {
    for (unsigned seed = 1; seed <= 300; seed++) {
        struct random random = {seed};
        make_pair(&random);
        if (!overlap_of_figures(plain)) continue;
        struct rings *a = create(&first, plain, RINGS_MANY_QUERIES),
                     *b = create(&second, plain, RINGS_MANY_QUERIES);
        if (!rings_overlap_is_deep(a, b, 0.002)) fail_msg("seed %u", seed);
        rings_destroy(a);
        rings_destroy(b);
    }
}

static void a_hopeless_tangle_is_refused(void **) {
    struct random random = {1};
    clear(&first);
    add_scribble(&first, &random, 2000, 1000);
    struct rings *a = create(&first, plain, RINGS_MANY_QUERIES);
    add_rectangle(&first, 0, 0, 1000, 1000);
    struct rings *b = create(&first, plain, RINGS_MANY_QUERIES);
    bool overlap;
    struct error err;
    assert_int_equal(rings_overlap(a, b, &overlap, &err), STATUS_TOO_LARGE);
    rings_destroy(a);
    rings_destroy(b);
}

static void expect_refusal(struct rings_source source, enum status status, const char *words) {
    struct rings *rings;
    struct error err;
    assert_int_equal(rings_create(&source, 1, &rings, &err), status);
    assert_null(rings);
    assert_non_null(strstr(err.message, words));
}

static void bad_rings_are_refused_with_the_cause(void **) {
    const struct vec2 corners[] = {{0, 0}, {1, 0}, {0, 1}, {5, 5}, {6, 6}, {5, 5}, {6, 6}, {NAN, 0}};
    expect_refusal((struct rings_source){corners, nullptr, 0}, STATUS_BAD_REQUEST, "at least one ring");
    expect_refusal((struct rings_source){corners, (uint32_t[]){3, 0}, 2}, STATUS_BAD_REQUEST,
                   "rings[1]: a ring needs");
    expect_refusal((struct rings_source){corners, (uint32_t[]){3, 4}, 2}, STATUS_BAD_REQUEST,
                   "three distinct");
    expect_refusal((struct rings_source){corners, (uint32_t[]){3, 5}, 2}, STATUS_BAD_REQUEST, "rings[1][4]");
    expect_refusal((struct rings_source){corners, (uint32_t[]){3, RINGS_CORNERS_MAX}, 2}, STATUS_TOO_LARGE,
                   "corners");
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sides_agree_with_brute_force),
        cmocka_unit_test(points_on_cell_borders_agree_with_the_plain_count),
        cmocka_unit_test(a_visit_shows_each_touching_edge_once),
        cmocka_unit_test(overlap_agrees_with_slabs),
        cmocka_unit_test(rectangles_overlap_unless_they_only_touch),
        cmocka_unit_test(large_interlocking_rings_stay_within_the_work_limit),
        cmocka_unit_test(a_sliver_is_told_from_a_deep_overlap),
        cmocka_unit_test(an_overlap_of_whole_numbered_rings_is_deep),
        cmocka_unit_test(a_hopeless_tangle_is_refused),
        cmocka_unit_test(bad_rings_are_refused_with_the_cause),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
