#include "server/store/pg.h"

#include <assert.h>
#include <poll.h>
#include <stdio.h>

#include "server/base/clock.h"
#include "server/base/log.h"

enum { VALUES_MAX = 8, GLANCE_MS = 100, FORMAT_BINARY = 1, LARGE_BYTES = 1 << 20 };

/* After a wrong separator or with the host left out, a password is part of a value that errors quote. */
static bool has_stray_password(const PQconninfoOption *option) {
    for (; option->keyword; option++) {
        const char *value = option->val;
        if (!value || option->dispchar[0] == '*') continue;
        if (strcasestr(value, "password=")) return true;
        if (strcmp(option->keyword, "port") == 0 && value[strspn(value, "0123456789,")]) return true;
    }
    return false;
}

enum status pg_check_url(const char *url, struct error *err) {
    bool has_scheme = strncmp(url, "postgresql://", 13) == 0 || strncmp(url, "postgres://", 11) == 0;
    if (!has_scheme)
        return error_set(err, STATUS_BAD_REQUEST, "--data wants a folder or a postgresql:// URL");
    /* With any other @, libpq would take part of a password for a host or a port. */
    const char *at = strrchr(url, '@');
    PQconninfoOption *options =
        !at || at == strpbrk(strstr(url, "//") + 2, "@/?") ? PQconninfoParse(url, nullptr) : nullptr;
    bool sound = options && !has_stray_password(options);
    PQconninfoFree(options);
    if (!sound)
        return error_set(err, STATUS_BAD_REQUEST,
                         "--data: the URL is malformed or has an unknown parameter; within a user or a "
                         "password write @ as %%40, / as %%2F, ? as %%3F and %% as %%25");
    return STATUS_OK;
}

void pg_fail(struct pg *pg, const char *cause) {
    if (!pg->failed) snprintf(pg->cause, sizeof pg->cause, "%.*s", (int)strcspn(cause, "\n"), cause);
    pg->failed = true;
}

enum status pg_status(const struct pg *pg, struct error *err) {
    return pg->failed ? error_set(err, STATUS_UNAVAILABLE, "the database failed: %s", pg->cause) : STATUS_OK;
}

static void log_notice(void *, const char *message) { log_at(LOG_DEBUG, "the database says: %s", message); }

void pg_connect(struct pg *pg) {
    /* The URL comes last, so that it overrides the rest. */
    static const char *const keys[] = {"fallback_application_name",
                                       "connect_timeout",
                                       "target_session_attrs",
                                       "keepalives_idle",
                                       "tcp_user_timeout",
                                       "dbname",
                                       nullptr};
    const char *const values[] = {"canplaced", "3", "read-write", "30", "10000", pg->url, nullptr};
    pg_close(pg);
    pg->failed = false;
    pg->connection = PQconnectdbParams(keys, values, true);
    if (PQstatus(pg->connection) != CONNECTION_OK || PQsetnonblocking(pg->connection, true) != 0)
        pg_fail(pg, pg->connection ? PQerrorMessage(pg->connection) : "out of memory");
    else PQsetNoticeProcessor(pg->connection, log_notice, nullptr);
}

void pg_close(struct pg *pg) {
    if (pg->connection) PQfinish(pg->connection);
    pg->connection = nullptr;
    pg->swollen = false;
}

/* On the wire: dimensions, flags, type, length and lower bound, then each item's size and bytes. */
enum { ARRAY_HEADER_BYTES = 5 * sizeof(uint32_t) };

void pg_array_add(struct pg_array *array, struct pg_value value) {
    if (array->count++ == 0) buffer_extend(&array->bytes, ARRAY_HEADER_BYTES);
    PUT_FIELD(&array->bytes, uint32_t, htobe32(value.size ? value.size : UINT32_MAX));
    buffer_append(&array->bytes, value.bytes, value.size);
}

struct pg_value pg_array_value(struct pg *pg, struct pg_array *array, enum pg_type type) {
    if (array->bytes.size == 0) buffer_extend(&array->bytes, ARRAY_HEADER_BYTES);
    uint32_t header[] = {htobe32(1), htobe32(1), htobe32(type), htobe32(array->count), htobe32(1)};
    if (array->bytes.failed) pg_fail(pg, "out of memory");
    else memcpy(array->bytes.data, header, sizeof header);
    return (struct pg_value){array->bytes.data, array->bytes.size};
}

void pg_array_deinit(struct pg_array *array) {
    buffer_deinit(&array->bytes);
    array->count = 0;
}

/* Sends and receives until a result can be taken without blocking. */
static bool await_result(struct pg *pg, int64_t deadline_ms) {
    for (int unsent; !pg->failed && ((unsent = PQflush(pg->connection)) || PQisBusy(pg->connection));) {
        struct pollfd socket = {PQsocket(pg->connection), unsent ? POLLIN | POLLOUT : POLLIN, 0};
        bool quiet = unsent >= 0 && poll(&socket, 1, GLANCE_MS) == 0;
        if (unsent < 0 || !PQconsumeInput(pg->connection)) pg_fail(pg, PQerrorMessage(pg->connection));
        if (quiet && (clock_ms() > deadline_ms || (pg->give_up && *pg->give_up)))
            pg_fail(pg, "it does not answer");
    }
    return !pg->failed;
}

/* The last result of what was `sent`. */
static PGresult *finish(struct pg *pg, bool sent) {
    int64_t deadline_ms = clock_ms() + pg->patience_ms;
    if (!sent) pg_fail(pg, PQerrorMessage(pg->connection));
    PGresult *last = nullptr;
    for (PGresult *next; await_result(pg, deadline_ms) && (next = PQgetResult(pg->connection)); last = next) {
        PQclear(last);
        pg->swollen |= PQresultMemorySize(next) > LARGE_BYTES;
        if (PQresultStatus(next) != PGRES_COMMAND_OK && PQresultStatus(next) != PGRES_TUPLES_OK)
            pg_fail(pg, PQresultErrorMessage(next));
    }
    if (!pg->failed) return last;
    PQclear(last);
    return nullptr;
}

PGresult *pg_query(struct pg *pg, const char *text, const struct pg_value *values, size_t count) {
    const char *bytes[VALUES_MAX] = {};
    int sizes[VALUES_MAX] = {}, formats[VALUES_MAX] = {};
    assert(count <= VALUES_MAX);
    for (size_t i = 0; i < count; i++) {
        bytes[i] = values[i].size ? values[i].bytes : nullptr;
        sizes[i] = (int)values[i].size;
        formats[i] = FORMAT_BINARY;
        pg->swollen |= values[i].size > LARGE_BYTES;
    }
    if (pg->failed) return nullptr;
    return finish(pg, PQsendQueryParams(pg->connection, text, (int)count, nullptr, bytes, sizes, formats,
                                        FORMAT_BINARY));
}

void pg_script(struct pg *pg, const char *text) {
    if (!pg->failed) PQclear(finish(pg, PQsendQuery(pg->connection, text)));
}

int64_t pg_first(PGresult *rows) {
    int64_t first = PQntuples(rows) > 0 ? pg_bigint(rows, 0, 0) : 0;
    PQclear(rows);
    return first;
}

PGnotify *pg_notification(struct pg *pg, int wait_ms) {
    if (pg->failed) return nullptr;
    PGnotify *notification = PQnotifies(pg->connection);
    if (notification) return notification;
    poll(&(struct pollfd){PQsocket(pg->connection), POLLIN, 0}, 1, wait_ms);
    if (!PQconsumeInput(pg->connection)) pg_fail(pg, PQerrorMessage(pg->connection));
    return PQnotifies(pg->connection);
}
