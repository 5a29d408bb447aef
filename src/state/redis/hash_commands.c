/* The commands for hashes. An element's name is its field. */
#include "state/redis/keyspace.h"

static struct place field_at(const struct call *call, size_t index)
{
    return (struct place){.name = call->words[index]};
}

enum set_variant {
    COUNTS_NEW,
    SAYS_OK,
    ONLY_NEW
};

static void set(struct call *call)
{
    struct key key;
    int64_t added = 0;
    if ((call->count % 2 && !call_reject_arity(call)) || !key_open(call, KEY_HASH, &key))
        return;
    key_prepare(call->run, &key, KEY_HASH);
    for (size_t i = 2; i < call->count; i += 2)
        if (call->command->variant != ONLY_NEW ||
            !element_get(call->run, &key, field_at(call, i)).exists)
            added += !element_put(call->run, &key, field_at(call, i), call->words[i + 1]).exists;
    key_save(call->run, &key);
    if (call->command->variant == SAYS_OK)
        reply_ok(call->reply);
    else
        reply_integer(call->reply, added);
}

#define AS_ARRAY 1

static void get(struct call *call)
{
    struct key key;
    if (!key_open(call, KEY_HASH, &key))
        return;
    if (call->command->variant == AS_ARRAY)
        reply_array(call->reply, call->count - 2);
    for (size_t i = 2; i < call->count && run_check_reply(call->run, call->reply); i++) {
        struct cell cell = element_get(call->run, &key, field_at(call, i));
        if (cell.exists)
            reply_bulk(call->reply, cell.text);
        else
            reply_null(call->reply);
    }
}

static void exists(struct call *call)
{
    struct key key;
    if (key_open(call, KEY_HASH, &key))
        reply_integer(call->reply, element_get(call->run, &key, field_at(call, 2)).exists);
}

static void remove_fields(struct call *call)
{
    struct key key;
    int64_t removed = 0;
    if (!key_open(call, KEY_HASH, &key))
        return;
    for (size_t i = 2; i < call->count; i++)
        removed += element_remove(call->run, &key, field_at(call, i)).exists;
    key_save(call->run, &key);
    reply_integer(call->reply, removed);
}

static void increase(struct call *call)
{
    int64_t increment, number = 0;
    struct key key;
    struct digits digits;
    if (!call_integer(call, 3, &increment) || !key_open(call, KEY_HASH, &key))
        return;
    struct cell cell = element_get(call->run, &key, field_at(call, 2));
    if (cell.exists && !word_to_integer(cell.text, &number)) {
        reply_error(call->reply, "ERR hash value is not an integer");
    } else if (call_add(call, &number, increment)) {
        key_prepare(call->run, &key, KEY_HASH);
        element_put(call->run, &key, field_at(call, 2), word_of_integer(number, &digits));
        key_save(call->run, &key);
        reply_integer(call->reply, number);
    }
}

enum listed {
    FIELDS = 1,
    VALUES = 2
};

static void list(struct call *call)
{
    unsigned listed = call->command->variant;
    struct key key;
    struct walk walk;
    if (!key_open(call, KEY_HASH, &key))
        return;
    (listed == (FIELDS | VALUES) ? reply_map : reply_array)(call->reply, key_length(&key));
    for (elements_walk(&walk, call->run, &key, NO_BYTES, 0); walk_next(&walk);) {
        if (listed & FIELDS)
            reply_bulk(call->reply, walk_place(&walk));
        if (listed & VALUES)
            reply_bulk(call->reply, walk.cell.text);
    }
}

static const struct redis_command commands[] = {
    {"hset", -4, COMMAND_WRITES, set, COUNTS_NEW, "key field value [field value ...]"},
    {"hmset", -4, COMMAND_WRITES, set, SAYS_OK, "key field value [field value ...]"},
    {"hsetnx", 4, COMMAND_WRITES, set, ONLY_NEW, "key field value"},
    {"hget", 3, 0, get, 0, "key field"},
    {"hmget", -3, COMMAND_BULKY, get, AS_ARRAY, "key field [field ...]"},
    {"hexists", 3, 0, exists, 0, "key field"},
    {"hdel", -3, COMMAND_WRITES, remove_fields, 0, "key field [field ...]"},
    {"hincrby", 4, COMMAND_WRITES, increase, 0, "key field increment"},
    {"hlen", 2, 0, call_length, KEY_HASH, "key"},
    {"hkeys", 2, COMMAND_BULKY, list, FIELDS, "key"},
    {"hvals", 2, COMMAND_BULKY, list, VALUES, "key"},
    {"hgetall", 2, COMMAND_BULKY, list, FIELDS | VALUES, "key"},
};

const struct command_group hash_commands = COMMAND_GROUP("hash", commands);
