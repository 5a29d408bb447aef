#include "state/meta.h"

#include "base/pack.h"
#include "state/keys.h"

/* Counters start at the epoch times their share of each second, so that a later epoch starts
 * above all that an earlier one gave out. Fences stay below 2^53 until the year 2106. */
#define SERIALS_PER_SECOND (1ULL << 21)
#define ROW_IDS_PER_SECOND (1ULL << 31)

void meta_store_blank(struct store *store, struct bytes members)
{
    struct batch batch = {0};
    meta_store(&(struct meta){.members = members, .next_document_number = 1}, &batch);
    store_write_or_stop(store, &batch);
    buffer_free(&batch.steps);
}

uint64_t meta_next_epoch(const struct meta *meta)
{
    return 1 + MAX(meta->next_serial / SERIALS_PER_SECOND, meta->next_row_id / ROW_IDS_PER_SECOND);
}

void meta_begin_epoch(struct meta *meta, uint64_t epoch)
{
    ASSERT(epoch >= meta_next_epoch(meta));
    meta->epoch = epoch;
    meta->next_serial = epoch * SERIALS_PER_SECOND;
    meta->next_row_id = epoch * ROW_IDS_PER_SECOND;
}

#define NUMBERS_OF(meta)                                                                          \
    {                                                                                             \
        &(meta)->epoch, &(meta)->index, &(meta)->term, &(meta)->members_index, &(meta)->clock_ms, \
            &(meta)->next_serial, &(meta)->next_row_id, &(meta)->next_document_number             \
    }

void meta_load(struct meta *meta, struct store *store)
{
    struct arena arena;
    struct record_key storage;
    struct record record;
    struct bytes key = record_key_named(&storage, RECORD_META, NO_BYTES);
    arena_init(&arena);
    if (!store_get(store, key, &arena, &record))
        fatal("the store is empty, so it has been lost or damaged");

    struct fields fields = fields_unpack(&arena, record.value);
    uint64_t *numbers[] = NUMBERS_OF(meta);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *numbers[i] = fields_uint(&fields);
    meta->members = bytes_clone(fields_bytes(&fields));

    arena_free(&arena);

    if (fields.failed)
        store_report_damage(key, "is malformed");
}

void meta_store(const struct meta *meta, struct batch *batch)
{
    struct record_key storage;
    struct bytes key = record_key_named(&storage, RECORD_META, NO_BYTES);
    struct buffer *out = batch_begin_put(batch, key);
    const uint64_t *numbers[] = NUMBERS_OF(meta);
    pack_array(out, COUNT_OF(numbers) + 1);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        pack_uint(out, *numbers[i]);
    pack_binary(out, meta->members);
    batch_end_put(batch, key);
}

void meta_free(struct meta *meta)
{
    bytes_free(meta->members);
}
