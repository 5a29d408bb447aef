/* A document's owner, members and links. */
#include <stdio.h>

#include "cli/documents/errand.h"
#include "cli/printable.h"

/* The editor is at the address that the user gave, which a learnt one might not be for others. */
static void add_url(const struct errand *errand, const rowlock_value *link, struct buffer *out)
{
    const char *url = errand->client->urls.items[0].data;
    buffer_printf(out, "%s%s/#link=%s", strstr(url, "://") ? "" : "http://", url,
                  text_in(link, "token").data);
}

static void add_link(const struct errand *errand, struct table *table, const rowlock_value *link)
{
    struct buffer url = {0};
    add_url(errand, link, &url);
    add_text_cell(table, link, "id");
    add_text_cell(table, link, "role");
    add_text_cell(table, link, "creator");
    add_time_cell(table, link, "expires");
    table_add_text(table, buffer_bytes(&url));
    buffer_free(&url);
}

static void print_access(const struct errand *errand)
{
    const rowlock_value *members = rowlock_member(errand->answer, "members"),
                        *links = rowlock_member(errand->answer, "links");
    struct table table = table_start("USER ROLE");
    add_text_cell(&table, errand->answer, "owner");
    table_add(&table, "the owner");
    for (size_t i = 0; i < rowlock_count(members); i++) {
        add_text_cell(&table, rowlock_item(members, i), "user");
        add_text_cell(&table, rowlock_item(members, i), "role");
    }
    table_print(&table);
    if (!rowlock_count(links))
        return;
    putchar('\n');
    table = table_start("LINK ROLE CREATOR EXPIRES URL");
    for (size_t i = 0; i < rowlock_count(links); i++)
        add_link(errand, &table, rowlock_item(links, i));
    table_print(&table);
}

static enum exit_status list(const struct invocation *invocation)
{
    struct errand errand = errand_begin(invocation);
    quit_on_failure(
        rowlock_get_access(errand.client, errand.collection, errand.id, &errand.answer));
    if (!wants_json(invocation))
        print_access(&errand);
    return errand_end(&errand, ROWLOCK_OK, NULL);
}

static enum exit_status add(const struct invocation *invocation)
{
    struct errand errand = errand_begin(invocation);
    rowlock_status status = rowlock_set_member(
        errand.client, errand.collection, errand.id, operand_at(invocation, 1),
        option_value(invocation, "role", "viewer"), &errand.conditions, &errand.answer);
    return errand_end(&errand, status, NULL);
}

static enum exit_status take_away(const struct invocation *invocation)
{
    struct errand errand = errand_begin(invocation);
    rowlock_status status =
        rowlock_delete_member(errand.client, errand.collection, errand.id,
                              operand_at(invocation, 1), &errand.conditions, &errand.answer);
    return errand_end(&errand, status, NULL);
}

static enum exit_status make_link(const struct invocation *invocation)
{
    const char *lifetime = option_value(invocation, "expires", "never");
    uint64_t seconds = strcmp(lifetime, "never") == 0 ? 0 : parse_seconds("--expires", lifetime);
    struct errand errand = errand_begin(invocation);
    struct buffer url = {0}, line = {0};
    rowlock_value *link;
    quit_on_failure(rowlock_create_link(errand.client, errand.collection, errand.id,
                                        option_value(invocation, "role", "viewer"), seconds * 1000,
                                        &errand.conditions, &link));
    add_url(&errand, link, &url);
    struct json json = {.out = &line};
    json_open(&json, '{');
    JSON_STRING(&json, "id", text_in(link, "id"));
    JSON_STRING(&json, "token", text_in(link, "token"));
    JSON_STRING(&json, "url", buffer_bytes(&url));
    json_close(&json, '}');
    print_printable(buffer_bytes(wants_json(invocation) ? &line : &url));
    putchar('\n');
    buffer_free(&url);
    buffer_free(&line);
    rowlock_free(link);
    return errand_end(&errand, ROWLOCK_OK, NULL);
}

/* Whoever wants a link gone has often only its URL. */
static const char *find_link(const struct errand *errand, const char *text, rowlock_value **access)
{
    const char *token = strstr(text, LINK_TOKEN_PREFIX);
    *access = NULL;
    if (!token || (token != text && token[-1] != '='))
        return text;
    quit_on_failure(rowlock_get_access(errand->client, errand->collection, errand->id, access));
    const rowlock_value *links = rowlock_member(*access, "links");
    for (size_t i = 0; i < rowlock_count(links); i++) {
        const rowlock_value *link = rowlock_item(links, i);
        if (bytes_equal(text_in(link, "token"), (struct bytes){token, strcspn(token, ".&")}) ||
            bytes_equal(text_in(link, "id"), bytes_of(text)))
            return text_in(link, "id").data;
    }
    quit(EXIT_REFUSED, "the document has no such link");
}

static enum exit_status revoke_link(const struct invocation *invocation)
{
    struct errand errand = errand_begin(invocation);
    rowlock_value *access;
    const char *link = find_link(&errand, operand_at(invocation, 1), &access);
    rowlock_status status = rowlock_revoke_link(errand.client, errand.collection, errand.id, link,
                                                &errand.conditions, &errand.answer);
    rowlock_free(access);
    return errand_end(&errand, status, NULL);
}

static enum exit_status transfer(const struct invocation *invocation)
{
    struct errand errand = errand_begin(invocation);
    rowlock_status status =
        rowlock_set_metadata(errand.client, errand.collection, errand.id, NULL, NULL,
                             operand_at(invocation, 1), &errand.conditions, &errand.answer);
    return errand_end(&errand, status, NULL);
}

const struct command share_list_command = {
    .name = "share list",
    .operand = "COLLECTION/ID",
    .summary = "Show a document's owner, members and links",
    .examples = "rowlock share list notes/todo",
    .options = {READ_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = list,
};

const struct command share_add_command = {
    .name = "share add",
    .operand = "COLLECTION/ID USER",
    .summary = "Make a user a member of a document, or change their role",
    .examples = "rowlock share add notes/todo bob --role editor",
    .options = {{"role", "viewer|editor|owner", "what they may do (viewer)"}, WRITE_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = add,
};

const struct command share_remove_command = {
    .name = "share remove",
    .operand = "COLLECTION/ID USER",
    .summary = "End a user's membership of a document",
    .examples = "rowlock share remove notes/todo bob",
    .options = {WRITE_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = take_away,
};

const struct command share_link_command = {
    .name = "share link",
    .operand = "COLLECTION/ID",
    .summary = "Make a link that lets anyone who has it into a document, and print its URL",
    .details = "The URL starts with the first address in --url.",
    .examples = "rowlock share link notes/todo --role editor --expires 7d",
    .options = {{"role", "viewer|editor", "what they may do (viewer)"},
                {"expires", "TIME", "how long it lasts (never)"},
                WRITE_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = make_link,
};

const struct command share_revoke_command = {
    .name = "share revoke",
    .operand = "COLLECTION/ID LINK",
    .summary = "End a link, given its id or its URL",
    .details = "An id may start with a hyphen, so a script puts -- before it.",
    .examples = "rowlock share revoke notes/todo \"$url\"",
    .options = {WRITE_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = revoke_link,
};

const struct command share_transfer_command = {
    .name = "share transfer",
    .operand = "COLLECTION/ID USER",
    .summary = "Hand a document over to another owner",
    .examples = "rowlock share transfer notes/todo bob",
    .options = {WRITE_OPTIONS},
    .connects = true,
    .prints_json = true,
    .run = transfer,
};
