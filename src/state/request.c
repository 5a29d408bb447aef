#include "state/request.h"

#include "base/pack.h"
#include "ot/delta_codec.h"
#include "state/keys.h"
#include "state/locks.h"

#define MAX_WEIGHED_COMPONENTS 200000
#define COMPONENT_OVERHEAD_BYTES 4

/* What every edit has. */
#define NUMBERS_OF(request)                                                                  \
    {                                                                                        \
        &(request)->author.sequence, &(request)->checked_index, &(request)->imported_ms,     \
            &(request)->imported_after_ms, &(request)->fence, &(request)->searched_versions, \
            &(request)->work_done                                                            \
    }
#define STRINGS_OF(request)                                                          \
    {                                                                                \
        &(request)->author.user, &(request)->author.source, &(request)->session_key, \
            &(request)->document_key, &(request)->sent_op                            \
    }

/* A keystroke has none of these. */
#define RARE_NUMBERS_OF(request)                                                                   \
    {                                                                                              \
        &(request)->range.start, &(request)->range.end, &(request)->session_id,                    \
            &(request)->ttl_ms, &(request)->row_id, &(request)->expected_version,                  \
            &(request)->lock.first_row_id, &(request)->lock.last_row_id, &(request)->lock.wait_ms, \
            &(request)->cluster.member_id, &(request)->cluster.nonce,                              \
            &(request)->cluster.cluster_version                                                    \
    }
#define RARE_STRINGS_OF(request)                                                                  \
    {                                                                                             \
        &(request)->text, &(request)->name, &(request)->lock.path, &(request)->description.title, \
            &(request)->description.folder, &(request)->description.owner, &(request)->receipt,   \
            &(request)->fingerprint, &(request)->cluster.secret, &(request)->cluster.address      \
    }
#define RARE_FLAGS_OF(request)                                                        \
    {                                                                                 \
        &(request)->is_strict, &(request)->needs_session, &(request)->adopts_session, \
            &(request)->cluster.votes                                                 \
    }

#define PACK_ALL(out, pack, list)               \
    for (size_t i = 0; i < COUNT_OF(list); i++) \
    (pack)(out, *(list)[i])
#define READ_ALL(fields, read, list)            \
    for (size_t i = 0; i < COUNT_OF(list); i++) \
    (*(list)[i] = (read)(fields))

static void pack_rare(struct buffer *out, const struct request *request)
{
    const uint64_t choices[] = {request->lock.target, request->right, request->described,
                                request->condition};
    const uint64_t *numbers[] = RARE_NUMBERS_OF(request);
    const struct bytes *strings[] = RARE_STRINGS_OF(request);
    const bool *flags[] = RARE_FLAGS_OF(request);
    pack_array(out, COUNT_OF(choices) + COUNT_OF(numbers) + COUNT_OF(strings) + COUNT_OF(flags));
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        pack_uint(out, choices[i]);
    PACK_ALL(out, pack_uint, numbers);
    PACK_ALL(out, pack_binary, strings);
    PACK_ALL(out, pack_bool, flags);
}

static bool read_rare(struct fields fields, struct request *out)
{
    uint64_t *numbers[] = RARE_NUMBERS_OF(out);
    struct bytes *strings[] = RARE_STRINGS_OF(out);
    bool *flags[] = RARE_FLAGS_OF(out);
    out->lock.target = fields_small(&fields, LOCK_WHOLE);
    out->right = fields_small(&fields, RIGHT_OWN);
    out->described = fields_small(&fields, DESCRIBES_TITLE | DESCRIBES_FOLDER | DESCRIBES_OWNER);
    out->condition = fields_small(&fields, IF_ABSENT);
    READ_ALL(&fields, fields_uint, numbers);
    READ_ALL(&fields, fields_bytes, strings);
    READ_ALL(&fields, fields_bool, flags);
    return !fields.failed && out->range.start <= out->range.end &&
           out->lock.wait_ms <= LOCK_MAX_WAIT_MS && out->name.size <= USER_MAX_BYTES &&
           out->receipt.size <= RECEIPT_BYTES && out->description.folder.size <= FOLDER_MAX_BYTES &&
           out->description.owner.size <= USER_MAX_BYTES;
}

void request_pack(struct buffer *out, const struct request *request)
{
    const uint64_t choices[] = {request->kind, request->type, request->granted, request->is_resend,
                                request->is_heavy};
    const uint64_t *numbers[] = NUMBERS_OF(request);
    const struct bytes *strings[] = STRINGS_OF(request);
    bool has_rare = request->kind > REQUEST_DELETE || request->described || request->condition ||
                    request->receipt.size;
    pack_array(out, COUNT_OF(choices) + COUNT_OF(numbers) + COUNT_OF(strings) + 3 + has_rare);
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        pack_uint(out, choices[i]);
    PACK_ALL(out, pack_uint, numbers);
    PACK_ALL(out, pack_binary, strings);
    pack_int(out, (int64_t)request->version);
    credential_pack(out, &request->credential);
    delta_pack(out, request->delta);
    if (has_rare)
        pack_rare(out, request);
}

size_t request_weight_bytes(const struct request *request)
{
    struct delta delta = request->delta;
    size_t weight_bytes = request->text.size + request->sent_op.size;
    if (delta.count > MAX_WEIGHED_COMPONENTS)
        return weight_bytes + delta.count * sizeof *delta.items;
    for (size_t i = 0; i < delta.count; i++)
        weight_bytes +=
            COMPONENT_OVERHEAD_BYTES + delta.items[i].content.size + delta.items[i].attributes.size;
    return weight_bytes;
}

static void keep_small(struct request *request, struct bytes *part, struct arena *arena)
{
    if (part->size && part != &request->text && part != &request->sent_op)
        *part = arena_clone(arena, *part);
}

void request_keep_small_parts(struct request *request, struct arena *arena)
{
    struct bytes *strings[] = STRINGS_OF(request), *rare[] = RARE_STRINGS_OF(request);
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        keep_small(request, strings[i], arena);
    for (size_t i = 0; i < COUNT_OF(rare); i++)
        keep_small(request, rare[i], arena);
}

bool request_unpack(struct arena *arena, struct bytes packed, struct request *out)
{
    struct fields fields = fields_unpack(arena, packed);
    uint64_t *numbers[] = NUMBERS_OF(out);
    struct bytes *strings[] = STRINGS_OF(out);
    *out = (struct request){.kind = fields_small(&fields, REQUEST_KINDS - 1)};
    out->type = fields_small(&fields, TYPE_LAST);
    out->granted = fields_small(&fields, RIGHT_OWN);
    out->is_resend = fields_small(&fields, true);
    out->is_heavy = fields_small(&fields, true);
    READ_ALL(&fields, fields_uint, numbers);
    READ_ALL(&fields, fields_bytes, strings);
    out->version = (uint64_t)fields_int(&fields);
    out->credential = credential_read(&fields);
    bool opens_session = out->kind == REQUEST_LOCK || out->kind == REQUEST_LOCK_NAME ||
                         out->kind == REQUEST_OPEN_SESSION;
    return delta_from_packed_value(arena, fields_value(&fields), &out->delta) &&
           (!fields.left || read_rare(fields_array(&fields), out)) && !fields.failed &&
           (out->type || (out->kind != REQUEST_CREATE && out->kind != REQUEST_RESTORE &&
                          out->kind != REQUEST_UNDELETE)) &&
           out->document_key.size <= DOCUMENT_KEY_MAX_BYTES &&
           !bytes_start_with(out->document_key, BYTES("\0")) &&
           out->author.user.size <= USER_MAX_BYTES &&
           (!opens_session || out->session_key.size == SESSION_KEY_BYTES);
}

/* A refusal is [code, message, conflict]. A success starts with a number, and the short form
 * that keystrokes have ends after three. */
static void pack_outcome(struct buffer *out, const struct result *result)
{
    bool has_body = result->body.size;
    if (result->code) {
        pack_array(out, 3 + has_body);
        pack_string(out, bytes_of(error_name(result->code)));
        pack_string(out, result->message);
        conflict_pack(out, &result->conflict);
        return;
    }
    bool is_short = !result->session_id && !result->number && !result->name.size && !has_body;
    pack_array(out, is_short ? 3 : 9 + EXTENT_FIELDS + has_body);
    pack_uint(out, result->version);
    pack_bool(out, result->amended);
    pack_bool(out, result->created);
    if (is_short)
        return;
    pack_uint(out, result->number);
    pack_string(out, result->name);
    pack_uint(out, result->session_id);
    pack_uint(out, result->ttl_ms);
    pack_uint(out, result->fence);
    pack_bool(out, result->is_path);
    extent_pack(out, &result->extent);
}

void result_pack(struct buffer *out, const struct result *result)
{
    pack_outcome(out, result);
    if (result->body.size)
        pack_binary(out, result->body);
}

void result_unpack(struct arena *arena, struct bytes packed, struct result *out)
{
    struct fields fields = fields_unpack(arena, packed);
    *out = (struct result){0};
    if (fields.left && value_is(fields.next, MSGPACK_OBJECT_STR)) {
        out->code = error_from_name(fields_bytes(&fields));
        out->message = fields_bytes(&fields);
        conflict_read(&fields, &out->conflict);
    } else {
        out->version = fields_uint(&fields);
        out->amended = fields_bool(&fields);
        out->created = fields_bool(&fields);
    }
    if (!out->code && fields.left) {
        out->number = fields_uint(&fields);
        out->name = fields_bytes(&fields);
        out->session_id = fields_uint(&fields);
        out->ttl_ms = fields_uint(&fields);
        out->fence = fields_uint(&fields);
        out->is_path = fields_bool(&fields);
        out->extent = extent_read(&fields);
    }
    if (fields.left)
        out->body = fields_bytes(&fields);
    ASSERT(!fields.failed);
}
