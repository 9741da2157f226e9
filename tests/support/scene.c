#include "tests/support/scene.h"

#include <err.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { WORD_MAX = 128 };

FILE *open_in_folder(const char *folder, const char *name, const char *mode) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, mode);
    if (!file) err(2, "%s", path);
    return file;
}

double thread_cpu_ns() {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

double peak_memory_mb() {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (double)usage.ru_maxrss / 1024;
}

void must(enum status status, const struct error *error) {
    if (status != STATUS_OK) errx(2, "%s", error->message);
}

/* Room for one more item after `count` of them, in an array that only this function has sized. */
static void *extended(void *array, size_t count, size_t item_size) {
    if (count & (count - 1)) return array;
    void *larger = realloc(array, (2 * count + 1) * item_size);
    if (!larger) errx(2, "out of memory");
    return larger;
}

static bool read_word(FILE *file, char word[WORD_MAX]) { return fscanf(file, "%127s", word) == 1; }

static void read_numbers(FILE *file, double *numbers, int count) {
    for (int i = 0; i < count; i++)
        if (fscanf(file, "%lf", &numbers[i]) != 1)
            errx(2, "a number is missing at byte %ld of a scene's file", ftell(file));
}

static enum expected read_expected(FILE *file, const char *no, const char *yes) {
    char word[WORD_MAX] = "";
    if (!read_word(file, word) || (strcmp(word, no) != 0 && strcmp(word, yes) != 0 && strcmp(word, "-") != 0))
        errx(2, "'%s' stands where %s, %s or - should", word, no, yes);
    return word[0] == '-' ? EXPECT_UNKNOWN : strcmp(word, yes) == 0;
}

/* Leaves out the triangles in the lowest tenth, as artists do with what is never seen. Returns how many stay.
 */
static size_t drop_bottom(const struct vec3 *vertices, uint32_t (*triangles)[3], size_t count) {
    struct box box = box_empty();
    for (size_t i = 0; i < 3 * count; i++) box = box_with(box, vertices[triangles[i / 3][i % 3]]);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        double top = greatest(greatest(vertices[triangles[i][0]].y, vertices[triangles[i][1]].y),
                              vertices[triangles[i][2]].y);
        if (top >= box.lo.y + box_size(box).y / 10)
            memmove(triangles[kept++], triangles[i], sizeof *triangles);
    }
    return kept;
}

static void read_mesh(struct scene *scene, const char *folder, const char *name) {
    char path[2 * WORD_MAX], word[WORD_MAX];
    snprintf(path, sizeof path, "meshes/%s.obj", name);
    FILE *file = open_in_folder(folder, path, "r");
    struct mesh_upload upload = {.solid = true};
    struct vec3 *vertices = nullptr;
    uint32_t (*triangles)[3] = nullptr;
    while (read_word(file, word)) {
        struct vec3 numbers;
        read_numbers(file, numbers.at, 3);
        if (word[0] == 'v') {
            vertices = extended(vertices, upload.vertex_count, sizeof *vertices);
            vertices[upload.vertex_count++] = vec3((float)numbers.x, (float)numbers.y, (float)numbers.z);
            continue;
        }
        triangles = extended(triangles, upload.triangle_count++, sizeof *triangles);
        for (int i = 0; i < 3; i++) triangles[upload.triangle_count - 1][i] = (uint32_t)numbers.at[i] - 1;
    }
    fclose(file);
    if (!vertices || !triangles) errx(2, "%s has no triangles", path);
    for (size_t i = 0, count = upload.triangle_count; scene->variant == VARIANT_DOUBLED && i < count; i++) {
        triangles = extended(triangles, upload.triangle_count++, sizeof *triangles);
        for (int k = 0; k < 3; k++) triangles[count + i][k] = triangles[i][2 - k];
    }
    if (scene->variant == VARIANT_OPEN)
        upload.triangle_count = drop_bottom(vertices, triangles, upload.triangle_count);
    upload.vertices = vertices;
    upload.triangles = (const uint32_t (*)[3])triangles;
    struct error error;
    scene->build_ns -= thread_cpu_ns();
    must(world_put_mesh(scene->world, name_of(name), &upload, &error), &error);
    scene->build_ns += thread_cpu_ns();
    free(vertices);
    free(triangles);
}

/* Reads a pose, after the name of its mesh. */
static const struct model *read_placement(struct scene *scene, const char *folder, FILE *file,
                                          const char *name, struct shape *shape, struct pose *pose) {
    if (!world_find_model(scene->world, name_of(name))) read_mesh(scene, folder, name);
    const struct model *model = world_find_model(scene->world, name_of(name));
    model_shape(model, shape);
    *pose = (struct pose){.given = POSE_POSITION | POSE_ROTATION};
    read_numbers(file, pose->position.at, 3);
    read_numbers(file, pose->rotation, 4);
    if (scene->variant == VARIANT_SCALED) pose->given |= POSE_SCALE;
    for (int axis = 0; axis < 3; axis++) pose->scale.at[axis] = random_between(&scene->random, 0.8, 1.2);
    return model;
}

static void read_objects(struct scene *scene, const char *folder) {
    FILE *file = open_in_folder(folder, "objects.txt", "r");
    enum { GROUP_SIZE = 256 }; /* Timed together, since reading the clock takes as long as a put. */
    char ids[GROUP_SIZE][WORD_MAX], mesh[WORD_MAX];
    struct object_spec specs[GROUP_SIZE];
    for (size_t count = GROUP_SIZE; count == GROUP_SIZE;) {
        for (count = 0; count < GROUP_SIZE && read_word(file, ids[count]) && read_word(file, mesh); count++) {
            struct object_spec *spec = &specs[count];
            *spec = (struct object_spec){.id = name_of(ids[count])};
            spec->model = read_placement(scene, folder, file, mesh, &spec->shape, &spec->pose);
        }
        struct error error;
        scene->build_ns -= thread_cpu_ns();
        for (size_t i = 0; i < count; i++) must(world_put_object(scene->world, &specs[i], &error), &error);
        scene->build_ns += thread_cpu_ns();
    }
    fclose(file);
}

static void read_checks(struct scene *scene, const char *folder) {
    FILE *file = open_in_folder(folder, "checks.txt", "r");
    for (char mesh[WORD_MAX]; read_word(file, mesh);) {
        scene->checks = extended(scene->checks, scene->check_count, sizeof *scene->checks);
        struct scene_check *check = &scene->checks[scene->check_count++];
        check->mesh = read_placement(scene, folder, file, mesh, &check->shape, &check->pose)->name;
        read_numbers(file, check->plane.normal.at, 3);
        read_numbers(file, &check->plane.offset, 1);
        check->expected = read_expected(file, "free", "blocked");
    }
    fclose(file);
}

static void read_points(struct scene *scene, const char *folder) {
    FILE *file = open_in_folder(folder, "points.txt", "r");
    for (struct vec3 point; fscanf(file, "%lf", &point.x) == 1; scene->point_count++) {
        read_numbers(file, point.at + 1, 2);
        scene->points = extended(scene->points, scene->point_count, sizeof *scene->points);
        scene->points_expected =
            extended(scene->points_expected, scene->point_count, sizeof *scene->points_expected);
        scene->points[scene->point_count] = point;
        scene->points_expected[scene->point_count] = read_expected(file, "outside", "inside");
    }
    fclose(file);
}

static void put_zone(struct scene *scene, const char *id, struct rings_source rings) {
    struct zone *zone;
    struct error error;
    scene->build_ns -= thread_cpu_ns();
    must(zone_create(
             &(struct zone_source){.id = name_of(id), .min = -INFINITY, .max = INFINITY, .rings = rings},
             &zone, &error),
         &error);
    must(world_put_zone(scene->world, zone, 0, &error), &error);
    scene->build_ns += thread_cpu_ns();
    zone_destroy(zone);
}

static void read_zones(struct scene *scene, const char *folder) {
    FILE *file = open_in_folder(folder, "rings.txt", "r");
    struct vec2 *corners = nullptr;
    uint32_t *sizes = nullptr;
    char id[WORD_MAX], next[WORD_MAX];
    for (size_t corner_count = 0, ring_count = 0;;) {
        double header[2] = {}, corner[2];
        bool more = read_word(file, next);
        if (more) read_numbers(file, header, 2);
        if (header[0] == 0 && ring_count)
            put_zone(scene, id, (struct rings_source){corners, sizes, ring_count}),
                corner_count = ring_count = 0;
        if (!more) break;
        memcpy(id, next, sizeof id);
        sizes = extended(sizes, ring_count, sizeof *sizes);
        for (uint32_t left = sizes[ring_count++] = (uint32_t)header[1]; left; left--) {
            read_numbers(file, corner, 2);
            corners = extended(corners, corner_count, sizeof *corners);
            corners[corner_count++] = vec2(corner[0], corner[1]);
        }
    }
    free(corners);
    free(sizes);
    fclose(file);
}

static void read_probes(struct scene *scene, const char *folder) {
    FILE *file = open_in_folder(folder, "points.txt", "r");
    for (struct vec2 at; fscanf(file, "%lf", &at.x) == 1;) {
        read_numbers(file, &at.y, 1);
        scene->probes = extended(scene->probes, scene->point_count, sizeof *scene->probes);
        scene->probes[scene->point_count++] = (struct zone_probe){at, NAN};
    }
    fclose(file);
}

void scene_read(struct scene *scene, const char *folder, enum variant variant) {
    *scene = (struct scene){.variant = variant,
                            .world = world_create(name_of("scene"), AXIS_Y,
                                                  variant == VARIANT_COARSE ? 0.2 : WORLD_TOLERANCE_DEFAULT)};
    if (!scene->world) errx(2, "out of memory");
    char rings[4096];
    snprintf(rings, sizeof rings, "%s/rings.txt", folder);
    if (access(rings, F_OK) == 0) {
        read_zones(scene, folder);
        read_probes(scene, folder);
        return;
    }
    read_objects(scene, folder);
    read_checks(scene, folder);
    read_points(scene, folder);
}

bool scene_check_blocked(const struct world *world, const struct scene_check *check, struct arena *scratch) {
    struct piece piece = {.layer = 0};
    struct verdict verdict;
    struct error error;
    must(body_init(&piece.body, &check->shape, &check->pose, world->up, &error), &error);
    struct check request = {.pieces = &piece,
                            .piece_count = 1,
                            .filter.mask = MASK_ALL,
                            .tolerance = world->tolerance,
                            .has_plane = vec3_square(check->plane.normal) > 0,
                            .plane = check->plane,
                            .plane_mask = MASK_ALL};
    must(check_run(world, &request, scratch, &verdict, &error), &error);
    arena_reset(scratch);
    return verdict.reason != REASON_NONE;
}
