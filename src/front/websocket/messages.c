#include "front/websocket/messages.h"

#include "base/pack.h"
#include "state/keys.h"

static enum wslay_opcode opcode_of(const struct json *json)
{
    return json->format == FORMAT_JSON ? WSLAY_TEXT_FRAME : WSLAY_BINARY_FRAME;
}

struct message message_begin(struct buffer *out, enum json_format format)
{
    struct message message = {.json = {.out = out, .format = format},
                              .start = websocket_begin_frame(out)};
    json_open(&message.json, '{');
    return message;
}

void message_end(struct message *message)
{
    json_close(&message->json, '}');
    websocket_end_frame(message->json.out, message->start, opcode_of(&message->json), true);
}

/* The newest or the largest message does not count, so that one of any size gets through to a
 * client that keeps up. There is no close frame: the client would read it last. */
static void drop_if_slow(struct connection *connection, size_t newest_bytes)
{
    struct client *client = connection->client;
    size_t limit = client->front->options.client_queue_bytes;
    size_t backlog = outbox_backlog(&client->outbox);
    if (backlog <= limit + newest_bytes || client->stream.closing ||
        backlog <= limit + outbox_largest_bytes(&client->outbox))
        return;
    log_line(LOG_INFO,
             "dropping a client of %.*s: more than max-client-queue (%zu bytes) waits for it",
             BYTES_ARGS(connection->identity.user), limit);
    stream_close(&client->stream);
}

struct message reply_begin(struct connection *connection)
{
    return message_begin(outbox_tail(&connection->client->outbox), connection->format);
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

/* Each piece is a fragment of the one message. */
static bool produce_long_reply(struct source *source, struct buffer *out)
{
    struct long_reply *reply = CONTAINER_OF(source, struct long_reply, source);
    if (!reply->written) {
        if (!reply->started)
            json_open(&reply->json, '{');
        reply->started = true;
        reply->written = !reply->write(reply, &reply->json);
        if (reply->written)
            json_close(&reply->json, '}');
    }
    bool is_json = reply->json.format == FORMAT_JSON;
    if (!reply->written && (!is_json || !reply->unsent.size))
        return true;

    struct bytes rest = bytes_from(buffer_bytes(&reply->unsent), is_json ? 0 : reply->sent_bytes);
    struct bytes piece = {rest.data, is_json ? rest.size : MIN(rest.size, SOURCE_PIECE_BYTES)};
    bool is_last = reply->written && piece.size == rest.size;
    size_t start = websocket_begin_frame(out);
    buffer_add(out, piece);
    websocket_end_frame(out, start,
                        reply->sent_bytes ? WSLAY_CONTINUATION_FRAME : opcode_of(&reply->json),
                        is_last);
    reply->sent_bytes += piece.size;
    if (is_json)
        reply->unsent.size = 0;
    return !is_last;
}

static void free_long_reply(struct source *source)
{
    struct long_reply *reply = CONTAINER_OF(source, struct long_reply, source);
    json_abandon(&reply->json);
    buffer_free(&reply->unsent);
    reply->free(reply);
}

void reply_long(struct connection *connection, struct long_reply *reply)
{
    *reply = (struct long_reply){reply->write, reply->free,
                                 .source = {.produce = produce_long_reply, .free = free_long_reply},
                                 .json = {.out = &reply->unsent, .format = connection->format}};
    outbox_add_source(&connection->client->outbox, &reply->source);
}

static void end_with_error(struct connection *connection, struct message *reply,
                           const struct error *error)
{
    struct result refusal = result_of_error(error);
    write_error(&reply->json, &refusal);
    reply_end(connection, reply);
}

void reply_refusal(struct connection *connection, const value *request, const struct error *error)
{
    struct message reply = reply_begin(connection);
    write_echo(&reply.json, request);
    end_with_error(connection, &reply, error);
}

void reply_packed_refusal(struct connection *connection, struct bytes echo,
                          const struct error *error)
{
    struct message reply = reply_begin(connection);
    write_packed_echo(&reply.json, connection, echo);
    end_with_error(connection, &reply, error);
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
    render_conflict(json, refusal->code, &refusal->conflict);
    json_close(json, '}');
}

#define ECHO_MAX_MEMBERS 9

/* Those of an echo, and then the others of an op. */
static const char *const member_names[] = {"a", "id", "c",  "d",      "v",   "src",  "seq",
                                           "b", "ch", "op", "create", "del", "fence"};

static value pick_members(const value *request, msgpack_object_kv *members, size_t name_count)
{
    uint32_t count = 0;
    for (size_t i = 0; i < name_count; i++) {
        const value *member = value_get(request, member_names[i]);
        if (member)
            members[count++] =
                (msgpack_object_kv){value_of_string(bytes_of(member_names[i])), *member};
    }
    return (value){MSGPACK_OBJECT_MAP, .via.map = {count, members}};
}

static value echo_of(const value *request, msgpack_object_kv members[ECHO_MAX_MEMBERS])
{
    return pick_members(request, members, ECHO_MAX_MEMBERS);
}

value op_without_strays(struct arena *arena, const value *message)
{
    size_t count = COUNT_OF(member_names);
    return pick_members(message, arena_allocate(arena, count * sizeof(msgpack_object_kv)), count);
}

void write_echo(struct json *json, const value *request)
{
    msgpack_object_kv members[ECHO_MAX_MEMBERS];
    value echo = echo_of(request, members);
    json_members(json, &echo);
}

void write_member_of(struct json *json, const value *request, const char *name)
{
    const value *member = value_get(request, name);
    if (member) {
        json_key_bytes(json, bytes_of(name));
        json_value(json, member);
    }
}

void echo_pack(struct buffer *out, const value *request)
{
    msgpack_object_kv members[ECHO_MAX_MEMBERS];
    value echo = echo_of(request, members);
    pack_value(out, &echo);
}

value echo_unpack(struct connection *connection, struct bytes echo)
{
    value members;
    bool valid = value_unpack_next(&connection->client->front->scratch, &echo, &members);
    ASSERT(valid);
    return members;
}

void write_packed_echo(struct json *json, struct connection *connection, struct bytes echo)
{
    value members = echo_unpack(connection, echo);
    json_members(json, &members);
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
    render_source(json, &edit->author);
    JSON_KEY(json, "op");
    type_of(edit->type)->write_op(json, amendment.fixup);
    json_close(json, '}');
    json_close(json, ']');
    JSON_OPEN(json, "refused", '{');
    render_refused(json, &amendment.conflict);
    json_close(json, '}');
    arena_free(&arena);
}

void write_edit(struct json *json, struct bytes document_key, const struct edit *edit,
                enum edit_form form)
{
    write_address(json, BYTES("op"), document_key);
    JSON_UINT(json, "v", edit->version);
    if (form != EDIT_FOR_NAMESAKE)
        render_source(json, &edit->author);
    if (form != EDIT_ACK)
        render_edit_body(json, edit);
    if (form >= EDIT_FOR_AUTHOR && edit->amendment.size)
        write_amendment(json, edit);
}

enum edit_form edit_form_for(const struct connection *connection, const struct edit *edit)
{
    if (!bytes_equal(edit->author.source, connection->id) || edit->is_imported)
        return EDIT_FOR_OTHERS;
    if (!bytes_equal(edit->author.user, connection->identity.user))
        return EDIT_FOR_NAMESAKE;
    return edit->amendment.size ? EDIT_FOR_AUTHOR : EDIT_FOR_OTHERS;
}

bool read_document_key(struct connection *connection, const value *message, const value *id,
                       enum right right, struct bytes *key, struct error *error)
{
    struct bytes collection = value_bytes(value_get(message, "c"));
    return document_key_make(&connection->client->front->scratch, collection, value_bytes(id), key,
                             error) &&
           connection_may(connection, right, *key, error);
}
