/* priority.h: how the kernel shares the cores among the daemon's threads. Each call is a hint for the calling
 * thread, and needs no privilege. */
#pragma once

void priority_prompt();     /* Gets a core as soon as it has work. */
void priority_background(); /* Gives way at once, and takes a tenth of a busy core. */

/* Keeps off one of the process's cores, if it has several, or stops doing so. A thread that wakes on a busy
 * core may wait for the kernel's next tick, up to 10 ms, whatever its priority; on the spared core it need
 * not. */
void priority_spare_core(bool spare);

/* Lets the threads that wait for this core go first. */
void priority_give_way();
