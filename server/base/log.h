/* log.h: the daemon's messages, one a line on standard error. Any thread may write them. */
#pragma once

/* Control characters are shown as '?', so that a client's text cannot forge a line. */
__attribute__((format(printf, 1, 2))) void log_line(const char *format, ...);
