#include "cli/import/plan.h"

#include <inttypes.h>

#include "cli/import/rehearsal.h"
#include "state/keys.h"

/* Old versions of sharedb-mongo removed the snapshot of a document that was deleted. */
static bool take_delete_as_snapshot(struct catalog *catalog, struct exported_document *document,
                                    struct arena *scratch, struct error *error)
{
    const struct edit_place *last = &document->ops.items[document->ops.count - 1];
    struct mongo_edit edit = catalog_load(catalog, scratch, last);
    document->snapshot = *last;
    document->snapshot.link = last->id;
    return value_get(&edit.body, "del") ||
           FAIL(error, ERR_DOC_DOES_NOT_EXIST, "it has ops, but no snapshot");
}

static bool load_snapshot(struct catalog *catalog, struct exported_document *document,
                          struct arena *scratch, struct rehearsal *out, struct error *error)
{
    struct bytes key;
    if (!document_key_make(scratch, document_key_collection(document->key),
                           document_key_id(document->key), &key, error) ||
        (!document->snapshot.size && !take_delete_as_snapshot(catalog, document, scratch, error)))
        return false;
    struct mongo_edit edit = catalog_load(catalog, scratch, &document->snapshot);
    return rehearsal_apply(out, scratch, &edit.body, error);
}

/* Follows the links back from the snapshot, and gathers what it meets at the end of `*ops`, which
 * it narrows to that. Where a link is absent, any op of the version is tried. */
static bool keep_committed(struct edit_places *ops, const struct edit_place *snapshot,
                           uint64_t *orphans, struct error *error)
{
    uint64_t missing = snapshot->version + 1;
    uint32_t link = snapshot->link;
    struct edit_place *end = ops->items + ops->count, *kept = end;
    for (size_t i = ops->count; i-- > 0;) {
        const struct edit_place *op = &ops->items[i];
        if (op->version + 1 == missing && (!link || op->id == link)) {
            link = op->link;
            missing--;
            *--kept = *op;
        } else if (op->version + 1 == missing ||
                   (op->version == missing && kept < end && op->id != kept->id)) {
            ++*orphans;
        }
    }
    *ops = (struct edit_places){kept, (size_t)(end - kept)};
    return !missing || FAIL(error, ERR_HISTORY_TRIMMED, "the op at version %" PRIu64 " is missing",
                            missing - 1);
}

static bool check_ops(struct catalog *catalog, struct edit_places ops,
                      const struct rehearsal *expected, struct arena *scratch, struct error *error)
{
    struct rehearsal rehearsal = {0};
    struct error refusal;
    bool is_good = true;
    for (size_t i = 0; is_good && i < ops.count; i++) {
        arena_clear(scratch);
        struct mongo_edit edit = catalog_load(catalog, scratch, &ops.items[i]);
        is_good =
            rehearsal_apply(&rehearsal, scratch, &edit.body, &refusal) ||
            FAIL(error, refusal.code, "the op at version %zu is refused: %s", i, refusal.message);
    }
    is_good =
        is_good && (rehearsals_equal(&rehearsal, expected, scratch) ||
                    FAIL(error, ERR_OT_OP_NOT_APPLIED, "its ops do not lead to its snapshot"));
    rehearsal_free(&rehearsal);
    return is_good;
}

static struct edit_places choose_edits(struct catalog *catalog, struct exported_document *document,
                                       const struct rehearsal *expected, struct arena *scratch,
                                       struct import_report *report)
{
    struct edit_places ops = document->ops;
    struct error error = {ERR_HISTORY_TRIMMED, "the export has none of its ops"};
    bool has_later_ops = ops.count && ops.items[ops.count - 1].version > document->snapshot.version;
    bool has_history = ops.count &&
                       keep_committed(&ops, &document->snapshot, &report->orphan_ops, &error) &&
                       check_ops(catalog, ops, expected, scratch, &error);
    if (!has_history || has_later_ops)
        report_add(report, FINDING_PARTIAL, document->key, NULL, "%s%s%s%s",
                   has_history ? "" : "only the snapshot is kept, as ",
                   has_history ? "" : error.message, !has_history && has_later_ops ? "; " : "",
                   has_later_ops ? "ops after the snapshot are left out: ShareDB was writing "
                                   "during the export, or stopped in the middle of a write"
                                 : "");
    return has_history ? ops : (struct edit_places){&document->snapshot, 1};
}

struct edit_places plan_document(struct catalog *catalog, struct exported_document *document,
                                 struct arena *scratch, struct import_report *report)
{
    struct rehearsal expected = {0};
    struct edit_places edits = {0};
    struct error error;
    if (load_snapshot(catalog, document, scratch, &expected, &error))
        edits = choose_edits(catalog, document, &expected, scratch, report);
    else
        report_add(report, FINDING_SKIPPED, document->key, NULL, "%s", error.message);
    rehearsal_free(&expected);
    arena_clear(scratch);
    return edits;
}
