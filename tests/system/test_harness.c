#include <stdio.h>

#include "client/bench/histogram.h"
#include "tests/support/shell.h"

static void expect_report(int status, const char *wanted, const char *command) {
    json_t *report = shell_json(status, command);
    assert_matches(report, "%s", wanted);
    json_decref(report);
}

static void quantiles_are_within_a_64th(void **) {
    static struct histogram histogram;
    for (uint64_t i = 1; i <= 100000; i++) histogram_add(&histogram, i * i, 1);
    for (int rank = 1; rank <= 100000; rank += 777) {
        double exact = (double)rank * rank / 1000,
               found = histogram_quantile_us(&histogram, (rank - 0.5) / 100000);
        assert_true(found >= exact && found <= exact * 65 / 64);
    }
}

static void a_mix_runs_in_a_copy_that_is_then_removed(void **) {
    shell(0, "", "canplace world.list >before");
    expect_report(0,
                  "{'answered': 600, 'latency': [{'requests': 600}, {'method': 'check'}, {'method': 'place'},"
                  "{'method': 'contains'}, {'method': 'locate'}]}",
                  "canplace bench --mix check=4,place,contains,locate --points 3 --requests 600 --json "
                  "--plot plot.png");
    shell(0, "*verdicts:*  ok: *", "canplace bench --duration 0.05 --connections 40 --depth 2 --mesh house");
    shell(2, "*--mix takes*", "canplace bench --mix check,plaice=3");
    shell(0, "PNG", "canplace world.list | cmp - before && head -c 4 plot.png | tail -c 3");
}

static void a_replay_cannot_reach_the_real_world(void **) {
    shell(
        0, "",
        "printf '%s\\r\\n' '[\"check\", {\"sphere\": 1}]' '' '[\"world.delete\", {\"world\": \"default\"}]'"
        " '[\"object.delete\", {\"id\": \"island\", \"world\": \"default\"}]' '[\"check\", {\"sphere\": 1}]'"
        " '[\"check\", {\"mesh\": \"castle\"}]' >lines");
    expect_report(
        2, "{'answered': 3, 'skipped': 1, 'verdicts': {'ok': 1, 'overlap': 1}, 'errors': {'not_found': 1}}",
        "canplace bench --replay lines --connections 1 --json");
    shell(0, "*", "canplace object.get island");

    msgpack_sbuffer stream = {};
    for (int i = 0; i < 3; i++)
        pack_request(&stream, i, "place", "{'id': %d, 'sphere': 1, 'position': [0, 9, 0]}", i);
    FILE *file = fopen("stream", "wb");
    assert_true(file && fwrite(stream.data, stream.size, 1, file) && fclose(file) == 0);
    msgpack_sbuffer_destroy(&stream);
    expect_report(0, "{'verdicts': {'ok': 1, 'overlap': 2}}", "canplace bench --replay stream --json");
    shell(2, "*no whole request at byte*", "head -c -1 stream | canplace bench --replay -");
    shell(2, "*line 2*", "printf '[\"info\"]\\n{}' | canplace bench --replay -");
}

/* No daemon keeps up with this rate, so what could not be sent must show in the latency. */
static void a_fixed_rate_counts_from_when_a_request_was_due(void **) {
    json_t *report =
        shell_json(0, "canplace bench --rate 1e8 --duration 0.1 --connections 1 --depth 1 --json");
    json_t *all = json_array_get(json_object_get(report, "latency"), 0);
    assert_matches(all, "{'requests': 10000000}");
    assert_true(json_number_value(json_object_get(all, "p50_us")) >= 50000);
    json_decref(report);
    report = shell_json(0, "canplace bench --rate 500 --requests 51 --json");
    assert_matches(report, "{'answered': 51, 'unsent': 0}");
    assert_true(json_number_value(json_object_get(report, "seconds")) >= 0.1);
    json_decref(report);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantiles_are_within_a_64th),
        cmocka_unit_test(a_mix_runs_in_a_copy_that_is_then_removed),
        cmocka_unit_test(a_replay_cannot_reach_the_real_world),
        cmocka_unit_test(a_fixed_rate_counts_from_when_a_request_was_due),
    };
    return cmocka_run_group_tests(tests, shell_setup, shell_teardown);
}
