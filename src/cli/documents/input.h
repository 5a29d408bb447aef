/* input: text from a file, or from standard input for NULL or "-". It ends the program unless all
 * of it is UTF-8. */
#pragma once

#include "base/buffer.h"

/* A regular file with the text, which can be sent more than once. What comes down a pipe is put in
 * a temporary one. Close it. */
int input_open(const char *path);

/* For what goes into JSON, so without zero bytes. */
void input_read(const char *path, struct buffer *out);

/* For what is not kept byte for byte. UTF-16 and UTF-32 are converted, and a byte-order mark
 * becomes spaces. */
void input_read_plain(const char *path, struct buffer *out);

/* Likewise, checked to be JSON. */
void input_read_json(const char *path, struct buffer *out);
