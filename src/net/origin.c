#include "net/origin.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <stdio.h>

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyz0123456789"
#define FORM_PROBLEM "it must be like https://app.example.com"

struct parts {
    struct bytes scheme, host;
    struct bytes rest; /* the port with its colon, and the path */
};

static bool split(struct bytes text, struct parts *out)
{
    out->scheme = bytes_split(&text, ':');
    if (!out->scheme.size || !bytes_start_with(text, BYTES("//")))
        return false;
    text = bytes_from(text, 2);
    size_t size = 0;
    for (bool in_brackets = false; size < text.size; size++) {
        char c = text.data[size];
        if (c == '/' || (c == ':' && !in_brackets))
            break;
        in_brackets = c == '[' || (in_brackets && c != ']');
    }
    out->host = (struct bytes){text.data, size};
    out->rest = bytes_from(text, size);
    return size > 0;
}

/* Browsers send an IPv6 address in its shortest form. */
static bool write_host(struct bytes host, char out[ORIGIN_MAX_BYTES])
{
    struct in6_addr address;
    char shortest[INET6_ADDRSTRLEN];
    snprintf(out, ORIGIN_MAX_BYTES, "%.*s", BYTES_ARGS(host));
    if (out[0] != '[' || out[host.size - 1] != ']')
        return strspn(out, LETTERS_AND_DIGITS "-._") == host.size;
    out[host.size - 1] = '\0';
    return inet_pton(AF_INET6, out + 1, &address) == 1 &&
           inet_ntop(AF_INET6, &address, shortest, sizeof shortest) &&
           snprintf(out, ORIGIN_MAX_BYTES, "[%s]", shortest) > 0;
}

static uint64_t default_port(struct bytes scheme)
{
    return bytes_equal(scheme, BYTES("https")) ? 443 : bytes_equal(scheme, BYTES("http")) ? 80 : 0;
}

static const char *parse(struct bytes typed, bool allows_path, struct web_origin *out)
{
    char lower[ORIGIN_MAX_BYTES] = "", host[ORIGIN_MAX_BYTES];
    if (typed.size >= ORIGIN_MAX_BYTES - sizeof "[::]")
        return "it is too long";
    for (size_t i = 0; i < typed.size; i++) {
        if ((uint8_t)typed.data[i] > 127)
            return "write the host in its ASCII form, which starts with xn--";
        lower[i] = (char)tolower(typed.data[i]);
    }
    struct parts parts;
    if (strchr(lower, '*'))
        return "a wildcard cannot be part of one; list each";
    if (!split((struct bytes){lower, typed.size}, &parts) ||
        strspn(lower, LETTERS_AND_DIGITS "+-.") != parts.scheme.size ||
        !write_host(parts.host, host))
        return FORM_PROBLEM;
    struct bytes path = parts.rest, port_text = bytes_split(&path, '/');
    uint64_t port = default_port(parts.scheme);
    if (path.size && !allows_path)
        return "it must have no path";
    if (port_text.size &&
        !(bytes_to_number(bytes_from(port_text, 1), &port) && port && port <= UINT16_MAX))
        return "its port must be a number from 1 to 65535";
    int size = snprintf(out->text, ORIGIN_MAX_BYTES, "%.*s://%s", BYTES_ARGS(parts.scheme), host);
    if (port != default_port(parts.scheme) && size < ORIGIN_MAX_BYTES)
        snprintf(out->text + size, ORIGIN_MAX_BYTES - (size_t)size, ":%" PRIu64, port);
    return NULL;
}

const char *origin_parse(struct bytes typed, struct web_origin *out)
{
    return parse(typed, false, out);
}

bool origin_of_url(struct bytes url, struct web_origin *out)
{
    return !parse(url, true, out);
}

bool origin_list_next(struct bytes *list, struct bytes *out)
{
    for (*out = NO_BYTES; list->size && !out->size;) {
        size_t size = 0;
        while (size < list->size && list->data[size] != ',' && !isspace((uint8_t)list->data[size]))
            size++;
        *out = (struct bytes){list->data, size};
        *list = bytes_from(*list, MIN(size + 1, list->size));
    }
    return out->size > 0;
}

static bool is_loopback(struct bytes host)
{
    return bytes_equal(host, BYTES("localhost")) || bytes_equal(host, BYTES("127.0.0.1")) ||
           bytes_equal(host, BYTES("[::1]"));
}

bool origins_are_alike(struct bytes a, struct bytes b)
{
    struct parts one, other;
    return split(a, &one) && split(b, &other) && bytes_equal(one.scheme, other.scheme) &&
           bytes_equal(one.rest, other.rest) &&
           (bytes_equal(one.host, other.host) ||
            (is_loopback(one.host) && is_loopback(other.host)));
}
