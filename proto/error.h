/* error.h: the protocol's error codes, and a code with its message. */
#pragma once

#define STATUS_LIST(X)                                                                                       \
    X(BAD_REQUEST, "bad_request", "An argument is missing, unknown or has a value that makes no sense.")     \
    X(UNKNOWN_METHOD, "unknown_method", "There is no such method.")                                          \
    X(NOT_FOUND, "not_found", "There is no such world, mesh, object or zone.")                               \
    X(EXISTS, "exists", "The name or id is taken.")                                                          \
    X(IN_USE, "in_use", "An object still uses the mesh.")                                                    \
    X(TOO_LARGE, "too_large", "The request is past a limit.")                                                \
    X(UNAUTHORIZED, "unauthorized", "The connection may not do this.")                                       \
    X(UNAVAILABLE, "unavailable", "The daemon is full, or its store failed; try again later.")

enum status {
    STATUS_OK,
#define X(name, code, meaning) STATUS_##name,
    STATUS_LIST(X)
#undef X
};

struct error {
    enum status status;
    char message[512];
};

/* The code as it goes on the wire, or "ok". */
const char *status_code(enum status status);

[[gnu::format(printf, 3, 4)]] void error_format(struct error *err, enum status status, const char *format,
                                                ...);

/* Fills `err` and yields `status`. A macro, so that analysers see which status comes back. */
#define error_set(err, status, ...) (error_format(err, status, __VA_ARGS__), (status))

static inline enum status error_no_memory(struct error *err) {
    return error_set(err, STATUS_UNAVAILABLE, "out of memory");
}

/* Puts context, such as "pieces[3]: ", before the message. Returns the error's status. */
[[gnu::format(printf, 2, 3)]] enum status error_prefix(struct error *err, const char *format, ...);

/* Returns from the calling function unless `call` yields STATUS_OK. For code with nothing to undo. */
#define TRY(call)                                                                                            \
    do {                                                                                                     \
        enum status tried = (call);                                                                          \
        if (tried != STATUS_OK) return tried;                                                                \
    } while (0)
