#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

static const struct {
    const char *name;
    int http_status;
} codes[] = {{"", 200},
#define X(name, status) {#name, status},
             ERROR_CODES(X)
#undef X
};

const char *error_name(enum error_code code)
{
    return codes[code].name;
}

enum error_code error_from_name(struct bytes name)
{
    for (size_t code = 0; code < COUNT_OF(codes); code++)
        if (bytes_equal(name, bytes_of(codes[code].name)))
            return (enum error_code)code;
    return ERR_INTERNAL;
}

int error_http_status(enum error_code code)
{
    return codes[code].http_status;
}

void error_set(struct error *error, enum error_code code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error->code = code;
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}
