#include "cli/remote.h"

#include <stdio.h>

#include "base/files.h"
#include "base/text.h"
#include "cli/printable.h"

#define DEFAULT_URL "http://127.0.0.1:7700"

const struct command_option remote_options[] = {
    {"url", "URL,...", "nodes to ask ($ROWLOCK_URL, or " DEFAULT_URL ")"},
    {"token-file", "FILE", "the token to use (otherwise $ROWLOCK_TOKEN)"},
    {"cacert", "FILE", "the authority to trust for https ($ROWLOCK_CACERT, or the system's)"},
    {NULL, NULL, NULL},
};

rowlock *remote_connect(const struct invocation *invocation)
{
    struct buffer token = {0};
    const char *token_file = option_value(invocation, "token-file", NULL);
    int problem = token_file ? file_read(token_file, &token) : 0;
    if (problem)
        quit(EXIT_USAGE, "cannot read %s: %s", token_file, strerror(problem));
    if (!token_file)
        buffer_add(&token, bytes_of(environment_or("ROWLOCK_TOKEN", "")));
    if (!token.size)
        quit(EXIT_USAGE, "a token is needed: set ROWLOCK_TOKEN, or give --token-file");

    size_t mark_bytes = bytes_start_with(buffer_bytes(&token), BYTES(BYTE_ORDER_MARK)) ? 3 : 0;
    const char *patience = option_value(invocation, "timeout", NULL);
    rowlock_options options = {
        .urls = option_value(invocation, "url", environment_or("ROWLOCK_URL", DEFAULT_URL)),
        .token = buffer_string(&token) + mark_bytes,
        .authority_file =
            option_value(invocation, "cacert", environment_or("ROWLOCK_CACERT", NULL)),
        .timeout_ms = patience ? 1000 * parse_seconds("--timeout", patience) : 0,
        .stale_reads = option_value(invocation, "stale", NULL)};
    rowlock *client;
    if (rowlock_open(&options, &client))
        quit(EXIT_USAGE, "%s", rowlock_last_error()->message);
    buffer_free(&token);
    return client;
}

void remote_open(struct remote *remote, const struct invocation *invocation)
{
    *remote = (struct remote){remote_connect(invocation), .json.out = &remote->body};
    arena_init(&remote->arena);
}

void remote_close(struct remote *remote)
{
    rowlock_close(remote->client);
    arena_free(&remote->arena);
    buffer_free(&remote->body);
}

void quit_with(const struct error *error)
{
    if (error->code == ERR_OUTCOME_UNKNOWN)
        quit(EXIT_UNKNOWN, "the outcome is unknown: %s", error->message);
    bool unreachable = error->code == ERR_UNREACHABLE || error->code == ERR_NO_QUORUM;
    quit(unreachable ? EXIT_UNREACHABLE : EXIT_REFUSED, "%s", error->message);
}

void quit_on_failure(rowlock_status status)
{
    const rowlock_error *error = rowlock_last_error();
    if (status == ROWLOCK_UNKNOWN && !error->idempotency_key[0])
        quit(EXIT_UNKNOWN, "the outcome is unknown: %s; to settle it, run the same command again",
             error->message);
    if (status == ROWLOCK_UNKNOWN)
        quit(EXIT_UNKNOWN,
             "the outcome is unknown: %s; to settle it, run the same command with "
             "--idempotency-key=%s",
             error->message, error->idempotency_key);
    if (status == ROWLOCK_UNREACHABLE)
        quit(EXIT_UNREACHABLE, "%s", error->message);
    if (status == ROWLOCK_REFUSED)
        quit(EXIT_REFUSED, "%s (%s)", error->message, error->code);
}

value remote_call(struct remote *remote, const char *method, const char *path)
{
    struct call call = {.method = method,
                        .path = path,
                        .body = buffer_bytes(&remote->body),
                        .arena = &remote->arena};
    struct error error;
    if (!api_call(remote->client, &call, &error))
        quit_with(&error);
    remote->body.size = 0;
    remote->json.after_value = false;
    return call.answer;
}

void json_argument(struct json *json, struct bytes utf8, bool as_key)
{
    struct buffer text = {0};
    if (text_from_utf8(&text, utf8) < utf8.size)
        quit(EXIT_USAGE, "an argument is not UTF-8");
    (as_key ? json_key_bytes : json_string)(json, buffer_bytes(&text));
    buffer_free(&text);
}

void print_json(const value *v)
{
    struct buffer text = {0};
    json_value(&(struct json){.out = &text}, v);
    print_printable(buffer_bytes(&text));
    putchar('\n');
    buffer_free(&text);
}

void print_token(const struct invocation *invocation, const value *answer)
{
    if (wants_json(invocation))
        print_json(answer);
    else
        printf("%.*s\n", BYTES_ARGS(value_bytes(value_get(answer, "token"))));
}

uint64_t number_in(const value *object, const char *name)
{
    const value *number = value_get(object, name);
    return value_is_count(number) ? number->via.u64 : 0;
}
