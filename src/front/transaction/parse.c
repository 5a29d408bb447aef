/* A transaction as clients write it. A member that is not known is refused, since a misspelt
 * condition would otherwise not be checked. */
#include "front/transaction/call.h"

#include "base/crypto.h"
#include "front/ids/amounts.h"
#include "front/lock_request.h"
#include "state/counters.h"
#include "state/feed/feed.h"

#define BADLY_FORMED(reader, ...) FAIL((reader)->error, ERR_MESSAGE_BADLY_FORMED, __VA_ARGS__)

/* Packed. As for an edit in the feed: each reader encodes it in one go, and a receiver must take
 * it. */
#define MESSAGE_MAX_BYTES MIB

struct reader {
    const struct identity *identity;
    struct arena *arena;
    const value *item;
    struct clause clause;
    struct error *error;
};

static const value *member(const struct reader *reader, const char *name)
{
    return value_get(reader->item, name);
}

static bool read_document(struct reader *reader)
{
    struct request *request = &reader->clause.request;
    if (!document_key_make(reader->arena, value_bytes(member(reader, "c")),
                           value_bytes(member(reader, "d")), &request->document_key, reader->error))
        return false;
    request->granted = access_claimant(reader->identity, request->document_key).granted;
    return true;
}

static bool read_version_condition(struct reader *reader)
{
    struct request *request = &reader->clause.request;
    request->condition = IF_VERSION;
    return read_document(reader) &&
           (!value_is_null(member(reader, "version")) ||
            BADLY_FORMED(reader, "version must not be null")) &&
           read_optional_count(member(reader, "version"), "version", &request->expected_version,
                               reader->error);
}

static bool read_existence_condition(struct reader *reader)
{
    const value *exists = member(reader, "exists");
    reader->clause.request.condition = value_is_true(exists) ? IF_PRESENT : IF_ABSENT;
    return read_document(reader) && (value_is(exists, MSGPACK_OBJECT_BOOLEAN) ||
                                     BADLY_FORMED(reader, "exists must be true or false"));
}

static bool read_lock(struct reader *reader)
{
    return read_fence(member(reader, clause_is_step(&reader->clause) ? "unlock" : "fence"),
                      &reader->clause.request.fence, reader->error);
}

static bool read_counter(struct reader *reader)
{
    struct clause *clause = &reader->clause;
    const char *name = clause_is_step(clause) ? "by" : "value";
    clause->name = value_bytes(member(reader, "counter"));
    clause->amount = 1;
    clause->request.granted = identity_granted(reader->identity, SERVICE_IDS, clause->name);
    return name_check(clause->name, "the counter", COUNTER_NAME_MAX_BYTES, reader->error) &&
           ((clause_is_step(clause) && !member(reader, name)) ||
            read_amount(member(reader, name), name, &clause->amount, reader->error)) &&
           (!clause_is_step(clause) || clause->amount != INT64_MIN ||
            BADLY_FORMED(reader, "by must be above -2^63, so that it can be reverted"));
}

static bool read_edit(struct reader *reader)
{
    struct request *request = &reader->clause.request;
    return read_document(reader) &&
           read_optional_count(member(reader, "v"), "v", &request->version, reader->error) &&
           edit_request_read(reader->arena, reader->item, request, reader->error) &&
           (request->kind != REQUEST_OP || !value_is_null(member(reader, "op")) ||
            BADLY_FORMED(reader, "op, create and del must not be null"));
}

static bool read_replacement(struct reader *reader)
{
    struct request *request = &reader->clause.request;
    const value *row = member(reader, "row"), *text = member(reader, "text");
    request->kind = row ? REQUEST_REPLACE_ROW : REQUEST_PUT_TEXT;
    request->text = value_bytes(text);
    return read_document(reader) &&
           (value_is(text, MSGPACK_OBJECT_STR) || BADLY_FORMED(reader, "text must be a string")) &&
           (!row || read_row_id(row, "row", &request->row_id, reader->error));
}

static bool read_message(struct reader *reader)
{
    struct clause *clause = &reader->clause;
    const value *topic = member(reader, "topic");
    struct buffer packed = {0};
    pack_value(&packed, member(reader, "message"));
    clause->payload = buffer_move(&packed, reader->arena);
    clause->name = value_bytes(member(reader, "c"));
    clause->topic = value_bytes(topic);
    clause->request.granted = identity_granted(reader->identity, clause->name, NO_BYTES);
    return name_check(clause->name, "the collection", COLLECTION_MAX_BYTES, reader->error) &&
           (clause->payload.size <= MESSAGE_MAX_BYTES ||
            FAIL(reader->error, ERR_LIMIT_EXCEEDED, "a message can have 1 MiB")) &&
           (!topic ||
            name_check(clause->topic, "the topic", MESSAGE_TOPIC_MAX_BYTES, reader->error));
}

static const struct form {
    enum clause_kind kind;
    const char *members; /* it is known by the first */
    bool (*read)(struct reader *reader);
} forms[] = {
    {CLAUSE_IF_DOCUMENT, "version c d", read_version_condition},
    {CLAUSE_IF_DOCUMENT, "exists c d", read_existence_condition},
    {CLAUSE_IF_FENCE, "fence", read_lock},
    {CLAUSE_IF_COUNTER, "counter value", read_counter},
    {CLAUSE_EDIT, "op c d v", read_edit},
    {CLAUSE_EDIT, "create c d", read_edit},
    {CLAUSE_EDIT, "del c d", read_edit},
    {CLAUSE_EDIT, "text c d row", read_replacement},
    {CLAUSE_COUNT, "counter by", read_counter},
    {CLAUSE_UNLOCK, "unlock", read_lock},
    {CLAUSE_MESSAGE, "message c topic", read_message},
};

static bool has_mark(const value *item, const struct form *form)
{
    struct bytes mark = {form->members, strcspn(form->members, " ")};
    for (size_t i = 0; item->type == MSGPACK_OBJECT_MAP && i < item->via.map.size; i++)
        if (bytes_equal(value_bytes(&item->via.map.ptr[i].key), mark))
            return true;
    return false;
}

static bool read_clause(struct reader *reader, bool is_step)
{
    for (const struct form *form = forms; form < forms + COUNT_OF(forms); form++) {
        if ((form->kind >= CLAUSE_EDIT) != is_step || !has_mark(reader->item, form))
            continue;
        reader->clause = (struct clause){
            .kind = form->kind, .request = {.kind = REQUEST_OP, .version = CURRENT_VERSION}};
        return check_members(reader->item, form->members, reader->error) && form->read(reader);
    }
    return BADLY_FORMED(reader, "it must be an object with one of %s",
                        is_step ? "op, create, del, text, counter, unlock and message"
                                : "version, exists, fence and counter");
}

static bool read_list(struct reader *reader, const value *list, bool is_step, struct buffer *out)
{
    for (size_t i = 0; !value_is_null(list) && i < list->via.array.size; i++) {
        reader->item = &list->via.array.ptr[i];
        if (!read_clause(reader, is_step)) {
            struct error cause = *reader->error;
            return FAIL(reader->error, cause.code, "%s %zu: %s", is_step ? "step" : "condition", i,
                        cause.message);
        }
        clause_pack(out, &reader->clause);
    }
    return true;
}

static struct bytes fingerprint_of(const value *conditions, const value *steps,
                                   char digest[SHA256_BYTES])
{
    struct buffer packed = {0};
    if (!value_is_null(conditions) && conditions->via.array.size)
        pack_canonical(&packed, conditions);
    pack_canonical(&packed, steps);
    sha256(buffer_bytes(&packed), digest);
    buffer_free(&packed);
    return (struct bytes){digest, RECEIPT_BYTES};
}

bool transaction_read(const struct identity *identity, struct arena *arena, const value *body,
                      bool is_named, struct bytes *steps, struct error *error)
{
    struct reader reader = {.identity = identity, .arena = arena, .error = error};
    const value *conditions = value_get(body, "if"), *actions = value_get(body, "do");
    if (!value_is(actions, MSGPACK_OBJECT_ARRAY) ||
        !(value_is_null(conditions) || conditions->type == MSGPACK_OBJECT_ARRAY))
        return BADLY_FORMED(&reader, "do must be a list of steps, and if a list of conditions");
    size_t count =
        actions->via.array.size + (value_is_null(conditions) ? 0 : conditions->via.array.size);
    if (count > CLAUSES_MAX)
        return FAIL(error, ERR_LIMIT_EXCEEDED, "a transaction can have %d conditions and steps",
                    CLAUSES_MAX);
    char digest[SHA256_BYTES];
    struct buffer packed = {0};
    clauses_pack_head(&packed, is_named ? fingerprint_of(conditions, actions, digest) : NO_BYTES,
                      count);
    bool is_valid = check_members(body, "if do timeout", error) &&
                    read_list(&reader, conditions, false, &packed) &&
                    read_list(&reader, actions, true, &packed);
    *steps = buffer_move(&packed, arena);
    return is_valid;
}
