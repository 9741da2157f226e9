#include "server/net/priority.h"

#include <linux/sched.h>
#include <linux/sched/types.h>
#include <sys/syscall.h>
#include <unistd.h>

/* From Linux 6.12, a waking thread preempts one that has asked for a longer slice. Older kernels ignore it.
 */
static void adjust(int least_niceness, unsigned slice_us) {
    struct sched_attr now;
    if (syscall(SYS_sched_getattr, 0, &now, sizeof now, 0) != 0 || now.sched_policy != SCHED_NORMAL) return;
    if (now.sched_nice < least_niceness) now.sched_nice = least_niceness;
    now.sched_runtime = slice_us * 1000ull;
    syscall(SYS_sched_setattr, 0, &now, 0);
}

void priority_prompt() { adjust(-20, 300); }
void priority_background() { adjust(5, 10000); }
