/* backup: a dump as one stream: a line that names the format, then each part after its size. */
#pragma once

#include "store/dump.h"

/* As dump_read_part, with the first line before the first part. If it fails, it appends a
 * part that tells the reader why. */
bool backup_read_part(struct dump_reader *reader, struct buffer *out);

/* Takes a backup in pieces of any size. All zeros at first, but for `store`. */
struct backup_parser {
    struct store *store; /* an empty one to fill, or NULL to check only */
    struct dump_checker checker;
    struct buffer pending;
    bool has_first_line;
    char last_words[256]; /* of a sender that could not go on */
};

/* These return NULL, or else the end of a sentence such as "the backup ...", which may be
 * borrowed from the parser. */
const char *backup_parse(struct backup_parser *parser, struct bytes piece);

/* Also frees the parser's memory, so call it after a failure too. */
const char *backup_finish(struct backup_parser *parser);
