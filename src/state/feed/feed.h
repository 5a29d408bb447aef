/* feed: all edits and messages, in the order that they committed. */
#pragma once

#include "state/decide.h"

#define MESSAGE_TOPIC_MAX_BYTES 256

void feed_open(struct state *state);

void feed_close(struct state *state);

/* Comes after the documents are frozen, and before the ledger is. */
void feed_freeze(struct state *state, struct batch *batch);

void feed_note_merged(struct state *state);

/* For apply, once the edit is in the document. */
void feed_note_edit(struct state *state, const struct document *document, const struct edit *edit);

/* The leader calls this a few times a second. A `kept_ms` of 0 keeps everything. */
void feed_sweep(struct state *state, uint64_t wall_clock_ms, uint64_t kept_ms,
                struct effects *effects);

/* Publishes a transaction's message, which is one packed value. */
void effect_message(struct effects *effects, struct bytes user, struct bytes collection,
                    struct bytes topic, struct bytes message);
