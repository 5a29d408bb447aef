/* The commands for strings, and for the integers that they may hold. */
#include "state/redis/keyspace.h"

enum set_option {
    SET_EX = 1,
    SET_PX = 2,
    SET_EXAT = 4,
    SET_PXAT = 8,
    SET_KEEPTTL = 16,
    SET_PERSIST = 32,
    SET_NX = 64,
    SET_XX = 128,
    SET_GET = 256,

    SET_TIMES = SET_EX | SET_PX | SET_EXAT | SET_PXAT,
    SET_EXPIRY = SET_TIMES | SET_KEEPTTL | SET_PERSIST,
    SET_CONDITIONS = SET_NX | SET_XX
};

struct setting {
    unsigned options;
    size_t time_index; /* of the word, with one of SET_TIMES */
    int64_t left_ms;
};

static bool has_several(unsigned flags)
{
    return flags & (flags - 1);
}

static bool read_options(const struct call *call, size_t first, unsigned allowed,
                         struct setting *setting)
{
    static const char *const names[] = {"ex",      "px", "exat", "pxat", "keepttl",
                                        "persist", "nx", "xx",   "get"};
    for (size_t i = first; i < call->count; i++) {
        unsigned option = word_to_flag(call->words[i], names, COUNT_OF(names)) & allowed;
        setting->options |= option;
        if (option & SET_TIMES)
            setting->time_index = ++i;
        if (!option || i == call->count || has_several(setting->options & SET_EXPIRY) ||
            has_several(setting->options & SET_CONDITIONS))
            return REJECT(call->reply, SYNTAX_ERROR);
    }
    return true;
}

static bool read_time(const struct call *call, struct setting *setting)
{
    unsigned form = (setting->options & (SET_EX | SET_EXAT) ? TIME_IN_SECONDS : 0) |
                    (setting->options & (SET_EXAT | SET_PXAT) ? TIME_IS_ABSOLUTE : 0);
    return !setting->time_index ||
           call_time_left(call, setting->time_index, form, true, &setting->left_ms);
}

static void reply_string(const struct call *call, const struct key *key)
{
    if (key->type == KEY_STRING)
        reply_bulk(call->reply, key->text);
    else
        reply_null(call->reply);
}

/* Replaces a key of any type, unless a condition forbids it. */
static bool store(struct run *run, struct key key, struct bytes text, struct setting setting)
{
    if (setting.options & (key.type ? SET_NX : SET_XX))
        return false;
    struct key fresh = {.name = key.name, .type = KEY_STRING, .text = text};
    if (setting.options & SET_KEEPTTL)
        fresh.deadline_ms = key.deadline_ms;
    if (key.records)
        key_delete(run, &key);
    if (setting.time_index)
        key_save_expiring(run, &fresh, setting.left_ms);
    else
        key_save(run, &fresh);
    return true;
}

static void set_as_told(struct call *call, struct bytes text, struct setting setting)
{
    struct key key;
    if (!read_time(call, &setting))
        return;
    if (!(setting.options & SET_GET)) {
        if (store(call->run, key_find(call->run, call->words[1]), text, setting))
            reply_ok(call->reply);
        else
            reply_null(call->reply);
    } else if (key_open(call, KEY_STRING, &key)) {
        reply_string(call, &key);
        store(call->run, key, text, setting);
    }
}

static void set(struct call *call)
{
    struct setting setting = {.options = call->command->variant};
    if (read_options(call, 3, ~(unsigned)SET_PERSIST, &setting))
        set_as_told(call, call->words[2], setting);
}

static void set_expiring(struct call *call)
{
    set_as_told(call, call->words[3], (struct setting){call->command->variant, 2, 0});
}

/* MSET, and with SET_NX all or none of them. */
static void set_many(struct call *call)
{
    bool is_conditional = call->command->variant & SET_NX, may_set = true;
    if (call->count % 2 == 0) {
        call_reject_arity(call);
        return;
    }
    for (size_t i = 1; i < call->count && is_conditional; i += 2)
        may_set &= !key_find(call->run, call->words[i]).type;
    for (size_t i = 1; i < call->count && may_set; i += 2)
        store(call->run, key_find(call->run, call->words[i]), call->words[i + 1],
              (struct setting){0});
    if (is_conditional)
        reply_integer(call->reply, may_set);
    else
        reply_ok(call->reply);
}

/* GET and GETDEL. */
static void get(struct call *call)
{
    struct key key;
    if (!key_open(call, KEY_STRING, &key))
        return;
    reply_string(call, &key);
    if (key.type && call->command->traits & COMMAND_WRITES)
        key_delete(call->run, &key);
}

static void get_expiring(struct call *call)
{
    struct setting setting = {0};
    struct key key;
    if (!read_options(call, 2, SET_TIMES | SET_PERSIST, &setting) ||
        !key_open(call, KEY_STRING, &key) || (key.type && !read_time(call, &setting)))
        return;
    reply_string(call, &key);
    if (key.type && setting.options)
        store(call->run, key, key.text, setting);
}

static void get_many(struct call *call)
{
    reply_array(call->reply, call->count - 1);
    for (size_t i = 1; i < call->count && run_check_reply(call->run, call->reply); i++) {
        struct key key = key_find(call->run, call->words[i]);
        reply_string(call, &key);
    }
}

static void measure(struct call *call)
{
    struct key key;
    if (key_open(call, KEY_STRING, &key))
        reply_integer(call->reply, (int64_t)key.text.size);
}

#define DOWNWARDS 1

static bool read_increment(const struct call *call, int64_t *increment)
{
    *increment = 1;
    if (call->count > 2 && !call_integer(call, 2, increment))
        return false;
    return call->command->variant != DOWNWARDS ||
           !__builtin_sub_overflow(0, *increment, increment) ||
           REJECT(call->reply, "ERR decrement would overflow");
}

static void increase(struct call *call)
{
    int64_t increment, number = 0;
    struct key key;
    struct digits digits;
    if (!read_increment(call, &increment) || !key_open(call, KEY_STRING, &key))
        return;
    if (key.type && !word_to_integer(key.text, &number)) {
        reply_error(call->reply, "ERR value is not an integer or out of range");
    } else if (call_add(call, &number, increment)) {
        store(call->run, key, word_of_integer(number, &digits),
              (struct setting){.options = SET_KEEPTTL});
        reply_integer(call->reply, number);
    }
}

static const struct redis_command commands[] = {
    {"set", -3, COMMAND_WRITES, set, 0,
     "key value [NX|XX] [GET] [EX seconds|PX milliseconds|EXAT time|PXAT time|KEEPTTL]"},
    {"setnx", 3, COMMAND_WRITES, set_many, SET_NX, "key value"},
    {"setex", 4, COMMAND_WRITES, set_expiring, SET_EX, "key seconds value"},
    {"psetex", 4, COMMAND_WRITES, set_expiring, SET_PX, "key milliseconds value"},
    {"mset", -3, COMMAND_WRITES, set_many, 0, "key value [key value ...]"},
    {"msetnx", -3, COMMAND_WRITES, set_many, SET_NX, "key value [key value ...]"},
    {"get", 2, 0, get, 0, "key"},
    {"getset", 3, COMMAND_WRITES, set, SET_GET, "key value"},
    {"getdel", 2, COMMAND_WRITES, get, 0, "key"},
    {"getex", -2, COMMAND_WRITES, get_expiring, 0,
     "key [EX seconds|PX milliseconds|EXAT time|PXAT time|PERSIST]"},
    {"mget", -2, COMMAND_BULKY, get_many, 0, "key [key ...]"},
    {"strlen", 2, 0, measure, 0, "key"},
    {"incr", 2, COMMAND_WRITES, increase, 0, "key"},
    {"incrby", 3, COMMAND_WRITES, increase, 0, "key increment"},
    {"decr", 2, COMMAND_WRITES, increase, DOWNWARDS, "key"},
    {"decrby", 3, COMMAND_WRITES, increase, DOWNWARDS, "key decrement"},
};

const struct command_group string_commands = COMMAND_GROUP("string", commands);
