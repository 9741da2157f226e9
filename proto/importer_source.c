/* Which source a file is. Its name alone cannot tell a project that has moved from another file of the same
 * name, so the daemon keeps each source's path, and we look at what is there now. */
#include <iconv.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/importer_parts.h"

struct known_source {
    char *name, *origin;
};

struct known_sources {
    struct known_source *at;
    size_t count;
};

static bool is_utf8(char *text) {
    iconv_t converter = iconv_open("UTF-8", "UTF-8");
    if (converter == (iconv_t)-1) return false;
    size_t in_left = strlen(text), out_left = in_left;
    char *out = text;
    bool valid = iconv(converter, &text, &in_left, &out, &out_left) != (size_t)-1;
    iconv_close(converter);
    return valid;
}

/* Absolute, but with its links kept, so that a link such as "current" is one origin whatever it leads to. */
static char *origin_of(const char *path) {
    while (strncmp(path, "./", 2) == 0 && path[2]) path += 2;
    char *folder = *path == '/' ? nullptr : getcwd(nullptr, 0), *origin;
    int size = asprintf(&origin, "%s%s%s", folder ? folder : "", folder ? "/" : "", path);
    free(folder);
    if (size < 0) return nullptr;
    while (size > 1 && origin[size - 1] == '/') origin[--size] = '\0';
    char *resolved = origin[size - 1] == '.' ? realpath(origin, nullptr) : nullptr;
    if (resolved) {
        free(origin);
        origin = resolved;
    }
    if (!is_utf8(origin))
        for (char *c = origin; *c; c++)
            if (*c & 0x80) *c = (char)('a' + (*c & 0x7f) % 26);
    return origin;
}

static bool same_file(const char *a, const char *b) {
    struct stat left, right;
    return strcmp(a, b) == 0 || (stat(a, &left) == 0 && stat(b, &right) == 0 && left.st_dev == right.st_dev &&
                                 left.st_ino == right.st_ino);
}

static bool same_bytes(const char *a, const char *b) {
    struct stat left, right;
    if (stat(a, &left) != 0 || stat(b, &right) != 0 || !S_ISREG(left.st_mode) || !S_ISREG(right.st_mode) ||
        left.st_size != right.st_size)
        return false;
    FILE *files[] = {fopen(a, "re"), fopen(b, "re")};
    bool same = files[0] && files[1];
    char blocks[2][8192];
    for (size_t rest = left.st_size, size; same && rest > 0; rest -= size) {
        size = rest < sizeof blocks[0] ? rest : sizeof blocks[0];
        same = fread(blocks[0], 1, size, files[0]) == size && fread(blocks[1], 1, size, files[1]) == size &&
               memcmp(blocks[0], blocks[1], size) == 0;
    }
    for (int i = 0; i < 2; i++)
        if (files[i]) fclose(files[i]);
    return same;
}

/* How many folders and names the paths share at their ends. */
static int shared_ending(const char *a, const char *b) {
    int count = 0;
    for (size_t i = strlen(a), k = strlen(b); i && k && a[--i] == b[--k];) count += a[i] == '/';
    return count;
}

static bool is_peer(const struct importer_job *job, const char *origin) {
    for (const char *const *peer = job->peers; peer && *peer; peer++)
        if (same_file(*peer, origin)) return true;
    return false;
}

static const struct known_source *find_name(const struct known_sources *known, const char *name) {
    for (size_t i = 0; i < known->count; i++)
        if (strcmp(known->at[i].name, name) == 0) return &known->at[i];
    return nullptr;
}

/* The source that came from this very file or, failing that, from one that has moved or was copied here. */
static const struct known_source *find_file(const struct importer *importer,
                                            const struct known_sources *known) {
    const struct known_source *best = nullptr;
    int best_ending = 0;
    for (size_t i = 0; i < known->count; i++) {
        const char *origin = known->at[i].origin;
        if (same_file(origin, importer->origin)) return &known->at[i];
        int ending = shared_ending(origin, importer->origin);
        if (ending <= best_ending || is_peer(importer->job, origin)) continue;
        if (access(origin, F_OK) == 0 && !same_bytes(origin, importer->origin)) continue;
        best = &known->at[i];
        best_ending = ending;
    }
    return best;
}

static const char *choose_name(struct importer *importer, const struct known_sources *known) {
    const struct known_source *found = find_file(importer, known);
    if (found && !same_file(found->origin, importer->origin))
        importer_log(importer, "%s: takes the place of %s, as source '%s'", importer->job->path,
                     found->origin, found->name);
    if (found) return found->name;

    /* The shortest end of the path that no source has as its name. */
    const char *origin = importer->origin, *name = origin + strlen(origin);
    const struct known_source *namesake = nullptr;
    do {
        if (name > origin) name--;
        while (name > origin && name[-1] != '/') name--;
        found = find_name(known, name);
        if (!namesake) namesake = found;
    } while (found && name > origin);
    if (namesake)
        importer_log(importer, "%s: loads as source '%s' beside '%s', which is another file, %s",
                     importer->job->path, name, namesake->name, namesake->origin);
    return name;
}

static enum status list_sources(struct importer *importer, struct known_sources *known, struct error *err) {
    struct name after = {};
    do {
        enum status status = importer_call_world(importer, "source.list", after, err);
        if (status != STATUS_OK) return status;
        msgpack_object_array items = importer_list(importer_field(importer->result.data, "items"));
        struct known_source *grown = reallocarray(known->at, known->count + items.size + 1, sizeof *grown);
        if (!grown) return error_no_memory(err);
        known->at = grown;
        for (uint32_t i = 0; i < items.size; i++) {
            struct name name = importer_text(importer_field(items.ptr[i], "name"));
            struct name origin = importer_text(importer_field(items.ptr[i], "origin"));
            struct known_source *source = &known->at[known->count++];
            *source = (struct known_source){strndup(name.text, name.size), strndup(origin.text, origin.size)};
            if (!source->name || !source->origin) return error_no_memory(err);
        }
        after = importer_text(importer_field(importer->result.data, "next"));
    } while (after.size);
    return STATUS_OK;
}

enum status importer_name_source(struct importer *importer, bool world_exists, struct error *err) {
    importer->origin = origin_of(importer->job->path);
    if (!importer->origin) return error_no_memory(err);
    const char *given = importer->job->source;
    struct known_sources known = {};
    enum status status = world_exists && !given ? list_sources(importer, &known, err) : STATUS_OK;
    if (status == STATUS_OK) {
        importer->source = strdup(given ? given : choose_name(importer, &known));
        if (!importer->source) status = error_no_memory(err);
    }
    for (size_t i = 0; i < known.count; i++) {
        free(known.at[i].name);
        free(known.at[i].origin);
    }
    free(known.at);
    return status;
}
