/* sql.h: statements on one SQLite connection, prepared once.
 *
 * The first failure is kept and makes every later statement do nothing, so a caller checks once, at the end.
 */
#pragma once

#include <sqlite3.h>

#include "server/store/fields.h"

enum { SQL_STATEMENTS_MAX = 48 };

struct sql {
    sqlite3 *db;
    int code; /* SQLITE_OK, or the first failure. */
    char cause[200];
    struct {
        const char *text;
        sqlite3_stmt *statement;
    } cache[SQL_STATEMENTS_MAX];
};

struct sql_value {
    enum { SQL_END, SQL_NULL, SQL_INTEGER, SQL_BYTES } type;
    int64_t integer; /* Or the number of bytes. */
    const void *bytes;
};

static inline struct sql_value sql_integer(int64_t integer) {
    return (struct sql_value){SQL_INTEGER, integer, nullptr};
}
static inline struct sql_value sql_id(int64_t id) {
    return (struct sql_value){id ? SQL_INTEGER : SQL_NULL, id, nullptr};
}

/* No bytes are nullptr. They are borrowed while the statement runs. */
static inline struct sql_value sql_bytes(const void *bytes, size_t size) {
    return (struct sql_value){size ? SQL_BYTES : SQL_NULL, (int64_t)size, bytes};
}
static inline struct sql_value sql_name(struct name name) { return sql_bytes(name.text, name.size); }

/* `text` is a literal, and `values` end with SQL_END. Returns NULL after a failure. */
sqlite3_stmt *sql_start(struct sql *sql, const char *text, const struct sql_value *values);

/* Steps to the next row. Where a caller stops early, sql_stop ends the statement. Both accept nullptr. */
bool sql_row(struct sql *sql, sqlite3_stmt *statement);
int sql_stop(sqlite3_stmt *statement);

/* Runs a statement, and returns the first integer that it yields, or 0. */
int64_t sql_finish(struct sql *sql, sqlite3_stmt *statement);

#define SQL_START_LIST(sql, text, ...) sql_start(sql, text, (const struct sql_value[]){__VA_ARGS__})
#define SQL_START(sql, ...) SQL_START_LIST(sql, __VA_ARGS__, {SQL_END, 0, nullptr})
#define SQL_RUN(sql, ...) sql_finish(sql, SQL_START(sql, __VA_ARGS__))

/* Several statements, run once. */
void sql_script(struct sql *sql, const char *text);

/* Keeps `code`, if it is the first failure. Returns whether all is well. */
bool sql_check(struct sql *sql, int code);

static inline struct fields sql_column(sqlite3_stmt *statement, int column) {
    const char *bytes = sqlite3_column_blob(statement, column);
    return (struct fields){.at = bytes, .size = bytes ? sqlite3_column_bytes(statement, column) : 0};
}

void sql_close(struct sql *sql);
