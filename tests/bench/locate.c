/* locate FOLDER              times `locate` on a folder of polygons, and checks its answers
 * locate --generate FOLDER   writes such a folder, in the format of tests/support/scene.h */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "tests/support/scene.h"

enum { PASSES = 3, POINTS_PER_REQUEST = 1000 };
enum { EXIT_WRONG = 1, EXIT_TROUBLE = 2 };

/* Reads the next line of expected.txt. */
static bool is_expected(FILE *expected, const struct list *found, size_t first, size_t end) {
    static char *line;
    static size_t room;
    if (getline(&line, &room, expected) < 0)
        errx(EXIT_TROUBLE, "expected.txt has fewer lines than there are points");
    size_t listed = 0, matched = 0;
    for (char *id = strtok(line, " \t\r\n"); id && strcmp(id, "-") != 0;
         id = strtok(nullptr, " \t\r\n"), listed++)
        for (size_t i = first; i < end; i++)
            matched += name_equal(((const struct zone *)found->at[i])->source.id, name_of(id));
    return matched == listed && listed == end - first;
}

/* Returns the number of wrong answers, if it has a file to check them against. */
static size_t locate_all(const struct scene *scene, FILE *expected) {
    struct arena scratch = {};
    size_t wrong = 0, ends[POINTS_PER_REQUEST];
    for (size_t first = 0; first < scene->point_count; first += POINTS_PER_REQUEST) {
        size_t left = scene->point_count - first,
               count = left < POINTS_PER_REQUEST ? left : POINTS_PER_REQUEST;
        struct list found = {};
        if (!zone_set_locate(&scene->world->zones, scene->probes + first, count, &scratch, &found, ends,
                             &(int64_t){INT64_MAX}))
            errx(EXIT_TROUBLE, "out of memory");
        for (size_t i = 0; expected && i < count; i++)
            wrong += !is_expected(expected, &found, i ? ends[i - 1] : 0, ends[i]);
        arena_reset(&scratch);
    }
    arena_deinit(&scratch);
    return wrong;
}

static int measure(const char *folder) {
    static struct scene scene;
    scene_read(&scene, folder, VARIANT_TIDY);
    double best_ns = INFINITY;
    for (int pass = 0; pass < PASSES; pass++) {
        double start = thread_cpu_ns();
        locate_all(&scene, nullptr);
        best_ns = least(best_ns, thread_cpu_ns() - start);
    }
    FILE *expected = open_in_folder(folder, "expected.txt", "r");
    size_t wrong = locate_all(&scene, expected);
    fclose(expected);

    printf("canplace locate n=%zu build_ms=%.2f ns_per_op=%.1f wrong=%zu rss_mb=%.1f\n", scene.point_count,
           scene.build_ns / 1e6, best_ns / (double)scene.point_count, wrong, peak_memory_mb());
    return wrong ? EXIT_WRONG : 0;
}

enum {
    PROVINCES = 60,
    PLOTS = 4000,
    POINTS = 50000,
    MAP_RADIUS = 4000,
    CORNERS_MAX = 4096,
    LAKE_CORNERS = 64
};

/* A ring that every ray from its centre crosses once, between 0.3 and 1 of `radius` away. */
static void make_coast(struct random *random, struct vec2 centre, double radius, uint32_t size,
                       struct vec2 *corners) {
    double phases[10];
    for (int wave = 0; wave < 10; wave++) phases[wave] = random_between(random, 0, 2 * M_PI);
    for (uint32_t i = 0; i < size; i++) {
        double angle = 2 * M_PI * i / size, reach = 0.65;
        for (int wave = 0; wave < 10; wave++)
            reach += 0.14 * pow(0.6, wave) * sin(angle * (2 << wave) + phases[wave]);
        corners[i] = vec2(centre.x + radius * reach * cos(angle), centre.y + radius * reach * sin(angle));
    }
}

static struct vec2 random_place(struct random *random) {
    double x = random_between(random, -MAP_RADIUS, MAP_RADIUS);
    return vec2(x, random_between(random, -MAP_RADIUS, MAP_RADIUS));
}

/* Writes a province with a lake, or a plot. The result has no index, so it answers by the plain loop. */
static struct rings *write_zone(FILE *file, struct random *random, int id) {
    static struct vec2 corners[CORNERS_MAX + LAKE_CORNERS];
    bool province = id < PROVINCES;
    struct vec2 centre = random_place(random);
    double radius = random_between(random, 1, 4) * (province ? 200 : 12);
    uint32_t sizes[] = {province ? (uint32_t)CORNERS_MAX >> random_below(random, 6)
                                 : 4 + random_below(random, 9),
                        LAKE_CORNERS};
    make_coast(random, centre, radius, sizes[0], corners);
    if (province) make_coast(random, centre, radius / 4, sizes[1], corners + sizes[0]);
    struct rings_source source = {corners, sizes, province ? 2 : 1};
    const struct vec2 *corner = corners;
    for (size_t ring = 0; ring < source.ring_count; ring++) {
        fprintf(file, "%d %zu %u", id, ring, sizes[ring]);
        for (uint32_t i = 0; i < sizes[ring]; i++, corner++)
            fprintf(file, " %.17g %.17g", corner->x, corner->y);
        fputc('\n', file);
    }
    struct rings *rings;
    struct error error;
    if (rings_create(&source, 1, &rings, &error) != STATUS_OK) errx(EXIT_TROUBLE, "%s", error.message);
    return rings;
}

static int generate(const char *folder) {
    if (mkdir(folder, 0777) != 0 && errno != EEXIST) err(EXIT_TROUBLE, "%s", folder);
    FILE *rings = open_in_folder(folder, "rings.txt", "w"),
         *points = open_in_folder(folder, "points.txt", "w");
    FILE *expected = open_in_folder(folder, "expected.txt", "w");
    static struct rings *zones[PROVINCES + PLOTS];
    static struct box2 bounds[PROVINCES + PLOTS];
    struct random random = {1};
    for (int id = 0; id < PROVINCES + PLOTS; id++)
        bounds[id] = rings_bounds(zones[id] = write_zone(rings, &random, id));
    for (int i = 0; i < POINTS; i++) {
        struct vec2 point = random_place(&random);
        fprintf(points, "%.17g %.17g\n", point.x, point.y);
        int holders = 0;
        for (int id = 0; id < PROVINCES + PLOTS; id++)
            if (box2_holds(bounds[id], point) && rings_side(zones[id], point) != SIDE_OUTSIDE)
                fprintf(expected, holders++ ? " %d" : "%d", id);
        fputs(holders ? "\n" : "-\n", expected);
    }
    for (int id = 0; id < PROVINCES + PLOTS; id++) rings_destroy(zones[id]);
    if (fclose(rings) != 0 || fclose(points) != 0 || fclose(expected) != 0) err(EXIT_TROUBLE, "%s", folder);
    return 0;
}

int main(int argc, char **argv) {
    if (argc == 3 && strcmp(argv[1], "--generate") == 0) return generate(argv[2]);
    if (argc == 2 && argv[1][0] != '-') return measure(argv[1]);
    errx(EXIT_TROUBLE, "usage: locate [--generate] FOLDER");
}
