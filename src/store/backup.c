#include "store/backup.h"

#include <stdio.h>

#define FORMAT_NAME "rowlock backup "
#define FIRST_LINE FORMAT_NAME "1\n"
#define SIZE_BYTES 4
#define PART_BYTES MIB

/* A part ends with the record that fills it, which may be as large as a document. */
#define PART_MAX_BYTES (KIB * MIB)

/* In place of a part that cannot be read comes one with this, and then the reason. */
#define BROKEN_OFF "was broken off: "

bool backup_read_part(struct dump_reader *reader, struct buffer *out)
{
    if (!reader->last_key.size)
        buffer_add(out, BYTES(FIRST_LINE));
    buffer_extend(out, SIZE_BYTES);
    size_t start = out->size;
    bool succeeded = dump_read_part(reader, PART_BYTES, out);
    if (!succeeded)
        buffer_printf(out, BROKEN_OFF "%s", buffer_string(&reader->problem));
    bytes_put_number(out->data + start - SIZE_BYTES, SIZE_BYTES, out->size - start);
    return succeeded;
}

static const char *check_first_line(struct bytes start)
{
    if (bytes_start_with(start, BYTES(FIRST_LINE)))
        return NULL;
    if (bytes_start_with(start, BYTES(FORMAT_NAME)))
        return start.size > strlen(FORMAT_NAME) && start.data[strlen(FORMAT_NAME)] > '1'
                   ? "has a newer format than this program knows"
                   : "is damaged; was it copied as text?";
    if (bytes_start_with(start, BYTES("\x1f\x8b")) ||
        bytes_start_with(start, BYTES("\x28\xb5\x2f\xfd")))
        return "is compressed; unpack it first";
    return "is not a Rowlock backup";
}

static const char *take_parts(struct backup_parser *parser, struct bytes *input)
{
    const char *problem = NULL;
    while (!problem && input->size >= SIZE_BYTES) {
        struct bytes steps,
            part = {input->data + SIZE_BYTES, bytes_get_number(input->data, SIZE_BYTES)};
        if (part.size > PART_MAX_BYTES)
            return "is damaged";
        if (part.size > input->size - SIZE_BYTES)
            break;
        if (bytes_start_with(part, BYTES(BROKEN_OFF))) {
            snprintf(parser->last_words, sizeof parser->last_words, "%.*s", BYTES_ARGS(part));
            return parser->last_words;
        }
        problem = parser->store ? dump_write_part(&parser->checker, part, parser->store)
                                : dump_check_part(&parser->checker, part, &steps);
        *input = bytes_from(*input, SIZE_BYTES + part.size);
    }
    return problem;
}

const char *backup_parse(struct backup_parser *parser, struct bytes piece)
{
    buffer_add(&parser->pending, piece);
    struct bytes input = buffer_bytes(&parser->pending);
    if (!parser->has_first_line) {
        if (input.size < strlen(FIRST_LINE))
            return NULL;
        if (check_first_line(input))
            return check_first_line(input);
        parser->has_first_line = true;
        input = bytes_from(input, strlen(FIRST_LINE));
    }
    const char *problem = take_parts(parser, &input);
    if (input.size < parser->pending.size)
        buffer_drop_front(&parser->pending, parser->pending.size - input.size);
    return problem;
}

const char *backup_finish(struct backup_parser *parser)
{
    bool has_rest = parser->pending.size;
    buffer_free(&parser->pending);
    if (!parser->has_first_line)
        return "is not a Rowlock backup";
    if (!parser->checker.finished)
        return "is cut short, or damaged";
    return has_rest ? "is damaged: something follows its end" : NULL;
}
