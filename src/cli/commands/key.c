/* `key ls`, `key add` and `key rm`. */
#include <stdio.h>

#include "base/files.h"
#include "base/text.h"
#include "cli/documents/input.h"
#include "cli/remote.h"
#include "cli/table.h"
#include "front/key_request.h"

static void add_cell(struct table *table, const value *key, const char *name)
{
    struct bytes text = value_bytes(value_get(key, name));
    struct buffer utf8 = {0};
    utf8_write(&(struct utf8_writer){0}, &utf8, text.size ? text : BYTES("-"));
    table_add_text(table, buffer_bytes(&utf8));
    buffer_free(&utf8);
}

static void print_keys(const value *keys, size_t count)
{
    struct table table = table_start("NAME ALGORITHM ISSUER AUDIENCE ADMIN");
    for (size_t i = 0; i < count; i++) {
        add_cell(&table, &keys[i], "name");
        add_cell(&table, &keys[i], "algorithm");
        add_cell(&table, &keys[i], "issuer");
        add_cell(&table, &keys[i], "audience");
        table_add(&table, "%s", value_is_true(value_get(&keys[i], "admin")) ? "yes" : "no");
    }
    table_print(&table);
}

static enum exit_status list(const struct invocation *invocation)
{
    struct remote remote;
    remote_open(&remote, invocation);
    value answer = remote_call(&remote, "GET", "/v1/keys");
    const value *keys = value_get(&answer, "keys");
    if (!value_is(keys, MSGPACK_OBJECT_ARRAY))
        quit(EXIT_REFUSED, "the answer is no list of keys");
    if (wants_json(invocation))
        print_json(keys);
    else
        print_keys(keys->via.array.ptr, keys->via.array.size);
    remote_close(&remote);
    return EXIT_DONE;
}

struct key_path {
    char text[sizeof "/v1/keys/" + KEY_NAME_MAX_BYTES];
};

static struct key_path path_of(const char *name)
{
    struct key_path path;
    struct error error;
    if (!key_check_name(bytes_of(name), &error))
        quit(EXIT_USAGE, "%s", error.message);
    snprintf(path.text, sizeof path.text, "/v1/keys/%s", name);
    return path;
}

/* Without what an editor or `echo` has added. */
static struct bytes secret_in(struct bytes file)
{
    if (bytes_start_with(file, BYTES(BYTE_ORDER_MARK)))
        file = bytes_from(file, strlen(BYTE_ORDER_MARK));
    while (file.size && (file.data[file.size - 1] == '\n' || file.data[file.size - 1] == '\r'))
        file.size--;
    return file;
}

static void write_material(struct json *json, const struct invocation *invocation)
{
    static const char *const options[] = {"public-key", "secret", "secret-base64"};
    static const char *const members[] = {"public_key", "secret", "secret_base64"};
    refuse_together(invocation, "public-key secret secret-base64");
    size_t i = 0;
    while (i < COUNT_OF(options) && !option_value(invocation, options[i], NULL))
        i++;
    if (i == COUNT_OF(options))
        quit(EXIT_USAGE, "give --public-key, --secret or --secret-base64");
    struct buffer file = {0};
    struct error error;
    input_read(option_value(invocation, options[i], NULL), &file);
    /* Here already, so that it never leaves this machine. */
    if (!key_check_not_private(buffer_bytes(&file), &error))
        quit(EXIT_REFUSED, "%s", error.message);
    json_key_bytes(json, bytes_of(members[i]));
    json_argument(json, secret_in(buffer_bytes(&file)), false);
    buffer_free(&file);
}

static enum exit_status add(const struct invocation *invocation)
{
    static const char *const texts[] = {"algorithm", "issuer", "audience"};
    struct key_path path = path_of(invocation->operand);
    struct remote remote;
    remote_open(&remote, invocation);
    json_open(&remote.json, '{');
    write_material(&remote.json, invocation);
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const char *text = option_value(invocation, texts[i], NULL);
        if (!text)
            continue;
        json_key_bytes(&remote.json, bytes_of(texts[i]));
        json_argument(&remote.json, bytes_of(text), false);
    }
    JSON_BOOL(&remote.json, "admin", option_value(invocation, "admin", NULL));
    json_close(&remote.json, '}');
    value key = remote_call(&remote, "PUT", path.text);
    if (wants_json(invocation))
        print_json(&key);
    else
        print_keys(&key, 1);
    remote_close(&remote);
    return EXIT_DONE;
}

static enum exit_status remove_key(const struct invocation *invocation)
{
    struct key_path path = path_of(invocation->operand);
    struct remote remote;
    remote_open(&remote, invocation);
    value answer = remote_call(&remote, "DELETE", path.text);
    if (wants_json(invocation))
        print_json(&answer);
    remote_close(&remote);
    return EXIT_DONE;
}

const struct command key_ls_command = {
    .name = "key ls",
    .summary = "List the keys with which applications sign their own tokens",
    .examples = "rowlock key ls",
    .connects = true,
    .prints_json = true,
    .run = list,
};

const struct command key_add_command = {
    .name = "key add",
    .operand = "NAME",
    .summary = "Trust the tokens that an application signs with a key",
    .details = "Whoever has the key can be any user. It replaces a key of the same name.\n"
               "A FILE of - is standard input. A secret's final line end is dropped.",
    .examples = "rowlock key add app --public-key app.pub --audience rowlock\n"
                "rowlock key add shop --secret shop.secret --algorithm HS512",
    .options = {{"public-key", "FILE", "an RSA or EC public key or certificate, in PEM"},
                {"secret", "FILE", "a shared secret, as text"},
                {"secret-base64", "FILE", "a shared secret of any bytes, in base64"},
                {"algorithm", "NAME", "of its tokens (HS256, RS256, or the ES of its curve)"},
                {"issuer", "TEXT", "what their iss must be"},
                {"audience", "TEXT", "what their aud must name; otherwise they must have none"},
                {"admin", NULL, "their claim admin counts"}},
    .connects = true,
    .prints_json = true,
    .run = add,
};

const struct command key_rm_command = {
    .name = "key rm",
    .operand = "NAME",
    .summary = "Stop trusting a key, and end its tokens' sockets and sessions",
    .examples = "rowlock key rm app",
    .connects = true,
    .prints_json = true,
    .run = remove_key,
};
