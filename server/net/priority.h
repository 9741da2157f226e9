/* priority.h: how the kernel shares the cores among the daemon's threads. Each call is a hint for the calling
 * thread, and needs no privilege. */
#pragma once

void priority_prompt();     /* Gets a core as soon as it has work. */
void priority_background(); /* Gives way at once, and takes a quarter of a busy core. */
