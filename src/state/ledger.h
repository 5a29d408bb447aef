/* ledger: small records in the order of their keys, such as indexes, members and receipts.
 *
 * Only those that have changed since the last merge are in memory. Each value is a packed array. */
#pragma once

#include "base/value.h"
#include "store/store.h"

struct ledger;

struct ledger *ledger_open(struct store *store);
void ledger_close(struct ledger *ledger);

/* The fields last until the next get. `out` may be NULL. */
bool ledger_get(struct ledger *ledger, struct bytes key, struct fields *out);

/* An empty value deletes the record. */
void ledger_set(struct ledger *ledger, struct bytes key, struct bytes packed);

/* The memory that merging its changes takes, summed since it was opened. Undoing one lowers it. */
uint64_t ledger_weight_bytes(const struct ledger *ledger);

struct ledger_entry {
    struct bytes key;
    struct fields fields;
};

struct ledger_page {
    struct ledger_entry *items;
    size_t count;
};

/* Copies to `arena` at most `limit` records whose keys start with `prefix` and are not before
 * `from`. */
struct ledger_page ledger_list(struct ledger *ledger, struct arena *arena, struct bytes prefix,
                               struct bytes from, size_t limit);

void ledger_freeze(struct ledger *ledger, struct batch *batch);
void ledger_note_merged(struct ledger *ledger);
