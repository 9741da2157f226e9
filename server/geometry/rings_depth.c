/* Tells a real overlap from a sliver, by quartering squares until each is ruled in or out. */
#include "server/geometry/rings_layout.h"

/* In tolerances. The smallest square's corners are 1.42 from its centre, so one with a point deeper than
 * DEPTH_ALWAYS has a centre deeper than DEPTH_ENOUGH, and such a centre leaves all its points deeper than 1.
 */
constexpr double DEPTH_ALWAYS = 5.0;
constexpr double DEPTH_ENOUGH = 2.5;

enum { WORK_MAX = 1 << 25, WORK_PER_SURVEY = 10 };

/* What a region has within `reach` of a point. */
struct survey {
    const struct rings *rings;
    struct vec2 centre;
    double reach;
    double depth; /* The distance to the nearest edge, or `reach`; negative outside. */
    size_t edge_count, work;
    struct vec2 normal; /* Of the last edge found: a unit, towards the centre. */
};

static bool survey_edge(void *context, struct vec2 from, struct vec2 to) {
    struct survey *survey = context;
    struct vec2 way = {to.x - from.x, to.y - from.y},
                offset = {survey->centre.x - from.x, survey->centre.y - from.y};
    double length = hypot(way.x, way.y);
    way = vec2(way.x / length, way.y / length);
    double along = way.x * offset.x + way.y * offset.y, across = way.x * offset.y - way.y * offset.x;
    double distance = hypot(along - clamp(along, 0, length), across);
    survey->work++;
    if (distance > survey->reach) return false;
    survey->edge_count++;
    survey->depth = least(survey->depth, distance);
    survey->normal = across > 0 ? vec2(-way.y, way.x) : vec2(way.y, -way.x);
    return false;
}

static struct survey survey_at(const struct rings *rings, struct vec2 centre, double reach) {
    struct survey survey = {
        .rings = rings, .centre = centre, .reach = reach, .depth = reach, .work = WORK_PER_SURVEY};
    rings_visit(rings, box2_grown((struct box2){centre, centre}, reach), survey_edge, &survey);
    if (rings_side(rings, centre) == SIDE_OUTSIDE) survey.depth = -survey.depth;
    return survey;
}

/* Takes a survey that found one edge. */
static struct vec2 inward_normal(const struct survey *survey) {
    struct vec2 normal = survey->normal;
    struct vec2 clear = {survey->centre.x + normal.x * survey->reach / 2,
                         survey->centre.y + normal.y * survey->reach / 2};
    return rings_side(survey->rings, clear) == SIDE_INSIDE ? normal : vec2(-normal.x, -normal.y);
}

/* The most that the two depths add up to in a square. Where each region has one edge their sum is linear,
 * which rules out a long straight border in a few steps. */
static double greatest_depth_sum(const struct survey *a, const struct survey *b, double half_side) {
    if (a->edge_count != 1 || b->edge_count != 1) return INFINITY;
    struct vec2 into_a = inward_normal(a), into_b = inward_normal(b);
    return a->depth + b->depth + half_side * (fabs(into_a.x + into_b.x) + fabs(into_a.y + into_b.y));
}

struct search {
    const struct rings *a, *b;
    struct box2 common;
    double tolerance;
    size_t work;
};

static bool is_deep_in_square(struct search *search, struct vec2 centre, double half_side) {
    if (!box2_holds(box2_grown(search->common, half_side), centre)) return false;
    double tolerance = search->tolerance, radius = M_SQRT2 * half_side,
           reach = radius + DEPTH_ALWAYS * tolerance;
    struct survey a = survey_at(search->a, centre, reach), b = survey_at(search->b, centre, reach);
    if ((search->work += a.work + b.work) > WORK_MAX) return true;
    if (least(a.depth, b.depth) < -radius) return false;
    bool deep = greatest(a.depth, b.depth) > DEPTH_ENOUGH * tolerance;
    if (half_side <= tolerance) return deep;
    if (deep && least(a.depth, b.depth) >= 0) return true;
    if (greatest_depth_sum(&a, &b, half_side) < DEPTH_ALWAYS * tolerance) return false;
    double step = half_side / 2;
    for (int quarter = 0; quarter < 4; quarter++)
        if (is_deep_in_square(
                search,
                vec2(centre.x + (quarter & 1 ? step : -step), centre.y + (quarter & 2 ? step : -step)), step))
            return true;
    return false;
}

bool rings_overlap_is_deep(const struct rings *a, const struct rings *b, double tolerance) {
    double magnitude = greatest(box2_magnitude(a->bounds), box2_magnitude(b->bounds));
    if (tolerance < rings_margin(magnitude) || magnitude > INDEXED_COORDINATE_MAX) return true;
    struct search search = {a, b, box2_common(a->bounds, b->bounds), tolerance, 0};
    struct vec2 corner = search.common.lo;
    double half_side = tolerance;
    while (corner.x + 2 * half_side < search.common.hi.x || corner.y + 2 * half_side < search.common.hi.y)
        half_side *= 2;
    return is_deep_in_square(&search, vec2(corner.x + half_side, corner.y + half_side), half_side);
}
