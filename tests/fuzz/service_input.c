#include "fuzz/service_input.h"

#include <inttypes.h>

#include "fuzz/fuzz.h"
#include "fuzz/request_input.h"
#include "state/coordination/coordination.h"
#include "state/counters.h"
#include "state/named_locks.h"
#include "state/redis/redis.h"
#include "state/transactions/clauses.h"
#include "state/znodes/messages.h"

#define MAX_WORDS 8
#define URL "http://participant.test/"

struct taking {
    struct arena *arena;
    struct bytes *input;
    struct state *state;
    struct request request;
    struct buffer text;
};

static size_t take(struct taking *taking, size_t bound)
{
    return take_number(taking->input, bound);
}

#define TAKE_ONE(taking, choices) ((choices)[take(taking, COUNT_OF(choices))])

static struct bytes take_name(struct taking *taking)
{
    static const char *const names[] = {"a", "b", "a b", ""};
    return bytes_of(TAKE_ONE(taking, names));
}

static int64_t take_amount(struct taking *taking)
{
    static const int64_t amounts[] = {1, 0, -1, 2, INT64_MAX, INT64_MIN};
    return TAKE_ONE(taking, amounts);
}

static uint64_t take_fence(struct taking *taking)
{
    return taking->state->meta.next_serial - 1 - take(taking, 8);
}

static void take_claim(struct taking *taking)
{
    static const uint64_t holds[] = {UNSTATED_HOLDS, 0, 1, 2, LOCK_MAX_HOLDS, LOCK_MAX_HOLDS + 1};
    struct name_claim claim = {.name = take_name(taking)};
    claim.holds = TAKE_ONE(taking, holds);
    if (taking->request.kind == REQUEST_LOCK_NAME) {
        claim.owner = take_name(taking);
        claim.is_shared = take(taking, 2);
        taking->request.lock.wait_ms = 300 * take(taking, 10);
    } else {
        claim.breaks = take(taking, 2);
        taking->request.fence = take_fence(taking);
    }
    buffer_add(&taking->text, name_claim_pack(taking->arena, &claim));
}

static void take_count(struct taking *taking)
{
    struct bytes name = take_name(taking);
    enum count_deed deed = (enum count_deed)take(taking, COUNT_DELETE + 1);
    buffer_add(&taking->text, count_pack(taking->arena, name, deed, take_amount(taking)));
}

static void take_lease(struct taking *taking)
{
    taking->request.cluster.member_id = 1 + take(taking, 64);
}

/* In these, words are split at _, and ? is one from the input. */
static void take_redis_command(struct taking *taking)
{
    static const char *const commands[] = {"SET_?_?_PX_300",
                                           "SET_?_?_NX",
                                           "DEL_?",
                                           "INCRBY_?_?",
                                           "PEXPIRE_?_?",
                                           "HINCRBY_?_?_?",
                                           "HDEL_?_?",
                                           "RPUSH_?_?",
                                           "LREM_?_?_?",
                                           "LPOP_?",
                                           "ZADD_?_?_?",
                                           "ZRANGE_?_0_-1",
                                           "ZREM_?_?",
                                           "PUBLISH_?_?",
                                           "?_?",
                                           "EVAL_return redis.call('incr', KEYS[1])_1_?"};
    static const char *const fillers[] = {"a", "b", "1", "-1", "200", "9223372036854775807", ""};
    struct bytes items[MAX_WORDS];
    struct words words = {items, 0};
    for (struct bytes rest = bytes_of(TAKE_ONE(taking, commands)); rest.data;) {
        struct bytes word = bytes_split(&rest, '_');
        items[words.count++] = word.data[0] == '?' ? bytes_of(TAKE_ONE(taking, fillers)) : word;
    }
    redis_request_add(&taking->text, words);
}

static void take_redis(struct taking *taking)
{
    size_t count = 1 + take(taking, 3);
    redis_request_begin(&taking->text, take(taking, 2), count > 1, count);
    while (count--)
        take_redis_command(taking);
}

static void take_znodes(struct taking *taking)
{
    static const char *const paths[] = {"/a", "/a/b", "/a/",       "/a/0000000000",
                                        "/",  "a",    "/zookeeper"};
    enum znode_action action = (enum znode_action)take(taking, ZNODES_WRITE + 1);
    size_t count = action == ZNODES_WRITE ? take(taking, 4) : 0;
    /* The user's own key would mostly be in use. */
    char *key = memcpy(arena_allocate(taking->arena, SESSION_KEY_BYTES),
                       taking->request.session_key.data, SESSION_KEY_BYTES);
    key[SESSION_KEY_BYTES - 1] = 'z';
    taking->request.session_key.data = key;
    znode_request_begin(&taking->text, action, take(taking, 2), count);
    while (count--) {
        struct znode_step step = {.kind = (enum znode_step_kind)take(taking, STEP_FAIL + 1)};
        step.path = bytes_of(TAKE_ONE(taking, paths));
        step.data = take_name(taking);
        step.number = (int32_t)take(taking, 9) - (step.kind != STEP_CREATE);
        znode_step_pack(&taking->text, &step);
    }
}

static struct clause take_clause(struct taking *taking)
{
    static const enum request_kind edits[] = {REQUEST_OP, REQUEST_CREATE, REQUEST_DELETE,
                                              REQUEST_PUT_TEXT, REQUEST_REPLACE_ROW};
    struct clause clause = {.kind = (enum clause_kind)take(taking, CLAUSE_MESSAGE + 1),
                            .request.kind = REQUEST_TRANSACTION};
    if (clause.kind == CLAUSE_EDIT || clause.kind == CLAUSE_IF_DOCUMENT) {
        enum request_kind kind = TAKE_ONE(taking, edits);
        clause.request = request_input_take(taking->arena, taking->input, taking->state, kind);
        clause.request.receipt = NO_BYTES;
        clause.request.condition = (enum precondition)take(taking, IF_ABSENT + 1);
    } else if (clause.kind == CLAUSE_IF_FENCE || clause.kind == CLAUSE_UNLOCK) {
        clause.request.fence = take_fence(taking);
    } else {
        clause.name = take_name(taking);
        clause.amount = take_amount(taking);
        clause.payload = clause.kind == CLAUSE_MESSAGE ? BYTES("\x01") : NO_BYTES;
    }
    clause.request.granted = RIGHT_OWN;
    return clause;
}

static struct bytes take_clauses(struct taking *taking)
{
    struct buffer packed = {0};
    size_t count = take(taking, 4);
    clauses_pack_head(&packed, BYTES("fingerprint"), count);
    while (count--) {
        struct clause clause = take_clause(taking);
        clause_pack(&packed, &clause);
    }
    return buffer_move(&packed, taking->arena);
}

static void take_transaction(struct taking *taking)
{
    struct transaction_order order = {.verb = (enum transaction_verb)take(taking, VERB_REVERT + 1)};
    order.id = take_name(taking);
    order.timeout_ms = 300 * take(taking, 4);
    if (order.verb != VERB_COMMIT && order.verb != VERB_ABORT)
        order.clauses = take_clauses(taking);
    buffer_add(&taking->text, transaction_order_pack(taking->arena, &order));
}

static void take_cursor(struct taking *taking)
{
    pack_uint(&taking->text, taking->state->meta.epoch);
    pack_uint(&taking->text, take(taking, 16));
}

/* The first choice is the start of the feed. */
static void take_place(struct taking *taking)
{
    pack_uint(&taking->text, (2 + take(taking, 4)) % 4);
    take_cursor(taking);
}

static void take_consumer(struct taking *taking)
{
    taking->request.name = take_name(taking);
    pack_array(&taking->text, 4);
    take_place(taking);
    pack_bool(&taking->text, take(taking, 2));
}

/* Sets, deletes, or notes progress. */
static void take_webhook(struct taking *taking)
{
    struct buffer *out = &taking->text;
    size_t action = take(taking, 3);
    taking->request.name = take_name(taking);
    pack_array(out, action ? 2 : 5);
    pack_uint(out, action);
    pack_array(out, action ? 6 : 4);
    if (action) {
        pack_uint(out, taking->state->meta.index + 1 - take(taking, 8));
        take_cursor(taking);
        pack_uint(out, take(taking, 16));
        pack_uint(out, take(taking, 2));
        pack_string(out, take_name(taking));
        return;
    }
    pack_string(out, BYTES(URL));
    pack_binary(out, NO_BYTES);
    pack_uint(out, 1 + take(taking, 2));
    pack_uint(out, 0);
    take_place(taking);
}

static void take_destination(struct taking *taking)
{
    static const char *const urls[] = {URL, URL "more/", ""};
    struct buffer *out = &taking->text;
    pack_array(out, 8);
    pack_string(out, take_name(taking));
    pack_string(out, bytes_of(TAKE_ONE(taking, urls)));
    pack_binary(out, BYTES("a secret that is long enough"));
    pack_binary(out, NO_BYTES);
    pack_uint(out, 1000);
    pack_uint(out, 1);
    pack_bool(out, !take(taking, 2));
    pack_bool(out, take(taking, 2));
}

static struct bytes take_plan(struct taking *taking)
{
    struct buffer plan = {0};
    size_t count = 1 + take(taking, 3);
    pack_array(&plan, count);
    while (count--) {
        struct planned_step step = {.urls = {BYTES(URL), BYTES(URL), BYTES(URL)},
                                    .payload = BYTES("{}")};
        if (take(taking, 2))
            step = (struct planned_step){.transaction = take_clauses(taking)};
        planned_step_pack(&plan, &step);
    }
    return buffer_move(&plan, taking->arena);
}

static void take_coordination(struct taking *taking)
{
    struct coordination_request request = {
        .verb = (enum coordination_verb)take(taking, COORDINATE_FAILED + 1)};
    struct buffer serial = {0};
    request.id = take_name(taking);
    if (request.verb == COORDINATE_SUBMIT) {
        request.pattern = (enum pattern)take(taking, PATTERN_TWO_PHASE + 1);
        request.timeout_ms = 300 * take(taking, 4);
        request.plan = take_plan(taking);
    } else {
        request.step = take(taking, 4);
        request.stage = (enum stage)take(taking, STAGE_SKIPPED + 1);
        /* As a submission of a few entries ago has it. */
        buffer_printf(&serial, "%" PRIx64 "-%" PRIx64, taking->state->meta.epoch,
                      taking->state->meta.index - take(taking, 16));
        request.serial = buffer_move(&serial, taking->arena);
    }
    coordination_request_pack(&taking->text, &request);
}

/* Cuts the text short, overwrites a byte of it, or replaces it. */
static void spoil(struct taking *taking, size_t way)
{
    struct buffer *text = &taking->text;
    if (way == 1 && text->size) {
        text->size = take(taking, text->size);
    } else if (way == 2 && text->size) {
        size_t place = take(taking, text->size);
        text->data[place] = (char)take(taking, 256);
    } else if (way == 3) {
        text->size = 0;
        buffer_add(text, take_counted(taking->input));
    }
}

struct request service_input_take(struct arena *arena, struct bytes *input, struct state *state,
                                  enum request_kind kind)
{
    static void (*const takers[REQUEST_KINDS])(struct taking *) = {
        [REQUEST_LOCK_NAME] = take_claim,
        [REQUEST_UNLOCK_NAME] = take_claim,
        [REQUEST_COUNT] = take_count,
        [REQUEST_LEASE_IDS] = take_lease,
        [REQUEST_REDIS] = take_redis,
        [REQUEST_ZNODES] = take_znodes,
        [REQUEST_TRANSACTION] = take_transaction,
        [REQUEST_CONSUMER] = take_consumer,
        [REQUEST_WEBHOOK] = take_webhook,
        [REQUEST_DESTINATION] = take_destination,
        [REQUEST_COORDINATE] = take_coordination};
    struct taking taking = {
        arena, input, state, request_input_take(arena, input, state, REQUEST_END), {0}};
    taking.request.kind = kind;
    taking.request.granted = (enum right)(RIGHT_OWN - take(&taking, RIGHT_OWN + 1));
    size_t way = take(&taking, 8);
    takers[kind](&taking);
    spoil(&taking, way);
    taking.request.text = buffer_move(&taking.text, arena);
    return taking.request;
}
