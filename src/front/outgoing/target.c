#include "front/outgoing/target.h"

#include <curl/curl.h>

#include "front/outgoing/courier.h"
#include "net/http.h"

static bool has_plain_characters(struct bytes url)
{
    for (size_t i = 0; i < url.size; i++) {
        uint8_t c = (uint8_t)url.data[i];
        if (c <= ' ' || c > '~' || c == '\\' || c == '#')
            return false;
    }
    return true;
}

/* Some servers decode twice, and some drop what follows the dots, such as ";x". */
static bool is_plain_segment(struct bytes segment)
{
    struct buffer decoded = {0};
    bool is_plain = http_percent_decode(segment, &decoded);
    for (size_t i = 0; i < decoded.size; i++)
        is_plain &= (uint8_t)decoded.data[i] >= ' ' && !strchr("/\\%", decoded.data[i]);
    struct bytes name = bytes_trim(buffer_bytes(&decoded));
    is_plain &= !bytes_equal(name, BYTES(".")) && !bytes_start_with(name, BYTES(".."));
    buffer_free(&decoded);
    return is_plain;
}

static bool is_plain_path(struct bytes path)
{
    while (path.size)
        if (!is_plain_segment(bytes_split(&path, '/')))
            return false;
    return true;
}

/* Appends the part after `mark`, if the URL has it, and returns it. */
static struct bytes add_part(struct buffer *out, CURLU *parsed, CURLUPart part, const char *mark)
{
    char *text;
    if (curl_url_get(parsed, part, &text, CURLU_NO_DEFAULT_PORT))
        return NO_BYTES;
    buffer_add(out, bytes_of(mark));
    size_t start = out->size;
    buffer_add(out, bytes_of(text));
    curl_free(text);
    return bytes_from(buffer_bytes(out), start);
}

/* Returns what is wrong with it, or NULL. */
static const char *add_parts(struct buffer *out, CURLU *parsed)
{
    size_t start = out->size;
    struct bytes scheme = add_part(out, parsed, CURLUPART_SCHEME, "");
    if (!bytes_equal(scheme, BYTES("http")) && !bytes_equal(scheme, BYTES("https")))
        return "must start with http:// or https://";
    if (add_part(out, parsed, CURLUPART_USER, "").data ||
        add_part(out, parsed, CURLUPART_PASSWORD, "").data)
        return "cannot have a user or a password";
    if (!has_plain_characters(add_part(out, parsed, CURLUPART_HOST, "://")) ||
        add_part(out, parsed, CURLUPART_ZONEID, "").data)
        return "must have a plain host name or address";
    for (size_t i = start; i < out->size; i++)
        out->data[i] = (char)tolower((uint8_t)out->data[i]);
    add_part(out, parsed, CURLUPART_PORT, ":");
    if (!is_plain_path(add_part(out, parsed, CURLUPART_PATH, "")))
        return "cannot have . or .. in its path, nor an encoded slash, percent sign or control "
               "character";
    add_part(out, parsed, CURLUPART_QUERY, "?");
    return NULL;
}

bool target_normalize(struct bytes url, const char *what, struct buffer *out, struct error *error)
{
    size_t start = out->size;
    const char *problem = "must be an http or https URL in ASCII, without spaces, \\ or #";
    if (url.size <= OUTGOING_URL_MAX_BYTES && has_plain_characters(url)) {
        struct bytes terminated = bytes_clone(url);
        CURLU *parsed = must_have(curl_url());
        if (!curl_url_set(parsed, CURLUPART_URL, terminated.data, CURLU_PATH_AS_IS))
            problem = add_parts(out, parsed);
        curl_url_cleanup(parsed);
        bytes_free(terminated);
    }
    if (MAX(url.size, out->size - start) > OUTGOING_URL_MAX_BYTES)
        return FAIL(error, ERR_LIMIT_EXCEEDED, "%s is longer than %d bytes", what,
                    OUTGOING_URL_MAX_BYTES);
    return !problem || FAIL(error, ERR_MESSAGE_BADLY_FORMED, "%s %s", what, problem);
}
