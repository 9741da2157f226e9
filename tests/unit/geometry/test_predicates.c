#include <float.h>

#include "server/base/random.h"
#include "server/geometry/predicates.h"
#include "tests/support/unit.h"

static __int128 whole_area(struct vec2 a, struct vec2 b, struct vec2 c) {
    __int128 ax = (int64_t)a.x, ay = (int64_t)a.y;
    return ((int64_t)b.x - ax) * ((int64_t)c.y - ay) - ((int64_t)b.y - ay) * ((int64_t)c.x - ax);
}

static int sign(__int128 value) { return (value > 0) - (value < 0); }
static double whole_within(struct random *random, double size) {
    return round(random_between(random, -size, size));
}
static struct vec2 point_within(struct random *random, double size) {
    return vec2(whole_within(random, size), whole_within(random, size));
}
static struct vec2 step(struct vec2 from, struct vec2 way, double steps) {
    return vec2(from.x + way.x * steps, from.y + way.y * steps);
}

/* Powers of two that keep whole numbers under 2^52 exact, from subnormal to nearly overflowing. */
static struct vec2 random_scale(struct random *random) {
    static const double scales[] = {1, 1, 0x1p-1074, 0x1p-560, 0x1p-520, 0x1p-30, 0x1p480, 0x1p971};
    return vec2(scales[random_below(random, 8)], scales[random_below(random, 8)]);
}

static struct vec2 scaled(struct vec2 point, struct vec2 scale) {
    return vec2(point.x * scale.x, point.y * scale.y);
}

static void orientation_agrees_with_integers_at_every_scale(void **) {
    struct random random = {1};
    int ties = 0;
    for (int i = 0; i < 200000; i++) {
        struct vec2 a = point_within(&random, 0x1p50),
                    way = point_within(&random, ldexp(1, (int)random_below(&random, 48)));
        double most = 0x1p50 / (1 + fabs(way.x) + fabs(way.y));
        struct vec2 b = step(a, way, whole_within(&random, most));
        struct vec2 c = step(step(a, way, whole_within(&random, most)), point_within(&random, 1), 1);
        struct vec2 scale = random_scale(&random);
        int wanted = sign(whole_area(a, b, c));
        ties += wanted == 0;
        assert_int_equal(orient2d(scaled(a, scale), scaled(b, scale), scaled(c, scale)), wanted);
    }
    assert_true(ties > 10000);
}

static void the_smallest_number_tips_the_largest_line(void **) {
    struct vec2 a = {-DBL_MAX, -DBL_MAX}, b = {DBL_MAX, DBL_MAX};
    assert_int_equal(orient2d(a, b, vec2(0, DBL_TRUE_MIN)), 1);
    assert_int_equal(orient2d(a, b, vec2(DBL_TRUE_MIN, 0)), -1);
    assert_int_equal(orient2d(a, b, vec2(DBL_TRUE_MIN, DBL_TRUE_MIN)), 0);
}

static struct segment2 scaled_segment(struct segment2 segment, struct vec2 scale) {
    return (struct segment2){scaled(segment.from, scale), scaled(segment.to, scale)};
}

static void crossings_are_ordered_as_integers_order_them(void **) {
    struct random random = {2};
    int ties = 0;
    for (int i = 0; i < 30000; i++) {
        struct vec2 meeting = point_within(&random, 0x1p26);
        struct segment2 lines[3];
        for (int k = 0; k < 3; k++) {
            struct vec2 way = point_within(&random, 0x1p26);
            lines[k] = (struct segment2){step(meeting, way, -3), step(meeting, way, 4)};
            lines[k].to.x += random_below(&random, 4) == 0;
        }
        __int128 behind[3], ahead[3];
        for (int k = 1; k < 3; k++) {
            if (whole_area(lines[k].from, lines[k].to, lines[0].from) < 0)
                lines[k] = (struct segment2){lines[k].to, lines[k].from};
            behind[k] = whole_area(lines[k].from, lines[k].to, lines[0].from);
            ahead[k] = -whole_area(lines[k].from, lines[k].to, lines[0].to);
            assert_true(behind[k] > 0 && ahead[k] > 0);
        }
        int wanted = sign(behind[1] * ahead[2] - behind[2] * ahead[1]);
        ties += wanted == 0;
        struct vec2 scale = random_scale(&random);
        assert_int_equal(crossing_order(scaled_segment(lines[0], scale), scaled_segment(lines[1], scale),
                                        scaled_segment(lines[2], scale)),
                         wanted);
    }
    assert_true(ties > 5000);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(orientation_agrees_with_integers_at_every_scale),
        cmocka_unit_test(the_smallest_number_tips_the_largest_line),
        cmocka_unit_test(crossings_are_ordered_as_integers_order_them),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
