#include "front/rest/import.h"

#include <inttypes.h>

#include "front/edit_request.h"
#include "state/document.h"
#include "state/keys.h"

#define BADLY_FORMED(error, ...) FAIL(error, ERR_MESSAGE_BADLY_FORMED, __VA_ARGS__)

static bool read_count(const value *edit, const char *name, bool is_needed, uint64_t *out,
                       struct error *error)
{
    const value *number = value_get(edit, name);
    *out = value_is_count(number) ? number->via.u64 : 0;
    return (value_is_count(number) && *out < MAX_SAFE_INTEGER) || (!number && !is_needed) ||
           BADLY_FORMED(error, "%s must be a whole number", name);
}

static bool read_name(const value *edit, const char *name, size_t max_bytes, struct bytes *out,
                      struct error *error)
{
    const value *text = value_get(edit, name);
    *out = value_bytes(text);
    return !text || name_check(*out, name, max_bytes, error);
}

static bool read_edit(struct arena *arena, const value *edit, struct request *out,
                      struct error *error)
{
    *out = (struct request){0};
    return document_key_make(arena, value_bytes(value_get(edit, "c")),
                             value_bytes(value_get(edit, "d")), &out->document_key, error) &&
           read_count(edit, "v", true, &out->version, error) &&
           read_count(edit, "ts", true, &out->imported_ms, error) &&
           (out->imported_ms || BADLY_FORMED(error, "ts must be above 0")) &&
           read_count(edit, "after", false, &out->imported_after_ms, error) &&
           read_name(edit, "user", USER_MAX_BYTES, &out->author.user, error) &&
           read_name(edit, "src", SOURCE_MAX_BYTES, &out->author.source, error) &&
           read_count(edit, "seq", out->author.source.size, &out->author.sequence, error) &&
           edit_request_read(arena, edit, out, error);
}

static bool add_to_run(struct arena *arena, struct import_batch *batch, struct request *edit,
                       struct error *error)
{
    struct import_run *run;
    TABLE_FIND(batch->runs, edit->document_key, run);
    if (!run) {
        run = arena_allocate(arena, sizeof *run);
        *run = (struct import_run){.key = edit->document_key, .edits = edit, .count = 1};
        TABLE_ADD(batch->runs, run);
        return true;
    }
    const struct request *previous = &run->edits[run->count++ - 1];
    return (previous + 1 == edit && previous->version + 1 == edit->version &&
            previous->imported_ms == edit->imported_after_ms) ||
           BADLY_FORMED(error, "a document's edits must stand together, each with the next v, and "
                               "with the ts of the one before as its after");
}

bool import_batch_read(struct arena *arena, const value *body, struct import_batch *out,
                       struct error *error)
{
    struct fields edits = fields_of(value_get(body, "edits"));
    *out = (struct import_batch){0};
    if (edits.failed)
        return BADLY_FORMED(error, "edits must be an array");
    if (edits.left > IMPORT_MAX_EDITS)
        return FAIL(error, ERR_LIMIT_EXCEEDED, "there are more than %d edits", IMPORT_MAX_EDITS);
    out->edits = arena_allocate(arena, edits.left * sizeof *out->edits);
    for (struct error problem; edits.left; out->count++) {
        struct request *edit = &out->edits[out->count];
        if (!read_edit(arena, fields_value(&edits), edit, &problem) ||
            !add_to_run(arena, out, edit, &problem))
            return FAIL(error, problem.code, "edit %zu: %s", out->count, problem.message);
    }
    return true;
}

void import_batch_free(struct import_batch *batch)
{
    HASH_CLEAR(hh, batch->runs);
}

/* A snapshot that stands in for an op has its time, but no source. */
static bool is_same_edit(const struct request *ours, const struct edit *held)
{
    return held->time_ms == ours->imported_ms &&
           (!ours->author.source.size || (bytes_equal(held->author.source, ours->author.source) &&
                                          held->author.sequence == ours->author.sequence));
}

/* History does not hold the edit that starts a document at a later version. */
static bool is_known_start(const struct request *ours, const struct document *document)
{
    return (document->created_version == ours->version &&
            document->created_ms == ours->imported_ms) ||
           (document->version == ours->version + 1 && document->changed_ms == ours->imported_ms);
}

static bool refuse_other_writer(const struct document *document, struct error *error)
{
    return FAIL(error, ERR_VERSION_MISMATCH,
                "the cluster has it at version %" PRIu64 ", with edits that are not these",
                document->version);
}

bool import_run_compare(struct import_run *run, struct state *state, struct error *error)
{
    struct document *document = document_visit(state, run->key);
    uint64_t first = run->edits->version, previous_ms = run->edits->imported_after_ms;
    run->present = 0;
    run->is_trimmed = false;
    if (!document->version && !previous_ms)
        return true;
    if (document->version < first && previous_ms)
        return FAIL(error, ERR_VERSION_MISMATCH,
                    "the cluster has it at version %" PRIu64 ", and lacks the edits up to %" PRIu64,
                    document->version, first);

    size_t present = document->version > first ? MIN(document->version - first, run->count) : 0;
    for (const struct request *ours = run->edits; ours < run->edits + present; ours++) {
        const struct edit *held = document_edit(state, document, ours->version);
        if (held && !is_same_edit(ours, held))
            return refuse_other_writer(document, error);
        bool is_start = !ours->imported_after_ms;
        run->is_trimmed |= !held && !(is_start && is_known_start(ours, document));
        previous_ms = ours->imported_ms;
    }
    if (document->version <= first + run->count && previous_ms != document->changed_ms)
        return refuse_other_writer(document, error);
    run->present = present;
    return true;
}
