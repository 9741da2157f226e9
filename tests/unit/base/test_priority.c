#include <pthread.h>
#include <sched.h>

#include "server/base/priority.h"
#include "tests/support/unit.h"

constexpr uint64_t SECOND_NS = 1'000'000'000;

static int count_cores() {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 0;
}

struct counts {
    int before_queries, among_queries, on_request, again, after_queries;
};

static void *count_at_each_step(void *argument) {
    struct counts *counts = argument;
    priority_spare_core(10 * SECOND_NS);
    counts->before_queries = count_cores();
    priority_note_query(20 * SECOND_NS);
    priority_spare_core(20 * SECOND_NS - 1); /* Another thread may have read the clock later. */
    counts->among_queries = count_cores();
    priority_use_all_cores();
    counts->on_request = count_cores();
    priority_spare_core(20 * SECOND_NS + 1);
    counts->again = count_cores();
    priority_spare_core(30 * SECOND_NS);
    counts->after_queries = count_cores();
    return nullptr;
}

static void a_core_is_spared_only_while_queries_come(void **) {
    int all = count_cores(), fewer = all > 1 ? all - 1 : 1;
    struct counts counts;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, nullptr, count_at_each_step, &counts), 0);
    pthread_join(thread, nullptr);
    assert_int_equal(counts.before_queries, all);
    assert_int_equal(counts.among_queries, fewer);
    assert_int_equal(counts.on_request, all);
    assert_int_equal(counts.again, fewer);
    assert_int_equal(counts.after_queries, all);
}

int main() {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_core_is_spared_only_while_queries_come)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
