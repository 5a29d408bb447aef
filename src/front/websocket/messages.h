/* messages: the parts that ShareDB's messages have in common, read and written. */
#pragma once

#include "front/render.h"
#include "front/websocket/connection.h"

/* A message being written. Its object is open, and its frame begun. */
struct message {
    struct json json;
    size_t start;
};

struct message message_begin(struct buffer *out);
void message_end(struct message *message);

/* Like those two, to the connection; the second drops a client that is too far behind. */
struct message reply_begin(struct connection *connection);
void reply_end(struct connection *connection, struct message *message);
void reply_shared(struct connection *connection, struct shared *frame);

/* Writes `a`, `c` and `d`. */
void write_address(struct json *json, struct bytes action, struct bytes document_key);
void write_error(struct json *json, const struct result *refusal);

/* Repeats the members of a request by which a client finds whom an answer is for. */
void write_echo(struct json *json, const value *request);

enum edit_form {
    EDIT_FOR_OTHERS,
    EDIT_FOR_AUTHOR, /* counts as the ack, so it has the fixup too */
    EDIT_ACK
};

void write_edit(struct json *json, struct bytes document_key, const struct edit *edit,
                enum edit_form form);
void write_source(struct json *json, const struct authorship *author);
enum edit_form edit_form_for(const struct connection *connection, const struct edit *edit);

/* The key of `c` and `id`, in the front's scratch arena, if the user has the right. */
bool read_document_key(struct connection *connection, const value *message, const value *id,
                       enum right right, struct bytes *key, struct error *error);

/* An absent or null member leaves `*out` alone. */
bool read_optional_count(const value *number, const char *name, uint64_t *out, struct error *error);
bool read_fence(const value *fence, uint64_t *out, struct error *error);
