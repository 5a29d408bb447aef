/* A document as a file to save. */
#include "front/rest/exchange.h"

#include <strings.h>

#include "front/export/export.h"
#include "front/export/markup.h"
#include "net/url.h"

/* File systems take 255. */
#define MAX_NAME_BYTES 200

struct file_format {
    const char *name, *extension, *content_type;
    renderer *render; /* or else */
    const struct dialect *dialect;
};

static const struct file_format formats[] = {
    {"text", ".txt", CONTENT_TEXT, render_text, NULL},
    {"markdown", ".md", "text/markdown; charset=utf-8", NULL, &markdown_dialect},
    {"html", ".html", "text/html; charset=utf-8", NULL, &html_dialect},
    {"json", ".json", CONTENT_JSON, render_snapshot, NULL},
};

struct download {
    const struct file_format *format; /* NULL for the one that suits the type */
    struct exporter *exporter;
};

static const struct file_format *find_format(struct bytes name)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (bytes_equal(name, bytes_of(formats[i].name)))
            return &formats[i];
    return NULL;
}

/* Not what some file system refuses, nor a mark of direction that could disguise the extension. */
static bool suits_name(uint32_t point)
{
    if (point < 0xa0)
        return point >= ' ' && point < 0x7f && !strchr("/\\:*?\"<>|", (int)point);
    return point != 0x61c && point != 0x200e && point != 0x200f &&
           (point < 0x2028 || point > 0x202e) && (point < 0x2066 || point > 0x2069);
}

static void add_file_name(struct buffer *name, struct bytes title, const char *extension)
{
    struct buffer utf8 = {0};
    uint32_t point;
    for (struct bytes rest = export_utf8(&utf8, title); rest.size && name->size < MAX_NAME_BYTES;) {
        size_t size = text_decode(rest, &point);
        rest = bytes_from(rest, MAX(1, size));
        bool leads_badly = !name->size && (point == '.' || point == '-' || point == ' ');
        utf8_add_point(name, size && suits_name(point) && !leads_badly ? point : '_');
    }
    size_t tail = name->size - MIN(name->size, strlen(extension));
    if (strcasecmp(buffer_string(name) + tail, extension) != 0)
        buffer_add(name, bytes_of(extension));
    buffer_free(&utf8);
}

/* As RFC 6266 has it: a name in ASCII for old clients, and then the real one. */
static void add_headers(struct exchange *exchange, const struct file_format *format)
{
    struct buffer name = {0}, *headers = &exchange->headers;
    add_file_name(&name, exchange->snapshot.title, format->extension);
    buffer_add(headers, BYTES("Content-Disposition: attachment; filename=\""));
    for (const char *at = name.data; at < name.data + name.size; at++)
        if (!byte_continues(*at))
            buffer_add_char(headers, (char)(isascii(*at) && *at != '%' && *at != ';' ? *at : '_'));
    buffer_add(headers, BYTES("\"; filename*=UTF-8''"));
    url_add_encoded(headers, buffer_bytes(&name), "-._~");
    buffer_add(headers, BYTES("\r\nContent-Security-Policy: sandbox; " EXPORT_POLICY "\r\n"));
    exchange_tag(exchange, exchange->snapshot.version);
    buffer_free(&name);
}

static bool write_file(struct exchange *exchange)
{
    const struct download *download = exchange->work;
    return download->exporter ? export_write(download->exporter)
                              : download->format->render(&exchange->rendering, &exchange->snapshot,
                                                         &exchange->json);
}

static void free_download(struct exchange *exchange)
{
    export_free(((struct download *)exchange->work)->exporter);
}

static void send_file(struct exchange *exchange)
{
    struct download *download = exchange->work;
    exchange->snapshot = exchange->past.snapshot;
    exchange->past.snapshot = (struct snapshot){0};
    if (!exchange_check_exists(exchange))
        return;
    bool has_rows = type_of(exchange->snapshot.type)->has_rows;
    if (!download->format)
        download->format = find_format(has_rows ? BYTES("text") : BYTES("json"));
    if (!has_rows && download->format->render != render_snapshot) {
        respond_failure(exchange, ERR_WRONG_TYPE, "a JSON document can be exported only as json");
        return;
    }
    if (download->format->dialect) {
        download->exporter =
            export_new(download->format->dialect, &exchange->snapshot, &exchange->body);
        exchange->free_work = free_download;
    }
    add_headers(exchange, download->format);
    respond_streamed(exchange, download->format->content_type, write_file);
}

void get_export(struct exchange *exchange)
{
    value query;
    struct moment moment;
    struct error error;
    if (!exchange_parse_query(exchange, &query))
        return;
    const value *name = value_get(&query, "format");
    struct download *download = exchange->work = arena_allocate(&exchange->arena, sizeof *download);
    *download = (struct download){.format = find_format(value_bytes(name))};
    if (name && !download->format)
        respond_failure(exchange, ERR_MESSAGE_BADLY_FORMED,
                        "format must be text, markdown, html or json");
    else if (!read_moment(&query, &moment, &error))
        respond_error(exchange, &error);
    else
        exchange_read_past(exchange, moment, send_file);
}
