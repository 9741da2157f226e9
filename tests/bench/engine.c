/* engine check|contains FOLDER [TOLERANCE]   times the engine alone on a scene, and checks its answers.
 * It prints one line, as the peers' drivers do: the best of three passes, in thread CPU time. */
#include <err.h>
#include <stdlib.h>

#include "tests/support/scene.h"

enum { PASSES = 3, POINTS_PER_REQUEST = 1000 };

static struct arena scratch;

static void run_checks(const struct scene *scene, double tolerance, bool *answers) {
    for (size_t i = 0; i < scene->check_count; i++)
        answers[i] = scene_check_blocked(scene->world, &scene->checks[i], tolerance, &scratch);
}

static void run_points(const struct scene *scene, bool *answers) {
    for (size_t first = 0; first < scene->point_count; first += POINTS_PER_REQUEST) {
        size_t count =
            scene->point_count - first < POINTS_PER_REQUEST ? scene->point_count - first : POINTS_PER_REQUEST;
        const struct object *holders[POINTS_PER_REQUEST];
        struct error error;
        must(query_contains(scene->world, &(struct filter){.mask = MASK_ALL}, scene->points + first, count,
                            &scratch, holders, &error),
             &error);
        arena_reset(&scratch);
        for (size_t i = 0; i < count; i++) answers[first + i] = holders[i];
    }
}

int main(int argc, char **argv) {
    bool checks = argc > 1 && strcmp(argv[1], "check") == 0;
    if (argc < 3 || argc > 4 || (!checks && strcmp(argv[1], "contains") != 0))
        errx(2, "usage: engine check|contains FOLDER [TOLERANCE]");
    static struct scene scene;
    scene_read(&scene, argv[2]);
    double tolerance = argc == 4 ? strtod(argv[3], NULL) : scene.world->tolerance, best_ns = INFINITY;
    size_t count = checks ? scene.check_count : scene.point_count, wrong[2] = {0};
    bool *answers = calloc(count + 1, sizeof *answers);
    if (!answers || !count) errx(2, "no queries in %s", argv[2]);
    const char *passes = getenv("BENCH_PASSES"); /* More, for a profiler. */
    for (long pass = passes ? strtol(passes, NULL, 10) : PASSES; pass > 0; pass--) {
        double start = thread_cpu_ns();
        if (checks) run_checks(&scene, tolerance, answers);
        else run_points(&scene, answers);
        best_ns = least(best_ns, thread_cpu_ns() - start);
    }
    for (size_t i = 0; i < count && tolerance == scene.world->tolerance; i++) {
        enum expected expected = checks ? scene.checks[i].expected : scene.points_expected[i];
        if (expected == EXPECT_UNKNOWN || answers[i] == (expected == EXPECT_YES)) continue;
        if (wrong[answers[i]]++ < 8) warnx("line %zu is wrong", i + 1);
    }
    printf("canplace %s n=%zu build_ms=%.2f ns_per_op=%.1f wrong_free=%zu wrong_blocked=%zu rss_mb=%.1f\n",
           argv[1], count, scene.build_ns / 1e6, best_ns / (double)count, wrong[false], wrong[true],
           peak_memory_mb());
    free(answers);
    return wrong[false] || wrong[true];
}
