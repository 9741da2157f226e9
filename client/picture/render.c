#include "client/picture/render.h"

#include <math.h>

/* Each role that has triangles is drawn into a layer of its own. */
enum { LAYERS = ROLE_ZONE + 1 };

struct fragment {
    float depth;
    uint8_t figure;   /* 0 where nothing is drawn; otherwise only tells neighbouring figures apart. */
    int8_t normal[3]; /* In the camera's frame, facing the viewer, of length 127. */
};

struct layers {
    int width, height;
    struct fragment *at[LAYERS];
    double up[3];                 /* In the camera's frame, as are the next. */
    double cut_depth, cut_height; /* What is both nearer and higher is cut away, to open up rooms. */
};

static void fill_triangle(const struct layers *layers, struct fragment *layer, const double *corners[3],
                          uint8_t figure) {
    const double *a = corners[0], *b = corners[1], *c = corners[2];
    double top = fmax(0, ceil(fmin(a[1], fmin(b[1], c[1])))),
           bottom = fmin(layers->height - 1, floor(fmax(a[1], fmax(b[1], c[1]))));
    double normal[3];
    cross3((double[]){b[0] - a[0], b[1] - a[1], b[2] - a[2]},
           (double[]){c[0] - a[0], c[1] - a[1], c[2] - a[2]}, normal);
    if (!(top <= bottom) || normal[2] == 0) return;
    struct fragment fragment = {.figure = figure};
    double scale = copysign(127 / sqrt(dot3(normal, normal)), -normal[2]);
    for (int i = 0; i < 3; i++) fragment.normal[i] = (int8_t)(normal[i] * scale);
    for (int y = (int)top; y <= (int)bottom; y++) {
        double left = INFINITY, right = -INFINITY;
        for (int e = 0; e < 3; e++) {
            const double *p = corners[e], *q = corners[(e + 1) % 3];
            if (p[1] == q[1] || (p[1] - y) * (q[1] - y) > 0) continue;
            double x = p[0] + (q[0] - p[0]) * (y - p[1]) / (q[1] - p[1]);
            left = x < left ? x : left;
            right = x > right ? x : right;
        }
        if (!(right >= 0 && left < layers->width)) continue;
        for (int x = (int)fmax(0, ceil(left)), last = (int)fmin(layers->width - 1, right); x <= last; x++) {
            fragment.depth = (float)(a[2] - (normal[0] * (x - a[0]) + normal[1] * (y - a[1])) / normal[2]);
            if (fragment.depth < layers->cut_depth &&
                dot3(layers->up, (double[]){x, y, fragment.depth}) > layers->cut_height)
                continue;
            struct fragment *old = &layer[y * layers->width + x];
            if (!old->figure || fragment.depth < old->depth) *old = fragment;
        }
    }
}

static void fill_figure(const struct layers *layers, const struct scene *scene,
                        const struct transform *camera, size_t index) {
    const struct figure *figure = &scene->figures.at[index];
    const struct model *model = &scene->models.at[figure->model];
    double (*projected)[3] = must(calloc(model->vertices.count + 1, sizeof *projected));
    for (size_t v = 0; v < model->vertices.count; v++) {
        double point[3];
        transform_vertex(&figure->transform, model->vertices.at[v], point);
        transform_point(camera, point, projected[v]);
    }
    for (size_t t = 0; t < model->triangles.count; t++) {
        const uint32_t *at = model->triangles.at[t].at;
        fill_triangle(layers, layers->at[figure->role],
                      (const double *[]){projected[at[0]], projected[at[1]], projected[at[2]]},
                      (uint8_t)(1 + index % 255));
    }
    free(projected);
}

/* An outline, a crease, or a step in depth that the surface's slant does not explain. */
static bool is_edge(const struct fragment *a, const struct fragment *b) {
    if (a->figure != b->figure) return true;
    int alike = a->normal[0] * b->normal[0] + a->normal[1] * b->normal[1] + a->normal[2] * b->normal[2];
    return alike < 0.8 * 127 * 127 || fabsf(a->depth - b->depth) * (float)abs(a->normal[2]) > 3 * 127;
}

static void blend_fragment(const struct layers *layers, enum role role, int x, int y, double opacity,
                           double colour[3]) {
    static const double light[] = {-0.45, -0.7, -0.55}, steep[] = {0.74, 0.7, 0.66};
    const struct fragment *here = &layers->at[role][y * layers->width + x];
    double normal[] = {here->normal[0] / 127.0, here->normal[1] / 127.0, here->normal[2] / 127.0};
    double shade = 0.72 + 0.33 * dot3(normal, light);
    bool edge = x > 0 && y > 0 && x + 1 < layers->width && y + 1 < layers->height &&
                (is_edge(here, here + 1) || is_edge(here, here + layers->width) || !here[-1].figure ||
                 !here[-layers->width].figure);
    if (edge) {
        shade *= role == ROLE_NEIGHBOUR ? 0.72 : 0.45;
        opacity = sqrt(opacity);
    }
    bool is_wall = role == ROLE_NEIGHBOUR && dot3(normal, layers->up) < 0.35; /* Tells walls from ground. */
    for (int i = 0; i < 3; i++)
        colour[i] += opacity * (fmin(1, shade * (is_wall ? steep[i] : role_channel(role, i))) - colour[i]);
}

/* From the farthest layer to the nearest. A solid is see-through where it hides a more important one. */
static uint32_t compose(const struct layers *layers, int x, int y) {
    static const double bias[LAYERS] = {
        [ROLE_BLOCKER] = 0.25, [ROLE_PIECE] = 0.5, [ROLE_PLANE] = 1, [ROLE_ZONE] = 1};
    double depths[LAYERS], colour[] = {1, 1, 1};
    for (int role = 0; role < LAYERS; role++) {
        const struct fragment *fragment = &layers->at[role][y * layers->width + x];
        depths[role] = fragment->figure ? fragment->depth - bias[role] : -INFINITY;
    }
    for (int hidden = -1;;) {
        int role = 0;
        for (int other = 1; other < LAYERS; other++)
            if (depths[other] > depths[role]) role = other;
        if (depths[role] == -INFINITY) break;
        depths[role] = -INFINITY;
        double opacity = role >= ROLE_PLANE ? role_styles[role].opacity
                         : hidden > role    ? (role == ROLE_NEIGHBOUR ? 0.5 : 0.65)
                         : role == ROLE_PIECE && hidden == ROLE_BLOCKER ? 0.9
                                                                        : 1;
        blend_fragment(layers, role, x, y, opacity, colour);
        if (role < ROLE_PLANE && role > hidden) hidden = role;
    }
    return (uint32_t)(colour[0] * 255) << 16 | (uint32_t)(colour[1] * 255) << 8 | (uint32_t)(colour[2] * 255);
}

void render(const struct scene *scene, const struct transform *camera, int width, int height,
            uint32_t *pixels, bool *behind) {
    struct layers layers = {.width = width, .height = height};
    double scale = sqrt(dot3(camera->rows[0], camera->rows[0])), piece[3];
    for (int r = 0; r < 3; r++) layers.up[r] = camera->rows[r][scene->up] / scale;
    transform_point(camera, scene->piece_centre, piece);
    layers.cut_depth = piece[2] - scale * fmax(scene->radius, scene->piece_radius);
    /* A floor exactly at the cut would come out in stripes, and one often runs through the centre. */
    layers.cut_height = dot3(layers.up, piece) + 0.137 * scale * scene->piece_radius;
    for (int role = 0; role < LAYERS; role++)
        layers.at[role] = must(calloc((size_t)width * height, sizeof(struct fragment)));
    for (size_t f = 0; f < scene->figures.count; f++) fill_figure(&layers, scene, camera, f);
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) pixels[y * width + x] = compose(&layers, x, y);
    for (size_t s = 0; s < scene->samples.count; s++) {
        double at[3];
        transform_point(camera, scene->samples.at[s].point, at);
        if (!(at[0] >= 0 && at[0] < width - 1 && at[1] >= 0 && at[1] < height - 1)) continue;
        const struct fragment *front = &layers.at[ROLE_PIECE][lround(at[1]) * width + lround(at[0])];
        behind[s] = front->figure && at[2] > front->depth + 10;
    }
    for (int role = 0; role < LAYERS; role++) free(layers.at[role]);
}
