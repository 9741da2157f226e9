#include "server/base/log.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

const char *const log_level_names[] = {"error", "warn", "info", "debug"};
enum log_level log_level = LOG_INFO;

void log_at(enum log_level level, const char *format, ...) {
    if (level > log_level) return;
    char line[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    for (char *at = line; *at; at++)
        if (iscntrl((unsigned char)*at)) *at = '?';
    if (level == LOG_INFO) fprintf(stderr, "canplaced: %s\n", line);
    else fprintf(stderr, "canplaced: %s: %s\n", log_level_names[level], line);
}

bool log_has_room() {
    static thread_local time_t last;
    time_t before = last;
    last = time(nullptr);
    return last != before;
}
