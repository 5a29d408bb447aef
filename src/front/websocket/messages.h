/* messages: the parts that ShareDB's messages have in common, read and written. */
#pragma once

#include "front/lock_request.h"
#include "front/render.h"
#include "front/websocket/connection.h"

/* A message being written. Its object is open, and its frame begun. */
struct message {
    struct json json;
    size_t start;
};

struct message message_begin(struct buffer *out, enum json_format format);
void message_end(struct message *message);

/* Like those two, to the connection; the second drops a client that is too far behind. */
struct message reply_begin(struct connection *connection);
void reply_end(struct connection *connection, struct message *message);
void reply_shared(struct connection *connection, struct shared *frame);

/* A reply that is written as the socket drains. Its owner sets the first two fields. */
struct long_reply {
    /* Writes more members, about SOURCE_PIECE_BYTES of them. Returns true if there are more. */
    bool (*write)(struct long_reply *reply, struct json *json);
    /* May come after the connection has gone. */
    void (*free)(struct long_reply *reply);

    struct source source;
    struct json json;
    struct buffer unsent; /* msgpack says its lengths first, so it is written whole */
    size_t sent_bytes;
    bool started, written;
};

void reply_long(struct connection *connection, struct long_reply *reply);

/* Answers a request, or its packed echo, with an error. */
void reply_refusal(struct connection *connection, const value *request, const struct error *error);
void reply_packed_refusal(struct connection *connection, struct bytes echo,
                          const struct error *error);

/* Writes `a`, `c` and `d`. */
void write_address(struct json *json, struct bytes action, struct bytes document_key);
void write_error(struct json *json, const struct result *refusal);

/* Repeats the members of a request by which a client finds whom an answer is for. */
void write_echo(struct json *json, const value *request);
void write_member_of(struct json *json, const value *request,
                     const char *name); /* if it is there */

/* An `op` message with only the members that its handler or its echo reads. */
value op_without_strays(struct arena *arena, const value *message);

/* An echo in two steps, for an answer that comes later. */
void echo_pack(struct buffer *out, const value *request);
value echo_unpack(struct connection *connection, struct bytes echo); /* in the scratch arena */
void write_packed_echo(struct json *json, struct connection *connection, struct bytes echo);

enum edit_form {
    EDIT_FOR_OTHERS,
    /* Another user sent it under a client id that is not one of ours. With its `src`, the client
     * would take it for an ack. */
    EDIT_FOR_NAMESAKE,
    EDIT_FOR_AUTHOR, /* counts as the ack, so it has the fixup too */
    EDIT_ACK
};

void write_edit(struct json *json, struct bytes document_key, const struct edit *edit,
                enum edit_form form);

/* subscriptions.c. Sends that as a message of its own, however large it is. */
void send_edit(struct connection *connection, struct bytes document_key, struct edit *edit,
               enum edit_form form);

enum edit_form edit_form_for(const struct connection *connection, const struct edit *edit);

/* The key of `c` and `id`, in the front's scratch arena, if the user has the right. */
bool read_document_key(struct connection *connection, const value *message, const value *id,
                       enum right right, struct bytes *key, struct error *error);
