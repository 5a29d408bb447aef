/* tree: znodes as records of the ledger, and how to read them.
 *
 * A znode's data is a record of its own, so that a listing or a new child does not touch it. */
#pragma once

#include "state/keys.h"
#include "state/state.h"
#include "state/znodes/path.h"

struct znode {
    uint64_t created_zxid, changed_zxid, children_zxid;
    uint64_t created_ms, changed_ms;
    uint64_t version, acl_version;
    uint64_t creations; /* of children, which numbers the next */
    uint64_t child_count, listing_bytes;
    uint64_t data_bytes;
    uint64_t session_id, owner; /* of an ephemeral; the latter is the id that clients know */
    uint64_t sweep_ms;          /* the deadline of a container's alarm, or 0 */
    bool has_null_data, is_container;
};

struct tree_totals {
    uint64_t zxid; /* of the last change */
    uint64_t znodes, ephemerals, data_bytes;
};

/* The second byte of a key. These are stored. */
enum tree_record {
    TREE_DATA = 'd',      /* path */
    TREE_EPHEMERAL = 'e', /* session id, path */
    TREE_ZNODE = 'n',     /* path, with a zero byte for its last slash */
    TREE_SESSION = 's',   /* session id; holds the number of its connection */
    TREE_TOTALS = 't'
};

/* These return the key's bytes, which live in `key`. `path` is empty where the record has none. */
struct bytes tree_key(struct record_key *key, enum tree_record record, struct bytes path);
struct bytes tree_session_key(struct record_key *key, enum tree_record record, uint64_t session_id,
                              struct bytes path);

void znode_pack(struct buffer *out, const struct znode *znode);
struct znode znode_read(struct fields *fields);

void tree_totals_pack(struct buffer *out, const struct tree_totals *totals);
struct tree_totals tree_totals(struct state *state);

/* Takes any bytes for a path. */
bool tree_find(struct state *state, struct bytes path, struct znode *out);

/* Of a znode that was found. Borrowed until the next read of the ledger. */
struct bytes tree_data(struct state *state, struct bytes path, const struct znode *znode);

/* Likewise of one that was found: `child_count` names, in `arena`. */
struct bytes *tree_children(struct state *state, struct arena *arena, struct bytes path,
                            const struct znode *znode);
