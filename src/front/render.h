/* render: snapshots, locks and refusals as clients get them, whichever front end they use.
 *
 * A snapshot is written in pieces, so that a large one takes neither its size in memory again nor
 * a long turn of the loop. What cannot be cut into pieces, such as a huge embed, is a chore. */
#pragma once

#include "base/json.h"
#include "base/text.h"
#include "state/snapshot.h"

/* All zeros before the first piece of a snapshot, but for `client`, which freeing leaves alone. */
struct rendering {
    struct client *client; /* whose stream stalls during a chore; NULL to do all on the loop */
    struct heavy_part *heavy;
    bool started;
    size_t next_chunk;
    struct content_writer content;
    struct utf8_writer utf8;
};

void rendering_free(struct rendering *rendering);

/* Writes the next piece, and returns true if there are more. Then let the stream have its turn,
 * since the piece may be empty. */
typedef bool renderer(struct rendering *rendering, const struct snapshot *snapshot,
                      struct json *json);

renderer render_snapshot;         /* {v, type, data} */
renderer render_snapshot_members; /* the same, into an object that is open */
renderer render_text;             /* UTF-8, not JSON */

/* These write members of an object that the caller has opened. */
void render_lock(struct json *json, const struct lock_view *lock);
void render_lock_extent(struct json *json, const struct lock_view *lock);
void render_range(struct json *json, struct range range);
void render_mode(struct json *json, bool is_strict);
void render_conflict(struct json *json, enum error_code code, const struct lock_conflict *conflict);
void render_refused(struct json *json, const struct lock_conflict *conflict); /* with its code */
void render_edit_body(struct json *json, const struct edit *edit); /* op, create or del */
void render_source(struct json *json, const struct authorship *author);
