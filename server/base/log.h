/* log.h: the daemon's messages, one a line on standard error. Any thread may write them. */
#pragma once

enum log_level { LOG_ERROR, LOG_WARN, LOG_INFO, LOG_DEBUG, LOG_LEVEL_COUNT };

extern const char *const log_level_names[LOG_LEVEL_COUNT];
extern enum log_level log_level; /* The lowest that is shown. Set before any thread starts. */

/* Control characters are shown as '?', so that a client's text cannot forge a line. */
[[gnu::format(printf, 2, 3)]] void log_at(enum log_level level, const char *format, ...);
#define log_line(...) log_at(LOG_INFO, __VA_ARGS__)

/* For warnings that clients can provoke: true at most once a second on each thread. */
bool log_has_room();
