/* overlay: the ledger's Redis records as one request has changed them, and what that has cost.
 *
 * The ledger itself is not touched, so a request that passes a limit is undone by dropping this.
 * From then on nothing is found and nothing is kept, which ends every loop early. */
#pragma once

#include <bsd/sys/tree.h>

#include "state/effects.h"
#include "state/keys.h"

#define CELL_NUMBERS 6

/* The one shape of all these records. All zeros is one that does not exist. */
struct cell {
    bool exists;
    struct bytes text;
    uint64_t numbers[CELL_NUMBERS];
};

struct cell cell_read(struct fields fields);
void cell_pack(struct buffer *out, const struct cell *cell);

struct overlay_entry {
    RB_ENTRY(overlay_entry) links;
    struct bytes key;
    struct cell stored, current;
};

struct overlay {
    struct ledger *ledger;
    struct arena *arena; /* of all that it returns */
    RB_HEAD(overlay_entries, overlay_entry) entries;
    size_t max_steps, steps, read_bytes, written_bytes;
    const char *excess; /* the limit that was passed, or NULL */
};

/* The first reason counts. It must outlive the overlay. */
void overlay_give_up(struct overlay *overlay, const char *excess);

/* Counts a step. False once a limit has been passed. */
bool overlay_spend(struct overlay *overlay, size_t written_bytes);

struct cell overlay_get(struct overlay *overlay, struct bytes key);

/* Copies both, and returns what was there. */
struct cell overlay_put(struct overlay *overlay, struct bytes key, struct cell cell);

/* The first entry after `entry`, or after none, that differs from the ledger's. Or NULL. */
struct overlay_entry *overlay_next_change(struct overlay *overlay, struct overlay_entry *entry);

/* Visits records in order. Those that it has passed may be changed meanwhile. */
struct walk {
    struct bytes key;
    struct cell cell;

    struct overlay *overlay;
    struct bytes prefix;
    struct record_key from;
    struct ledger_page page;
    size_t page_limit;
    bool is_last_page;
};

/* Over the keys that are not before `from`, and share its first `prefix_size` bytes. */
void walk_begin(struct walk *walk, struct overlay *overlay, struct bytes from, size_t prefix_size);
bool walk_next(struct walk *walk);
