/* cursor: a position in the feed as clients know it, and the collections that they ask for. */
#pragma once

#include "base/json.h"
#include "state/state.h"

#define CURSOR_BYTES 25
#define FEED_MAX_COLLECTIONS 24
#define FEED_NAME_MAX_BYTES 128 /* of a consumer or a webhook */

struct cursor {
    uint64_t epoch, position;
};

struct bytes cursor_text(struct cursor cursor, char storage[CURSOR_BYTES]);

/* Writes the member `cursor`. */
void cursor_write(struct json *json, struct cursor cursor);

void cursor_pack(struct buffer *out, struct cursor cursor); /* two fields */
struct cursor cursor_read(struct fields *fields);

/* Fails if it is from another epoch, or behind retention. */
bool cursor_is_usable(const struct state *state, struct cursor cursor, struct error *error);

/* These numbers travel between nodes. */
enum place_kind {
    PLACE_UNSAID,
    PLACE_NOW,
    PLACE_START,
    PLACE_CURSOR
};

/* Where a client wants to be. */
struct feed_place {
    enum place_kind kind;
    struct cursor cursor;
};

/* `given` may be NULL. */
bool place_parse(const value *given, const char *name, struct feed_place *out, struct error *error);

void place_pack(struct buffer *out, struct feed_place place); /* three fields */
struct feed_place place_read(struct fields *fields);

/* Unsaid means now. The state must be current, since a cursor past its end is refused. */
bool place_resolve(const struct state *state, struct feed_place place, struct cursor *out,
                   struct error *error);

/* A filter is the names of collections, each followed by a zero byte. An empty one takes all. */
bool filter_add(struct buffer *filter, const value *name, struct error *error);

/* From an array, or nothing. The filter lives in `arena`. */
bool filter_parse(struct arena *arena, const value *list, struct bytes *out, struct error *error);

bool filter_takes(struct bytes filter, struct bytes collection);
