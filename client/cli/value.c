#include "client/cli/value.h"

#include <errno.h>
#include <math.h>

#include "client/cli/json.h"
#include "client/cli/memory.h"

#define SPACES " \t\r\n"

json_t *value_parse_json(const char *flag, const char *text) {
    char source[64];
    snprintf(source, sizeof source, "--%s", flag);
    if (text[0] != '@') return parse_json(text, strlen(text), source, 1);
    size_t size;
    char *contents = read_file(text + 1, &size);
    json_t *json = contents ? parse_json(contents, size, text + 1, 1) : nullptr;
    free(contents);
    return json;
}

static json_t *reject(json_t *partial) {
    json_decref(partial);
    return nullptr;
}

/* Numbers with commas between them. Moves *text past them and any spaces. */
static json_t *parse_row(const char **text) {
    json_t *row = json_array();
    do {
        char *end;
        double number = strtod(*text, &end);
        if (end == *text || !isfinite(number) || (*end && !strchr(",;" SPACES, *end))) return reject(row);
        bool whole = number == trunc(number) && fabs(number) < 0x1p53;
        json_array_append_new(row, whole ? json_integer((json_int_t)number) : json_real(number));
        *text = end + strspn(end, SPACES);
    } while (**text == ',' && ++*text);
    return row;
}

/* Rows with spaces or semicolons between them. */
static json_t *parse_rows(const char *text) {
    json_t *rows = json_array();
    for (; *text; text += strspn(text, ";" SPACES))
        if (json_array_append_new(rows, parse_row(&text))) return reject(rows);
    return rows;
}

/* One number, or else an array of them. */
static json_t *parse_numbers(const char *text) {
    json_t *row = parse_row(&text);
    if (*text) return reject(row);
    if (json_array_size(row) != 1) return row;
    json_t *number = json_incref(json_array_get(row, 0));
    json_decref(row);
    return number;
}

static json_t *parse_mask(const char *text) {
    bool inverted = *text == '~';
    text += inverted;
    int base = strncasecmp(text, "0x", 2) == 0 ? 16 : strncasecmp(text, "0b", 2) == 0 ? 2 : 10;
    if (base != 10) text += 2;
    char *end;
    errno = 0;
    uint64_t bits = *text == '-' ? (uint64_t)strtoll(text, &end, base) : strtoull(text, &end, base);
    return end == text || *end || errno ? nullptr : json_integer((json_int_t)(inverted ? ~bits : bits));
}

static json_t *parse_names(const char *text) {
    json_t *names = json_array();
    while (*text) {
        size_t size = strcspn(text, ",");
        if (json_array_append_new(names, json_stringn(text, size))) return reject(names);
        text += size + strspn(text + size, ", ");
    }
    return names;
}

static json_t *parse_plain(enum param_type type, const char *text) {
    switch (type) {
    case PARAM_BOOL:
        return strcmp(text, "false") == 0            ? json_false()
               : !*text || strcmp(text, "true") == 0 ? json_true()
                                                     : nullptr;
    case PARAM_NAMES: return parse_names(text);
    case PARAM_MASK: return parse_mask(text);
    case PARAM_INTEGER:
    case PARAM_NUMBER:
    case PARAM_NUMBERS: return parse_numbers(text);
    case PARAM_RINGS: return json_pack("[o]", parse_rows(text));
    case PARAM_MAP:
    case PARAM_MAPS:
    case PARAM_REQUESTS: return nullptr;
    case PARAM_NAME:
    case PARAM_CHOICE:
    case PARAM_BYTES: return json_string(text);
    default: return parse_rows(text);
    }
}

json_t *value_parse(const struct cli_flag *flag, const char *text) {
    enum param_type type = flag->param->type;
    bool is_text = type == PARAM_NAME || type == PARAM_CHOICE || type == PARAM_BYTES;
    if (!is_text && *text && strchr("[{@", *text)) {
        json_t *json = value_parse_json(flag->name, text);
        return type == PARAM_MAPS && json_is_object(json) ? json_pack("[o]", json) : json;
    }
    json_t *value = parse_plain(type, text);
    if (!value)
        cli_fail("--%s takes %s, not '%s'", flag->name,
                 is_text       ? "text in UTF-8"
                 : flag->value ? flag->value
                               : "true or false",
                 text);
    return value;
}
