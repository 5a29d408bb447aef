#include "state/meta.h"

#include <inttypes.h>

#include "base/pack.h"
#include "state/keys.h"

/* Counters start at the epoch times their share of each second, so that a later epoch starts
 * above all that an earlier one gave out. Fences stay below 2^53 until the year 2106. */
#define SERIALS_PER_SECOND (1ULL << 21)
#define ROW_IDS_PER_SECOND (1ULL << 31)

/* Not 1, or libraft would look in the log for the entry that a new member lacks. */
#define FOUNDING_INDEX 2

void meta_found_cluster(struct store *store, uint64_t epoch, struct bytes members,
                        struct bytes token_key)
{
    struct meta meta = {.cluster_version = CLUSTER_VERSION,
                        .epoch = epoch,
                        .index = FOUNDING_INDEX,
                        .term = 1,
                        .members_index = FOUNDING_INDEX,
                        .members = members,
                        .token_key = token_key,
                        .next_serial = epoch * SERIALS_PER_SECOND,
                        .next_row_id = epoch * ROW_IDS_PER_SECOND,
                        .next_document_number = 1};
    struct batch batch = {0};
    meta_store(&meta, &batch);
    store->write(store, &batch);
    buffer_free(&batch.steps);
}

#define NUMBERS_OF(meta)                                                                           \
    {                                                                                              \
        &(meta)->cluster_version, &(meta)->epoch, &(meta)->index, &(meta)->term,                   \
            &(meta)->members_index, &(meta)->clock_ms, &(meta)->next_serial, &(meta)->next_row_id, \
            &(meta)->next_document_number                                                          \
    }

void meta_load(struct meta *meta, struct store *store)
{
    struct arena arena;
    struct record_key storage;
    struct record record;
    struct bytes key = record_key_named(&storage, RECORD_META, NO_BYTES);
    arena_init(&arena);
    if (!store_get(store, key, &arena, &record))
        fatal("the store is empty: it belongs to no cluster");

    struct fields fields = fields_unpack(&arena, record.value);
    uint64_t *numbers[] = NUMBERS_OF(meta);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *numbers[i] = fields_uint(&fields);
    meta->members = bytes_clone(fields_bytes(&fields));
    meta->token_key = bytes_clone(fields_bytes(&fields));
    arena_free(&arena);

    if (meta->cluster_version > CLUSTER_VERSION)
        fatal("the store has cluster version %" PRIu64 ", and this program supports only %d",
              meta->cluster_version, CLUSTER_VERSION);
    if (fields.failed)
        store_report_damage(key, "is malformed");
}

void meta_store(const struct meta *meta, struct batch *batch)
{
    struct record_key storage;
    struct bytes key = record_key_named(&storage, RECORD_META, NO_BYTES);
    struct buffer *out = batch_begin_put(batch, key);
    const uint64_t *numbers[] = NUMBERS_OF(meta);
    pack_array(out, COUNT_OF(numbers) + 2);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        pack_uint(out, *numbers[i]);
    pack_binary(out, meta->members);
    pack_binary(out, meta->token_key);
    batch_end_put(batch, key);
}

void meta_free(struct meta *meta)
{
    bytes_free(meta->members);
    bytes_free(meta->token_key);
}
