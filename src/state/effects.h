/* effects: what the leader decided, in the form that the log carries and every node applies.
 *
 * An entry is [origin node, boot id, counter, wall time, result, effect...]. An effect is an array
 * that starts with its kind. Applying has no clock, no randomness and no way to refuse. */
#pragma once

#include "state/credential.h"
#include "state/document.h"
#include "state/extent.h"
#include "state/state.h"

/* Says which request an entry answers. All zeros for the leader's own entries. */
struct origin {
    uint64_t node;
    uint64_t boot;
    uint64_t counter;
};

struct effects {
    struct buffer packed;
    size_t count;
};

/* A `time_ms` of 0 stands for the entry's. */
void effect_edit(struct effects *effects, struct bytes document_key, const struct edit *edit,
                 uint64_t session_id);
/* Commits the edit that is staged for the document. Of `edit`, only version and time count. */
void effect_staged_edit(struct effects *effects, struct bytes document_key, const struct edit *edit,
                        uint64_t session_id);
void effect_refuse_resend(struct effects *effects, struct bytes document_key,
                          const struct authorship *author, struct bytes packed_result);
void effect_clock(struct effects *effects, uint64_t clock_ms);
void effect_new_leader(struct effects *effects);
void effect_open_session(struct effects *effects, uint64_t id, struct bytes key, struct bytes user,
                         uint64_t ttl_ms);
void effect_renew_session(struct effects *effects, uint64_t id);
void effect_end_session(struct effects *effects, uint64_t id);
void effect_revoke_session(struct effects *effects, uint64_t id);
void effect_bind_session(struct effects *effects, uint64_t id, const struct credential *credential);
/* With a deadline, the lock is waited for, and `fence` is its ticket. */
void effect_lock(struct effects *effects, uint64_t fence, struct bytes document_key,
                 uint64_t session_id, const struct extent *extent, uint64_t deadline_ms);
void effect_unlock(struct effects *effects, uint64_t fence);
void effect_break_lock(struct effects *effects, uint64_t fence);
void effect_mode(struct effects *effects, struct bytes document_key, bool is_strict);

/* CURRENT_VERSION takes the name away. */
void effect_name_version(struct effects *effects, struct bytes document_key, struct bytes name,
                         uint64_t version, struct bytes user);
void effect_checkpoint(struct effects *effects, struct bytes document_key);
void effect_cut_history(struct effects *effects, struct bytes document_key, uint64_t version,
                        uint64_t cut_ms);
void effect_forget_history(struct effects *effects, struct bytes document_key);

/* For a document that was never written. */
void effect_skip_to_version(struct effects *effects, struct bytes document_key, uint64_t version);

void effect_describe(struct effects *effects, struct bytes document_key,
                     const struct description *description);

/* Sets a record of the ledger, and frees `packed`. If that is NULL or empty, it deletes it. */
void effect_record(struct effects *effects, struct bytes key, struct buffer *packed);

/* For the listener of that name. */
void effect_rights_ended(struct effects *effects, struct bytes account);

/* Each node tells the topic once this has committed. Nothing is stored. */
void effect_announce(struct effects *effects, struct bytes topic, struct bytes text);

void effect_charter(struct effects *effects, const struct charter *charter);
void effect_check_replicas(struct effects *effects);

void entry_pack(struct buffer *out, struct origin origin, uint64_t time_ms,
                struct bytes packed_result, const struct effects *effects);

struct applied {
    struct origin origin;
    struct bytes packed_result; /* borrows from the entry */
};

/* Applies the next entry of the log. An empty one only moves the index. */
struct applied state_apply(struct state *state, uint64_t term, struct bytes entry);

/* The same for an entry that changes the members. */
void state_apply_members(struct state *state, uint64_t term, struct bytes members);
