/* printable: other people's text, made safe for a terminal or a log. */
#pragma once

#include "base/buffer.h"

/* Writes as JSON's escapes whatever could steer a terminal, break a line or reorder it: control
 * characters, line separators and overrides of direction. So JSON keeps its meaning. Bytes that are
 * not UTF-8 become U+FFFD. */
void printable_add(struct buffer *out, struct bytes text);

/* The same to standard output. */
void print_printable(struct bytes text);

/* In a terminal's columns. */
size_t printable_width(const char *text);

/* Passes a document's content on to standard output byte for byte. On a terminal, only its line
 * ends and tabs keep their effect. All zeros is a new one. */
struct content_printer {
    struct buffer held; /* the end of a piece, which the next one gives its meaning */
};

/* A rowlock_sink. */
bool content_print(void *printer, const char *data, size_t size);
void content_finish(struct content_printer *printer);
