#include "cli/documents/input.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/command.h"

#define PIECE_BYTES (64 * KIB)
#define LONGEST_SEQUENCE_BYTES 4
#define SAMPLE_BYTES 64
#define SHORTEST_SAMPLE_BYTES 8
/* The ceiling of max-document-size. It ends a pipe that never does. */
#define INPUT_MAX_BYTES (256 * MIB)

struct input {
    const char *name;
    FILE *file;
    int spool;            /* gets a copy, unless it is -1 */
    struct buffer *kept;  /* likewise, unless it is NULL */
    bool takes_wide_text; /* UTF-16 and UTF-32, since its bytes need not be kept */
};

static bool is_standard(const char *path)
{
    return !path || strcmp(path, "-") == 0;
}

static struct input begin(const char *path)
{
    struct input input = {is_standard(path) ? "standard input" : path,
                          is_standard(path) ? stdin : fopen(path, "re"), .spool = -1};
    if (!input.file)
        quit(EXIT_USAGE, "cannot read %s: %s", path, strerror(errno));
    return input;
}

static void end(const struct input *input)
{
    if (input->file != stdin && fclose(input->file))
        quit(EXIT_USAGE, "cannot read %s: %s", input->name, strerror(errno));
}

/* Without its mark, UTF-16 of Latin letters is valid UTF-8 too, in which every other byte is 0. */
static bool has_zeros_in_turn(struct bytes start)
{
    size_t size = MIN(start.size, SAMPLE_BYTES), zeros[2] = {0};
    for (size_t i = 0; i < size; i++)
        zeros[i % 2] += !start.data[i];
    return size >= SHORTEST_SAMPLE_BYTES && !MIN(zeros[0], zeros[1]) &&
           MAX(zeros[0], zeros[1]) > size * 3 / 8;
}

/* NULL for UTF-8. */
static const char *wide_encoding_of(struct bytes start)
{
    if (bytes_start_with(start, BYTES("\xff\xfe\0\0")) ||
        bytes_start_with(start, BYTES("\0\0\xfe\xff")))
        return "UTF-32";
    if (bytes_start_with(start, BYTES("\xff\xfe")) || bytes_start_with(start, BYTES("\xfe\xff")))
        return "UTF-16";
    return !has_zeros_in_turn(start) ? NULL : start.data[0] ? "UTF-16LE" : "UTF-16BE";
}

static void check_size(const struct input *input, size_t size)
{
    if (size > INPUT_MAX_BYTES)
        quit(EXIT_REFUSED, "%s is larger than any document can be", input->name);
}

static void read_piece(const struct input *input, struct buffer *out)
{
    out->size += fread(buffer_reserve(out, PIECE_BYTES), 1, PIECE_BYTES, input->file);
    if (ferror(input->file))
        quit(EXIT_USAGE, "cannot read %s: %s", input->name, strerror(errno));
}

/* If `start` is of wide text, it becomes all of that text in UTF-8. */
static void narrow(const struct input *input, struct buffer *start)
{
    const char *encoding = wide_encoding_of(buffer_bytes(start));
    if (!encoding)
        return;
    iconv_t converter = input->takes_wide_text ? iconv_open("UTF-8", encoding) : NULL;
    if (!input->takes_wide_text || (intptr_t)converter == -1)
        quit(EXIT_REFUSED,
             "%s is in %s, and documents are in UTF-8; convert it with: iconv -f %s -t UTF-8",
             input->name, encoding, encoding);
    struct buffer wide = *start;
    for (; !feof(input->file); check_size(input, wide.size))
        read_piece(input, &wide);
    *start = (struct buffer){0};
    size_t left = wide.size, room = 2 * wide.size;
    char *from = wide.data, *to = buffer_reserve(start, room);
    if (iconv(converter, &from, &left, &to, &room) == (size_t)-1)
        quit(EXIT_REFUSED, "%s is not %s at byte offset %zu", input->name, encoding,
             wide.size - left);
    start->size = (size_t)(to - start->data);
    iconv_close(converter);
    buffer_free(&wide);
}

static void keep(const struct input *input, struct bytes text, size_t offset)
{
    check_size(input, offset + text.size);
    int problem = input->spool < 0 ? 0 : file_write_at(input->spool, text, offset);
    if (problem)
        quit(EXIT_REFUSED, "cannot write a temporary file: %s", strerror(problem));
    if (input->kept)
        buffer_add(input->kept, text);
}

static void scan(const struct input *input)
{
    struct buffer piece = {0}, converted = {0};
    for (size_t offset = 0, line = 1; !feof(input->file);) {
        read_piece(input, &piece);
        if (!offset)
            narrow(input, &piece);
        converted.size = 0;
        struct bytes valid = {piece.data, text_from_utf8(&converted, buffer_bytes(&piece))};
        keep(input, valid, offset);
        offset += valid.size;
        line += text_count(valid).newlines;
        buffer_drop_front(&piece, valid.size);
        /* Less may be a sequence that the next piece completes. */
        if (piece.size >= (feof(input->file) ? 1 : LONGEST_SEQUENCE_BYTES))
            quit(EXIT_REFUSED,
                 "%s is not UTF-8 at byte offset %zu, in line %zu (0x%02x); convert it with iconv",
                 input->name, offset, line, (uint8_t)piece.data[0]);
    }
    buffer_free(&piece);
    buffer_free(&converted);
}

static int open_spool(void)
{
    struct path path = path_join(environment_or("TMPDIR", "/tmp"), "rowlock-XXXXXX");
    int descriptor = mkostemp(path.text, O_CLOEXEC);
    if (descriptor < 0 || unlink(path.text))
        quit(EXIT_REFUSED, "cannot make a temporary file: %s; set TMPDIR", strerror(errno));
    return descriptor;
}

int input_open(const char *path)
{
    struct input input = begin(path);
    struct stat status;
    int source = fileno(input.file);
    /* Files in /proc and /sys have no blocks, and sizes that mean nothing. */
    bool is_whole_file = !fstat(source, &status) && S_ISREG(status.st_mode) && status.st_blocks &&
                         lseek(source, 0, SEEK_CUR) == 0;
    if (!is_whole_file)
        input.spool = open_spool();
    scan(&input);
    int descriptor = is_whole_file ? dup(source) : input.spool;
    end(&input);
    return descriptor;
}

static void read_whole(const char *path, bool takes_wide_text, struct buffer *out)
{
    struct input input = begin(path);
    input.takes_wide_text = takes_wide_text;
    input.kept = out;
    scan(&input);
    end(&input);
    size_t size = strlen(buffer_string(out));
    if (size < out->size)
        quit(EXIT_REFUSED, "%s has a zero byte at offset %zu", input.name, size);
}

void input_read(const char *path, struct buffer *out)
{
    read_whole(path, false, out);
}

void input_read_plain(const char *path, struct buffer *out)
{
    read_whole(path, true, out);
    /* As spaces, so that offsets stay true. */
    if (bytes_start_with(buffer_bytes(out), BYTES(BYTE_ORDER_MARK)))
        memset(out->data, ' ', strlen(BYTE_ORDER_MARK));
}

void input_read_json(const char *path, struct buffer *out)
{
    struct arena arena;
    struct error error;
    input_read_plain(path, out);
    arena_init(&arena);
    if (!json_parse(&arena, buffer_bytes(out), VALUE_MAX_DEPTH, &(value){0}, &error))
        quit(EXIT_REFUSED, "%s: %s", is_standard(path) ? "standard input" : path, error.message);
    arena_free(&arena);
}
