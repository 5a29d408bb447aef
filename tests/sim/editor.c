#include "sim/editor.h"

#include <stdio.h>

#include "base/seal.h"
#include "sim/plain_text.h"

#define MAX_DELAY_MS 20
#define MAX_RECONNECT_MS 100

/* Frees itself when it ends, which may be long after its connection has. */
struct editor_call {
    struct sim_call call;
    struct editor *editor;
    uint64_t connection;
    uint64_t sequence;
    uint64_t version;       /* that an op was sent for, or that a subscription found */
    uint64_t known_version; /* to have committed, when it started */
    struct buffer text;
    bool is_resend;
};

static void wake_within(struct editor *editor, uint64_t limit_ms)
{
    sim_actor_wake(&editor->actor, random_below(&editor->actor.sim->random, limit_ms));
}

/* For the node's callbacks, which may not leave a topic. */
static void hang_up(struct editor *editor)
{
    editor->is_hung_up = true;
    wake_within(editor, MAX_DELAY_MS);
}

static void leave_behind(struct editor *editor)
{
    EXPECT_OR(editor->actor.sim->options.history_ms, "history is missing, but all is to be kept");
    editor->is_left_behind = true;
    hang_up(editor);
}

static void send_edit(struct editor *editor, struct edit *edit)
{
    witness_confirm_edit(editor->witness, edit);
    VECTOR_PUSH(editor->inbox, edit_hold(edit));
    wake_within(editor, MAX_DELAY_MS);
}

static void send_history(struct editor *editor, uint64_t from, uint64_t until)
{
    for (uint64_t version = from; version < until && !editor->is_left_behind; version++) {
        struct edit *edit = node_edit(editor->node->node, editor->witness->key, version);
        if (edit)
            send_edit(editor, edit);
        else
            leave_behind(editor);
    }
}

static void hear(struct subscriber *subscriber, struct news *news)
{
    struct editor *editor = CONTAINER_OF(subscriber, struct editor, subscriber);
    if (news->kind == NEWS_GAP)
        hang_up(editor);
    if (news->kind != NEWS_EDIT || editor->is_hung_up)
        return;
    EXPECT_OR(news->edit->version == editor->next_news_version,
              "a subscriber heard version %" PRIu64 " instead of %" PRIu64, news->edit->version,
              editor->next_news_version);
    editor->next_news_version++;
    send_edit(editor, news->edit);
}

static void look(struct sim_call *call, struct state *state)
{
    struct editor_call *self = CONTAINER_OF(call, struct editor_call, call);
    struct document *document = document_find(state, self->editor->witness->key);
    self->version = document->version;
    plain_text_read(&self->text, document_text(state, document), 0, DELTA_MAX_UNITS);
}

static void answer_subscription(struct editor *editor, const struct editor_call *call)
{
    EXPECT_OR(call->version >= call->known_version,
              "not linearizable: a subscription began at version %" PRIu64 " after %" PRIu64
              " had committed",
              call->version, call->known_version);
    witness_confirm_text(editor->witness, call->version, buffer_bytes(&call->text));
    if (!editor->has_text) {
        editor->draft.text.size = 0;
        buffer_add(&editor->draft.text, buffer_bytes(&call->text));
        editor->draft.version = call->version;
        editor->has_text = true;
    }
    send_history(editor, editor->draft.version, call->version);
    editor->next_news_version = call->version;
    editor->is_subscribed = true;
    topic_join(editor->topic, &editor->subscriber);
}

static void answer_op(struct editor *editor, const struct editor_call *call)
{
    /* The op may have committed in the part of history that is gone. */
    if (call->call.code == ERR_SUBMIT_TRANSFORM_OPS_NOT_FOUND && call->is_resend) {
        leave_behind(editor);
        return;
    }
    if (call->call.code) {
        editor->actor.sim->tally[TALLY_STALE_FENCES] += call->call.code == ERR_STALE_FENCE;
        editor->is_refused = true;
        wake_within(editor, MAX_DELAY_MS);
        return;
    }
    uint64_t version = call->call.version;
    send_history(editor, editor->is_subscribed ? version : call->version, version + 1);
    EXPECT_OR(
        editor->is_left_behind ||
            (editor->inbox.count && VECTOR_LAST(editor->inbox)->author.sequence == call->sequence),
        "op %" PRIu64 " was acknowledged with another's version", call->sequence);
}

static void end_call(struct sim_call *call)
{
    struct editor_call *self = CONTAINER_OF(call, struct editor_call, call);
    struct editor *editor = self->editor;
    bool is_heard = self->connection == editor->connection && !editor->is_hung_up;
    if (is_heard && sim_call_is_unanswered(call))
        hang_up(editor);
    else if (is_heard)
        (call->is_read ? answer_subscription : answer_op)(editor, self);
    editor->open_calls--;
    buffer_free(&self->text);
    free(self);
}

static struct editor_call *new_call(struct editor *editor)
{
    struct editor_call *self = NEW(struct editor_call);
    *self = (struct editor_call){.call = {.on_end = end_call, .look = look},
                                 .editor = editor,
                                 .connection = editor->connection,
                                 .sequence = editor->sequence,
                                 .version = editor->draft.version,
                                 .known_version = editor->witness->versions.count};
    editor->open_calls++;
    return self;
}

struct request editor_request(const struct editor *editor, enum request_kind kind)
{
    return (struct request){.kind = kind,
                            .author = {bytes_of(editor->name), bytes_of(editor->name), 0},
                            .session_key = {editor->name, sizeof editor->name},
                            .document_key = editor->witness->key,
                            .version = editor->draft.version};
}

static void send_op(struct editor *editor, bool is_resend)
{
    struct request request = editor_request(editor, REQUEST_OP);
    request.author.sequence = editor->sequence;
    request.delta = editor->draft.in_flight->delta;
    request.fence = editor->fence;
    request.is_resend = is_resend;
    struct editor_call *self = new_call(editor);
    self->is_resend = is_resend;
    self->call.stream = editor->stream;
    sim_write_start(editor->node, &self->call, request);
}

static void flush(struct editor *editor)
{
    if (!editor->node || editor->is_hung_up || !draft_launch(&editor->draft))
        return;
    editor->fence = editor->next_fence;
    editor->sequence = witness_number_op(editor->witness, editor->fence);
    send_op(editor, false);
}

void editor_type(struct editor *editor, struct delta op)
{
    draft_type(&editor->draft, op);
    flush(editor);
}

/* Like the stock client, it resends without waiting for its subscription. */
static void connect_anywhere(struct editor *editor)
{
    struct sim *sim = editor->actor.sim;
    struct sim_node *node = sim_any_machine(sim);
    /* Otherwise all editors would soon be waiting on the nodes that cannot answer. */
    if (!node->node || (!sim_status(node).ready && random_chance(&sim->random, 90))) {
        wake_within(editor, MAX_RECONNECT_MS);
        return;
    }
    editor->node = node;
    editor->stream = checksum(bytes_of(editor->name), editor->stream);
    editor->topic = topic_hold(node_topics(node->node), editor->witness->key);
    sim_read_start(node, &new_call(editor)->call);
    if (!editor->draft.in_flight)
        return;
    sim->tally[TALLY_RESENDS]++;
    sim->tally[TALLY_RESENDS_OF_COMMITTED] +=
        editor->witness->ops.items[editor->sequence].fate == OP_COMMITTED;
    send_op(editor, true);
}

static void empty_inbox(struct editor *editor)
{
    VECTOR_EACH (edit, editor->inbox)
        edit_release(*edit);
    editor->inbox.count = 0;
}

void editor_disconnect(struct editor *editor)
{
    if (!editor->node)
        return;
    if (editor->is_subscribed)
        topic_leave(editor->topic, &editor->subscriber);
    topic_release(editor->topic);
    empty_inbox(editor);
    editor->node = NULL;
    editor->connection++;
    editor->is_subscribed = editor->is_hung_up = editor->is_refused = editor->is_left_behind =
        false;
    wake_within(editor, MAX_RECONNECT_MS);
}

static void receive(struct editor *editor, const struct edit *edit)
{
    struct draft *draft = &editor->draft;
    uint64_t *tally = editor->actor.sim->tally;
    if (edit->version < draft->version)
        return;
    EXPECT_OR(edit->version == draft->version,
              "a client at version %" PRIu64 " was sent version %" PRIu64, draft->version,
              edit->version);
    if (draft->in_flight && edit->author.sequence == editor->sequence) {
        tally[TALLY_EDITS]++;
        tally[TALLY_FIXUPS] += edit->amendment.size > 0;
        draft_acknowledge(draft, edit);
    } else {
        tally[TALLY_TRANSFORMS] += !draft_is_clean(draft);
        draft_receive(draft, edit);
    }
    if (draft_is_clean(draft))
        witness_confirm_text(editor->witness, draft->version, buffer_bytes(&draft->text));
}

static void act(struct sim_actor *actor)
{
    struct editor *editor = CONTAINER_OF(actor, struct editor, actor);
    VECTOR_EACH (edit, editor->inbox)
        receive(editor, *edit);
    empty_inbox(editor);
    if (editor->is_refused) {
        /* Only now, since an op whose refusal is lost is resent, and may then commit. */
        witness_confirm_refusal(editor->witness, editor->sequence);
        actor->sim->tally[TALLY_ROLLBACKS]++;
    }
    if (editor->is_refused || editor->is_left_behind) {
        actor->sim->tally[TALLY_RELOADS] += editor->is_left_behind;
        draft_roll_back(&editor->draft);
        editor->has_text = false;
    }
    if (editor->is_refused || editor->is_hung_up)
        editor_disconnect(editor);
    else if (!editor->node)
        connect_anywhere(editor);
    flush(editor);
}

static void lose_node(struct sim_actor *actor, struct sim_node *node)
{
    struct editor *editor = CONTAINER_OF(actor, struct editor, actor);
    if (editor->node == node)
        editor_disconnect(editor);
}

void editor_start(struct editor *editor, struct witness *witness, unsigned number)
{
    *editor = (struct editor){.actor = {.act = act, .before_crash = lose_node},
                              .witness = witness,
                              .draft.scratch = &editor->scratch,
                              .subscriber.hear = hear};
    snprintf(editor->name, sizeof editor->name, "editor%u", (uint8_t)number);
    arena_init(&editor->scratch);
    sim_actor_join(witness->actor.sim, &editor->actor);
    wake_within(editor, MAX_DELAY_MS);
}

bool editor_has_converged(const struct editor *editor)
{
    return editor->has_text && draft_is_clean(&editor->draft) &&
           editor->draft.version == editor->witness->versions.count;
}

void editor_finish(struct editor *editor)
{
    editor_disconnect(editor);
    sim_actor_leave(&editor->actor);
    SIM_UNTIL(editor->actor.sim, !editor->open_calls);
    buffer_free(&editor->draft.text);
    arena_free(&editor->scratch);
    VECTOR_FREE(editor->inbox);
}
