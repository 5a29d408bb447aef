#include "state/effects.h"

#include <inttypes.h>

#include "base/pack.h"
#include "state/alarms.h"
#include "state/applying.h"
#include "state/catalog.h"
#include "state/feed/feed.h"
#include "state/locks.h"
#include "state/past.h"
#include "state/staging.h"

struct buffer *effect_begin(struct effects *effects, enum effect_kind kind, size_t field_count)
{
    effects->count++;
    pack_array(&effects->packed, 1 + field_count);
    pack_uint(&effects->packed, kind);
    return &effects->packed;
}

struct buffer *effect_begin_on(struct effects *effects, enum effect_kind kind,
                               struct bytes document_key, size_t field_count)
{
    pack_binary(effect_begin(effects, kind, 1 + field_count), document_key);
    return &effects->packed;
}

void apply_fail(const struct state *state)
{
    fatal("log entry %" PRIu64 " cannot be applied", state->meta.index);
}

struct session *apply_read_session(struct applying *applying)
{
    struct session *session = session_find(applying->state, fields_uint(&applying->fields));
    apply_require(applying->state, session);
    return session;
}

struct document *apply_read_document(struct applying *applying)
{
    struct bytes key = fields_bytes(&applying->fields);
    apply_require(applying->state, key.size <= DOCUMENT_KEY_MAX_BYTES);
    return document_find(applying->state, key);
}

uint64_t apply_read_new_serial(struct applying *applying)
{
    uint64_t serial = fields_uint(&applying->fields);
    apply_require(applying->state, serial >= applying->state->meta.next_serial);
    applying->state->meta.next_serial = serial + 1;
    return serial;
}

static struct buffer *begin_edit(struct effects *effects, enum effect_kind kind,
                                 struct bytes document_key, const struct edit *edit,
                                 uint64_t session_id, size_t more_fields)
{
    struct buffer *out = effect_begin_on(effects, kind, document_key, 3 + more_fields);
    pack_uint(out, edit->version);
    pack_uint(out, edit->time_ms);
    pack_uint(out, session_id);
    return out;
}

void effect_edit(struct effects *effects, struct bytes document_key, const struct edit *edit,
                 uint64_t session_id)
{
    edit_pack_authored(begin_edit(effects, EFFECT_EDIT, document_key, edit, session_id,
                                  edit_authored_fields(edit)),
                       edit);
}

void effect_staged_edit(struct effects *effects, struct bytes document_key, const struct edit *edit,
                        uint64_t session_id)
{
    begin_edit(effects, EFFECT_STAGED_EDIT, document_key, edit, session_id, 0);
}

static bool edit_fits(const struct document *document, const struct edit *edit)
{
    if (edit->version != document->version)
        return false;
    return edit->kind == EDIT_DELETE ||
           ((edit->kind == EDIT_CREATE) == !document->type &&
            (edit->kind == EDIT_CREATE || edit->type == document->type));
}

static struct edit *read_edit(struct applying *applying)
{
    struct edit borrowed = {0};
    edit_read_authored(&applying->state->scratch, &applying->fields, &borrowed);
    apply_require(applying->state, !applying->fields.failed);
    return edit_clone(&borrowed);
}

static void apply_edit_of(struct applying *applying, struct document *document, bool is_staged)
{
    struct state *state = applying->state;
    struct fields *fields = &applying->fields;
    uint64_t version = fields_uint(fields), time_ms = fields_uint(fields);
    uint64_t session_id = fields_uint(fields);
    struct rope *result = NULL;
    struct edit *edit =
        is_staged ? staging_finish(state, document->staging, &result) : read_edit(applying);
    edit->log_index = state->meta.index;
    edit->version = version;
    edit->time_ms = time_ms ? time_ms : applying->time_ms;
    apply_require(state, edit_fits(document, edit));

    STATE_TELL(state, will_edit, document, edit);
    apply_require(state, document_apply(state, document, edit, result));
    STATE_TELL(state, edited, document, edit);
    feed_note_edit(state, document, edit, applying->time_ms);
    locks_follow_edit(state, document, edit, session_id ? session_find(state, session_id) : NULL);
}

static void apply_edit(struct applying *applying)
{
    apply_edit_of(applying, apply_read_document(applying), false);
}

static void apply_staged_edit(struct applying *applying)
{
    struct document *document = apply_read_document(applying);
    apply_edit_of(applying, document, true);
    staging_drop(applying->state, document->staging);
}

void effect_refuse_resend(struct effects *effects, struct bytes document_key,
                          const struct authorship *author, struct bytes packed_result)
{
    struct buffer *out =
        effect_begin_on(effects, EFFECT_REFUSE_RESEND, document_key, 1 + AUTHOR_FIELDS);
    author_pack(out, author);
    pack_binary(out, packed_result);
}

static void apply_refuse_resend(struct applying *applying)
{
    struct document *document = apply_read_document(applying);
    struct authorship author = author_read(&applying->fields);
    document_add_refusal(applying->state, document, &author, fields_bytes(&applying->fields));
}

void effect_clock(struct effects *effects, uint64_t clock_ms)
{
    pack_uint(effect_begin(effects, EFFECT_CLOCK, 1), clock_ms);
}

static void apply_clock(struct applying *applying)
{
    uint64_t clock_ms = fields_uint(&applying->fields);
    apply_require(applying->state, clock_ms >= applying->state->meta.clock_ms);
    sessions_advance_clock(applying->state, clock_ms);
}

void effect_new_leader(struct effects *effects)
{
    effect_begin(effects, EFFECT_NEW_LEADER, 0);
}

static void apply_new_leader(struct applying *applying)
{
    sessions_grant_grace(applying->state);
    stagings_drop_all(applying->state);
}

void effect_open_session(struct effects *effects, uint64_t id, struct bytes key, struct bytes user,
                         uint64_t ttl_ms)
{
    struct buffer *out = effect_begin(effects, EFFECT_OPEN_SESSION, 4);
    pack_uint(out, id);
    pack_binary(out, key);
    pack_string(out, user);
    pack_uint(out, ttl_ms);
}

static void apply_open_session(struct applying *applying)
{
    uint64_t id = apply_read_new_serial(applying);
    struct bytes key = fields_bytes(&applying->fields), user = fields_bytes(&applying->fields);
    apply_require(applying->state, key.size == SESSION_KEY_BYTES);
    session_open(applying->state, id, key, user, fields_uint(&applying->fields));
}

void effect_renew_session(struct effects *effects, uint64_t id)
{
    pack_uint(effect_begin(effects, EFFECT_RENEW_SESSION, 1), id);
}

static void apply_renew_session(struct applying *applying)
{
    session_renew(applying->state, apply_read_session(applying));
}

void effect_end_session(struct effects *effects, uint64_t id)
{
    pack_uint(effect_begin(effects, EFFECT_END_SESSION, 1), id);
}

static void apply_end_session(struct applying *applying)
{
    session_end(applying->state, apply_read_session(applying), LOCK_SESSION_ENDED);
}

void effect_revoke_session(struct effects *effects, uint64_t id)
{
    pack_uint(effect_begin(effects, EFFECT_REVOKE_SESSION, 1), id);
}

static void apply_revoke_session(struct applying *applying)
{
    session_end(applying->state, apply_read_session(applying), LOCK_SESSION_REVOKED);
}

void effect_bind_session(struct effects *effects, uint64_t id, const struct credential *credential)
{
    pack_uint(effect_begin(effects, EFFECT_BIND_SESSION, 2), id);
    credential_pack(&effects->packed, credential);
}

static void apply_bind_session(struct applying *applying)
{
    struct session *session = apply_read_session(applying);
    struct credential credential = credential_read(&applying->fields);
    session_bind(applying->state, session, &credential);
}

void effect_lock(struct effects *effects, uint64_t fence, struct bytes document_key,
                 uint64_t session_id, const struct extent *extent, uint64_t deadline_ms)
{
    struct buffer *out = effect_begin_on(effects, EFFECT_LOCK, document_key, 3 + EXTENT_FIELDS);
    pack_uint(out, fence);
    pack_uint(out, session_id);
    pack_uint(out, deadline_ms);
    extent_pack(out, extent);
}

static bool extent_fits(struct state *state, struct document *document, const struct extent *extent)
{
    if (!document->type || type_of(document->type)->has_rows == extent_is_path(extent))
        return false;
    return extent_is_path(extent) ||
           (extent->range.start < extent->range.end &&
            extent->range.end <= rope_length(document_text(state, document)) + 1);
}

static void apply_lock(struct applying *applying)
{
    struct document *document = apply_read_document(applying);
    uint64_t fence = apply_read_new_serial(applying);
    struct session *session = apply_read_session(applying);
    uint64_t deadline_ms = fields_uint(&applying->fields);
    struct extent extent = extent_read(&applying->fields);
    apply_require(applying->state, extent_fits(applying->state, document, &extent));
    lock_add(applying->state, fence, document, session, extent, deadline_ms);
}

void effect_unlock(struct effects *effects, uint64_t fence)
{
    pack_uint(effect_begin(effects, EFFECT_UNLOCK, 1), fence);
}

static struct lock *read_lock(struct applying *applying)
{
    struct lock *lock = lock_find(applying->state, fields_uint(&applying->fields));
    apply_require(applying->state, lock);
    return lock;
}

static void apply_unlock(struct applying *applying)
{
    lock_release(applying->state, read_lock(applying), LOCK_UNLOCKED);
}

void effect_break_lock(struct effects *effects, uint64_t fence)
{
    pack_uint(effect_begin(effects, EFFECT_BREAK_LOCK, 1), fence);
}

static void apply_break_lock(struct applying *applying)
{
    lock_release(applying->state, read_lock(applying), LOCK_BROKEN);
}

void effect_mode(struct effects *effects, struct bytes document_key, bool is_strict)
{
    pack_bool(effect_begin_on(effects, EFFECT_MODE, document_key, 1), is_strict);
}

static void apply_mode(struct applying *applying)
{
    struct document *document = apply_read_document(applying);
    document->is_strict = fields_bool(&applying->fields);
    document_mark_changed(applying->state, document);
    STATE_TELL(applying->state, mode_changed, document);
}

void effect_name_version(struct effects *effects, struct bytes document_key, struct bytes name,
                         uint64_t version, struct bytes user)
{
    struct buffer *out = effect_begin_on(effects, EFFECT_NAME_VERSION, document_key, 3);
    pack_string(out, name);
    pack_int(out, (int64_t)version);
    pack_string(out, user);
}

static void apply_name_version(struct applying *applying)
{
    struct document *document = apply_read_document(applying);
    struct version_name added = {.name = fields_bytes(&applying->fields),
                                 .time_ms = applying->time_ms};
    added.version = (uint64_t)fields_int(&applying->fields);
    added.user = fields_bytes(&applying->fields);

    struct version_names *names = past_names(applying->state, document);
    const struct version_name *old = version_names_find(names, added.name);
    document_mark_changed(applying->state, document);
    if (old) {
        document->has_obsolete_past |= old->version < document->oldest_version;
        version_names_remove(names, old);
    }
    if (added.version != CURRENT_VERSION)
        version_names_add(names, added);
}

void effect_checkpoint(struct effects *effects, struct bytes document_key)
{
    effect_begin_on(effects, EFFECT_CHECKPOINT, document_key, 0);
}

static void apply_checkpoint(struct applying *applying)
{
    past_take_checkpoint(applying->state, apply_read_document(applying));
}

void effect_cut_history(struct effects *effects, struct bytes document_key, uint64_t version,
                        uint64_t cut_ms)
{
    struct buffer *out = effect_begin_on(effects, EFFECT_CUT_HISTORY, document_key, 2);
    pack_uint(out, version);
    pack_uint(out, cut_ms);
}

static void apply_cut_history(struct applying *applying)
{
    struct document *document = apply_read_document(applying);
    uint64_t version = fields_uint(&applying->fields);
    apply_require(applying->state, version > document->oldest_version &&
                                       version <= document->checkpoints.last_version);
    past_cut(applying->state, document, version, fields_uint(&applying->fields));
}

void effect_forget_history(struct effects *effects, struct bytes document_key)
{
    effect_begin_on(effects, EFFECT_FORGET_HISTORY, document_key, 0);
}

static void apply_forget_history(struct applying *applying)
{
    past_forget(applying->state, apply_read_document(applying));
}

void effect_skip_to_version(struct effects *effects, struct bytes document_key, uint64_t version)
{
    pack_uint(effect_begin_on(effects, EFFECT_SKIP_TO_VERSION, document_key, 1), version);
}

static void apply_skip_to_version(struct applying *applying)
{
    struct document *document = apply_read_document(applying);
    apply_require(applying->state, !document->version);
    document->version = fields_uint(&applying->fields);
    past_forget(applying->state, document);
}

void effect_describe(struct effects *effects, struct bytes document_key,
                     const struct description *description)
{
    struct buffer *out = effect_begin_on(effects, EFFECT_DESCRIBE, document_key, 3);
    pack_string(out, description->title);
    pack_string(out, description->folder);
    pack_string(out, description->owner);
}

static void apply_describe(struct applying *applying)
{
    struct document *document = apply_read_document(applying);
    struct description description = {.title = fields_bytes(&applying->fields)};
    description.folder = fields_bytes(&applying->fields);
    description.owner = fields_bytes(&applying->fields);
    apply_require(applying->state, description.folder.size <= FOLDER_MAX_BYTES);
    bool is_renamed = !bytes_equal(description.title, document->title);
    document_describe(applying->state, document, &description);
    if (is_renamed)
        STATE_TELL(applying->state, title_changed, document);
}

void effect_record(struct effects *effects, struct bytes key, struct buffer *packed)
{
    pack_binary(effect_begin(effects, EFFECT_RECORD, 2), key);
    pack_binary(&effects->packed, packed ? buffer_bytes(packed) : NO_BYTES);
    if (packed)
        buffer_free(packed);
}

static void apply_record(struct applying *applying)
{
    struct bytes key = fields_bytes(&applying->fields);
    apply_require(applying->state,
                  key.size && key.size <= STORE_KEY_MAX_BYTES && isupper((uint8_t)key.data[0]));
    struct bytes packed = fields_bytes(&applying->fields);
    ledger_set(applying->state->ledger, key, packed);
    if (key.data[0] == RECORD_ALARM && packed.size)
        apply_require(applying->state, alarms_note_set(applying->state, key));
}

void effect_announce(struct effects *effects, struct bytes topic, struct bytes text)
{
    pack_binary(effect_begin(effects, EFFECT_ANNOUNCE, 2), topic);
    pack_binary(&effects->packed, text);
}

static void apply_announce(struct applying *applying)
{
    struct bytes topic = fields_bytes(&applying->fields), text = fields_bytes(&applying->fields);
    STATE_TELL(applying->state, announced, topic, text);
}

void effect_rights_ended(struct effects *effects, struct bytes account)
{
    pack_binary(effect_begin(effects, EFFECT_RIGHTS_ENDED, 1), account);
}

static void apply_rights_ended(struct applying *applying)
{
    struct bytes account = fields_bytes(&applying->fields);
    applying->state->rights_index = applying->state->meta.index;
    STATE_TELL(applying->state, rights_ended, account);
}

void effect_charter(struct effects *effects, const struct charter *charter)
{
    charter_pack(effect_begin(effects, EFFECT_CHARTER, 1), charter);
}

static void apply_charter(struct applying *applying)
{
    struct charter charter;
    apply_require(applying->state, charter_read(fields_array(&applying->fields), &charter));
    state_set_charter(applying->state, &charter);
}

void effect_check_replicas(struct effects *effects)
{
    effect_begin(effects, EFFECT_CHECK_REPLICAS, 0);
}

static void apply_check_replicas(struct applying *applying)
{
    applying->state->check_index = applying->state->meta.index;
    stagings_drop_all(applying->state);
}

static void (*const appliers[EFFECT_KINDS])(struct applying *) = {
    [EFFECT_EDIT] = apply_edit,
    [EFFECT_REFUSE_RESEND] = apply_refuse_resend,
    [EFFECT_CLOCK] = apply_clock,
    [EFFECT_NEW_LEADER] = apply_new_leader,
    [EFFECT_OPEN_SESSION] = apply_open_session,
    [EFFECT_RENEW_SESSION] = apply_renew_session,
    [EFFECT_END_SESSION] = apply_end_session,
    [EFFECT_LOCK] = apply_lock,
    [EFFECT_UNLOCK] = apply_unlock,
    [EFFECT_CHARTER] = apply_charter,
    [EFFECT_CHECK_REPLICAS] = apply_check_replicas,
    [EFFECT_MODE] = apply_mode,
    [EFFECT_NAME_VERSION] = apply_name_version,
    [EFFECT_CHECKPOINT] = apply_checkpoint,
    [EFFECT_CUT_HISTORY] = apply_cut_history,
    [EFFECT_FORGET_HISTORY] = apply_forget_history,
    [EFFECT_SKIP_TO_VERSION] = apply_skip_to_version,
    [EFFECT_REVOKE_SESSION] = apply_revoke_session,
    [EFFECT_BIND_SESSION] = apply_bind_session,
    [EFFECT_BREAK_LOCK] = apply_break_lock,
    [EFFECT_DESCRIBE] = apply_describe,
    [EFFECT_RECORD] = apply_record,
    [EFFECT_RIGHTS_ENDED] = apply_rights_ended,
    [EFFECT_ANNOUNCE] = apply_announce,
    [EFFECT_NAMED_LOCK] = apply_named_lock,
    [EFFECT_FEED] = apply_feed,
    [EFFECT_STAGE_PIECE] = apply_stage_piece,
    [EFFECT_END_STAGING] = apply_end_staging,
    [EFFECT_DROP_STAGING] = apply_drop_staging,
    [EFFECT_STAGED_EDIT] = apply_staged_edit,
};

void entry_pack(struct buffer *out, struct origin origin, uint64_t time_ms,
                struct bytes packed_result, const struct effects *effects)
{
    pack_array(out, 5 + effects->count);
    pack_uint(out, origin.node);
    pack_uint(out, origin.boot);
    pack_uint(out, origin.counter);
    pack_uint(out, time_ms);
    pack_binary(out, packed_result);
    buffer_add(out, buffer_bytes(&effects->packed));
}

struct applied state_apply(struct state *state, uint64_t term, struct bytes entry)
{
    struct applied applied = {0};
    state->meta.index++;
    state->meta.term = term;
    if (!entry.size)
        return applied;

    arena_clear(&state->scratch);
    struct fields fields = fields_unpack(&state->scratch, entry);
    applied.origin.node = fields_uint(&fields);
    applied.origin.boot = fields_uint(&fields);
    applied.origin.counter = fields_uint(&fields);
    uint64_t time_ms = fields_uint(&fields);
    applied.packed_result = fields_bytes(&fields);
    apply_require(state, !fields.failed);
    while (fields.left) {
        struct applying applying = {state, fields_array(&fields), time_ms};
        enum effect_kind kind = fields_small(&applying.fields, EFFECT_KINDS - 1);
        apply_require(state, !applying.fields.failed);
        appliers[kind](&applying);
        apply_require(state, !applying.fields.failed);
    }
    locks_grant_waiters(state);
    return applied;
}

void state_apply_members(struct state *state, uint64_t term, struct bytes members)
{
    state_apply(state, term, NO_BYTES);
    bytes_free(state->meta.members);
    state->meta.members = bytes_clone(members);
    state->meta.members_index = state->meta.index;
}
