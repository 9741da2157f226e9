/* generate islands|clutter|bases FOLDER   writes a benchmark scene, in the format of tests/support/scene.h.
 * Nothing certifies its answers, so it leaves them open. */
#include <err.h>
#include <errno.h>
#include <sys/stat.h>

#include "tests/support/scene.h"
#include "tests/support/soup.h"

enum { CHECK_COUNT = 12000, POINT_COUNT = 50000, PROP_KINDS = 8, KIT_KINDS = 5, ISLAND_KINDS = 3 };

struct writer {
    const char *folder;
    FILE *objects, *checks, *points;
    struct random random;
    unsigned object_count;
};

struct placement {
    struct vec3 position;
    double rotation[4];
};

static void write_mesh(const struct writer *writer, const char *family, int kind, const struct soup *soup) {
    char name[64];
    snprintf(name, sizeof name, "meshes/%s%d.obj", family, kind);
    FILE *file = open_in_folder(writer->folder, name, "w");
    struct mesh *mesh = soup_mesh(soup);
    struct mesh_surface surface = mesh_surface(mesh);
    for (uint32_t i = 0; i < surface.vertex_count; i++) {
        struct vec3 vertex = vec3_add(vec3_of_floats(surface.vertices[i]), surface.origin);
        fprintf(file, "v %.9g %.9g %.9g\n", vertex.x, vertex.y, vertex.z);
    }
    for (uint32_t i = 0; i < surface.triangle_count; i++)
        fprintf(file, "f %u %u %u\n", surface.triangles[i][0] + 1, surface.triangles[i][1] + 1,
                surface.triangles[i][2] + 1);
    mesh_destroy(mesh);
    if (fclose(file)) err(2, "%s", name);
}

static void write_placement(FILE *file, const char *family, uint32_t kind, struct placement at) {
    fprintf(file, "%s%u", family, kind);
    for (int i = 0; i < 7; i++)
        fprintf(file, " %.9g", (float)(i < 3 ? at.position.at[i] : at.rotation[i - 3]));
}

static void add_object(struct writer *writer, const char *family, uint32_t kind, struct placement at) {
    fprintf(writer->objects, "%u ", ++writer->object_count);
    write_placement(writer->objects, family, kind, at);
    fputc('\n', writer->objects);
}

static const struct plane no_plane = {.offset = 1};

static void add_check(struct writer *writer, const char *family, uint32_t kind, struct placement at,
                      struct plane plane) {
    write_placement(writer->checks, family, kind, at);
    fprintf(writer->checks, " %.9g %.9g %.9g %.9g -\n", plane.normal.x, plane.normal.y, plane.normal.z,
            plane.offset);
}

static void add_point(struct writer *writer, struct vec3 point) {
    fprintf(writer->points, "%.9g %.9g %.9g -\n", point.x, point.y, point.z);
}

static struct placement upright(struct vec3 position, double angle) {
    return (struct placement){position, {0, sin(angle / 2), 0, cos(angle / 2)}};
}

static struct placement tumbled(struct writer *writer, struct vec3 position) {
    struct placement at = {.position = position};
    random_rotation(&writer->random, at.rotation);
    return at;
}

static void add_table(struct soup *soup, int slats) {
    for (int i = 0; i < slats; i++)
        soup_box(soup, vec3(-1.5 + 3.0 * i / slats, 1, -1), vec3(-1.55 + 3.0 * (i + 1) / slats, 1.15, 1), 1);
    for (int leg = 0; leg < 4; leg++) {
        size_t first = soup->count;
        soup_cylinder(soup, 0.1, 0.14, 2.1, 12);
        soup_shift(soup, first, vec3(leg % 2 ? 1.3 : -1.3, -1, leg < 2 ? 0.8 : -0.8));
    }
}

/* About three metres across, from a hundred triangles to twelve thousand. */
static void write_props(struct writer *writer) {
    for (int kind = 0; kind < PROP_KINDS; kind++) {
        struct soup soup = {};
        if (kind < 2) add_table(&soup, 3 + 12 * kind);
        else if (kind == 2) soup_torus(&soup, 1.2, 0.3, 24);
        else soup_blob(&soup, vec3(1.4, 1.1, 0.5 + 0.1 * kind), 0.9, 3 + 7 * (kind - 3), &writer->random);
        write_mesh(writer, "prop", kind, &soup);
        soup_free(&soup);
    }
}

static struct triangle gentle_triangle(struct writer *writer, const struct soup *island) {
    for (;;) {
        const struct triangle *triangle = &island->triangles[random_below(&writer->random, island->count)];
        if (triangle_unit_normal(triangle).y > 0.7) return *triangle;
    }
}

static struct vec3 island_position(uint32_t number) {
    uint32_t row = number / 5;
    return vec3(number % 5 * 130.0, number % 3 * 10.0, row * 130.0);
}

/* Props dipped into floating islands, with a plane just above the ground; some are buried in the rock. */
static void write_islands(struct writer *writer) {
    enum { ISLAND_COUNT = 25, PROPS_EACH = 80 };
    struct random *random = &writer->random;
    struct soup islands[ISLAND_KINDS] = {};
    write_props(writer);
    for (int kind = 0; kind < ISLAND_KINDS; kind++) {
        soup_blob(&islands[kind], vec3(42, 20, 40), 0.4, 32 + 16 * kind, random);
        write_mesh(writer, "island", kind, &islands[kind]);
    }
    for (uint32_t i = 0; i < ISLAND_COUNT; i++)
        add_object(writer, "island", i % ISLAND_KINDS, upright(island_position(i), 0));
    for (int i = 0; i < ISLAND_COUNT * PROPS_EACH + CHECK_COUNT; i++) {
        uint32_t island = random_below(random, ISLAND_COUNT), kind = random_below(random, PROP_KINDS);
        struct triangle ground = gentle_triangle(writer, &islands[island % ISLAND_KINDS]);
        struct vec3 foot = vec3_add(triangle_centre(&ground), island_position(island));
        bool buried = i % 12 == 0;
        struct placement at =
            upright(vec3_step(foot, vec3_axis(AXIS_Y), buried ? -6 : 0.7), random_between(random, 0, 7));
        if (i < ISLAND_COUNT * PROPS_EACH) add_object(writer, "prop", kind, at);
        else
            add_check(writer, "prop", kind, at,
                      buried ? no_plane
                             : plane_raised(plane_through(foot, triangle_unit_normal(&ground)), 0.15));
    }
    for (int i = 0; i < POINT_COUNT; i++)
        add_point(writer, vec3_add(island_position(random_below(random, ISLAND_COUNT)),
                                   vec3_mul(random_vec3(random, 1), vec3(45, 24, 45))));
    for (int kind = 0; kind < ISLAND_KINDS; kind++) soup_free(&islands[kind]);
}

/* Concave props, tumbled among others. */
static void write_clutter(struct writer *writer) {
    enum { OBJECT_COUNT = 15000 };
    static struct vec3 places[OBJECT_COUNT];
    struct random *random = &writer->random;
    write_props(writer);
    for (int i = 0; i < OBJECT_COUNT + CHECK_COUNT; i++) {
        struct placement at = tumbled(writer, vec3_mul(random_vec3(random, 1), vec3(130, 12, 130)));
        if (i < OBJECT_COUNT)
            places[i] = at.position, add_object(writer, "prop", random_below(random, PROP_KINDS), at);
        else add_check(writer, "prop", random_below(random, PROP_KINDS), at, no_plane);
    }
    for (int i = 0; i < POINT_COUNT; i++) {
        struct vec3 place = places[random_below(random, OBJECT_COUNT)];
        add_point(writer, vec3_add(place, random_vec3(random, 1.2)));
    }
}

/* Each fills part of a cell of 4 m: a floor, a wall, a doorway, stairs and a pillar. */
static void write_kit(struct writer *writer) {
    struct soup kit[KIT_KINDS] = {};
    soup_box(&kit[0], vec3(-2, 0, -2), vec3(2, 0.25, 2), 1);
    soup_box(&kit[1], vec3(-1.75, 0.25, 1.75), vec3(2, 4, 2), 3);
    soup_box(&kit[2], vec3(-1.75, 0.25, 1.75), vec3(-0.6, 4, 2), 2);
    soup_box(&kit[2], vec3(0.6, 0.25, 1.75), vec3(2, 4, 2), 2);
    soup_box(&kit[2], vec3(-0.6, 2.5, 1.75), vec3(0.6, 4, 2), 1);
    for (int step = 0; step < 14; step++)
        soup_box(&kit[3], vec3(-1.75, 0.25, -1.75 + step / 4.0),
                 vec3(1.75, 0.5 + step / 4.0, -1.5 + step / 4.0), 1);
    soup_cylinder(&kit[4], 0.3, 0.3, 3.75, 32);
    soup_shift(&kit[4], 0, vec3(0, 0.25, 0));
    for (int kind = 0; kind < KIT_KINDS; kind++)
        write_mesh(writer, "kit", kind, &kit[kind]), soup_free(&kit[kind]);
}

enum { BASE_COUNT = 250, BASE_SIDE = 5, BASE_FLOORS = 2, BASE_CELLS = BASE_SIDE * BASE_SIDE * BASE_FLOORS };

static struct placement in_base(uint32_t base, uint32_t cell, uint32_t quarter_turns) {
    struct random site = {base};
    struct vec3 corner = vec3_mul(random_vec3(&site, 1), vec3(2000, 40, 2000));
    double angle = random_between(&site, 0, 7);
    uint32_t column = cell % BASE_SIDE, row = cell / BASE_SIDE % BASE_SIDE,
             floor = cell / (BASE_SIDE * BASE_SIDE);
    struct vec3 offset =
        vec3(column * cos(angle) + row * sin(angle), floor, row * cos(angle) - column * sin(angle));
    return upright(vec3_step(corner, offset, 4), angle + quarter_turns * M_PI_2);
}

/* Kit pieces snapped flush into bases, up to 2 km out. A quarter of the checks are a little off their snap
 * point. */
static void write_bases(struct writer *writer) {
    struct random *random = &writer->random;
    write_kit(writer);
    for (uint32_t i = 0; i < BASE_COUNT * BASE_CELLS; i++) {
        add_object(writer, "kit", 0, in_base(i / BASE_CELLS, i % BASE_CELLS, 0));
        for (uint32_t side = 0; side < 2; side++)
            if (random_below(random, 4))
                add_object(writer, "kit", 1 + random_below(random, 2),
                           in_base(i / BASE_CELLS, i % BASE_CELLS, side));
        if (random_below(random, 2))
            add_object(writer, "kit", 3 + random_below(random, 2),
                       in_base(i / BASE_CELLS, i % BASE_CELLS, 0));
    }
    for (int i = 0; i < CHECK_COUNT + POINT_COUNT; i++) {
        uint32_t base = random_below(random, BASE_COUNT),
                 cell = random_below(random, BASE_CELLS + BASE_SIDE * BASE_SIDE * (i < CHECK_COUNT));
        struct placement at = in_base(base, cell, i % 2 ? random_below(random, 2) : 0);
        if (i % 4 == 0) at.position = vec3_add(at.position, random_vec3(random, 0.2));
        if (i < CHECK_COUNT) add_check(writer, "kit", random_below(random, KIT_KINDS), at, no_plane);
        else add_point(writer, vec3_add(at.position, vec3_mul(random_vec3(random, 1), vec3(2, 0.6, 2))));
    }
}

int main(int argc, char **argv) {
    void (*write)(struct writer *) = argc != 3                         ? nullptr
                                     : strcmp(argv[1], "islands") == 0 ? write_islands
                                     : strcmp(argv[1], "clutter") == 0 ? write_clutter
                                     : strcmp(argv[1], "bases") == 0   ? write_bases
                                                                       : nullptr;
    if (!write) errx(2, "usage: generate islands|clutter|bases FOLDER");
    char meshes[4096];
    snprintf(meshes, sizeof meshes, "%s/meshes", argv[2]);
    if ((mkdir(argv[2], 0777) && errno != EEXIST) || (mkdir(meshes, 0777) && errno != EEXIST))
        err(2, "%s", meshes);
    struct writer writer = {argv[2],
                            open_in_folder(argv[2], "objects.txt", "w"),
                            open_in_folder(argv[2], "checks.txt", "w"),
                            open_in_folder(argv[2], "points.txt", "w"),
                            {1},
                            0};
    write(&writer);
    if (fclose(writer.objects) | fclose(writer.checks) | fclose(writer.points)) err(2, "%s", argv[2]);
    return 0;
}
