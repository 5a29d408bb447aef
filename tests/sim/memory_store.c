#include "sim/memory_store.h"

#include <utlist.h>

#include "base/shared.h"

/* The key, then the value. Views share them. */
struct stored {
    struct shared *contents;
    size_t key_size;
};

struct records {
    struct stored *items;
    size_t count, capacity;
    size_t size_bytes;
};

struct memory_store {
    struct store store;
    struct records records;
    struct store_view *views;
    struct storage_watcher *watcher;
    bool is_full;
};

struct store_view {
    struct memory_store *owner;
    struct records records;
    bool given_up;
    struct store_view *prev, *next;
};

static struct memory_store *self_of(struct store *store)
{
    return CONTAINER_OF(store, struct memory_store, store);
}

static struct record record_at(const struct records *records, size_t place)
{
    const struct stored *stored = &records->items[place];
    struct bytes contents = buffer_bytes(&stored->contents->buffer);
    return (struct record){{contents.data, stored->key_size},
                           bytes_from(contents, stored->key_size)};
}

static void free_records(struct records *records)
{
    VECTOR_EACH (stored, *records)
        shared_release(stored->contents);
    VECTOR_FREE(*records);
}

static void copy_records(struct records *to, const struct records *from)
{
    free_records(to);
    VECTOR_EACH (stored, *from)
        VECTOR_PUSH(*to, (struct stored){shared_hold(stored->contents), stored->key_size});
    to->size_bytes = from->size_bytes;
}

static size_t count_below(const struct records *records, struct bytes key)
{
    size_t low = 0, high = records->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (bytes_compare(record_at(records, middle).key, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool holds_at(const struct records *records, size_t place, struct bytes key)
{
    return place < records->count && bytes_equal(record_at(records, place).key, key);
}

static void visit_from(const struct records *records, struct bytes from, record_visitor *visit,
                       void *context)
{
    size_t place = count_below(records, from);
    while (place < records->count && visit(context, record_at(records, place)))
        place++;
}

static void scan(struct store *store, struct bytes from, record_visitor *visit, void *context)
{
    visit_from(&self_of(store)->records, from, visit, context);
}

static void find_floor(struct store *store, struct bytes key, record_visitor *visit, void *context)
{
    const struct records *records = &self_of(store)->records;
    size_t place = count_below(records, key);
    place += holds_at(records, place, key);
    if (place)
        visit(context, record_at(records, place - 1));
}

static void remove_at(struct records *records, size_t place)
{
    records->size_bytes -= records->items[place].contents->buffer.size;
    shared_release(records->items[place].contents);
    VECTOR_REMOVE(*records, place, 1);
}

static void insert_at(struct records *records, size_t place, struct record record)
{
    struct stored stored = {shared_new(), record.key.size};
    buffer_add(&stored.contents->buffer, record.key);
    buffer_add(&stored.contents->buffer, record.value);
    VECTOR_PUSH(*records, stored);
    memmove(records->items + place + 1, records->items + place,
            (records->count - 1 - place) * sizeof stored);
    records->items[place] = stored;
    records->size_bytes += stored.contents->buffer.size;
}

static void take_step(struct records *records, struct batch_step step)
{
    size_t place = count_below(records, step.record.key);
    ASSERT(step.action != BATCH_APPEND || place == records->count);
    if (step.action == BATCH_PUT || step.action == BATCH_APPEND) {
        if (holds_at(records, place, step.record.key))
            remove_at(records, place);
        insert_at(records, place, step.record);
        return;
    }
    while (place < records->count && batch_step_deletes(&step, record_at(records, place).key))
        remove_at(records, place);
}

static void take_steps(struct records *records, struct bytes steps)
{
    for (struct batch_step step; batch_next_step(&steps, &step);)
        take_step(records, step);
}

static bool write_batch(struct store *store, const struct batch *batch)
{
    struct memory_store *self = self_of(store);
    if (self->is_full)
        return false;
    STORAGE_STEP(self->watcher, STEP_MERGE,
                 take_steps(&self->records, buffer_bytes(&batch->steps)));
    return true;
}

static uint64_t measure(struct store *store)
{
    return self_of(store)->records.size_bytes;
}

static struct store_view *open_view(struct store *store)
{
    struct store_view *view = NEW(struct store_view);
    view->owner = self_of(store);
    copy_records(&view->records, &view->owner->records);
    DL_APPEND(view->owner->views, view);
    return view;
}

static bool scan_view(struct store_view *view, struct bytes from, record_visitor *visit,
                      void *context)
{
    if (!view->given_up)
        visit_from(&view->records, from, visit, context);
    return !view->given_up;
}

static void close_view(struct store_view *view)
{
    DL_DELETE(view->owner->views, view);
    free_records(&view->records);
    free(view);
}

static struct store *open_successor(struct store *store)
{
    struct store *successor = memory_store_open();
    memory_store_set_full(successor, self_of(store)->is_full);
    return successor;
}

static void close_successor(struct store *store, struct store *successor, bool takes_over)
{
    if (takes_over)
        STORAGE_STEP(self_of(store)->watcher, STEP_SWAP_STORE, memory_store_copy(store, successor));
    memory_store_close(successor);
}

struct store *memory_store_open(void)
{
    struct memory_store *self = NEW(struct memory_store);
    self->store = (struct store){.scan = scan,
                                 .floor = find_floor,
                                 .write = write_batch,
                                 .size_bytes = measure,
                                 .open_view = open_view,
                                 .scan_view = scan_view,
                                 .close_view = close_view,
                                 .open_successor = open_successor,
                                 .close_successor = close_successor};
    return &self->store;
}

void memory_store_close(struct store *store)
{
    ASSERT(!self_of(store)->views);
    free_records(&self_of(store)->records);
    free(self_of(store));
}

void memory_store_watch(struct store *store, struct storage_watcher *watcher)
{
    self_of(store)->watcher = watcher;
}

void memory_store_set_full(struct store *store, bool is_full)
{
    self_of(store)->is_full = is_full;
}

bool memory_stores_equal(struct store *a, struct store *b)
{
    const struct records *ours = &self_of(a)->records, *theirs = &self_of(b)->records;
    bool equal = ours->count == theirs->count;
    for (size_t i = 0; equal && i < ours->count; i++)
        equal = holds_at(theirs, i, record_at(ours, i).key) &&
                bytes_equal(record_at(ours, i).value, record_at(theirs, i).value);
    return equal;
}

void memory_store_copy(struct store *to, struct store *from)
{
    for (struct store_view *view = self_of(to)->views; view; view = view->next)
        view->given_up = true;
    copy_records(&self_of(to)->records, &self_of(from)->records);
}

void memory_store_damage(struct store *store, struct bytes key)
{
    struct records *records = &self_of(store)->records;
    size_t place = count_below(records, key);
    ASSERT(place < records->count);
    struct buffer *contents = &records->items[place].contents->buffer;
    contents->data[contents->size - 1] ^= 1;
}
