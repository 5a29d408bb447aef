#include "state/text_load.h"

#include "base/pack.h"
#include "state/keys.h"

/* Each takes about a millisecond. */
#define CHUNKS_READ_PER_SLICE 256
#define CHUNKS_LINKED_PER_SLICE 2048

struct stored_chunk {
    uint64_t id, next_id;
    struct chunk *chunk; /* NULL once the tree has it */
};

struct text_load {
    uint64_t document_number;
    struct arena arena;
    VECTOR(struct stored_chunk) chunks; /* by id */
    bool has_read_all;

    struct chunk_tree tree;
    struct chunk_node *last;
    uint64_t next_id;
    size_t linked_count;
};

struct text_load *text_load_new(uint64_t document_number, uint64_t first_chunk_id)
{
    struct text_load *load = NEW(struct text_load);
    load->document_number = document_number;
    load->next_id = first_chunk_id;
    load->has_read_all = !first_chunk_id;
    arena_init(&load->arena);
    return load;
}

static bool collect(void *context, struct record record)
{
    struct text_load *load = context;
    struct fields fields = fields_unpack(&load->arena, record.value);
    struct stored_chunk stored = {.id = record_key_last_number(record.key)};
    stored.next_id = fields_uint(&fields);
    stored.chunk = chunk_unpack(&load->arena, fields_value(&fields));
    if (fields.failed || !stored.chunk)
        store_report_damage(record.key, "is malformed");
    VECTOR_PUSH(load->chunks, stored);
    arena_clear(&load->arena);
    return load->has_read_all = load->chunks.count % CHUNKS_READ_PER_SLICE;
}

static void read_slice(struct text_load *load, struct store *store)
{
    struct record_key prefix, from;
    uint64_t first_id = load->chunks.count ? VECTOR_LAST(load->chunks).id + 1 : 0;
    load->has_read_all = true;
    store_scan_from(store, record_key_numbered(&prefix, RECORD_CHUNK, load->document_number),
                    record_key_pair(&from, RECORD_CHUNK, load->document_number, first_id), collect,
                    load);
}

static int compare_to_id(const void *id, const void *stored)
{
    uint64_t wanted = *(const uint64_t *)id, found = ((const struct stored_chunk *)stored)->id;
    return (wanted > found) - (wanted < found);
}

static void link_next(struct text_load *load)
{
    struct record_key key;
    struct stored_chunk *stored = NULL;
    if (load->chunks.count)
        stored = bsearch(&load->next_id, load->chunks.items, load->chunks.count, sizeof *stored,
                         compare_to_id);
    if (!stored || !stored->chunk)
        store_report_damage(
            record_key_pair(&key, RECORD_CHUNK, load->document_number, load->next_id),
            "is missing");
    load->last = chunk_tree_insert(&load->tree, load->last, stored->chunk, stored->id);
    stored->chunk = NULL;
    load->next_id = stored->next_id;
    load->linked_count++;
}

static bool has_linked_all(const struct text_load *load)
{
    return !load->next_id && load->linked_count == load->chunks.count;
}

bool text_load_go_on(struct text_load *load, struct store *store)
{
    if (!load->has_read_all) {
        read_slice(load, store);
        return false;
    }
    for (size_t i = 0; i < CHUNKS_LINKED_PER_SLICE && !has_linked_all(load); i++)
        link_next(load);
    chunk_tree_forget_changes(&load->tree);
    return has_linked_all(load);
}

static void free_load(struct text_load *load)
{
    VECTOR_FREE(load->chunks);
    arena_free(&load->arena);
    free(load);
}

struct chunk_tree text_load_finish(struct text_load *load, struct store *store)
{
    while (!text_load_go_on(load, store))
        continue;
    struct chunk_tree tree = load->tree;
    free_load(load);
    return tree;
}

void text_load_cancel(struct text_load *load)
{
    VECTOR_EACH (stored, load->chunks)
        if (stored->chunk)
            chunk_release(stored->chunk);
    chunk_tree_free(&load->tree);
    free_load(load);
}
