/* subject: a document as a query sees it, which is as sharedb-mongo would store it.
 *
 * It is read in place: a step takes time in step with the query, not with the document, but for
 * the runs of rich text, where it may take a moment for each chunk. */
#pragma once

#include "front/query/query.h"
#include "ot/rope.h"

struct subject {
    struct bytes id;
    enum document_type type;
    uint64_t version, created_ms, changed_ms;
    const struct rope *rope; /* NULL if the query reads no content of this type */
    size_t text_units;       /* the query cannot tell longer texts from their starts */

    /* All zeros at first. */
    size_t work_ns; /* a rough estimate */
    struct buffer text, tokens;
    msgpack_object_kv times[2], run_members[2];
    size_t run_start, run_end; /* of the run in `run_members` */
    uint32_t run_member_count;
    struct arena *run_arena;
};

enum spot_kind {
    SPOT_MISSING,
    SPOT_ROOT,
    SPOT_VALUE,
    SPOT_TOKENS,
    SPOT_RUNS /* the `ops` of rich text */
};

/* A value in a subject. One within a run of rich text lasts until another run is looked at. */
struct spot {
    enum spot_kind kind;
    enum rank rank;
    size_t position; /* in the rope */
    value value;
};

#define MISSING_SPOT ((struct spot){.kind = SPOT_MISSING, .rank = RANK_NULL})
#define ROOT_SPOT ((struct spot){.kind = SPOT_ROOT, .rank = RANK_OBJECT})

/* An object's member, or an array's element. */
struct spot spot_child(struct subject *subject, const struct spot *parent, struct path_step step);

/* A place in an array. Past the end, `spot` is missing. */
struct element {
    struct spot spot;
    size_t index;
};

struct element element_first(struct subject *subject, const struct spot *array);
void element_next(struct subject *subject, const struct spot *array, struct element *element);
size_t spot_count_elements(struct subject *subject, const struct spot *array);

/* Replaces `out` with at most `enough` bytes of the value's spelling. A missing one is null. */
void spot_spell(struct subject *subject, const struct spot *spot, size_t enough,
                struct buffer *out);

void subject_free(struct subject *subject);
