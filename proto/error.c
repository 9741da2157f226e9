#include "proto/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *status_code(enum status status) {
    static const char *const codes[] = {[STATUS_OK] = "ok",
#define X(name, code, meaning) [STATUS_##name] = (code),
                                        STATUS_LIST(X)
#undef X
    };
    return codes[status];
}

void error_format(struct error *err, enum status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
    err->status = status;
}

enum status error_prefix(struct error *err, const char *format, ...) {
    struct error cause = *err;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
    size_t used = strlen(err->message);
    size_t kept = strnlen(cause.message, sizeof err->message - 1 - used);
    memcpy(err->message + used, cause.message, kept);
    err->message[used + kept] = '\0';
    return err->status;
}
