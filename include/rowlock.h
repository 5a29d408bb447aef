/* librowlock: a blocking client for a Rowlock cluster. Link with `pkg-config --libs rowlock`.
 *
 * - Any number of threads may share a client or a session. A watch or a feed is for one at a time.
 * - Strings are UTF-8, and are borrowed only for the call.
 * - A pointer to conditions, attributes, a moment, a filter, a range, a claim or a selection may be
 *   NULL, which is the same as all zeros.
 * - `answer` may be NULL. Otherwise it is set to NULL on failure, and on success to a value that
 *   you free with rowlock_free. Its members are those of the HTTP interface; see rest.md.
 * - Times are in milliseconds. */
#ifndef ROWLOCK_H
#define ROWLOCK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Outcomes */

typedef enum {
    ROWLOCK_OK = 0,
    ROWLOCK_REFUSED = 1,     /* nothing changed */
    ROWLOCK_UNKNOWN = 2,     /* the write may have committed, or may yet */
    ROWLOCK_UNREACHABLE = 3, /* no node with a quorum answered in time; nothing changed */
    ROWLOCK_STOPPED = 4      /* your callback returned false */
} rowlock_status;

typedef struct {
    rowlock_status status;
    char code[64];     /* such as ERR_ROW_LOCKED */
    char message[512]; /* may quote users' text */
    char holder[260];  /* of the lock that was in the way, or empty */
    /* Of a write. After ROWLOCK_UNKNOWN, repeat the call with this key to settle the outcome. */
    char idempotency_key[256];
    int condition, step; /* which one a transaction was refused for, from 0; or -1 */
} rowlock_error;

/* Why this thread's latest failed call failed. */
const rowlock_error *rowlock_last_error(void);

const char *rowlock_version(void);

/* CLOCK_BOOTTIME, which is never set, and runs on while the machine is suspended. */
uint64_t rowlock_now_ms(void);

/* Values. The readers take NULL, and give NULL, 0 or false for what is absent or of another type.
 * What they return lasts as long as the answer that it is part of. */

typedef struct rowlock_value rowlock_value;

const rowlock_value *rowlock_member(const rowlock_value *object, const char *name);
size_t rowlock_count(const rowlock_value *array_or_object);
const rowlock_value *rowlock_item(const rowlock_value *array_or_object, size_t index);
const char *rowlock_item_name(const rowlock_value *object, size_t index);

/* With a NULL `name`, these read the value itself, and otherwise that member of it. */
const char *rowlock_string(const rowlock_value *of, const char *name);
size_t rowlock_string_size(const rowlock_value *of, const char *name); /* text may hold U+0000 */
uint64_t rowlock_number(const rowlock_value *of, const char *name);    /* whole, and not negative */
int64_t rowlock_integer(const rowlock_value *of, const char *name);    /* or a string of one */
bool rowlock_is_true(const rowlock_value *of, const char *name);

/* Free the text with free(). */
char *rowlock_json(const rowlock_value *of);

void rowlock_free(rowlock_value *answer);

/* Each gets a long answer bit by bit, borrowed for the call, and returns false to stop. They may
 * call the library. If a node dies meanwhile, another carries on, with no gap or repeat. That fails
 * only if what was passed on has changed since: ROWLOCK_UNREACHABLE. */
typedef bool rowlock_sink(void *context, const char *data, size_t size);
typedef bool rowlock_visitor(void *context, const rowlock_value *item);

/* Clients */

typedef struct rowlock rowlock;

typedef struct {
    const char *urls;           /* one or more, separated by commas */
    const char *token;          /* a JWT, or a share link's */
    const char *authority_file; /* to trust for https, in place of the system's */
    uint64_t timeout_ms;        /* how long a call goes on trying; 0 for 30 s */
    bool only_given_urls;       /* do not learn the other members' */
    bool stale_reads;           /* any node may answer a read, even without a quorum */
} rowlock_options;

/* Connects only when it is first used. */
rowlock_status rowlock_open(const rowlock_options *options, rowlock **client);

/* Close its sessions, watches and feeds first. */
void rowlock_close(rowlock *client);

/* For all later requests, renewals included. The token must be the same user's. */
rowlock_status rowlock_set_token(rowlock *client, const char *token);

/* {user, admin, grants, documents, expires} */
rowlock_status rowlock_whoami(rowlock *client, rowlock_value **answer);

/* Documents. A write answers {v}, the version after it. */

typedef struct {
    uint64_t if_version;         /* commit only if the document is at this version */
    bool if_absent;              /* or only if it does not exist */
    const char *session;         /* from rowlock_session_secret: write as that session */
    uint64_t fence;              /* commit only while this lock is held */
    const char *idempotency_key; /* NULL for a random one */
} rowlock_conditions;

typedef struct {
    const char *type; /* of a new document: rich-text (the default), text, text-unicode or json0 */
    const char *title, *folder;
} rowlock_attributes;

/* At most one of these. With none, it is the present. */
typedef struct {
    uint64_t version, time_ms;
    const char *name;
} rowlock_moment;

/* Under an id that the cluster draws: {c, d, v}. `data` is JSON in the form of the type, or NULL.
 */
rowlock_status rowlock_create(rowlock *client, const char *collection, const char *data,
                              const rowlock_attributes *attributes,
                              const rowlock_conditions *conditions, rowlock_value **answer);

/* These three create the document or replace its content, and commit only the difference. */
rowlock_status rowlock_put(rowlock *client, const char *collection, const char *id,
                           const char *data, const rowlock_attributes *attributes,
                           const rowlock_conditions *conditions, rowlock_value **answer);
rowlock_status rowlock_put_text(rowlock *client, const char *collection, const char *id,
                                const char *text, size_t size, const rowlock_attributes *attributes,
                                const rowlock_conditions *conditions, rowlock_value **answer);
/* Streams the whole of a regular file, which must not change meanwhile. */
rowlock_status rowlock_put_file(rowlock *client, const char *collection, const char *id,
                                int descriptor, const rowlock_attributes *attributes,
                                const rowlock_conditions *conditions, rowlock_value **answer);

/* `op` is JSON. It is transformed over the edits since `base_version`; 0 means the latest. */
rowlock_status rowlock_submit(rowlock *client, const char *collection, const char *id,
                              const char *op, uint64_t base_version,
                              const rowlock_conditions *conditions, rowlock_value **answer);

/* {v, type, data} */
rowlock_status rowlock_get(rowlock *client, const char *collection, const char *id,
                           const rowlock_moment *moment, rowlock_value **answer);
/* The same as JSON text, for a document that is too large to hold. */
rowlock_status rowlock_get_json(rowlock *client, const char *collection, const char *id,
                                const rowlock_moment *moment, rowlock_sink *sink, void *context);
rowlock_status rowlock_get_text(rowlock *client, const char *collection, const char *id,
                                const rowlock_moment *moment, rowlock_sink *sink, void *context);

/* `format` is text, markdown, html or json. */
rowlock_status rowlock_export(rowlock *client, const char *collection, const char *id,
                              const char *format, rowlock_sink *sink, void *context);

/* {c, d, title, folder, owner, type, v, size, rows, mode, created, changed, editor, trashed, role}
 */
rowlock_status rowlock_get_metadata(rowlock *client, const char *collection, const char *id,
                                    rowlock_value **answer);
/* Leaves what is NULL as it is. */
rowlock_status rowlock_set_metadata(rowlock *client, const char *collection, const char *id,
                                    const char *title, const char *folder, const char *owner,
                                    const rowlock_conditions *conditions, rowlock_value **answer);
/* `mode` is open or strict. */
rowlock_status rowlock_set_mode(rowlock *client, const char *collection, const char *id,
                                const char *mode, const rowlock_conditions *conditions,
                                rowlock_value **answer);

/* {c, d, v}. A NULL `to_collection` is the same one, and a NULL `to_id` a new one. */
rowlock_status rowlock_copy(rowlock *client, const char *collection, const char *id,
                            const char *to_collection, const char *to_id,
                            const rowlock_attributes *attributes,
                            const rowlock_conditions *conditions, rowlock_value **answer);

/* Into the trash; out of it; and for good, with all history. */
rowlock_status rowlock_delete(rowlock *client, const char *collection, const char *id,
                              const rowlock_conditions *conditions, rowlock_value **answer);
rowlock_status rowlock_undelete(rowlock *client, const char *collection, const char *id,
                                const rowlock_conditions *conditions, rowlock_value **answer);
rowlock_status rowlock_purge(rowlock *client, const char *collection, const char *id,
                             const rowlock_conditions *conditions, rowlock_value **answer);

/* Listings. They fetch page after page until the end, or until the visitor stops them. */

typedef struct {
    const char *folder, *prefix;
    bool newest_first, trash;
} rowlock_filter;

/* These two visit metadata. */
rowlock_status rowlock_list(rowlock *client, const char *collection, const rowlock_filter *filter,
                            rowlock_visitor *visit, void *context);
rowlock_status rowlock_list_shared(rowlock *client, rowlock_visitor *visit, void *context);

/* These two visit strings. */
rowlock_status rowlock_list_collections(rowlock *client, rowlock_visitor *visit, void *context);
rowlock_status rowlock_list_folders(rowlock *client, const char *collection, rowlock_visitor *visit,
                                    void *context);

/* Rows */

typedef struct {
    const char *from; /* a row's id; or else */
    uint64_t start;   /* its number, from 0 */
    uint64_t limit;   /* 0 for all */
} rowlock_range;

/* Visits {id, text, prev, next, lock}, all of one version, and answers {v, total, start}. */
rowlock_status rowlock_get_rows(rowlock *client, const char *collection, const char *id,
                                const rowlock_range *range, rowlock_visitor *visit, void *context,
                                rowlock_value **answer);
/* {v, index, id, text, prev, next, lock} */
rowlock_status rowlock_get_row(rowlock *client, const char *collection, const char *id,
                               const char *row, rowlock_value **answer);
/* {v, id}, of the first new row. With neither `before` nor `after`, it appends. */
rowlock_status rowlock_insert_rows(rowlock *client, const char *collection, const char *id,
                                   const char *before, const char *after, const char *text,
                                   const rowlock_conditions *conditions, rowlock_value **answer);
rowlock_status rowlock_replace_row(rowlock *client, const char *collection, const char *id,
                                   const char *row, const char *text,
                                   const rowlock_conditions *conditions, rowlock_value **answer);
rowlock_status rowlock_delete_row(rowlock *client, const char *collection, const char *id,
                                  const char *row, const rowlock_conditions *conditions,
                                  rowlock_value **answer);

/* History. An edit's `v` is the version that it applies to. */

#define ROWLOCK_OLDEST (UINT64_MAX - 1)
#define ROWLOCK_LATEST UINT64_MAX

/* Visits {v, ts, user, and op, create or del} from that version, or ROWLOCK_OLDEST, to the present.
 */
rowlock_status rowlock_get_history(rowlock *client, const char *collection, const char *id,
                                   uint64_t from_version, rowlock_visitor *visit, void *context);
rowlock_status rowlock_restore(rowlock *client, const char *collection, const char *id,
                               const rowlock_moment *moment, const rowlock_conditions *conditions,
                               rowlock_value **answer);

/* Visits {name, v, user, ts}. */
rowlock_status rowlock_list_names(rowlock *client, const char *collection, const char *id,
                                  rowlock_visitor *visit, void *context);
/* A `version` of 0 is the latest. */
rowlock_status rowlock_set_name(rowlock *client, const char *collection, const char *id,
                                const char *name, uint64_t version,
                                const rowlock_conditions *conditions, rowlock_value **answer);
rowlock_status rowlock_delete_name(rowlock *client, const char *collection, const char *id,
                                   const char *name, const rowlock_conditions *conditions,
                                   rowlock_value **answer);

/* Watching */

typedef struct rowlock_watch rowlock_watch;

/* Follows the edits from that version, or ROWLOCK_LATEST. The document need not exist yet. */
rowlock_status rowlock_watch_open(rowlock *client, const char *collection, const char *id,
                                  uint64_t from_version, rowlock_watch **watch);

/* Gives each edit once and in order, as {v, and op, create or del}, or NULL if none came within
 * `wait_ms`. Moving to another node can take longer. After ROWLOCK_UNREACHABLE, just call again. */
rowlock_status rowlock_watch_next(rowlock_watch *watch, uint64_t wait_ms, rowlock_value **edit);

/* The version that the next edit applies to. */
uint64_t rowlock_watch_version(const rowlock_watch *watch);

void rowlock_watch_close(rowlock_watch *watch);

/* Sharing. A role is viewer, editor or, for a member, owner. */

/* {owner, members: [{user, role}], links: [{id, role, token, creator, created, expires}]} */
rowlock_status rowlock_get_access(rowlock *client, const char *collection, const char *id,
                                  rowlock_value **answer);
rowlock_status rowlock_set_member(rowlock *client, const char *collection, const char *id,
                                  const char *user, const char *role,
                                  const rowlock_conditions *conditions, rowlock_value **answer);
rowlock_status rowlock_delete_member(rowlock *client, const char *collection, const char *id,
                                     const char *user, const rowlock_conditions *conditions,
                                     rowlock_value **answer);
/* {id, token}. A `lifetime_ms` of 0 is for ever. */
rowlock_status rowlock_create_link(rowlock *client, const char *collection, const char *id,
                                   const char *role, uint64_t lifetime_ms,
                                   const rowlock_conditions *conditions, rowlock_value **answer);
rowlock_status rowlock_revoke_link(rowlock *client, const char *collection, const char *id,
                                   const char *link, const rowlock_conditions *conditions,
                                   rowlock_value **answer);

/* Sessions and locks */

typedef struct rowlock_session rowlock_session;

typedef enum {
    ROWLOCK_SESSION_ALIVE = 0,
    /* No renewal has got through for 80% of the time to live, so it may soon expire. Stop whatever
     * relies on its locks and is not fenced. It may become alive again. */
    ROWLOCK_SESSION_IN_DOUBT = 1,
    ROWLOCK_SESSION_LOST = 2 /* for good, and its locks with it */
} rowlock_session_state;

/* Runs on a thread of the library, one call at a time. It must not close the session. */
typedef void rowlock_session_listener(void *context, rowlock_session_state state);

/* A thread renews it until it is closed. A `ttl_ms` of 0 is the cluster's default, and `listener`
 * may be NULL. */
rowlock_status rowlock_session_open(rowlock *client, uint64_t ttl_ms,
                                    rowlock_session_listener *listener, void *context,
                                    rowlock_session **session);

/* Reads the clock, so it is right even just after the process was suspended. */
rowlock_session_state rowlock_session_check(rowlock_session *session);

/* Both last until the session is closed. */
const char *rowlock_session_id(const rowlock_session *session);
const char *rowlock_session_secret(const rowlock_session *session);

uint64_t rowlock_session_ttl(const rowlock_session *session);

/* It cannot expire before this time of rowlock_now_ms: the time to live, from when the last renewal
 * that got through was sent. 0 once it is lost. Stop in good time, since clocks differ in rate. */
uint64_t rowlock_session_deadline(rowlock_session *session);

/* Ends it while other threads may still use it, and so ends their waits. Close it all the same. */
rowlock_status rowlock_session_end(rowlock_session *session);

/* Ends it and frees it. If that fails, its locks last until it expires. */
rowlock_status rowlock_session_close(rowlock_session *session);

/* With none of these, it is the whole document. */
typedef struct {
    const char *row, *last_row; /* one row by its id, or all from it to the last */
    const char *path;           /* in a json0 document, as a JSON array */
} rowlock_target;

/* Waits up to `wait_ms` for its turn, and is then refused with ERR_ROW_LOCKED. After
 * ROWLOCK_UNKNOWN, ask again: a session that holds the lock gets the same fence. */
rowlock_status rowlock_lock(rowlock_session *session, const char *collection, const char *id,
                            const rowlock_target *target, uint64_t wait_ms, uint64_t *fence);
rowlock_status rowlock_unlock(rowlock_session *session, const char *collection, const char *id,
                              uint64_t fence);

/* {v, mode, locks: [{fence, holder, session, and index and length, or path}]} */
rowlock_status rowlock_get_locks(rowlock *client, const char *collection, const char *id,
                                 rowlock_value **answer);
/* An owner frees anybody's lock. */
rowlock_status rowlock_break_lock(rowlock *client, const char *collection, const char *id,
                                  uint64_t fence, const rowlock_conditions *conditions);

/* Named locks. A holder is a session and an `owner`, so threads that share a session exclude each
 * other only if their owners differ. A holder may acquire a lock again, gets the same fence, and
 * releases it as often. The session counts that, so after ROWLOCK_UNKNOWN just repeat the call. */

#define ROWLOCK_FOREVER UINT64_MAX

typedef struct {
    uint64_t wait_ms; /* for its turn, and then it is refused with ERR_LOCKED; or ROWLOCK_FOREVER */
    bool shared;
    const char *owner;
} rowlock_claim;

/* ERR_STALE_FENCE if it is a re-entry, and the lock had been lost. */
rowlock_status rowlock_acquire(rowlock_session *session, const char *name,
                               const rowlock_claim *claim, uint64_t *fence);
/* ERR_STALE_FENCE or ERR_SESSION_EXPIRED if the lock had been lost. */
rowlock_status rowlock_release(rowlock_session *session, uint64_t fence);

/* The session's deadline while it holds that named lock, and 0 once it does not. It asks nobody,
 * but a thread looks every quarter of the time to live whether an owner has broken the lock. */
uint64_t rowlock_held_until(rowlock_session *session, uint64_t fence);

/* {name, holders: [{fence, user, session, owner, shared, holds}],
 *  waiters: [{ticket, user, session, owner, shared, left}]} */
rowlock_status rowlock_get_named_lock(rowlock *client, const char *name, rowlock_value **answer);
/* Visits the same for each that is held. `prefix` may be NULL. */
rowlock_status rowlock_list_named_locks(rowlock *client, const char *prefix, rowlock_visitor *visit,
                                        void *context);
rowlock_status rowlock_break_named_lock(rowlock *client, const char *name, uint64_t fence,
                                        const rowlock_conditions *conditions);

/* Counters and ids. A counter starts at 0. */

/* `after` may be NULL. */
rowlock_status rowlock_add_to_counter(rowlock *client, const char *name, int64_t by,
                                      const rowlock_conditions *conditions, int64_t *after);
/* The `count` numbers from `first` on are yours alone. */
rowlock_status rowlock_reserve_segment(rowlock *client, const char *name, uint64_t count,
                                       const rowlock_conditions *conditions, int64_t *first);
rowlock_status rowlock_get_counter(rowlock *client, const char *name, int64_t *number);
rowlock_status rowlock_set_counter(rowlock *client, const char *name, int64_t number,
                                   const rowlock_conditions *conditions);
rowlock_status rowlock_delete_counter(rowlock *client, const char *name,
                                      const rowlock_conditions *conditions);
/* Visits {name, value}. */
rowlock_status rowlock_list_counters(rowlock *client, rowlock_visitor *visit, void *context);

typedef struct {
    char text[37];
} rowlock_uuid;

/* These fill in any number of ids, in few requests. A UUID's `version` is 4 or 7. */
rowlock_status rowlock_draw_snowflakes(rowlock *client, int64_t *ids, size_t count);
rowlock_status rowlock_draw_uuids(rowlock *client, int version, rowlock_uuid *ids, size_t count);

/* Transactions. `transaction` is JSON, {if, do}; see transactions.md. Of the conditions, they take
 * the session and the key, and with a `transaction` the fence too. All answer {id, state}, and once
 * committed `results` too. */

/* `id` may be NULL, and then the cluster draws one. */
rowlock_status rowlock_transact(rowlock *client, const char *id, const char *transaction,
                                const rowlock_conditions *conditions, rowlock_value **answer);

/* From {documents: [{c, d}], counters: [name]} as JSON, to their values at one instant:
 * {documents: [{c, d, v, type, data}], counters: [{name, value}]} */
rowlock_status rowlock_read(rowlock *client, const char *wanted, rowlock_value **answer);

/* These four can be repeated. With a `timeout_ms` of 0, it waits for its decision for ever. */
rowlock_status rowlock_prepare(rowlock *client, const char *id, const char *transaction,
                               uint64_t timeout_ms, const rowlock_conditions *conditions,
                               rowlock_value **answer);
rowlock_status rowlock_commit(rowlock *client, const char *id, rowlock_value **answer);
rowlock_status rowlock_abort(rowlock *client, const char *id, rowlock_value **answer);
rowlock_status rowlock_revert(rowlock *client, const char *id, const rowlock_conditions *conditions,
                              rowlock_value **answer);

/* {id, state, user, time, results} */
rowlock_status rowlock_get_transaction(rowlock *client, const char *id, rowlock_value **answer);
/* Visits the same for those that are prepared. */
rowlock_status rowlock_list_in_doubt(rowlock *client, rowlock_visitor *visit, void *context);

/* Undoes the one edit that was applied to that version, and keeps those since: {v} */
rowlock_status rowlock_revert_edit(rowlock *client, const char *collection, const char *id,
                                   uint64_t version, const rowlock_conditions *conditions,
                                   rowlock_value **answer);

/* Sagas and two-phase transactions that the cluster coordinates; see coordinator.md. All answer
 * {id, pattern, state, user, time, reason, steps: [{state, attempts, error}]}. One that has aborted
 * is ROWLOCK_OK too, so look at `state`. */

/* Starts one. `plan` is JSON, {pattern, steps}. `id` may be NULL, and then the cluster draws one.
 */
rowlock_status rowlock_coordinate(rowlock *client, const char *id, const char *plan,
                                  const rowlock_conditions *conditions, rowlock_value **answer);
/* Answers once it has ended, or after `wait_ms`, which may be 0 or ROWLOCK_FOREVER. */
rowlock_status rowlock_get_coordinated(rowlock *client, const char *id, uint64_t wait_ms,
                                       rowlock_value **answer);
rowlock_status rowlock_list_coordinated(rowlock *client, bool ended_too, rowlock_visitor *visit,
                                        void *context);
/* Makes the calls that are backing off at once. */
rowlock_status rowlock_retry_coordinated(rowlock *client, const char *id, rowlock_value **answer);
rowlock_status rowlock_abort_coordinated(rowlock *client, const char *id, rowlock_value **answer);
/* Counts a step's commit or undo as done, after you have settled it by hand. */
rowlock_status rowlock_resolve_coordinated(rowlock *client, const char *id, unsigned step,
                                           rowlock_value **answer);

/* The change feed; see feed.md. */

typedef struct {
    const char *const *collections; /* ends with NULL; NULL for all that you may read */
    const char *after;              /* a cursor, "start" or "now"; NULL for the default */
} rowlock_selection;

typedef struct rowlock_feed rowlock_feed;

/* Starts now by default. With a `consumer`, it starts at that one's cursor unless `after` is a
 * cursor; one that does not exist yet stands at the start. Reading does not move it. */
rowlock_status rowlock_feed_open(rowlock *client, const rowlock_selection *selection,
                                 const char *consumer, rowlock_feed **feed);

/* Gives each event once and in commit order, or NULL if none came within `wait_ms`. It lasts until
 * the next call. Moving to another node can take longer. After ROWLOCK_UNREACHABLE, call again.
 * {cursor, commit, last, time, user, c, kind, and d, v, op or create; or topic, message} */
rowlock_status rowlock_feed_next(rowlock_feed *feed, uint64_t wait_ms, const rowlock_value **event);

/* How many events have been fetched and not given yet. 0 is a good time to save the cursor. */
size_t rowlock_feed_backlog(const rowlock_feed *feed);

/* Where to carry on after the events given so far. It lasts until the next rowlock_feed_next,
 * and before the first it may be `after` as you gave it. */
const char *rowlock_feed_cursor(const rowlock_feed *feed);

void rowlock_feed_close(rowlock_feed *feed);

/* A consumer is a cursor that the cluster keeps for you: {name, cursor, expired}. It moves back
 * only with `rewind`. */
rowlock_status rowlock_set_consumer(rowlock *client, const char *name, const char *cursor,
                                    bool rewind, const rowlock_conditions *conditions,
                                    rowlock_value **answer);
rowlock_status rowlock_get_consumer(rowlock *client, const char *name, rowlock_value **answer);
rowlock_status rowlock_list_consumers(rowlock *client, rowlock_visitor *visit, void *context);
rowlock_status rowlock_delete_consumer(rowlock *client, const char *name,
                                       const rowlock_conditions *conditions);

/* For admins: {name, url, collections, limit, cursor, behind, state, failures, error}. `limit` is
 * the most events in one call, or 0 for the default. */
rowlock_status rowlock_set_webhook(rowlock *client, const char *name, const char *url,
                                   const rowlock_selection *selection, uint64_t limit,
                                   const rowlock_conditions *conditions, rowlock_value **answer);
rowlock_status rowlock_get_webhook(rowlock *client, const char *name, rowlock_value **answer);
rowlock_status rowlock_list_webhooks(rowlock *client, rowlock_visitor *visit, void *context);
rowlock_status rowlock_delete_webhook(rowlock *client, const char *name,
                                      const rowlock_conditions *conditions);

/* Where an admin allows webhooks and participants to be. All but `url` may be NULL or 0. */
typedef struct {
    const char *url;         /* it, and all under it */
    const char *secret;      /* to sign with; otherwise the one it has, or a random one */
    const char *authorities; /* PEM, to trust in place of the system's */
    uint64_t timeout_ms, concurrency;
    bool webhooks_only; /* a webhook needs this, and no transaction may then call it */
} rowlock_destination;

/* {name, url, timeout, concurrency, participants, secret} */
rowlock_status rowlock_set_destination(rowlock *client, const char *name,
                                       const rowlock_destination *destination,
                                       const rowlock_conditions *conditions,
                                       rowlock_value **answer);
/* Visits the same without the secret. */
rowlock_status rowlock_list_destinations(rowlock *client, rowlock_visitor *visit, void *context);
rowlock_status rowlock_delete_destination(rowlock *client, const char *name,
                                          const rowlock_conditions *conditions);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
