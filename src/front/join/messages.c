#include "front/join/messages.h"

#include <stdio.h>

#include "base/crypto.h"
#include "base/pack.h"

#define CHECK_BYTES 3

void join_token_write(struct buffer *out, struct bytes secret, const struct charter *charter,
                      uint64_t first_id)
{
    struct buffer contents = {0};
    char check[SHA256_BYTES];
    buffer_add(&contents, secret);
    authority_pin(bytes_of(charter->authority), buffer_extend(&contents, AUTHORITY_PIN_BYTES));
    const struct member *first = members_find(&charter->members, first_id);
    size_t count = first != NULL;
    if (first)
        buffer_add(&contents, bytes_of(first->address));
    VECTOR_EACH (member, charter->members)
        if (member != first && member->votes && count < JOIN_TOKEN_ADDRESSES)
            buffer_printf(&contents, "%s%s", count++ ? "," : "", member->address);
    sha256(buffer_bytes(&contents), check);
    buffer_add(&contents, (struct bytes){check, CHECK_BYTES});
    buffer_add(out, BYTES(JOIN_TOKEN_PREFIX));
    base64url_add(out, buffer_bytes(&contents));
    buffer_free(&contents);
}

static bool read_contents(struct bytes contents, struct join_token *out)
{
    char check[SHA256_BYTES];
    if (contents.size <= JOIN_SECRET_BYTES + AUTHORITY_PIN_BYTES + CHECK_BYTES)
        return false;
    contents.size -= CHECK_BYTES;
    sha256(contents, check);
    memcpy(out->secret, contents.data, JOIN_SECRET_BYTES);
    memcpy(out->pin, contents.data + JOIN_SECRET_BYTES, AUTHORITY_PIN_BYTES);
    struct bytes rest = bytes_from(contents, JOIN_SECRET_BYTES + AUTHORITY_PIN_BYTES);
    for (out->address_count = 0; rest.size && out->address_count < JOIN_TOKEN_ADDRESSES;) {
        struct bytes address = bytes_split(&rest, ',');
        snprintf(out->addresses[out->address_count++], ADDRESS_MAX_BYTES, "%.*s",
                 BYTES_ARGS(address));
    }
    return memcmp(check, contents.data + contents.size, CHECK_BYTES) == 0;
}

bool join_token_read(struct bytes text, struct join_token *out)
{
    struct buffer compact = {0}, contents = {0};
    for (size_t i = 0; i < text.size; i++)
        if (isgraph((uint8_t)text.data[i]))
            buffer_add_char(&compact, text.data[i]);
    bool valid =
        bytes_start_with(buffer_bytes(&compact), BYTES(JOIN_TOKEN_PREFIX)) &&
        base64_decode(bytes_from(buffer_bytes(&compact), strlen(JOIN_TOKEN_PREFIX)), &contents) &&
        read_contents(buffer_bytes(&contents), out);
    buffer_free(&compact);
    buffer_free(&contents);
    return valid;
}

void join_request_pack(struct buffer *out, const struct join_request *request)
{
    pack_array(out, 4);
    pack_binary(out, request->secret);
    pack_string(out, request->address);
    pack_uint(out, request->nonce);
    pack_uint(out, request->cluster_version);
}

bool join_request_unpack(struct arena *arena, struct bytes frame, struct join_request *out)
{
    struct fields fields = fields_unpack(arena, frame);
    out->secret = fields_bytes(&fields);
    out->address = fields_bytes(&fields);
    out->nonce = fields_uint(&fields);
    out->cluster_version = fields_uint(&fields);
    return !fields.failed;
}

void join_answer_pack(struct buffer *out, const struct join_answer *answer)
{
    pack_array(out, 4);
    pack_string(out, bytes_of(error_name(answer->error.code)));
    pack_string(out, bytes_of(answer->error.message));
    pack_string(out, answer->identity);
    pack_binary(out, answer->members);
}

bool join_answer_unpack(struct arena *arena, struct bytes frame, struct join_answer *out)
{
    struct fields fields = fields_unpack(arena, frame);
    struct bytes code = fields_bytes(&fields), message = fields_bytes(&fields);
    error_set(&out->error, error_from_name(code), "%.*s", BYTES_ARGS(message));
    out->identity = fields_bytes(&fields);
    out->members = fields_bytes(&fields);
    return !fields.failed;
}
