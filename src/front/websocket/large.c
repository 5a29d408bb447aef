/* The work on a large message that needs no state, and is done on a worker. */
#include "front/websocket/messages.h"

static struct large_message *large_of(struct chore *chore)
{
    return CONTAINER_OF(chore, struct large_message, chore);
}

static void free_large(struct chore *chore)
{
    struct large_message *large = large_of(chore);
    if (large->reply)
        shared_release(large->reply);
    cargo_release(large->cargo);
    free(large);
}

struct large_message *large_message_new(struct connection *connection, struct buffer *text)
{
    const struct front_options *options = &connection->client->front->options;
    struct large_message *large = NEW(struct large_message);
    large->chore.free = free_large;
    large->cargo = cargo_new(options->host, text);
    large->node = connection->node;
    large->format = connection->format;
    large->max_depth = options->max_depth;
    return large;
}

static void read_message(struct chore *chore)
{
    struct large_message *large = large_of(chore);
    struct arena *arena = &large->cargo->arena;
    large->is_parsed = message_parse(large->format, arena, buffer_bytes(&large->cargo->input),
                                     large->max_depth, &large->message, &large->error);
    if (!large->is_parsed)
        return;
    large->action = find_action(&large->message);
    if (!bytes_equal(value_bytes(value_get(&large->message, "a")), BYTES("op")))
        return;
    large->is_valid_edit = edit_request_read(arena, &large->message, &large->edit, &large->error);
    /* The loop looks up members, and must not have to search millions. */
    large->message = op_without_strays(arena, &large->message);
}

static void reserve(struct large_message *large, size_t size_bytes)
{
    node_reserve_room(large->node, (int64_t)size_bytes - (int64_t)large->reserved_bytes);
    large->reserved_bytes = size_bytes;
}

static void forget_parsed(struct chore *chore)
{
    arena_clear(&large_of(chore)->cargo->arena);
}

void large_message_forget(struct large_message *large)
{
    reserve(large, 0);
    large->stage = LARGE_UNREAD;
    large->edit = (struct request){0};
    chore_start(&large->chore, large->cargo->host, forget_parsed);
}

void large_message_drop(struct large_message *large)
{
    reserve(large, 0);
    chore_drop(&large->chore);
}

void large_message_read(struct large_message *large)
{
    reserve(large, large->cargo->input.size);
    large->stage = LARGE_READ;
    chore_start(&large->chore, large->cargo->host, read_message);
}

static void write_reply(struct chore *chore)
{
    struct large_message *large = large_of(chore);
    struct message reply = message_begin(&large->reply->buffer, large->format);
    write_echo(&reply.json, &large->message);
    if (large->refusal.code) {
        struct result refusal = result_of_error(&large->refusal);
        write_error(&reply.json, &refusal);
    }
    message_end(&reply);
}

void large_message_echo(struct large_message *large, const struct error *refusal)
{
    if (refusal)
        large->refusal = *refusal;
    large->reply = shared_new();
    large->stage = LARGE_ANSWERED;
    chore_start(&large->chore, large->cargo->host, write_reply);
}
