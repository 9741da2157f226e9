/* engine check|contains|raycast FOLDER [doubled|open|scaled|coarse]
 * Times the engine alone on a scene, or on an untidy variant of it, and checks the answers that are known. It
 * prints one line, as the peers' drivers do: the best of three passes, in thread CPU time. */
#include <err.h>
#include <stdlib.h>

#include "tests/support/scene.h"

enum { PASSES = 3, POINTS_PER_REQUEST = 1000 };
enum job { JOB_CHECK, JOB_CONTAINS, JOB_RAYCAST, JOB_COUNT };

static struct arena scratch;
static struct error error;
static const struct filter everything = {.mask = MASK_ALL};

static void run_checks(const struct scene *scene, bool *answers) {
    for (size_t i = 0; i < scene->check_count; i++)
        answers[i] = scene_check_blocked(scene->world, &scene->checks[i], &scratch);
}

static void run_points(const struct scene *scene, bool *answers) {
    for (size_t first = 0; first < scene->point_count; first += POINTS_PER_REQUEST) {
        size_t count =
            scene->point_count - first < POINTS_PER_REQUEST ? scene->point_count - first : POINTS_PER_REQUEST;
        const struct object *holders[POINTS_PER_REQUEST];
        must(query_contains(scene->world, &everything, scene->points + first, count, holders, &error),
             &error);
        for (size_t i = 0; i < count; i++) answers[first + i] = holders[i];
    }
}

/* From each point, 20 m towards the next. */
static void run_rays(const struct scene *scene, bool *answers) {
    for (size_t i = 0; i < scene->point_count; i++) {
        struct vec3 from = scene->points[i],
                    way = vec3_unit(vec3_sub(scene->points[(i + 1) % scene->point_count], from));
        struct ray_hit hit;
        must(query_raycast(scene->world, &everything, from, vec3_step(from, way, 20), &hit, &error), &error);
        answers[i] = hit.object;
    }
}

static int find_word(const char *word, const char *const *words, int count) {
    for (int i = 0; word && i < count; i++)
        if (strcmp(word, words[i]) == 0) return i;
    errx(2, "usage: engine check|contains|raycast FOLDER [doubled|open|scaled|coarse]");
}

int main(int argc, char **argv) {
    static const char *const jobs[] = {"check", "contains", "raycast"}, *const variants[] = {
                                                                            "tidy", "doubled", "open",
                                                                            "scaled", "coarse"};
    static void (*const runs[])(const struct scene *, bool *) = {run_checks, run_points, run_rays};
    enum job job = find_word(argc > 2 ? argv[1] : nullptr, jobs, JOB_COUNT);
    static struct scene scene;
    scene_read(&scene, argv[2], argc > 3 ? find_word(argv[3], variants, VARIANT_COUNT) : VARIANT_TIDY);
    size_t count = job == JOB_CHECK ? scene.check_count : scene.point_count, wrong[2] = {}, hits = 0;
    bool *answers = calloc(count + 1, sizeof *answers);
    if (!answers || !count) errx(2, "no queries in %s", argv[2]);
    double best_ns = INFINITY;
    const char *passes = getenv("BENCH_PASSES"); /* More, for a profiler. */
    for (long pass = passes ? strtol(passes, nullptr, 10) : PASSES; pass > 0; pass--) {
        double start = thread_cpu_ns();
        runs[job](&scene, answers);
        best_ns = least(best_ns, thread_cpu_ns() - start);
    }
    bool judged = job != JOB_RAYCAST && scene.variant <= VARIANT_DOUBLED;
    for (size_t i = 0; i < count; i++) {
        hits += answers[i];
        enum expected expected = job == JOB_CHECK ? scene.checks[i].expected : scene.points_expected[i];
        if (!judged || expected == EXPECT_UNKNOWN || answers[i] == (expected == EXPECT_YES)) continue;
        if (wrong[answers[i]]++ < 8) warnx("line %zu is wrong", i + 1);
    }
    printf("canplace %s n=%zu build_ms=%.2f ns_per_op=%.1f hits=%zu", argv[1], count, scene.build_ns / 1e6,
           best_ns / (double)count, hits);
    if (judged) printf(" wrong_free=%zu wrong_blocked=%zu", wrong[false], wrong[true]);
    printf(" rss_mb=%.1f\n", peak_memory_mb());
    free(answers);
    return wrong[false] || wrong[true];
}
