/* Copies docs/protocol.md from standard input up to its marker, then writes the rest from the tables. */
#include <stdio.h>

#include "proto/error.h"
#include "proto/limits.h"
#include "proto/methods.h"

static const char marker[] = "<!-- `make docs` writes the rest of this page from proto/. -->\n";

static void print_tables() {
    puts("\n## Errors\n\n| code | meaning |\n|---|---|");
#define X(name, code, meaning) printf("| `%s` | %s |\n", code, meaning);
    STATUS_LIST(X)
#undef X
    puts("\n## Limits\n\n| limit | at most | of |\n|---|---|---|");
#define X(name, key, value, meaning) printf("| `%s` | %d | %s |\n", key, value, meaning);
    LIMIT_LIST(X)
#undef X
    puts("\n## Types\n\n| type | form |\n|---|---|");
#define X(name, key, meaning) printf("| %s | %s |\n", key, meaning);
    PARAM_TYPE_LIST(X)
#undef X
}

static void print_type(const struct param *param) {
    if (param->type == PARAM_NUMBERS) printf("%s%u ", param->or_one ? "1 or " : "", param->count);
    if (!param->choices) fputs(param_type_name(param->type), stdout);
    for (size_t i = 0; param->choices && param->choices[i]; i++)
        printf("%s`%s`", i ? ", " : "", param->choices[i]);
    if (param->max > 0 && param->max < 1000) printf(", %g to %g", param->min, param->max);
    if (param->positive) fputs(", over 0", stdout);
}

static bool is_same(const struct param *a, const struct param *b) { return a && strcmp(a->doc, b->doc) == 0; }

/* The arguments that several methods share are described once, under `check`. */
static bool is_as_for_check(const struct param *param) {
    return is_same(param_find(method_table[METHOD_CHECK].params, param->name), param);
}

static void print_params(struct params params, const char *outer, bool is_check) {
    bool shared = false;
    for (size_t i = 0; !is_check && i < params.count; i++) {
        if (!is_as_for_check(&params.at[i]) || params.at[i].arg == ARG_WORLD) continue;
        printf("%s`%s%s`", shared ? ", " : "| ", outer, params.at[i].name.text);
        shared = true;
    }
    if (shared) puts(" | | | As for `check`. |");
    for (size_t i = 0; i < params.count; i++) {
        const struct param *param = &params.at[i];
        if (is_as_for_check(param) && (!is_check || param->arg == ARG_WORLD)) continue;
        printf("| `%s%s` | ", outer, param->name.text);
        print_type(param);
        printf(" | %s | %s |\n",
               param->required   ? "*required*"
               : param->fallback ? param->fallback
                                 : "",
               param->doc);
        char prefix[64];
        snprintf(prefix, sizeof prefix, "%s%s.", param->name.text, param->type == PARAM_MAPS ? "[]" : "");
        print_params(param->fields, prefix, param->type == PARAM_MAP);
    }
}

static void print_method(const struct method *method) {
    printf("\n### `%s`\n\n%s%s%s\n\n", method->name.text, method->doc,
           method->access == ACCESS_WRITE ? " An edit." : "",
           method->in_batch ? " It may stand in a batch." : "");
    if (method->params.count) puts("| argument | type | default | meaning |\n|---|---|---|---|");
    print_params(method->params, "", method == &method_table[METHOD_CHECK]);
    printf("%sResult: %s\n", method->params.count ? "\n" : "", method->result);
}

int main() {
    char line[4096];
    while (fgets(line, sizeof line, stdin) && strcmp(line, marker) != 0) fputs(line, stdout);
    fputs(marker, stdout);
    print_tables();
    puts("\n## Methods\n\nEvery method down to `source.list` also takes `world`, by default `" DEFAULT_WORLD
         "`.");
    for (size_t i = 0; i < METHOD_COUNT; i++) print_method(&method_table[i]);
    return fflush(stdout) != 0;
}
