/* The editor's files and the description of the API, from the table that the build makes. */
#include "front/rest/assets.h"

#include "front/rest/exchange.h"

#define CACHE_FOR_EVER "public, max-age=31536000, immutable"
#define CACHE_WHILE_UNCHANGED "no-cache"

/* Quill reads the style attributes of what is pasted. They can load nothing from elsewhere. */
#define POLICY                                                                      \
    "default-src 'none'; script-src 'self'; worker-src 'self'; style-src 'self'; "  \
    "style-src-attr 'unsafe-inline'; img-src 'self' data: blob:; base-uri 'none'; " \
    "form-action 'none'; frame-ancestors 'none'; connect-src 'self'"

static const struct asset *find_asset(struct bytes path)
{
    for (const struct asset *asset = assets; asset->path; asset++)
        if (bytes_equal(path, bytes_of(asset->path)))
            return asset;
    return NULL;
}

/* "q=0" and "q=0.0" refuse. */
static bool is_zero_weight(struct bytes parameter)
{
    if (!http_word_is(bytes_split(&parameter, '='), "q"))
        return false;
    for (size_t i = 0; i < parameter.size; i++)
        if (parameter.data[i] != '0' && parameter.data[i] != '.')
            return false;
    return true;
}

static bool accepts_gzip(const struct http_request *request)
{
    struct bytes codings = http_header(request, "Accept-Encoding");
    while (codings.size) {
        struct bytes coding = bytes_split(&codings, ',');
        if (http_word_is(bytes_trim(bytes_split(&coding, ';')), "gzip"))
            return !is_zero_weight(bytes_trim(coding));
    }
    return false;
}

static bool is_cached(const struct http_request *request, const struct asset *asset)
{
    struct bytes tags = http_header(request, "If-None-Match");
    return tags.size && memmem(tags.data, tags.size, asset->hash, strlen(asset->hash));
}

/* A policy cannot name an IPv6 address, or a host with an underscore, so * stands for those. */
static void add_origin(struct buffer *out, const char *origin)
{
    const char *secure = url_is_https(origin) ? "s" : "";
    const char *host = "", *rest = strstr(origin, "://") + strlen("://");
    if (strpbrk(rest, "[_")) {
        host = "*";
        rest += rest[0] == '[' ? strcspn(rest, "]") + 1 : strcspn(rest, ":");
    }
    buffer_printf(out, " http%s://%s%s ws%s://%s%s", secure, host, rest, secure, host, rest);
}

/* Those that are down too, because the page may outlast their absence. */
static void add_members(struct exchange *exchange)
{
    struct origins *origins = &exchange->client->front->origins;
    origins_update(origins, exchange->node);
    VECTOR_EACH (member, origins->members)
        add_origin(&exchange->headers, member->origin.text);
}

/* A 304 has these too, so that a cached page learns of new members. */
static void add_headers(struct exchange *exchange, const struct asset *asset)
{
    exchange->cache_control = asset->is_immutable ? CACHE_FOR_EVER : CACHE_WHILE_UNCHANGED;
    buffer_printf(&exchange->headers,
                  "ETag: W/\"%s\"\r\nVary: Accept-Encoding\r\nReferrer-Policy: no-referrer\r\n"
                  "Cross-Origin-Opener-Policy: same-origin\r\nService-Worker-Allowed: /\r\n"
                  "Content-Security-Policy: " POLICY,
                  asset->hash);
    if (strcmp(asset->path, "/") == 0)
        add_members(exchange);
    buffer_add(&exchange->headers, BYTES("\r\n"));
}

void get_asset(struct exchange *exchange)
{
    const struct asset *asset = find_asset(exchange->request->path);
    if (!asset) {
        respond_failure(exchange, ERR_NOT_FOUND, "there is no such file");
        return;
    }
    add_headers(exchange, asset);
    if (is_cached(exchange->request, asset)) {
        respond(exchange, 304, asset->content_type);
        return;
    }
    bool compresses = accepts_gzip(exchange->request);
    if (compresses)
        buffer_add(&exchange->headers, BYTES("Content-Encoding: gzip\r\n"));
    buffer_add(&exchange->body, compresses ? asset->gzipped : asset->plain);
    respond(exchange, 200, asset->content_type);
}
