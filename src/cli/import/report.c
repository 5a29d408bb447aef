#include "cli/import/report.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/json.h"
#include "base/text.h"
#include "state/keys.h"

static const struct {
    const char *key, *heading;
} kinds[FINDING_KINDS] = {
    [FINDING_SKIPPED] = {"skipped", "Skipped"},
    [FINDING_PARTIAL] = {"partial", "Without full history"},
    [FINDING_IGNORED] = {"ignored", "Ignored"},
};

/* Names of files, and messages that were cut, need not be valid text. */
static struct bytes clone_as_text(struct bytes rest)
{
    struct buffer text = {0};
    while (rest.size) {
        uint32_t point;
        size_t size = text_decode(rest, &point);
        text_add_point(&text, size ? point : '?');
        rest = bytes_from(rest, MAX(size, 1));
    }
    struct bytes copy = bytes_clone(buffer_bytes(&text));
    buffer_free(&text);
    return copy;
}

void report_add(struct import_report *report, enum finding_kind kind, struct bytes key,
                const char *file, const char *format, ...)
{
    char reason[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    VECTOR_PUSH(report->findings,
                (struct finding){kind, key, file ? clone_as_text(bytes_of(file)) : NO_BYTES,
                                 clone_as_text(bytes_of(reason))});
}

static void print_and_empty(struct buffer *out)
{
    fputs(buffer_string(out), stdout);
    out->size = 0;
}

static void write_finding(struct json *json, const struct finding *finding)
{
    json_open(json, '{');
    if (finding->file.size) {
        JSON_STRING(json, "file", finding->file);
    } else {
        JSON_STRING(json, "collection", document_key_collection(finding->key));
        JSON_STRING(json, "id", document_key_id(finding->key));
    }
    JSON_STRING(json, "reason", finding->reason);
    json_close(json, '}');
}

static void print_as_json(const struct import_report *report, bool is_complete, struct buffer *out)
{
    struct json json = {.out = out};
    json_open(&json, '{');
    JSON_BOOL(&json, "complete", is_complete);
    JSON_UINT(&json, "documents", report->documents);
    JSON_UINT(&json, "edits_written", report->edits_written);
    JSON_UINT(&json, "edits_present", report->edits_present);
    JSON_UINT(&json, "edits_with_author", report->edits_with_author);
    JSON_UINT(&json, "orphan_ops", report->orphan_ops);
    for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++) {
        json_key_bytes(&json, bytes_of(kinds[kind].key));
        json_open(&json, '[');
        VECTOR_EACH (finding, report->findings) {
            if (finding->kind == kind)
                write_finding(&json, finding);
            print_and_empty(out);
        }
        json_close(&json, ']');
    }
    json_close(&json, '}');
    puts(buffer_string(out));
}

/* Others chose these names, so they must not reach a terminal as commands. */
static void add_printable(struct buffer *out, struct bytes text)
{
    struct utf8_writer writer = {0};
    size_t start = out->size;
    utf8_write(&writer, out, text);
    utf8_finish(&writer, out);
    for (char *c = out->data + start; c < out->data + out->size; c++) {
        if (c[0] == '\xc2' && (uint8_t)c[1] < 0xa0)
            c[0] = c[1] = '?';
        if (iscntrl((uint8_t)*c))
            *c = '?';
    }
}

static void print_finding(const struct finding *finding, struct buffer *out)
{
    buffer_add(out, BYTES("  "));
    if (finding->file.size) {
        add_printable(out, finding->file);
    } else {
        add_printable(out, document_key_collection(finding->key));
        buffer_add_char(out, '/');
        add_printable(out, document_key_id(finding->key));
    }
    buffer_add(out, BYTES(": "));
    add_printable(out, finding->reason);
    buffer_add_char(out, '\n');
    print_and_empty(out);
}

static void print_as_text(const struct import_report *report, const size_t counts[FINDING_KINDS],
                          bool is_complete, struct buffer *out)
{
    for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++) {
        if (counts[kind])
            printf("%s (%zu):\n", kinds[kind].heading, counts[kind]);
        VECTOR_EACH (finding, report->findings)
            if (finding->kind == kind)
                print_finding(finding, out);
    }
    printf("Documents: %" PRIu64 "\n", report->documents);
    printf("Edits %s: %" PRIu64 "\n", report->is_dry_run ? "to write" : "written",
           report->edits_written);
    if (!report->is_dry_run)
        printf("Edits that were there already: %" PRIu64 "\n", report->edits_present);
    printf("Edits with an author: %" PRIu64 "\n", report->edits_with_author);
    printf("Ops that ShareDB never committed: %" PRIu64 "\n", report->orphan_ops);
    printf("The import %s %s", report->is_dry_run ? "would be" : "is",
           is_complete ? "complete.\n" : "incomplete: ");
    if (!is_complete)
        printf("%zu skipped, %zu without full history.\n", counts[FINDING_SKIPPED],
               counts[FINDING_PARTIAL]);
}

enum exit_status report_print(const struct import_report *report, bool as_json)
{
    size_t counts[FINDING_KINDS] = {0};
    struct buffer out = {0};
    VECTOR_EACH (finding, report->findings)
        counts[finding->kind]++;
    bool is_complete = !counts[FINDING_SKIPPED] && !counts[FINDING_PARTIAL];
    if (as_json)
        print_as_json(report, is_complete, &out);
    else
        print_as_text(report, counts, is_complete, &out);
    buffer_free(&out);
    return is_complete ? EXIT_DONE : EXIT_INCOMPLETE;
}

void report_free(struct import_report *report)
{
    VECTOR_EACH (finding, report->findings) {
        bytes_free(finding->file);
        bytes_free(finding->reason);
    }
    VECTOR_FREE(report->findings);
}
