#include <stdio.h>

#include "cli/remote.h"
#include "cli/units.h"

#define DEFAULT_LIFETIME "30d"

static void write_grants(struct json *json, const struct invocation *invocation)
{
    JSON_OPEN(json, "grants", '{');
    VECTOR_EACH (given, invocation->options) {
        if (strcmp(given->name, "grant") != 0)
            continue;
        const char *colon = strrchr(given->value, ':');
        if (!colon)
            quit(EXIT_USAGE, "--grant takes COLLECTION:viewer or COLLECTION:editor, not '%s'",
                 given->value);
        json_argument(json, (struct bytes){given->value, (size_t)(colon - given->value)}, true);
        json_argument(json, bytes_of(colon + 1), false);
    }
    json_close(json, '}');
}

static enum exit_status create(const struct invocation *invocation)
{
    const char *user = option_value(invocation, "user", NULL);
    const char *lifetime = option_value(invocation, "expires", DEFAULT_LIFETIME);
    uint64_t lifetime_ms = 0;
    if (!user)
        quit(EXIT_USAGE, "--user is missing; see 'rowlock token create --help'");
    if (strcmp(lifetime, "never") != 0 &&
        (!duration_parse(bytes_of(lifetime), &lifetime_ms) || lifetime_ms < 1000))
        quit(EXIT_USAGE, "--expires takes a time such as 12h or 90d, or 'never', not '%s'",
             lifetime);

    struct remote remote;
    struct json *json = &remote.json;
    remote_open(&remote, invocation);
    json_open(json, '{');
    JSON_KEY(json, "sub");
    json_argument(json, bytes_of(user), false);
    JSON_BOOL(json, "admin", option_value(invocation, "admin", NULL));
    if (lifetime_ms)
        JSON_UINT(json, "expires_in", lifetime_ms / 1000);
    write_grants(json, invocation);
    json_close(json, '}');
    value answer = remote_call(&remote, "POST", "/v1/tokens");
    printf("%.*s\n", BYTES_ARGS(value_bytes(value_get(&answer, "token"))));
    remote_close(&remote);
    return EXIT_DONE;
}

const struct command token_create_command = {
    .name = "token create",
    .summary = "Print a new token for a user",
    .examples = "rowlock token create --user ada --grant notes:editor --grant wiki:viewer\n"
                "rowlock token create --user backups --admin --expires never",
    .options = {{"user", "NAME", "whom the token stands for"},
                {"grant", "COLLECTION:ROLE",
                 "viewer or editor; * is every collection; may be repeated"},
                {"admin", NULL, "may do everything"},
                {"expires", "TIME", "how long it lasts, or never (" DEFAULT_LIFETIME ")"}},
    .connects = true,
    .run = create,
};
