/* `rowlock changes`, and the consumers that remember how far it has got. */
#include <inttypes.h>
#include <stdio.h>

#include "cli/documents/errand.h"
#include "cli/printable.h"
#include "cli/units.h"

#define FEED_WAIT_MS 30000

static void print_cell(struct bytes text)
{
    fputs("  ", stdout);
    print_printable(text.size ? text : BYTES("-"));
}

static void print_subject(const rowlock_value *event)
{
    struct buffer name = {0};
    if (rowlock_member(event, "d")) {
        document_name_add(&name, event);
        print_cell(buffer_bytes(&name));
        printf("  %" PRIu64, rowlock_number(event, "v"));
    } else {
        print_cell(text_in(event, "c"));
        print_cell(text_in(event, "topic"));
        fputs("  ", stdout);
        print_value(rowlock_member(event, "message"));
    }
    buffer_free(&name);
}

static void print_event(const struct invocation *invocation, const rowlock_value *event)
{
    if (wants_json(invocation)) {
        print_value(event);
    } else {
        print_printable(text_in(event, "cursor"));
        print_cell(bytes_of(time_format(rowlock_number(event, "time")).text));
        print_cell(text_in(event, "user"));
        print_cell(text_in(event, "kind"));
        print_subject(event);
    }
    putchar('\n');
}

/* A consumer moves only past what has been written out. */
static void settle(const struct errand *errand, const rowlock_feed *feed, struct buffer *saved)
{
    const char *consumer = option_value(errand->invocation, "consumer", NULL),
               *cursor = rowlock_feed_cursor(feed);
    if (fflush(stdout) || ferror(stdout))
        quit(EXIT_REFUSED, "cannot write the output");
    if (!consumer || strcmp(cursor, buffer_string(saved)) == 0)
        return;
    quit_on_failure(rowlock_set_consumer(errand->client, consumer, cursor, false, NULL, NULL));
    saved->size = 0;
    buffer_add(saved, bytes_of(cursor));
}

static void relay(struct errand *errand, rowlock_feed *feed)
{
    bool follows = !option_value(errand->invocation, "no-follow", NULL);
    struct buffer saved = {0};
    for (bool goes_on = true; goes_on;) {
        const rowlock_value *event;
        if (!rowlock_feed_backlog(feed))
            settle(errand, feed, &saved);
        rowlock_status status = rowlock_feed_next(feed, follows ? FEED_WAIT_MS : 0, &event);
        if (status == ROWLOCK_UNREACHABLE)
            quit(EXIT_UNREACHABLE, "%s; carry on with --after %s", rowlock_last_error()->message,
                 rowlock_feed_cursor(feed));
        quit_on_failure(status);
        if (event)
            print_event(errand->invocation, event);
        goes_on = event ? ++errand->listed != errand->limit : follows;
    }
    settle(errand, feed, &saved);
    buffer_free(&saved);
}

static enum exit_status follow(const struct invocation *invocation)
{
    struct errand errand = errand_begin_plain(invocation);
    word_list collections = option_values(invocation, "collection");
    const char *consumer = option_value(invocation, "consumer", NULL);
    rowlock_selection selection = {collections.items, option_value(invocation, "after", NULL)};
    rowlock_feed *feed;
    quit_on_failure(rowlock_feed_open(errand.client, &selection, consumer, &feed));
    if (!selection.after && !consumer && !rowlock_feed_backlog(feed))
        complain("the feed is at %s", rowlock_feed_cursor(feed));
    relay(&errand, feed);
    rowlock_feed_close(feed);
    VECTOR_FREE(collections);
    return errand_end(&errand, ROWLOCK_OK, NULL);
}

static void add_consumer(struct table *table, const rowlock_value *consumer)
{
    add_text_cell(table, consumer, "name");
    add_text_cell(table, consumer, "cursor");
    table_add(table, "%s", rowlock_is_true(consumer, "expired") ? "expired" : "active");
}

static enum exit_status list(const struct invocation *invocation)
{
    struct errand errand = errand_begin_plain(invocation);
    errand_begin_list(&errand, "NAME CURSOR STATE", add_consumer);
    return errand_end_list(&errand,
                           rowlock_list_consumers(errand.client, errand_list_item, &errand));
}

static void print_cursor(const rowlock_value *consumer)
{
    print_line(consumer, "cursor");
}

static enum exit_status set(const struct invocation *invocation)
{
    struct errand errand = errand_begin_plain(invocation);
    rowlock_status status = rowlock_set_consumer(
        errand.client, invocation->operand, operand_at(invocation, 1),
        option_value(invocation, "rewind", NULL), &errand.conditions, &errand.answer);
    return errand_end(&errand, status, print_cursor);
}

static enum exit_status discard(const struct invocation *invocation)
{
    struct errand errand = errand_begin_plain(invocation);
    rowlock_status status =
        rowlock_delete_consumer(errand.client, invocation->operand, &errand.conditions);
    return errand_end(&errand, status, NULL);
}

const struct command changes_command = {
    .name = "changes",
    .summary = "Print the changes to all documents as they commit",
    .details =
        "Each comes once and in order, on a line of its own, even when nodes fail. The line\n"
        "starts with its cursor, and only --json has the edit itself. A consumer moves on once\n"
        "the lines are written, so a run that is killed may leave some to be repeated.",
    .examples = "rowlock changes --collection orders --json\n"
                "rowlock changes --consumer audit --no-follow --json >> audit.log",
    .options = {{"collection", "NAME", "only that one; may be repeated"},
                {"after", "CURSOR", "where to begin: a cursor, start or now (now)"},
                {"consumer", "NAME",
                 "begin at its cursor, or the start if it is new, and move it on"},
                {"no-follow", NULL, "end on catching up"},
                {"limit", "N", "end after so many"},
                PATIENCE_OPTION},
    .connects = true,
    .prints_json = true,
    .run = follow,
};

const struct command consumer_ls_command = {
    .name = "consumer ls",
    .summary = "List your consumers of the change feed",
    .examples = "rowlock consumer ls",
    .options = {READ_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = list,
};

const struct command consumer_set_command = {
    .name = "consumer set",
    .operand = "NAME CURSOR",
    .summary = "Make a consumer or move it, and print where it stands",
    .details = "CURSOR may also be start or now.",
    .examples = "rowlock consumer set audit now\nrowlock consumer set audit start --rewind",
    .options = {{"rewind", NULL, "let it move back"}, WRITE_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = set,
};

const struct command consumer_rm_command = {
    .name = "consumer rm",
    .operand = "NAME",
    .summary = "Delete a consumer",
    .examples = "rowlock consumer rm audit",
    .options = {WRITE_OPTIONS},
    .connects = true,
    .run = discard,
};
