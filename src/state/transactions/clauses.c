#include "state/transactions/clauses.h"

#include "state/counters.h"
#include "state/feed/feed.h"

void clause_pack(struct buffer *out, const struct clause *clause)
{
    struct buffer request = {0};
    request_pack(&request, &clause->request);
    pack_array(out, 6);
    pack_uint(out, clause->kind);
    pack_binary(out, clause->name);
    pack_int(out, clause->amount);
    pack_binary(out, clause->topic);
    pack_binary(out, clause->payload);
    pack_binary(out, buffer_bytes(&request));
    buffer_free(&request);
}

void clauses_pack_head(struct buffer *out, struct bytes fingerprint, size_t count)
{
    pack_array(out, 1 + count);
    pack_binary(out, fingerprint);
}

void clauses_pack(struct buffer *out, const struct clauses *clauses)
{
    clauses_pack_head(out, clauses->fingerprint, clauses->count);
    VECTOR_EACH (clause, *clauses)
        clause_pack(out, clause);
}

static bool makes_one_edit(const struct request *request)
{
    enum request_kind kind = request->kind;
    return !request->imported_ms && !request->is_resend && !request->described &&
           (kind <= REQUEST_PUT_TEXT || kind == REQUEST_UNDELETE || kind == REQUEST_REPLACE_ROW);
}

static bool is_one_value(struct arena *arena, struct bytes packed)
{
    value unpacked;
    return value_unpack_next(arena, &packed, &unpacked) && !packed.size;
}

static bool read_clause(struct arena *arena, struct fields fields, struct clause *out)
{
    out->kind = fields_small(&fields, CLAUSE_MESSAGE);
    out->name = fields_bytes(&fields);
    out->amount = fields_int(&fields);
    out->topic = fields_bytes(&fields);
    out->payload = fields_bytes(&fields);
    if (!request_unpack(arena, fields_bytes(&fields), &out->request) || fields.failed)
        return false;
    bool has_document = out->request.document_key.size;
    if (out->kind == CLAUSE_EDIT)
        return has_document && makes_one_edit(&out->request);
    if (out->kind == CLAUSE_MESSAGE)
        return out->name.size && out->name.size <= COLLECTION_MAX_BYTES &&
               out->topic.size <= MESSAGE_TOPIC_MAX_BYTES && is_one_value(arena, out->payload);
    return (has_document || out->kind != CLAUSE_IF_DOCUMENT) &&
           out->name.size <= COUNTER_NAME_MAX_BYTES;
}

bool clauses_unpack(struct arena *arena, struct bytes packed, struct clauses *out)
{
    struct fields fields = fields_unpack(arena, packed);
    *out = (struct clauses){.fingerprint = fields_bytes(&fields)};
    if (fields.failed || fields.left > CLAUSES_MAX || out->fingerprint.size > RECEIPT_BYTES)
        return false;
    out->items = arena_allocate(arena, (fields.left + 1) * sizeof *out->items);
    while (fields.left)
        if (!read_clause(arena, fields_array(&fields), &out->items[out->count++]))
            return false;
    return true;
}

struct bytes transaction_order_pack(struct arena *arena, const struct transaction_order *order)
{
    struct buffer packed = {0};
    pack_array(&packed, 4);
    pack_uint(&packed, order->verb);
    pack_binary(&packed, order->id);
    pack_binary(&packed, order->clauses);
    pack_uint(&packed, order->timeout_ms);
    return buffer_move(&packed, arena);
}

bool transaction_order_unpack(struct arena *arena, struct bytes packed,
                              struct transaction_order *out)
{
    struct fields fields = fields_unpack(arena, packed);
    out->verb = fields_small(&fields, VERB_REVERT);
    out->id = fields_bytes(&fields);
    out->clauses = fields_bytes(&fields);
    out->timeout_ms = fields_uint(&fields);
    return !fields.failed && out->id.size <= TRANSACTION_ID_MAX_BYTES &&
           (out->id.size || out->verb == VERB_RUN) && out->timeout_ms <= TRANSACTION_MAX_TIMEOUT_MS;
}
