/* logging: lines on standard error, and the two ways in which a process stops itself. */
#pragma once

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

enum log_level {
    LOG_DEBUG,
    LOG_INFO,
    LOG_WARNING,
    LOG_ERROR
};

enum log_format {
    LOG_AS_TEXT,
    LOG_AS_JSON
};

/* `name` is in each line, and must outlive all logging. */
void logging_configure(const char *name, enum log_level lowest, enum log_format format);

/* Control characters are escaped, so users' text cannot forge a line. */
void log_line(enum log_level level, const char *format, ...) PRINTF_LIKE(2);

/* For a machine that has failed us, such as a disk: going on could lose data. */
_Noreturn void fatal(const char *format, ...) PRINTF_LIKE(1);

_Noreturn void assertion_failed(const char *condition, const char *file, int line);

/* For what our own code promised. Stays on in release builds; no request may reach one. */
#define ASSERT(condition)                         \
    (__builtin_expect(!!(condition), 1) ? (void)0 \
                                        : assertion_failed(#condition, __FILE__, __LINE__))
