#include "state/redis/redis.h"

#include "base/pack.h"
#include "state/alarms.h"
#include "state/redis/keyspace.h"

#define NS_PER_MS 1000000ULL

/* A request is first tried with little. One that needs more starts again in the leader's slow
 * queue, so that a flood of them cannot starve the others. */
#define FIRST_TRY_STEPS 2000
#define FIRST_TRY_SCRIPT_MS 2

#define MALFORMED_REFUSAL "the Redis request is malformed"

void redis_request_begin(struct buffer *out, bool is_resp3, bool is_transaction, size_t count)
{
    pack_array(out, 2 + count);
    pack_bool(out, is_resp3);
    pack_bool(out, is_transaction);
}

void redis_request_add(struct buffer *out, struct words command)
{
    pack_array(out, command.count);
    for (size_t i = 0; i < command.count; i++)
        pack_binary(out, command.items[i]);
}

struct program {
    bool is_transaction;
    struct reply reply;
    struct call *calls;
    size_t count;
    unsigned traits; /* of them all */
};

static bool read_call(struct arena *arena, struct fields words, struct call *call)
{
    call->count = words.left;
    call->words = arena_allocate(arena, words.left * sizeof *call->words);
    for (size_t i = 0; i < call->count; i++)
        call->words[i] = fields_bytes(&words);
    call->command = call->count && !words.failed ? command_find(call->words[0]) : NULL;
    return call->command;
}

static bool read_program(struct run *run, struct bytes text, struct buffer *out,
                         struct program *program)
{
    struct arena *arena = run->overlay.arena;
    struct fields fields = fields_unpack(arena, text);
    *program = (struct program){.reply = {out, fields_bool(&fields)}};
    program->is_transaction = fields_bool(&fields);
    program->count = fields.left;
    if (fields.failed || program->count > REDIS_REQUEST_MAX_WORDS ||
        (!program->is_transaction && program->count != 1))
        return false;
    program->calls = arena_allocate(arena, program->count * sizeof *program->calls);
    for (size_t i = 0; i < program->count; i++) {
        struct call *call = &program->calls[i];
        *call = (struct call){.reply = program->reply, .run = run};
        if (!read_call(arena, fields_array(&fields), call))
            return false;
        program->traits |= call->command->traits;
    }
    return true;
}

bool run_check_reply(struct run *run, struct reply reply)
{
    if (reply.out->size > REDIS_REPLY_MAX_BYTES)
        overlay_give_up(&run->overlay, "a reply can have 2 MiB");
    return !run->overlay.excess;
}

bool run_check_name(struct run *run, struct bytes name)
{
    if (name.size > REDIS_NAME_MAX_BYTES)
        overlay_give_up(&run->overlay, "a key, field, member or channel can have 400 bytes");
    return !run->overlay.excess;
}

void run_call(struct call *call)
{
    if (overlay_spend(&call->run->overlay, 0) && call_check(call))
        call->command->carry_out(call);
    run_check_reply(call->run, call->reply);
}

static void carry_out(struct run *run, const struct program *program)
{
    if (program->is_transaction)
        reply_array(program->reply, program->count);
    for (size_t i = 0; i < program->count; i++)
        run_call(&program->calls[i]);
    if (run->overlay.excess) {
        program->reply.out->size = 0;
        reply_error(program->reply, "ERR %s; nothing was changed", run->overlay.excess);
    }
}

static struct run run_of(struct state *state, struct arena *arena, uint64_t clock_ms,
                         uint64_t wall_clock_ms)
{
    return (struct run){
        .state = state,
        .overlay = {.ledger = state->ledger, .arena = arena, .max_steps = REDIS_STEPS_MAX},
        .clock_ms = clock_ms,
        .wall_clock_ms = wall_clock_ms,
        .script_ns = REDIS_SCRIPT_MAX_MS * NS_PER_MS};
}

void redis_read(struct state *state, struct arena *arena, uint64_t wall_clock_ms,
                struct bytes request, struct buffer *out)
{
    struct run run = run_of(state, arena, state->meta.clock_ms, wall_clock_ms);
    struct program program;
    run.is_only_reading = true;
    out->size = 0;
    ASSERT(read_program(&run, request, out, &program) &&
           !(program.traits & (COMMAND_WRITES | COMMAND_SCRIPTS)));
    carry_out(&run, &program);
}

/* A key lasts through its deadline, so its alarm is for the millisecond after. */
static void move_alarm(struct effects *effects, const struct overlay_entry *change)
{
    struct key old = key_of_record(change->key, &change->stored);
    struct key new = key_of_record(change->key, &change->current);
    if (old.deadline_ms && old.deadline_ms != new.deadline_ms)
        effect_cancel_alarm(effects,
                            (struct alarm){ALARM_REDIS_KEY, old.deadline_ms + 1, old.name});
    if (new.deadline_ms && old.deadline_ms != new.deadline_ms)
        effect_set_alarm(effects, (struct alarm){ALARM_REDIS_KEY, new.deadline_ms + 1, new.name});
}

static void add_effects(struct run *run, struct effects *effects)
{
    /* Also after a mere look at a deadline, which no later read or leader may contradict. */
    if (run->used_clock && run->clock_ms > run->state->meta.clock_ms)
        effect_clock(effects, run->clock_ms);
    for (struct overlay_entry *change = NULL;
         (change = overlay_next_change(&run->overlay, change));) {
        struct buffer packed = {0};
        if (change->current.exists)
            cell_pack(&packed, &change->current);
        effect_record(effects, change->key, &packed);
        if (record_is_redis_key(change->key))
            move_alarm(effects, change);
    }
    VECTOR_EACH (message, run->messages)
        effect_announce(effects, TOPIC_OF_REDIS, *message);
}

/* With full disks, locks can still be renewed and released, and counters can count. */
static bool adds_records(struct overlay *overlay)
{
    int64_t added = 0, added_bytes = 0;
    for (struct overlay_entry *change = NULL; (change = overlay_next_change(overlay, change));) {
        added += change->current.exists - change->stored.exists;
        added_bytes += (int64_t)change->current.text.size - (int64_t)change->stored.text.size;
    }
    return added > 0 || added_bytes > (int64_t)sizeof(struct digits);
}

static void conclude(struct decision *decision, struct run *run, struct bytes reply)
{
    struct overlay *overlay = &run->overlay;
    if (!decision->request.work_done && overlay->excess &&
        (!run->script_ns || overlay->steps > overlay->max_steps)) {
        decision->request.work_done = 1;
        decision->unfinished = true;
    } else if (!overlay->excess && run->disks_are_full && adds_records(overlay)) {
        decision_refuse(decision, ERR_DISK_FULL, DISK_FULL_REFUSAL);
    } else {
        if (!overlay->excess)
            add_effects(run, decision->effects);
        decision->result.body = arena_clone(overlay->arena, reply);
    }
}

static struct run run_of_decision(const struct decision *decision)
{
    struct run run = run_of(decision->state, &decision->state->scratch, decision->clock_ms,
                            decision->wall_clock_ms);
    run.disks_are_full = decision->disks_are_full;
    return run;
}

void decide_redis(struct decision *decision)
{
    struct run run = run_of_decision(decision);
    struct buffer reply = {0};
    struct program program;
    if (!read_program(&run, decision->request.text, &reply, &program)) {
        decision_refuse(decision, ERR_MESSAGE_BADLY_FORMED, MALFORMED_REFUSAL);
        return;
    }
    run.is_only_reading = !(program.traits & (COMMAND_WRITES | COMMAND_SCRIPTS));
    if (!decision_require(decision, run.is_only_reading ? RIGHT_VIEW : RIGHT_EDIT, SERVICE_LOCKS))
        return;
    if (!decision->request.work_done) {
        run.overlay.max_steps = FIRST_TRY_STEPS;
        run.script_ns = FIRST_TRY_SCRIPT_MS * NS_PER_MS;
    }
    carry_out(&run, &program);
    conclude(decision, &run, buffer_bytes(&reply));
    buffer_free(&reply);
    VECTOR_FREE(run.messages);
}

void ring_redis_key(struct decision *decision, struct alarm alarm)
{
    struct run run = run_of_decision(decision);
    key_find(&run, alarm.subject); /* which deletes it */
    if (!run.overlay.excess)
        add_effects(&run, decision->effects);
}
