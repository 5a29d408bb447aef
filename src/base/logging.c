#include "base/logging.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static const char *process_name = "rowlock";
static enum log_level lowest_level = LOG_INFO;

void logging_configure(const char *name, enum log_level lowest)
{
    process_name = name;
    lowest_level = lowest;
}

static void write_line(enum log_level level, const char *format, va_list arguments)
{
    static const char *const level_names[] = {"debug", "info", "warning", "error"};
    char message[1024];
    vsnprintf(message, sizeof message, format, arguments);

    char escaped[4 * sizeof message];
    char *end = escaped;
    for (const unsigned char *c = (unsigned char *)message; *c; c++) {
        if (*c < ' ' || *c == 0x7f)
            end += sprintf(end, "\\x%02x", *c);
        else
            *end++ = (char)*c;
    }
    *end = '\0';

    struct timespec now;
    struct tm parts;
    char stamp[32];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(stamp, sizeof stamp, "%Y-%m-%dT%H:%M:%S", gmtime_r(&now.tv_sec, &parts));
    fprintf(stderr, "%s.%03ldZ %s %s: %s\n", stamp, now.tv_nsec / 1000000, process_name,
            level_names[level], escaped);
}

void log_line(enum log_level level, const char *format, ...)
{
    if (level < lowest_level)
        return;
    va_list arguments;
    va_start(arguments, format);
    write_line(level, format, arguments);
    va_end(arguments);
}

void fatal(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line(LOG_ERROR, format, arguments);
    va_end(arguments);
    _exit(1);
}

void assertion_failed(const char *condition, const char *file, int line)
{
    log_line(LOG_ERROR, "bug at %s:%d: expected %s", file, line, condition);
    abort();
}
