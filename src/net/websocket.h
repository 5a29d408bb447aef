/* websocket: the server's side of RFC 6455. wslay reads frames. We write them ourselves, so that
 * many messages go out in one write and a broadcast is framed once. */
#pragma once

#include <wslay/wslay.h>

#include "net/http.h"

#define WEBSOCKET_TRY_AGAIN_LATER 1013

bool websocket_offers(const struct http_request *request, const char *subprotocol);

/* Appends the response that accepts the upgrade, with `subprotocol` unless that is NULL. Returns
 * NULL, or else what is wrong. */
const char *websocket_accept(const struct http_request *request, const char *subprotocol,
                             struct buffer *out);

/* Append the payload between these two. The first returns `start`. */
size_t websocket_begin_frame(struct buffer *out);
void websocket_end_frame(struct buffer *out, size_t start, enum wslay_opcode opcode, bool is_final);

void websocket_add_ping(struct buffer *out);
void websocket_add_close(struct buffer *out, uint16_t code, const char *reason);

/* The caller sets the first two fields. */
struct websocket_reader {
    /* Text has been checked to be UTF-8. The message lasts only for the call. */
    void (*on_message)(struct websocket_reader *reader, struct bytes message, bool is_text);
    size_t max_message_bytes;

    size_t unfinished_bytes;     /* what has come of the next message */
    struct frame_parser *parser; /* NULL between messages */
    struct bytes input;
    struct buffer *pongs;
};

/* Appends to `pongs` the frames that must be sent back. Returns 0, or the code to close with. */
uint16_t websocket_read(struct websocket_reader *reader, struct bytes input, struct buffer *pongs);

/* Only within `on_message`, which may take over this buffer to keep the message. */
struct buffer *websocket_message(struct websocket_reader *reader);

/* May be called again. */
void websocket_reader_free(struct websocket_reader *reader);
