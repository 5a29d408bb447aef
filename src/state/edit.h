/* edit: one version's worth of change to a document, as history keeps it. */
#pragma once

#include "ot/type.h"

/* These numbers are stored. */
#define CURRENT_VERSION UINT64_MAX

enum edit_kind {
    EDIT_CREATE = 0,
    EDIT_OP = 1,
    EDIT_DELETE = 2
};

/* A resend is known by all three. An edit that came through REST has no source. */
struct authorship {
    struct bytes user;
    struct bytes source; /* ShareDB's `src` */
    uint64_t sequence;
};

static inline bool authorship_equal(const struct authorship *a, const struct authorship *b)
{
    return a->sequence == b->sequence && a->source.size && bytes_equal(a->source, b->source) &&
           bytes_equal(a->user, b->user);
}

struct edit {
    size_t references; /* 0 while it only borrows its parts */
    size_t size_bytes;
    enum edit_kind kind;
    enum document_type type; /* TYPE_NONE for a delete */
    uint64_t version;        /* the one that it applies to */
    uint64_t log_index;
    uint64_t time_ms;
    uint64_t latest_ms; /* of this edit and all before it, since clocks can go back */
    bool follows_checkpoint;
    bool is_imported; /* so its user is only what another system said */
    struct authorship author;
    struct delta delta;
    struct bytes amendment; /* packed; empty unless a lock refused part of the op */
};

/* Returns a counted copy that owns its parts. */
struct edit *edit_clone(const struct edit *edit);
struct edit *edit_hold(struct edit *edit);
void edit_release(struct edit *edit);

/* What an edit does, without its place or author: the same last fields in the log and in history.
 */
static inline size_t edit_body_fields(const struct edit *edit)
{
    return edit->amendment.size ? 3 : 2;
}

void edit_pack_body(struct buffer *out, const struct edit *edit);
void edit_read_body(struct arena *arena, struct fields *fields, struct edit *edit);

#define AUTHOR_FIELDS 3
void author_pack(struct buffer *out, const struct authorship *author);
struct authorship author_read(struct fields *fields);

/* The author, and then the body. */
static inline size_t edit_authored_fields(const struct edit *edit)
{
    return AUTHOR_FIELDS + edit_body_fields(edit);
}

void edit_pack_authored(struct buffer *out, const struct edit *edit);
void edit_read_authored(struct arena *arena, struct fields *fields, struct edit *edit);

/* What checks and applies a create or an op. Content is a delta of inserts, whatever its type. */
static inline const struct type *edit_algebra(const struct edit *edit)
{
    return edit->kind == EDIT_CREATE ? &rich_text_type : type_of(edit->type);
}

/* Applies a create or an op. False, with the rope in any state, if it does not fit. */
bool edit_apply(const struct edit *edit, struct rope *rope, uint64_t *next_row_id,
                struct arena *scratch);

/* The same, but a create also gives the last row its id. */
bool edit_apply_with_rows(const struct edit *edit, struct rope *rope, uint64_t *next_row_id,
                          struct arena *scratch);

#define CONFLICT_MAX_ROWS 32

/* Whose lock stood in the way, and the first rows or the path at which it did. In strict mode,
 * there may be rows and no holder. */
struct lock_conflict {
    struct bytes holder;
    struct bytes path;
    size_t row_count;
    uint64_t row_ids[CONFLICT_MAX_ROWS];
};

static inline enum error_code conflict_code(const struct lock_conflict *conflict)
{
    return conflict->holder.size ? ERR_ROW_LOCKED
           : conflict->row_count ? ERR_LOCK_REQUIRED
                                 : NO_ERROR;
}

void conflict_pack(struct buffer *out, const struct lock_conflict *conflict);
void conflict_read(struct fields *fields, struct lock_conflict *conflict);

struct amendment {
    struct delta fixup;     /* from the attempted op's result to the committed op's */
    struct delta attempted; /* so that the refused text is not lost */
    struct lock_conflict conflict;
};

void amendment_pack(struct buffer *out, const struct amendment *amendment);
void amendment_unpack(struct arena *arena, struct bytes packed, struct amendment *out);
