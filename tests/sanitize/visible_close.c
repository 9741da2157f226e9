/* libuv closes descriptors by a raw system call, which ThreadSanitizer does not see; it then takes the next
 * use of the same number, on another thread, for a race. Linked into its builds, this makes that call an
 * ordinary one. */
#include <dlfcn.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

static long (*real_syscall)(long, ...);

[[gnu::constructor]] static void find_real_syscall() { real_syscall = dlsym(RTLD_NEXT, "syscall"); }

long syscall(long number, ...) {
    long a[6];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < 6; i++) a[i] = va_arg(list, long);
    va_end(list);
    if (!real_syscall) find_real_syscall(); /* A library's constructor may come first. */
    return number == SYS_close ? close((int)a[0]) : real_syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}
