/* Join tokens: the input is read as it is, and as the contents of a token with a correct check.
 * That token gives its contents back, however it is wrapped, and is refused with a wrong check. */
#include "base/crypto.h"
#include "front/join/messages.h"
#include "fuzz/fuzz.h"

#define CHECK_BYTES 3

static bool read_as_token(struct bytes contents, bool is_intact, struct join_token *out)
{
    struct buffer checked = {0}, token = {0}, wrapped = {0};
    char check[SHA256_BYTES];
    sha256(contents, check);
    check[CHECK_BYTES - 1] = (char)(check[CHECK_BYTES - 1] ^ !is_intact);
    buffer_add(&checked, contents);
    buffer_add(&checked, (struct bytes){check, CHECK_BYTES});
    buffer_add(&token, BYTES(JOIN_TOKEN_PREFIX));
    base64url_add(&token, buffer_bytes(&checked));
    for (struct bytes rest = buffer_bytes(&token); rest.size; buffer_add_char(&wrapped, '\n'))
        buffer_add(&wrapped, take_bytes(&rest, contents.size + 1));
    bool is_valid = join_token_read(buffer_bytes(&wrapped), out);
    buffer_free(&checked);
    buffer_free(&token);
    buffer_free(&wrapped);
    return is_valid;
}

void fuzz_one(struct arena *arena, struct bytes input)
{
    struct join_token token;
    (void)arena;
    if (join_token_read(input, &token))
        ASSERT(token.address_count);
    ASSERT(!read_as_token(input, false, &token));

    bool is_valid = read_as_token(input, true, &token);
    struct bytes secret = take_bytes(&input, JOIN_SECRET_BYTES);
    struct bytes pin = take_bytes(&input, AUTHORITY_PIN_BYTES);
    ASSERT(is_valid == (input.size > 0));
    if (!is_valid)
        return;
    ASSERT(bytes_equal(secret, (struct bytes){token.secret, sizeof token.secret}));
    ASSERT(bytes_equal(pin, (struct bytes){token.pin, sizeof token.pin}));
    for (size_t i = 0; i < token.address_count; i++) {
        struct bytes address = bytes_split(&input, ',');
        address = bytes_split(&address, '\0');
        ASSERT(
            bytes_equal(take_bytes(&address, ADDRESS_MAX_BYTES - 1), bytes_of(token.addresses[i])));
    }
    ASSERT(!input.size || token.address_count == JOIN_TOKEN_ADDRESSES);
}
