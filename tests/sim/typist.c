#include "sim/typist.h"

#include "sim/plain_text.h"

/* Short, so that typists keep meeting each other and the edges of locks. */
#define FIRST_TEXT "one\ntwo\nthree\nfour\nfive\nsix\n"
#define USUAL_LENGTH 40
#define MAX_CHANGE_UNITS 4
#define MAX_LOCK_UNITS 8

static struct random *random_of(struct typist *typist)
{
    return &typist->actor.sim->random;
}

static void move_cursor(struct typist *typist)
{
    size_t length = typist->editor.draft.text.size;
    if (typist->cursor > length || random_chance(random_of(typist), 40))
        typist->cursor = RANDOM_PICK(random_of(typist), 0, 1, 1, 1)
                             ? random_below(random_of(typist), length + 1)
                             : 0;
}

static struct component draw_insert(struct typist *typist, char text[MAX_CHANGE_UNITS])
{
    static const char keys[] = "abcdefghijklmnopqrst\n\n\n\n\n";
    struct random *random = random_of(typist);
    uint32_t size = (uint32_t)random_between(random, 1, MAX_CHANGE_UNITS);
    for (size_t i = 0; i < size; i++)
        text[i] = keys[random_below(random, sizeof keys - 1)];
    bool is_bold = random_chance(random, typist->habits.formatting_percent);
    return (struct component){INSERT_TEXT, size, {text, size}, is_bold ? BOLD : NO_BYTES};
}

/* An insert, a delete, both, or a change of format. */
static void type(struct typist *typist)
{
    struct random *random = random_of(typist);
    size_t length = typist->editor.draft.text.size;
    move_cursor(typist);
    uint32_t selected = (uint32_t)random_between(random, 1, MAX_CHANGE_UNITS);
    selected = (uint32_t)MIN(selected, length - typist->cursor);

    char text[MAX_CHANGE_UNITS];
    struct component op[3];
    size_t count = 0;
    if (typist->cursor)
        op[count++] = (struct component){.kind = RETAIN, .length = (uint32_t)typist->cursor};
    if (selected && random_chance(random, typist->habits.formatting_percent)) {
        op[count++] = (struct component){RETAIN, selected, NO_BYTES,
                                         random_chance(random, 50) ? BOLD : NOT_BOLD};
    } else {
        bool deletes = selected && random_chance(random, length > USUAL_LENGTH ? 80 : 25);
        if (!deletes || random_chance(random, 20))
            op[count++] = draw_insert(typist, text);
        if (deletes)
            op[count++] = (struct component){.kind = DELETE, .length = selected};
    }
    editor_type(&typist->editor, (struct delta){op, count});
}

static void forget_lock(struct typist *typist)
{
    typist->fence = typist->ticket = typist->editor.next_fence = 0;
}

static bool has_claim(const struct typist *typist)
{
    return typist->fence || typist->ticket;
}

static void end_call(struct sim_call *call)
{
    struct typist *typist = CONTAINER_OF(call, struct typist, call);
    struct lock_rules *rules = &typist->editor.witness->locks;
    uint64_t *tally = typist->actor.sim->tally;
    tally[TALLY_LOCK_CONFLICTS] += call->code == ERR_ROW_LOCKED;
    if (call->code == ERR_SESSION_EXPIRED)
        forget_lock(typist);
    if (call->code)
        return;
    tally[TALLY_RENEWALS] += typist->call_kind == REQUEST_RENEW;
    if (typist->call_kind == REQUEST_RENEW || call->created) {
        lock_rules_see_promise(rules, call->session_id,
                               typist->call_started_ms + typist->habits.ttl_ms);
        typist->renewal_due_ms = typist->actor.sim->now_ms + typist->habits.ttl_ms / 3;
    }
    if (typist->call_kind != REQUEST_LOCK)
        return;
    EXPECT_OR(!call->fence != !call->number, "a lock is either granted or waited for");
    EXPECT_OR(call->fence <= rules->highest_fence,
              "a client heard of fence %" PRIu64 " before it had committed", call->fence);
    typist->ticket = call->number;
    if (call->fence)
        typist->fence = call->fence;
    tally[TALLY_ROW_ID_GRANTS] += call->fence && typist->wanted.lock.target == LOCK_ROW_IDS;
    /* Now and then, it tries whether a ticket passes for a fence. */
    bool fences =
        random_chance(random_of(typist), call->fence ? typist->habits.fencing_percent : 5);
    typist->editor.next_fence = fences ? MAX(call->fence, call->number) : 0;
}

static void start_call(struct typist *typist, struct request request)
{
    request.ttl_ms = typist->habits.ttl_ms;
    typist->call_kind = request.kind;
    typist->call_started_ms = sim_fastest_clock_ms(typist->actor.sim);
    sim_write_start(typist->editor.node, &typist->call, request);
}

static uint64_t draw_row_id(struct typist *typist)
{
    struct witness *witness = typist->editor.witness;
    const struct rope *rope =
        document_text(witness->state, document_find(witness->state, witness->key));
    return rope_row_id(rope, random_below(random_of(typist), rope_measure(rope).newlines + 1));
}

static struct request draw_lock(struct typist *typist)
{
    struct random *random = random_of(typist);
    struct request request = editor_request(&typist->editor, REQUEST_LOCK);
    move_cursor(typist);
    size_t end = typist->cursor + random_below(random, MAX_LOCK_UNITS);
    request.range = (struct range){typist->cursor, MIN(end, typist->editor.draft.text.size)};
    request.lock.target = random_chance(random, 10)   ? LOCK_WHOLE
                          : random_chance(random, 30) ? LOCK_ROW_IDS
                                                      : LOCK_RANGE;
    request.lock.first_row_id = draw_row_id(typist);
    request.lock.last_row_id =
        random_chance(random, 50) ? draw_row_id(typist) : request.lock.first_row_id;
    if (random_chance(random, typist->habits.waiting_percent))
        request.lock.wait_ms = RANDOM_PICK(random, 100, 1000, LOCK_MAX_WAIT_MS);
    return request;
}

static void lock_or_unlock(struct typist *typist)
{
    struct random *random = random_of(typist);
    struct request request = editor_request(&typist->editor, REQUEST_SET_MODE);
    if (random_chance(random, typist->habits.switching_percent)) {
        request.is_strict = random_chance(random, 50);
        start_call(typist, request);
    } else if (typist->ticket && random_chance(random, 60)) {
        start_call(typist, typist->wanted); /* to hear whether the wait is over */
    } else if (has_claim(typist) && random_chance(random, 70)) {
        request.kind = random_chance(random, 75) ? REQUEST_UNLOCK : REQUEST_END;
        if (request.kind == REQUEST_UNLOCK)
            request.fence = typist->fence ? typist->fence : typist->ticket;
        start_call(typist, request);
        forget_lock(typist);
    } else if (draft_is_clean(&typist->editor.draft)) { /* or a range would not be of its version */
        typist->wanted = draw_lock(typist);
        start_call(typist, typist->wanted);
    }
}

static void act(struct sim_actor *actor)
{
    struct typist *typist = CONTAINER_OF(actor, struct typist, actor);
    const struct typist_habits *habits = &typist->habits;
    struct random *random = random_of(typist);
    if (typist->has_stopped)
        return;
    /* Keystrokes come in runs, so that some find an op in flight. */
    uint64_t pause_ms = random_below(random, random_chance(random, 50) ? 10 : 4 * habits->gap_ms);
    bool can_call = typist->editor.node && typist->editor.has_text && !typist->call.node;
    if (can_call && has_claim(typist) && actor->sim->now_ms >= typist->renewal_due_ms)
        start_call(typist, editor_request(&typist->editor, REQUEST_RENEW));
    if (can_call && !typist->call.node && random_chance(random, habits->locking_percent))
        lock_or_unlock(typist);
    else if (typist->editor.has_text)
        type(typist);

    if (random_chance(random, habits->roaming_percent))
        editor_disconnect(&typist->editor);
    if (has_claim(typist) && random_chance(random, habits->dozing_percent))
        pause_ms = random_below(random, 3 * habits->ttl_ms);
    sim_actor_wake(actor, pause_ms);
}

void typists_prepare(struct sim *sim)
{

    EXPECT_DONE(sim_insist(sim, (struct request){.kind = REQUEST_PUT_TEXT,
                                                 .document_key = sim_document_key(EDITORS_DOCUMENT),
                                                 .version = CURRENT_VERSION,
                                                 .text = BYTES(FIRST_TEXT)}));
}

void typist_start(struct typist *typist, struct witness *witness, unsigned number,
                  struct typist_habits habits)
{
    *typist = (struct typist){.actor.act = act, .habits = habits, .call.on_end = end_call};
    editor_start(&typist->editor, witness, number);
    sim_actor_join(witness->actor.sim, &typist->actor);
    sim_actor_wake(&typist->actor, random_below(random_of(typist), habits.gap_ms));
}

void typist_stop(struct typist *typist)
{
    typist->has_stopped = true;
}

/* Like the front end, this hangs up on a node that is cut off, where no news would ever come. */
static bool has_settled(struct typist *typist)
{
    struct editor *editor = &typist->editor;
    if (editor->node && sim_status(editor->node).cut_off)
        editor_disconnect(editor);
    return editor_has_converged(editor) && !typist->call.node;
}

static bool all_have_settled(struct typist *typists, size_t count)
{
    bool settled = true;
    for (size_t i = 0; i < count; i++)
        settled &= has_settled(&typists[i]);
    return settled;
}

void typists_finish(struct typist *typists, size_t count)
{
    if (count)
        SIM_WITHIN(typists->actor.sim, 2 * SIM_PATIENCE_MS, all_have_settled(typists, count));
    for (size_t i = 0; i < count; i++) {
        sim_actor_leave(&typists[i].actor);
        editor_finish(&typists[i].editor);
    }
}
