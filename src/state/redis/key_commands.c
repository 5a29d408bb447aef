/* The commands for keys of any type: their existence, their expiry, and listing them. */
#include "state/redis/glob.h"
#include "state/redis/keyspace.h"

#define SCAN_MAX_KEYS 1000

static const char *const type_names[] = {"none", "string", "hash", "list", "zset"};

/* DEL and EXISTS. */
static void count_keys(struct call *call)
{
    int64_t found = 0;
    for (size_t i = 1; i < call->count; i++) {
        struct key key = key_find(call->run, call->words[i]);
        found += key.type != KEY_NONE;
        if (key.type && call->command->traits & COMMAND_WRITES)
            key_delete(call->run, &key);
    }
    reply_integer(call->reply, found);
}

static void type(struct call *call)
{
    reply_status(call->reply, bytes_of(type_names[key_find(call->run, call->words[1]).type]));
}

static void time_to_live(struct call *call)
{
    struct key key = key_find(call->run, call->words[1]);
    uint64_t left_ms = key.deadline_ms - call->run->clock_ms;
    if (!key.deadline_ms)
        reply_integer(call->reply, key.type ? -1 : -2);
    else if (call->command->variant & TIME_IN_SECONDS)
        reply_integer(call->reply, (int64_t)((left_ms + 500) / 1000));
    else
        reply_integer(call->reply, (int64_t)left_ms);
}

enum expire_option {
    IF_LASTING = 1,
    IF_EXPIRING = 2,
    IF_LATER = 4,
    IF_SOONER = 8
};

static bool read_expire_options(const struct call *call, unsigned *options)
{
    static const char *const names[] = {"nx", "xx", "gt", "lt"};
    for (size_t i = 3; i < call->count; i++) {
        unsigned option = word_to_flag(call->words[i], names, COUNT_OF(names));
        if (!option)
            return REJECT(call->reply, "ERR Unsupported option %.*s", EXCERPT(call->words[i]));
        *options |= option;
    }
    if (*options & IF_LASTING && *options != IF_LASTING)
        return REJECT(call->reply,
                      "ERR NX and XX, GT or LT options at the same time are not compatible");
    return !(*options & IF_LATER && *options & IF_SOONER) ||
           REJECT(call->reply, "ERR GT and LT options at the same time are not compatible");
}

static void expire(struct call *call)
{
    unsigned options = 0;
    int64_t left_ms;
    if (!read_expire_options(call, &options) ||
        !call_time_left(call, 2, call->command->variant, false, &left_ms))
        return;
    struct key key = key_find(call->run, call->words[1]);
    uint64_t old_ms = key.deadline_ms ? key.deadline_ms : UINT64_MAX;
    uint64_t new_ms = call->run->clock_ms + (uint64_t)left_ms;
    unsigned met = (key.deadline_ms ? IF_EXPIRING : IF_LASTING) | (new_ms > old_ms ? IF_LATER : 0) |
                   (new_ms < old_ms ? IF_SOONER : 0);
    bool applies = key.type && !(options & ~met);
    if (applies)
        key_save_expiring(call->run, &key, left_ms);
    reply_integer(call->reply, applies);
}

static void persist(struct call *call)
{
    struct key key = key_find(call->run, call->words[1]);
    reply_integer(call->reply, key.deadline_ms != 0);
    if (key.deadline_ms) {
        key.deadline_ms = 0;
        key_save(call->run, &key);
    }
}

static void count_all(struct call *call)
{
    reply_integer(call->reply, (int64_t)total_get(call->run, TOTAL_KEYS));
}

struct search {
    uint64_t cursor; /* where to start, and afterwards where to go on; 0 at the end */
    int64_t most;    /* keys to look at, or 0 for all */
    struct bytes pattern, type;
    VECTOR(struct bytes) names;
};

static bool is_page_full(const struct search *search, int64_t seen, size_t read_bytes)
{
    return search->most && (seen >= search->most || read_bytes > MIB);
}

static bool find_keys(const struct call *call, struct search *search)
{
    struct glob glob;
    if (!glob_compile(search->pattern, &glob))
        return REJECT(call->reply, GLOB_REFUSAL);
    struct record_key storage;
    struct walk walk;
    char start[KEY_POSITION_BYTES];
    bytes_put_number(start, sizeof start, search->cursor);
    /* Compiling a pattern costs about as much as reading its tables would. */
    call->run->overlay.read_bytes += sizeof glob;
    walk_begin(&walk, &call->run->overlay,
               redis_record_key(&storage, REDIS_KEY, (struct bytes){start, sizeof start}),
               REDIS_PREFIX_BYTES);
    size_t read_bytes = 0;
    for (int64_t seen = 0; walk_next(&walk); seen++) {
        uint64_t position = bytes_get_number(walk.key.data + REDIS_PREFIX_BYTES, sizeof start);
        bool has_moved = position != search->cursor;
        search->cursor = position;
        if (has_moved && is_page_full(search, seen, read_bytes))
            return true;
        struct key key = key_of_record(walk.key, &walk.cell);
        read_bytes += key.text.size;
        if (!key_has_expired(call->run, &key) && glob_matches(&glob, key.name) &&
            (!search->type.data || word_is(search->type, type_names[key.type])))
            VECTOR_PUSH(search->names, key.name);
    }
    search->cursor = 0;
    return true;
}

static void reply_names(const struct call *call, struct search *search)
{
    reply_array(call->reply, search->names.count);
    for (size_t i = 0; i < search->names.count && run_check_reply(call->run, call->reply); i++)
        reply_bulk(call->reply, search->names.items[i]);
    VECTOR_FREE(search->names);
}

static void keys(struct call *call)
{
    struct search search = {.pattern = call->words[1]};
    if (find_keys(call, &search))
        reply_names(call, &search);
}

static bool read_scan_options(const struct call *call, struct search *search)
{
    if (!bytes_to_number(call->words[1], &search->cursor))
        return REJECT(call->reply, "ERR invalid cursor");
    for (size_t i = 2; i < call->count; i += 2) {
        bool has_value = i + 1 < call->count;
        if (has_value && word_is(call->words[i], "match"))
            search->pattern = call->words[i + 1];
        else if (has_value && word_is(call->words[i], "type"))
            search->type = call->words[i + 1];
        else if (!has_value || !word_is(call->words[i], "count"))
            return REJECT(call->reply, SYNTAX_ERROR);
        else if (!call_integer(call, i + 1, &search->most))
            return false;
    }
    search->most = MIN(search->most, SCAN_MAX_KEYS);
    return search->most > 0 || REJECT(call->reply, SYNTAX_ERROR);
}

static void scan(struct call *call)
{
    struct search search = {.most = 10, .pattern = BYTES("*")};
    if (!read_scan_options(call, &search) || !find_keys(call, &search))
        return;
    reply_array(call->reply, 2);
    reply_bulk(call->reply, word_of_integer((int64_t)search.cursor, &(struct digits){0}));
    reply_names(call, &search);
}

static const struct redis_command commands[] = {
    {"del", -2, COMMAND_WRITES, count_keys, 0, "key [key ...]"},
    {"unlink", -2, COMMAND_WRITES, count_keys, 0, "key [key ...]"},
    {"exists", -2, 0, count_keys, 0, "key [key ...]"},
    {"type", 2, 0, type, 0, "key"},
    {"ttl", 2, 0, time_to_live, TIME_IN_SECONDS, "key"},
    {"pttl", 2, 0, time_to_live, 0, "key"},
    {"expire", -3, COMMAND_WRITES, expire, TIME_IN_SECONDS, "key seconds [NX|XX|GT|LT]"},
    {"pexpire", -3, COMMAND_WRITES, expire, 0, "key milliseconds [NX|XX|GT|LT]"},
    {"expireat", -3, COMMAND_WRITES, expire, TIME_IN_SECONDS | TIME_IS_ABSOLUTE,
     "key unix-seconds [NX|XX|GT|LT]"},
    {"pexpireat", -3, COMMAND_WRITES, expire, TIME_IS_ABSOLUTE,
     "key unix-milliseconds [NX|XX|GT|LT]"},
    {"persist", 2, COMMAND_WRITES, persist, 0, "key"},
    {"dbsize", 1, 0, count_all, 0, ""},
    {"keys", 2, COMMAND_BULKY, keys, 0, "pattern"},
    {"scan", -2, COMMAND_BULKY, scan, 0, "cursor [MATCH pattern] [COUNT count] [TYPE type]"},
};

const struct command_group key_commands = COMMAND_GROUP("generic", commands);
