/* run: a query at work on a node, once or for as long as it is live. It knows no protocol.
 *
 * A run goes in rounds. It examines documents: all of them at first, and later those that have
 * changed. If the result differs, it examines the documents that are new in it once more, taking
 * their snapshots in the same look, and tells its listener. Only committed versions count: a
 * document that is ahead of the commit gate is looked at through a read. */
#pragma once

#include "front/access.h"
#include "front/client.h"
#include "front/query/examination.h"
#include "front/query/ranking.h"
#include "state/collection.h"

#define QUERY_MAX_RESULT_BYTES (128 * MIB)
#define QUERY_ACCOUNT_MAX_BYTES (64 * MIB)

/* Since the process started. */
struct query_counters {
    uint64_t scans, documents_examined, live;
};

extern struct query_counters query_counters;

/* What the runs of one client share. All zeros but for the first two fields at first. */
struct query_account {
    struct front *front;
    const struct identity *identity;

    size_t held_bytes;
    size_t unsent_bytes; /* the listener adds to this, and calls query_account_note_sent */

    /* They take snapshots one at a time, and only while the client keeps up. */
    struct query_run *gatherer, *waiting;
};

bool query_account_has_room(const struct query_account *account, struct error *error);
void query_account_note_sent(struct query_account *account, size_t size_bytes);

/* Borrowed for the call. The listener may take the snapshots out of samples. */
struct query_update {
    bool is_first;
    struct row_span before, after; /* the client's list; a row's `listed_at` is for `before` */
    size_t count;                  /* if the query counts */
};

struct query_listener {
    void (*on_update)(struct query_run *run, const struct query_update *update);
    /* After a fetch's update, or with a refusal at any time. Free the run here. */
    void (*on_end)(struct query_run *run, const struct error *refusal);
    /* This node cannot go on, and another might. The run has stopped; free it only later. */
    void (*on_lost)(struct query_run *run, const char *reason);
};

struct key_set {
    struct key_set_item *items;
};

struct query_run {
    const struct query_listener *listener;
    struct query_account *account;
    struct query *query;
    struct bytes prefix; /* of the collection's keys */
    struct ranking ranking;
    bool has_updated, is_stopped;

    struct topic *topic; /* NULL unless it is live */
    struct subscriber subscriber;
    struct key_set changed; /* for the next round */
    bool needs_scan;

    struct task task;
    struct key_set to_examine;
    struct collection_walk *walk;
    size_t loaded_bytes;           /* that the scan has added to the cache */
    struct examination *under_way; /* of committed versions */
    struct examination *ahead;     /* for the next read */
    size_t ahead_count;
    struct node_read read;
    bool is_reading;

    struct sample *samples;
    size_t sample_bytes;
    size_t last_count;
    struct query_run *prev, *next; /* `prev` is NULL unless it waits to gather */
};

/* Takes over the query. The caller owns the run, and has checked the collection's name. */
void query_run_start(struct query_run *run, const struct query_listener *listener,
                     struct query_account *account, struct bytes collection, struct query *query,
                     bool is_live);

/* Right after the start: the client lists this document already. False if that was said before. */
bool query_run_resume_with(struct query_run *run, struct bytes key, uint64_t version);

/* During an update. There is one for each row that is new to the client's list, and for each
 * resumed one that the user may read. */
struct sample *query_run_sample(const struct query_run *run, const struct row *row);

/* No callback comes after this. It may be repeated, and called from a subscriber's `hear`. */
void query_run_stop(struct query_run *run);
void query_run_free(struct query_run *run);
