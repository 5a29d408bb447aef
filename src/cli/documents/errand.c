#include "cli/documents/errand.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>
#include <time.h>

#include "cli/printable.h"
#include "cli/units.h"

/* An id may hold any character. In a collection, / is written %2F, and so % can be %25. */
static bool starts_escape(const char *text)
{
    return strncasecmp(text, "%2F", 3) == 0 || strncmp(text, "%25", 3) == 0;
}

struct document_name document_name_parse(const char *text)
{
    struct buffer collection = {0};
    for (; *text && *text != '/'; text += starts_escape(text) ? 3 : 1)
        buffer_add_char(&collection, (char)(!starts_escape(text) ? *text
                                            : text[2] == '5'     ? '%'
                                                                 : '/'));
    return (struct document_name){buffer_string(&collection), *text && text[1] ? text + 1 : NULL};
}

void document_name_add(struct buffer *out, const rowlock_value *document)
{
    for (const char *c = text_in(document, "c").data; *c; c++)
        buffer_add(out, *c == '/'          ? BYTES("%2F")
                        : starts_escape(c) ? BYTES("%25")
                                           : (struct bytes){c, 1});
    buffer_add_char(out, '/');
    buffer_add(out, text_in(document, "d"));
}

static uint64_t read_time_ms(const char *text)
{
    uint64_t ago_ms, time_ms;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t now_ms = (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
    if (duration_parse(bytes_of(text), &ago_ms) && ago_ms < now_ms)
        return now_ms - ago_ms;
    if (!time_parse(text, &time_ms))
        quit(EXIT_USAGE,
             "--at takes a time with its zone, such as 2027-01-31T09:00:00Z, or one such as 2h "
             "for that long ago, not '%s'",
             text);
    return time_ms + 999; /* so that the time of an edit in `doc log` includes that edit */
}

struct errand errand_begin_plain(const struct invocation *invocation)
{
    refuse_together(invocation, "version at name");
    refuse_together(invocation, "if-version if-absent");
    const char *at = option_value(invocation, "at", NULL);
    struct errand errand = {
        .invocation = invocation,
        .conditions = {.if_version = option_number(invocation, "if-version", 1, 0),
                       .if_absent = option_value(invocation, "if-absent", NULL),
                       .idempotency_key = option_value(invocation, "idempotency-key", NULL)},
        .attributes = {option_value(invocation, "type", NULL),
                       option_value(invocation, "title", NULL),
                       option_value(invocation, "folder", NULL)},
        .moment = {option_number(invocation, "version", 1, 0), at ? read_time_ms(at) : 0,
                   option_value(invocation, "name", NULL)},
        .limit = option_number(invocation, "limit", 1, 0)};
    errand.client = remote_connect(invocation);
    return errand;
}

static struct errand begin(const struct invocation *invocation, bool needs_id)
{
    struct document_name name =
        invocation->operand ? document_name_parse(invocation->operand) : (struct document_name){0};
    if (name.collection && (!name.collection[0] || needs_id != (name.id != NULL)))
        quit(EXIT_USAGE, "expected %s, not '%s'",
             needs_id ? "COLLECTION/ID, such as notes/todo" : "a collection alone, such as notes",
             invocation->operand);
    struct errand errand = errand_begin_plain(invocation);
    errand.collection = name.collection;
    errand.id = name.id;
    return errand;
}

struct errand errand_begin(const struct invocation *invocation)
{
    return begin(invocation, true);
}

struct errand errand_begin_in_collection(const struct invocation *invocation)
{
    return begin(invocation, false);
}

void errand_join_lock(struct errand *errand)
{
    const char *fence = environment_or(FENCE_VARIABLE, NULL);
    errand->conditions.session = environment_or(SESSION_VARIABLE, NULL);
    errand->conditions.fence = fence ? parse_number(FENCE_VARIABLE, fence, 1, MAX_SAFE_INTEGER) : 0;
}

struct errand errand_begin_edit(const struct invocation *invocation)
{
    struct errand errand = errand_begin(invocation);
    errand_join_lock(&errand);
    return errand;
}

void print_value(const rowlock_value *item)
{
    char *text = rowlock_json(item);
    print_printable(bytes_of(text));
    free(text);
}

enum exit_status errand_end(struct errand *errand, rowlock_status status,
                            void (*print)(const rowlock_value *answer))
{
    quit_on_failure(status);
    if (errand->answer && wants_json(errand->invocation)) {
        print_value(errand->answer);
        putchar('\n');
    } else if (errand->answer && print) {
        print(errand->answer);
    }
    rowlock_free(errand->answer);
    rowlock_close(errand->client);
    free((void *)errand->collection);
    return EXIT_DONE;
}

void print_version(const rowlock_value *answer)
{
    printf("Version %" PRIu64 ".\n", rowlock_number(answer, "v"));
}

void print_document_name(const rowlock_value *answer)
{
    struct buffer name = {0};
    document_name_add(&name, answer);
    print_printable(buffer_bytes(&name));
    putchar('\n');
    buffer_free(&name);
}

void errand_begin_list(struct errand *errand, const char *headings,
                       void (*add_row)(struct table *table, const rowlock_value *item))
{
    errand->table = table_start(headings);
    errand->add_row = add_row;
}

bool errand_list_item(void *context, const rowlock_value *item)
{
    struct errand *errand = context;
    if (wants_json(errand->invocation)) {
        putchar(errand->listed ? ',' : '[');
        print_value(item);
    } else {
        errand->add_row(&errand->table, item);
        table_print_if_long(&errand->table);
    }
    return ++errand->listed != errand->limit && !ferror(stdout);
}

enum exit_status errand_end_list(struct errand *errand, rowlock_status status)
{
    quit_on_failure(status);
    if (wants_json(errand->invocation))
        puts(errand->listed ? "]" : "[]");
    else
        table_print(&errand->table);
    table_free(&errand->table);
    return errand_end(errand, status, NULL);
}

struct bytes text_in(const rowlock_value *object, const char *name)
{
    const char *text = rowlock_string(object, name);
    return (struct bytes){text ? text : "", rowlock_string_size(object, name)};
}

void add_text_cell(struct table *table, const rowlock_value *object, const char *name)
{
    table_add_text(table, text_in(object, name).size ? text_in(object, name) : BYTES("-"));
}

void add_time_cell(struct table *table, const rowlock_value *object, const char *name)
{
    uint64_t time_ms = rowlock_number(object, name);
    table_add(table, "%s", time_ms ? time_format(time_ms).text : "-");
}

void add_number_cell(struct table *table, const rowlock_value *object, const char *name)
{
    table_add(table, "%" PRIu64, rowlock_number(object, name));
}

void add_name_cell(struct table *table, const rowlock_value *document)
{
    struct buffer name = {0};
    document_name_add(&name, document);
    table_add_text(table, buffer_bytes(&name));
    buffer_free(&name);
}

void print_line(const rowlock_value *object, const char *name)
{
    print_printable(text_in(object, name));
    putchar('\n');
}
