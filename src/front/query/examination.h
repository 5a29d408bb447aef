/* examination: one look at one version of a document, which goes on in slices if it is long. */
#pragma once

#include "front/query/match.h"
#include "node/topics.h"

/* A snapshot for a client, and how far the document's subscribers have heard since it was taken. */
struct sample {
    UT_hash_handle hh;
    struct bytes key; /* the topic's */
    struct snapshot snapshot;
    size_t size_bytes;
    uint64_t version, heard_version;
    struct topic *topic;
    struct subscriber subscriber;
};

struct sample *sample_take(struct topics *topics, struct state *state, struct bytes key,
                           bool with_text);
void sample_free(struct sample *sample);

struct examination {
    struct bytes key;
    enum outcome outcome; /* a pause until it is known */
    struct match match;
    struct sample *sample; /* owned, or NULL */

    /* A match that pauses goes on in a rope of its own, which shares the document's chunks. */
    struct snapshot pinned;
    size_t copied_chunks;
    struct chunk_node *last_copied;
    struct rope copy;

    struct examination *prev, *next;
};

struct examination *examination_new(const struct query *query, struct bytes key);

/* Starts over, with the document as it is now. Later edits make no difference to the outcome. */
void examination_begin(struct examination *examination, struct state *state,
                       struct document *document);

/* Does a fraction of a millisecond's work. */
void examination_continue(struct examination *examination);
void examination_free(struct examination *examination);
