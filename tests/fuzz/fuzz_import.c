/* canplace-import on a file of any kind, up to where assimp would take over. The input's first byte gives the
 * kind.
 *
 * The importer ends its process on a fault and leaves memory to the exit. Here it jumps back instead, and
 * what it still held is freed. */
#include <assimp/cimport.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define entry search_entry /* The importer has a struct of that name too. */
#include <search.h>
#undef entry

/* NOLINTBEGIN(bugprone-reserved-identifier, bugprone-suspicious-include) */
void __real_free(void *block);

static jmp_buf ended;
static void *held; /* A tree of blocks. */

static int compare(const void *a, const void *b) { return (a > b) - (a < b); }

static void *hold(void *block) {
    if (block) tsearch(block, &held, compare);
    return block;
}

static void *release(void *block) {
    tdelete(block, &held, compare);
    return block;
}

static int hold_text(char **text, int size) { return size >= 0 && hold(*text) ? size : -1; }

void __wrap_free(void *block) { __real_free(release(block)); }
int __wrap_setrlimit() { return 0; }
void *__wrap_aiImportFileExWithProperties() { return nullptr; }

/* A damaged file may ask for any amount; the real process has a limit to refuse it by. */
#define calloc(count, size) ((double)(count) * (size) > 1e8 ? nullptr : hold(calloc(count, size)))
#define reallocarray(block, count, size) hold(reallocarray(release(block), count, size))
#define vasprintf(text, ...) hold_text(text, vasprintf(text, __VA_ARGS__))
#define _exit(status) longjmp(ended, 1)
#define main import_main
#include "client/import/main.c"
#include "client/import/mesh.c"
#include "client/import/report.c"

/* Whatever path an input names, only the seeds' folder is read. */
char *__wrap_path_beside(const char *, const char *path) {
    return text_format("kit/%s", path_base(path)[0] == '.' ? "" : path_base(path));
}

/* Blocks that libraries gave the importer are not in `held`. */
const char *__asan_default_options() { return "detect_leaks=0"; }
/* NOLINTEND(bugprone-reserved-identifier, bugprone-suspicious-include) */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    /* In the order of seeds.py. */
    static char *const names[] = {"a.obj", "zones.obj", "a.ply",     "a.stl", "a.gltf", "a.glb",
                                  "a.fbx", "a.json",    "a.geojson", "a.raw", "a.png",  "N44W072.hgt"};
    if (size == 0) return 0;
    char *name = names[data[0] % (sizeof names / sizeof *names)];
    FILE *file = fopen(name, "wb");
    if (!file || fwrite(data + 1, 1, size - 1, file) != size - 1 || fclose(file) != 0) abort();
    char *argv[] = {"canplace-import", name == names[1] ? "--zones" : "--scale=1", name, nullptr};
    optind = place_count = 0;
    new_indices = (index_array){};
    if (!setjmp(ended)) import_main(3, argv);
    unlink(name);
    tdestroy(held, __real_free);
    held = nullptr;
    return 0;
}
