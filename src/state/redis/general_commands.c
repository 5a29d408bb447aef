/* The commands that name no key. */
#include "state/redis/redis.h"
#include "state/redis/run.h"

#define CHANNEL_SIZE_BYTES 2

/* PING and ECHO. */
static void echo(struct call *call)
{
    if (call->count > 2)
        call_reject_arity(call);
    else if (call->count == 2)
        reply_bulk(call->reply, call->words[1]);
    else
        reply_status(call->reply, BYTES("PONG"));
}

static void tell_time(struct call *call)
{
    int64_t now_ms = (int64_t)call->run->wall_clock_ms;
    struct digits digits;
    reply_array(call->reply, 2);
    reply_bulk(call->reply, word_of_integer(now_ms / 1000, &digits));
    reply_bulk(call->reply, word_of_integer(now_ms % 1000 * 1000, &digits));
}

/* The leader knows of no subscribers, so it counts none. */
static void publish(struct call *call)
{
    struct run *run = call->run;
    struct bytes channel = call->words[1], text = call->words[2];
    size_t size = CHANNEL_SIZE_BYTES + channel.size + text.size;
    if (run->messages.count == REDIS_MESSAGES_MAX)
        overlay_give_up(&run->overlay, "one request can publish 128 messages");
    if (!run_check_name(run, channel) || !overlay_spend(&run->overlay, size))
        return;
    char *place = arena_allocate(run->overlay.arena, size);
    VECTOR_PUSH(run->messages, (struct bytes){place, size});
    bytes_put_number(place, CHANNEL_SIZE_BYTES, channel.size);
    place += CHANNEL_SIZE_BYTES;
    bytes_place(&place, channel);
    bytes_place(&place, text);
    reply_integer(call->reply, 0);
}

bool redis_message_read(struct bytes announcement, struct bytes *channel, struct bytes *text)
{
    if (announcement.size < CHANNEL_SIZE_BYTES)
        return false;
    struct bytes rest = bytes_from(announcement, CHANNEL_SIZE_BYTES);
    size_t size = bytes_get_number(announcement.data, CHANNEL_SIZE_BYTES);
    *channel = (struct bytes){rest.data, MIN(size, rest.size)};
    *text = bytes_from(rest, channel->size);
    return size <= rest.size;
}

static const struct redis_command commands[] = {
    {"ping", -1, COMMAND_STATELESS, echo, 0, "[message]"},
    {"echo", 2, COMMAND_STATELESS, echo, 0, "message"},
    {"time", 1, 0, tell_time, 0, ""},
    {"publish", 3, COMMAND_WRITES, publish, 0, "channel message"},
};

const struct command_group general_commands = COMMAND_GROUP("server", commands);
