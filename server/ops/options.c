#include "server/ops/options.h"

#include <ctype.h>
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/resource.h>
#include <uv.h>

#include "proto/methods.h"
#include "server/store/pg.h"

#define DEFAULT_FOLDER "./canplace-data"

enum { THREADS_MAX = 1024, CONNECTIONS_MAX = 1000000, MEMORY_MIN = 32 << 20 };

#define FLAG_LIST(X)                                                                                         \
    X(LISTEN, "listen", "HOST:PORT", "port 0 takes a free one (default " DEFAULT_ADDRESS ")")                \
    X(DATA, "data", "DIR|URL", "a folder (default " DEFAULT_FOLDER ") or postgresql://...")                  \
    X(MEMORY, "memory", "", "store nothing")                                                                 \
    X(THREADS, "threads", "N", "threads that answer queries (default: the cores that it may use)")           \
    X(LOAD, "load", "FILE", "a model, level or world file for world 'default'; may be repeated")             \
    X(TOKEN_FILE, "token-file", "FILE", "lines of TOKEN read|write [WORLD...]; needed off loopback")         \
    X(TLS_CERT, "tls-cert", "FILE", "speak TLS only, with this chain of certificates (PEM)")                 \
    X(TLS_KEY, "tls-key", "FILE", "its private key (PEM)")                                                   \
    X(HTTP, "http", "HOST:PORT", "serve /metrics, /livez and /readyz")                                       \
    X(LOG_LEVEL, "log-level", "LEVEL", "error, warn, info (default) or debug")                               \
    X(MAX_CONNECTIONS, "max-connections", "N", "clients at once (default 10000)")                            \
    X(MAX_MEMORY, "max-memory", "SIZE",                                                                      \
      "refuse edits past this, such as 4G (default: 80% of what there is)")                                  \
    X(HELP, "help", "", "print this")                                                                        \
    X(VERSION, "version", "", "print the version")

enum flag {
#define X(flag, name, value, meaning) FLAG_##flag,
    FLAG_LIST(X)
#undef X
        FLAG_COUNT
};

static const struct {
    const char *name, *variable, *value, *meaning;
} flags[] = {
#define X(flag, name, value, meaning) {"--" name, "CANPLACED_" #flag, value, meaning},
    FLAG_LIST(X)
#undef X
};

/* A flag's text, or nullptr, and the name under which it was given. */
struct setting {
    const char *text, *source;
};

static void print_help() {
    puts("usage: canplaced [FLAG]...\n\nAnswers, over TCP, whether a piece can be placed in a game world.\n");
    for (int i = 0; i < FLAG_COUNT; i++)
        printf("  %s %-*s %s\n", flags[i].name, 19 - (int)strlen(flags[i].name), flags[i].value,
               flags[i].meaning);
    puts("\nA flag that is not given is read from the environment: --token-file from CANPLACED_TOKEN_FILE,\n"
         "--memory from CANPLACED_MEMORY=1. SIGHUP reads the tokens, the certificate and each --load again.");
}

static enum status read_flags(int argc, char **argv, struct setting *settings, struct options *options,
                              struct error *err) {
    enum { FIRST_CODE = 256 };
    struct option table[FLAG_COUNT + 1] = {};
    for (int i = 0; i < FLAG_COUNT; i++)
        table[i] = (struct option){flags[i].name + 2, *flags[i].value != 0, nullptr, FIRST_CODE + i};
    int word = optind;
    for (int code; (code = getopt_long(argc, argv, "+:h", table, nullptr)) != -1 && code != '?';
         word = optind) {
        if (code == ':' || (optarg && !*optarg))
            return error_set(err, STATUS_BAD_REQUEST, "%s needs a value; see --help", argv[word]);
        enum flag flag = code == 'h' ? FLAG_HELP : code - FIRST_CODE;
        /* No abbreviations: `--token SECRET` would be logged as a file that is missing. */
        if (code != 'h' && strcspn(argv[word], "=") != strlen(flags[flag].name)) break;
        if (flag == FLAG_HELP) print_help();
        if (flag == FLAG_VERSION) puts("canplaced " CANPLACE_VERSION);
        if (flag >= FLAG_HELP) exit(EXIT_SUCCESS);
        if (flag == FLAG_LOAD) options->files[options->file_count++] = optarg;
        settings[flag] = (struct setting){optarg ? optarg : "1", flags[flag].name};
    }
    if (word == argc) return STATUS_OK;
    return error_set(err, STATUS_BAD_REQUEST, "unknown flag or stray word '%.*s'; see --help",
                     (int)strcspn(argv[word], "=:"), argv[word]);
}

/* A flag that says where worlds live overrides both variables that do. */
static void read_environment(struct setting *settings) {
    bool store_given = settings[FLAG_DATA].text || settings[FLAG_MEMORY].text;
    for (int i = 0; i < FLAG_HELP; i++) {
        const char *text = getenv(flags[i].variable);
        if (settings[i].text || (store_given && (i == FLAG_DATA || i == FLAG_MEMORY))) continue;
        if (text && *text) settings[i] = (struct setting){text, flags[i].variable};
    }
}

static enum status refuse(struct setting setting, const char *wanted, struct error *err) {
    return error_set(err, STATUS_BAD_REQUEST, "%s wants %s, not '%s'", setting.source, wanted, setting.text);
}

/* These leave the value alone if the setting is not given. */

static enum status read_count(struct setting setting, long most, size_t *count, struct error *err) {
    if (!setting.text) return STATUS_OK;
    char *end, wanted[64];
    long number = strtol(setting.text, &end, 10);
    snprintf(wanted, sizeof wanted, "a number from 1 to %ld", most);
    if (*end || number < 1 || number > most) return refuse(setting, wanted, err);
    *count = number;
    return STATUS_OK;
}

static enum status read_size(struct setting setting, size_t *size, struct error *err) {
    if (!setting.text) return STATUS_OK;
    static const char units[] = "KMGT";
    char *end;
    double bytes = strtod(setting.text, &end);
    end += *end == ' ';
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : nullptr;
    if (unit) {
        bytes = ldexp(bytes, 10 * (int)(unit - units + 1));
        end += 1 + (end[1] == 'i');
    }
    end += toupper((unsigned char)*end) == 'B';
    if (*end || !(bytes >= MEMORY_MIN && bytes < 0x1p62))
        return refuse(setting, "a size of at least 32M, such as 512M or 4G", err);
    *size = (size_t)bytes;
    return STATUS_OK;
}

static enum status read_choice(struct setting setting, const char *const *choices, int count,
                               const char *wanted, int *index, struct error *err) {
    if (!setting.text) return STATUS_OK;
    for (*index = 0; *index < count; ++*index)
        if (strcasecmp(setting.text, choices[*index]) == 0) return STATUS_OK;
    return refuse(setting, wanted, err);
}

/* libuv knows of a container's limit under cgroup v2 only from 1.45. */
static size_t available_memory() {
    char text[32] = "";
    FILE *file = fopen("/sys/fs/cgroup/memory.max", "re");
    uint64_t least = uv_get_total_memory(), limit = uv_get_constrained_memory();
    if (file && fgets(text, sizeof text, file) && !limit) limit = strtoull(text, nullptr, 10);
    if (file) fclose(file);
    struct rlimit space;
    if (getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur < least) least = space.rlim_cur;
    return limit && limit < least ? limit : least;
}

static enum status read_store(const struct setting *settings, struct options *options, struct error *err) {
    static const char *const answers[] = {"0", "1", "false", "true", "no", "yes"};
    struct setting data = settings[FLAG_DATA];
    int answer = 0;
    TRY(read_choice(settings[FLAG_MEMORY], answers, 6, "1 or 0", &answer, err));
    bool memory = answer % 2;
    if (data.text && strstr(data.text, "://")) TRY(pg_check_url(data.text, err));
    /* Taken for a folder, libpq's other form or a mistyped URL would give each replica a store of its own. */
    if (data.text && !strstr(data.text, "://") &&
        (strstr(data.text, "host=") || strstr(data.text, "dbname=") || strstr(data.text, "password=") ||
         strstr(data.text, "postgresql:") || strstr(data.text, "postgres:")))
        return error_set(err, STATUS_BAD_REQUEST, "%s: name a database by a URL, postgresql://USER@HOST/NAME",
                         data.source);
    if (memory && data.text)
        return error_set(err, STATUS_BAD_REQUEST, "give %s or %s, not both", data.source,
                         settings[FLAG_MEMORY].source);
    options->folder = memory || data.text ? data.text : DEFAULT_FOLDER;
    return STATUS_OK;
}

enum status options_read(int argc, char **argv, struct options *options, struct error *err) {
    *options = (struct options){.threads = uv_available_parallelism(),
                                .memory_max = available_memory() / 5 * 4,
                                .files = calloc(argc + 1, sizeof(char *))};
    if (!options->files) return error_no_memory(err);
    struct setting settings[FLAG_COUNT] = {};
    TRY(read_flags(argc, argv, settings, options, err));
    read_environment(settings);
    if (settings[FLAG_LOAD].text && options->file_count == 0)
        options->files[options->file_count++] = settings[FLAG_LOAD].text;
    options->address = settings[FLAG_LISTEN].text ? settings[FLAG_LISTEN].text : DEFAULT_ADDRESS;
    options->http_address = settings[FLAG_HTTP].text;
    options->token_file = settings[FLAG_TOKEN_FILE].text;
    options->tls_cert = settings[FLAG_TLS_CERT].text;
    options->tls_key = settings[FLAG_TLS_KEY].text;
    if (!options->tls_cert != !options->tls_key)
        return error_set(err, STATUS_BAD_REQUEST, "give both --tls-cert and --tls-key, or neither");
    int level = LOG_INFO;
    TRY(read_choice(settings[FLAG_LOG_LEVEL], log_level_names, LOG_LEVEL_COUNT, "error, warn, info or debug",
                    &level, err));
    options->log_level = level;
    TRY(read_count(settings[FLAG_THREADS], THREADS_MAX, &options->threads, err));
    TRY(read_count(settings[FLAG_MAX_CONNECTIONS], CONNECTIONS_MAX, &options->connections_max, err));
    TRY(read_size(settings[FLAG_MAX_MEMORY], &options->memory_max, err));
    return read_store(settings, options, err);
}
