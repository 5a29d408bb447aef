#include "front/link_token.h"

#include "base/crypto.h"
#include "base/text.h"
#include "state/state.h"

#define SECRET_BYTES 24
#define GUEST_SECRET_MIN_BYTES 16
#define GUEST_SECRET_MAX_BYTES 64
#define GUEST_NAME_MAX_BYTES 64
#define GUEST_HASH_BYTES 9
#define BASE64URL_DASH 62

/* An id that starts with a dash would pass for an option on a command line. */
void link_token_draw(struct buffer *out)
{
    char id[CREDENTIAL_ID_BYTES];
    do {
        out->size = 0;
        buffer_add(out, BYTES(LINK_PREFIX));
        random_text_add(out, SECRET_BYTES);
        credential_id_of(buffer_bytes(out), id);
    } while ((uint8_t)id[0] >> 2 == BASE64URL_DASH);
}

static bool add_guest(struct buffer *user, struct bytes token, struct bytes guest)
{
    struct bytes secret = bytes_split(&guest, '.');
    char digest[SHA256_BYTES];
    sha256((struct bytes){token.data, token.size - guest.size}, digest);
    buffer_add(user, BYTES("guest:"));
    base64url_add(user, (struct bytes){digest, GUEST_HASH_BYTES});
    buffer_add_char(user, ':');

    struct buffer name = {0};
    struct error error;
    bool is_valid = secret.size >= GUEST_SECRET_MIN_BYTES &&
                    secret.size <= GUEST_SECRET_MAX_BYTES && guest.size &&
                    base64_decode(guest, &name) && name.size &&
                    label_check(buffer_bytes(&name), "", GUEST_NAME_MAX_BYTES, &error) &&
                    text_from_utf8(user, buffer_bytes(&name)) == name.size;
    buffer_free(&name);
    return is_valid;
}

bool link_token_verify(const struct state *state, struct bytes token, struct identity *out,
                       struct error *error)
{
    struct bytes guest = token, secret = bytes_split(&guest, '.');
    struct share_link link;
    *out = (struct identity){.credential.kind = CREDENTIAL_LINK};
    struct bytes id = credential_id_of(secret, out->credential.id);
    if (!link_find(state, id, &link))
        return FAIL(error, ERR_UNAUTHORIZED, UNKNOWN_LINK_REFUSAL);
    out->credential.expires_ms = link.expires_ms;

    struct buffer user = {0};
    if (!guest.data) {
        buffer_add(&user, BYTES("link:"));
        base64url_add(&user, id);
    }
    bool is_valid = !guest.data || add_guest(&user, token, guest);
    out->user = buffer_bytes(&user);
    return is_valid ||
           FAIL(error, ERR_UNAUTHORIZED,
                "a guest adds a secret of %d to %d characters, and a name of 1 to %d bytes of "
                "UTF-8, without control characters, in base64url",
                GUEST_SECRET_MIN_BYTES, GUEST_SECRET_MAX_BYTES, GUEST_NAME_MAX_BYTES);
}
