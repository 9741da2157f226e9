#include "server/bvh/kernel_parts.h"

#define QUOTE_NOW(word) #word
#define QUOTE(word) QUOTE_NOW(word)
#define X(part) .part = FOR_ISA(part),

const struct kernel FOR_ISA(kernel) = {.name = QUOTE(KERNEL_ISA), KERNEL_PARTS(X)};
