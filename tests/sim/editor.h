/* editor: a ShareDB client together with its connection, which does for it what the WebSocket front
 * end does. It subscribes, sends one op at a time, and after losing its node resends on another.
 * Its user is in typist.c. */
#pragma once

#include "sim/calls.h"
#include "sim/draft.h"
#include "sim/witness.h"

struct editor {
    struct sim_actor actor;
    struct witness *witness;
    struct draft draft;
    struct arena scratch;
    char name[SESSION_KEY_BYTES]; /* is its user, its source and the key of its sessions */
    bool has_text;                /* false until a snapshot has come */
    uint64_t next_fence;          /* for the next op that it launches, or 0 */
    uint64_t sequence, fence;     /* of the op in flight */

    struct sim_node *node; /* NULL while it has no connection */
    uint64_t stream;       /* of that connection */
    uint64_t connection;   /* counts up, so that answers on an earlier one are ignored */
    struct topic *topic;
    struct subscriber subscriber;
    bool is_subscribed, is_hung_up;
    uint64_t next_news_version;
    VECTOR(struct edit *) inbox; /* on their way from the node */
    bool is_refused;             /* and so is, after them, the refusal of the op in flight */
    bool is_left_behind;         /* history no longer has what it needs, so it has to load anew */
    size_t open_calls;
};

void editor_start(struct editor *editor, struct witness *witness, unsigned number);

/* The editor must have its text. */
void editor_type(struct editor *editor, struct delta op);

/* Loses what is on its way from the node. The node does not notice, and carries on with its calls.
 */
void editor_disconnect(struct editor *editor);

/* A request in its name, about its document and version. */
struct request editor_request(const struct editor *editor, enum request_kind kind);

/* Whether all its ops are settled, and it has all that have committed. */
bool editor_has_converged(const struct editor *editor);

/* Waits for its calls to end. */
void editor_finish(struct editor *editor);
