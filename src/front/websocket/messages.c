#include "front/websocket/messages.h"

#include "ot/delta_codec.h"
#include "ot/rich_text.h"
#include "state/keys.h"

struct message message_begin(struct buffer *out)
{
    struct message message = {.json.out = out, .start = websocket_begin_frame(out)};
    json_open(&message.json, '{');
    return message;
}

void message_end(struct message *message)
{
    json_close(&message->json, '}');
    websocket_end_frame(message->json.out, message->start, WSLAY_TEXT_FRAME, true);
}

/* The newest message does not count, so that one of any size gets through to a client that keeps
 * up. There is no close frame: the client would read it last. */
static void drop_if_slow(struct connection *connection, size_t newest_bytes)
{
    struct client *client = connection->client;
    size_t limit = client->front->options.client_queue_bytes;
    if (outbox_backlog(&client->outbox) <= limit + newest_bytes || client->stream.closing)
        return;
    log_line(LOG_INFO,
             "dropping a client of %.*s: more than max-client-queue (%zu bytes) waits for it",
             BYTES_ARGS(connection->identity.user), limit);
    stream_close(&client->stream);
}

struct message reply_begin(struct connection *connection)
{
    return message_begin(outbox_tail(&connection->client->outbox));
}

void reply_end(struct connection *connection, struct message *message)
{
    message_end(message);
    drop_if_slow(connection, message->json.out->size - message->start);
}

void reply_shared(struct connection *connection, struct shared *frame)
{
    outbox_add_shared(&connection->client->outbox, frame);
    drop_if_slow(connection, frame->buffer.size);
}

void write_address(struct json *json, struct bytes action, struct bytes document_key)
{
    JSON_STRING(json, "a", action);
    JSON_STRING(json, "c", document_key_collection(document_key));
    JSON_STRING(json, "d", document_key_id(document_key));
}

void write_error(struct json *json, const struct result *refusal)
{
    JSON_OPEN(json, "error", '{');
    JSON_STRING(json, "code", bytes_of(error_name(refusal->code)));
    JSON_STRING(json, "message", refusal->message);
    render_conflict(json, &refusal->conflict);
    json_close(json, '}');
}

void write_echo(struct json *json, const value *request)
{
    static const char *const names[] = {"a", "id", "c", "d", "v", "src", "seq", "b", "ch"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const value *member = value_get(request, names[i]);
        if (member) {
            json_key_bytes(json, bytes_of(names[i]));
            json_value(json, member);
        }
    }
}

void write_source(struct json *json, const struct authorship *author)
{
    if (author->source.size) {
        JSON_STRING(json, "src", author->source);
        JSON_UINT(json, "seq", author->sequence);
    }
}

static void write_body(struct json *json, const struct edit *edit)
{
    if (edit->kind == EDIT_DELETE) {
        JSON_BOOL(json, "del", true);
    } else if (edit->kind == EDIT_OP) {
        JSON_KEY(json, "op");
        delta_write_json(json, edit->delta);
    } else {
        JSON_OPEN(json, "create", '{');
        JSON_STRING(json, "type", BYTES(RICH_TEXT_URI));
        JSON_KEY(json, "data");
        delta_write_json(json, edit->delta);
        json_close(json, '}');
    }
}

static void write_amendment(struct json *json, const struct edit *edit)
{
    struct arena arena;
    struct amendment amendment;
    arena_init(&arena);
    amendment_unpack(&arena, edit->amendment, &amendment);
    JSON_OPEN(json, "fixup", '[');
    json_open(json, '{');
    JSON_UINT(json, "v", edit->version);
    write_source(json, &edit->author);
    JSON_KEY(json, "op");
    delta_write_json(json, amendment.fixup);
    json_close(json, '}');
    json_close(json, ']');
    JSON_OPEN(json, "refused", '{');
    JSON_STRING(json, "code", bytes_of(error_name(ERR_ROW_LOCKED)));
    render_conflict(json, &amendment.conflict);
    json_close(json, '}');
    arena_free(&arena);
}

void write_edit(struct json *json, struct bytes document_key, const struct edit *edit,
                enum edit_form form)
{
    write_address(json, BYTES("op"), document_key);
    JSON_UINT(json, "v", edit->version);
    write_source(json, &edit->author);
    if (form != EDIT_ACK)
        write_body(json, edit);
    if (form != EDIT_FOR_OTHERS && edit->amendment.size)
        write_amendment(json, edit);
}

enum edit_form edit_form_for(const struct connection *connection, const struct edit *edit)
{
    bool is_author = edit->amendment.size && bytes_equal(edit->author.source, connection->id) &&
                     bytes_equal(edit->author.user, connection->identity.user);
    return is_author ? EDIT_FOR_AUTHOR : EDIT_FOR_OTHERS;
}

bool read_document_key(struct connection *connection, const value *message, const value *id,
                       enum right right, struct bytes *key, struct error *error)
{
    struct bytes collection = value_bytes(value_get(message, "c"));
    return document_key_make(&connection->client->front->scratch, collection, value_bytes(id), key,
                             error) &&
           identity_may(&connection->identity, right, collection, error);
}

bool read_optional_count(const value *number, const char *name, uint64_t *out, struct error *error)
{
    if (value_is_null(number))
        return true;
    if (!value_is_count(number))
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED,
                    "%s must be a whole number, from 0 to 2^53 - 1", name);
    *out = number->via.u64;
    return true;
}

bool read_fence(const value *fence, uint64_t *out, struct error *error)
{
    if (!value_is_count(fence))
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED, "fence must be the number that a lock gave");
    *out = fence->via.u64;
    return *out || FAIL(error, ERR_STALE_FENCE, "no lock is held under fence 0");
}
