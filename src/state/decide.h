/* decide: turns a request into a result and effects. Only the leader does this.
 *
 * Deciding changes nothing. Its effects must be applied before the next decision. */
#pragma once

#include "state/effects.h"
#include "state/request.h"

/* Of rebasing, for one request or for all the edits of a transaction. */
#define WORK_PER_TURN (8 * MIB)

struct decide_limits {
    struct content_limits content;
    size_t message_bytes;
    uint64_t history_ms;                /* 0 keeps all of it */
    uint64_t user_sessions, user_locks; /* 0 for no limit */
    uint64_t link_percent;
    uint64_t feed_ms; /* 0 keeps all of it */
};

/* The members as Raft has them, and how the leader sees them. */
struct standing {
    struct members members;
    bool reachable[MEMBERS_MAX], fit_to_lead[MEMBERS_MAX];
    uint64_t best_successor; /* or 0 */
};

/* Counts the voters that would be left among `wanted`, and those of them that can be reached. */
bool standing_keeps_quorum(const struct standing *standing, const struct members *wanted,
                           size_t *voters, size_t *reachable);

#define INVITE_REFUSAL \
    "the join token is unknown, used or expired; 'rowlock member invite' makes a new one"
#define STRICT_REFUSAL "the document is in strict mode: lock what you change first"
#define NOT_UPGRADED_REFUSAL "this needs all members to be upgraded first"
#define DISK_FULL_REFUSAL \
    "the disks of too many nodes are full; nothing can be added until space is freed"

struct decision {
    /* Given. The request and the result live in the state's scratch arena. */
    struct state *state;
    const struct decide_limits *limits;
    struct request request;
    uint64_t clock_ms; /* cluster time; no session's deadline lies before it */

    uint64_t wall_clock_ms;
    bool disks_are_full;
    const struct standing *standing; /* for requests about the cluster */

    struct effects *effects;
    struct result result;
    size_t edit_count; /* among the effects */
    bool unfinished;
    /* Optional. The edit is only tried: it is left here, and no lock or mode is asked. */
    struct edit *rehearsed;

    bool may_draft;
    struct draft *draft;            /* which has unpacked the request */
    struct sheet *sheet;            /* the draft's, for this edit */
    bool is_drafted;                /* the edit has come from there */
    bool awaits_draft;              /* which is all that leaves it unfinished */
    struct session *copied_session; /* the request's, in a draft's own decision */
};

/* Makes the op or the content that a request comes to. It may run in a draft, so it uses nothing
 * of the state but the scratch arena, and the document's text, locks and missed edits. */
typedef bool edit_shaper(struct decision *decision, struct document *document, struct delta *out);

bool request_may_be_drafted(enum request_kind kind);
bool request_needs_text(enum request_kind kind);

bool request_adds_content(enum request_kind kind);

/* A request far behind the document takes several calls: if `unfinished` is set, there is no
 * result yet, and `request` says how to go on. */
void decide(struct decision *decision);

/* Ends the sessions whose token or link has expired, or whose key has been retired. */
void decide_lapsed_sessions(struct state *state, uint64_t wall_clock_ms, struct effects *effects);

/* For the files that decide each kind of request. */

void decide_edit(struct decision *decision);
void decide_put(struct decision *decision);
void decide_rows(struct decision *decision);
void decide_description(struct decision *decision);
void decide_member(struct decision *decision);
void decide_add_link(struct decision *decision);
void decide_remove_link(struct decision *decision);
void decide_revoke_token(struct decision *decision);
void decide_revoke_user(struct decision *decision);
void decide_restore(struct decision *decision);
void decide_purge(struct decision *decision);
void decide_version_name(struct decision *decision);
void decide_mode(struct decision *decision);
void decide_lock(struct decision *decision);
void decide_unlock(struct decision *decision);
void decide_break_lock(struct decision *decision);
void decide_session(struct decision *decision);
void decide_cluster(struct decision *decision);
void decide_lock_name(struct decision *decision);
void decide_unlock_name(struct decision *decision);
void decide_count(struct decision *decision);
void decide_id_lease(struct decision *decision);
void decide_redis(struct decision *decision);
void decide_znodes(struct decision *decision);
void decide_transaction(struct decision *decision);
void decide_consumer(struct decision *decision);
void decide_webhook(struct decision *decision);
void decide_destination(struct decision *decision);
void decide_coordination(struct decision *decision);

/* Checks the request's right and conditions, and decides it. */
void decision_carry_out(struct decision *decision);
bool decision_check_right(struct decision *decision, enum right needed);
bool decision_check_conditions(struct decision *decision);

/* Refuses unless the request's token has that right on the service. */
bool decision_require(struct decision *decision, enum right needed, struct bytes service);

void decision_refuse(struct decision *decision, enum error_code code, const char *format, ...)
    PRINTF_LIKE(3);
#define REFUSE(...) (decision_refuse(__VA_ARGS__), false)

/* Returns false. */
bool decision_fail(struct decision *decision, const struct error *error);

/* Reads the op as its client sent it, if that has not been done. */
bool decision_parse_op(struct decision *decision, enum document_type type);

/* Refuses with the conflict that is in the result, if there is one, and then returns false. */
bool decision_check_conflict(struct decision *decision);

/* NULL, with a refusal, unless the request's document exists. */
struct document *decision_existing_document(struct decision *decision);

/* Likewise, unless it has ever existed. */
struct document *decision_known_document(struct decision *decision);

/* decide_edit.c. Commits the op, or the content of a document that does not exist, if it is allowed
 * and changes anything. The result is the version after it. */
void decision_commit_change(struct decision *decision, struct document *document,
                            struct delta delta);

struct edit decision_new_edit(const struct decision *decision, const struct document *document,
                              enum edit_kind kind, struct delta delta);

/* The first that the edit which has just been decided gives out. */
uint64_t decision_first_row_id(const struct decision *decision, const struct document *document);

/* Whether a create or an op fits, and is admitted. */
bool decision_check_content(struct decision *decision, struct document *document,
                            struct edit *edit);

/* Plain text as content of a type that has rows. */
bool decision_parse_text(struct decision *decision, const struct type *type, struct bytes text,
                         struct delta *out);

/* decide_rows.c */
bool decision_find_row(struct decision *decision, struct rope *rope, uint64_t id, size_t *row);

/* decide_description.c. Both set the title and folder that the request gives. The second is for a
 * new document, and first takes away what an earlier one under its id had. */
void decision_describe(struct decision *decision, const struct document *document);
void decision_begin_anew(struct decision *decision, const struct document *document);

/* decide_access.c */
bool decision_set_member(struct decision *decision, const struct document *document,
                         struct membership wanted);
void decision_end_sharing(struct decision *decision, const struct document *document);

/* admit_edit.c. Whether the locks and the mode allow an edit that fits. Of a text op that need not
 * be all or nothing, this takes out what they refuse. */
bool decision_admit(struct decision *decision, struct document *document, struct edit *edit);

/* Whether nobody else holds any lock in the document. */
bool decision_admit_replacement(struct decision *decision, struct document *document);

/* Brings the request's op, range or path up to the document's version. False if that settled the
 * request, as a refusal or as a resend of what has committed, or if it is unfinished. */
bool decision_rebase(struct decision *decision, struct document *document);

/* decide_session.c. Describes the request's session in the result, and opens it if there is none.
 * Returns the first serial that is left for the entry. */
uint64_t decision_open_session(struct decision *decision);

/* Refuses if a session that the request needs, or one more lock, is too much for its user. */
bool decision_check_quota(struct decision *decision, bool adds_lock);

#define NO_SESSION_REFUSAL "there is no such session, or it has ended"

/* The request's own session, or NULL. */
struct session *decision_session(struct decision *decision);

/* Refuses unless that session holds the lock. */
bool decision_check_holder(struct decision *decision, const struct lock *lock);

/* Refuses unless the request's fence names a lock that is still held. */
struct lock *decision_fenced_lock(struct decision *decision);
