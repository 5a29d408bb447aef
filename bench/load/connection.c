#include "connection.h"

#include <ctype.h>
#include <errno.h>
#include <openssl/sha.h>
#include <poll.h>

#include "base/crypto.h"
#include "outcome.h"

#define MAX_HEADERS_BYTES (16 * KIB)
#define MAX_MESSAGE_BYTES (256 * MIB)

#define FINAL_BIT 0x80
#define RESERVED_BITS 0x70
#define OPCODE_BITS 0x0f
#define MASKED_BIT 0x80
#define SIZE_IN_2_BYTES 126
#define SIZE_IN_8_BYTES 127
#define MASK_BYTES 4

enum opcode {
    OPCODE_CONTINUATION = 0,
    OPCODE_TEXT = 1,
    OPCODE_BINARY = 2,
    OPCODE_CLOSE = 8,
    OPCODE_PING = 9,
    OPCODE_PONG = 10
};

struct frame {
    enum opcode opcode;
    bool final;
    struct bytes payload;
};

static void lose_if(struct connection *connection, int problem, const char *failure)
{
    if (!problem)
        return;
    if (!connection->options->reconnects)
        give_up("%s %s: %s", failure, connection->address, strerror(problem));
    connection->lost = true;
}

static enum opcode data_opcode(const struct connection *connection)
{
    return connection->options->format == FORMAT_MSGPACK ? OPCODE_BINARY : OPCODE_TEXT;
}

void connection_flush(struct connection *connection)
{
    struct pollfd room = {.fd = connection->wire.socket, .events = POLLOUT};
    while (connection->output.size && !connection->lost) {
        int problem = wire_write(&connection->wire, &connection->output);
        if (!problem && connection->output.size) {
            if (connection->options->pipelines)
                return;
            problem = poll(&room, 1, (int)(connection->options->timeout_s * 1e3)) ? 0 : ETIMEDOUT;
        }
        lose_if(connection, problem, "cannot write to");
    }
}

static void add_url_encoded(struct buffer *out, const char *text)
{
    for (; *text; text++) {
        if (isalnum((unsigned char)*text) || strchr("-._~", *text))
            buffer_add_char(out, *text);
        else
            buffer_printf(out, "%%%02X", (unsigned char)*text);
    }
}

static void request_upgrade(struct connection *connection, const char *token)
{
    char nonce[16];
    random_fill(nonce, sizeof nonce);
    struct buffer key = {0};
    base64_add(&key, (struct bytes){nonce, sizeof nonce});

    buffer_add(&connection->output, BYTES("GET /ws?token="));
    add_url_encoded(&connection->output, token);
    buffer_printf(&connection->output,
                  " HTTP/1.1\r\nHost: %s\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
                  "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: %s\r\n%s\r\n",
                  connection->address, buffer_string(&key),
                  data_opcode(connection) == OPCODE_BINARY
                      ? "Sec-WebSocket-Protocol: rowlock.msgpack\r\n"
                      : "");
    connection_flush(connection);

    char digest[SHA_DIGEST_LENGTH];
    buffer_add(&key, BYTES("258EAFA5-E914-47DA-95CA-C5AB0DC85B11"));
    SHA1((const unsigned char *)key.data, key.size, (unsigned char *)digest);
    base64_add(&connection->expected_accept, (struct bytes){digest, sizeof digest});
    buffer_free(&key);
}

void connection_open_plain(struct connection *connection, const char *address,
                           const struct options *options)
{
    *connection = (struct connection){.options = options, .address = address, .upgraded = true};
    lose_if(connection, wire_open(&connection->wire, address, options), "cannot connect to");
}

void connection_open(struct connection *connection, const char *address, const char *token,
                     const struct options *options)
{
    connection_open_plain(connection, address, options);
    connection->upgraded = false;
    random_fill(&connection->masks, sizeof connection->masks);
    request_upgrade(connection, token);
}

void connection_close(struct connection *connection)
{
    wire_close(&connection->wire);
    buffer_free(&connection->input);
    buffer_free(&connection->fragments);
    buffer_free(&connection->output);
    buffer_free(&connection->expected_accept);
}

static void finish_upgrade(struct connection *connection)
{
    struct bytes input = buffer_bytes(&connection->input);
    const char *end = memmem(input.data, input.size, "\r\n\r\n", 4);
    if (!end && input.size < MAX_HEADERS_BYTES)
        return;
    if (!end || !bytes_start_with(input, BYTES("HTTP/1.1 101"))) {
        struct bytes status = bytes_split(&input, '\r');
        give_up("%s refused the WebSocket: %.*s", connection->address, BYTES_ARGS(status));
    }
    connection->consumed = (size_t)(end + 4 - input.data);
    struct bytes accept = buffer_bytes(&connection->expected_accept);
    if (!memmem(input.data, connection->consumed, accept.data, accept.size))
        fatal("%s sent a wrong Sec-WebSocket-Accept", connection->address);
    connection->upgraded = true;
}

void connection_read(struct connection *connection)
{
    struct buffer *input = &connection->input;
    if (connection->consumed) {
        input->size -= connection->consumed;
        memmove(input->data, input->data + connection->consumed, input->size);
        connection->consumed = 0;
    }
    lose_if(connection, wire_read(&connection->wire, input), "lost the connection to");
    if (!connection->upgraded && input->size)
        finish_upgrade(connection);
}

static void queue_frame(struct connection *connection, enum opcode opcode, struct bytes payload)
{
    struct buffer *out = &connection->output;
    buffer_add_char(out, (char)(FINAL_BIT | opcode));
    if (payload.size < SIZE_IN_2_BYTES) {
        buffer_add_char(out, (char)(MASKED_BIT | payload.size));
    } else {
        size_t width = payload.size <= UINT16_MAX ? 2 : 8;
        buffer_add_char(out, (char)(MASKED_BIT | (width == 2 ? SIZE_IN_2_BYTES : SIZE_IN_8_BYTES)));
        bytes_put_number(buffer_extend(out, width), width, payload.size);
    }

    char mask[MASK_BYTES];
    bytes_put_number(mask, MASK_BYTES, dice_roll(&connection->masks));
    buffer_add(out, (struct bytes){mask, MASK_BYTES});
    char *masked = buffer_extend(out, payload.size);
    for (size_t i = 0; i < payload.size; i++)
        masked[i] = (char)(payload.data[i] ^ mask[i % MASK_BYTES]);
}

void connection_queue(struct connection *connection, struct bytes message)
{
    queue_frame(connection, data_opcode(connection), message);
}

void connection_send(struct connection *connection, struct bytes message)
{
    connection_queue(connection, message);
    connection_flush(connection);
}

static bool next_frame(struct connection *connection, struct frame *frame)
{
    struct bytes rest = bytes_from(buffer_bytes(&connection->input), connection->consumed);
    if (rest.size < 2)
        return false;
    uint8_t flags = (uint8_t)rest.data[0];
    uint64_t size = (uint8_t)rest.data[1];
    if ((flags & RESERVED_BITS) || (size & MASKED_BIT))
        fatal("%s sent a frame with a mask or reserved bits", connection->address);

    size_t width = size == SIZE_IN_2_BYTES ? 2 : size == SIZE_IN_8_BYTES ? 8 : 0;
    size_t header_size = 2 + width;
    if (rest.size < header_size)
        return false;
    if (width)
        size = bytes_get_number(rest.data + 2, width);
    if (size > MAX_MESSAGE_BYTES - connection->fragments.size)
        fatal("%s sent a message of over %zu bytes", connection->address, MAX_MESSAGE_BYTES);
    if (rest.size - header_size < size)
        return false;

    *frame =
        (struct frame){flags & OPCODE_BITS, flags & FINAL_BIT, {rest.data + header_size, size}};
    connection->consumed += header_size + size;
    return true;
}

/* True if the frame completes a message. */
static bool take_data(struct connection *connection, struct frame frame, struct bytes *message)
{
    if ((frame.opcode == OPCODE_CONTINUATION) != connection->in_fragments)
        fatal("%s sent the fragments of a message out of order", connection->address);
    if (frame.opcode != OPCODE_CONTINUATION && frame.opcode != data_opcode(connection))
        fatal("%s sent a message in the wrong format", connection->address);
    connection->in_fragments = !frame.final;
    if (frame.final && frame.opcode != OPCODE_CONTINUATION) {
        *message = frame.payload;
        return true;
    }
    buffer_add(&connection->fragments, frame.payload);
    *message = buffer_bytes(&connection->fragments);
    if (frame.final)
        connection->fragments.size = 0;
    return frame.final;
}

static _Noreturn void report_close(const struct connection *connection, struct bytes payload)
{
    if (payload.size < 2)
        give_up("%s closed the WebSocket", connection->address);
    struct bytes reason = bytes_from(payload, 2);
    give_up("%s closed the WebSocket: %u %.*s", connection->address,
            (unsigned)bytes_get_number(payload.data, 2), BYTES_ARGS(reason));
}

bool connection_next(struct connection *connection, struct bytes *message)
{
    struct frame frame;
    while (connection->upgraded && next_frame(connection, &frame)) {
        switch (frame.opcode) {
        case OPCODE_TEXT:
        case OPCODE_BINARY:
        case OPCODE_CONTINUATION:
            if (take_data(connection, frame, message))
                return true;
            break;
        case OPCODE_PING:
            queue_frame(connection, OPCODE_PONG, frame.payload);
            connection_flush(connection);
            break;
        case OPCODE_PONG:
            break;
        case OPCODE_CLOSE:
            if (!connection->options->reconnects)
                report_close(connection, frame.payload);
            connection->lost = true;
            return false;
        default:
            fatal("%s sent a frame with opcode %d", connection->address, frame.opcode);
        }
    }
    return false;
}
