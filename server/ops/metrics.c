#include "server/ops/metrics.h"

#include <inttypes.h>
#include <uv.h>

#include "server/net/counters.h"
#include "server/rpc/fleet.h"
#include "server/store/store.h"

static void write_head(FILE *out, const char *name, const char *type, const char *help) {
    fprintf(out, "# HELP canplace_%s %s\n# TYPE canplace_%s %s\n", name, help, name, type);
}

static void write_gauge(FILE *out, const char *name, const char *help, double value) {
    write_head(out, name, "gauge", help);
    fprintf(out, "canplace_%s %.15g\n", name, value);
}

static void write_count(FILE *out, const char *name, const char *label, const char *value, uint64_t count) {
    fprintf(out, "canplace_%s{%s=\"%s\"} %" PRIu64 "\n", name, label, value, count);
}

static void write_process(FILE *out, bool ready) {
    write_head(out, "build_info", "gauge", "The version.");
    write_count(out, "build_info", "version", CANPLACE_VERSION, 1);
    write_gauge(out, "ready", "Whether requests are answered.", ready);
    size_t resident;
    if (uv_resident_set_memory(&resident) == 0)
        write_gauge(out, "memory_bytes", "Resident memory.", resident);
    write_head(out, "cpu_seconds_total", "counter", "CPU time of all threads.");
    fprintf(out, "canplace_cpu_seconds_total %.3f\n", (double)clock() / CLOCKS_PER_SEC);
}

static void write_requests(FILE *out, const struct counters *sum) {
    write_head(out, "requests_total", "counter", "Requests answered, failed ones included.");
    for (int i = 0; i <= METHOD_COUNT; i++)
        write_count(out, "requests_total", "method", i < METHOD_COUNT ? method_table[i].name.text : "unknown",
                    sum->requests[i]);
    write_head(out, "errors_total", "counter", "Failed requests.");
    for (int i = STATUS_OK + 1; i <= STATUS_UNAVAILABLE; i++)
        write_count(out, "errors_total", "code", status_code(i), sum->errors[i]);
    write_head(out, "verdicts_total", "counter", "Answers of check and place.");
    for (int i = 0; i <= REASON_NONE; i++)
        write_count(out, "verdicts_total", "reason", reason_name(i), sum->verdicts[i]);
    write_gauge(out, "pending_edits", "Edits that are not yet answered.", sum->pending_edits);
}

static void write_durations(FILE *out, const struct counters *sum) {
    static const char *const kinds[KIND_COUNT] = {"query", "slow_query", "edit"};
    write_head(out, "request_duration_seconds", "histogram", "From taking a request up to its reply.");
    for (int kind = 0; kind < KIND_COUNT; kind++) {
        uint64_t count = 0;
        for (int i = 0; i <= DURATION_BOUND_COUNT; i++) {
            char bound[32] = "+Inf";
            if (i < DURATION_BOUND_COUNT) snprintf(bound, sizeof bound, "%g", duration_bounds_us[i] / 1e6);
            fprintf(out, "canplace_request_duration_seconds_bucket{kind=\"%s\",le=\"%s\"} %" PRIu64 "\n",
                    kinds[kind], bound, count += sum->durations[kind][i]);
        }
        fprintf(out, "canplace_request_duration_seconds_sum{kind=\"%s\"} %.9f\n", kinds[kind],
                sum->durations_ns[kind] / 1e9);
        write_count(out, "request_duration_seconds_count", "kind", kinds[kind], count);
    }
}

static void write_budget(FILE *out, const struct budget *budget, const struct counters *sum) {
    static const char *const causes[DROP_COUNT] = {"full",     "unauthorized", "tls",
                                                   "protocol", "stalled",      "memory"};
    write_gauge(out, "memory_limit_bytes", "Past this, edits are refused.", budget->memory_max);
    write_gauge(out, "connections", "Open connections.", budget->connections);
    write_gauge(out, "connections_limit", "The most connections.", budget->connections_max);
    write_gauge(out, "buffered_bytes", "Unfinished requests and unsent replies.", budget->buffered);
    write_gauge(out, "buffered_limit_bytes", "Past this, large requests are refused.",
                budget_buffered_max(budget));
    write_head(out, "connections_dropped_total", "counter", "Connections that the daemon ended.");
    for (int i = 0; i < DROP_COUNT; i++)
        write_count(out, "connections_dropped_total", "cause", causes[i],
                    i == DROP_FULL ? budget->turned_away : sum->drops[i]);
}

static void write_worlds(FILE *out, const struct service *service) {
    struct census census =
        census_of(&snapshots_enter(service->snapshots, service->loop_count)->worlds, nullptr);
    snapshots_leave(service->snapshots, service->loop_count);
    write_gauge(out, "worlds", "Worlds in memory.", census.worlds);
    write_gauge(out, "meshes", "Their meshes.", census.meshes);
    write_gauge(out, "objects", "Their objects.", census.objects);
    write_gauge(out, "zones", "Their zones.", census.zones);
    write_gauge(out, "store_up", "Whether edits can be stored.",
                service->fleet ? fleet_is_up(service->fleet)
                               : !service->store || store_is_up(service->store));
    if (service->fleet)
        write_gauge(out, "store_lag_seconds", "Since the stalest loaded world was known to be up to date.",
                    fleet_lag_seconds(service->fleet));
}

void metrics_write(struct server *server, bool ready, FILE *out) {
    write_process(out, ready);
    if (!server) return;
    struct counters sum = {};
    server_count(server, &sum);
    write_requests(out, &sum);
    write_durations(out, &sum);
    write_budget(out, server_service(server)->budget, &sum);
    write_worlds(out, server_service(server));
}
