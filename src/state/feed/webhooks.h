/* webhooks: where the feed is posted to, and how far each has got.
 *
 * The bounds of a call are logged before it is made. So whichever leader repeats it sends the same
 * events under the same id, and one that has been deposed cannot begin another. */
#pragma once

#include "state/feed/cursor.h"

#define WEBHOOKS_MAX 64
#define WEBHOOK_MAX_LIMIT 5000
#define WEBHOOK_URL_MAX_BYTES 2048
#define WEBHOOK_PROBLEM_MAX_BYTES 300
#define NO_WEBHOOK_REFUSAL "there is no such webhook"

struct webhook_progress {
    uint64_t revision;    /* the log index of the webhook's last change, of any kind */
    struct cursor cursor; /* what has been acknowledged */
    uint64_t call_end;    /* the position that the next call reaches, if it is past the cursor */
    uint64_t failures;
    struct bytes problem;
};

struct webhook {
    struct bytes name, url, filter;
    uint64_t limit;      /* events in one call */
    uint64_t generation; /* part of each call's id */
    struct webhook_progress progress;

    /* Not stored. An expired one has the reason as its problem. */
    uint64_t behind;
    bool is_expired;
};

/* What these give lives in `arena`. */
bool webhook_find(const struct state *state, struct arena *arena, struct bytes name,
                  struct webhook *out);

struct webhooks {
    struct webhook *items;
    size_t count;
};

struct webhooks webhooks_list(const struct state *state, struct arena *arena);

/* The `text` of a REQUEST_WEBHOOK, whose `name` is the webhook's. Front ends see to it that only
 * admins ask. */
void webhook_pack_put(struct buffer *out, const struct webhook *webhook, struct feed_place after);
struct webhook webhook_of_result(struct arena *arena, struct bytes name, struct bytes body);
void webhook_pack_delete(struct buffer *out);

/* Refused unless the webhook is still at `progress->revision`. The result's number is the next. */
void webhook_pack_progress(struct buffer *out, const struct webhook_progress *progress);
