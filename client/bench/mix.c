#include <math.h>

#include "client/bench/workload.h"
#include "client/picture/model.h"

enum { KINDS = 4, PAGE_ITEMS = 10000, PAGES_MAX = 10, POINTS_MAX = 100000 };
static const enum method_id kinds[KINDS] = {METHOD_CHECK, METHOD_PLACE, METHOD_CONTAINS, METHOD_LOCATE};

struct piece {
    const char *mesh; /* nullptr for a unit box. */
    double centre[3], radius;
};

struct places {
    struct bounds *at;
    size_t count;
};

struct mix {
    const char *world;
    int up;
    double shares[KINDS]; /* Running sums. */
    size_t points;
    uint64_t random, placed;
    json_t *meshes; /* By name. */
    LIST(struct piece) pieces;
    struct places objects, zones;
    msgpack_sbuffer buffer;
};

/* From 0 to under 1, by splitmix64. */
static double draw(struct mix *mix) {
    uint64_t z = mix->random += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return (double)((z ^ z >> 31) >> 11) * 0x1p-53;
}

static bool read_shares(struct mix *mix, const char *text) {
    for (const char *at = text; *at; at += *at == ',') {
        struct name word = {at, strcspn(at, "=,")};
        char *end = (char *)at + word.size;
        double share = *end == '=' ? strtod(end + 1, &end) : 1;
        int kind = 0;
        while (kind < KINDS && !name_equal(word, method_table[kinds[kind]].name)) kind++;
        if (kind == KINDS || !(share >= 0 && share < 1e9) || (*end && *end != ',')) {
            mix->shares[KINDS - 1] = 0;
            break;
        }
        for (; kind < KINDS; kind++) mix->shares[kind] += share;
        at = end;
    }
    return mix->shares[KINDS - 1] > 0 ||
           !cli_fail("--mix takes shares such as check=70,place=10,contains=10,locate=10, not '%s'", text);
}

static struct bounds mesh_bounds(json_t *mesh) {
    struct bounds bounds = {{-0.5, -0.5, -0.5}, {0.5, 0.5, 0.5}};
    numbers_of(json_array_get(json_object_get(mesh, "bounds"), 0), 3, bounds.lo);
    numbers_of(json_array_get(json_object_get(mesh, "bounds"), 1), 3, bounds.hi);
    return bounds;
}

static void note_mesh(struct mix *mix, json_t *mesh) {
    json_object_set(mix->meshes, json_string_value(json_object_get(mesh, "name")), mesh);
}

static void note_object(struct mix *mix, json_t *object) {
    struct bounds bounds =
        mesh_bounds(json_object_get(mix->meshes, json_string_value(json_object_get(object, "mesh"))));
    double size[] = {1, 1, 1};
    numbers_of(json_object_get(object, "box"), 3, size);
    double radius = json_number_value(json_object_get(object, "sphere"));
    for (int i = 0; i < 3; i++) {
        bounds.lo[i] *= radius ? 2 * radius : size[i];
        bounds.hi[i] *= radius ? 2 * radius : size[i];
    }
    struct transform transform = transform_of(object);
    *LIST_ADD(mix->objects) = transform_bounds(&transform, bounds);
}

static void note_zone(struct mix *mix, json_t *zone) {
    struct bounds bounds = {{INFINITY, INFINITY}, {-INFINITY, -INFINITY}};
    json_t *ring, *corner;
    size_t r, c;
    json_array_foreach(json_object_get(zone, "rings"), r, ring) json_array_foreach(ring, c, corner) {
        for (int i = 0; i < 2; i++) {
            bounds.lo[i] = fmin(bounds.lo[i], json_number_value(json_array_get(corner, i)));
            bounds.hi[i] = fmax(bounds.hi[i], json_number_value(json_array_get(corner, i)));
        }
    }
    *LIST_ADD(mix->zones) = bounds;
}

static bool survey(struct mix *mix, struct cli *cli, const char *method,
                   void (*note)(struct mix *, json_t *)) {
    json_t *after = nullptr;
    for (int pages = 0; pages == 0 || (after && pages < PAGES_MAX); pages++) {
        json_t *page =
            cli_call(cli, method,
                     json_pack("{s:s, s:o*, s:i}", "world", mix->world, "after", after, "limit", PAGE_ITEMS));
        if (!page) return false;
        json_t *items = json_object_get(page, "items"), *next = json_object_get(page, "next");
        for (size_t i = 0; i < json_array_size(items); i++) note(mix, json_array_get(items, i));
        after = json_is_string(next) ? json_incref(next) : nullptr;
        json_decref(page);
    }
    json_decref(after);
    return true;
}

static void add_piece(struct mix *mix, const char *mesh) {
    struct piece piece = {.mesh = mesh};
    piece.radius = bounds_ball(mesh_bounds(json_object_get(mix->meshes, mesh)), piece.centre);
    *LIST_ADD(mix->pieces) = piece;
}

static int by_radius(const void *a, const void *b) {
    double difference = ((const struct piece *)a)->radius - ((const struct piece *)b)->radius;
    return (difference > 0) - (difference < 0);
}

/* Unless they are named, the pieces are the meshes that are not far larger than most. */
static bool choose_pieces(struct mix *mix, struct cli *cli) {
    const char *name;
    for (size_t i = 0; (name = cli_value_at(cli, "mesh", i)); i++) {
        if (!json_object_get(mix->meshes, name)) return !cli_fail("--mesh: the world has no mesh '%s'", name);
        add_piece(mix, name);
    }
    if (mix->pieces.count) return true;
    json_t *mesh;
    json_object_foreach(mix->meshes, name, mesh) {
        if (!json_object_get(mesh, "spacing")) add_piece(mix, name);
    }
    if (mix->pieces.count == 0) add_piece(mix, nullptr);
    qsort(mix->pieces.at, mix->pieces.count, sizeof(struct piece), by_radius);
    double limit = 3 * mix->pieces.at[(mix->pieces.count - 1) / 2].radius;
    while (mix->pieces.at[mix->pieces.count - 1].radius > limit) mix->pieces.count--;
    return true;
}

struct mix *mix_create(struct cli *cli, const char *world, int up) {
    struct mix *mix = must(calloc(1, sizeof *mix));
    *mix = (struct mix){.world = world, .up = up, .meshes = json_object()};
    double points = 1, seed = 1;
    const char *shares = cli_value(cli, "mix");
    bool made = read_shares(mix, shares ? shares : "check") &&
                cli_number(cli, "points", 1, POINTS_MAX, &points) &&
                cli_number(cli, "seed", 0, 0x1p53, &seed) && survey(mix, cli, "mesh.list", note_mesh) &&
                choose_pieces(mix, cli) && survey(mix, cli, "object.list", note_object) &&
                (mix->shares[3] == mix->shares[2] || survey(mix, cli, "zone.list", note_zone));
    if (!made) {
        mix_destroy(mix);
        return nullptr;
    }
    mix->points = (size_t)points;
    mix->random = (uint64_t)seed;
    struct bounds anywhere = {{-100, -100, -100}, {100, 100, 100}};
    if (mix->objects.count == 0) *LIST_ADD(mix->objects) = anywhere;
    if (mix->zones.count == 0) *LIST_ADD(mix->zones) = anywhere;
    return mix;
}

void mix_destroy(struct mix *mix) {
    if (!mix) return;
    json_decref(mix->meshes);
    free(mix->pieces.at);
    free(mix->objects.at);
    free(mix->zones.at);
    msgpack_sbuffer_destroy(&mix->buffer);
    free(mix);
}

static void draw_point(struct mix *mix, struct places places, double margin, double point[3]) {
    const struct bounds *bounds = &places.at[(size_t)(draw(mix) * places.count)];
    for (int i = 0; i < 3; i++)
        point[i] = bounds->lo[i] - margin + draw(mix) * (bounds->hi[i] - bounds->lo[i] + 2 * margin);
}

static void pack_text(msgpack_packer *packer, const char *text) {
    msgpack_pack_str_with_body(packer, text, strlen(text));
}

static void pack_numbers(msgpack_packer *packer, const double *numbers, int count) {
    msgpack_pack_array(packer, count);
    for (int i = 0; i < count; i++) msgpack_pack_double(packer, numbers[i]);
}

/* Upright and turned at random, with its centre at or beside an object. */
static void pack_piece(struct mix *mix, msgpack_packer *packer) {
    const struct piece *piece = &mix->pieces.at[(size_t)(draw(mix) * mix->pieces.count)];
    double position[3], rotation[4] = {};
    draw_point(mix, mix->objects, piece->radius, position);
    double s = rotation[mix->up] = 2 * draw(mix) - 1, c = rotation[3] = 1 - draw(mix);
    double cosine = (c * c - s * s) / (c * c + s * s), sine = 2 * s * c / (c * c + s * s);
    int a = (mix->up + 1) % 3, b = (mix->up + 2) % 3;
    position[mix->up] -= piece->centre[mix->up];
    position[a] -= cosine * piece->centre[a] - sine * piece->centre[b];
    position[b] -= sine * piece->centre[a] + cosine * piece->centre[b];
    pack_text(packer, piece->mesh ? "mesh" : "box");
    if (piece->mesh) pack_text(packer, piece->mesh);
    else pack_numbers(packer, (double[]){1, 1, 1}, 3);
    pack_text(packer, "position");
    pack_numbers(packer, position, 3);
    pack_text(packer, "rotation");
    pack_numbers(packer, rotation, 4);
}

struct request mix_next(struct mix *mix) {
    int kind = 0;
    for (double share = draw(mix) * mix->shares[KINDS - 1]; kind < KINDS - 1 && share >= mix->shares[kind];)
        kind++;
    enum method_id method = kinds[kind];
    msgpack_packer packer = {&mix->buffer, msgpack_sbuffer_write};
    msgpack_sbuffer_clear(&mix->buffer);
    msgpack_pack_map(&packer, method == METHOD_CHECK ? 4 : method == METHOD_PLACE ? 5 : 2);
    pack_text(&packer, "world");
    pack_text(&packer, mix->world);
    if (method == METHOD_PLACE) {
        pack_text(&packer, "id");
        msgpack_pack_uint64(&packer, UINT64_C(9000000000000000000) + mix->placed++); /* Past a game's own. */
    }
    if (method == METHOD_CHECK || method == METHOD_PLACE) {
        pack_piece(mix, &packer);
    } else {
        pack_text(&packer, "points");
        msgpack_pack_array(&packer, mix->points);
        for (size_t i = 0; i < mix->points; i++) {
            double point[3];
            draw_point(mix, method == METHOD_LOCATE ? mix->zones : mix->objects, 0, point);
            pack_numbers(&packer, point, method == METHOD_LOCATE ? 2 : 3);
        }
    }
    return (struct request){method, {mix->buffer.data, mix->buffer.size}};
}
