/* sheet: one edit of a draft, worked out on a copy of its document.
 *
 * The request is decided as any other, but several times over. The first time makes the copy.
 * Later ones take its outcome, if the document and its locks are still as they were copied. So
 * rights, fences, conditions and receipts are all checked in the step that commits. */
#pragma once

#include "base/chore.h"
#include "state/decide.h"

struct sheet {
    const struct request *request; /* as it came */
    bool is_step;                  /* of a transaction */
    size_t *missed_bytes;          /* of the edits that all the draft's sheets hold */

    struct working_copy *copy; /* NULL until it has been started */
    unsigned starts;
    bool awaits_text, has_awaited_text; /* only once, since a small cache may drop it again */
    bool awaits_work;
    bool is_heavy; /* a step that is small, but much work */

    /* Empty unless the edit has to be staged. */
    struct buffer packed_edit;
    uint64_t row_id_count;
    bool is_needed; /* by the last decision, and staged */
    bool is_staged; /* set by the leader */
};

/* These two are for a chore. Clearing gives back most of the memory, ahead of sheet_free. */
void sheet_work_out(struct sheet *sheet);
void sheet_clear(struct sheet *sheet);
void sheet_free(struct sheet *sheet);

bool sheet_is_current(const struct sheet *sheet, const struct document *document);

/* Whether applying the op is work for a chore. */
bool delta_is_bulk(struct delta delta, const struct rope *rope);

/* Whether a sheet is there to bring the request's op up to the document's version. */
bool decision_leaves_rebase_to_sheet(const struct decision *decision,
                                     const struct document *document);

/* False, with the decision unfinished and heavy, if `is_bulk` and it may be drafted. The leader
 * then gives it a draft, or if it had one, decides it on the loop. */
bool decision_check_bulk(struct decision *decision, bool is_bulk);

/* Calls `shape`, or has the sheet do so. False for a refusal, for a resend of what has
 * committed, or if it is unfinished. */
bool decision_shape(struct decision *decision, struct document *document, edit_shaper *shape,
                    struct delta *out);

/* In place of decision_check_content, once the shape has come from the sheet. */
bool decision_take_sheet(struct decision *decision, struct edit *edit);
