#include "server/base/priority.h"

#include <sched.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel's sched_attr, whose header clashes with <sched.h> before glibc 2.41. */
struct schedule {
    uint32_t size, policy;
    uint64_t flags;
    int32_t niceness;
    uint32_t priority;
    uint64_t slice_ns, deadline_ns, period_ns;
};

/* From Linux 6.12, a waking thread preempts one that has asked for a longer slice. Older kernels ignore it.
 */
static void adjust(int least_niceness, unsigned slice_us) {
    struct schedule now;
    if (syscall(SYS_sched_getattr, 0, &now, sizeof now, 0) != 0 || now.policy != SCHED_OTHER) return;
    if (now.niceness < least_niceness) now.niceness = least_niceness;
    now.slice_ns = slice_us * 1000ull;
    syscall(SYS_sched_setattr, 0, &now, 0);
}

void priority_prompt() { adjust(-20, 300); }
void priority_background() { adjust(10, 10000); }

void priority_spare_core(bool spare) {
    cpu_set_t cores;
    pid_t process = getpid();
    if (sched_getaffinity(process, sizeof cores, &cores) != 0 || CPU_COUNT(&cores) < 2) return;
    /* By the process's id, so that the daemons of one machine do not all crowd onto the same cores. */
    int skipped = process % CPU_COUNT(&cores);
    for (int core = 0; spare && skipped >= 0; core++)
        if (CPU_ISSET(core, &cores) && skipped-- == 0) CPU_CLR(core, &cores);
    sched_setaffinity(0, sizeof cores, &cores);
}

void priority_give_way() { sched_yield(); }
