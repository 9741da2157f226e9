#include "server/base/priority.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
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

/* The shared time is written seldom, so that the loops do not pass its cache line around. */
enum { LATELY_NS = 250 * 1000 * 1000, NOTE_INTERVAL_NS = LATELY_NS / 10 };

static _Atomic uint64_t any_query_ns;
static thread_local uint64_t own_query_ns;

static bool was_lately(uint64_t then_ns, uint64_t now_ns) { return now_ns < then_ns + LATELY_NS; }

void priority_note_query(uint64_t now_ns) {
    own_query_ns = now_ns;
    if (now_ns > any_query_ns + NOTE_INTERVAL_NS) any_query_ns = now_ns;
}

/* By chance, so that the daemons of one machine do not all crowd onto the same cores. */
static uint32_t spared_choice;
static void choose_spared() { spared_choice = arc4random(); }

static void set_sparing(bool wanted) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static thread_local bool sparing;
    if (sparing == wanted) return;
    sparing = wanted;
    cpu_set_t cores;
    if (sched_getaffinity(getpid(), sizeof cores, &cores) != 0 || CPU_COUNT(&cores) < 2) return;
    pthread_once(&once, choose_spared);
    int skipped = (int)(spared_choice % CPU_COUNT(&cores));
    for (int core = 0; wanted && skipped >= 0; core++)
        if (CPU_ISSET(core, &cores) && skipped-- == 0) CPU_CLR(core, &cores);
    sched_setaffinity(0, sizeof cores, &cores);
}

void priority_spare_core(uint64_t now_ns) { set_sparing(was_lately(any_query_ns, now_ns)); }
void priority_use_all_cores() { set_sparing(false); }

void priority_give_way(uint64_t now_ns) {
    if (was_lately(any_query_ns, now_ns) && !was_lately(own_query_ns, now_ns)) sched_yield();
}
