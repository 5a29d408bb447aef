/* What a query owns, and which documents and edits matter to it. */
#include "front/query/query.h"

#include "base/pack.h"
#include "ot/json0/path.h"
#include "state/keys.h"

/* Past this many pairs of a field and a component, it is cheaper to look at the document. */
#define MAX_PATHS_FOLLOWED 64

void *query_allocate(struct query *query, size_t size)
{
    VECTOR_PUSH(query->allocations, must_have(calloc(1, size + 1)));
    query->size_bytes += size + 4 * sizeof(void *);
    return VECTOR_LAST(query->allocations);
}

struct bytes query_keep(struct query *query, struct bytes b)
{
    char *place = query_allocate(query, b.size);
    return bytes_place(&place, b);
}

void query_free(struct query *query)
{
    VECTOR_EACH (allocation, query->allocations)
        free(*allocation);
    VECTOR_FREE(query->allocations);
    VECTOR_FREE(query->ids);
    VECTOR_FREE(query->members);
    free(query);
}

static bool step_is(struct field_path path, size_t step, const char *name)
{
    return step < path.count && bytes_equal(path.steps[step].name, bytes_of(name));
}

static void note_member(struct query *query, struct field_path path)
{
    struct buffer packed = {0};
    /* The root's path is empty. A number would be followed through a list at the root. */
    if (!step_is(path, 0, "_data") && path.steps[0].index == NO_INDEX)
        pack_string(&packed, path.steps[0].name);
    VECTOR_PUSH(query->members, query_keep(query, buffer_bytes(&packed)));
    buffer_free(&packed);
}

void query_note_field(struct query *query, struct field_path path)
{
    if (step_is(path, 0, "_v") || step_is(path, 0, "_m")) {
        query->depends_on_every_edit |= !step_is(path, 1, "ctime");
    } else if (!step_is(path, 0, "_id") && !step_is(path, 0, "_type")) {
        query->types_read |= 1U << TYPE_JSON0;
        if (step_is(path, 0, "ops"))
            query->types_read |= 1U << TYPE_RICH_TEXT;
        if (step_is(path, 0, "_data"))
            query->types_read |= 1U << TYPE_TEXT | 1U << TYPE_TEXT_UNICODE;
        note_member(query, path);
    }
}

void query_note_ids(struct query *query, const value *ids, size_t count)
{
    if (query->names_ids)
        return;
    query->names_ids = true;
    struct error unused;
    for (size_t i = 0; i < count; i++)
        if (name_check(value_bytes(&ids[i]), "", DOCUMENT_ID_MAX_BYTES, &unused))
            VECTOR_PUSH(query->ids, query_keep(query, value_bytes(&ids[i])));
    if (query->ids.count)
        qsort(query->ids.items, query->ids.count, sizeof(struct bytes), order_compare);
}

static bool may_match_id(const struct query *query, struct bytes id)
{
    return !query->names_ids ||
           (query->ids.count &&
            bsearch(&id, query->ids.items, query->ids.count, sizeof id, order_compare));
}

static bool touches_members(const struct query *query, struct delta op, struct arena *scratch)
{
    if (op.count * query->members.count > MAX_PATHS_FOLLOWED)
        return true;
    VECTOR_EACH (member, query->members) {
        struct bytes path = *member;
        for (size_t i = 0; i < op.count; i++)
            if (!path.size || json0_path_follow(scratch, &path, &op.items[i]) != JSON0_UNTOUCHED)
                return true;
    }
    return false;
}

bool query_depends_on(const struct query *query, struct bytes id, const struct edit *edit,
                      struct arena *scratch)
{
    if (!may_match_id(query, id))
        return false;
    if (edit->kind != EDIT_OP || query->depends_on_every_edit)
        return true;
    return query->types_read & 1U << edit->type &&
           (edit->type != TYPE_JSON0 || touches_members(query, edit->delta, scratch));
}
