#include "client/bench/tally.h"

#include <math.h>

struct tally *tally_create() {
    struct tally *tally = must(calloc(1, sizeof *tally));
    if (!msgpack_zone_init(&tally->zone, MSGPACK_ZONE_CHUNK_SIZE)) must(nullptr);
    return tally;
}

void tally_destroy(struct tally *tally) {
    for (size_t i = 0; i < tally->verdicts.count; i++) free(tally->verdicts.at[i].name);
    for (size_t i = 0; i < tally->errors.count; i++) free(tally->errors.at[i].name);
    free(tally->verdicts.at);
    free(tally->errors.at);
    msgpack_zone_destroy(&tally->zone);
    free(tally);
}

static void count(struct counters *counters, struct name name) {
    size_t i = 0;
    while (i < counters->count &&
           !name_equal(name, (struct name){counters->at[i].name, counters->at[i].name_size}))
        i++;
    if (i == counters->count)
        *LIST_ADD(*counters) = (struct counter){must(strndup(name.text, name.size)), name.size, 0};
    counters->at[i].count++;
}

void tally_answer(struct tally *tally, enum method_id method, struct canplace_packed result,
                  uint64_t latency_ns) {
    tally->answered++;
    histogram_add(&tally->all, latency_ns, 1);
    histogram_add(&tally->methods[method], latency_ns, 1);
    if (method != METHOD_CHECK && method != METHOD_PLACE) return;
    msgpack_object map;
    msgpack_zone_clear(&tally->zone);
    if (msgpack_unpack(result.data, result.size, nullptr, &tally->zone, &map) != MSGPACK_UNPACK_SUCCESS)
        must(nullptr);
    struct name verdict = name_of("ok");
    for (const msgpack_object_kv *pair = map.via.map.ptr; pair < map.via.map.ptr + map.via.map.size; pair++)
        if (pair->key.type == MSGPACK_OBJECT_STR && pair->val.type == MSGPACK_OBJECT_STR &&
            name_equal((struct name){pair->key.via.str.ptr, pair->key.via.str.size}, name_of("reason")))
            verdict = (struct name){pair->val.via.str.ptr, pair->val.via.str.size};
    count(&tally->verdicts, verdict);
}

void tally_failure(struct tally *tally, enum canplace_status status, const char *message) {
    if (tally->failed++ == 0) snprintf(tally->first_error, sizeof tally->first_error, "%s", message);
    count(&tally->errors, name_of(canplace_status_name(status)));
}

static json_t *counters_json(struct counters counters) {
    json_t *json = json_object();
    for (size_t i = 0; i < counters.count; i++)
        json_object_set_new(json, counters.at[i].name, json_integer((json_int_t)counters.at[i].count));
    return json;
}

static void add_latency(json_t *rows, const char *method, const struct histogram *histogram) {
    static const struct {
        const char *name;
        double share;
    } columns[] = {{"p50_us", 0.5}, {"p90_us", 0.9}, {"p99_us", 0.99}, {"p99.9_us", 0.999}, {"max_us", 1}};
    if (histogram->count == 0) return;
    json_t *row = json_pack("{s:s, s:I}", "method", method, "requests", (json_int_t)histogram->count);
    for (size_t i = 0; i < sizeof columns / sizeof *columns; i++)
        json_object_set_new(row, columns[i].name,
                            json_real(round(10 * histogram_quantile_us(histogram, columns[i].share)) / 10));
    json_array_append_new(rows, row);
}

void tally_print(const struct tally *tally, const struct cli *cli) {
    json_t *latency = json_array();
    add_latency(latency, "all", &tally->all);
    for (int m = 0; m < METHOD_COUNT; m++)
        add_latency(latency, method_table[m].name.text, &tally->methods[m]);
    double requests = fmax(1, (double)(tally->answered + tally->failed));
    json_t *report =
        json_pack("{s:f, s:I, s:I, s:I, s:I, s:f, s:o, s:o, s:o*, s:o}", "seconds",
                  round(1000 * tally->seconds) / 1000, "answered", (json_int_t)tally->answered, "per_second",
                  (json_int_t)round((double)tally->answered / tally->seconds), "unsent",
                  (json_int_t)tally->unsent, "skipped", (json_int_t)tally->skipped,
                  "harness_cpu_us_per_request", round(1e8 * tally->cpu_seconds / requests) / 100, "verdicts",
                  counters_json(tally->verdicts), "errors", counters_json(tally->errors), "first_error",
                  tally->failed ? json_string(tally->first_error) : nullptr, "latency", latency);
    cli_print(cli, report);
    json_decref(report);
}
