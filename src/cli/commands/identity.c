/* `token whoami` and `token revoke`. */
#include <stdio.h>

#include "base/files.h"
#include "cli/documents/errand.h"
#include "cli/documents/input.h"
#include "cli/units.h"

static void add_roles(struct table *table, const char *collection, const rowlock_value *roles)
{
    for (size_t i = 0; i < rowlock_count(roles); i++) {
        table_add(table, "%s", text_in(rowlock_item(roles, i), NULL).data);
        table_add(table, "%s%s%s", collection, collection[0] ? "/" : "",
                  rowlock_item_name(roles, i));
    }
}

static void print_identity(const rowlock_value *me)
{
    const rowlock_value *documents = rowlock_member(me, "documents"),
                        *link = rowlock_member(me, "link");
    uint64_t expires_ms = rowlock_number(me, "expires");
    struct table table = {.columns = 2};
    table_add(&table, "user");
    add_text_cell(&table, me, "user");
    table_add(&table, "expires");
    table_add(&table, "%s", expires_ms ? time_format(expires_ms).text : "never");
    if (rowlock_is_true(me, "admin")) {
        table_add(&table, "admin");
        table_add(&table, "*");
    }
    add_roles(&table, "", rowlock_member(me, "grants"));
    for (size_t i = 0; i < rowlock_count(documents); i++)
        add_roles(&table, rowlock_item_name(documents, i), rowlock_item(documents, i));
    if (rowlock_count(link)) {
        add_text_cell(&table, link, "role");
        table_add(&table, "%s/%s", text_in(link, "c").data, text_in(link, "d").data);
    }
    table_print(&table);
}

static enum exit_status whoami(const struct invocation *invocation)
{
    struct errand errand = errand_begin_in_collection(invocation);
    return errand_end(&errand, rowlock_whoami(errand.client, &errand.answer), print_identity);
}

/* Never from an argument, where other users of the machine could read it. */
static void write_token(struct json *json, const char *path)
{
    struct buffer text = {0};
    input_read(path, &text);
    struct bytes token = buffer_bytes(&text);
    if (bytes_start_with(token, BYTES(BYTE_ORDER_MARK)))
        token = bytes_from(token, strlen(BYTE_ORDER_MARK));
    JSON_KEY(json, "token");
    json_argument(json, bytes_trim(token), false);
    buffer_free(&text);
}

static enum exit_status revoke_tokens(const struct invocation *invocation)
{
    const char *user = option_value(invocation, "user", NULL),
               *id = option_value(invocation, "id", NULL);
    if ((user != NULL) + (id != NULL) + (invocation->operand != NULL) != 1)
        quit(EXIT_USAGE, "give one of FILE, --user and --id; see 'rowlock token revoke --help'");
    struct remote remote;
    remote_open(&remote, invocation);
    json_open(&remote.json, '{');
    if (user || id) {
        json_key_bytes(&remote.json, user ? BYTES("sub") : BYTES("jti"));
        json_argument(&remote.json, bytes_of(user ? user : id), false);
    } else {
        write_token(&remote.json, invocation->operand);
    }
    json_close(&remote.json, '}');
    value answer = remote_call(&remote, "POST", "/v1/tokens/revoke");
    if (wants_json(invocation))
        print_json(&answer);
    remote_close(&remote);
    return EXIT_DONE;
}

const struct command token_whoami_command = {
    .name = "token whoami",
    .summary = "Show whom your token stands for, and what it grants",
    .examples = "rowlock token whoami",
    .options = {PATIENCE_OPTION},
    .connects = true,
    .prints_json = true,
    .run = whoami,
};

const struct command token_revoke_command = {
    .name = "token revoke",
    .operand = "[FILE]",
    .summary = "End one token, or all of a user's",
    .details =
        "FILE holds the token, and - is standard input. Anyone may revoke their own; the rest\n"
        "needs an admin. Within a second its sockets are closed and its locks are free.",
    .examples = "rowlock token revoke leaked.token\nrowlock token revoke --user ada",
    .options = {{"user", "NAME", "all that this user has been issued so far"},
                {"id", "JTI", "the token with this jti claim"}},
    .connects = true,
    .prints_json = true,
    .run = revoke_tokens,
};
