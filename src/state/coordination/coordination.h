/* coordination: the records of sagas and two-phase transactions.
 *
 * Each has its progress, and until it ends its plan, which never changes. Every change of progress
 * is announced, packed, on TOPIC_OF_COORDINATION. So whoever acts only on what it hears there acts
 * only on what has committed. */
#pragma once

#include "state/coordination/progress.h"
#include "state/decide.h"

#define COORDINATION_ID_MAX_BYTES 128
#define COORDINATION_FINGERPRINT_BYTES 16
#define COORDINATION_MAX_TIMEOUT_MS (30ULL * 24 * 3600 * 1000)
#define COORDINATION_PROBLEM_MAX_BYTES 512

#define NO_COORDINATION_REFUSAL "there is no such coordinated transaction, or it ended long ago"

enum call_kind {
    CALL_FORWARD,
    CALL_CONFIRM,
    CALL_UNDO,
    CALL_KINDS
};

/* It has either a transaction on our own documents, or the rest. */
struct planned_step {
    struct bytes transaction;
    struct bytes urls[CALL_KINDS]; /* normalised; empty for a call that it lacks */
    struct bytes payload;          /* JSON */
};

void planned_step_pack(struct buffer *out, const struct planned_step *step);
struct planned_step planned_step_read(struct fields *plan);

/* These numbers travel between nodes. */
enum coordination_verb {
    COORDINATE_SUBMIT,
    COORDINATE_RETRY,
    COORDINATE_ABORT,
    COORDINATE_RESOLVE,
    COORDINATE_SUCCEEDED, /* from here on, they are the leader's reports of a call */
    COORDINATE_REFUSED,
    COORDINATE_FAILED
};

/* The text of a REQUEST_COORDINATE. Unless it is a report, the result's body is the progress. */
struct coordination_request {
    enum coordination_verb verb;
    struct bytes id;

    enum pattern pattern;
    bool retries_refusals;
    uint64_t timeout_ms;
    struct bytes fingerprint;
    struct bytes plan; /* an array of planned steps */

    size_t step; /* also of a resolve */
    enum stage stage;
    struct bytes serial, problem;
};

void coordination_request_pack(struct buffer *out, const struct coordination_request *request);
bool coordination_request_unpack(struct arena *arena, struct bytes packed,
                                 struct coordination_request *out);

/* An id goes into headers, and into a signature that dots divide. */
bool coordination_id_check(struct bytes id, struct error *error);

/* Copies the packed progress to `arena`. Empty if there is none. */
struct bytes coordination_find(struct state *state, struct arena *arena, struct bytes id);

/* False once it has ended. `out` lasts until the ledger's next get. */
bool coordination_find_step(struct state *state, struct bytes id, size_t step,
                            struct planned_step *out);

struct coordination_page {
    struct bytes *items; /* packed progress, by id */
    size_t count;
    struct bytes next; /* the last id, if there are more */
};

struct coordination_page coordination_list(struct state *state, struct arena *arena,
                                           struct bytes after, size_t limit, bool with_ended);

/* The id under which a step runs on our own documents. */
void coordination_add_step_id(struct buffer *out, struct bytes id, struct bytes serial,
                              size_t step);

/* Whether the record of that transaction must be kept longer, since it is a step of an unfinished
 * one. */
bool coordination_needs(struct state *state, struct bytes transaction_id);

/* For decide.c. */

struct coordination_usage {
    uint64_t count, plan_bytes;
};

/* Of a user's unfinished ones. */
struct coordination_usage coordination_usage_of(struct state *state, struct bytes user);

/* The first two make it count as unfinished, and no longer. */
void coordination_open(struct decision *decision, const struct progress *progress,
                       struct bytes plan);
void coordination_close(struct decision *decision, const struct progress *progress);
void coordination_forget(struct decision *decision, struct bytes id);

/* Also announces it. Returns it packed, in the state's scratch arena. */
struct bytes coordination_save(struct decision *decision, const struct progress *progress);
