/* MULTI and EXEC. The commands gather here, and go to the node as one request. */
#include "front/redis/peer.h"
#include "state/redis/bounds.h"
#include "state/redis/redis.h"

/* So many values can make a large reply. */
#define BULKY_COUNT 8

void multi_discard(struct peer *peer)
{
    buffer_free(&peer->multi.packed);
    peer->multi = (struct multi){0};
}

void multi_add(struct peer_call *own)
{
    struct multi *multi = &own->peer->multi;
    const struct call *call = &own->call;
    if (!multi->has_failed) {
        redis_request_add(&multi->packed, (struct words){call->words, call->count});
        multi->count++;
        multi->word_count += call->count;
        multi->traits |= call->command->traits | (multi->count > BULKY_COUNT ? COMMAND_BULKY : 0);
    }
    if (multi->packed.size > REDIS_REQUEST_MAX_BYTES ||
        multi->word_count > REDIS_REQUEST_MAX_WORDS) {
        multi->has_failed = true;
        reply_error(call->reply, "ERR a transaction can have 1 MiB and 20000 words");
    } else {
        reply_status(call->reply, BYTES("QUEUED"));
    }
}

static void begin(struct call *call)
{
    struct multi *multi = &peer_call_of(call)->peer->multi;
    if (multi->is_open)
        reply_error(call->reply, "ERR MULTI calls can not be nested");
    else
        reply_ok(call->reply);
    multi->is_open = true;
}

static void execute(struct call *call)
{
    struct peer *peer = peer_call_of(call)->peer;
    const struct multi *multi = &peer->multi;
    if (!multi->is_open) {
        reply_error(call->reply, "ERR EXEC without MULTI");
    } else if (multi->has_failed) {
        reply_error(call->reply, "EXECABORT Transaction discarded because of previous errors.");
    } else {
        struct buffer request = {0};
        redis_request_begin(&request, peer->is_resp3, true, multi->count);
        buffer_add(&request, buffer_bytes(&multi->packed));
        flight_start(peer, &request, multi->traits, NULL);
    }
    multi_discard(peer);
}

static void discard(struct call *call)
{
    struct peer *peer = peer_call_of(call)->peer;
    if (peer->multi.is_open)
        reply_ok(call->reply);
    else
        reply_error(call->reply, "ERR DISCARD without MULTI");
    multi_discard(peer);
}

static const struct redis_command commands[] = {
    {"multi", 1, COMMAND_LOCAL | COMMAND_IN_MULTI, begin, 0, ""},
    {"exec", 1, COMMAND_LOCAL | COMMAND_IN_MULTI, execute, 0, ""},
    {"discard", 1, COMMAND_LOCAL | COMMAND_IN_MULTI, discard, 0, ""},
};

const struct command_group transaction_commands = COMMAND_GROUP("transactions", commands);
