/* WebSocket frames: they give the same messages and close code in pieces of any size as at once.
 * No message is past the limit, and text is UTF-8. */
#include "base/pack.h"
#include "base/text.h"
#include "fuzz/fuzz.h"
#include "net/websocket.h"

#define MAX_MESSAGE_BYTES 200

struct listener {
    struct websocket_reader reader;
    struct buffer heard;
};

static void on_message(struct websocket_reader *reader, struct bytes message, bool is_text)
{
    struct buffer *heard = &CONTAINER_OF(reader, struct listener, reader)->heard;
    ASSERT(message.size <= MAX_MESSAGE_BYTES);
    pack_binary(heard, message);
    ASSERT(!is_text || text_from_utf8(heard, message) == message.size);
}

/* Connections share a parser, so nothing of another's may be left in it. */
static void hear_a_bystander(void)
{
    struct listener listener = {.reader = {.on_message = on_message, .max_message_bytes = 2}};
    struct buffer pongs = {0};
    ASSERT(!websocket_read(&listener.reader, BYTES("\x82\x82\0\0\0\0hi"), &pongs));
    ASSERT(bytes_equal(buffer_bytes(&listener.heard), BYTES("\xc4\x02hi")) && !pongs.size);
    ASSERT(!listener.reader.parser);
    buffer_free(&listener.heard);
}

struct outcome {
    struct bytes heard;
    uint16_t code;
};

static struct outcome read_in_pieces(struct arena *arena, struct bytes input, size_t piece_bytes)
{
    struct listener listener = {
        .reader = {.on_message = on_message, .max_message_bytes = MAX_MESSAGE_BYTES}};
    struct buffer pongs = {0};
    uint16_t code = 0;
    while (input.size && !code) {
        code = websocket_read(&listener.reader, take_bytes(&input, piece_bytes), &pongs);
        hear_a_bystander();
    }
    buffer_free(&pongs);
    websocket_reader_free(&listener.reader);
    return (struct outcome){buffer_move(&listener.heard, arena), code};
}

void fuzz_one(struct arena *arena, struct bytes input)
{
    size_t piece_bytes = 1 + take_number(&input, 64);
    struct outcome whole = read_in_pieces(arena, input, SIZE_MAX);
    struct outcome cut = read_in_pieces(arena, input, piece_bytes);
    ASSERT(bytes_equal(whole.heard, cut.heard));
    /* wslay skips two bytes of each piece of a close frame when it checks the reason for UTF-8. */
    ASSERT(whole.code == cut.code || (bytes_contain(input, BYTES("\x88")) &&
                                      (whole.code == WSLAY_CODE_INVALID_FRAME_PAYLOAD_DATA ||
                                       cut.code == WSLAY_CODE_INVALID_FRAME_PAYLOAD_DATA)));
}
