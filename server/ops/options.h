/* options.h: the daemon's settings, from its flags and from CANPLACED_* in the environment. */
#pragma once

#include <stddef.h>

#include "proto/error.h"
#include "server/base/log.h"

/* The strings borrow from the arguments and the environment. Those without a default may be nullptr. */
struct options {
    const char *address, *http_address;
    const char *folder; /* nullptr to store nothing. */
    const char *token_file, *tls_cert, *tls_key;
    const char **files; /* From malloc, on failure too. */
    size_t file_count;
    size_t threads, connections_max, memory_max; /* connections_max is 0 unless given. */
    enum log_level log_level;
};

enum { CONNECTIONS_DEFAULT = 10000 };

/* Exits after --help and --version. */
[[nodiscard]] enum status options_read(int argc, char **argv, struct options *options, struct error *err);
