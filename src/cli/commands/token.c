#include <stdio.h>
#include <time.h>

#include "cli/data_directory.h"
#include "cli/documents/errand.h"
#include "front/token.h"
#include "state/state.h"
#include "store/lmdb_store.h"

#define DEFAULT_LIFETIME "30d"

struct given_grant {
    struct document_name name; /* of a collection, or of one document */
    const char *role;
    char *storage;
};

typedef VECTOR(struct given_grant) grant_list;

static struct given_grant read_grant(const char *text)
{
    const char *colon = strrchr(text, ':');
    if (!colon)
        quit(EXIT_USAGE,
             "--grant takes COLLECTION:viewer, :editor or :owner, or COLLECTION/ID:ROLE, not '%s'",
             text);
    struct given_grant grant = {.role = colon + 1,
                                .storage = must_have(strndup(text, (size_t)(colon - text)))};
    grant.name = document_name_parse(grant.storage);
    /* An id from an empty variable must not grant the whole collection. */
    if (!grant.name.id && strchr(grant.storage, '/'))
        quit(EXIT_USAGE, "--grant '%s' has no id after its /", text);
    return grant;
}

static bool is_document_of(const struct given_grant *grant, const char *collection)
{
    return grant->name.id && strcmp(grant->name.collection, collection) == 0;
}

static void write_role(struct json *json, const char *name, const char *role)
{
    json_argument(json, bytes_of(name), true);
    json_argument(json, bytes_of(role), false);
}

static void write_documents(struct json *json, const grant_list *grants)
{
    JSON_OPEN(json, "documents", '{');
    VECTOR_EACH (grant, *grants) {
        const char *collection = grant->name.collection;
        const struct given_grant *first = grants->items;
        while (first < grant && !is_document_of(first, collection))
            first++;
        if (first < grant || !grant->name.id)
            continue;
        json_argument(json, bytes_of(collection), true);
        json_open(json, '{');
        VECTOR_EACH (other, *grants)
            if (is_document_of(other, collection))
                write_role(json, other->name.id, other->role);
        json_close(json, '}');
    }
    json_close(json, '}');
}

static void write_grants(struct json *json, const struct invocation *invocation)
{
    grant_list grants = {0};
    VECTOR_EACH (given, invocation->options)
        if (strcmp(given->name, "grant") == 0)
            VECTOR_PUSH(grants, read_grant(given->value));
    JSON_OPEN(json, "grants", '{');
    VECTOR_EACH (grant, grants)
        if (!grant->name.id)
            write_role(json, grant->name.collection, grant->role);
    json_close(json, '}');
    write_documents(json, &grants);
    VECTOR_EACH (grant, grants) {
        free((void *)grant->name.collection);
        free(grant->storage);
    }
    VECTOR_FREE(grants);
}

static void write_claims(struct json *json, const struct invocation *invocation)
{
    const char *user = option_value(invocation, "user", NULL);
    const char *lifetime = option_value(invocation, "expires", DEFAULT_LIFETIME);
    if (!user)
        quit(EXIT_USAGE, "--user is missing; see 'rowlock token create --help'");
    json_open(json, '{');
    JSON_KEY(json, "sub");
    json_argument(json, bytes_of(user), false);
    JSON_BOOL(json, "admin", option_value(invocation, "admin", NULL));
    if (strcmp(lifetime, "never") != 0)
        JSON_UINT(json, "expires_in", parse_seconds("--expires", lifetime));
    write_grants(json, invocation);
    json_close(json, '}');
}

static void sign_with_stored_key(const struct invocation *invocation, struct bytes claims_text)
{
    const char *directory = data_directory_of(invocation);
    struct charter charter;
    data_directory_enter(directory);
    struct store *store = lmdb_store_open_to_read(directory);
    charter_load(&charter, store);
    lmdb_store_close(store);
    if (!charter.cluster_version)
        quit(EXIT_REFUSED, "the node in %s has not caught up yet, so it has no key", directory);

    struct arena arena;
    struct identity identity;
    struct error error;
    struct buffer token = {0};
    value claims;
    arena_init(&arena);
    if (!json_parse(&arena, claims_text, VALUE_MAX_DEPTH, &claims, &error) ||
        !identity_from_claims(&claims, &identity, &error))
        quit_with(&error);
    if (number_in(&claims, "expires_in"))
        identity.credential.expires_ms =
            MIN((uint64_t)time(NULL) + number_in(&claims, "expires_in"), MAX_SAFE_INTEGER / 1000) *
            1000;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    identity.credential.issued_ms = (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
    token_issue(charter.token_key, &identity, &token);
    printf(wants_json(invocation) ? "{\"token\":\"%s\"}\n" : "%s\n", buffer_string(&token));
    buffer_free(&token);
    identity_free(&identity);
    arena_free(&arena);
}

static enum exit_status create(const struct invocation *invocation)
{
    struct buffer claims = {0};
    write_claims(&(struct json){.out = &claims}, invocation);
    if (option_value(invocation, "data", NULL)) {
        sign_with_stored_key(invocation, buffer_bytes(&claims));
    } else {
        struct remote remote;
        remote_open(&remote, invocation);
        buffer_add(&remote.body, buffer_bytes(&claims));
        value answer = remote_call(&remote, "POST", "/v1/tokens");
        print_token(invocation, &answer);
        remote_close(&remote);
    }
    buffer_free(&claims);
    return EXIT_DONE;
}

static enum exit_status rotate(const struct invocation *invocation)
{
    const char *grace = option_value(invocation, "grace", NULL);
    if (!grace)
        quit(EXIT_USAGE,
             "--grace is missing: say how long existing tokens go on working, or 'none'");
    uint64_t seconds = strcmp(grace, "none") == 0 ? 0 : parse_seconds("--grace", grace);
    struct remote remote;
    remote_open(&remote, invocation);
    json_open(&remote.json, '{');
    if (seconds)
        JSON_UINT(&remote.json, "grace", seconds);
    json_close(&remote.json, '}');
    value answer = remote_call(&remote, "POST", "/v1/tokens/rotate");
    print_token(invocation, &answer);
    remote_close(&remote);
    return EXIT_DONE;
}

const struct command token_create_command = {
    .name = "token create",
    .summary = "Print a new token for a user",
    .examples = "rowlock token create --user ada --grant notes:editor --grant wiki:viewer\n"
                "rowlock token create --user bob --grant notes/todo:editor --expires 12h\n"
                "rowlock token create --user admin --admin --expires never --data /var/lib/rowlock",
    .options = {{"user", "NAME", "whom the token stands for"},
                {"grant", "COLLECTION[/ID]:ROLE",
                 "viewer, editor or owner; * is every collection; may be repeated"},
                {"admin", NULL, "may do everything"},
                {"expires", "TIME", "how long it lasts, or never (" DEFAULT_LIFETIME ")"},
                {"data", "DIR",
                 "sign with the key in this node's directory, which needs no token"}},
    .connects = true,
    .prints_json = true,
    .run = create,
};

const struct command token_rotate_command = {
    .name = "token rotate",
    .summary = "Replace the key that signs tokens, and print your own token anew",
    .details =
        "When the grace period ends, every earlier token is refused and its sockets are closed.\n"
        "Rotating again ends an earlier grace period at once.",
    .examples = "rowlock token rotate --grace 7d\nrowlock token rotate --grace none",
    .options = {{"grace", "TIME", "how long existing tokens go on working, or none"}},
    .connects = true,
    .prints_json = true,
    .run = rotate,
};
