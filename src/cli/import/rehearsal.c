#include "cli/import/rehearsal.h"

#include "base/pack.h"
#include "front/edit_request.h"

static const struct content_limits widest_limits = {.size_bytes = DELTA_MAX_UNITS,
                                                    .depth = VALUE_MAX_DEPTH};

static bool change(struct rehearsal *rehearsal, const struct type *type, struct arena *scratch,
                   struct delta op, struct error *error)
{
    if (!type->check(scratch, &rehearsal->rope, &op, &widest_limits, error))
        return false;
    bool applied = type->apply(&rehearsal->rope, op, &rehearsal->next_row_id, scratch);
    ASSERT(applied);
    chunk_tree_forget_changes(&rehearsal->rope.tree);
    return true;
}

bool rehearsal_apply(struct rehearsal *rehearsal, struct arena *scratch, const value *body,
                     struct error *error)
{
    struct request request = {0};
    if (!edit_request_read(scratch, body, &request, error))
        return false;
    if (request.kind == REQUEST_DELETE) {
        rehearsal_free(rehearsal);
        return true;
    }
    if (request.kind == REQUEST_CREATE) {
        if (rehearsal->type)
            return FAIL(error, ERR_DOC_ALREADY_CREATED, "the document exists already");
        rehearsal->type = type_of(request.type);
        /* Content goes in as the inserts that it is, whatever its type. */
        return change(rehearsal, &rich_text_type, scratch, request.delta, error);
    }
    if (!rehearsal->type)
        return FAIL(error, ERR_DOC_DOES_NOT_EXIST, "the document does not exist");
    const value *op = value_get(body, "op");
    return !op || (rehearsal->type->parse_op(scratch, op, &request.delta, error) &&
                   change(rehearsal, rehearsal->type, scratch, request.delta, error));
}

/* As clients would read it, but whatever the order of keys. */
static struct bytes canonical_content(const struct rehearsal *rehearsal, struct arena *scratch)
{
    struct delta_builder runs = {.arena = scratch};
    struct rope_cursor cursor = rope_seek(&rehearsal->rope, 0);
    for (struct component run; rope_take(&cursor, DELTA_MAX_UNITS, &run);)
        delta_append(&runs, run);
    struct buffer text = {0};
    type_write_content(rehearsal->type, &(struct json){.out = &text},
                       (struct delta){runs.items, runs.count});
    value content;
    struct error error;
    struct buffer packed = {0};
    if (!json_parse(scratch, buffer_bytes(&text), VALUE_MAX_DEPTH, &content, &error))
        return buffer_move(&text, scratch);
    pack_canonical(&packed, &content);
    buffer_free(&text);
    return buffer_move(&packed, scratch);
}

bool rehearsals_equal(const struct rehearsal *a, const struct rehearsal *b, struct arena *scratch)
{
    return a->type == b->type &&
           (!a->type || bytes_equal(canonical_content(a, scratch), canonical_content(b, scratch)));
}

void rehearsal_free(struct rehearsal *rehearsal)
{
    chunk_tree_free(&rehearsal->rope.tree);
    *rehearsal = (struct rehearsal){0};
}
