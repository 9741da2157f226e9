#include "client/cli/print.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "client/cli/memory.h"

enum { ROWS_SHOWN_MAX = 16 };

/* The marks that embed, override or isolate a direction of writing, and so can reorder a line. Else 0. */
static unsigned direction_mark_at(const unsigned char *at) {
    unsigned code = at[0] == 0xe2 && at[1] && at[2] ? 0x2000 | (at[1] & 0x3f) << 6 | (at[2] & 0x3f) : 0;
    return (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069) ? code : 0;
}

/* Names come from players and files, and must not steer the terminal. */
static void put_text(FILE *to, const char *text) {
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        if (*at == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0) fprintf(to, "\\u%04x", *++at);
        else if (direction_mark_at(at)) fprintf(to, "\\u%04x", direction_mark_at(at)), at += 2;
        else if (*at < ' ' || *at == 0x7f) fprintf(to, "\\x%02x", *at);
        else fputc(*at, to);
}

int cli_fail(const char *format, ...) {
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fflush(stdout);
    fputs("canplace: ", stderr);
    put_text(stderr, message);
    fputc('\n', stderr);
    return CLI_ERROR;
}

/* On one line, and as far as it can in the form that flags take. */
static void put_value(FILE *to, json_t *value) {
    const char *key, *separator = "";
    json_t *item;
    size_t index;
    if (json_is_string(value)) put_text(to, json_string_value(value));
    else if (json_is_integer(value)) fprintf(to, "%lld", json_integer_value(value));
    else if (json_is_real(value)) fprintf(to, "%.12g", round(json_real_value(value) * 1e5) / 1e5 + 0.0);
    else if (json_is_boolean(value)) fputs(json_is_true(value) ? "yes" : "no", to);
    else if (json_array_size(value) > ROWS_SHOWN_MAX && !json_is_string(json_array_get(value, 0)))
        fprintf(to, "(%zu; --json shows them)", json_array_size(value));
    else if (json_array_size(value) + json_object_size(value) == 0) fputs("none", to);
    else if (json_is_array(value)) json_array_foreach(value, index, item) {
            if (index) fputs(json_is_number(item) ? "," : json_is_string(item) ? ", " : " ", to);
            put_value(to, item);
        }
    else json_object_foreach(value, key, item) {
            fputs(separator, to);
            put_text(to, key);
            fputc('=', to);
            put_value(to, item);
            separator = " ";
        }
}

/* Prints the cell, if there is one and `shown`. Returns its width in characters. */
static int put_cell(json_t *value, bool shown) {
    char *text;
    size_t size;
    FILE *to = must(open_memstream(&text, &size));
    if (value) put_value(to, value);
    else fputc('-', to);
    fclose(to);
    int width = 0;
    for (size_t i = 0; i < size; i++) width += (text[i] & 0xc0) != 0x80;
    if (shown) fputs(text, stdout);
    free(text);
    return width;
}

static void print_table(json_t *rows) {
    json_t *heading = json_object(), *widths = json_object(), *row, *value;
    const char *key;
    size_t index;
    json_array_foreach(rows, index, row) json_object_foreach(row, key, value) {
        json_int_t width = put_cell(value, false), known = json_integer_value(json_object_get(widths, key));
        if (!known) json_object_set_new(heading, key, json_string(key));
        if (width < (json_int_t)strlen(key)) width = (json_int_t)strlen(key);
        if (width > known) json_object_set_new(widths, key, json_integer(width));
    }
    for (index = 0; index <= json_array_size(rows); index++) {
        int gap = 0;
        json_object_foreach(widths, key, value) {
            printf("%*s", gap, "");
            json_t *cell = json_object_get(index ? json_array_get(rows, index - 1) : heading, key);
            gap = (int)json_integer_value(value) + 2 - put_cell(cell, true);
        }
        putchar('\n');
    }
    json_decref(heading);
    json_decref(widths);
}

static void print_fields(json_t *map, int indent) {
    const char *key;
    json_t *value;
    json_object_foreach(map, key, value) {
        if (json_is_boolean(json_object_get(map, "ok")) &&
            (strcmp(key, "ok") == 0 || strcmp(key, "reason") == 0))
            continue;
        json_t *first = json_array_get(value, 0);
        if (json_object_size(first)) {
            print_table(value);
            continue;
        }
        printf("%*s", indent, "");
        put_text(stdout, key);
        fputs(json_object_size(value) ? ":\n" : ": ", stdout);
        if (json_object_size(value)) {
            print_fields(value, indent + 2);
        } else {
            put_value(stdout, value);
            putchar('\n');
        }
    }
}

/* With the fewest digits that keep every number as it is. */
static void print_json(json_t *value) {
    for (int digits = 15;; digits++) {
        char *text = must(json_dumps(value, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(digits)));
        json_t *again = digits < 17 ? json_loads(text, JSON_ALLOW_NUL, nullptr) : nullptr;
        bool same = digits == 17 || json_equal(value, again);
        if (same) puts(text);
        json_decref(again);
        free(text);
        if (same) return;
    }
}

void cli_print(const struct cli *cli, json_t *result) {
    if (cli_value(cli, "json")) {
        print_json(result);
        return;
    }
    json_t *ok = json_object_get(result, "ok");
    if (ok || json_object_size(result) == 1) json_object_del(result, "revision"); /* It is for programs. */
    if (json_is_false(ok)) {
        fputs("refused: ", stdout);
        put_value(stdout, json_object_get(result, "reason"));
        putchar('\n');
    } else if (ok || json_object_size(result) == 0) {
        puts("ok");
    }
    print_fields(result, ok ? 2 : 0);
}

void print_point_results(json_t *points, json_t *results) {
    size_t index;
    json_t *result;
    json_array_foreach(results, index, result) {
        json_int_t side = json_integer_value(result);
        bool named = json_is_string(result) || json_array_size(result);
        put_value(stdout, json_array_get(points, index));
        printf(": %s", named ? "inside " : side == 1 ? "inside" : side == 2 ? "on the boundary" : "outside");
        if (named) put_value(stdout, result);
        putchar('\n');
    }
}
