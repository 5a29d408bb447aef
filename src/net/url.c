#include "net/url.h"

#include <strings.h>

static bool holds_only(struct bytes text, const char *punctuation)
{
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i], lower = (char)(c | 0x20);
        if (!(lower >= 'a' && lower <= 'z') && !(c >= '0' && c <= '9') &&
            !(c && strchr(punctuation, c)))
            return false;
    }
    return true;
}

static bool is_port_or_nothing(struct bytes text)
{
    uint64_t port;
    return !text.size || (text.data[0] == ':' && bytes_to_number(bytes_from(text, 1), &port) &&
                          port && port <= UINT16_MAX);
}

bool url_is_valid(struct bytes url)
{
    struct bytes scheme =
        bytes_start_with(url, BYTES("https")) ? BYTES("https://") : BYTES("http://");
    if (url.size >= URL_MAX_BYTES || !bytes_start_with(url, scheme) ||
        url.data[url.size - 1] == '/')
        return false;
    struct bytes path = bytes_from(url, scheme.size), authority = bytes_split(&path, '/');
    bool in_brackets = bytes_start_with(authority, BYTES("["));
    struct bytes rest = bytes_from(authority, in_brackets);
    struct bytes host = bytes_split(&rest, in_brackets ? ']' : ':');
    return host.size && holds_only(host, in_brackets ? ":." : "-._") &&
           (rest.data || !in_brackets) &&
           is_port_or_nothing(in_brackets ? rest : bytes_from(authority, host.size)) &&
           holds_only(path, "-._~/");
}

bool url_is_https(const char *url)
{
    return strncasecmp(url, "https://", strlen("https://")) == 0;
}

void url_add_encoded(struct buffer *out, struct bytes utf8, const char *kept)
{
    for (size_t i = 0; i < utf8.size; i++) {
        uint8_t byte = (uint8_t)utf8.data[i];
        if (isalnum(byte) || (byte && strchr(kept, byte)))
            buffer_add_char(out, (char)byte);
        else
            buffer_printf(out, "%%%02X", byte);
    }
}
