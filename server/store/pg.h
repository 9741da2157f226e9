/* pg.h: statements on one PostgreSQL connection, with values in binary and a bound on every wait.
 *
 * The first failure is kept and makes every later statement do nothing, so a caller checks once, at the end.
 */
#pragma once

#include <endian.h>
#include <postgresql/libpq-fe.h>
#include <stdatomic.h>

#include "server/store/fields.h"

struct pg {
    const char *url;
    int patience_ms;            /* For one statement. */
    const atomic_bool *give_up; /* Ends a wait early. May be nullptr. */
    PGconn *connection;
    bool failed;
    bool swollen; /* It has carried something large, and libpq never shrinks its buffers. */
    char cause[300];
};

/* Refuses a URL that libpq could misread, or quote with its password. The message has none of it. */
[[nodiscard]] enum status pg_check_url(const char *url, struct error *err);

/* Drops the connection that it has, forgets its failure, and makes another. */
void pg_connect(struct pg *pg);
void pg_close(struct pg *pg); /* Rolls back what was not committed. */

void pg_fail(struct pg *pg, const char *cause);
[[nodiscard]] enum status pg_status(const struct pg *pg, struct error *err);

/* No bytes are nullptr. They are borrowed while the statement runs. */
struct pg_value {
    const void *bytes;
    size_t size;
};

#define PG_BIGINT(number) ((struct pg_value){&(uint64_t){htobe64(number)}, sizeof(uint64_t)})

static inline struct pg_value pg_name(struct name name) { return (struct pg_value){name.text, name.size}; }

/* An array of bigint or of bytea. A zeroed one is empty. */
struct pg_array {
    struct buffer bytes;
    uint32_t count;
};

enum pg_type { PG_TYPE_BYTEA = 17, PG_TYPE_BIGINT = 20 };

void pg_array_add(struct pg_array *array, struct pg_value value);
struct pg_value pg_array_value(struct pg *pg, struct pg_array *array, enum pg_type type);
void pg_array_deinit(struct pg_array *array);

/* Runs one statement, which casts its values. The caller clears the rows, which are nullptr after a failure.
 */
PGresult *pg_query(struct pg *pg, const char *text, const struct pg_value *values, size_t count);

#define PG_QUERY(pg, text, ...)                                                                              \
    pg_query(pg, text, (const struct pg_value[]){__VA_ARGS__},                                               \
             sizeof((const struct pg_value[]){__VA_ARGS__}) / sizeof(struct pg_value))
#define PG_RUN(...) PQclear(PG_QUERY(__VA_ARGS__))

/* Several statements without values. */
void pg_script(struct pg *pg, const char *text);

static inline struct fields pg_bytes(const PGresult *rows, int row, int column) {
    return (struct fields){.at = PQgetvalue(rows, row, column), .size = PQgetlength(rows, row, column)};
}

static inline struct name pg_text(const PGresult *rows, int row, int column) {
    return (struct name){PQgetvalue(rows, row, column), PQgetlength(rows, row, column)};
}

/* Of a bigint column. nullptr gives 0. */
static inline int64_t pg_bigint(const PGresult *rows, int row, int column) {
    struct fields bytes = pg_bytes(rows, row, column);
    return (int64_t)be64toh(TAKE_FIELD(&bytes, uint64_t));
}

/* The first bigint of `rows`, or 0. Clears them. */
int64_t pg_first(PGresult *rows);

/* The next notification, for PQfreemem, or nullptr if none comes within `wait_ms`. */
PGnotify *pg_notification(struct pg *pg, int wait_ms);
