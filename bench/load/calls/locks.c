/* locks: takes a lock and releases it, as a named lock or by Redis's SET NX and a script.
 *
 * On one lock, a cycle counts only if it is a hand-off: the holder before was another client. */
#include <inttypes.h>
#include <openssl/sha.h>
#include <stdio.h>

#include "calls.h"

/* During the warm-up a holder lingers now and then, so that a second one would be seen. */
#define LINGER_EVERY 8
#define LINGER_NS 1000000

#define RELEASE_SCRIPT \
    "if redis.call('get',KEYS[1])==ARGV[1] then return redis.call('del',KEYS[1]) end return 0"

enum stage {
    ACQUIRING,
    RELEASING
};

static struct {
    const struct caller *holder, *last_holder;
    uint64_t last_fence, grants;
} the_lock;

static char script_name[2 * SHA_DIGEST_LENGTH + 1];

static bool is_contended(const struct caller *caller)
{
    return caller->run->kind == &ONE_LOCK || caller->run->kind == &REDIS_ONE_LOCK;
}

static unsigned lock_number(const struct caller *caller)
{
    return is_contended(caller) ? 0 : caller->number;
}

static void hold(struct caller *caller, void (*release)(struct caller *caller))
{
    struct run_of_calls *run = caller->run;
    caller->stage = RELEASING;
    if (is_contended(caller)) {
        if (the_lock.holder)
            caller_reject(caller, "granted while another client holds the lock");
        caller->counts = the_lock.last_holder != caller;
        the_lock.last_holder = caller;
        if (!run->meter.running && ++the_lock.grants % LINGER_EVERY == 0) {
            the_lock.holder = run->sleeper = caller;
            run->wake_ns = meter_now_ns() + LINGER_NS;
            run->on_wake = release;
            return;
        }
    }
    release(caller);
}

/* Named locks */

static void send_lock(struct caller *caller)
{
    buffer_printf(caller_draft(caller),
                  "{\"a\":\"lock\",\"id\":1,\"name\":\"%s-%u\",\"ttl\":3600000%s}",
                  caller->run->options->name, lock_number(caller),
                  is_contended(caller) ? ",\"wait\":60000" : "");
    caller_send_message(caller);
}

static void send_unlock(struct caller *caller)
{
    the_lock.holder = NULL;
    buffer_printf(caller_draft(caller), "{\"a\":\"unlock\",\"id\":2,\"fence\":%" PRIu64 "}",
                  caller->last_fence);
    caller_send_message(caller);
}

static bool on_message(struct caller *caller)
{
    value message = caller_parse(caller);
    struct bytes action = value_bytes(value_get(&message, "a"));
    if (caller->stage == RELEASING) {
        if (!bytes_equal(action, BYTES("unlock")) ||
            caller_read_count(caller, value_get(&message, "holds")))
            caller_reject(caller, "not released");
        return true;
    }
    if (bytes_equal(action, BYTES("waiting")))
        return false;
    uint64_t fence = caller_read_count(caller, value_get(&message, "fence"));
    if (fence <= (is_contended(caller) ? the_lock.last_fence : caller->last_fence))
        caller_reject(caller, "the fence did not rise");
    the_lock.last_fence = caller->last_fence = fence;
    hold(caller, send_unlock);
    return false;
}

const struct kind_of_call OWN_LOCKS = {"own-locks", OVER_WEBSOCKET, NULL,
                                       send_lock,   on_message,     NULL};
const struct kind_of_call ONE_LOCK = {"one-lock", OVER_WEBSOCKET, NULL,
                                      send_lock,  on_message,     NULL};

/* Redis */

static void send_command(struct caller *caller, const char *const *words)
{
    struct buffer *out = &caller->connection.output;
    size_t count = 0;
    while (words[count])
        count++;
    buffer_printf(out, "*%zu\r\n", count);
    for (; *words; words++)
        buffer_printf(out, "$%zu\r\n%s\r\n", strlen(*words), *words);
    connection_flush(&caller->connection);
}

#define SEND_COMMAND(caller, ...) send_command(caller, (const char *[]){__VA_ARGS__, NULL})

struct claim {
    char key[128], value[48];
};

static struct claim claim_of(const struct caller *caller)
{
    struct claim claim;
    snprintf(claim.key, sizeof claim.key, "%s-%u", caller->run->options->name, lock_number(caller));
    snprintf(claim.value, sizeof claim.value, "%u-%" PRIu64, caller->number, caller->calls);
    return claim;
}

static void name_script(struct run_of_calls *run)
{
    (void)run;
    unsigned char digest[SHA_DIGEST_LENGTH];
    SHA1((const unsigned char *)RELEASE_SCRIPT, strlen(RELEASE_SCRIPT), digest);
    for (size_t i = 0; i < sizeof digest; i++)
        snprintf(script_name + 2 * i, 3, "%02x", digest[i]);
}

static void send_set(struct caller *caller)
{
    struct claim claim = claim_of(caller);
    SEND_COMMAND(caller, "SET", claim.key, claim.value, "NX", "PX", "60000");
}

/* The first release brings the script along. */
static void send_release(struct caller *caller)
{
    struct claim claim = claim_of(caller);
    the_lock.holder = NULL;
    SEND_COMMAND(caller, caller->calls ? "EVALSHA" : "EVAL",
                 caller->calls ? script_name : RELEASE_SCRIPT, "1", claim.key, claim.value);
}

static bool on_line(struct caller *caller)
{
    if (caller->stage == RELEASING) {
        if (!bytes_equal(caller->answer, BYTES(":1")))
            caller_reject(caller, "the lock was not this client's any more");
        return true;
    }
    if (bytes_equal(caller->answer, BYTES("+OK")))
        hold(caller, send_release);
    else if (is_contended(caller) && bytes_equal(caller->answer, BYTES("$-1")))
        send_set(caller);
    else
        caller_reject(caller, "not granted");
    return false;
}

const struct kind_of_call REDIS_OWN_LOCKS = {"redis-own-locks", OVER_RESP, name_script,
                                             send_set,          on_line,   NULL};
const struct kind_of_call REDIS_ONE_LOCK = {"redis-one-lock", OVER_RESP, name_script,
                                            send_set,         on_line,   NULL};
