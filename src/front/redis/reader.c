#include "front/redis/reader.h"

/* A type, a length of any 64 bits, and the end of the line. */
#define HEADER_MAX_BYTES 24
#define INLINE_MAX_BYTES (16 * KIB)

#define TOO_LARGE "the command is too large"

/* Leaves `*input` as it is if the line has not ended yet. False if it is malformed. */
static bool take_header(struct bytes *input, char type, int64_t *length)
{
    size_t size = MIN(input->size, HEADER_MAX_BYTES);
    const char *end = memchr(input->data, '\n', size);
    if (input->data[0] != type)
        return false;
    if (!end)
        return size < HEADER_MAX_BYTES;
    struct bytes line = bytes_split(input, '\n');
    return end[-1] == '\r' && word_to_integer((struct bytes){line.data + 1, line.size - 2}, length);
}

static const char *scan_count(struct resp_reader *reader, struct bytes input,
                              struct resp_limits limits)
{
    struct bytes rest = input;
    int64_t count = 0;
    if (!take_header(&rest, '*', &count))
        return "invalid multibulk length";
    if (count > (int64_t)limits.words)
        return TOO_LARGE;
    reader->size_bytes = input.size - rest.size;
    reader->word_count = reader->words_left = (size_t)MAX(count, 0);
    return NULL;
}

static const char *scan_array(struct resp_reader *reader, struct bytes input,
                              struct resp_limits limits)
{
    const char *problem = reader->size_bytes ? NULL : scan_count(reader, input, limits);
    if (problem || !reader->size_bytes)
        return problem;
    for (; reader->words_left && reader->size_bytes < input.size; reader->words_left--) {
        struct bytes rest = bytes_from(input, reader->size_bytes);
        int64_t length = 0;
        if (!take_header(&rest, '$', &length) || length < 0)
            return "invalid bulk length";
        size_t start = input.size - rest.size, end = start + (size_t)length + 2;
        if (start == reader->size_bytes)
            return NULL;
        if (end > limits.bytes)
            return TOO_LARGE;
        if (end > input.size)
            return NULL;
        if (memcmp(input.data + end - 2, "\r\n", 2) != 0)
            return "a bulk string does not end where it should";
        reader->size_bytes = end;
    }
    reader->is_whole = !reader->words_left;
    return NULL;
}

/* `*line` is trimmed, and not empty. False for quotes that Redis would read differently. */
static bool take_inline_word(struct bytes *line, struct bytes *word)
{
    char quote = line->data[0];
    bool is_quoted = quote == '"' || quote == '\'';
    size_t end = is_quoted;
    for (; end < line->size; end++) {
        char c = line->data[end];
        if (is_quoted ? c == quote : isspace((uint8_t)c))
            break;
        if (is_quoted ? c == '\\' : c == '"' || c == '\'')
            return false;
    }
    if (is_quoted &&
        (end == line->size || (end + 1 < line->size && !isspace((uint8_t)line->data[end + 1]))))
        return false;
    *word = (struct bytes){line->data + is_quoted, end - is_quoted};
    *line = bytes_trim(bytes_from(*line, end + is_quoted));
    return true;
}

static const char *scan_inline(struct resp_reader *reader, struct bytes input,
                               struct resp_limits limits)
{
    size_t most = MIN(limits.bytes, INLINE_MAX_BYTES), size = MIN(input.size, most);
    const char *end = memchr(input.data + reader->size_bytes, '\n', size - reader->size_bytes);
    reader->size_bytes = end ? (size_t)(end - input.data) + 1 : size;
    if (!end)
        return size == most ? TOO_LARGE : NULL;
    struct bytes line = bytes_trim((struct bytes){input.data, reader->size_bytes}), word = NO_BYTES;
    for (; line.size; reader->word_count++)
        if (!take_inline_word(&line, &word))
            return "a line takes only plain quotes around whole words";
    /* Any web page can have a browser send a request here, whose body would read as commands. */
    if (reader->word_count >= 3 && bytes_start_with(word, BYTES("HTTP/1.")))
        return "this port speaks Redis's protocol, not HTTP";
    reader->is_whole = reader->word_count <= limits.words;
    return reader->is_whole ? NULL : TOO_LARGE;
}

const char *resp_scan(struct resp_reader *reader, struct bytes input, struct resp_limits limits)
{
    if (reader->is_whole || !input.size)
        return NULL;
    return (input.data[0] == '*' ? scan_array : scan_inline)(reader, input, limits);
}

struct words resp_words(const struct resp_reader *reader, struct bytes input, struct arena *arena)
{
    struct words words = {arena_allocate(arena, reader->word_count * sizeof(struct bytes)),
                          reader->word_count};
    int64_t length = 0;
    input.size = reader->size_bytes;
    if (input.data[0] != '*') {
        input = bytes_trim(input);
        for (size_t i = 0; i < words.count; i++)
            take_inline_word(&input, &words.items[i]);
        return words;
    }
    take_header(&input, '*', &length);
    for (size_t i = 0; i < words.count; i++) {
        take_header(&input, '$', &length);
        words.items[i] = (struct bytes){input.data, (size_t)length};
        input = bytes_from(input, (size_t)length + 2);
    }
    return words;
}
