/* counters: named 64-bit numbers, each a record of the ledger. */
#pragma once

#include "state/decide.h"
#include "state/keys.h"

#define COUNTER_NAME_MAX_BYTES DOCUMENT_ID_MAX_BYTES
#define COUNTERS_MAX 1000000

/* 0 for one that was never used. */
int64_t counter_get(struct state *state, struct bytes name);

/* How many there are. */
uint64_t counters_count(struct state *state);

/* Refuses if the disks are full, or the counter would be one too many. */
bool decision_check_room_for_counter(struct decision *decision, struct bytes name);

/* Refuses if a counter at `number` has no room for `amount`. */
bool decision_check_sum(struct decision *decision, int64_t number, int64_t amount);

void effect_counter(struct effects *effects, struct bytes name, int64_t number);

/* These numbers travel between nodes. */
enum count_deed {
    COUNT_ADD,
    COUNT_SET,
    COUNT_DELETE
};

/* The `text` of REQUEST_COUNT. */
struct bytes count_pack(struct arena *arena, struct bytes name, enum count_deed deed,
                        int64_t amount);

/* Its result's body holds the counter's values before and after. */
struct counted {
    int64_t before, after;
};

struct counted counted_unpack(struct arena *arena, struct bytes body);

/* The entries' keys are the names, and their one field is the value. */
struct ledger_page counters_list(struct state *state, struct arena *arena, struct bytes after,
                                 size_t limit);

/* For a restore, outside the log. Raises each, at most to the highest value. */
void counters_jump(struct state *state, int64_t distance);
