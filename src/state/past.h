/* past: which of a document's versions are kept, and reading them.
 *
 * History is whole from `oldest_version` on, which is a checkpoint's. Of what lies before, only the
 * named versions can be read; each keeps the checkpoint and the edits that lead to it. */
#pragma once

#include "state/document.h"

struct version_names *past_names(struct state *state, struct document *document);

bool past_has_reached(const struct document *document, uint64_t version, struct error *error);

/* Fails for a version that is yet to come, or no longer kept. */
bool past_keeps(struct state *state, struct document *document, uint64_t version,
                struct error *error);

/* The `latest_ms` of an edit that is kept. */
uint64_t past_latest_ms(struct state *state, struct document *document, uint64_t version);

/* The version before the first edit that was made after `time_ms`; at least `oldest_version`. */
uint64_t past_version_at(struct state *state, struct document *document, uint64_t time_ms);

/* Gives up the edits before a checkpoint. `cut_ms` is the `latest_ms` of the last of them. */
void past_cut(struct state *state, struct document *document, uint64_t version, uint64_t cut_ms);

void past_take_checkpoint(struct state *state, struct document *document);

/* Gives up all edits and names. */
void past_forget(struct state *state, struct document *document);

/* Comes after the document's edits and checkpoints have been frozen. */
void past_freeze(struct state *state, struct document *document, struct batch *batch);

/* Rebuilds a committed version, a little at a time. Start with only the first three fields set. */
struct replay {
    uint64_t target;
    /* Optional. A small json0 edit can be much work, so this is asked after each. */
    bool (*must_pause)(const struct replay *replay);
    bool stops_at_bulk; /* such an edit is left to the caller, who has workers */

    struct checkpoint_reader content; /* which the edits then bring forward */
    uint64_t oldest_version;          /* when it started */
    bool started, is_at_bulk;
};

static inline bool replay_is_done(const struct replay *replay)
{
    return replay->content.finished && replay->content.version == replay->target;
}

/* Fails if history has been cut past the target meanwhile. */
bool replay_step(struct replay *replay, struct state *state, struct bytes document_key,
                 struct error *error);

/* On any thread. The edit is that of the content's version. */
void replay_apply(struct checkpoint_reader *content, const struct edit *edit,
                  struct arena *scratch);

void replay_free(struct replay *replay);
