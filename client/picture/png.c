#include "client/picture/png.h"

#include <math.h>

#include "client/picture/canvas.h"
#include "client/picture/render.h"

enum { WIDTH = 860, HEIGHT = 640, BAR = 40, VIEW_HEIGHT = HEIGHT - 2 * BAR, OVERSAMPLING = 2 };

/* The diagonal, since things are mostly built along the axes, that is nearest to the overlap's side. */
static double choose_azimuth(const struct scene *scene) {
    double side[3] = {};
    for (int i = 0; scene->has_point && i < 3; i++) side[i] = scene->point[i] - scene->piece_centre[i];
    double slack = -0.05 * scene->piece_radius, towards = scene->up == 1 ? side[2] : -side[1];
    return (side[0] > slack ? 1 : -1) * (towards > slack ? 35 : 145);
}

/* Orthographic, onto the oversampled view. */
static struct transform aim_camera(const struct scene *scene, struct view view) {
    double azimuth =
        (isnan(view.azimuth_degrees) ? choose_azimuth(scene) : view.azimuth_degrees) * M_PI / 180;
    double sin_a = sin(azimuth), cos_a = cos(azimuth), elevation = view.elevation_degrees * M_PI / 180;
    double sin_e = sin(elevation), cos_e = cos(elevation);
    const double axes[3][3] = {
        {cos_a, 0, -sin_a}, {sin_a * sin_e, -cos_e, cos_a * sin_e}, {-sin_a * cos_e, -sin_e, -cos_a * cos_e}};
    double scale = OVERSAMPLING * VIEW_HEIGHT / (2 * scene->radius);
    const double middle[] = {OVERSAMPLING * WIDTH / 2.0, OVERSAMPLING * VIEW_HEIGHT / 2.0, 0};
    struct transform camera;
    for (int r = 0; r < 3; r++) {
        camera.rows[r][0] = scale * axes[r][0];
        camera.rows[r][scene->up] = scale * axes[r][1];
        camera.rows[r][3 - scene->up] = scale * (scene->up == 1 ? axes[r][2] : -axes[r][2]);
        camera.rows[r][3] = middle[r] - dot3(camera.rows[r], scene->centre);
    }
    return camera;
}

static void draw_dot(cairo_t *canvas, double x, double y, double radius, enum role role) {
    cairo_arc(canvas, x, y, radius, 0, 2 * M_PI);
    canvas_colour(canvas, role_styles[role].colour, 1);
    cairo_fill_preserve(canvas);
    canvas_colour(canvas, 0xffffff, 0.9);
    cairo_set_line_width(canvas, radius / 3.5);
    cairo_stroke(canvas);
}

static void draw_ring(cairo_t *canvas, double x, double y, double radius) {
    cairo_arc(canvas, x, y, radius, 0, 2 * M_PI);
    canvas_colour(canvas, CANVAS_INK, 1);
    cairo_set_line_width(canvas, radius / 4);
    cairo_stroke(canvas);
}

static void draw_view(cairo_t *canvas, const struct scene *scene, const struct transform *camera) {
    int width = OVERSAMPLING * WIDTH, height = OVERSAMPLING * VIEW_HEIGHT;
    uint32_t *pixels = must(calloc((size_t)width * height, sizeof *pixels));
    bool *behind = must(calloc(scene->samples.count + 1, sizeof *behind));
    render(scene, camera, width, height, pixels, behind);
    cairo_surface_t *image = cairo_image_surface_create_for_data((unsigned char *)pixels, CAIRO_FORMAT_RGB24,
                                                                 width, height, 4 * width);
    cairo_save(canvas);
    cairo_translate(canvas, 0, BAR);
    cairo_scale(canvas, 1.0 / OVERSAMPLING, 1.0 / OVERSAMPLING);
    cairo_rectangle(canvas, 0, 0, width, height);
    cairo_clip(canvas);
    cairo_set_source_surface(canvas, image, 0, 0);
    cairo_paint(canvas);
    double at[3], radius = OVERSAMPLING * (scene->samples.count > 400 ? 2.4 : 4);
    for (enum role role = ROLE_FREE; role <= ROLE_INSIDE; role++)
        for (size_t s = 0; s < scene->samples.count; s++) {
            transform_point(camera, scene->samples.at[s].point, at);
            if (scene->samples.at[s].role == role)
                draw_dot(canvas, at[0], at[1], behind[s] && role != ROLE_INSIDE ? radius * 0.6 : radius,
                         role);
        }
    transform_point(camera, scene->point, at);
    if (scene->has_point) draw_ring(canvas, at[0], at[1], OVERSAMPLING * 8);
    cairo_restore(canvas);
    cairo_surface_destroy(image);
    free(pixels);
    free(behind);
}

static void draw_title(cairo_t *canvas, json_t *verdict) {
    const char *reason = json_string_value(json_object_get(verdict, "reason"));
    const char *cause = json_string_value(json_object_get(verdict, "object"));
    if (!cause) cause = json_string_value(json_object_get(verdict, "zone"));
    double x = 16 + canvas_text(canvas, 16, 27, 0, 19, role_styles[reason ? ROLE_INSIDE : ROLE_FREE].colour,
                                "%s", reason ? "refused: " : "ok");
    if (reason) x += canvas_text(canvas, x, 27, 0, 19, CANVAS_INK, "%s", reason);
    if (cause) x += canvas_text(canvas, x, 27, 0, 19, CANVAS_INK, ", because of %s", cause);
    json_t *piece = json_object_get(verdict, "piece");
    if (piece) canvas_text(canvas, x, 27, 0, 19, CANVAS_INK, " (piece %lld)", json_integer_value(piece));
}

static void draw_legend(cairo_t *canvas, const struct scene *scene) {
    size_t counts[ROLE_COUNT] = {};
    for (size_t i = 0; i < scene->figures.count; i++) counts[scene->figures.at[i].role]++;
    for (size_t i = 0; i < scene->samples.count; i++) counts[scene->samples.at[i].role]++;
    double x = 16, y = HEIGHT - BAR / 2.0;
    for (enum role role = 0; role < ROLE_FREE; role++) {
        if (!counts[role]) continue;
        cairo_rectangle(canvas, x, y - 7, 14, 14);
        canvas_colour(canvas, role_styles[role].colour, role >= ROLE_PLANE ? 0.6 : 1);
        cairo_fill(canvas);
        x += 34 + canvas_text(canvas, x + 19, y + 5, 0, 13, CANVAS_INK, "%s", role_styles[role].name);
    }
    if (scene->has_point) {
        draw_ring(canvas, x + 7, y, 6);
        x += 34 + canvas_text(canvas, x + 19, y + 5, 0, 13, CANVAS_INK, "point");
    }
    if (scene->samples.count) x += 16 + canvas_text(canvas, x + 10, y + 5, 0, 13, CANVAS_INK, "samples:");
    for (enum role role = ROLE_FREE; scene->samples.count && role <= ROLE_INSIDE; role++) {
        draw_dot(canvas, x + 7, y, 5, role);
        x += 26 + canvas_text(canvas, x + 16, y + 5, 0, 13, CANVAS_INK, "%zu %s", counts[role],
                              role_styles[role].name);
    }
}

static void draw_axes(cairo_t *canvas, const struct transform *camera) {
    double x = WIDTH - 44, y = HEIGHT - BAR - 40, unit = 24 / sqrt(dot3(camera->rows[0], camera->rows[0]));
    for (int axis = 0; axis < 3; axis++) {
        double right = camera->rows[0][axis] * unit, down = camera->rows[1][axis] * unit;
        canvas_text(canvas, x + 1.35 * right, y + 1.35 * down + 4, 0.5, 12, CANVAS_INK, "%c", 'x' + axis);
        cairo_move_to(canvas, x, y);
        cairo_rel_line_to(canvas, right, down);
        cairo_set_line_width(canvas, 1.2);
        cairo_stroke(canvas);
    }
}

bool png_write(const struct scene *scene, struct view view, json_t *verdict, const char *path) {
    cairo_t *canvas = canvas_create(WIDTH, HEIGHT);
    struct transform camera = aim_camera(scene, view);
    draw_view(canvas, scene, &camera);
    draw_title(canvas, verdict);
    draw_legend(canvas, scene);
    draw_axes(canvas, &camera);
    return canvas_finish(canvas, path);
}
