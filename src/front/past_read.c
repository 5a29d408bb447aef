#include "front/past_read.h"

#include <inttypes.h>

#include "base/chore.h"
#include "ot/inverse.h"

#define STEP_NS 1000000

/* What the read has handed to a worker: the next edit to replay, or the last touches. */
struct past_work {
    struct chore chore;
    struct checkpoint_reader content;
    struct edit *edit; /* held; to apply, or to invert */
    bool is_last, wants_content;
    struct snapshot snapshot;
    struct edit *made;
};

static bool find_version(struct state *state, struct document *document, struct moment moment,
                         uint64_t *version, struct error *error)
{
    if (moment.is_before_trash) {
        *version = document->trashed_version;
        return document_is_in_trash(document) || FAIL(error, ERR_NOT_FOUND, NOT_IN_TRASH_REFUSAL);
    }
    if (moment.name.size) {
        const struct version_name *named =
            version_names_find(past_names(state, document), moment.name);
        *version = named ? named->version : 0;
        return named || FAIL(error, ERR_NOT_FOUND, "no version has that name");
    }
    if (moment.version != CURRENT_VERSION) {
        *version = moment.version;
        return past_keeps(state, document, moment.version, error);
    }
    *version = past_version_at(state, document, moment.time_ms);
    return moment.time_ms >= document->cut_ms ||
           FAIL(error, ERR_HISTORY_TRIMMED,
                "that time is no longer kept; the document's history starts at %" PRIu64 " ms",
                document->cut_ms);
}

static void look(struct node_read *node_read, struct state *state)
{
    struct past_read *read = CONTAINER_OF(node_read, struct past_read, read);
    struct document *document = document_find(state, read->document_key);
    read->error.code = NO_ERROR;
    if (!find_version(state, document, read->moment, &read->replay.target, &read->error))
        return;
    read->needs_replay = read->replay.target != document->version;
    if (!read->needs_replay && node_read_awaits_text(node_read, state, read->document_key))
        return;
    snapshot_take(&read->snapshot, state, read->document_key, !read->needs_replay, false);
    if (read->needs_replay)
        read->snapshot.title = bytes_clone(document_title(document));
}

static void on_looked(struct node_read *node_read, const struct error *error)
{
    struct past_read *read = CONTAINER_OF(node_read, struct past_read, read);
    read->is_reading = false;
    if (!error && read->error.code)
        error = &read->error;
    if (!error && (read->needs_replay || read->wants_content))
        task_start(read->front, &read->task);
    else
        read->on_done(read, error);
}

static bool must_pause(const struct replay *replay)
{
    return uv_hrtime() - CONTAINER_OF(replay, struct past_read, replay)->step_started_ns > STEP_NS;
}

static void apply_edit(struct chore *chore)
{
    struct past_work *work = CONTAINER_OF(chore, struct past_work, chore);
    struct arena arena;
    arena_init(&arena);
    replay_apply(&work->content, work->edit, &arena);
    arena_free(&arena);
}

static struct delta content_of(struct arena *arena, const struct snapshot *snapshot)
{
    struct delta_builder content = {.arena = arena};
    VECTOR_EACH (chunk, snapshot->chunks)
        for (size_t i = 0; i < (*chunk)->run_count; i++)
            delta_push(&content, (*chunk)->runs[i]);
    return delta_finish(&content);
}

static void release_chunks(struct snapshot *snapshot)
{
    VECTOR_EACH (chunk, snapshot->chunks)
        chunk_release(*chunk);
    VECTOR_FREE(snapshot->chunks);
}

static void make_result(struct chore *chore)
{
    struct past_work *work = CONTAINER_OF(chore, struct past_work, chore);
    struct rope *rope = &work->content.rope;
    if (!work->edit)
        snapshot_hold_chunks(&work->snapshot, rope);
    if (work->edit || work->wants_content) {
        struct arena arena;
        arena_init(&arena);
        work->made = edit_clone(&(struct edit){
            .delta = work->edit
                         ? op_invert(&arena, type_of(work->edit->type), rope, work->edit->delta)
                         : content_of(&arena, &work->snapshot)});
        arena_free(&arena);
        release_chunks(&work->snapshot);
    }
    chunk_tree_free(&rope->tree);
}

static void free_work(struct chore *chore)
{
    struct past_work *work = CONTAINER_OF(chore, struct past_work, chore);
    chunk_tree_free(&work->content.rope.tree);
    snapshot_free(&work->snapshot);
    if (work->edit)
        edit_release(work->edit);
    if (work->made)
        edit_release(work->made);
    free(work);
}

static struct past_work *hand_over(struct past_read *read, struct edit *edit)
{
    struct past_work *work = read->work = NEW(struct past_work);
    *work = (struct past_work){.chore.free = free_work,
                               .content = read->replay.content,
                               .edit = edit ? edit_hold(edit) : NULL};
    read->replay.content = (struct checkpoint_reader){0};
    return work;
}

static void start_bulk_edit(struct past_read *read, struct state *state)
{
    struct document *document = document_find(state, read->document_key);
    uint64_t version = read->replay.content.version;
    if (!edit_wait_is_over(&read->wait, read->front, document, version))
        return;
    struct edit *edit = history_get(&document->history, state->store, document->number, version);
    chore_start(&hand_over(read, edit)->chore, read->front->options.host, apply_edit);
}

static void start_result(struct past_read *read)
{
    size_t size_bytes = rope_measure(&read->replay.content.rope).size_bytes +
                        (read->to_invert ? read->to_invert->size_bytes : 0);
    for (size_t i = 0; i < read->snapshot.chunks.count && size_bytes < bulk_bytes; i++)
        size_bytes += read->snapshot.chunks.items[i]->measure.size_bytes;
    if (read->needs_replay) {
        read->snapshot.version = read->replay.target;
        read->snapshot.type = read->replay.content.type;
    }
    struct past_work *work = hand_over(read, read->to_invert);
    work->is_last = true;
    work->wants_content = read->wants_content;
    work->snapshot = read->snapshot;
    read->snapshot = (struct snapshot){0};
    if (size_bytes < bulk_bytes)
        make_result(&work->chore);
    else
        chore_start(&work->chore, read->front->options.host, make_result);
}

/* Returns true if the read is done. */
static bool take_back(struct past_read *read)
{
    struct past_work *work = read->work;
    bool is_last = work->is_last;
    read->replay.content = work->content;
    if (is_last) {
        read->snapshot = work->snapshot;
        read->made = work->made;
    }
    *work = (struct past_work){.chore = work->chore, .edit = work->edit};
    chore_drop(&work->chore);
    read->work = NULL;
    return is_last;
}

static void finish(struct past_read *read, const struct error *error)
{
    task_stop(read->front, &read->task);
    edit_wait_cancel(&read->wait);
    replay_free(&read->replay);
    read->on_done(read, error);
}

/* False if it has failed. */
static bool go_on(struct past_read *read)
{
    struct state *state = node_documents(read->front->options.node);
    read->step_started_ns = uv_hrtime();
    if (read->needs_replay && !replay_step(&read->replay, state, read->document_key, &read->error))
        return false;
    if (read->replay.is_at_bulk)
        start_bulk_edit(read, state);
    else if (!read->needs_replay || replay_is_done(&read->replay))
        start_result(read);
    return true;
}

static void step(struct task *task)
{
    struct past_read *read = CONTAINER_OF(task, struct past_read, task);
    if (!read->work && !go_on(read))
        finish(read, &read->error);
    else if (read->work ? read->work->chore.is_running : read->replay.is_at_bulk)
        task_stall(read->front, task);
    else if (read->work && take_back(read))
        finish(read, NULL);
}

void past_read_start(struct past_read *read, struct front *front, struct bytes document_key,
                     struct moment moment)
{
    read->front = front;
    read->document_key = bytes_clone(document_key);
    read->moment = moment;
    read->moment.name = bytes_clone(moment.name);
    read->read.look = look;
    read->read.on_done = on_looked;
    read->task.step = step;
    read->replay.must_pause = must_pause;
    read->replay.stops_at_bulk = true;
    read->is_reading = true;
    node_read_start(front->options.node, &read->read);
}

void past_read_free(struct past_read *read)
{
    if (read->is_reading)
        node_read_cancel(read->front->options.node, &read->read);
    task_stop(read->front, &read->task);
    edit_wait_cancel(&read->wait);
    if (read->work)
        chore_drop(&read->work->chore);
    if (read->made)
        edit_release(read->made);
    replay_free(&read->replay);
    snapshot_free(&read->snapshot);
    bytes_free(read->document_key);
    bytes_free(read->moment.name);
}

bool past_read_restore(const struct past_read *read, struct request *out, struct error *error)
{
    const struct snapshot *snapshot = &read->snapshot;
    if (!snapshot->type)
        return FAIL(error, ERR_DOC_DOES_NOT_EXIST, "the document did not exist at version %" PRIu64,
                    snapshot->version);
    *out =
        (struct request){.kind = read->moment.is_before_trash ? REQUEST_UNDELETE : REQUEST_RESTORE,
                         .document_key = read->document_key,
                         .version = snapshot->version,
                         .type = snapshot->type,
                         .delta = read->made->delta};
    return true;
}
