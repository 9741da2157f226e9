/* Runs docs/recipes.md. Each section gets a new daemon; "> METHOD ARGUMENTS" is a call that must succeed,
 * "< RESULT" is what it must answer, and indented lines continue either. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/daemon.h"

#define PAGE "docs/recipes.md"

static char *read_page() {
    FILE *file = fopen(PAGE, "r");
    if (!file) fail_msg("cannot open " PAGE "; run this from the project's root");
    static char page[1 << 16];
    assert_in_range(fread(page, 1, sizeof page - 1, file), 1, sizeof page - 2);
    fclose(file);
    for (char *end = page; (end = strstr(end, "\n "));) *end = ' ';
    return page;
}

static void run_recipe(char *text) {
    struct daemon daemon;
    daemon_start(&daemon, "--memory", nullptr);
    struct peer *peer = peer_open(&daemon);
    print_message("%s\n", strsep(&text, "\n"));
    const json_t *result = nullptr;
    int results_checked = 0;
    for (char *line; (line = strsep(&text, "\n"));) {
        if (strncmp(line, "> ", 2) == 0) {
            char *arguments = line + 2;
            const char *method = strsep(&arguments, " ");
            result = call(peer, method, "%s", arguments);
        } else if (strncmp(line, "< ", 2) == 0) {
            assert_matches(result, "%s", line + 2);
            results_checked++;
        }
    }
    assert_true(results_checked > 0);
    peer_close(peer);
    daemon_stop(&daemon);
}

static void every_recipe_gets_the_results_that_it_shows(void **) {
    char *page = read_page();
    int count = 0;
    for (char *heading = strstr(page, "\n## "), *next; heading; heading = next, count++) {
        next = strstr(heading + 1, "\n## ");
        if (next) *next = '\0';
        run_recipe(heading + strlen("\n## "));
    }
    assert_true(count > 0);
}

int main() {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_recipe_gets_the_results_that_it_shows)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
