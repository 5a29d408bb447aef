#include "cli/import/upload.h"

#include <inttypes.h>
#include <uv.h>

#include "front/rest/import.h"
#include "state/keys.h"

/* A node parses a request in one go, while its other clients wait. */
#define BATCH_BYTES (256 * KIB)
#define RETRY_PAUSE_MS 100
#define CARRY_ON "; run the same command again to carry on"

static bool may_pass(enum error_code code)
{
    return code == ERR_UNREACHABLE || code == ERR_NO_QUORUM || code == ERR_OUTCOME_UNKNOWN;
}

/* Asks the nodes in turn until one gives an answer that will stand. */
static bool post(struct upload *upload, struct call *call, struct error *error)
{
    rowlock *client = upload->remote.client;
    uint64_t deadline_ns = uv_hrtime() + upload->patience_ms * 1000000;
    for (size_t tries = 1;; tries++) {
        if (api_call_node(client, client->urls.items[upload->node].data, call, error))
            return true;
        if (!may_pass(error->code) || (tries >= client->urls.count && uv_hrtime() >= deadline_ns))
            return false;
        upload->node = (upload->node + 1) % client->urls.count;
        uv_sleep(RETRY_PAUSE_MS);
    }
}

static bool post_edits(struct upload *upload, struct bytes edits, value *answer,
                       struct error *error)
{
    struct buffer *body = &upload->remote.body;
    body->size = 0;
    buffer_add(body, BYTES("{\"edits\":["));
    buffer_add(body, edits);
    buffer_add(body, BYTES("]}"));
    arena_clear(&upload->remote.arena);
    struct call call = {.method = "POST",
                        .path = "/v1/import",
                        .body = buffer_bytes(body),
                        .is_repeatable = true,
                        .arena = &upload->remote.arena};
    bool answered = post(upload, &call, error);
    *answer = call.answer;
    return answered && (value_is(value_get(answer, "problems"), MSGPACK_OBJECT_ARRAY) ||
                        FAIL(error, ERR_UNREACHABLE, "the answer is not Rowlock's"));
}

void upload_open(struct upload *upload, const struct invocation *invocation,
                 struct import_report *report)
{
    uint64_t patience_ms =
        1000 * parse_seconds("--timeout", option_value(invocation, "timeout", "60s"));
    *upload = (struct upload){.report = report};
    remote_open(&upload->remote, invocation);
    value answer;
    struct error error;
    if (!post_edits(upload, NO_BYTES, &answer, &error))
        quit(may_pass(error.code) ? EXIT_UNREACHABLE : EXIT_REFUSED, "%s", error.message);
    upload->patience_ms = patience_ms;
}

static void note_problem(struct upload *upload, const struct exported_document *document,
                         enum error_code code, struct bytes detail)
{
    if (code == ERR_DISK_FULL)
        quit(EXIT_INCOMPLETE, "%.*s" CARRY_ON, BYTES_ARGS(detail));
    bool is_final = code != ERR_HISTORY_TRIMMED;
    const struct exported_document **last =
        is_final ? &upload->last_refused : &upload->last_trimmed;
    if (*last == document)
        return;
    *last = document;
    upload->report->documents -= is_final;
    report_add(upload->report, is_final ? FINDING_SKIPPED : FINDING_PARTIAL, document->key, NULL,
               "%.*s", BYTES_ARGS(detail));
}

static void read_answer(struct upload *upload, const struct queued_edit *edits, size_t count,
                        const value *answer)
{
    upload->report->edits_written += number_in(answer, "written");
    upload->report->edits_present += number_in(answer, "present");
    for (struct fields problems = fields_of(value_get(answer, "problems")); problems.left;) {
        const value *problem = fields_value(&problems);
        note_problem(upload, edits[MIN(number_in(problem, "index"), count - 1)].document,
                     error_from_name(value_bytes(value_get(problem, "code"))),
                     value_bytes(value_get(problem, "detail")));
    }
}

static void send_edits(struct upload *upload, const struct queued_edit *edits, size_t count)
{
    for (; count && edits->document == upload->last_refused; count--)
        edits++;
    if (!count)
        return;
    value answer;
    struct error error;
    struct bytes text = {upload->text.data + edits->start, edits[count - 1].end - edits->start};
    if (post_edits(upload, text, &answer, &error)) {
        read_answer(upload, edits, count, &answer);
    } else if (error.code != ERR_LIMIT_EXCEEDED) {
        quit(may_pass(error.code) ? EXIT_UNKNOWN : EXIT_INCOMPLETE, "%s" CARRY_ON, error.message);
    } else if (count == 1) {
        note_problem(upload, edits->document, error.code, bytes_of(error.message));
    } else {
        /* Too large or too deep for this cluster's settings, which may be one edit's fault. */
        send_edits(upload, edits, count / 2);
        send_edits(upload, edits + count / 2, count - count / 2);
    }
}

static void flush(struct upload *upload)
{
    send_edits(upload, upload->edits.items, upload->edits.count);
    upload->edits.count = upload->text.size = 0;
}

static void write_edit(struct json *json, struct bytes key, const struct mongo_edit *edit,
                       uint64_t previous_ms)
{
    json_open(json, '{');
    JSON_STRING(json, "c", document_key_collection(key));
    JSON_STRING(json, "d", document_key_id(key));
    JSON_UINT(json, "v", edit->version);
    JSON_UINT(json, "ts", edit->time_ms);
    if (previous_ms)
        JSON_UINT(json, "after", previous_ms);
    if (edit->author.user.size)
        JSON_STRING(json, "user", edit->author.user);
    if (edit->author.source.size) {
        JSON_STRING(json, "src", edit->author.source);
        JSON_UINT(json, "seq", edit->author.sequence);
    }
    json_members(json, &edit->body);
    json_close(json, '}');
}

void upload_add(struct upload *upload, const struct exported_document *document,
                const struct mongo_edit *edit, uint64_t previous_ms)
{
    if (document == upload->last_refused)
        return;
    size_t start = upload->text.size;
    write_edit(&(struct json){.out = &upload->text}, document->key, edit, previous_ms);
    VECTOR_PUSH(upload->edits, (struct queued_edit){document, start, upload->text.size});
    buffer_add_char(&upload->text, ',');
    if (upload->text.size >= BATCH_BYTES || upload->edits.count == IMPORT_MAX_EDITS)
        flush(upload);
}

void upload_close(struct upload *upload)
{
    flush(upload);
    remote_close(&upload->remote);
    buffer_free(&upload->text);
    VECTOR_FREE(upload->edits);
}
