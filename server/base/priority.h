/* priority.h: how the kernel shares the cores among the daemon's threads. Each call is a hint for the calling
 * thread, and needs no privilege. Times are of the monotonic clock. */
#pragma once

#include <stdint.h>

void priority_prompt();     /* Gets a core as soon as it has work. */
void priority_background(); /* Gives way at once, and takes a tenth of a busy core. */

/* A thread that wakes on a busy core may wait for the kernel's next tick, up to 10 ms, whatever its priority.
 * So for a moment after any thread has noted a query, the calls below make room for the next. At other times
 * they cost nothing. */
void priority_note_query(uint64_t now_ns);

/* Keeps off one of the process's cores, if it has several, until the next call of either of these. */
void priority_spare_core(uint64_t now_ns);
void priority_use_all_cores();

/* Lets the threads that wait for this core go first, unless this one is answering queries too. */
void priority_give_way(uint64_t now_ns);
