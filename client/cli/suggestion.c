#include "client/cli/command.h"

#include <ctype.h>
#include <string.h>

enum { WORD_MAX = 256 };

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

/* Edits that turn one word into the other, a swap of neighbours being one. Case does not count. */
static size_t edit_distance(const char *a, const char *b) {
    size_t rows[3][WORD_MAX], a_size = strlen(a), b_size = strlen(b);
    for (size_t i = 0; i <= a_size; i++) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= b_size; j++) {
            row[j] = i + j;
            if (i == 0 || j == 0) continue;
            bool differ = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            row[j] = smaller(smaller(above[j], row[j - 1]) + 1, above[j - 1] + differ);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = smaller(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_size % 3][b_size];
}

void suggestion_consider(struct suggestion *suggestion, const char *prefix, const char *word) {
    size_t size = strlen(suggestion->wrong);
    if (size >= WORD_MAX || !word || strlen(word) >= WORD_MAX) return;
    size_t distance = edit_distance(suggestion->wrong, word);
    bool is_part = size >= 3 && (strcasestr(word, suggestion->wrong) || strcasestr(suggestion->wrong, word));
    if (distance > (size + 2) / 3 && !is_part) return;
    if (suggestion->text[0] && distance >= suggestion->distance) return;
    suggestion->distance = distance;
    snprintf(suggestion->text, sizeof suggestion->text, "; did you mean '%s%s'?", prefix, word);
}
