#include "state/request.h"

#include "base/pack.h"
#include "ot/delta_codec.h"
#include "state/keys.h"
#include "state/locks.h"

void request_pack(struct buffer *out, const struct request *request)
{
    bool is_edit = request->kind <= REQUEST_DELETE;
    pack_array(out, is_edit ? 17 : 34);
    pack_uint(out, request->kind);
    pack_string(out, request->author.user);
    pack_string(out, request->author.source);
    pack_uint(out, request->author.sequence);
    pack_binary(out, request->session_key);
    pack_binary(out, request->document_key);
    pack_int(out, (int64_t)request->version);
    pack_bool(out, request->is_resend);
    delta_pack(out, request->delta);
    pack_uint(out, request->type);
    pack_binary(out, request->sent_op);
    pack_uint(out, request->imported_ms);
    pack_uint(out, request->imported_after_ms);
    pack_uint(out, request->fence);
    pack_uint(out, request->searched_versions);
    pack_uint(out, request->work_done);
    pack_bool(out, request->is_heavy);
    if (is_edit)
        return;
    pack_uint(out, request->range.start);
    pack_uint(out, request->range.end);
    pack_uint(out, request->session_id);
    pack_uint(out, request->ttl_ms);
    pack_uint(out, request->lock.target);
    pack_uint(out, request->lock.first_row_id);
    pack_uint(out, request->lock.last_row_id);
    pack_binary(out, request->lock.path);
    pack_uint(out, request->lock.wait_ms);
    pack_bool(out, request->is_strict);
    pack_string(out, request->name);
    pack_uint(out, request->cluster.member_id);
    pack_bool(out, request->cluster.votes);
    pack_binary(out, request->cluster.secret);
    pack_string(out, request->cluster.address);
    pack_uint(out, request->cluster.nonce);
    pack_uint(out, request->cluster.cluster_version);
}

bool request_unpack(struct arena *arena, struct bytes packed, struct request *out)
{
    struct fields fields = fields_unpack(arena, packed);
    *out = (struct request){.kind = fields_small(&fields, REQUEST_KINDS - 1)};
    out->author.user = fields_bytes(&fields);
    out->author.source = fields_bytes(&fields);
    out->author.sequence = fields_uint(&fields);
    out->session_key = fields_bytes(&fields);
    out->document_key = fields_bytes(&fields);
    out->version = (uint64_t)fields_int(&fields);
    out->is_resend = fields_bool(&fields);
    fields.failed |= !delta_from_packed_value(arena, fields_value(&fields), &out->delta);
    out->type = fields_small(&fields, TYPE_LAST);
    out->sent_op = fields_bytes(&fields);
    out->imported_ms = fields_uint(&fields);
    out->imported_after_ms = fields_uint(&fields);
    out->fence = fields_uint(&fields);
    out->searched_versions = fields_uint(&fields);
    out->work_done = fields_uint(&fields);
    out->is_heavy = fields_bool(&fields);
    if (out->kind > REQUEST_DELETE) {
        out->range.start = fields_uint(&fields);
        out->range.end = fields_uint(&fields);
        out->session_id = fields_uint(&fields);
        out->ttl_ms = fields_uint(&fields);
        out->lock.target = fields_small(&fields, LOCK_WHOLE);
        out->lock.first_row_id = fields_uint(&fields);
        out->lock.last_row_id = fields_uint(&fields);
        out->lock.path = fields_bytes(&fields);
        out->lock.wait_ms = fields_small(&fields, LOCK_MAX_WAIT_MS);
        out->is_strict = fields_bool(&fields);
        out->name = fields_bytes(&fields);
        out->cluster.member_id = fields_uint(&fields);
        out->cluster.votes = fields_bool(&fields);
        out->cluster.secret = fields_bytes(&fields);
        out->cluster.address = fields_bytes(&fields);
        out->cluster.nonce = fields_uint(&fields);
        out->cluster.cluster_version = fields_uint(&fields);
    }
    return !fields.failed &&
           (out->type || (out->kind != REQUEST_CREATE && out->kind != REQUEST_RESTORE)) &&
           out->range.start <= out->range.end && out->document_key.size <= DOCUMENT_KEY_MAX_BYTES &&
           (out->kind != REQUEST_LOCK || out->session_key.size == SESSION_KEY_BYTES);
}

/* A refusal is [code, message, conflict]. A success starts with a number, and the short form
 * that keystrokes have ends after three. */
void result_pack(struct buffer *out, const struct result *result)
{
    if (result->code) {
        pack_array(out, 3);
        pack_string(out, bytes_of(error_name(result->code)));
        pack_string(out, result->message);
        conflict_pack(out, &result->conflict);
        return;
    }
    bool is_short = !result->session_id && !result->number;
    pack_array(out, is_short ? 3 : 8 + EXTENT_FIELDS);
    pack_uint(out, result->version);
    pack_bool(out, result->amended);
    pack_bool(out, result->created);
    if (is_short)
        return;
    pack_uint(out, result->number);
    pack_uint(out, result->session_id);
    pack_uint(out, result->ttl_ms);
    pack_uint(out, result->fence);
    pack_bool(out, result->is_path);
    extent_pack(out, &result->extent);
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
        out->session_id = fields_uint(&fields);
        out->ttl_ms = fields_uint(&fields);
        out->fence = fields_uint(&fields);
        out->is_path = fields_bool(&fields);
        out->extent = extent_read(&fields);
    }
    ASSERT(!fields.failed);
}
