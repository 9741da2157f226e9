#include "client/import/file.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "client/import/report.h"

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
enum { SANITIZED = 1 };
#else
enum { SANITIZED = 0 };
#endif

/* Draco and PNG expand the most: about a hundred times, at a second a megabyte on a slow machine. */
enum { BASE_SECONDS = 6, SECONDS_PER_MIB = 2, BASE_MIB = 2048, MEMORY_PER_BYTE = 256 };

static void set_soft_limit(int resource, rlim_t value) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0) return;
    limit.rlim_cur = value < limit.rlim_max ? value : limit.rlim_max;
    setrlimit(resource, &limit);
}

static void earn_budget(size_t size) {
    static size_t total;
    total += size;
    if (SANITIZED) return;
    set_soft_limit(RLIMIT_CPU, clock() / CLOCKS_PER_SEC + BASE_SECONDS + SECONDS_PER_MIB * (total >> 20));
    set_soft_limit(RLIMIT_AS, ((rlim_t)BASE_MIB << 20) + MEMORY_PER_BYTE * total);
}

struct bytes file_read(const char *path) {
    report_progress("reading %s", path);
    struct stat status;
    int file = open(path, O_RDONLY | O_NONBLOCK); /* Opening a pipe must not wait for a writer. */
    if (file < 0 || fstat(file, &status) != 0) fail("cannot be read: %s", strerror(errno));
    if (!S_ISREG(status.st_mode)) fail(S_ISDIR(status.st_mode) ? "is a folder" : "is not a regular file");
    if (status.st_size == 0) fail("is empty");
    earn_budget(status.st_size);

    struct bytes bytes = {allocate(status.st_size + 1, 1), 0};
    while (bytes.size < (size_t)status.st_size) {
        ssize_t count = read(file, bytes.at + bytes.size, status.st_size - bytes.size);
        if (count <= 0) fail("cannot be read: %s", count ? strerror(errno) : "it shrank meanwhile");
        bytes.size += count;
    }
    close(file);

    static const char lfs[] = "version https://git-lfs";
    if (strncmp(bytes.at, lfs, sizeof lfs - 1) == 0) fail("is a Git LFS pointer; run `git lfs pull`");
    return bytes;
}

/* Replaces `bytes` only if all of it is valid in `encoding`. */
static bool convert(struct bytes *bytes, const char *encoding) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if (converter == (iconv_t)-1) fail("cannot be read as %s: %s", encoding, strerror(errno));
    size_t in_left = bytes->size, out_left = 3 * bytes->size;
    char *in = bytes->at, *text = allocate(out_left + 1, 1), *out = text;
    bool valid = iconv(converter, &in, &in_left, &out, &out_left) != (size_t)-1;
    iconv_close(converter);
    free(valid ? bytes->at : text);
    if (valid) *bytes = (struct bytes){text, out - text};
    return valid;
}

bool text_is_utf16(struct bytes bytes) {
    return strncmp(bytes.at, "\xff\xfe", 2) == 0 || strncmp(bytes.at, "\xfe\xff", 2) == 0;
}

struct bytes text_decode(struct bytes bytes, const char *fallback) {
    if (text_is_utf16(bytes)) {
        if (!convert(&bytes, "UTF-16")) fail("is cut short or damaged: it is not valid UTF-16");
    } else if (fallback && !convert(&bytes, "UTF-8") && !convert(&bytes, fallback)) {
        fail("is not text in UTF-8, UTF-16 or %s", fallback);
    }
    if (strncmp(bytes.at, "\xef\xbb\xbf", 3) == 0) {
        bytes.size -= 3;
        memmove(bytes.at, bytes.at + 3, bytes.size + 1);
    }
    if (strlen(bytes.at) < bytes.size) fail("is damaged or is not text: byte %zu is zero", strlen(bytes.at));
    return bytes;
}

char *text_next_line(char **cursor) {
    char *line = *cursor;
    if (!*line) return nullptr;
    char *end = line + strcspn(line, "\r\n");
    *cursor = end + (end[0] == '\r' && end[1] == '\n') + (end[0] != '\0');
    *end = '\0';
    return line;
}

static bool is_blank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

char *text_next_word(char **cursor) {
    char *word = *cursor;
    while (is_blank(*word)) word++;
    char *end = word;
    while (*end && !is_blank(*end)) end++;
    *cursor = end + (*end != '\0');
    *end = '\0';
    return *word ? word : nullptr;
}

bool text_to_number(char *word, double *number) {
    char *end;
    *number = strtod(word, &end);
    if (*end == ',' && end[1]) {
        *end = '.';
        *number = strtod(word, &end);
    }
    return end != word && !*end && isfinite(*number);
}

json_t *json_parse(struct bytes bytes, size_t flags) {
    bytes = text_decode(bytes, nullptr);
    json_error_t error;
    json_t *json = json_loadb(bytes.at, bytes.size, flags, &error);
    if (!json && json_error_code(&error) == json_error_invalid_utf8)
        fail("line %d: the text is not UTF-8; save it as UTF-8", error.line);
    if (!json) fail("line %d, column %d: %s", error.line, error.column, error.text);
    free(bytes.at);
    return json;
}

bool path_ends_with(const char *path, const char *suffix) {
    size_t size = strlen(path), suffix_size = strlen(suffix);
    return size >= suffix_size && strcasecmp(path + size - suffix_size, suffix) == 0;
}

const char *path_base(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_beside(const char *owner, const char *path) {
    /* A link to the owner stands for the owner, whose neighbours are where it really is. */
    struct stat status;
    char *target = lstat(owner, &status) == 0 && S_ISLNK(status.st_mode) ? realpath(owner, nullptr) : nullptr;
    if (target) owner = target;
    int folder_size = path[0] == '/' ? 0 : (int)(path_base(owner) - owner);
    char *joined = text_format("%.*s%s", folder_size, owner, path);
    for (char *c = joined + folder_size; (c = strchr(c, '\\'));) *c = '/';
    free(target);
    return joined;
}
