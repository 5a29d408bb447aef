/* `rowlock id`. Values are printed bare, one to a line. */
#include <inttypes.h>
#include <stdio.h>

#include "cli/documents/errand.h"
#include "client/values.h"

#define BATCH_IDS 10000

#define COUNT_OPTION                      \
    {                                     \
        "count", "N", "print so many (1)" \
    }

static int64_t parse_integer(const char *what, const char *text)
{
    int64_t number;
    if (!values_read_integer(bytes_of(text), &number))
        quit(EXIT_USAGE, "%s must be a whole number of 64 bits, not '%s'", what, text);
    return number;
}

static void print_integer(int64_t number)
{
    printf("%" PRId64 "\n", number);
}

static enum exit_status count_on(const struct invocation *invocation)
{
    refuse_together(invocation, "count by");
    const char *by = option_value(invocation, "by", NULL), *name = invocation->operand;
    int64_t step = by ? parse_integer("--by", by) : 1, first;
    uint64_t count = option_number(invocation, "count", 1, 1);
    struct errand errand = errand_begin_plain(invocation);
    quit_on_failure(
        by ? rowlock_add_to_counter(errand.client, name, step, &errand.conditions, &first)
           : rowlock_reserve_segment(errand.client, name, count, &errand.conditions, &first));
    for (uint64_t i = 0; i < count && !ferror(stdout); i++)
        print_integer((int64_t)((uint64_t)first + i));
    return errand_end(&errand, ROWLOCK_OK, NULL);
}

static enum exit_status reserve(const struct invocation *invocation)
{
    uint64_t count = parse_number("the count", operand_at(invocation, 1), 1, INT64_MAX);
    int64_t first;
    struct errand errand = errand_begin_plain(invocation);
    quit_on_failure(rowlock_reserve_segment(errand.client, invocation->operand, count,
                                            &errand.conditions, &first));
    print_integer(first);
    print_integer((int64_t)((uint64_t)first + count - 1));
    return errand_end(&errand, ROWLOCK_OK, NULL);
}

static void print_snowflakes(rowlock *client, size_t count)
{
    int64_t *ids = allocate(count * sizeof *ids);
    quit_on_failure(rowlock_draw_snowflakes(client, ids, count));
    for (size_t i = 0; i < count; i++)
        print_integer(ids[i]);
    free(ids);
}

static void print_uuids(rowlock *client, int version, size_t count)
{
    rowlock_uuid *ids = allocate(count * sizeof *ids);
    quit_on_failure(rowlock_draw_uuids(client, version, ids, count));
    for (size_t i = 0; i < count; i++)
        puts(ids[i].text);
    free(ids);
}

static enum exit_status draw(const struct invocation *invocation)
{
    uint64_t left = option_number(invocation, "count", 1, 1);
    struct errand errand = errand_begin_plain(invocation);
    for (size_t count; (count = MIN(left, BATCH_IDS)) && !ferror(stdout); left -= count) {
        if (invocation->command == &id_snowflake_command)
            print_snowflakes(errand.client, count);
        else
            print_uuids(errand.client, invocation->command == &id_uuid4_command ? 4 : 7, count);
    }
    return errand_end(&errand, ROWLOCK_OK, NULL);
}

static void add_counter(struct table *table, const rowlock_value *counter)
{
    add_text_cell(table, counter, "name");
    add_text_cell(table, counter, "value");
}

static enum exit_status list(const struct invocation *invocation)
{
    struct errand errand = errand_begin_plain(invocation);
    errand_begin_list(&errand, "COUNTER VALUE", add_counter);
    return errand_end_list(&errand,
                           rowlock_list_counters(errand.client, errand_list_item, &errand));
}

static enum exit_status get(const struct invocation *invocation)
{
    int64_t number;
    struct errand errand = errand_begin_plain(invocation);
    quit_on_failure(rowlock_get_counter(errand.client, invocation->operand, &number));
    print_integer(number);
    return errand_end(&errand, ROWLOCK_OK, NULL);
}

static enum exit_status set(const struct invocation *invocation)
{
    int64_t number = parse_integer("the value", operand_at(invocation, 1));
    struct errand errand = errand_begin_plain(invocation);
    rowlock_status status =
        rowlock_set_counter(errand.client, invocation->operand, number, &errand.conditions);
    return errand_end(&errand, status, NULL);
}

static enum exit_status discard(const struct invocation *invocation)
{
    struct errand errand = errand_begin_plain(invocation);
    rowlock_status status =
        rowlock_delete_counter(errand.client, invocation->operand, &errand.conditions);
    return errand_end(&errand, status, NULL);
}

const struct command id_next_command = {
    .name = "id next",
    .operand = "COUNTER",
    .summary = "Advance a counter, and print its new value",
    .details = "A counter that was never used is 0. The values of one call follow each other.",
    .examples = "rowlock id next invoices\nrowlock id next invoices --count 1000",
    .options = {COUNT_OPTION,
                {"by", "N", "add that instead of 1; it may be negative"},
                WRITE_OPTIONS},
    .connects = true,
    .run = count_on,
};

const struct command id_segment_command = {
    .name = "id segment",
    .operand = "COUNTER COUNT",
    .summary = "Reserve a run of a counter's values, and print the first and the last",
    .examples = "rowlock id segment invoices 1000000",
    .options = {WRITE_OPTIONS},
    .connects = true,
    .run = reserve,
};

const struct command id_snowflake_command = {
    .name = "id snowflake",
    .summary = "Print 64-bit ids that never repeat, and sort by time",
    .examples = "rowlock id snowflake\nrowlock id snowflake --count 1000000",
    .options = {COUNT_OPTION, PATIENCE_OPTION},
    .connects = true,
    .run = draw,
};

const struct command id_uuid4_command = {
    .name = "id uuid4",
    .summary = "Print random UUIDs",
    .examples = "rowlock id uuid4 --count 10",
    .options = {COUNT_OPTION, PATIENCE_OPTION},
    .connects = true,
    .run = draw,
};

const struct command id_uuid7_command = {
    .name = "id uuid7",
    .summary = "Print UUIDs that sort by time",
    .examples = "rowlock id uuid7 --count 10",
    .options = {COUNT_OPTION, PATIENCE_OPTION},
    .connects = true,
    .run = draw,
};

const struct command id_ls_command = {
    .name = "id ls",
    .summary = "List the counters",
    .examples = "rowlock id ls",
    .options = {{"limit", "N", "at most so many"}, READ_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = list,
};

const struct command id_get_command = {
    .name = "id get",
    .operand = "COUNTER",
    .summary = "Print a counter's value, and leave it as it is",
    .examples = "rowlock id get invoices",
    .options = {READ_OPTIONS},
    .connects = true,
    .run = get,
};

const struct command id_set_command = {
    .name = "id set",
    .operand = "COUNTER VALUE",
    .summary = "Set a counter, to take over from another system",
    .details = "It needs the role owner on @ids. A counter that is lowered repeats its values.",
    .examples = "rowlock id set invoices 52000\nrowlock id set balance -- -20",
    .options = {WRITE_OPTIONS},
    .connects = true,
    .run = set,
};

const struct command id_rm_command = {
    .name = "id rm",
    .operand = "COUNTER",
    .summary = "Delete a counter, so that it starts from 0 again",
    .examples = "rowlock id rm invoices",
    .options = {WRITE_OPTIONS},
    .connects = true,
    .run = discard,
};
