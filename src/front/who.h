/* who: what WebSocket and HTTP share of presence: whom a channel is for, and who is in a document.
 */
#pragma once

#include "front/access.h"
#include "front/render.h"
#include "node/presence.h"

/* What stands before its first dot, to which its plain presence belongs. Empty if it has none. */
struct bytes channel_collection(struct bytes channel);

/* Writes `p`, as the slot is shown. */
void render_presence(struct json *json, struct arena *arena, const struct slot *slot);

/* A document's locks, with their rows. All zeros at first. */
struct holdings {
    struct snapshot snapshot;
    VECTOR(size_t) row_counts; /* for each lock */
    VECTOR(uint64_t) row_ids;  /* the first CONFLICT_MAX_ROWS of each lock, one after the other */
};

/* For the look of a read. Replaces what was there. */
void holdings_take(struct holdings *holdings, struct state *state, struct bytes document_key);
void holdings_free(struct holdings *holdings);

/* Writes `v`, `users` and `locks`, when that read is done. */
void render_who(struct json *json, struct node *node, struct bytes document_key,
                const struct holdings *holdings);
