#include "state/ledger.h"

#include <bsd/sys/tree.h>

/* Keys are mostly scattered, so a record takes a page of its own while it is merged. */
#define PAGE_BYTES (4 * KIB)

struct ledger_change {
    RB_ENTRY(ledger_change) links;
    struct record record; /* follows in the same allocation */
    uint64_t ordinal;     /* among the changes to its kind of record */
    bool is_frozen, hides_frozen, takes_page;
};

struct ledger {
    struct store *store;
    RB_HEAD(changes, ledger_change) changes;
    struct arena arena; /* of the last get */
    uint64_t weight_bytes;
    uint64_t last_ordinals[32]; /* by kind, which is a capital letter */
};

static int compare(const struct ledger_change *a, const struct ledger_change *b)
{
    return bytes_compare(a->record.key, b->record.key);
}

RB_GENERATE_INTERNAL(changes, ledger_change, links, compare, __attribute__((unused)) static)

struct ledger *ledger_open(struct store *store)
{
    struct ledger *ledger = NEW(struct ledger);
    ledger->store = store;
    arena_init(&ledger->arena);
    return ledger;
}

static void drop(struct ledger *ledger, struct ledger_change *change)
{
    RB_REMOVE(changes, &ledger->changes, change);
    free(change);
}

static void drop_changes(struct ledger *ledger, bool only_frozen)
{
    struct ledger_change *change, *next;
    RB_FOREACH_SAFE (change, changes, &ledger->changes, next)
        if (change->is_frozen || !only_frozen)
            drop(ledger, change);
}

void ledger_close(struct ledger *ledger)
{
    drop_changes(ledger, false);
    arena_free(&ledger->arena);
    free(ledger);
}

static struct fields fields_of_record(struct arena *arena, struct record record)
{
    struct fields fields = fields_unpack(arena, record.value);
    if (fields.failed)
        store_report_damage(record.key, "is malformed");
    return fields;
}

bool ledger_get(struct ledger *ledger, struct bytes key, struct fields *out)
{
    const struct ledger_change *change =
        RB_FIND(changes, &ledger->changes, &(struct ledger_change){.record.key = key});
    struct record record = {key, NO_BYTES};
    arena_clear(&ledger->arena);
    if (change)
        record.value = arena_clone(&ledger->arena, change->record.value);
    else
        store_get(ledger->store, key, &ledger->arena, &record);
    if (record.value.size && out)
        *out = fields_of_record(&ledger->arena, record);
    return record.value.size;
}

static bool note_found(void *context, struct record record)
{
    struct record *wanted = context;
    wanted->value.size = bytes_equal(record.key, wanted->key);
    return false;
}

static bool is_stored(struct ledger *ledger, struct bytes key)
{
    struct record wanted = {key, NO_BYTES};
    store_scan(ledger->store, key, note_found, &wanted);
    return wanted.value.size;
}

/* A run of rising keys shares its pages. */
static void weigh(struct ledger *ledger, struct ledger_change *change)
{
    char kind = change->record.key.data[0];
    const struct ledger_change *before = RB_PREV(changes, NULL, change);
    change->ordinal = ++ledger->last_ordinals[(uint8_t)kind % COUNT_OF(ledger->last_ordinals)];
    change->takes_page =
        !before || before->record.key.data[0] != kind || before->ordinal + 1 != change->ordinal;
    ledger->weight_bytes += change->takes_page * PAGE_BYTES;
}

void ledger_set(struct ledger *ledger, struct bytes key, struct bytes packed)
{
    ASSERT(key.size && key.size <= STORE_KEY_MAX_BYTES);
    struct ledger_change *change = allocate(sizeof *change + key.size + packed.size);
    char *place = (char *)(change + 1);
    *change = (struct ledger_change){.record.key = bytes_place(&place, key)};
    change->record.value = bytes_place(&place, packed);

    struct ledger_change *old = RB_INSERT(changes, &ledger->changes, change);
    if (old) {
        change->hides_frozen = old->is_frozen || old->hides_frozen;
        ledger->weight_bytes -= (old->takes_page && !old->is_frozen) * PAGE_BYTES;
        drop(ledger, old);
        /* Such as a lock's, that came and went between two merges. */
        if (!packed.size && !change->hides_frozen && !is_stored(ledger, change->record.key)) {
            free(change);
            return;
        }
        RB_INSERT(changes, &ledger->changes, change);
    }
    weigh(ledger, change);
}

uint64_t ledger_weight_bytes(const struct ledger *ledger)
{
    return ledger->weight_bytes;
}

struct listing {
    struct arena *arena;
    struct ledger_page page;
    size_t limit;
    struct ledger_change *next; /* the first that has not been merged in */
};

static void add(struct listing *listing, struct record record)
{
    if (!record.value.size || listing->page.count == listing->limit)
        return;
    record.key = arena_clone(listing->arena, record.key);
    record.value = arena_clone(listing->arena, record.value);
    listing->page.items[listing->page.count++] =
        (struct ledger_entry){record.key, fields_of_record(listing->arena, record)};
}

static void add_next_change(struct listing *listing)
{
    add(listing, listing->next->record);
    listing->next = RB_NEXT(changes, NULL, listing->next);
}

static bool add_stored(void *context, struct record record)
{
    struct listing *listing = context;
    int order = 1;
    while (order && listing->next && listing->page.count < listing->limit &&
           (order = bytes_compare(listing->next->record.key, record.key)) <= 0)
        add_next_change(listing);
    if (order)
        add(listing, record);
    return listing->page.count < listing->limit;
}

struct ledger_page ledger_list(struct ledger *ledger, struct arena *arena, struct bytes prefix,
                               struct bytes from, size_t limit)
{
    if (bytes_compare(from, prefix) < 0)
        from = prefix;
    struct listing listing = {
        arena,
        {arena_allocate(arena, limit * sizeof(struct ledger_entry)), 0},
        limit,
        RB_NFIND(changes, &ledger->changes, &(struct ledger_change){.record.key = from})};
    store_scan_from(ledger->store, prefix, from, add_stored, &listing);
    while (listing.next && listing.page.count < limit &&
           bytes_start_with(listing.next->record.key, prefix))
        add_next_change(&listing);
    return listing.page;
}

void ledger_freeze(struct ledger *ledger, struct batch *batch)
{
    struct ledger_change *change;
    RB_FOREACH (change, changes, &ledger->changes) {
        struct record record = change->record;
        change->is_frozen = true;
        if (record.value.size) {
            buffer_add(batch_begin_put(batch, record.key), record.value);
            batch_end_put(batch, record.key);
        } else {
            batch_delete(batch, record.key);
        }
    }
}

void ledger_note_merged(struct ledger *ledger)
{
    drop_changes(ledger, true);
}
