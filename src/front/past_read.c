#include "front/past_read.h"

#include <inttypes.h>

#define STEP_NS 1000000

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
    if (!error && read->needs_replay)
        task_start(read->front, &read->task);
    else
        read->on_done(read, error);
}

static bool must_pause(const struct replay *replay)
{
    return uv_hrtime() - CONTAINER_OF(replay, struct past_read, replay)->step_started_ns > STEP_NS;
}

static void step(struct task *task)
{
    struct past_read *read = CONTAINER_OF(task, struct past_read, task);
    struct state *state = node_documents(read->front->options.node);
    read->step_started_ns = uv_hrtime();
    bool failed = !replay_step(&read->replay, state, read->document_key, &read->error);
    if (!failed && !replay_is_done(&read->replay))
        return;
    task_stop(read->front, task);
    read->snapshot.version = read->replay.target;
    read->snapshot.type = read->replay.content.type;
    if (!read->on_replayed)
        snapshot_hold_chunks(&read->snapshot, &read->replay.content.rope);
    else if (!failed)
        read->on_replayed(read, &read->replay.content.rope);
    replay_free(&read->replay);
    read->on_done(read, failed ? &read->error : NULL);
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
    read->is_reading = true;
    node_read_start(front->options.node, &read->read);
}

void past_read_free(struct past_read *read)
{
    if (read->is_reading)
        node_read_cancel(read->front->options.node, &read->read);
    task_stop(read->front, &read->task);
    replay_free(&read->replay);
    snapshot_free(&read->snapshot);
    bytes_free(read->document_key);
    bytes_free(read->moment.name);
}

bool past_read_restore(const struct past_read *read, struct arena *arena, struct request *out,
                       struct error *error)
{
    const struct snapshot *snapshot = &read->snapshot;
    if (!snapshot->type)
        return FAIL(error, ERR_DOC_DOES_NOT_EXIST, "the document did not exist at version %" PRIu64,
                    snapshot->version);
    struct delta_builder content = {.arena = arena};
    VECTOR_EACH (chunk, snapshot->chunks)
        for (size_t i = 0; i < (*chunk)->run_count; i++)
            delta_push(&content, (*chunk)->runs[i]);
    *out =
        (struct request){.kind = read->moment.is_before_trash ? REQUEST_UNDELETE : REQUEST_RESTORE,
                         .document_key = read->document_key,
                         .version = snapshot->version,
                         .type = snapshot->type,
                         .delta = delta_finish(&content)};
    return true;
}
