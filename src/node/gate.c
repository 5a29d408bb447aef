/* The commit gate. Results, news and reads wait here until all that they depend on has committed,
 * and then leave in log order. */
#include "node/parts.h"

#include "base/planted.h"

static struct node *node_of(struct state_listener *listener)
{
    return CONTAINER_OF(listener, struct node, gate.listener);
}

/* A rebuilt state applies again what has been through the gate. */
static bool is_replay(const struct node *node)
{
    return node->state->meta.index <= node->gate.index;
}

/* Returns news to fill in, or NULL if nobody would hear it. */
static struct news *hold_news(struct node *node, struct bytes key, enum news_kind kind)
{
    struct topic *topic = is_replay(node) ? NULL : topic_hold_if_wanted(&node->topics, key);
    if (!topic)
        return NULL;
    VECTOR_PUSH(node->gate.queue,
                (struct held){.index = node->state->meta.index, .topic = topic, .news.kind = kind});
    return &VECTOR_LAST(node->gate.queue).news;
}

static void on_will_edit(struct state_listener *listener, struct document *document,
                         const struct edit *edit)
{
    struct node *node = node_of(listener);
    if (!node->topics.row_watchers || edit->kind != EDIT_OP || !type_of(edit->type)->has_rows ||
        is_replay(node))
        return;
    struct topic *topic = topic_hold_if_wanted(&node->topics, document->key);
    if (!topic)
        return;
    topic_release(topic);
    node->gate.rows = NEW(struct row_changes);
    row_changes_begin(node->gate.rows, document_text(node->state, document), edit->delta);
}

static void on_edited(struct state_listener *listener, const struct document *document,
                      struct edit *edit)
{
    struct gate *gate = &node_of(listener)->gate;
    struct news *news = hold_news(node_of(listener), document->key, NEWS_EDIT);
    if (gate->rows)
        row_changes_finish(gate->rows, &document->rope, edit->delta);
    if (news) {
        news->edit = edit_hold(edit);
        news->rows = gate->rows;
    }
    gate->rows = NULL;
    news = hold_news(node_of(listener), topic_key_of_collection(document->key), NEWS_EDIT);
    if (news) {
        news->edit = edit_hold(edit);
        news->document_key = bytes_clone(document->key);
    }
}

static void on_lock_changed(struct state_listener *listener, const struct lock *lock,
                            enum lock_event event)
{
    struct news *news = hold_news(node_of(listener), lock->document->key, NEWS_LOCK);
    if (!news)
        return;
    news->version = lock->document->version;
    news->lock = lock_view_make(lock);
    news->event = event;
}

static void on_session_ended(struct state_listener *listener, const struct session *session,
                             enum lock_event why)
{
    char storage[SESSION_TOPIC_BYTES];
    struct news *news = hold_news(node_of(listener), topic_key_of_session(session->id, storage),
                                  NEWS_SESSION_ENDED);
    if (news)
        news->event = why;
}

static void on_mode_changed(struct state_listener *listener, const struct document *document)
{
    struct news *news = hold_news(node_of(listener), document->key, NEWS_MODE);
    if (!news)
        return;
    news->version = document->version;
    news->is_strict = document->is_strict;
}

static void on_title_changed(struct state_listener *listener, const struct document *document)
{
    struct news *news = hold_news(node_of(listener), document->key, NEWS_TITLE);
    if (news)
        news->text = bytes_clone(document_title(document));
}

static void on_rights_ended(struct state_listener *listener, struct bytes account)
{
    struct news *news = hold_news(node_of(listener), RIGHTS_TOPIC, NEWS_RIGHTS_ENDED);
    if (news)
        news->text = bytes_clone(account);
}

static void on_announced(struct state_listener *listener, struct bytes topic, struct bytes text)
{
    struct news *news = hold_news(node_of(listener), topic, NEWS_ANNOUNCEMENT);
    if (!news)
        return;
    news->text = bytes_clone(text);
    news->version = node_of(listener)->state->meta.index;
}

void gate_init(struct node *node)
{
    node->gate.listener = (struct state_listener){
        on_will_edit,    on_edited,        on_lock_changed, on_session_ended,
        on_mode_changed, on_title_changed, on_rights_ended, on_announced};
}

void gate_hold_result(struct node *node, struct applied applied)
{
    if (applied.origin.node != node->options.consensus.id ||
        applied.origin.boot != node->outbound.boot || is_replay(node))
        return;
    VECTOR_PUSH(node->gate.queue,
                (struct held){.index = node->state->meta.index,
                              .counter = applied.origin.counter,
                              .packed_result = bytes_clone(applied.packed_result)});
}

static void free_held(struct held *held)
{
    if (held->topic)
        topic_release(held->topic);
    news_free(&held->news);
    bytes_free(held->packed_result);
}

static struct node_read **list_of(struct gate *gate, const struct node_read *read)
{
    if (read->must_wait)
        return &gate->waiting;
    return read->looked ? &gate->looked : read->is_stale ? &gate->unlooked_stale : &gate->unlooked;
}

static void enqueue_read(struct node *node, struct node_read *read)
{
    read->ticket = read->is_stale ? 0 : consensus_read_ticket(node->consensus);
    read->index = 0;
    read->looked = read->must_wait = false;
    struct node_read **list = list_of(&node->gate, read);
    DL_APPEND(*list, read);
}

void node_read_start(struct node *node, struct node_read *read)
{
    read->deadline_ms = node_now_ms(node) + NODE_PATIENCE_MS;
    enqueue_read(node, read);
    node->counters.reads += !read->is_stale;
}

void node_read_cancel(struct node *node, struct node_read *read)
{
    struct node_read **list = list_of(&node->gate, read);
    DL_DELETE(*list, read);
}

static void finish_read(struct node *node, struct node_read *read, const struct error *error)
{
    node_read_cancel(node, read);
    read->on_done(read, error);
}

/* From its look on, a read's index is that of the state it saw. Returns true if there is time left.
 */
static bool let_look(struct node *node, struct node_read *read)
{
    node_read_cancel(node, read);
    read->must_wait = false;
    read->look(read, node->state);
    read->looked = !read->must_wait;
    read->index = node->state->meta.index;
    struct node_read **list = list_of(&node->gate, read);
    DL_APPEND(*list, read);
    return node_has_time(node);
}

bool node_read_awaits_text(struct node_read *read, struct state *state, struct bytes document_key)
{
    return read->must_wait = !document_is_at_hand(state, document_find(state, document_key));
}

static void let_reads_look(struct node *node)
{
    struct gate *gate = &node->gate;
    size_t count;
    struct node_read *each;
    DL_COUNT(gate->waiting, each, count);
    /* All of them, so that they keep their order. */
    while (count--)
        let_look(node, gate->waiting);
    while (gate->unlooked_stale && let_look(node, gate->unlooked_stale))
        continue;
    for (struct node_read *read; (read = gate->unlooked);) {
        if (!read->index)
            read->index = consensus_read_index(node->consensus, read->ticket);
        if (!read->index || read->index > node->state->meta.index || !let_look(node, read))
            break;
    }
}

void gate_release(struct node *node)
{
    struct gate *gate = &node->gate;
    let_reads_look(node);
    uint64_t index = MIN(node->state->meta.index, consensus_commit_index(node->consensus));
    uint64_t released = PLANTED(ACK_BEFORE_COMMIT) ? node->state->meta.index : index;
    for (;;) {
        uint64_t next =
            gate->head < gate->queue.count ? gate->queue.items[gate->head].index : UINT64_MAX;
        if (gate->looked && gate->looked->index < next && gate->looked->index <= index) {
            finish_read(node, gate->looked, NULL);
            continue;
        }
        if (next > released)
            break;
        struct held *held = &gate->queue.items[gate->head++];
        if (held->topic)
            topic_publish(held->topic, &held->news);
        else
            outbound_complete(node, held->counter, held->packed_result);
        free_held(held);
    }
    if (gate->head >= gate->queue.count / 2) {
        VECTOR_REMOVE(gate->queue, 0, gate->head);
        gate->head = 0;
    }
    if (index == gate->index)
        return;
    gate->index = index;
    uint64_t term = log_term(consensus_log(node->consensus), index);
    if (term > gate->term) {
        gate->term = term;
        node->counters.terms_seen++;
        outbound_resend(node, true);
    }
}

/* What did commit is held again as the log is applied anew. Reads start over. */
void gate_discard(struct node *node)
{
    struct gate *gate = &node->gate;
    for (; gate->head < gate->queue.count; gate->head++)
        free_held(&gate->queue.items[gate->head]);
    gate->head = gate->queue.count = 0;

    DL_CONCAT(gate->looked, gate->waiting);
    DL_CONCAT(gate->looked, gate->unlooked);
    struct node_read *read = gate->looked, *next;
    gate->looked = gate->waiting = gate->unlooked = NULL;
    for (; read; read = next) {
        next = read->next;
        enqueue_read(node, read);
    }
}

void gate_tick(struct node *node)
{
    for (struct node_read *read;
         (read = node->gate.looked ? node->gate.looked : node->gate.unlooked) &&
         read->deadline_ms <= node_now_ms(node);)
        finish_read(node, read, &node_no_quorum);
}
