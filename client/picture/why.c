/* why.c: gathers what a check involved. */
#include <math.h>
#include <string.h>

#include "client/picture/scene.h"

enum { NEIGHBOURS_MAX = 5000 };

static json_t *numbers_json(const double v[3]) { return json_pack("[fff]", v[0], v[1], v[2]); }

static bool lists(json_t *ids, const char *id) {
    for (size_t i = 0; i < json_array_size(ids); i++) {
        const char *listed = json_string_value(json_array_get(ids, i));
        if (listed && strcmp(listed, id) == 0) return true;
    }
    return false;
}

/* Takes in the figures from `first` on, but not those that are larger than `radius_max`. */
static void widen(const struct scene *scene, struct bounds *all, size_t first, double radius_max) {
    for (size_t f = first; f < scene->figures.count; f++) {
        struct bounds bounds = scene_figure_bounds(scene, &scene->figures.at[f]);
        if (bounds_ball(bounds, (double[3]){}) > radius_max) continue;
        for (int i = 0; i < 3; i++) {
            all->lo[i] = f ? fmin(all->lo[i], bounds.lo[i]) : bounds.lo[i];
            all->hi[i] = f ? fmax(all->hi[i], bounds.hi[i]) : bounds.hi[i];
        }
    }
}

static bool add_bodies(struct scene *scene, json_t *bodies, enum role role) {
    for (size_t i = 0; i < json_array_size(bodies); i++)
        if (!scene_add_body(scene, json_array_get(bodies, i), role)) return false;
    return true;
}

/* Adds the world's objects of these ids, except those in `done`. One that has gone since is passed over. */
static bool add_objects(struct scene *scene, json_t *ids, json_t *done) {
    bool added = true;
    for (size_t i = 0; added && i < json_array_size(ids) && json_object_size(done) < NEIGHBOURS_MAX; i++) {
        const char *id = json_string_value(json_array_get(ids, i));
        if (!id || json_object_get(done, id)) continue;
        json_object_set_new(done, id, json_true());
        json_t *object;
        enum canplace_status status = cli_try_call(
            scene->cli, "object.get", json_pack("{ssss}", "world", scene->world, "id", id), &object);
        if (status == CANPLACE_OK) added = scene_add_body(scene, object, ROLE_NEIGHBOUR);
        else if (status != CANPLACE_NOT_FOUND) added = !cli_fail_call(scene->cli, status);
        json_decref(object);
    }
    return added;
}

static bool add_objects_within(struct scene *scene, struct bounds bounds, json_t *done) {
    double centre[3], size[3];
    bounds_ball(bounds, centre);
    for (int i = 0; i < 3; i++) size[i] = bounds.hi[i] - bounds.lo[i];
    json_t *near =
        cli_call(scene->cli, "overlap",
                 json_pack("{s:s, s:o, s:o, s:b}", "world", scene->world, "box", numbers_json(size),
                           "position", numbers_json(centre), "bounds_only", true));
    bool added = near && add_objects(scene, json_object_get(near, "objects"), done);
    json_decref(near);
    return added;
}

/* A square of the plane, where it is nearest to the piece. */
static void add_plane(struct scene *scene, json_t *numbers) {
    double plane[4] = {}, u[3], v[3];
    numbers_of(numbers, 4, plane);
    double length = sqrt(dot3(plane, plane));
    if (length == 0) return;
    for (int i = 0; i < 4; i++) plane[i] /= length;
    cross3(plane, fabs(plane[0]) < 0.7 ? (double[]){1, 0, 0} : (double[]){0, 1, 0}, u);
    cross3(plane, u, v);
    double half = scene->piece_radius / sqrt(dot3(u, u)),
           height = dot3(plane, scene->piece_centre) + plane[3];
    struct model model = {};
    for (int i = 0; i < 3; i++) model.origin[i] = scene->piece_centre[i] - height * plane[i];
    for (int corner = 0; corner < 4; corner++) {
        double a = corner == 1 || corner == 2 ? half : -half, b = corner >= 2 ? half : -half;
        model_add_vertex(&model, a * u[0] + b * v[0], a * u[1] + b * v[1], a * u[2] + b * v[2]);
    }
    model_add_quad(&model, 0, 1, 2, 3);
    scene_add_model(scene, model, ROLE_PLANE);
}

/* The zone's walls, over the height of the piece as far as the zone has it. */
static bool add_zone(struct scene *scene, const char *id, struct bounds piece) {
    struct canplace_zone zone;
    enum canplace_status status =
        canplace_zone_get(cli_client(scene->cli), &(struct canplace_id_args){scene->world, id}, &zone);
    if (status != CANPLACE_OK) return !cli_fail_call(scene->cli, status);
    int up = scene->up, across = 3 - up;
    double heights[] = {fmax(piece.lo[up], zone.min ? *zone.min : -INFINITY),
                        fmin(piece.hi[up], zone.max ? *zone.max : INFINITY)};
    struct model model = {};
    memcpy(model.origin, scene->centre, sizeof model.origin);
    for (size_t r = 0; r < zone.rings.count; r++) {
        struct canplace_points ring = zone.rings.at[r];
        uint32_t first = model.vertices.count;
        for (size_t i = 0; i < 2 * ring.count; i++) {
            double p[3] = {ring.doubles[i / 2 * 2]};
            p[across] = ring.doubles[i / 2 * 2 + 1];
            p[up] = heights[i % 2];
            model_add_vertex(&model, p[0] - model.origin[0], p[1] - model.origin[1], p[2] - model.origin[2]);
            uint32_t next = first + (i + 2) % (2 * ring.count);
            if (i % 2 == 0) model_add_quad(&model, first + i, next, next + 1, first + i + 1);
        }
    }
    scene_add_model(scene, model, ROLE_ZONE);
    return true;
}

static void add_samples(struct scene *scene, json_t *verdict) {
    size_t index;
    json_t *sample;
    json_array_foreach(json_object_get(verdict, "samples"), index, sample) {
        struct dot dot = {.role = ROLE_FREE};
        numbers_of(json_array_get(sample, 0), 3, dot.point);
        const char *state = json_string_value(json_array_get(sample, 1));
        for (enum role role = ROLE_FREE; state && role <= ROLE_INSIDE; role++)
            if (strcmp(state, role_styles[role].name) == 0) dot.role = role;
        *LIST_ADD(scene->samples) = dot;
    }
    scene->has_point = json_is_array(json_object_get(verdict, "point"));
    numbers_of(json_object_get(verdict, "point"), 3, scene->point);
}

static void set_ball(struct scene *scene, struct bounds bounds, double zoom) {
    double radius = 0.65 * bounds_ball(bounds, scene->centre), offset[3]; /* Few things fill their box. */
    for (int i = 0; i < 3; i++) offset[i] = scene->centre[i] - scene->piece_centre[i];
    radius = fmax(radius, fmax(sqrt(dot3(offset, offset)) + scene->piece_radius, 1.4 * scene->piece_radius));
    scene->radius = radius / zoom;
    for (int i = 0; zoom > 1 && i < 3; i++)
        scene->centre[i] = scene->piece_centre[i] + offset[i] / (zoom * zoom);
    scene->cropped = true;
}

bool scene_add_check(struct scene *scene, json_t *arguments, json_t *verdict, double zoom) {
    json_t *pieces = json_object_get(arguments, "pieces");
    if (!(json_is_array(pieces) ? add_bodies(scene, pieces, ROLE_PIECE)
                                : scene_add_body(scene, arguments, ROLE_PIECE)))
        return false;
    size_t piece_count = scene->figures.count;
    struct bounds piece = {};
    widen(scene, &piece, 0, INFINITY);
    scene->piece_radius = bounds_ball(piece, scene->piece_centre);
    set_ball(scene, piece, zoom);

    json_t *done = json_object(), *blockers = json_pack("[O*]", json_object_get(verdict, "object"));
    json_array_extend(blockers, json_object_get(verdict, "blockers"));
    for (size_t f = 0; f < piece_count;
         f++) /* A check leaves out the objects that its pieces would replace. */
        if (json_object_get(json_is_array(pieces) ? json_array_get(pieces, f) : arguments, "id"))
            json_object_set_new(done, scene->figures.at[f].id, json_true());
    bool added = add_objects(scene, blockers, done) &&
                 add_objects(scene, json_object_get(verdict, "candidates"), done);
    struct bounds involved = piece;
    widen(scene, &involved, piece_count, 5 * scene->piece_radius);
    set_ball(scene, involved, zoom);
    added = added && add_bodies(scene, json_object_get(arguments, "extra"), ROLE_NEIGHBOUR) &&
            add_objects_within(scene, scene_view_bounds(scene), done);
    json_t *other_piece = json_object_get(verdict, "other_piece");
    for (size_t f = 0; f < scene->figures.count; f++)
        if (f < piece_count ? other_piece && (size_t)json_integer_value(other_piece) == f
                            : lists(blockers, scene->figures.at[f].id))
            scene->figures.at[f].role = ROLE_BLOCKER;
    json_decref(done);
    json_decref(blockers);

    add_plane(scene, json_object_get(arguments, "plane"));
    add_samples(scene, verdict);
    const char *zone = json_string_value(json_object_get(verdict, "zone"));
    return added && (!zone || add_zone(scene, zone, piece));
}
