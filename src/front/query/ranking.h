/* ranking: the first documents that match a query, in order, and those that its client lists.
 *
 * It keeps some more than the query asks for, so that a document can drop out without a new scan.
 * Invariant: of the documents that it was told of, it ranks exactly the matches before `cut`. */
#pragma once

#include "base/table.h"
#include "front/query/diff.h"
#include "front/query/query.h"

struct row {
    UT_hash_handle hh;
    struct bytes key;   /* the document's */
    struct bytes order; /* empty unless it is ranked, and for a count */
    bool is_ranked;
    size_t listed_at; /* in the client's list, or NOT_LISTED */

    /* Until the first update: the client has listed it from the start, at this version. */
    bool is_resumed;
    uint64_t resumed_version; /* CURRENT_VERSION if it has not loaded the document */

    void *attachment; /* the listener's, while the row is listed */
};

struct row_span {
    struct row **items;
    size_t count;
};

struct ranking {
    const struct query *query;
    size_t *held_bytes; /* raised and lowered by what the rows take */
    size_t spare;       /* rows past the window; raise it only before a scan */

    struct row *rows;
    VECTOR(struct row *) ranked, listed; /* a count has nothing in `ranked` */
    size_t count;                        /* of matches, for a count */
    struct bytes cut;                    /* empty while no match has been left out */
    bool has_changed;                    /* since the window was last listed */
};

/* Records how a document matches. `order` is NULL if it does not. */
void ranking_set(struct ranking *ranking, struct bytes key, const struct bytes *order);

/* Whether a match with that order would be left out. */
bool ranking_is_past(const struct ranking *ranking, struct bytes order);

/* Whether the window needs matches that were left out. */
bool ranking_falls_short(const struct ranking *ranking);

/* What the query asks for, up to one more than QUERY_MAX_RESULTS. Valid until the next change. */
struct row_span ranking_window(const struct ranking *ranking);

/* Adds to the client's list. NULL if that has the document already. */
struct row *ranking_list(struct ranking *ranking, struct bytes key);

/* The window becomes the client's list. */
void ranking_list_window(struct ranking *ranking);

/* Forgets all matches, for a new scan. */
void ranking_reset(struct ranking *ranking);
void ranking_free(struct ranking *ranking);
