#include "server/rpc/budget.h"

#include <malloc.h>
#include <uv.h>

#include "server/base/log.h"

static enum status refuse(const char *what, size_t limit, struct error *err) {
    error_format(err, STATUS_UNAVAILABLE, "the daemon is at its limit of %zu MiB for %s; see --max-memory",
                 limit >> 20, what);
    if (log_has_room()) log_at(LOG_WARN, "%s", err->message);
    return STATUS_UNAVAILABLE;
}

enum status budget_check_memory(const struct budget *budget, struct error *err) {
    if (budget->resident + budget->promised <= budget->memory_max) return STATUS_OK;
    return refuse("memory", budget->memory_max, err);
}

enum status budget_check_buffers(const struct budget *budget, struct error *err) {
    return budget_is_tight(budget) ? refuse("buffers", budget_buffered_max(budget), err) : STATUS_OK;
}

void budget_measure(struct budget *budget) {
    /* What was freed counts until the allocator gives it back, for which it stops other threads. */
    if (budget->resident > budget->memory_max / 8 * 7 && budget->measurements++ % 10 == 0) malloc_trim(0);
    size_t resident;
    if (uv_resident_set_memory(&resident) == 0) budget->resident = resident;
}
