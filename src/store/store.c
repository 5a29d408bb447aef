#include "store/store.h"

#include "base/seal.h"

#define NAMED_KEY_BYTES 32

/* A step in a batch: action, key size, value size, key, value. */
#define KEY_SIZE_BYTES 2
#define VALUE_SIZE_BYTES 4
#define STEP_HEADER_BYTES (1 + KEY_SIZE_BYTES + VALUE_SIZE_BYTES)

void record_describe_damage(struct buffer *out, struct bytes key, const char *problem)
{
    buffer_add(out, BYTES("the store's record "));
    for (size_t i = 0; i < MIN(key.size, NAMED_KEY_BYTES); i++)
        buffer_printf(out, "%02x", (uint8_t)key.data[i]);
    buffer_printf(out, " %s", problem);
}

void store_report_damage(struct bytes key, const char *problem)
{
    struct buffer message = {0};
    record_describe_damage(&message, key, problem);
    fatal("%s", buffer_string(&message));
}

void batch_defer(struct batch *batch, struct deferred_steps *steps)
{
    steps->place = batch->steps.size;
    VECTOR_PUSH(batch->deferred, steps);
}

void batch_free(struct batch *batch)
{
    VECTOR_EACH (steps, batch->deferred) {
        if ((*steps)->release)
            (*steps)->release(*steps);
        free(*steps);
    }
    VECTOR_FREE(batch->deferred);
    buffer_free(&batch->steps);
}

static void pack_deferred(struct store *store, struct batch *batch)
{
    struct batch whole = {0};
    struct bytes others = buffer_bytes(&batch->steps);
    size_t copied = 0;
    VECTOR_EACH (steps, batch->deferred) {
        buffer_add(&whole.steps, bytes_from((struct bytes){others.data, (*steps)->place}, copied));
        copied = (*steps)->place;
        (*steps)->pack(*steps, store, &whole);
    }
    buffer_add(&whole.steps, bytes_from(others, copied));
    batch_free(batch);
    *batch = whole;
}

bool store_write(struct store *store, struct batch *batch)
{
    if (batch->deferred.count)
        pack_deferred(store, batch);
    return store->write(store, batch);
}

void store_write_or_stop(struct store *store, struct batch *batch)
{
    if (!store_write(store, batch))
        fatal("cannot write the store: the disk is full");
}

struct search {
    struct bytes prefix;
    record_visitor *visit;
    void *context;
};

const char *record_unseal(struct record *record)
{
    enum seal_status status = seal_open(&record->value, checksum(record->key, 0));
    return status == SEAL_INTACT ? NULL : seal_problem(status);
}

static bool visit_unsealed(void *context, struct record record)
{
    struct search *search = context;
    /* Before the prefix is compared, or a damaged key would read as a missing record. */
    const char *problem = record_unseal(&record);
    if (problem)
        store_report_damage(record.key, problem);
    return bytes_start_with(record.key, search->prefix) && search->visit(search->context, record);
}

void store_scan(struct store *store, struct bytes prefix, record_visitor *visit, void *context)
{
    store_scan_from(store, prefix, prefix, visit, context);
}

void store_scan_from(struct store *store, struct bytes prefix, struct bytes from,
                     record_visitor *visit, void *context)
{
    store->scan(store, from, visit_unsealed, &(struct search){prefix, visit, context});
}

struct copy {
    struct arena *arena;
    struct record *out;
};

static bool copy_record(void *context, struct record record)
{
    struct copy *copy = context;
    copy->out->key = arena_clone(copy->arena, record.key);
    copy->out->value = arena_clone(copy->arena, record.value);
    return false;
}

bool store_floor(struct store *store, struct bytes key, size_t prefix_size, struct arena *arena,
                 struct record *out)
{
    *out = (struct record){0};
    struct search search = {{key.data, prefix_size}, copy_record, &(struct copy){arena, out}};
    store->floor(store, key, visit_unsealed, &search);
    return out->key.size > 0;
}

struct peek {
    struct bytes prefix;
    char *key;
    size_t key_size, size;
};

static bool note_size(void *context, struct record record)
{
    struct peek *peek = context;
    if (record.key.size == peek->key_size && bytes_start_with(record.key, peek->prefix)) {
        bytes_place(&peek->key, record.key);
        peek->size = record.value.size;
    }
    return false;
}

size_t store_peek_floor(struct store *store, struct bytes key, size_t prefix_size, char *found_key)
{
    struct peek peek = {{key.data, prefix_size}, found_key, key.size, 0};
    store->floor(store, key, note_size, &peek);
    return peek.size;
}

bool store_visit_in_view(struct store *store, struct store_view *view, struct bytes key,
                         record_visitor *visit, void *context)
{
    return store->scan_view(view, key, visit_unsealed, &(struct search){key, visit, context});
}

void batch_add_step(struct batch *batch, struct batch_step step)
{
    char *header = buffer_extend(&batch->steps, STEP_HEADER_BYTES);
    header[0] = (char)step.action;
    bytes_put_number(header + 1, KEY_SIZE_BYTES, step.record.key.size);
    bytes_put_number(header + 1 + KEY_SIZE_BYTES, VALUE_SIZE_BYTES, step.record.value.size);
    buffer_add(&batch->steps, step.record.key);
    buffer_add(&batch->steps, step.record.value);
}

struct buffer *batch_begin_put(struct batch *batch, struct bytes key)
{
    batch_add_step(batch, (struct batch_step){BATCH_PUT, {key, NO_BYTES}});
    batch->open_value = batch->steps.size;
    buffer_extend(&batch->steps, SEAL_BYTES);
    return &batch->steps;
}

void batch_end_put(struct batch *batch, struct bytes key)
{
    char *sealed = batch->steps.data + batch->open_value;
    size_t size = batch->steps.size - batch->open_value;
    ASSERT(size <= UINT32_MAX);
    bytes_put_number(sealed - key.size - VALUE_SIZE_BYTES, VALUE_SIZE_BYTES, size);
    seal_close(sealed, size, checksum(key, 0));
}

void batch_delete(struct batch *batch, struct bytes key)
{
    batch_add_step(batch, (struct batch_step){BATCH_DELETE, {key, NO_BYTES}});
}

void batch_delete_prefix(struct batch *batch, struct bytes prefix)
{
    batch_add_step(batch, (struct batch_step){BATCH_DELETE_PREFIX, {prefix, NO_BYTES}});
}

void batch_delete_range(struct batch *batch, struct bytes from, struct bytes until)
{
    batch_add_step(batch, (struct batch_step){BATCH_DELETE_RANGE, {from, until}});
}

bool batch_step_deletes(const struct batch_step *step, struct bytes key)
{
    if (step->action == BATCH_DELETE_RANGE)
        return bytes_compare(key, step->record.value) < 0;
    return (step->action == BATCH_DELETE ? bytes_equal : bytes_start_with)(key, step->record.key);
}

bool batch_next_step(struct bytes *steps, struct batch_step *out)
{
    if (steps->size < STEP_HEADER_BYTES)
        return false;
    const char *header = steps->data;
    size_t key_size = bytes_get_number(header + 1, KEY_SIZE_BYTES);
    size_t value_size = bytes_get_number(header + 1 + KEY_SIZE_BYTES, VALUE_SIZE_BYTES);
    if (STEP_HEADER_BYTES + key_size + value_size > steps->size)
        return false;
    const char *key = header + STEP_HEADER_BYTES;
    *out = (struct batch_step){(enum batch_action)header[0],
                               {{key, key_size}, {key + key_size, value_size}}};
    *steps = bytes_from(*steps, STEP_HEADER_BYTES + key_size + value_size);
    return true;
}
