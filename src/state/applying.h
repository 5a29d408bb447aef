/* applying: what the files that pack and apply effects share. */
#pragma once

#include "state/effects.h"

/* These numbers are stored. A new kind needs a new CLUSTER_VERSION. */
enum effect_kind {
    EFFECT_EDIT,
    EFFECT_REFUSE_RESEND,
    EFFECT_CLOCK,
    EFFECT_NEW_LEADER,
    EFFECT_OPEN_SESSION,
    EFFECT_RENEW_SESSION,
    EFFECT_END_SESSION,
    EFFECT_LOCK,
    EFFECT_UNLOCK,
    EFFECT_CHARTER,
    EFFECT_CHECK_REPLICAS,
    EFFECT_MODE,
    EFFECT_NAME_VERSION,
    EFFECT_CHECKPOINT,
    EFFECT_CUT_HISTORY,
    EFFECT_FORGET_HISTORY,
    EFFECT_SKIP_TO_VERSION,
    EFFECT_REVOKE_SESSION,
    EFFECT_BIND_SESSION,
    EFFECT_BREAK_LOCK,
    EFFECT_DESCRIBE,
    EFFECT_RECORD,
    EFFECT_RIGHTS_ENDED,
    EFFECT_ANNOUNCE, /* from here on, since SERVICES_VERSION */
    EFFECT_NAMED_LOCK,
    EFFECT_FEED,
    EFFECT_STAGE_PIECE, /* since BULK_VERSION */
    EFFECT_END_STAGING,
    EFFECT_DROP_STAGING,
    EFFECT_STAGED_EDIT,
    EFFECT_KINDS
};

struct applying {
    struct state *state;
    struct fields fields;
    uint64_t time_ms;
};

/* Returns the buffer to pack that many fields into. */
struct buffer *effect_begin(struct effects *effects, enum effect_kind kind, size_t field_count);

/* The same, for fields after a document's key. */
struct buffer *effect_begin_on(struct effects *effects, enum effect_kind kind,
                               struct bytes document_key, size_t field_count);

/* Stops the node, since skipping an entry would make this replica differ from the others. */
_Noreturn void apply_fail(const struct state *state);

static inline void apply_require(const struct state *state, bool condition)
{
    if (!condition)
        apply_fail(state);
}

struct document *apply_read_document(struct applying *applying);
struct session *apply_read_session(struct applying *applying);
uint64_t apply_read_new_serial(struct applying *applying);

void apply_named_lock(struct applying *applying);
void apply_feed(struct applying *applying);
void apply_stage_piece(struct applying *applying);
void apply_end_staging(struct applying *applying);
void apply_drop_staging(struct applying *applying);
