#include "server/store/sql.h"

#include <assert.h>
#include <stdio.h>

bool sql_check(struct sql *sql, int code) {
    if (sql->code == SQLITE_OK && code != SQLITE_OK) {
        sql->code = code;
        bool from_system = code == SQLITE_IOERR || code == SQLITE_CANTOPEN;
        int cause = from_system ? sqlite3_system_errno(sql->db) : 0;
        snprintf(sql->cause, sizeof sql->cause, "%s%s%s", sqlite3_errstr(code), cause ? ": " : "",
                 cause ? strerror(cause) : "");
    }
    return sql->code == SQLITE_OK;
}

static sqlite3_stmt *prepare(struct sql *sql, const char *text) {
    size_t i = 0;
    while (sql->cache[i].text && sql->cache[i].text != text) i++;
    assert(i + 1 < SQL_STATEMENTS_MAX);
    if (!sql->cache[i].text && sql_check(sql, sqlite3_prepare_v3(sql->db, text, -1, SQLITE_PREPARE_PERSISTENT,
                                                                 &sql->cache[i].statement, nullptr)))
        sql->cache[i].text = text;
    return sql->cache[i].statement;
}

static int bind(sqlite3_stmt *statement, int index, struct sql_value value) {
    if (value.type == SQL_INTEGER) return sqlite3_bind_int64(statement, index, value.integer);
    if (value.type == SQL_NULL) return sqlite3_bind_null(statement, index);
    return sqlite3_bind_blob64(statement, index, value.bytes, value.integer, SQLITE_STATIC);
}

sqlite3_stmt *sql_start(struct sql *sql, const char *text, const struct sql_value *values) {
    sqlite3_stmt *statement = sql->code == SQLITE_OK ? prepare(sql, text) : nullptr;
    for (int i = 0; statement && values[i].type != SQL_END; i++)
        if (!sql_check(sql, bind(statement, i + 1, values[i]))) return nullptr;
    return statement;
}

/* A reset keeps the bindings, whose bytes are only borrowed. */
int sql_stop(sqlite3_stmt *statement) {
    int code = sqlite3_reset(statement);
    if (statement) sqlite3_clear_bindings(statement);
    return code;
}

bool sql_row(struct sql *sql, sqlite3_stmt *statement) {
    int code = statement && sql->code == SQLITE_OK ? sqlite3_step(statement) : SQLITE_DONE;
    if (code == SQLITE_ROW) return true;
    if (code != SQLITE_DONE) sql_check(sql, code);
    sql_stop(statement);
    return false;
}

int64_t sql_finish(struct sql *sql, sqlite3_stmt *statement) {
    if (!sql_row(sql, statement)) return 0;
    int64_t first = sqlite3_column_int64(statement, 0);
    sql_check(sql, sql_stop(statement));
    return first;
}

void sql_script(struct sql *sql, const char *text) {
    if (sql->code == SQLITE_OK) sql_check(sql, sqlite3_exec(sql->db, text, nullptr, nullptr, nullptr));
}

void sql_close(struct sql *sql) {
    for (size_t i = 0; sql->cache[i].text; i++) sqlite3_finalize(sql->cache[i].statement);
    sqlite3_close(sql->db);
    *sql = (struct sql){};
}
