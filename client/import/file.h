/* file.h: files, paths and the text in them. Whatever is returned comes from malloc. */
#pragma once

#include <jansson.h>
#include <stddef.h>
#include <stdint.h>

struct bytes {
    char *at;
    size_t size;
};

/* The whole of a regular file that is not empty, with a NUL after it. Each file that is read earns the
 * process more time and memory, so that a damaged one, which asks for far more, is stopped soon. */
struct bytes file_read(const char *path);

static inline uint32_t read_le32(const char *at) {
    const uint8_t *b = (const uint8_t *)at;
    return b[0] | b[1] << 8 | b[2] << 16 | (uint32_t)b[3] << 24;
}

bool text_is_utf16(struct bytes bytes);

/* Takes over `bytes` and gives UTF-8 with no byte order mark and no NUL but the last. UTF-16 is known by its
 * mark; `fallback` names the encoding of other text that is not UTF-8, or is nullptr to leave it alone. */
struct bytes text_decode(struct bytes bytes, const char *fallback);

/* The next line, cut out of the text in place, or nullptr at the end. Lines end in LF, CRLF or CR. */
char *text_next_line(char **cursor);

/* The next run of characters between blanks, cut out in place, or nullptr at the end. */
char *text_next_word(char **cursor);

/* Whether the whole word is a finite number. A decimal comma serves as a point. */
bool text_to_number(char *word, double *number);

/* Takes over `bytes`. */
json_t *json_parse(struct bytes bytes, size_t flags);

/* In any letter case. `suffix` includes its dot. */
bool path_ends_with(const char *path, const char *suffix);

/* Borrowed from `path`. */
const char *path_base(const char *path);

/* Where `path` leads when the file `owner` names it. Backslashes serve as slashes. */
char *path_beside(const char *owner, const char *path);
