/* `canplace backup` and `canplace restore`. The daemon makes and checks the bytes; these only carry them. */
#include "client/cli/json.h"
#include "client/cli/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { RESTORE_PART_BYTES = 4 << 20 };

static bool is_stream(const char *path) { return strcmp(path, "-") == 0; }

static const msgpack_object *member(const msgpack_object *map, const char *key, msgpack_object_type type) {
    for (uint32_t i = 0; map->type == MSGPACK_OBJECT_MAP && i < map->via.map.size; i++) {
        const msgpack_object_kv *pair = &map->via.map.ptr[i];
        if (pair->key.type == MSGPACK_OBJECT_STR && pair->val.type == type &&
            pair->key.via.str.size == strlen(key) && memcmp(pair->key.via.str.ptr, key, strlen(key)) == 0)
            return &pair->val;
    }
    return nullptr;
}

/* Takes over `arguments`. If `data` is not nullptr it is added to them as a bin. */
static int call(struct cli *cli, const char *method, json_t *arguments, const void *data, size_t size,
                struct canplace_packed *result) {
    msgpack_sbuffer packed = {};
    msgpack_packer packer = {&packed, msgpack_sbuffer_write};
    msgpack_pack_map(&packer, json_object_size(must(arguments)) + (data != nullptr));
    const char *key;
    json_t *value;
    json_object_foreach(arguments, key, value) {
        msgpack_pack_str_with_body(&packer, key, strlen(key));
        pack_json(&packer, value);
    }
    if (data) {
        msgpack_pack_str_with_body(&packer, "data", 4);
        msgpack_pack_bin_with_body(&packer, data, size);
    }
    enum canplace_status status = canplace_call_packed(
        cli_client(cli), method, (struct canplace_packed){packed.data, packed.size}, result);
    free(packed.data); // NOLINT(clang-analyzer-unix.Malloc): a realloc that fails frees nothing.
    json_decref(arguments);
    return status == CANPLACE_OK ? CLI_OK : cli_fail_call(cli, status);
}

static int fail_to_write(const char *path) { return cli_fail("cannot write %s: %s", path, strerror(errno)); }

static int download(struct cli *cli, FILE *file, const char *path, json_int_t *size) {
    int status = CLI_OK;
    for (bool more = true; more && status == CLI_OK;) {
        struct canplace_packed result;
        if (call(cli, "backup", json_pack("{sI}", "offset", *size), nullptr, 0, &result) != CLI_OK)
            return CLI_ERROR;
        msgpack_unpacked reply;
        msgpack_unpacked_init(&reply);
        msgpack_unpack_next(&reply, result.data, result.size, nullptr);
        const msgpack_object *data = member(&reply.data, "data", MSGPACK_OBJECT_BIN);
        more = member(&reply.data, "next", MSGPACK_OBJECT_POSITIVE_INTEGER);
        if (!data || data->via.bin.size == 0) status = cli_fail("the daemon's reply holds no backup");
        else if (fwrite(data->via.bin.ptr, data->via.bin.size, 1, file) != 1) status = fail_to_write(path);
        else *size += data->via.bin.size;
        msgpack_unpacked_destroy(&reply);
    }
    return status == CLI_OK && fflush(file) != 0 ? fail_to_write(path) : status;
}

/* Gives a finished file its name, durably. Spoils `draft`. */
static bool publish(FILE *file, char *draft, const char *path) {
    if (fsync(fileno(file)) != 0 || rename(draft, path) != 0) return false;
    int folder = open(dirname(draft), O_RDONLY | O_DIRECTORY);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
    return true;
}

/* An older backup of that name is replaced only by a whole one. */
static int download_to_file(struct cli *cli, const char *path, json_int_t *size) {
    struct stat old;
    if (stat(path, &old) == 0 && !S_ISREG(old.st_mode))
        return cli_fail("%s is not a plain file; - is standard output", path);
    char *draft;
    if (asprintf(&draft, "%s.XXXXXX", path) < 0) return cli_fail("out of memory");
    int descriptor = mkstemp(draft);
    FILE *file = descriptor < 0 ? nullptr : must(fdopen(descriptor, "wb"));
    int status = file ? download(cli, file, path, size) : fail_to_write(path);
    if (file) {
        if (status == CLI_OK && !publish(file, draft, path)) status = fail_to_write(path);
        fclose(file);
        if (status != CLI_OK) unlink(draft);
    }
    free(draft);
    return status;
}

static int run_backup(struct cli *cli) {
    const char *path = cli_value(cli, "file");
    json_int_t size = 0;
    if (is_stream(path) && isatty(STDOUT_FILENO))
        return cli_fail("a backup is not text: redirect it, or name a file");
    if (!cli_client(cli)) return CLI_ERROR;
    if (is_stream(path)) return download(cli, stdout, "standard output", &size);
    if (download_to_file(cli, path, &size) != CLI_OK) return CLI_ERROR;
    json_t *summary = must(json_pack("{sI}", "bytes", size));
    cli_print(cli, summary);
    json_decref(summary);
    return CLI_OK;
}

static int upload(struct cli *cli, FILE *file, const char *path, char *part) {
    struct canplace_packed result;
    bool replace = cli_value(cli, "replace");
    for (json_int_t offset = 0; !feof(file); offset += RESTORE_PART_BYTES) {
        size_t size = fread(part, 1, RESTORE_PART_BYTES, file);
        if (ferror(file)) return cli_fail("cannot read %s: %s", path, strerror(errno));
        json_t *arguments = json_pack("{sIsbsb}", "offset", offset, "more", !feof(file), "replace", replace);
        if (call(cli, "restore", arguments, part, size, &result) != CLI_OK) return CLI_ERROR;
        if (!feof(file)) continue;
        json_t *summary = must(unpack_json(result));
        cli_print(cli, summary);
        json_decref(summary);
    }
    return CLI_OK;
}

static int run_restore(struct cli *cli) {
    const char *path = cli_value(cli, "file");
    FILE *file = is_stream(path) ? stdin : fopen(path, "rb");
    if (!file) return cli_fail("cannot read %s: %s", path, strerror(errno));
    char *part = must(malloc(RESTORE_PART_BYTES));
    int status = cli_client(cli) ? upload(cli, file, path, part) : CLI_ERROR;
    free(part);
    fclose(file);
    return status;
}

static const struct cli_flag backup_flags[] = {
    {"file", "FILE", "Where to write it; - is standard output.", .positional = true, .required = true}, {}};

static const struct cli_flag restore_flags[] = {
    {"file", "FILE", "The backup; - is standard input.", .positional = true, .required = true},
    {"replace", nullptr,
     .doc = "Overwrite worlds of the same names. Without it, any such world stops the restore."},
    {}};

CLI_COMMAND(backup, .summary = "Copies all of a daemon's worlds, as of one moment, to a file.",
            .flags = backup_flags, .run = run_backup);
CLI_COMMAND(restore,
            .summary = "Brings back the worlds of a backup, all or none, and leaves the others alone.",
            .flags = restore_flags, .run = run_restore);
