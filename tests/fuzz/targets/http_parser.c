/* HTTP requests: they are read the same in pieces of any size as at once, and nothing in a head
 * that is accepted could start another line. Percent-decoding undoes the encoding of any bytes. */
#include "base/pack.h"
#include "fuzz/fuzz.h"
#include "net/http.h"

static void describe_field(struct buffer *out, struct bytes field)
{
    ASSERT(!bytes_contain(field, BYTES("\r")) && !bytes_contain(field, BYTES("\n")));
    pack_string(out, field);
}

static void describe_request(struct buffer *out, const struct http_request *request)
{
    ASSERT(request->header_count <= HTTP_MAX_HEADERS);
    describe_field(out, bytes_of(request->method));
    describe_field(out, request->path);
    describe_field(out, request->query);
    describe_field(out, http_query_value(request->query, "token"));
    for (size_t i = 0; i < request->header_count; i++) {
        describe_field(out, request->headers[i].name);
        describe_field(out, bytes_trim(request->headers[i].value));
    }
    pack_bool(out, request->keep_alive);
    pack_binary(out, buffer_bytes(&request->body));
}

/* Describes the first request and where it ends. Empty if it is refused or unfinished. */
static struct bytes read_in_pieces(struct arena *arena, struct bytes input, size_t piece_bytes)
{
    struct http_request *request = http_request_new();
    struct buffer description = {0};
    const char *problem = NULL;
    while (!problem && !request->is_whole && input.size) {
        struct bytes piece = {input.data, MIN(input.size, piece_bytes)};
        bool had_head = request->has_head;
        problem = http_request_read(request, &piece);
        input = bytes_from(input, (size_t)(piece.data - input.data));
        if (!problem && request->has_head && !had_head)
            problem = http_request_read(request, &(struct bytes){0});
    }
    if (!problem && request->is_whole) {
        describe_request(&description, request);
        pack_uint(&description, input.size);
    }
    http_request_free(request);
    return buffer_move(&description, arena);
}

static void check_percent_decoding(struct bytes input)
{
    struct buffer encoded = {0}, decoded = {0};
    ASSERT(http_percent_decode(input, &decoded) || bytes_contain(input, BYTES("%")));
    decoded.size = 0;
    for (size_t i = 0; i < input.size; i++)
        buffer_printf(&encoded, isalnum((uint8_t)input.data[i]) ? "%c" : "%%%02X",
                      (uint8_t)input.data[i]);
    ASSERT(http_percent_decode(buffer_bytes(&encoded), &decoded));
    ASSERT(bytes_equal(buffer_bytes(&decoded), input));
    buffer_free(&encoded);
    buffer_free(&decoded);
}

void fuzz_one(struct arena *arena, struct bytes input)
{
    size_t piece_bytes = 1 + take_number(&input, 64);
    ASSERT(bytes_equal(read_in_pieces(arena, input, SIZE_MAX),
                       read_in_pieces(arena, input, piece_bytes)));
    check_percent_decoding(take_bytes(&input, 64));
}
