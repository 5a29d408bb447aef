#include "cli/remote.h"

#include <stdio.h>

#include "base/files.h"
#include "base/text.h"

#define DEFAULT_URL "http://127.0.0.1:7700"

const struct command_option remote_options[] = {
    {"url", "URL,...", "nodes to ask ($ROWLOCK_URL, or " DEFAULT_URL ")"},
    {"token-file", "FILE", "the token to use (otherwise $ROWLOCK_TOKEN)"},
    {"cacert", "FILE", "the authority to trust for https ($ROWLOCK_CACERT, or the system's)"},
    {NULL, NULL, NULL},
};

void remote_open(struct remote *remote, const struct invocation *invocation)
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
    struct error error;
    *remote = (struct remote){.json.out = &remote->body};
    arena_init(&remote->arena);
    if (!api_init(&remote->api,
                  option_value(invocation, "url", environment_or("ROWLOCK_URL", DEFAULT_URL)),
                  buffer_string(&token) + mark_bytes, &error))
        quit(EXIT_USAGE, "%s", error.message);
    remote->api.authority_file =
        option_value(invocation, "cacert", environment_or("ROWLOCK_CACERT", NULL));
    buffer_free(&token);
}

void remote_close(struct remote *remote)
{
    api_free(&remote->api);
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

value remote_call(struct remote *remote, const char *method, const char *path)
{
    struct call call = {.method = method,
                        .path = path,
                        .body = buffer_bytes(&remote->body),
                        .arena = &remote->arena};
    struct error error;
    if (!api_call(&remote->api, &call, &error))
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
    puts(buffer_string(&text));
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
