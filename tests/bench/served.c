/* served check|contains|locate FOLDER   times a scene through a real daemon on one thread, with pipelined
 * requests over loopback. The figure is all of the daemon's CPU time, the system's share included: the best
 * of three passes. */
#include <err.h>

#include "tests/support/rig.h"
#include "tests/support/scene.h"

enum { PASSES = 3, POINTS_PER_REQUEST = 1000 };

static size_t pack_checks(const struct scene *scene, struct buffer *out) {
    for (const struct scene_check *check = scene->checks; check < scene->checks + scene->check_count;
         check++) {
        struct reply_map map = start_request(out, "check");
        reply_name(reply_key(map, "mesh"), check->mesh);
        reply_point(reply_key(map, "position"), check->pose.position);
        reply_numbers(reply_key(map, "rotation"), check->pose.rotation, 4);
        struct vec3 normal = check->plane.normal;
        if (vec3_square(normal) > 0)
            reply_numbers(reply_key(map, "plane"),
                          (double[]){normal.x, normal.y, normal.z, check->plane.offset}, 4);
    }
    return scene->check_count;
}

static size_t pack_points(const struct scene *scene, const char *method, struct buffer *out) {
    size_t requests = 0;
    for (size_t i = 0; i < scene->point_count; i++) {
        size_t left = scene->point_count - i;
        if (i % POINTS_PER_REQUEST == 0)
            requests++, reply_array(reply_key(start_request(out, method), "points"),
                                    left < POINTS_PER_REQUEST ? left : POINTS_PER_REQUEST);
        if (scene->probes) reply_numbers(out, (double[]){scene->probes[i].at.x, scene->probes[i].at.y}, 2);
        else reply_point(out, scene->points[i]);
    }
    return requests;
}

int main(int argc, char **argv) {
    if (argc != 3) errx(2, "usage: served check|contains|locate FOLDER");
    static struct scene scene;
    static struct rig rig;
    scene_read(&scene, argv[2], VARIANT_TIDY);
    daemon_start(&rig.daemon, "--memory", "--threads", "1", nullptr);
    rig.peer = peer_open(&rig.daemon);
    put_world(&rig, scene.world);
    double build_s = daemon_cpu_s(&rig), best_s = INFINITY;
    bool checks = strcmp(argv[1], "check") == 0;
    struct buffer requests = {};
    size_t request_count = checks ? pack_checks(&scene, &requests) : pack_points(&scene, argv[1], &requests);
    for (int pass = 0; pass < PASSES; pass++) {
        double start = daemon_cpu_s(&rig);
        pipeline(rig.peer, &requests, request_count);
        nanosleep(&(struct timespec){.tv_nsec = 20000000},
                  nullptr); /* Another process's clock moves when it sleeps. */
        best_s = least(best_s, daemon_cpu_s(&rig) - start);
    }
    size_t count = checks ? scene.check_count : scene.point_count;
    printf("canplace/TCP %s n=%zu build_ms=%.2f ns_per_op=%.1f\n", argv[1], count, build_s * 1e3,
           best_s * 1e9 / (double)count);
    buffer_deinit(&requests);
    peer_close(rig.peer);
    daemon_stop(&rig.daemon);
    return 0;
}
