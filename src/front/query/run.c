#include "front/query/run.h"

#include "state/document.h"

#define SLICE_NS 500000
#define MAX_DOCUMENTS_PER_READ 32
#define MAX_UNSENT_BYTES MIB

/* So that a collection that is scanned often comes to be cached, and another takes little room. */
#define MAX_CACHED_BYTES_PER_SCAN (4 * MIB)

#define MIN_SPARE_ROWS 64

/* Fewer changed documents than this are always remembered, rather than found by a scan. */
#define FEW_CHANGES 256

struct query_counters query_counters;

struct key_set_item {
    UT_hash_handle hh;
    struct bytes key;
};

static struct node *node_of(const struct query_run *run)
{
    return run->account->front->options.node;
}

static void add_key(struct query_run *run, struct key_set *set, struct bytes key)
{
    struct key_set_item *item;
    TABLE_FIND(set->items, key, item);
    if (item)
        return;
    item = allocate(sizeof *item + key.size);
    char *place = (char *)(item + 1);
    item->key = bytes_place(&place, key);
    TABLE_ADD(set->items, item);
    run->account->held_bytes += sizeof *item + key.size;
}

static void drop_first_key(struct query_run *run, struct key_set *set)
{
    struct key_set_item *item = set->items;
    run->account->held_bytes -= sizeof *item + item->key.size;
    TABLE_DELETE(hh, set->items, item);
    free(item);
}

static void clear_keys(struct query_run *run, struct key_set *set)
{
    while (set->items)
        drop_first_key(run, set);
}

static void wake(struct query_run *run)
{
    if (!run->is_stopped && !run->is_reading && !run->prev)
        task_start(run->account->front, &run->task);
}

static void stop_waiting(struct query_run *run)
{
    if (run->prev)
        DL_DELETE(run->account->waiting, run);
    run->prev = NULL;
}

static bool may_gather(const struct query_account *account)
{
    return !account->gatherer && account->unsent_bytes < MAX_UNSENT_BYTES;
}

static void pass_turn(struct query_account *account)
{
    if (!account->waiting || !may_gather(account))
        return;
    account->gatherer = account->waiting;
    stop_waiting(account->gatherer);
    wake(account->gatherer);
}

bool query_account_has_room(const struct query_account *account, struct error *error)
{
    return account->held_bytes <= QUERY_ACCOUNT_MAX_BYTES ||
           FAIL(error, ERR_LIMIT_EXCEEDED,
                "this connection's queries need more than %zu bytes of memory",
                QUERY_ACCOUNT_MAX_BYTES);
}

void query_account_note_sent(struct query_account *account, size_t size_bytes)
{
    account->unsent_bytes -= size_bytes;
    pass_turn(account);
}

static bool is_gathering(const struct query_run *run)
{
    return run->account->gatherer == run;
}

static void end_gathering(struct query_run *run)
{
    for (struct sample *sample; (sample = run->samples); sample_free(sample))
        TABLE_DELETE(hh, run->samples, sample);
    run->sample_bytes = 0;
    if (is_gathering(run)) {
        run->account->gatherer = NULL;
        pass_turn(run->account);
    }
}

struct sample *query_run_sample(const struct query_run *run, const struct row *row)
{
    struct sample *sample;
    TABLE_FIND(run->samples, row->key, sample);
    return sample;
}

/* The one place where rights decide what a query sees. */
static bool may_read(const struct query_run *run, struct bytes key)
{
    return access_claimant(run->account->identity, key).granted;
}

static void begin_examination(struct query_run *run, struct examination *examination,
                              struct state *state, struct document *document)
{
    query_counters.documents_examined++;
    examination_begin(examination, state, document);
    if (!is_gathering(run))
        return;
    const struct row *row;
    TABLE_FIND(run->ranking.rows, examination->key, row);
    bool is_loaded = row && row->is_resumed && row->resumed_version != CURRENT_VERSION;
    examination->sample =
        sample_take(node_topics(node_of(run)), state, examination->key, !is_loaded);
}

static void examine(struct query_run *run, struct bytes key, uint64_t gate_index)
{
    if (!may_read(run, key)) {
        ranking_set(&run->ranking, key, NULL);
        return;
    }
    struct state *state = node_documents(node_of(run));
    struct document *document = document_visit(state, key);
    struct examination *examination = examination_new(run->query, key);
    if (document->changed_index > gate_index) {
        DL_APPEND(run->ahead, examination);
        run->ahead_count++;
    } else {
        DL_APPEND(run->under_way, examination);
        begin_examination(run, examination, state, document);
    }
}

static void record(struct query_run *run, struct examination *examination)
{
    bool matches = examination->outcome == OUTCOME_YES;
    if (run->query->counts && !run->topic) {
        run->ranking.count += matches; /* a fetch meets each document once */
    } else if (matches) {
        struct buffer order = {0};
        match_add_order(&examination->match, &order);
        ranking_set(&run->ranking, examination->key, &(struct bytes){order.data, order.size});
        buffer_free(&order);
    } else {
        ranking_set(&run->ranking, examination->key, NULL);
    }
    if (examination->sample) {
        TABLE_ADD(run->samples, examination->sample);
        run->sample_bytes += examination->sample->size_bytes;
        examination->sample = NULL;
    }
    DL_DELETE(run->under_way, examination);
    examination_free(examination);
}

static void look(struct node_read *read, struct state *state)
{
    struct query_run *run = CONTAINER_OF(read, struct query_run, read);
    for (struct examination *each = run->ahead; each; each = each->next)
        begin_examination(run, each, state, document_visit(state, each->key));
}

static void lose(struct query_run *run, const char *reason)
{
    query_run_stop(run);
    run->listener->on_lost(run, reason);
}

static void on_read(struct node_read *read, const struct error *error)
{
    struct query_run *run = CONTAINER_OF(read, struct query_run, read);
    run->is_reading = false;
    if (error) {
        lose(run, error->message);
        return;
    }
    DL_CONCAT(run->under_way, run->ahead);
    run->ahead = NULL;
    run->ahead_count = 0;
    wake(run);
}

static void start_read(struct query_run *run)
{
    task_stop(run->account->front, &run->task);
    run->is_reading = true;
    node_read_start(node_of(run), &run->read);
}

static void hear(struct subscriber *subscriber, struct news *news)
{
    struct query_run *run = CONTAINER_OF(subscriber, struct query_run, subscriber);
    if (news->kind == NEWS_GAP && !run->is_stopped)
        lose(run, "this node has skipped ahead; connect again to catch up");
    if (run->is_stopped || run->needs_scan || news->kind != NEWS_EDIT ||
        !query_depends_on(run->query, document_key_id(news->document_key), news->edit,
                          &run->account->front->scratch))
        return;
    add_key(run, &run->changed, news->document_key);
    if (run->account->held_bytes > QUERY_ACCOUNT_MAX_BYTES / 2 &&
        HASH_COUNT(run->changed.items) > FEW_CHANGES) {
        clear_keys(run, &run->changed);
        run->needs_scan = true;
    }
    wake(run);
}

static void start_scan(struct query_run *run)
{
    run->needs_scan = false;
    end_gathering(run);
    clear_keys(run, &run->changed);
    ranking_reset(&run->ranking);
    if (!run->query->names_ids) {
        query_counters.scans++;
        run->loaded_bytes = 0;
        run->walk = collection_walk_start(node_state(node_of(run)), run->prefix);
        return;
    }
    struct buffer key = {0};
    buffer_add(&key, run->prefix);
    VECTOR_EACH (id, run->query->ids) {
        key.size = run->prefix.size;
        buffer_add(&key, *id);
        add_key(run, &run->to_examine, buffer_bytes(&key));
    }
    buffer_free(&key);
}

static void examine_in_passing(struct query_run *run, struct bytes key, uint64_t gate_index)
{
    struct state *state = node_documents(node_of(run));
    size_t cached_bytes = state->cached_bytes, cached_count = HASH_COUNT(state->documents);
    examine(run, key, gate_index);
    if (HASH_COUNT(state->documents) == cached_count)
        return;
    run->loaded_bytes += state->cached_bytes - cached_bytes;
    if (run->loaded_bytes > MAX_CACHED_BYTES_PER_SCAN)
        documents_evict(state, cached_bytes); /* a visited document is the first to go */
}

static void continue_scan(struct query_run *run, uint64_t gate_index)
{
    struct bytes key;
    /* Without a sort, documents come in the order of the result. */
    if (collection_walk_next(run->walk, node_state(node_of(run)), &key) &&
        (run->query->sort_count || !ranking_is_past(&run->ranking, document_key_id(key)))) {
        examine_in_passing(run, key, gate_index);
    } else {
        collection_walk_free(run->walk);
        run->walk = NULL;
    }
}

static struct row_span listed_rows(const struct query_run *run)
{
    return (struct row_span){run->ranking.listed.items, run->ranking.listed.count};
}

static void ask_for_samples(struct query_run *run, struct row_span rows)
{
    for (size_t i = 0; i < rows.count; i++) {
        const struct row *row = rows.items[i];
        bool is_wanted =
            row->listed_at == NOT_LISTED || (row->is_resumed && may_read(run, row->key));
        if (is_wanted && !query_run_sample(run, row))
            add_key(run, &run->to_examine, row->key);
    }
}

/* The client could never bring such a document up to date. One that leaves its list is no matter.
 */
static bool check_resumed(const struct query_run *run, struct row_span window, struct error *error)
{
    for (size_t i = 0; i < window.count; i++) {
        const struct row *row = window.items[i];
        const struct sample *sample = row->is_resumed ? query_run_sample(run, row) : NULL;
        if (sample && row->resumed_version < sample->snapshot.oldest_version)
            return history_refuse_trimmed(row->resumed_version, sample->snapshot.oldest_version,
                                          error);
    }
    return true;
}

static void update(struct query_run *run)
{
    const struct query *query = run->query;
    size_t count = MIN(run->ranking.count - MIN(run->ranking.count, query->skip), query->limit);
    if (!run->has_updated || !query->counts || count != run->last_count)
        run->listener->on_update(run, &(struct query_update){!run->has_updated, listed_rows(run),
                                                             ranking_window(&run->ranking), count});
    run->has_updated = true;
    run->last_count = count;
    ranking_list_window(&run->ranking);
    end_gathering(run);
}

enum progress {
    GOES_ON,
    WAITS,
    ENDS
};

/* Each pass samples what the window lacks. That can move the window, though only finitely often. */
static enum progress gather(struct query_run *run, struct error *error)
{
    struct row_span window = ranking_window(&run->ranking);
    if (window.count > QUERY_MAX_RESULTS) {
        error_set(error, ERR_LIMIT_EXCEEDED,
                  "the result has more than %d documents; narrow the query, or give it a $limit",
                  QUERY_MAX_RESULTS);
        return ENDS;
    }
    if (!is_gathering(run) && !may_gather(run->account)) {
        DL_APPEND(run->account->waiting, run);
        return WAITS;
    }
    run->account->gatherer = run;
    ask_for_samples(run, window);
    if (!run->has_updated)
        ask_for_samples(run, listed_rows(run));
    if (run->to_examine.items)
        return GOES_ON;
    if (!run->has_updated && !check_resumed(run, window, error))
        return ENDS;
    update(run);
    return run->topic ? GOES_ON : ENDS;
}

/* What comes once all examinations are done. */
static enum progress plan(struct query_run *run, struct error *error)
{
    if (ranking_falls_short(&run->ranking)) {
        /* Or edits that outrun the scan could put the update off for ever. */
        if (is_gathering(run))
            run->ranking.spare *= 2;
        start_scan(run);
    } else if (run->ranking.has_changed) {
        return gather(run, error);
    } else if (run->needs_scan) {
        start_scan(run);
    } else if (run->changed.items) {
        run->to_examine = run->changed;
        run->changed.items = NULL;
    } else {
        return WAITS;
    }
    return GOES_ON;
}

static bool check_memory(const struct query_run *run, size_t held_before, struct error *error)
{
    if (run->sample_bytes > QUERY_MAX_RESULT_BYTES)
        return FAIL(error, ERR_LIMIT_EXCEEDED, "the result's documents are larger than %zu bytes",
                    QUERY_MAX_RESULT_BYTES);
    return run->account->held_bytes <= held_before || query_account_has_room(run->account, error);
}

static enum progress advance(struct query_run *run, uint64_t gate_index, struct error *error)
{
    size_t held_before = run->account->held_bytes;
    if (run->under_way && run->under_way->outcome == OUTCOME_PAUSED) {
        examination_continue(run->under_way);
    } else if (run->under_way) {
        record(run, run->under_way);
    } else if (run->to_examine.items && run->ahead_count < MAX_DOCUMENTS_PER_READ) {
        examine(run, run->to_examine.items->key, gate_index);
        drop_first_key(run, &run->to_examine);
    } else if (run->walk && run->ahead_count < MAX_DOCUMENTS_PER_READ) {
        continue_scan(run, gate_index);
    } else if (run->ahead) {
        start_read(run);
        return WAITS;
    } else {
        return plan(run, error);
    }
    return check_memory(run, held_before, error) ? GOES_ON : ENDS;
}

static void step(struct task *task)
{
    struct query_run *run = CONTAINER_OF(task, struct query_run, task);
    uint64_t gate_index = node_status(node_of(run)).applied_index;
    uint64_t until_ns = uv_hrtime() + SLICE_NS;
    struct error error;
    error.code = NO_ERROR;
    enum progress progress;
    do
        progress = advance(run, gate_index, &error);
    while (progress == GOES_ON && !run->is_stopped && uv_hrtime() < until_ns);

    if (progress != GOES_ON)
        task_stop(run->account->front, task);
    if (progress == ENDS && !run->is_stopped)
        run->listener->on_end(run, error.code ? &error : NULL);
}

void query_run_start(struct query_run *run, const struct query_listener *listener,
                     struct query_account *account, struct bytes collection, struct query *query,
                     bool is_live)
{
    size_t spare = MIN_SPARE_ROWS + (is_live ? MIN(query->limit, QUERY_MAX_RESULTS) / 2 : 0);
    *run = (struct query_run){.listener = listener,
                              .account = account,
                              .query = query,
                              .prefix = query_keep(query, collection),
                              .ranking = {query, &account->held_bytes, .spare = spare},
                              .subscriber.hear = hear,
                              .needs_scan = true,
                              .task.step = step,
                              .read = {.look = look, .on_done = on_read}};
    run->prefix.size++; /* the zero after it */
    account->held_bytes += query->size_bytes;
    if (is_live) {
        query_counters.live++;
        run->topic = topic_hold(node_topics(node_of(run)), run->prefix);
        topic_join(run->topic, &run->subscriber);
    }
    /* It looks at nothing. Once it is done, this node has all that was acknowledged before. */
    start_read(run);
}

bool query_run_resume_with(struct query_run *run, struct bytes key, uint64_t version)
{
    struct row *row = ranking_list(&run->ranking, key);
    if (row) {
        row->is_resumed = true;
        row->resumed_version = version;
    }
    return row;
}

void query_run_stop(struct query_run *run)
{
    run->is_stopped = true;
    task_stop(run->account->front, &run->task);
    stop_waiting(run);
    if (run->is_reading)
        node_read_cancel(node_of(run), &run->read);
    run->is_reading = false;
}

void query_run_free(struct query_run *run)
{
    query_run_stop(run);
    end_gathering(run);
    DL_CONCAT(run->under_way, run->ahead);
    for (struct examination *each = run->under_way, *next; each; each = next) {
        next = each->next;
        examination_free(each);
    }
    if (run->walk)
        collection_walk_free(run->walk);
    clear_keys(run, &run->to_examine);
    clear_keys(run, &run->changed);
    ranking_free(&run->ranking);
    if (run->topic) {
        query_counters.live--;
        topic_leave(run->topic, &run->subscriber);
        topic_release(run->topic);
    }
    run->account->held_bytes -= run->query->size_bytes;
    query_free(run->query);
}
