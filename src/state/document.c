#include "state/document.h"

#include "base/chore.h"
#include "base/crypto.h"
#include "base/pack.h"
#include "state/catalog.h"
#include "state/keys.h"
#include "state/past.h"
#include "state/stored_text.h"
#include "state/text_load.h"

#define REFUSAL_HASH_BYTES 16
#define NAME_BYTES 128 /* about what a version's name takes in memory */

/* The small allocations around any document, and the gaps that they leave in the heap. */
#define BESIDE_DOCUMENT_BYTES KIB

/* Looking past more pinned documents than this waits for the next turn. */
#define EVICTION_MAX_SKIPS 64

static void recount(struct state *state, struct document *document)
{
    struct measure text = rope_measure(&document->rope);
    state->cached_bytes -= document->cached_bytes;
    document->cached_bytes =
        sizeof *document + BESIDE_DOCUMENT_BYTES + rope_index_size_bytes(&document->rope) +
        document->key.size + document->title.size + document->folder.size + document->owner.size +
        document->editor.size + text.size_bytes * 5 / 4 + text.newlines * sizeof(uint64_t) +
        history_size_bytes(&document->history) + document->names.list.count * NAME_BYTES;
    state->cached_bytes += document->cached_bytes;
}

#define NUMBERS_OF(document)                                                               \
    {                                                                                      \
        &(document)->number, &(document)->version, &(document)->created_version,           \
            &(document)->created_ms, &(document)->changed_ms, &(document)->first_chunk_id, \
            &(document)->rope.tree.last_id, &(document)->rope.last_row_id,                 \
            &(document)->oldest_version, &(document)->cut_ms, &(document)->latest_ms,      \
            &(document)->checkpoints.last_version, &(document)->checkpoints.cost_since,    \
            &(document)->listed_type, &(document)->size_bytes, &(document)->row_count,     \
            &(document)->trashed_version                                                   \
    }
#define LABELS_OF(document)                                                              \
    {                                                                                    \
        &(document)->title, &(document)->folder, &(document)->owner, &(document)->editor \
    }

static void set_label(struct bytes *label, struct bytes text)
{
    if (bytes_equal(*label, text))
        return;
    bytes_free(*label);
    *label = text.size ? bytes_clone(text) : NO_BYTES;
}

struct bytes document_title(const struct document *document)
{
    return document->title.size ? document->title : document_key_id(document->key);
}

static void load_header(struct state *state, struct document *document)
{
    struct record_key storage;
    struct bytes key = record_key_named(&storage, RECORD_DOCUMENT, document->key);
    struct record record;
    struct arena arena;
    arena_init(&arena);
    if (store_get(state->store, key, &arena, &record)) {
        struct fields fields = fields_unpack(&arena, record.value);
        document->type = fields_small(&fields, TYPE_LAST);
        document->is_strict = fields_bool(&fields);
        document->has_refusals = fields_bool(&fields);
        uint64_t *numbers[] = NUMBERS_OF(document);
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            *numbers[i] = fields_uint(&fields);
        struct bytes *labels[] = LABELS_OF(document);
        for (size_t i = 0; i < COUNT_OF(labels); i++)
            set_label(labels[i], fields_bytes(&fields));
        document->listed_ms = document->changed_ms;
        if (fields.failed)
            store_report_damage(key, "is malformed");
    }
    arena_free(&arena);
}

static void store_header(const struct document *document, struct batch *batch)
{
    struct record_key storage;
    struct bytes key = record_key_named(&storage, RECORD_DOCUMENT, document->key);
    struct buffer *out = batch_begin_put(batch, key);
    const uint64_t *numbers[] = NUMBERS_OF(document);
    const struct bytes *labels[] = LABELS_OF(document);
    pack_array(out, 3 + COUNT_OF(numbers) + COUNT_OF(labels));
    pack_uint(out, document->type);
    pack_bool(out, document->is_strict);
    pack_bool(out, document->has_refusals);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        pack_uint(out, *numbers[i]);
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        pack_string(out, *labels[i]);
    batch_end_put(batch, key);
}

static void note_used(struct state *state, struct document *document)
{
    DL_DELETE(state->by_last_use, document);
    DL_APPEND(state->by_last_use, document);
}

struct document *document_visit(struct state *state, struct bytes key)
{
    struct document *document;
    TABLE_FIND(state->documents, key, document);
    if (document)
        return document;
    document = NEW(struct document);
    document->key = bytes_clone(key);
    if (!document_is_lock_name(document))
        load_header(state, document);
    TABLE_ADD(state->documents, document);
    DL_PREPEND(state->by_last_use, document);
    recount(state, document);
    return document;
}

struct document *document_find(struct state *state, struct bytes key)
{
    struct document *document = document_visit(state, key);
    note_used(state, document);
    return document;
}

static struct text_load *take_load(struct state *state, struct document *document)
{
    struct text_load *load = document->load;
    size_t place = 0;
    while (state->loading.items[place] != document)
        place++;
    VECTOR_REMOVE(state->loading, place, 1);
    document->load = NULL;
    return load;
}

struct rope *document_text(struct state *state, struct document *document)
{
    if (document->text_loaded)
        return &document->rope;
    uint64_t last_id = document->rope.tree.last_id;
    document->rope.tree =
        text_load_finish(document->load ? take_load(state, document)
                                        : text_load_new(document->number, document->first_chunk_id),
                         state->store);
    document->rope.tree.last_id = last_id;
    document->text_loaded = true;
    recount(state, document);
    return &document->rope;
}

bool document_is_at_hand(struct state *state, struct document *document)
{
    if (document->text_loaded || !document->type || document->size_bytes < bulk_bytes)
        return true;
    if (!document->load) {
        document->load = text_load_new(document->number, document->first_chunk_id);
        VECTOR_PUSH(state->loading, document);
    }
    return false;
}

bool documents_load(struct state *state)
{
    if (!state->loading.count)
        return false;
    struct document *smallest = state->loading.items[0];
    VECTOR_EACH (document, state->loading)
        if ((*document)->size_bytes < smallest->size_bytes)
            smallest = *document;
    if (text_load_go_on(smallest->load, state->store)) {
        document_text(state, smallest);
        note_used(state, smallest);
    }
    return true;
}

static void unload_text(struct state *state, struct document *document)
{
    if (document->load)
        text_load_cancel(take_load(state, document));
    uint64_t last_id = document->rope.tree.last_id;
    chunk_tree_free(&document->rope.tree);
    document->rope.tree.last_id = last_id;
    document->text_loaded = false;
}

struct edit *document_edit(struct state *state, struct document *document, uint64_t version)
{
    ASSERT(version < document->version);
    if (version < document->oldest_version)
        return NULL;
    struct edit *edit = history_get(&document->history, state->store, document->number, version);
    recount(state, document);
    return edit;
}

void document_mark_changed(struct state *state, struct document *document)
{
    if (!document->number)
        document->number = state->meta.next_document_number++;
    if (document->changed_index <= state->frozen_index)
        VECTOR_PUSH(state->changed_documents, document);
    document->changed_index = state->meta.index;
}

static void clear_content(struct state *state, struct document *document)
{
    unload_text(state, document);
    document->first_chunk_id = 0;
    document->stored_text_obsolete = true;
    document->is_strict = false;
}

static void update_summary(struct document *document, const struct edit *edit)
{
    set_label(&document->editor, edit->author.user);
    /* An imported document has no owner, and its history is not for whoever brings it back. */
    if (edit->kind == EDIT_CREATE && !document->owner.size && !edit->is_imported &&
        !document_is_in_trash(document))
        set_label(&document->owner, edit->author.user);
    if (edit->kind == EDIT_DELETE) {
        if (document->type)
            document->trashed_version = edit->version;
        return;
    }
    struct measure text = rope_measure(&document->rope);
    document->trashed_version = 0;
    document->listed_type = edit->type;
    document->size_bytes = text.size_bytes;
    document->row_count = type_of(edit->type)->has_rows ? text.newlines + 1 : 0;
}

void document_describe(struct state *state, struct document *document,
                       const struct description *description)
{
    document_mark_changed(state, document);
    catalog_leave(state, document);
    set_label(&document->title, description->title);
    set_label(&document->folder, description->folder);
    set_label(&document->owner, description->owner);
    catalog_enter(state, document);
    recount(state, document);
}

bool document_apply(struct state *state, struct document *document, struct edit *edit,
                    struct rope *result)
{
    ASSERT(edit->version == document->version);
    document_mark_changed(state, document);
    if (edit->kind != EDIT_OP)
        catalog_leave(state, document);
    if (edit->kind == EDIT_DELETE)
        clear_content(state, document);
    struct rope *rope = document_text(state, document);
    size_t old_size_bytes = rope_measure(rope).size_bytes;
    if (edit->kind == EDIT_CREATE) {
        document->created_version = edit->version;
        document->created_ms = edit->time_ms;
    }
    if (result) {
        struct rope old = *rope;
        *rope = *result;
        *result = old;
    }
    bool fits = result || edit->kind == EDIT_DELETE ||
                edit_apply_with_rows(edit, rope, &state->meta.next_row_id, &state->scratch);

    update_summary(document, edit);
    document->type = edit->type;
    document->version++;
    document->changed_ms = edit->time_ms;
    (edit->kind == EDIT_OP ? catalog_note_edited : catalog_enter)(state, document);
    edit->latest_ms = document->latest_ms = MAX(document->latest_ms, edit->time_ms);
    edit->follows_checkpoint = edit->version == document->checkpoints.last_version;
    history_add(&document->history, edit);
    checkpoints_follow_edit(&document->checkpoints, edit, rope, old_size_bytes);
    recount(state, document);
    return fits;
}

/* Lasts as long as the scratch arena. */
static struct bytes refusal_name(struct state *state, const struct document *document,
                                 const struct authorship *author)
{
    struct buffer identity = {0};
    pack_string(&identity, author->user);
    pack_string(&identity, author->source);
    pack_uint(&identity, author->sequence);
    char *name = arena_allocate(&state->scratch, 8 + SHA256_BYTES);
    bytes_put_number(name, 8, document->number);
    sha256(buffer_bytes(&identity), name + 8);
    buffer_free(&identity);
    return (struct bytes){name, 8 + REFUSAL_HASH_BYTES};
}

void document_add_refusal(struct state *state, struct document *document,
                          const struct authorship *author, struct bytes reason)
{
    document_mark_changed(state, document);
    document->has_refusals = true;
    struct refusal *refusal = NEW(struct refusal);
    refusal->key = bytes_clone(refusal_name(state, document, author));
    refusal->reason = bytes_clone(reason);
    TABLE_ADD(document->unmerged_refusals, refusal);
}

struct bytes document_find_refusal(struct state *state, struct document *document,
                                   const struct authorship *author)
{
    if (!document->has_refusals || !author->source.size)
        return NO_BYTES;
    struct bytes name = refusal_name(state, document, author);
    struct refusal *refusal;
    TABLE_FIND(document->unmerged_refusals, name, refusal);
    if (refusal)
        return refusal->reason;
    struct record_key key;
    struct record record;
    store_get(state->store, record_key_named(&key, RECORD_REFUSAL, name), &state->scratch, &record);
    return record.value;
}

static void drop_refusals(struct document *document, bool only_frozen)
{
    struct refusal *refusal;
    while ((refusal = document->unmerged_refusals) && (refusal->frozen || !only_frozen)) {
        TABLE_DELETE(hh, document->unmerged_refusals, refusal);
        bytes_free(refusal->key);
        bytes_free(refusal->reason);
        free(refusal);
    }
}

void document_freeze(struct state *state, struct document *document, struct batch *batch)
{
    struct record_key storage;
    if (document->stored_text_obsolete)
        batch_delete_prefix(batch, record_key_numbered(&storage, RECORD_CHUNK, document->number));
    document->stored_text_obsolete = false;
    if (document->text_loaded)
        document->first_chunk_id =
            stored_text_freeze(&document->rope.tree, document->number, batch);
    store_header(document, batch);
    history_freeze(&document->history, document->number, batch);
    checkpoints_freeze(&document->checkpoints, document->number, batch);
    past_freeze(state, document, batch);

    for (struct refusal *refusal = document->unmerged_refusals; refusal;
         refusal = refusal->hh.next) {
        struct bytes key = record_key_named(&storage, RECORD_REFUSAL, refusal->key);
        buffer_add(batch_begin_put(batch, key), refusal->reason);
        batch_end_put(batch, key);
        refusal->frozen = true;
    }
}

void document_note_merged(struct state *state, struct document *document)
{
    history_note_merged(&document->history);
    checkpoints_note_merged(&document->checkpoints);
    drop_refusals(document, true);
    recount(state, document);
}

void document_free(struct state *state, struct document *document)
{
    TABLE_DELETE(hh, state->documents, document);
    DL_DELETE(state->by_last_use, document);
    state->cached_bytes -= document->cached_bytes;
    unload_text(state, document);
    history_free(&document->history);
    drop_refusals(document, false);
    checkpoints_free(&document->checkpoints);
    version_names_free(&document->names);
    VECTOR_FREE(document->locks);
    VECTOR_FREE(document->waiters);
    struct bytes *labels[] = LABELS_OF(document);
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        bytes_free(*labels[i]);
    bytes_free(document->key);
    free(document);
}

void documents_evict(struct state *state, size_t limit_bytes)
{
    for (int skips = 0; state->cached_bytes > limit_bytes && skips < EVICTION_MAX_SKIPS;) {
        struct document *document = state->by_last_use;
        ASSERT(document); /* every cached byte is some document's */
        bool is_idle =
            document->changed_index <= state->merged_index && !document->load && !document->staging;
        if (is_idle && !document->locks.count) {
            document_free(state, document);
            continue;
        }
        if (is_idle) {
            unload_text(state, document);
            history_free(&document->history);
            recount(state, document);
        }
        note_used(state, document);
        skips++;
    }
}

void documents_free(struct state *state)
{
    while (state->documents)
        document_free(state, state->documents);
    VECTOR_FREE(state->changed_documents);
    VECTOR_FREE(state->frozen_documents);
    VECTOR_FREE(state->listed_late);
    VECTOR_FREE(state->loading);
}
