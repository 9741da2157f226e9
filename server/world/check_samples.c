/* The sampled mode, and the sample points that `explain` shows. */
#include "server/shape/samples.h"
#include "server/world/check_parts.h"

/* More than a picture can show. Beyond it, `explain` gives an even share of the samples. */
enum { EXPLAINED_SAMPLES_MAX = 1 << 18 };

static struct samples samples_for(const struct run *run, const struct subject *subject) {
    return run->check->sampled ? samples_by_stride(&subject->solid, run->check->stride)
                               : samples_of_screen(&subject->solid);
}

/* The sampled mode must match clients that do the same, so it takes the plane exactly as given. */
static bool is_under(const struct run *run, struct vec3 point) {
    return run->check->has_plane && !(plane_height(run->check->plane, point) > 0);
}

static bool holds_sample(const struct run *run, const struct obstacle *obstacle, struct vec3 point) {
    return !(obstacle->plane && is_under(run, point)) && body_contains(obstacle->body, point);
}

bool obstacle_holds_a_sample(struct run *run, const struct subject *subject, const struct obstacle *obstacle,
                             struct vec3 *point) {
    struct samples samples = samples_for(run, subject);
    run->steps_left -= samples.count;
    for (uint32_t i = 0; i < samples.count && !run_is_spent(run); i++) {
        *point = samples_at(&samples, i);
        if (holds_sample(run, obstacle, *point)) return true;
    }
    return false;
}

static bool explain_subject(struct run *run, const struct subject *subject, uint32_t step) {
    struct explanation *explanation = &run->verdict->explanation;
    struct samples samples = samples_for(run, subject);
    size_t count;
    const struct obstacle *obstacles = gather_obstacles(run, subject, nullptr, &count);
    for (uint32_t i = 0; obstacles && i < samples.count && !run_is_spent(run); i += step) {
        struct sample *sample = &explanation->samples[explanation->sample_count++];
        sample->point = samples_at(&samples, i);
        sample->state = is_under(run, sample->point) ? SAMPLE_IGNORED : SAMPLE_FREE;
        run->steps_left -= (int64_t)count;
        for (size_t k = 0; k < count && sample->state != SAMPLE_INSIDE; k++)
            if (holds_sample(run, &obstacles[k], sample->point)) sample->state = SAMPLE_INSIDE;
    }
    return obstacles;
}

bool explain_samples(struct run *run) {
    size_t total = 0, piece_count = run->check->piece_count;
    for (size_t i = 0; i < piece_count; i++) total += samples_for(run, &run->subjects[i]).count;
    uint32_t step = total / EXPLAINED_SAMPLES_MAX + 1;
    run->verdict->explanation.samples = ARENA_NEW(run->scratch, struct sample, total / step + piece_count);
    bool done = run->verdict->explanation.samples;
    for (size_t i = 0; done && i < piece_count; i++) done = explain_subject(run, &run->subjects[i], step);
    return done;
}
