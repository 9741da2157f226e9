#include "server/bvh/kernel.h"

#include <stddef.h>

extern const struct kernel kernel_baseline, kernel_avx2;

const struct kernel *kernel = &kernel_baseline;
const struct kernel *kernels_available[] = {&kernel_baseline, nullptr, nullptr};

#ifdef __x86_64__
[[gnu::constructor]] static void kernel_select() {
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2") &&
        __builtin_cpu_supports("popcnt"))
        kernel = kernels_available[1] = &kernel_avx2;
}
#endif
