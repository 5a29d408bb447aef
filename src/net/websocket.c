#include "net/websocket.h"

#include <openssl/sha.h>

#include "base/crypto.h"

#define KEY_CHARACTERS 24
#define KEY_SUFFIX "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"

#define SHORT_HEADER_BYTES 2
#define SHORT_PAYLOAD_BYTES 125
#define MASK_BYTES 4
#define FINAL_BIT 0x80
#define KEPT_MESSAGE_BYTES (4 * KIB)

/* It takes 5 KB, and most reads end with a message. So connections share one, and keep it only
 * while they are inside a message. */
struct frame_parser {
    wslay_event_context_ptr context;
    struct websocket_reader *reader;
    int64_t surplus_bytes; /* read, less the sizes of all frames that have begun */
    bool awaits_fragment, is_in_control_frame;
    /* wslay would gather it in pieces, and then copy it all at once. */
    struct buffer message;
    bool is_too_big;
};

static _Thread_local struct frame_parser *spare_parser;

static size_t size_width_of(uint64_t size)
{
    return size <= SHORT_PAYLOAD_BYTES ? 0 : size <= UINT16_MAX ? 2 : 8;
}

bool websocket_offers(const struct http_request *request, const char *subprotocol)
{
    for (struct bytes offers = http_header(request, "Sec-WebSocket-Protocol"); offers.size;)
        if (bytes_equal(bytes_trim(bytes_split(&offers, ',')), bytes_of(subprotocol)))
            return true;
    return false;
}

const char *websocket_accept(const struct http_request *request, const char *subprotocol,
                             struct buffer *out)
{
    struct bytes key = http_header(request, "Sec-WebSocket-Key");
    if (!request->parser.upgrade || !http_word_is(http_header(request, "Upgrade"), "websocket") ||
        key.size != KEY_CHARACTERS)
        return "this is a WebSocket endpoint, and the request is no WebSocket handshake";
    if (!http_word_is(http_header(request, "Sec-WebSocket-Version"), "13"))
        return "only version 13 of WebSocket is spoken here";

    char challenge[KEY_CHARACTERS + sizeof KEY_SUFFIX], *place = challenge;
    char digest[SHA_DIGEST_LENGTH];
    bytes_place(&place, key);
    bytes_place(&place, BYTES(KEY_SUFFIX));
    SHA1((uint8_t *)challenge, (size_t)(place - challenge), (uint8_t *)digest);
    buffer_add(out, BYTES("HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\n"
                          "Connection: Upgrade\r\nSec-WebSocket-Accept: "));
    base64_add(out, (struct bytes){digest, sizeof digest});
    if (subprotocol)
        buffer_printf(out, "\r\nSec-WebSocket-Protocol: %s", subprotocol);
    buffer_add(out, BYTES("\r\n\r\n"));
    return NULL;
}

size_t websocket_begin_frame(struct buffer *out)
{
    buffer_extend(out, SHORT_HEADER_BYTES);
    return out->size - SHORT_HEADER_BYTES;
}

void websocket_end_frame(struct buffer *out, size_t start, enum wslay_opcode opcode, bool is_final)
{
    size_t size = out->size - start - SHORT_HEADER_BYTES;
    size_t size_width = size_width_of(size);
    buffer_extend(out, size_width);
    char *header = out->data + start, *after = header + SHORT_HEADER_BYTES;
    header[0] = (char)((is_final ? FINAL_BIT : 0) | opcode);
    header[1] = (char)(size_width == 0 ? size : size_width == 2 ? 126 : 127);
    if (size_width) {
        memmove(after + size_width, after, size);
        bytes_put_number(after, size_width, size);
    }
}

void websocket_add_ping(struct buffer *out)
{
    websocket_end_frame(out, websocket_begin_frame(out), WSLAY_PING, true);
}

void websocket_add_close(struct buffer *out, uint16_t code, const char *reason)
{
    size_t start = websocket_begin_frame(out);
    bytes_put_number(buffer_extend(out, sizeof code), sizeof code, code);
    buffer_add(out, (struct bytes){reason, strnlen(reason, SHORT_PAYLOAD_BYTES - sizeof code)});
    websocket_end_frame(out, start, WSLAY_CONNECTION_CLOSE, true);
}

static struct websocket_reader *reader_of(void *parser)
{
    return ((struct frame_parser *)parser)->reader;
}

static ssize_t give_input(wslay_event_context_ptr context, uint8_t *out, size_t room, int flags,
                          void *data)
{
    struct websocket_reader *reader = reader_of(data);
    size_t size = MIN(room, reader->input.size);
    (void)flags;
    if (!size) {
        wslay_event_set_error(context, WSLAY_ERR_WOULDBLOCK);
        return -1;
    }
    memcpy(out, reader->input.data, size);
    reader->input = bytes_from(reader->input, size);
    reader->parser->surplus_bytes += (int64_t)size;
    return (ssize_t)size;
}

static ssize_t take_output(wslay_event_context_ptr context, const uint8_t *frames, size_t size,
                           int flags, void *data)
{
    (void)context;
    (void)flags;
    buffer_add(reader_of(data)->pongs, (struct bytes){(const char *)frames, size});
    return (ssize_t)size;
}

/* wslay refuses a length that is not in its shortest form, or alone above our limit, before this.
 */
static void on_frame(wslay_event_context_ptr context,
                     const struct wslay_event_on_frame_recv_start_arg *frame, void *data)
{
    struct frame_parser *parser = data;
    parser->surplus_bytes -= (int64_t)(SHORT_HEADER_BYTES + size_width_of(frame->payload_length) +
                                       MASK_BYTES + frame->payload_length);
    parser->is_in_control_frame = wslay_is_ctrl_frame(frame->opcode);
    if (parser->is_in_control_frame)
        return;
    parser->awaits_fragment = !frame->fin;
    parser->is_too_big |=
        parser->message.size + frame->payload_length > parser->reader->max_message_bytes;
    if (parser->is_too_big)
        wslay_event_shutdown_read(context);
}

static void on_chunk(wslay_event_context_ptr context,
                     const struct wslay_event_on_frame_recv_chunk_arg *chunk, void *data)
{
    struct frame_parser *parser = data;
    (void)context;
    if (parser->is_in_control_frame || parser->is_too_big)
        return;
    buffer_add_piece(&parser->message,
                     (struct bytes){(const char *)chunk->data, chunk->data_length},
                     parser->reader->max_message_bytes);
    parser->reader->unfinished_bytes = parser->message.size;
}

static void on_message(wslay_event_context_ptr context,
                       const struct wslay_event_on_msg_recv_arg *message, void *data)
{
    struct frame_parser *parser = data;
    struct websocket_reader *reader = parser->reader;
    (void)context;
    if (wslay_is_ctrl_frame(message->opcode) || parser->is_too_big)
        return;
    reader->unfinished_bytes = 0;
    reader->on_message(reader, buffer_bytes(&parser->message), message->opcode == WSLAY_TEXT_FRAME);
    if (parser->message.capacity > KEPT_MESSAGE_BYTES)
        buffer_free(&parser->message);
    parser->message.size = 0;
}

struct buffer *websocket_message(struct websocket_reader *reader)
{
    return &reader->parser->message;
}

static void take_parser(struct websocket_reader *reader)
{
    static const struct wslay_event_callbacks callbacks = {.recv_callback = give_input,
                                                           .send_callback = take_output,
                                                           .on_frame_recv_start_callback = on_frame,
                                                           .on_frame_recv_chunk_callback = on_chunk,
                                                           .on_msg_recv_callback = on_message};
    struct frame_parser *parser = reader->parser =
        spare_parser ? spare_parser : NEW(struct frame_parser);
    spare_parser = NULL;
    if (!parser->context && wslay_event_context_server_init(&parser->context, &callbacks, parser))
        fatal("out of memory");
    wslay_event_config_set_no_buffering(parser->context, true);
    wslay_event_config_set_max_recv_msg_length(parser->context, reader->max_message_bytes);
    parser->reader = reader;
}

static void give_back_parser(struct websocket_reader *reader)
{
    if (reader->parser->surplus_bytes || reader->parser->awaits_fragment)
        return;
    if (spare_parser) {
        websocket_reader_free(reader);
        return;
    }
    spare_parser = reader->parser;
    reader->parser = NULL;
}

uint16_t websocket_read(struct websocket_reader *reader, struct bytes input, struct buffer *pongs)
{
    if (!reader->parser)
        take_parser(reader);
    wslay_event_context_ptr context = reader->parser->context;
    reader->input = input;
    reader->pongs = pongs;
    size_t size_before = pongs->size;
    int status = wslay_event_recv(context);
    if (wslay_event_want_write(context))
        status |= wslay_event_send(context);
    if (!status && !wslay_event_get_close_sent(context) && !reader->parser->is_too_big) {
        give_back_parser(reader);
        return 0;
    }

    /* The caller writes the close frame, so that it can give a reason. */
    pongs->size = size_before;
    uint16_t code = reader->parser->is_too_big ? WSLAY_CODE_MESSAGE_TOO_BIG
                                               : wslay_event_get_status_code_sent(context);
    if (wslay_event_get_close_received(context))
        return WSLAY_CODE_NORMAL_CLOSURE;
    return code == WSLAY_CODE_MESSAGE_TOO_BIG || code == WSLAY_CODE_INVALID_FRAME_PAYLOAD_DATA
               ? code
               : WSLAY_CODE_PROTOCOL_ERROR;
}

void websocket_reader_free(struct websocket_reader *reader)
{
    if (!reader->parser)
        return;
    wslay_event_context_free(reader->parser->context);
    buffer_free(&reader->parser->message);
    free(reader->parser);
    reader->parser = NULL;
}
