#include "state/past.h"

#include <inttypes.h>

#include "base/chore.h"
#include "state/catalog.h"

/* Some 600 keystrokes. */
#define REPLAY_COST_PER_STEP (8 * KIB)

/* Dropping text is about this many times as quick as adding it. */
#define DROPPED_UNITS_PER_BYTE 32

struct version_names *past_names(struct state *state, struct document *document)
{
    version_names_load(&document->names, state->store, document->number);
    return &document->names;
}

bool past_has_reached(const struct document *document, uint64_t version, struct error *error)
{
    return version <= document->version ||
           FAIL(error, ERR_OP_VERSION_NEWER_THAN_CURRENT_SNAPSHOT,
                "version %" PRIu64 " is past the document's, which is %" PRIu64, version,
                document->version);
}

bool past_keeps(struct state *state, struct document *document, uint64_t version,
                struct error *error)
{
    if (!past_has_reached(document, version, error))
        return false;
    if (version >= document->oldest_version)
        return true;
    const struct version_names *names = past_names(state, document);
    VECTOR_EACH (name, names->list)
        if (name->version == version)
            return true;
    return history_refuse_trimmed(version, document->oldest_version, error);
}

uint64_t past_latest_ms(struct state *state, struct document *document, uint64_t version)
{
    return history_latest_ms(&document->history, state->store, document->number, version);
}

uint64_t past_version_at(struct state *state, struct document *document, uint64_t time_ms)
{
    uint64_t low = document->oldest_version, high = document->version;
    if (document->latest_ms <= time_ms)
        return high;
    /* Retention mostly finds that nothing is old enough, so the first guess is the oldest edit. */
    for (uint64_t middle = low; low < high; middle = low + (high - low) / 2) {
        if (past_latest_ms(state, document, middle) <= time_ms)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void past_cut(struct state *state, struct document *document, uint64_t version, uint64_t cut_ms)
{
    document_mark_changed(state, document);
    if (document->trashed_version && document->trashed_version < version)
        catalog_leave(state, document);
    document->oldest_version = version;
    document->cut_ms = cut_ms;
    document->has_obsolete_past = true;
}

void past_take_checkpoint(struct state *state, struct document *document)
{
    document_mark_changed(state, document);
    checkpoints_take(&document->checkpoints, document->version, document->type,
                     document_text(state, document));
}

void past_forget(struct state *state, struct document *document)
{
    version_names_free(past_names(state, document));
    past_take_checkpoint(state, document);
    past_cut(state, document, document->version, document->latest_ms);
}

static void delete_versions(struct batch *batch, enum record_kind kind, uint64_t document_number,
                            uint64_t from, uint64_t until)
{
    struct record_key first, end;
    if (from < until)
        batch_delete_range(batch, record_key_pair(&first, kind, document_number, from),
                           record_key_pair(&end, kind, document_number, until));
}

void past_freeze(struct state *state, struct document *document, struct batch *batch)
{
    version_names_freeze(&document->names, document->number, batch);
    if (!document->has_obsolete_past)
        return;
    document->has_obsolete_past = false;

    const struct version_names *names = past_names(state, document);
    uint64_t edits_from = 0, checkpoints_from = 0, kept = 0;
    for (size_t i = 0; kept < document->oldest_version; i++) {
        uint64_t named = i < names->list.count ? names->list.items[i].version : UINT64_MAX;
        kept = MIN(named, document->oldest_version);
        uint64_t checkpoint =
            checkpoints_find(&document->checkpoints, state->store, document->number, kept);
        delete_versions(batch, RECORD_HISTORY, document->number, edits_from, checkpoint);
        delete_versions(batch, RECORD_CHECKPOINT, document->number, checkpoints_from, checkpoint);
        edits_from = kept;
        checkpoints_from = checkpoint + 1;
    }
}

struct replaying {
    struct replay *replay;
    struct arena arena;
    size_t cost;
};

void replay_apply(struct checkpoint_reader *content, const struct edit *edit, struct arena *scratch)
{
    uint64_t unused_row_id = 0;
    if (edit->kind == EDIT_DELETE)
        chunk_tree_free(&content->rope.tree);
    else if (!edit_apply(edit, &content->rope, &unused_row_id, scratch))
        fatal("version %" PRIu64 " of a document's history does not apply", edit->version);
    arena_clear(scratch);
    content->type = edit->type;
    content->version++;
}

static bool is_bulk(const struct edit *edit, const struct rope *rope)
{
    if (edit->size_bytes >= bulk_bytes)
        return true;
    size_t dropped = edit->kind == EDIT_DELETE ? rope_length(rope) : 0;
    for (size_t i = 0; i < edit->delta.count; i++)
        dropped += edit->delta.items[i].kind == DELETE ? edit->delta.items[i].length : 0;
    return edit_replay_cost(edit) + dropped / DROPPED_UNITS_PER_BYTE >= bulk_bytes;
}

static bool replay_edit(void *context, const struct edit *edit)
{
    struct replaying *replaying = context;
    struct replay *replay = replaying->replay;
    if ((replay->is_at_bulk = replay->stops_at_bulk && is_bulk(edit, &replay->content.rope)))
        return false;
    replay_apply(&replay->content, edit, &replaying->arena);
    replaying->cost += edit_replay_cost(edit);
    if (edit->type == TYPE_JSON0 && replay->must_pause && replay->must_pause(replay))
        return false;
    return !replay_is_done(replay) && replaying->cost < REPLAY_COST_PER_STEP;
}

bool replay_step(struct replay *replay, struct state *state, struct bytes document_key,
                 struct error *error)
{
    struct document *document = document_find(state, document_key);
    if (!past_keeps(state, document, replay->target, error))
        return false;
    if (!replay->started || replay->oldest_version != document->oldest_version) {
        replay_free(replay);
        replay->content.version = checkpoints_find(&document->checkpoints, state->store,
                                                   document->number, replay->target);
        replay->oldest_version = document->oldest_version;
        replay->started = true;
    }
    replay->is_at_bulk = false;
    if (replay_is_done(replay))
        return true;
    if (!replay->content.finished) {
        checkpoints_read(&document->checkpoints, state->store, document->number, &replay->content);
    } else if (replay->stops_at_bulk &&
               history_is_far(&document->history, state->store, document->number,
                              replay->content.version, &(uint64_t){0})) {
        replay->is_at_bulk = true;
    } else {
        struct replaying replaying = {.replay = replay};
        arena_init(&replaying.arena);
        history_walk(&document->history, state->store, document->number, replay->content.version,
                     replay_edit, &replaying);
        arena_free(&replaying.arena);
    }
    return true;
}

void replay_free(struct replay *replay)
{
    chunk_tree_free(&replay->content.rope.tree);
    *replay = (struct replay){.target = replay->target,
                              .must_pause = replay->must_pause,
                              .stops_at_bulk = replay->stops_at_bulk};
}
