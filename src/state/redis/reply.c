#include "state/redis/reply.h"

#include <stdarg.h>
#include <stdio.h>

#include "state/redis/words.h"

#define ERROR_MAX_BYTES 1024

static void add_line(struct reply reply, char type, struct bytes text)
{
    char *place = buffer_extend(reply.out, text.size + 3);
    *place++ = type;
    for (size_t i = 0; i < text.size; i++)
        *place++ = (char)(text.data[i] == '\r' || text.data[i] == '\n' ? ' ' : text.data[i]);
    bytes_place(&place, BYTES("\r\n"));
}

static void add_number(struct reply reply, char type, int64_t number)
{
    add_line(reply, type, word_of_integer(number, &(struct digits){0}));
}

void reply_integer(struct reply reply, int64_t number)
{
    add_number(reply, ':', number);
}

static void add_blob(struct reply reply, char type, struct bytes label, struct bytes text)
{
    add_number(reply, type, (int64_t)(label.size + text.size));
    buffer_add(reply.out, label);
    buffer_add(reply.out, text);
    buffer_add(reply.out, BYTES("\r\n"));
}

void reply_bulk(struct reply reply, struct bytes text)
{
    add_blob(reply, '$', NO_BYTES, text);
}

void reply_double(struct reply reply, double number)
{
    struct digits digits;
    if (reply.is_resp3)
        add_line(reply, ',', word_of_double(number, &digits));
    else
        reply_bulk(reply, word_of_double(number, &digits));
}

void reply_prose(struct reply reply, struct bytes text)
{
    if (reply.is_resp3)
        add_blob(reply, '=', BYTES("txt:"), text);
    else
        reply_bulk(reply, text);
}

void reply_null(struct reply reply)
{
    buffer_add(reply.out, reply.is_resp3 ? BYTES("_\r\n") : BYTES("$-1\r\n"));
}

void reply_null_array(struct reply reply)
{
    buffer_add(reply.out, reply.is_resp3 ? BYTES("_\r\n") : BYTES("*-1\r\n"));
}

void reply_array(struct reply reply, size_t count)
{
    add_number(reply, '*', (int64_t)count);
}

void reply_map(struct reply reply, size_t count)
{
    if (reply.is_resp3)
        add_number(reply, '%', (int64_t)count);
    else
        reply_array(reply, 2 * count);
}

void reply_push(struct reply reply, size_t count)
{
    add_number(reply, reply.is_resp3 ? '>' : '*', (int64_t)count);
}

void reply_status(struct reply reply, struct bytes text)
{
    add_line(reply, '+', text);
}

void reply_error_text(struct reply reply, struct bytes text)
{
    add_line(reply, '-', text);
}

void reply_error(struct reply reply, const char *format, ...)
{
    char text[ERROR_MAX_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    reply_error_text(reply, bytes_of(text));
}
