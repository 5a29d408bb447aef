#include "cli/import/export_file.h"

#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <zlib.h>

#include "base/files.h"
#include "base/json.h"
#include "cli/import/extended_json.h"

#define PIECE_BYTES (64 * KIB)

/* MongoDB holds 16 MiB, which escapes, wrappers and indentation can swell. */
#define RECORD_MAX_BYTES (256 * MIB)

#define MALFORMED(error, ...) FAIL(error, ERR_MESSAGE_BADLY_FORMED, __VA_ARGS__)

/* Finds where records start and end, by their brackets. */
struct splitter {
    struct export_reader *reader;
    struct arena arena;
    struct buffer record;
    uint64_t line;
    size_t depth;
    bool has_begun, in_array, in_string, after_backslash;
};

static bool emit(struct splitter *splitter, struct error *error)
{
    value record;
    struct error problem;
    if (!json_parse(&splitter->arena, buffer_bytes(&splitter->record), VALUE_MAX_DEPTH, &record,
                    &problem))
        return MALFORMED(error, "has a record on line %" PRIu64 " that is not JSON in UTF-8: %s",
                         splitter->reader->line, problem.message);
    for (size_t i = 0; i < record.via.map.size; i++)
        extended_json_unwrap(&splitter->arena, &record.via.map.ptr[i].val);
    splitter->reader->on_record(splitter->reader, &record);
    splitter->record.size = 0;
    arena_clear(&splitter->arena);
    return true;
}

/* Takes the bytes of `*text` that belong to the open record. */
static bool continue_record(struct splitter *splitter, struct bytes *text, struct error *error)
{
    size_t size = 0;
    do {
        char c = text->data[size++];
        if (c == '\n' && splitter->in_string)
            return MALFORMED(error, "is cut short or wrapped inside a string, on line %" PRIu64,
                             splitter->line);
        splitter->line += c == '\n';
        if (splitter->after_backslash)
            splitter->after_backslash = false;
        else if (c == '"')
            splitter->in_string = !splitter->in_string;
        else if (splitter->in_string)
            splitter->after_backslash = c == '\\';
        else
            splitter->depth += (c == '{') - (c == '}');
    } while (splitter->depth && size < text->size);
    buffer_add(&splitter->record, (struct bytes){text->data, size});
    *text = bytes_from(*text, size);
    if (splitter->record.size > RECORD_MAX_BYTES)
        return MALFORMED(error, "has a record on line %" PRIu64 " that does not end within %zu MiB",
                         splitter->reader->line, RECORD_MAX_BYTES / MIB);
    return splitter->depth || emit(splitter, error);
}

static bool pass_separator(struct splitter *splitter, char c, struct error *error)
{
    splitter->line += c == '\n';
    if (c == (splitter->in_array ? ']' : '['))
        splitter->in_array = !splitter->in_array;
    /* Files that were joined have byte-order marks in the middle too. */
    else if (!c || !strchr(" \t\r\n," BYTE_ORDER_MARK, c))
        return FAIL(error, splitter->has_begun ? ERR_MESSAGE_BADLY_FORMED : ERR_WRONG_TYPE,
                    "has something other than a JSON object on line %" PRIu64
                    "; write it with mongoexport --type=json --out=FILE",
                    splitter->line);
    return true;
}

static bool split(struct splitter *splitter, struct bytes text, struct error *error)
{
    while (text.size) {
        if (!splitter->depth && text.data[0] != '{') {
            if (!pass_separator(splitter, text.data[0], error))
                return false;
            text = bytes_from(text, 1);
            continue;
        }
        if (!splitter->depth)
            splitter->reader->line = splitter->line;
        splitter->has_begun = true;
        if (!continue_record(splitter, &text, error))
            return false;
    }
    return true;
}

/* Leaves in `input` what is only the start of a character. */
static bool split_utf16(struct splitter *splitter, iconv_t converter, struct buffer *input,
                        struct error *error)
{
    static char utf8[2 * PIECE_BYTES];
    char *from = input->data, *to = utf8;
    size_t left = input->size, room = sizeof utf8;
    bool is_valid = iconv(converter, &from, &left, &to, &room) != (size_t)-1 || errno == EINVAL;
    buffer_drop_front(input, input->size - left);
    return split(splitter, (struct bytes){utf8, sizeof utf8 - room}, error) &&
           (is_valid || MALFORMED(error, "is not valid UTF-16, on line %" PRIu64, splitter->line));
}

/* Adds nothing at the end of the file. */
static bool read_piece(gzFile file, struct buffer *input, size_t *got, struct error *error)
{
    int status;
    *got = gzfread(buffer_reserve(input, PIECE_BYTES), 1, PIECE_BYTES, file);
    input->size += *got;
    gzerror(file, &status);
    if (status == Z_ERRNO)
        return FAIL(error, ERR_INTERNAL, "cannot be read: %s", strerror(errno));
    return status == Z_OK || MALFORMED(error, "is a gzip file that is %s",
                                       status == Z_BUF_ERROR ? "cut short" : "damaged");
}

/* A BSON document opens with its size, a type and its first key; an archive with a number. */
static bool check_not_bson(struct bytes start, struct error *error)
{
    bool is_bson = bytes_start_with(start, BYTES("\x6d\xe2\x99\x81")) ||
                   (start.size > 5 && bytes_start_with(bytes_from(start, 5), BYTES("_id\0")));
    return !is_bson || MALFORMED(error, "is BSON, as mongodump writes it; use mongoexport, or "
                                        "convert each .bson file with bsondump");
}

static bool check_end(const struct splitter *splitter, size_t unread_bytes, struct error *error)
{
    if (splitter->depth)
        return MALFORMED(error, "is cut short: the record on line %" PRIu64 " does not end",
                         splitter->reader->line);
    return (!splitter->in_array && !unread_bytes) ||
           MALFORMED(error, "is cut short, on line %" PRIu64, splitter->line);
}

static bool read_all(struct splitter *splitter, gzFile file, struct buffer *input,
                     struct error *error)
{
    size_t got;
    if (!read_piece(file, input, &got, error) || !check_not_bson(buffer_bytes(input), error))
        return false;
    bool is_utf16 = bytes_start_with(buffer_bytes(input), BYTES("\xff\xfe")) ||
                    bytes_start_with(buffer_bytes(input), BYTES("\xfe\xff"));
    iconv_t converter = is_utf16 ? iconv_open("UTF-8", "UTF-16") : NULL;
    if ((intptr_t)converter == -1)
        return FAIL(error, ERR_INTERNAL, "is in UTF-16, which this system cannot convert");
    bool is_good = true;
    while (is_good && got) {
        splitter->reader->read_bytes = (uint64_t)gzoffset(file);
        is_good = is_utf16 ? split_utf16(splitter, converter, input, error)
                           : split(splitter, buffer_bytes(input), error);
        input->size = is_utf16 ? input->size : 0;
        is_good = is_good && read_piece(file, input, &got, error);
    }
    if (is_utf16)
        iconv_close(converter);
    return is_good && check_end(splitter, input->size, error);
}

bool export_file_read(struct export_reader *reader, int descriptor, struct error *error)
{
    struct splitter splitter = {.reader = reader, .line = 1};
    struct buffer input = {0};
    gzFile file = must_have(gzdopen(descriptor, "rb")); /* passes other files through */
    arena_init(&splitter.arena);
    bool is_whole = read_all(&splitter, file, &input, error);
    gzclose(file);
    buffer_free(&input);
    buffer_free(&splitter.record);
    arena_free(&splitter.arena);
    return is_whole;
}
