#include "server/net/server.h"

#include <sys/socket.h>
#include <unistd.h>

#include "server/base/log.h"
#include "server/net/loop.h"
#include "server/rpc/fleet.h"
#include "server/store/store.h"

struct server {
    struct service service;
    struct budget budget;
    unsigned started;
    struct loop *loops[];
};

static enum status start(struct server *server, const char *folder, unsigned core_count, struct error *err) {
    struct service *service = &server->service;
    struct catalog worlds = {};
    bool shared = folder && strstr(folder, "://");
    if (folder && !shared) TRY(store_open(folder, core_count, &service->store, &worlds, err));
    if (!folder)
        TRY(world_enlist(&worlds, world_create(name_of(DEFAULT_WORLD), AXIS_Y, WORLD_TOLERANCE_DEFAULT),
                         err));
    service->snapshots = snapshots_create(&worlds, service->loop_count + 1);
    catalog_deinit(&worlds, &world_class);
    if (service->snapshots && shared) TRY(fleet_create(service, folder, loop_deliver, &service->fleet, err));
    else if (service->snapshots) service->writer = writer_create(service, loop_deliver);
    while ((service->writer || service->fleet) && server->started < service->loop_count &&
           (server->loops[server->started] = loop_create(service, server->started)))
        server->started++;
    if (server->started == service->loop_count) return STATUS_OK;
    return error_set(err, STATUS_UNAVAILABLE, "cannot start %u threads: out of memory or descriptors",
                     service->loop_count);
}

enum status server_create(const char *folder, unsigned loop_count, unsigned core_count, struct server **out,
                          struct error *err) {
    *out = calloc(1, sizeof **out + loop_count * sizeof(struct loop *));
    if (!*out) return error_no_memory(err);
    (*out)->service.loop_count = loop_count;
    (*out)->service.budget = &(*out)->budget;
    (*out)->budget.connections_max = (*out)->budget.memory_max = INT64_MAX;
    enum status status = start(*out, folder, core_count, err);
    if (status == STATUS_OK) return STATUS_OK;
    server_destroy(*out);
    *out = nullptr;
    return status;
}

void server_destroy(struct server *server) {
    if (!server) return;
    for (unsigned i = 0; i < server->started; i++) loop_stop(server->loops[i]);
    for (unsigned i = 0; i < server->started; i++) loop_join(server->loops[i]);
    fleet_destroy(server->service.fleet);
    writer_destroy(server->service.writer);
    for (unsigned i = 0; i < server->started; i++) loop_destroy(server->loops[i]);
    store_close(server->service.store);
    snapshots_destroy(server->service.snapshots);
    free(server);
}

struct service *server_service(struct server *server) { return &server->service; }

static bool hand_over(struct server *server, struct arrival arrival) {
    struct loop *idlest = server->loops[0];
    for (unsigned i = 1; i < server->started; i++)
        if (loop_connection_count(server->loops[i]) < loop_connection_count(idlest))
            idlest = server->loops[i];
    return loop_adopt(idlest, arrival);
}

void server_adopt(struct server *server, int socket, tls_context *tls) {
    struct budget *budget = &server->budget;
    struct arrival arrival = {socket, .surplus = budget->connections >= budget->connections_max};
    ++*(arrival.surplus ? &budget->surplus : &budget->connections);
    if (arrival.surplus) {
        budget->turned_away++;
        if (log_has_room())
            log_at(LOG_WARN, "turning clients away at %zu connections; see --max-connections",
                   budget->connections_max);
    }
    if ((arrival.surplus && budget->surplus > SURPLUS_MAX) || (tls && !(arrival.tls = tls_create(tls))))
        arrival_deinit(&arrival, budget);
    else hand_over(server, arrival);
}

int server_connect(void *server) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return -1;
    ((struct server *)server)->budget.connections++;
    if (hand_over(server, (struct arrival){ends[0], .own = true})) return ends[1];
    close(ends[1]);
    return -1;
}

void server_count(const struct server *server, struct counters *sum) {
    for (unsigned i = 0; i < server->started; i++) {
        const counter *counts = (const counter *)loop_counters(server->loops[i]);
        for (size_t k = 0; k < sizeof *sum / sizeof *counts; k++) counter_add((counter *)sum + k, counts[k]);
    }
}

bool server_is_stuck(const struct server *server) {
    for (unsigned i = 0; i < server->started; i++)
        if (loop_is_stuck(server->loops[i])) return true;
    return false;
}
