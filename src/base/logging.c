#include "base/logging.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/json.h"

#define MESSAGE_BYTES 1024

static enum log_format line_format;
static const char *process_name = "rowlock";
static enum log_level lowest_level = LOG_INFO;

void logging_configure(const char *name, enum log_level lowest, enum log_format format)
{
    process_name = name;
    lowest_level = lowest;
    line_format = format;
}

static void write_json_line(const char *stamp, const char *level, const char *message)
{
    /* Room for the longest line, since running out of memory is logged too. */
    char storage[8 * MESSAGE_BYTES];
    struct buffer line = {storage, 0, sizeof storage};
    struct json json = {.out = &line};
    json_open(&json, '{');
    JSON_STRING(&json, "time", bytes_of(stamp));
    JSON_STRING(&json, "node", bytes_of(process_name));
    JSON_STRING(&json, "level", bytes_of(level));
    JSON_STRING(&json, "message", bytes_of(message));
    json_close(&json, '}');
    fprintf(stderr, "%s\n", buffer_string(&line));
}

static void write_text_line(const char *stamp, const char *level, const char *message)
{
    char escaped[4 * MESSAGE_BYTES];
    char *end = escaped;
    for (const unsigned char *c = (const unsigned char *)message; *c; c++) {
        if (iscntrl(*c))
            end += sprintf(end, "\\x%02x", *c);
        else
            *end++ = (char)*c;
    }
    *end = '\0';
    fprintf(stderr, "%s %s %s: %s\n", stamp, process_name, level, escaped);
}

static void write_line(enum log_level level, const char *format, va_list arguments)
{
    static const char *const level_names[] = {"debug", "info", "warning", "error"};
    char message[MESSAGE_BYTES], stamp[64];
    vsnprintf(message, sizeof message, format, arguments);

    struct timespec now;
    struct tm parts;
    clock_gettime(CLOCK_REALTIME, &now);
    size_t used = strftime(stamp, sizeof stamp, "%Y-%m-%dT%H:%M:%S", gmtime_r(&now.tv_sec, &parts));
    snprintf(stamp + used, sizeof stamp - used, ".%03ldZ", now.tv_nsec / 1000000);
    (line_format == LOG_AS_JSON ? write_json_line : write_text_line)(stamp, level_names[level],
                                                                     message);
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
