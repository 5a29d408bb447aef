/* A checkpoint is stored in parts, each [type, is it the last?, chunk...]. */
#include "state/checkpoints.h"

#include "base/pack.h"
#include "state/keys.h"

#define CHUNKS_PER_PART 128

/* Also the most that checkpoints add to the history of each keystroke. */
#define COST_PER_EDIT 14
#define MIN_COST_BETWEEN (16 * KIB)

/* An edit this small is a keystroke, even if it adds nothing. */
#define KEYSTROKE_MAX_BYTES 64
#define FORMATTED_UNITS_PER_BYTE 8

/* How many times a document may be rewritten between two checkpoints. */
#define REWRITES_BETWEEN 8

size_t edit_replay_cost(const struct edit *edit)
{
    size_t cost = 0;
    for (const struct component *item = edit->delta.items;
         item < edit->delta.items + edit->delta.count; item++) {
        cost += 1 + item->content.size + item->attributes.size;
        if (item->kind == RETAIN && item->attributes.size)
            cost += item->length / FORMATTED_UNITS_PER_BYTE;
    }
    return COST_PER_EDIT + cost - MIN(cost, KEYSTROKE_MAX_BYTES);
}

void checkpoints_follow_edit(struct checkpoints *checkpoints, const struct edit *edit,
                             const struct rope *rope, size_t old_size_bytes)
{
    /* What an edit adds would have to be loaded from a new checkpoint too. */
    size_t size = rope_measure(rope).size_bytes;
    size_t bulk = edit_replay_cost(edit) - COST_PER_EDIT + old_size_bytes;
    checkpoints->cost_since += COST_PER_EDIT + (bulk - MIN(bulk, size)) / REWRITES_BETWEEN;
    if (checkpoints->cost_since >= MAX(size, MIN_COST_BETWEEN))
        checkpoints_take(checkpoints, edit->version + 1, edit->type, rope);
}

void checkpoints_take(struct checkpoints *checkpoints, uint64_t version, enum document_type type,
                      const struct rope *rope)
{
    if (version == checkpoints->last_version)
        return;
    struct checkpoint checkpoint = {.version = version, .type = type};
    for (struct chunk_node *node = chunk_tree_first(&rope->tree); node;
         node = chunk_tree_next(node))
        VECTOR_PUSH(checkpoint.chunks, chunk_hold(node->chunk));
    VECTOR_PUSH(checkpoints->unmerged, checkpoint);
    checkpoints->last_version = version;
    checkpoints->cost_since = 0;
}

static struct bytes key_of(struct record_key *key, uint64_t document_number, uint64_t version,
                           uint64_t part)
{
    record_key_pair(key, RECORD_CHECKPOINT, document_number, version);
    return record_key_add_number(key, part);
}

static const struct checkpoint *find_unmerged(const struct checkpoints *checkpoints,
                                              uint64_t version)
{
    for (size_t i = checkpoints->unmerged.count; i-- > 0;)
        if (checkpoints->unmerged.items[i].version <= version)
            return &checkpoints->unmerged.items[i];
    return NULL;
}

uint64_t checkpoints_find(const struct checkpoints *checkpoints, struct store *store,
                          uint64_t document_number, uint64_t version)
{
    if (version >= checkpoints->last_version)
        return checkpoints->last_version;
    const struct checkpoint *unmerged = find_unmerged(checkpoints, version);
    if (unmerged)
        return unmerged->version;
    struct arena arena;
    struct record_key key;
    struct record record;
    arena_init(&arena);
    bool found = store_floor(store, key_of(&key, document_number, version, 0),
                             NUMBERED_PREFIX_BYTES, &arena, &record);
    version = found ? bytes_get_number(record.key.data + NUMBERED_PREFIX_BYTES, sizeof version) : 0;
    arena_free(&arena);
    return version;
}

static void append_chunk(struct rope *rope, struct chunk *chunk)
{
    struct measure before;
    struct chunk_node *last =
        chunk_tree_find(&rope->tree, IN_UNITS, rope_length(rope) - 1, &before);
    chunk_tree_insert(&rope->tree, last, chunk, ++rope->tree.last_id);
}

static void read_stored_part(struct store *store, uint64_t document_number,
                             struct checkpoint_reader *reader)
{
    struct arena arena;
    struct record_key storage;
    struct record record;
    struct bytes key = key_of(&storage, document_number, reader->version, reader->next_part++);
    arena_init(&arena);
    if (!store_get(store, key, &arena, &record))
        store_report_damage(key, "is missing");
    struct fields fields = fields_unpack(&arena, record.value);
    reader->type = fields_small(&fields, TYPE_LAST);
    reader->finished = fields_bool(&fields);
    for (struct chunk *chunk; fields.left && !fields.failed; fields.failed = !chunk)
        if ((chunk = chunk_unpack(&arena, fields_value(&fields))))
            append_chunk(&reader->rope, chunk);
    if (fields.failed)
        store_report_damage(key, "is malformed");
    arena_free(&arena);
}

void checkpoints_read(const struct checkpoints *checkpoints, struct store *store,
                      uint64_t document_number, struct checkpoint_reader *reader)
{
    const struct checkpoint *unmerged = find_unmerged(checkpoints, reader->version);
    if (!reader->version) {
        reader->finished = true;
    } else if (!unmerged) {
        read_stored_part(store, document_number, reader);
    } else {
        size_t first = reader->next_part++ * CHUNKS_PER_PART;
        size_t end = MIN(first + CHUNKS_PER_PART, unmerged->chunks.count);
        for (size_t i = first; i < end; i++)
            append_chunk(&reader->rope, chunk_hold(unmerged->chunks.items[i]));
        reader->type = unmerged->type;
        reader->finished = end == unmerged->chunks.count;
    }
}

struct frozen_checkpoint {
    struct deferred_steps steps;
    uint64_t document_number;
    struct checkpoint checkpoint; /* whose chunks stay until it is merged */
};

static void store_checkpoint(struct deferred_steps *steps, struct store *store, struct batch *batch)
{
    struct frozen_checkpoint *frozen = CONTAINER_OF(steps, struct frozen_checkpoint, steps);
    const struct checkpoint *checkpoint = &frozen->checkpoint;
    (void)store;
    for (size_t first = 0; !first || first < checkpoint->chunks.count; first += CHUNKS_PER_PART) {
        size_t end = MIN(first + CHUNKS_PER_PART, checkpoint->chunks.count);
        struct record_key storage;
        struct bytes key =
            key_of(&storage, frozen->document_number, checkpoint->version, first / CHUNKS_PER_PART);
        struct buffer *out = batch_begin_put(batch, key);
        pack_array(out, 2 + end - first);
        pack_uint(out, checkpoint->type);
        pack_bool(out, end == checkpoint->chunks.count);
        for (size_t i = first; i < end; i++)
            chunk_pack(out, checkpoint->chunks.items[i]);
        batch_end_put(batch, key);
    }
}

void checkpoints_freeze(struct checkpoints *checkpoints, uint64_t document_number,
                        struct batch *batch)
{
    VECTOR_EACH (checkpoint, checkpoints->unmerged) {
        struct frozen_checkpoint *frozen = NEW(struct frozen_checkpoint);
        *frozen =
            (struct frozen_checkpoint){{.pack = store_checkpoint}, document_number, *checkpoint};
        batch_defer(batch, &frozen->steps);
    }
    checkpoints->frozen_count = checkpoints->unmerged.count;
}

static void drop_unmerged(struct checkpoints *checkpoints, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        VECTOR_EACH (chunk, checkpoints->unmerged.items[i].chunks)
            chunk_release(*chunk);
        VECTOR_FREE(checkpoints->unmerged.items[i].chunks);
    }
    VECTOR_REMOVE(checkpoints->unmerged, 0, count);
    if (!checkpoints->unmerged.count)
        VECTOR_FREE(checkpoints->unmerged);
    checkpoints->frozen_count = 0;
}

void checkpoints_note_merged(struct checkpoints *checkpoints)
{
    drop_unmerged(checkpoints, checkpoints->frozen_count);
}

void checkpoints_free(struct checkpoints *checkpoints)
{
    drop_unmerged(checkpoints, checkpoints->unmerged.count);
}
