/* The commands for lists. An element's label is its position. Positions have no gaps, and wrap
 * around below zero. */
#include "state/redis/keyspace.h"

enum end {
    HEAD,
    TAIL
};

struct position {
    char data[8];
};

/* It lives in `storage`. */
static struct place place_at(struct position *storage, const struct key *key, size_t index)
{
    bytes_put_number(storage->data, sizeof storage->data, key->first + index);
    return (struct place){.label = {storage->data, sizeof storage->data}};
}

static struct bytes get_at(struct run *run, const struct key *key, size_t index)
{
    return element_get(run, key, place_at(&(struct position){0}, key, index)).text;
}

static void put_at(struct run *run, struct key *key, size_t index, struct bytes text)
{
    element_put(run, key, place_at(&(struct position){0}, key, index), text);
}

static struct bytes take(struct run *run, struct key *key, enum end end)
{
    struct position storage;
    struct place place = place_at(&storage, key, end == HEAD ? 0 : key_length(key) - 1);
    key->first += end == HEAD;
    return element_remove(run, key, place).text;
}

static void push(struct call *call)
{
    struct key key;
    if (!key_open(call, KEY_LIST, &key))
        return;
    key_prepare(call->run, &key, KEY_LIST);
    for (size_t i = 2; i < call->count; i++) {
        key.first -= call->command->variant == HEAD;
        put_at(call->run, &key, call->command->variant == HEAD ? 0 : key_length(&key),
               call->words[i]);
    }
    key_save(call->run, &key);
    reply_integer(call->reply, (int64_t)key_length(&key));
}

static void pop(struct call *call)
{
    bool has_count = call->count == 3;
    int64_t wanted = 1;
    struct key key;
    if ((call->count > 3 && !call_reject_arity(call)) ||
        (has_count && !call_count(call, 2, &wanted)) || !key_open(call, KEY_LIST, &key))
        return;
    if (!key.type) {
        (has_count ? reply_null_array : reply_null)(call->reply);
        return;
    }
    size_t count = MIN((size_t)wanted, key_length(&key));
    if (has_count)
        reply_array(call->reply, count);
    while (count--)
        reply_bulk(call->reply, take(call->run, &key, call->command->variant));
    key_save(call->run, &key);
}

static void get(struct call *call)
{
    struct key key;
    int64_t index = 0;
    if (!key_open(call, KEY_LIST, &key) || (key.type && !call_integer(call, 2, &index)))
        return;
    struct span span = span_of(index, index, key_length(&key));
    if (span.count)
        reply_bulk(call->reply, get_at(call->run, &key, span.first));
    else
        reply_null(call->reply);
}

static bool open_span(const struct call *call, struct key *key, struct span *span)
{
    int64_t start, stop;
    if (!call_integer(call, 2, &start) || !call_integer(call, 3, &stop) ||
        !key_open(call, KEY_LIST, key))
        return false;
    *span = span_of(start, stop, key_length(key));
    return true;
}

static void range(struct call *call)
{
    struct key key;
    struct span span;
    if (!open_span(call, &key, &span))
        return;
    reply_array(call->reply, span.count);
    for (size_t i = 0; i < span.count; i++)
        reply_bulk(call->reply, get_at(call->run, &key, span.first + i));
}

static void drop(struct run *run, struct key *key, enum end end, size_t count)
{
    while (count--)
        take(run, key, end);
}

static void trim(struct call *call)
{
    struct key key;
    struct span span;
    if (!open_span(call, &key, &span))
        return;
    drop(call->run, &key, TAIL, key_length(&key) - span.first - span.count);
    drop(call->run, &key, HEAD, span.first);
    key_save(call->run, &key);
    reply_ok(call->reply);
}

/* The elements that equal `text`, from index `low` to `high`. */
struct matches {
    struct bytes text;
    size_t count, low, high;
};

static struct matches find_matches(struct run *run, const struct key *key, struct bytes text,
                                   int64_t wanted)
{
    struct matches matches = {.text = text, .low = SIZE_MAX};
    size_t length = key_length(key), most = wanted < 0 ? -(size_t)wanted : (size_t)wanted;
    for (size_t i = 0; i < length && (!most || matches.count < most); i++) {
        size_t index = wanted < 0 ? length - 1 - i : i;
        struct bytes element = get_at(run, key, index);
        run->overlay.read_bytes += element.size; /* a script can compare them again and again */
        if (!bytes_equal(element, text))
            continue;
        matches.count++;
        matches.low = MIN(matches.low, index);
        matches.high = MAX(matches.high, index);
    }
    return matches;
}

/* Closes the gaps from the end that has fewer elements to move. */
static void remove_matches(struct run *run, struct key *key, struct matches matches)
{
    size_t length = key_length(key);
    enum end end = matches.high < length - matches.low ? HEAD : TAIL;
    size_t step = end == HEAD ? (size_t)-1 : 1, to = end == HEAD ? matches.high : matches.low;
    for (size_t from = to; from < length; from += step) {
        struct bytes element = get_at(run, key, from);
        if (from >= matches.low && from <= matches.high && bytes_equal(element, matches.text))
            continue;
        put_at(run, key, to, element);
        to += step;
    }
    drop(run, key, end, matches.count);
    key_save(run, key);
}

static void remove_equal(struct call *call)
{
    struct key key;
    int64_t wanted;
    if (!call_integer(call, 2, &wanted) || !key_open(call, KEY_LIST, &key))
        return;
    struct matches matches = find_matches(call->run, &key, call->words[3], wanted);
    if (matches.count)
        remove_matches(call->run, &key, matches);
    reply_integer(call->reply, (int64_t)matches.count);
}

static const struct redis_command commands[] = {
    {"lpush", -3, COMMAND_WRITES, push, HEAD, "key element [element ...]"},
    {"rpush", -3, COMMAND_WRITES, push, TAIL, "key element [element ...]"},
    {"lpop", -2, COMMAND_WRITES, pop, HEAD, "key [count]"},
    {"rpop", -2, COMMAND_WRITES, pop, TAIL, "key [count]"},
    {"llen", 2, 0, call_length, KEY_LIST, "key"},
    {"lindex", 3, 0, get, 0, "key index"},
    {"lrange", 4, COMMAND_BULKY, range, 0, "key start stop"},
    {"ltrim", 4, COMMAND_WRITES, trim, 0, "key start stop"},
    {"lrem", 4, COMMAND_WRITES, remove_equal, 0, "key count element"},
};

const struct command_group list_commands = COMMAND_GROUP("list", commands);
