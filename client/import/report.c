#include "client/import/report.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { PLACE_MAX = 8, TEXT_MAX = 1024 };

static char places[PLACE_MAX][TEXT_MAX];
static int place_count;

void report_enter(const char *format, ...) {
    assert(place_count < PLACE_MAX);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(places[place_count++], TEXT_MAX, format, arguments);
    va_end(arguments);
}

void report_leave() { place_count--; }

/* Names come from files, and must neither break the line nor steer a terminal. */
static void put_printable(const char *text) {
    for (; *text; text++) fputc((unsigned char)*text < ' ' || *text == 127 ? '?' : *text, stderr);
}

static void say(const char *kind, bool with_places, const char *format, va_list arguments) {
    fprintf(stderr, "%s: ", kind);
    for (int i = 0; with_places && i < place_count; i++) {
        put_printable(places[i]);
        fputs(": ", stderr);
    }
    char text[TEXT_MAX];
    vsnprintf(text, sizeof text, format, arguments);
    put_printable(text);
    fputc('\n', stderr);
    fflush(stderr);
}

#define SAY(kind, with_places)                                                                               \
    va_list arguments;                                                                                       \
    va_start(arguments, format);                                                                             \
    say(kind, with_places, format, arguments);                                                               \
    va_end(arguments)

void report_progress(const char *format, ...) { SAY("progress", false); }
void report_note(const char *format, ...) { SAY("note", true); }
void report_summary(const char *format, ...) { SAY("summary", false); }

void fail(const char *format, ...) {
    SAY("error", true);
    _exit(1);
}

static void *required(void *memory) {
    if (!memory) fail("needs more memory than a file of its size should; it is probably damaged");
    return memory;
}

void *allocate(size_t count, size_t size) { return required(calloc(count ? count : 1, size)); }

char *text_format(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    return required(size < 0 ? nullptr : text);
}

void *array_grow(void *items, size_t count, size_t *capacity, size_t size) {
    if (count < *capacity) return items;
    *capacity = count ? count * 2 : 8;
    return required(reallocarray(items, *capacity, size));
}
