#include "base/crypto.h"

#include <errno.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <unistd.h>

void random_fill(void *out, size_t size)
{
    if (getentropy(out, size))
        fatal("cannot get random bytes: %s", strerror(errno));
}

void sha256(struct bytes data, char digest[SHA256_BYTES])
{
    SHA256((const uint8_t *)data.data, data.size, (uint8_t *)digest);
}

void base64_add(struct buffer *out, struct bytes data)
{
    uint8_t *place = (uint8_t *)buffer_reserve(out, data.size / 3 * 4 + 5);
    out->size += (size_t)EVP_EncodeBlock(place, (const uint8_t *)data.data, (int)data.size);
}

void base64url_add(struct buffer *out, struct bytes data)
{
    size_t start = out->size;
    base64_add(out, data);
    while (out->size > start && out->data[out->size - 1] == '=')
        out->size--;
    for (char *c = out->data + start; c < out->data + out->size; c++)
        if (*c == '+' || *c == '/')
            *c = *c == '+' ? '-' : '_';
}

void random_text_add(struct buffer *out, size_t size)
{
    char random[64];
    ASSERT(size <= sizeof random);
    random_fill(random, size);
    base64url_add(out, (struct bytes){random, size});
}

bool base64_decode(struct bytes text, struct buffer *out)
{
    while (text.size && text.data[text.size - 1] == '=')
        text.size--;
    struct buffer padded = {0};
    for (size_t i = 0; i < text.size; i++)
        buffer_add_char(&padded, (char)(text.data[i] == '-'   ? '+'
                                        : text.data[i] == '_' ? '/'
                                                              : text.data[i]));
    while (padded.size % 4)
        buffer_add_char(&padded, '=');
    uint8_t *place = (uint8_t *)buffer_reserve(out, padded.size + 1);
    bool valid = text.size && EVP_DecodeBlock(place, (uint8_t *)padded.data, (int)padded.size) >=
                                  (int)(text.size * 3 / 4);
    out->size += valid ? text.size * 3 / 4 : 0;
    buffer_free(&padded);
    return valid;
}
