/* readers: what the files behind reader.h share. */
#pragma once

#include "front/feed/reader.h"

static inline struct node *node_of(const struct feed_reader *reader)
{
    return reader->front->options.node;
}

/* readers.c */
void reader_enlist(struct feed_reader *reader, const struct feed_query *query);
void reader_set_stage(struct feed_reader *reader, enum reader_stage stage);
void reader_park_if_at_end(struct feed_reader *reader);
void reader_fail(struct feed_reader *reader, const struct error *error);

/* How far the feed is known to have committed. */
uint64_t reader_known_end(const struct feed_reader *reader);

/* NULL if nobody would use what it encodes next. */
struct shared_events *reader_shared_events(const struct feed_reader *reader);

/* reader.c */
void reader_run_from(struct feed_reader *reader, struct cursor start);
bool reader_must_wait(struct feed_reader *reader);
bool reader_check_token(struct feed_reader *reader, const struct state *state, struct error *error);
