/* draft: the slow parts of deciding a large edit, done in chores on a copy of its document.
 *
 * The request is decided as any other, but several times over. The first time starts the draft.
 * Later ones take its outcome, if the document and its locks are still as they were copied. So
 * rights, fences, conditions and receipts are all checked in the step that commits. */
#pragma once

#include "base/chore.h"
#include "base/shared.h"
#include "state/decide.h"

struct draft {
    struct chore chore;
    struct host *host;
    struct shared *packed_request;
    struct arena arena;
    struct request request;
    bool is_known; /* the request could be unpacked */

    struct working_copy *copy; /* NULL until it has been started */
    unsigned starts;

    /* Empty unless the edit is so large that it has to be staged. */
    struct buffer packed_edit;
    uint64_t row_id_count;
    bool awaits_staging; /* nothing else kept the last decision from committing */
    bool is_staged;      /* set by the leader */
};

/* Starts by unpacking the request. While its chore runs, a draft may only be dropped. */
struct draft *draft_new(struct host *host, struct shared *packed_request);
void draft_drop(struct draft *draft);

bool draft_is_current(const struct draft *draft, const struct document *document);

/* Whether applying the op is work for a chore. */
bool delta_is_bulk(struct delta delta, const struct rope *rope);

/* Whether a draft is there to bring the request's op up to the document's version. */
bool decision_leaves_rebase_to_draft(const struct decision *decision,
                                     const struct document *document);

/* False, with the decision unfinished and heavy, if `is_bulk` and it may be drafted. The leader
 * then gives it a draft, or if it had one, decides it on the loop. */
bool decision_check_bulk(struct decision *decision, bool is_bulk);

/* Calls `shape`, or has the draft do so. False for a refusal, or if it is unfinished. */
bool decision_shape(struct decision *decision, struct document *document, edit_shaper *shape,
                    struct delta *out);

/* In place of decision_check_content, once the shape has come from the draft. */
bool decision_take_draft(struct decision *decision, struct edit *edit);
