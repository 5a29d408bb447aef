/* query_reply: a query's answer or update, written as the socket drains. */
#pragma once

#include "front/query/run.h"
#include "front/websocket/messages.h"

enum query_reply_shape {
    SHAPE_BARE,
    SHAPE_LIST, /* data: [snapshot with d] */
    SHAPE_MAP,  /* data: {id: snapshot} */
    SHAPE_DIFF  /* diff: [step], whose inserts take the snapshots in turn */
};

struct named_snapshot {
    struct bytes id; /* owned */
    struct snapshot snapshot;
};

struct query_reply {
    struct long_reply reply;
    const char *action;
    uint64_t id;
    enum query_reply_shape shape;
    diff_steps steps;
    VECTOR(struct named_snapshot) snapshots;
    bool has_count;
    size_t count;

    struct query_account *account;
    size_t size_bytes;
    bool has_begun;
    size_t next_step, next_snapshot, snapshots_left; /* the last, in the open array or object */
    struct rendering rendering;
};

struct query_reply *query_reply_new(const char *action, uint64_t id, enum query_reply_shape shape);

/* Takes the snapshot out of the sample. */
void query_reply_add(struct query_reply *reply, struct sample *sample);

/* Takes over the reply, which counts as unsent in the account until it is written. */
void query_reply_send(struct query_reply *reply, struct connection *connection,
                      struct query_account *account);
