/* A pack is [count, first latest time, last time, last log index, [user, src, last seq, ...], last
 * embed, edits]. `edits` is a binary of arrays [author, shared?, seq, time, log index, body...].
 * Time and index are differences from the edit before, and seq from its author's. `author` is twice
 * the author's number, and one more if the op is a lone embed that leaves out `shared` bytes which
 * the last such started with: typing in JSON repeats its path. A pack grows without its edits being
 * read. */
#include "state/history.h"

#include <inttypes.h>

#include "base/chore.h"
#include "base/pack.h"
#include "state/keys.h"

/* With its seal and header, a full pack fills one LMDB page. */
#define PACK_MAX_BYTES 3960
#define SURELY_FULL_RECORD_BYTES (16 * KIB)
#define AUTHOR_OVERHEAD_BYTES 9
#define SHARED_EMBED_MAX_BYTES 256

struct pack {
    uint64_t first_version, count, first_latest_ms, last_time_ms, last_log_index;
    VECTOR(struct authorship) authors;
    size_t authors_size;
    struct bytes last_embed;
    struct buffer edits;
};

static void run_add(struct edit_run *run, struct edit *edit)
{
    VECTOR_PUSH(run->edits, edit);
    run->size_bytes += edit->size_bytes;
}

static void run_drop_front(struct edit_run *run, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        run->size_bytes -= run->edits.items[i]->size_bytes;
        edit_release(run->edits.items[i]);
    }
    VECTOR_REMOVE(run->edits, 0, count);
    if (!run->edits.count)
        VECTOR_FREE(run->edits);
}

void edit_run_clear(struct edit_run *run)
{
    run_drop_front(run, run->edits.count);
}

static struct edit *run_find(const struct edit_run *run, uint64_t version)
{
    uint64_t place = run->edits.count ? version - run->edits.items[0]->version : 0;
    return place < run->edits.count ? run->edits.items[place] : NULL;
}

/* Empty unless the edit is one small embed. */
static struct bytes lone_embed(const struct edit *edit)
{
    const struct component *only = edit->delta.count == 1 ? edit->delta.items : NULL;
    bool is_one =
        only && only->kind == INSERT_EMBED && only->content.size <= SHARED_EMBED_MAX_BYTES;
    return is_one ? only->content : NO_BYTES;
}

static void restore_embed(struct arena *arena, struct edit *edit, struct bytes start)
{
    ASSERT(edit->delta.count == 1);
    struct component *whole =
        arena_allocate(arena, sizeof *whole + start.size + edit->delta.items->content.size);
    char *place = (char *)(whole + 1);
    *whole = *edit->delta.items;
    whole->content = bytes_place(&place, start);
    whole->content.size += bytes_place(&place, edit->delta.items->content).size;
    edit->delta.items = whole;
}

static void pack_add_author(struct pack *pack, struct authorship author)
{
    VECTOR_PUSH(pack->authors, author);
    pack->authors_size += author.user.size + author.source.size + AUTHOR_OVERHEAD_BYTES;
}

static struct record find_pack(struct store *store, struct arena *arena, uint64_t document_number,
                               uint64_t version)
{
    struct record_key storage;
    struct bytes key = record_key_pair(&storage, RECORD_HISTORY, document_number, version);
    struct record record;
    if (!store_floor(store, key, NUMBERED_PREFIX_BYTES, arena, &record))
        store_report_damage(key, "is missing");
    return record;
}

/* The size of the pack that holds `version`, which is not read. */
static size_t peek_at_pack(struct store *store, uint64_t document_number, uint64_t version,
                           uint64_t *first_version)
{
    struct record_key storage;
    char found[STORE_KEY_MAX_BYTES];
    struct bytes key = record_key_pair(&storage, RECORD_HISTORY, document_number, version);
    size_t size = store_peek_floor(store, key, NUMBERED_PREFIX_BYTES, found);
    *first_version = size ? record_key_last_number((struct bytes){found, key.size}) : 0;
    return size;
}

/* Reads a pack that has to hold `version`, and returns its edits, still packed. */
static struct bytes pack_read(struct pack *pack, struct arena *arena, struct record record,
                              uint64_t version)
{
    struct fields fields = fields_unpack(arena, record.value);
    pack->first_version = record_key_last_number(record.key);
    pack->count = fields_uint(&fields);
    pack->first_latest_ms = fields_uint(&fields);
    pack->last_time_ms = fields_uint(&fields);
    pack->last_log_index = fields_uint(&fields);
    for (struct fields names = fields_array(&fields); names.left;) {
        struct bytes user = fields_bytes(&names), source = fields_bytes(&names);
        pack_add_author(pack, (struct authorship){user, source, fields_uint(&names)});
    }
    pack->last_embed = fields_bytes(&fields);
    struct bytes edits = fields_bytes(&fields);
    if (fields.failed || version >= pack->first_version + pack->count)
        store_report_damage(record.key, "is malformed, or the one after it is missing");
    return edits;
}

static void pack_free(struct pack *pack)
{
    VECTOR_FREE(pack->authors);
    buffer_free(&pack->edits);
    *pack = (struct pack){0};
}

/* Visits a pack that has to hold `version`, from `first_visited` on. */
static void walk_record(struct record record, uint64_t version, uint64_t first_visited,
                        edit_visitor *visit, void *context)
{
    struct arena arena;
    struct pack pack = {0};
    arena_init(&arena);
    struct bytes edits = pack_read(&pack, &arena, record, version);
    VECTOR_EACH (author, pack.authors)
        author->sequence = 0;
    pack.last_embed = NO_BYTES;

    struct edit edit = {.version = pack.first_version, .latest_ms = pack.first_latest_ms};
    for (value item; value_unpack_next(&arena, &edits, &item); edit.version++) {
        struct fields fields = fields_of(&item);
        uint64_t marked = fields_uint(&fields), author = marked / 2;
        size_t shared = marked % 2 ? fields_uint(&fields) : 0;
        ASSERT(author < pack.authors.count && shared <= pack.last_embed.size);
        pack.authors.items[author].sequence += (uint64_t)fields_int(&fields);
        edit.author = pack.authors.items[author];
        edit.time_ms += (uint64_t)fields_int(&fields);
        edit.latest_ms = MAX(edit.latest_ms, edit.time_ms);
        edit.log_index += (uint64_t)fields_int(&fields);
        edit_read_body(&arena, &fields, &edit);
        ASSERT(!fields.failed);
        if (shared)
            restore_embed(&arena, &edit, (struct bytes){pack.last_embed.data, shared});
        if (lone_embed(&edit).size)
            pack.last_embed = lone_embed(&edit);
        if (edit.version >= first_visited && !visit(context, &edit))
            break;
    }
    pack_free(&pack);
    arena_free(&arena);
}

static void walk_pack(struct store *store, uint64_t document_number, uint64_t version,
                      uint64_t first_visited, edit_visitor *visit, void *context)
{
    struct arena arena;
    arena_init(&arena);
    walk_record(find_pack(store, &arena, document_number, version), version, first_visited, visit,
                context);
    arena_free(&arena);
}

static bool keep_copy(void *run, const struct edit *edit)
{
    run_add(run, edit_clone(edit));
    return true;
}

void history_walk(const struct history *history, struct store *store, uint64_t document_number,
                  uint64_t version, edit_visitor *visit, void *context)
{
    const struct edit_run *run =
        run_find(&history->unmerged, version) ? &history->unmerged : &history->last_read_pack;
    if (!run_find(run, version))
        walk_pack(store, document_number, version, version, visit, context);
    for (const struct edit *edit; (edit = run_find(run, version++)) && visit(context, edit);)
        continue;
}

static bool note_latest_time(void *latest_ms, const struct edit *edit)
{
    *(uint64_t *)latest_ms = edit->latest_ms;
    return false;
}

static bool note_first_latest_time(void *latest_ms, struct record record)
{
    struct arena arena;
    struct pack pack = {0};
    arena_init(&arena);
    pack_read(&pack, &arena, record, record_key_last_number(record.key));
    *(uint64_t *)latest_ms = pack.first_latest_ms;
    pack_free(&pack);
    arena_free(&arena);
    return false;
}

uint64_t history_latest_ms(const struct history *history, struct store *store,
                           uint64_t document_number, uint64_t version)
{
    uint64_t latest_ms = 0, pack_version;
    struct record_key key;
    /* A large edit has a pack to itself, whose head tells this with no copy and no unpacking. */
    if (history_is_far(history, store, document_number, version, &pack_version) &&
        pack_version == version)
        store_scan(store, record_key_pair(&key, RECORD_HISTORY, document_number, version),
                   note_first_latest_time, &latest_ms);
    else
        history_walk(history, store, document_number, version, note_latest_time, &latest_ms);
    return latest_ms;
}

void history_add(struct history *history, struct edit *edit)
{
    run_add(&history->unmerged, edit);
}

struct edit *history_get(struct history *history, struct store *store, uint64_t document_number,
                         uint64_t version)
{
    struct edit *edit = run_find(&history->unmerged, version);
    if (!edit && !(edit = run_find(&history->last_read_pack, version))) {
        edit_run_clear(&history->last_read_pack);
        walk_pack(store, document_number, version, 0, keep_copy, &history->last_read_pack);
        edit = run_find(&history->last_read_pack, version);
    }
    ASSERT(edit);
    return edit;
}

bool history_is_far(const struct history *history, struct store *store, uint64_t document_number,
                    uint64_t version, uint64_t *pack_version)
{
    return !run_find(&history->unmerged, version) && !run_find(&history->last_read_pack, version) &&
           peek_at_pack(store, document_number, version, pack_version) >= bulk_bytes;
}

struct copying {
    uint64_t version;
    struct edit_run *out;
};

static bool copy_pack(void *context, struct record record)
{
    struct copying *copying = context;
    walk_record(record, copying->version, 0, keep_copy, copying->out);
    return false;
}

void history_read_pack(struct store *store, struct store_view *view, uint64_t document_number,
                       uint64_t pack_version, uint64_t version, struct edit_run *out)
{
    struct record_key storage;
    store_visit_in_view(store, view,
                        record_key_pair(&storage, RECORD_HISTORY, document_number, pack_version),
                        copy_pack, &(struct copying){version, out});
}

void history_adopt_pack(struct history *history, const struct edit_run *pack)
{
    edit_run_clear(&history->last_read_pack);
    VECTOR_EACH (edit, pack->edits)
        run_add(&history->last_read_pack, edit_hold(*edit));
}

static void pack_edit(struct pack *pack, const struct edit *edit, size_t author)
{
    struct bytes embed = lone_embed(edit);
    size_t shared = 0;
    while (shared < MIN(embed.size, pack->last_embed.size) &&
           embed.data[shared] == pack->last_embed.data[shared])
        shared++;
    /* Not the whole struct, whose count of references the loop may be changing. */
    struct edit shortened = {.kind = edit->kind,
                             .type = edit->type,
                             .is_imported = edit->is_imported,
                             .delta = edit->delta,
                             .amendment = edit->amendment};
    struct component rest;
    if (shared) {
        rest = *edit->delta.items;
        rest.content = bytes_from(embed, shared);
        shortened.delta.items = &rest;
    }
    uint64_t last_sequence =
        author < pack->authors.count ? pack->authors.items[author].sequence : 0;
    pack_array(&pack->edits, 4 + (shared > 0) + edit_body_fields(edit));
    pack_uint(&pack->edits, 2 * author + (shared > 0));
    if (shared)
        pack_uint(&pack->edits, shared);
    pack_int(&pack->edits, (int64_t)(edit->author.sequence - last_sequence));
    pack_int(&pack->edits, (int64_t)(edit->time_ms - pack->last_time_ms));
    pack_int(&pack->edits, (int64_t)(edit->log_index - pack->last_log_index));
    edit_pack_body(&pack->edits, &shortened);
}

/* False if the pack is too full, and then it is as before. */
static bool pack_append(struct pack *pack, const struct edit *edit)
{
    size_t author = 0, size_before = pack->edits.size;
    while (author < pack->authors.count &&
           !(bytes_equal(pack->authors.items[author].source, edit->author.source) &&
             bytes_equal(pack->authors.items[author].user, edit->author.user)))
        author++;
    bool is_new = author == pack->authors.count;

    pack_edit(pack, edit, author);
    struct bytes last_embed = lone_embed(edit).size ? lone_embed(edit) : pack->last_embed;
    size_t names_size =
        is_new ? edit->author.user.size + edit->author.source.size + AUTHOR_OVERHEAD_BYTES : 0;
    if (pack->count &&
        pack->edits.size + pack->authors_size + names_size + last_embed.size > PACK_MAX_BYTES) {
        pack->edits.size = size_before;
        return false;
    }
    if (is_new)
        pack_add_author(pack, edit->author);
    pack->authors.items[author].sequence = edit->author.sequence;
    if (!pack->count++) {
        pack->first_version = edit->version;
        pack->first_latest_ms = edit->latest_ms;
    }
    pack->last_embed = last_embed;
    pack->last_time_ms = edit->time_ms;
    pack->last_log_index = edit->log_index;
    return true;
}

static void pack_store(const struct pack *pack, uint64_t document_number, struct batch *batch)
{
    struct record_key storage;
    struct bytes key =
        record_key_pair(&storage, RECORD_HISTORY, document_number, pack->first_version);
    struct buffer *out = batch_begin_put(batch, key);
    pack_array(out, 7);
    pack_uint(out, pack->count);
    pack_uint(out, pack->first_latest_ms);
    pack_uint(out, pack->last_time_ms);
    pack_uint(out, pack->last_log_index);
    pack_array(out, 3 * pack->authors.count);
    VECTOR_EACH (author, pack->authors) {
        pack_string(out, author->user);
        pack_string(out, author->source);
        pack_uint(out, author->sequence);
    }
    pack_binary(out, pack->last_embed);
    pack_binary(out, buffer_bytes(&pack->edits));
    batch_end_put(batch, key);
}

struct frozen_edits {
    struct deferred_steps steps;
    uint64_t document_number;
    size_t count;
    const struct edit *edits[]; /* which history keeps until they are merged */
};

/* Goes on with the pack that ends in `version`, unless that is full. */
static void pack_reopen(struct pack *pack, struct store *store, struct arena *arena,
                        uint64_t document_number, uint64_t version)
{
    if (peek_at_pack(store, document_number, version, &(uint64_t){0}) > SURELY_FULL_RECORD_BYTES)
        return;
    struct bytes edits =
        pack_read(pack, arena, find_pack(store, arena, document_number, version), version);
    if (edits.size < PACK_MAX_BYTES)
        buffer_add(&pack->edits, edits);
    else
        pack_free(pack);
}

static void store_edits(struct deferred_steps *steps, struct store *store, struct batch *batch)
{
    const struct frozen_edits *frozen = CONTAINER_OF(steps, struct frozen_edits, steps);
    struct arena arena;
    struct pack pack = {0};
    arena_init(&arena);
    if (!frozen->edits[0]->follows_checkpoint)
        pack_reopen(&pack, store, &arena, frozen->document_number, frozen->edits[0]->version - 1);
    for (size_t i = 0; i < frozen->count; i++) {
        if (!frozen->edits[i]->follows_checkpoint && pack_append(&pack, frozen->edits[i]))
            continue;
        if (i)
            pack_store(&pack, frozen->document_number, batch);
        pack_free(&pack);
        pack_append(&pack, frozen->edits[i]);
    }
    pack_store(&pack, frozen->document_number, batch);
    pack_free(&pack);
    arena_free(&arena);
}

void history_freeze(struct history *history, uint64_t document_number, struct batch *batch)
{
    ASSERT(!history->frozen_count);
    size_t count = history->frozen_count = history->unmerged.edits.count;
    if (!count)
        return;
    struct frozen_edits *frozen = allocate(sizeof *frozen + count * sizeof(struct edit *));
    *frozen = (struct frozen_edits){{.pack = store_edits}, document_number, count};
    for (size_t i = 0; i < count; i++)
        frozen->edits[i] = history->unmerged.edits.items[i];
    batch_defer(batch, &frozen->steps);
}

void history_note_merged(struct history *history)
{
    run_drop_front(&history->unmerged, history->frozen_count);
    edit_run_clear(&history->last_read_pack);
    history->frozen_count = 0;
}

void history_free(struct history *history)
{
    edit_run_clear(&history->unmerged);
    edit_run_clear(&history->last_read_pack);
}

bool history_refuse_trimmed(uint64_t version, uint64_t oldest_version, struct error *error)
{
    return FAIL(error, ERR_HISTORY_TRIMMED,
                "version %" PRIu64 " is no longer kept; the document's history starts at %" PRIu64,
                version, oldest_version);
}
