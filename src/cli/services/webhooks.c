/* Webhooks, and the destinations that allow them. */
#include "cli/documents/errand.h"
#include "cli/documents/input.h"

#define WEBHOOK_HEADINGS "NAME STATE BEHIND COLLECTIONS URL ERROR"

static void add_webhook(struct table *table, const rowlock_value *webhook)
{
    const rowlock_value *collections = rowlock_member(webhook, "collections");
    struct buffer names = {0};
    for (size_t i = 0; i < rowlock_count(collections); i++) {
        buffer_add(&names, i ? BYTES(",") : NO_BYTES);
        buffer_add(&names, text_in(rowlock_item(collections, i), NULL));
    }
    add_text_cell(table, webhook, "name");
    add_text_cell(table, webhook, "state");
    add_number_cell(table, webhook, "behind");
    table_add_text(table, names.size ? buffer_bytes(&names) : BYTES("*"));
    add_text_cell(table, webhook, "url");
    add_text_cell(table, webhook, "error");
    buffer_free(&names);
}

static enum exit_status list_webhooks(const struct invocation *invocation)
{
    struct errand errand = errand_begin_plain(invocation);
    errand_begin_list(&errand, WEBHOOK_HEADINGS, add_webhook);
    return errand_end_list(&errand,
                           rowlock_list_webhooks(errand.client, errand_list_item, &errand));
}

static void print_webhook(const rowlock_value *webhook)
{
    struct table table = table_start(WEBHOOK_HEADINGS);
    add_webhook(&table, webhook);
    table_print(&table);
}

static enum exit_status set_webhook(const struct invocation *invocation)
{
    struct errand errand = errand_begin_plain(invocation);
    word_list collections = option_values(invocation, "collection");
    rowlock_selection selection = {collections.items, option_value(invocation, "after", NULL)};
    rowlock_status status =
        rowlock_set_webhook(errand.client, invocation->operand, operand_at(invocation, 1),
                            &selection, errand.limit, &errand.conditions, &errand.answer);
    VECTOR_FREE(collections);
    return errand_end(&errand, status, print_webhook);
}

static enum exit_status discard_webhook(const struct invocation *invocation)
{
    struct errand errand = errand_begin_plain(invocation);
    rowlock_status status =
        rowlock_delete_webhook(errand.client, invocation->operand, &errand.conditions);
    return errand_end(&errand, status, NULL);
}

static void add_destination(struct table *table, const rowlock_value *destination)
{
    add_text_cell(table, destination, "name");
    table_add(table, "%s",
              rowlock_is_true(destination, "participants") ? "participants" : "webhooks");
    add_text_cell(table, destination, "url");
}

static enum exit_status list_destinations(const struct invocation *invocation)
{
    struct errand errand = errand_begin_plain(invocation);
    errand_begin_list(&errand, "NAME CALLERS URL", add_destination);
    return errand_end_list(&errand,
                           rowlock_list_destinations(errand.client, errand_list_item, &errand));
}

/* Without the space around it. NULL if the option was not given. */
static const char *read_option_file(const struct invocation *invocation, const char *name,
                                    struct buffer *storage)
{
    const char *path = option_value(invocation, name, NULL);
    if (!path)
        return NULL;
    input_read_plain(path, storage);
    struct bytes text = bytes_trim(buffer_bytes(storage));
    storage->data[text.data - storage->data + (ptrdiff_t)text.size] = '\0';
    return text.data;
}

static void print_secret(const rowlock_value *destination)
{
    print_line(destination, "secret");
}

static enum exit_status set_destination(const struct invocation *invocation)
{
    struct buffer secret = {0}, authorities = {0};
    rowlock_destination destination = {operand_at(invocation, 1),
                                       read_option_file(invocation, "secret", &secret),
                                       read_option_file(invocation, "ca", &authorities),
                                       option_duration_ms(invocation, "call-timeout", 0),
                                       option_number(invocation, "concurrency", 1, 0),
                                       option_value(invocation, "webhooks-only", NULL)};
    struct errand errand = errand_begin_plain(invocation);
    rowlock_status status = rowlock_set_destination(
        errand.client, invocation->operand, &destination, &errand.conditions, &errand.answer);
    buffer_free(&secret);
    buffer_free(&authorities);
    return errand_end(&errand, status, print_secret);
}

static enum exit_status discard_destination(const struct invocation *invocation)
{
    struct errand errand = errand_begin_plain(invocation);
    rowlock_status status =
        rowlock_delete_destination(errand.client, invocation->operand, &errand.conditions);
    return errand_end(&errand, status, NULL);
}

const struct command webhook_ls_command = {
    .name = "webhook ls",
    .summary = "List the webhooks, how far behind each is, and why",
    .examples = "rowlock webhook ls",
    .options = {READ_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = list_webhooks,
};

const struct command webhook_set_command = {
    .name = "webhook set",
    .operand = "NAME URL",
    .summary = "Have the change feed posted to a URL",
    .details =
        "The URL must lie under a destination; see 'rowlock destination set --webhooks-only'.",
    .examples = "rowlock webhook set search https://shop.example/api/index --collection orders",
    .options = {{"collection", "NAME", "only that one; may be repeated"},
                {"after", "CURSOR", "a cursor, start or now (where it stands, or now)"},
                {"limit", "N", "the most events in one call (500)"},
                WRITE_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = set_webhook,
};

const struct command webhook_rm_command = {
    .name = "webhook rm",
    .operand = "NAME",
    .summary = "Delete a webhook",
    .examples = "rowlock webhook rm search",
    .options = {WRITE_OPTIONS},
    .connects = true,
    .run = discard_webhook,
};

const struct command destination_ls_command = {
    .name = "destination ls",
    .summary = "List the URLs that the cluster may call",
    .examples = "rowlock destination ls",
    .options = {READ_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = list_destinations,
};

const struct command destination_set_command = {
    .name = "destination set",
    .operand = "NAME URL",
    .summary = "Let the cluster call all under a URL, and print the secret that signs the calls",
    .details =
        "Webhooks and the participants of transactions need one. Options that are left out go\n"
        "back to their defaults.",
    .examples = "rowlock destination set shop https://shop.example/api",
    .options = {{"secret", "FILE", "whsec_ and base64 (the one it has, or a random one)"},
                {"ca", "FILE", "the only authorities to trust there, in PEM (the system's)"},
                {"call-timeout", "TIME", "how long one call may take (10s)"},
                {"concurrency", "N", "the most calls at once (64)"},
                {"webhooks-only", NULL,
                 "for webhooks, in place of the participants of transactions"},
                WRITE_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = set_destination,
};

const struct command destination_rm_command = {
    .name = "destination rm",
    .operand = "NAME",
    .summary = "Stop all calls to a destination",
    .examples = "rowlock destination rm shop",
    .options = {WRITE_OPTIONS},
    .connects = true,
    .run = discard_destination,
};
