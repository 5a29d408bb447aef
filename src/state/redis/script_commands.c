/* The commands for scripts, and the cache of their sources.
 *
 * The cache is replicated, so a script outlasts its leader. Each script has a serial number, and
 * takes the slot of the one that is REDIS_SCRIPTS_MAX older. */
#include "state/redis/keyspace.h"
#include "state/redis/script.h"

#define SERIAL 0 /* among the numbers of a script's record */

static struct cell get_record(struct run *run, struct bytes digest)
{
    struct record_key key;
    return overlay_get(&run->overlay, redis_record_key(&key, REDIS_SCRIPT, digest));
}

static void put_record(struct run *run, struct bytes digest, struct cell cell)
{
    struct record_key key;
    overlay_put(&run->overlay, redis_record_key(&key, REDIS_SCRIPT, digest), cell);
}

/* `name` is a digest in either case. The script's own lives in `digest`. */
static bool find(struct run *run, struct bytes name, char digest[SCRIPT_DIGEST_BYTES],
                 struct script *script)
{
    if (name.size != SCRIPT_DIGEST_BYTES)
        return false;
    for (size_t i = 0; i < name.size; i++)
        digest[i] = (char)tolower((uint8_t)name.data[i]);
    script->digest = (struct bytes){digest, name.size};
    struct cell cell = get_record(run, script->digest);
    script->source = cell.text;
    return cell.numbers[SERIAL] > total_get(run, TOTAL_SCRIPTS_FLUSHED);
}

static void keep(struct run *run, const struct script *script)
{
    if (get_record(run, script->digest).numbers[SERIAL] > total_get(run, TOTAL_SCRIPTS_FLUSHED))
        return;
    uint64_t serial = total_add(run, TOTAL_SCRIPTS_ADDED, 1);
    struct record_key slot;
    redis_record_key(&slot, REDIS_SCRIPT_SLOT, NO_BYTES);
    struct cell old =
        overlay_put(&run->overlay, record_key_add_number(&slot, serial % REDIS_SCRIPTS_MAX),
                    (struct cell){.exists = true, .text = script->digest});
    /* After a flush, that script may have been added again in another slot. */
    if (old.exists && get_record(run, old.text).numbers[SERIAL] + REDIS_SCRIPTS_MAX == serial)
        put_record(run, old.text, (struct cell){0});
    put_record(run, script->digest, (struct cell){true, script->source, {[SERIAL] = serial}});
}

enum eval_variant {
    BY_DIGEST = 1,
    READ_ONLY = 2
};

static bool read_keys(const struct call *call, struct script *script)
{
    int64_t count;
    if (!call_integer(call, 2, &count))
        return false;
    if (count < 0)
        return REJECT(call->reply, "ERR Number of keys can't be negative");
    if ((size_t)count > call->count - 3)
        return REJECT(call->reply, "ERR Number of keys can't be greater than number of args");
    script->keys = (struct words){call->words + 3, (size_t)count};
    script->arguments = (struct words){call->words + 3 + count, call->count - 3 - (size_t)count};
    return true;
}

static void evaluate(struct call *call)
{
    char digest[SCRIPT_DIGEST_BYTES];
    struct script script = {.source = call->words[1],
                            .may_write = !(call->command->variant & READ_ONLY)};
    if (!read_keys(call, &script))
        return;
    if (!(call->command->variant & BY_DIGEST)) {
        script.digest = script_digest(script.source, digest);
        /* Full disks must not refuse a script that releases a lock. */
        if (script_run(call, &script) && !call->run->disks_are_full)
            keep(call->run, &script);
    } else if (find(call->run, call->words[1], digest, &script)) {
        script_run(call, &script);
    } else {
        reply_error(call->reply, "NOSCRIPT No matching script. Please use EVAL.");
    }
}

static void load(struct call *call)
{
    char digest[SCRIPT_DIGEST_BYTES];
    struct script script = {.digest = script_digest(call->words[2], digest),
                            .source = call->words[2]};
    if (!script_compile(call, &script))
        return;
    keep(call->run, &script);
    reply_bulk(call->reply, script.digest);
}

static void look_up(struct call *call)
{
    char digest[SCRIPT_DIGEST_BYTES];
    reply_array(call->reply, call->count - 2);
    for (size_t i = 2; i < call->count; i++)
        reply_integer(call->reply, find(call->run, call->words[i], digest, &(struct script){0}));
}

/* The records stay until their slots are taken. */
static void flush(struct call *call)
{
    struct run *run = call->run;
    total_add(
        run, TOTAL_SCRIPTS_FLUSHED,
        (int64_t)(total_get(run, TOTAL_SCRIPTS_ADDED) - total_get(run, TOTAL_SCRIPTS_FLUSHED)));
    reply_ok(call->reply);
}

static void manage(struct call *call)
{
    struct bytes verb = call->words[1], last = call->words[call->count - 1];
    if (word_is(verb, "load") && call->count == 3)
        load(call);
    else if (word_is(verb, "exists") && call->count > 2)
        look_up(call);
    else if (word_is(verb, "flush") &&
             call->count == 2U + (word_is(last, "sync") || word_is(last, "async")))
        flush(call);
    else
        call_reject_subcommand(call);
}

static const struct redis_command commands[] = {
    {"evalsha", -3, COMMAND_SCRIPTS, evaluate, BY_DIGEST, "sha1 numkeys [key ...] [arg ...]"},
    {"eval", -3, COMMAND_SCRIPTS, evaluate, 0, "script numkeys [key ...] [arg ...]"},
    {"evalsha_ro", -3, COMMAND_SCRIPTS, evaluate, BY_DIGEST | READ_ONLY,
     "sha1 numkeys [key ...] [arg ...]"},
    {"eval_ro", -3, COMMAND_SCRIPTS, evaluate, READ_ONLY, "script numkeys [key ...] [arg ...]"},
    {"script", -2, COMMAND_SCRIPTS, manage, 0, "LOAD script|EXISTS sha1 [sha1 ...]|FLUSH"},
};

const struct command_group script_commands = COMMAND_GROUP("scripting", commands);
