#include "cli/settings.h"

#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "cli/units.h"
#include "net/address.h"
#include "net/origin.h"
#include "net/url.h"

#define ENVIRONMENT_PREFIX "ROWLOCK_"
#define OTHER_VARIABLES                                                                           \
    "ROWLOCK_URL|ROWLOCK_TOKEN|ROWLOCK_CACERT|ROWLOCK_DATA|ROWLOCK_JOIN|ROWLOCK_SESSION|ROWLOCK_" \
    "FENCE"
#define AT(field) offsetof(struct settings, field)
#define FOR_EVER "forever"

/* clang-format off */
const struct setting setting_table[] = {
    {{"listen", "HOST:PORT", "where to serve clients"},
     SETTING_ADDRESS, AT(listen), "127.0.0.1:7700", NULL, NULL},
    {{"tls-cert", "FILE", "the client port's certificate and its chain, in PEM"},
     SETTING_PATH, AT(tls_certificate), "", NULL, NULL},
    {{"tls-key", "FILE", "its key; SIGHUP reads both again"},
     SETTING_PATH, AT(tls_key), "", NULL, NULL},
    {{"behind-proxy", NULL, "a proxy does TLS, so listen beyond loopback without it"},
     SETTING_SWITCH, AT(behind_proxy), "false", NULL, NULL},
    {{"advertise-url", "URL", "where clients reach this node, or " NO_URL "; by default, worked out from the above"},
     SETTING_URL, AT(advertise_url), "", NULL, NULL},
    {{"redis-listen", "HOST:PORT", "where to serve Redis clients' locks; off by default"},
     SETTING_ADDRESS, AT(redis_listen), "", NULL, NULL},
    {{"zookeeper-listen", "HOST:PORT", "where to serve ZooKeeper clients; off by default"},
     SETTING_ADDRESS, AT(zookeeper_listen), "", NULL, NULL},
    {{"anonymous-locks", NULL, "let the clients of those two ports in without a token"},
     SETTING_SWITCH, AT(anonymous_locks), "false", NULL, NULL},
    {{"peer-listen", "HOST:PORT", "where to listen for members, if not on the peer address"},
     SETTING_ADDRESS, AT(peer_listen), "", NULL, NULL},
    {{"peer-cert-lifetime", "TIME", "of a member's certificate, which it renews halfway"},
     SETTING_DURATION, AT(peer_certificate_ms), "90d", "6s", "3650d"},
    {{"allow-origins", "ORIGIN,...", "sites whose pages may call this node, or * for all"},
     SETTING_ORIGINS, AT(allowed_origins), "", NULL, NULL},
    {{"max-message-size", "SIZE", "largest WebSocket message"},
     SETTING_SIZE, AT(max_message_bytes), "16MiB", "1KiB", "64MiB"},
    {{"max-document-size", "SIZE", "largest document, and largest REST body"},
     SETTING_SIZE, AT(max_document_bytes), "64MiB", "1KiB", "256MiB"},
    {{"max-depth", "N", "deepest nesting in JSON"},
     SETTING_NUMBER, AT(max_depth), "128", "8", "512"},
    {{"max-client-queue", "SIZE", "live messages that may wait for one client"},
     SETTING_SIZE, AT(max_client_queue_bytes), "32MiB", "1MiB", "4GiB"},
    {{"max-connections", "N", "to the client port, as far as the limit on open files allows"},
     SETTING_NUMBER, AT(clients.connections), "100000", "16", "10000000"},
    {{"max-idle-connections", "N", "with no socket or request of a user; the oldest makes way"},
     SETTING_NUMBER, AT(clients.idle_connections), "10000", "4", "10000000"},
    {{"max-transfer-memory", "SIZE", "for large requests, and for unread answers; a user gets a quarter"},
     SETTING_SIZE, AT(clients.transfer_bytes), "1GiB", "1MiB", "1024GiB"},
    {{"request-timeout", "TIME", "for the head of a request, and for each 16 KiB of its body"},
     SETTING_DURATION, AT(clients.request_timeout_ms), "10s", "500ms", "1h"},
    {{"idle-timeout", "TIME", "for an HTTP client to read on, or to send its next request"},
     SETTING_DURATION, AT(clients.idle_timeout_ms), "60s", "500ms", "1h"},
    {{"max-user-connections", "N", "a user's sockets and running requests on this node"},
     SETTING_NUMBER, AT(clients.user_connections), "10000", "1", "10000000"},
    {{"max-user-subscriptions", "N", "a user's subscriptions on this node"},
     SETTING_NUMBER, AT(clients.user_subscriptions), "200000", "1", "1000000000"},
    {{"max-user-requests", "N", "a user's HTTP requests a second on this node"},
     SETTING_NUMBER, AT(clients.user_requests), "10000", "1", "1000000000"},
    {{"max-user-messages", "N", "a user's WebSocket messages a second on this node"},
     SETTING_NUMBER, AT(clients.user_messages), "50000", "1", "1000000000"},
    {{"max-user-sessions", "N", "a user's sessions in the cluster"},
     SETTING_NUMBER, AT(max_user_sessions), "10000", "1", "1000000000"},
    {{"max-user-locks", "N", "a user's locks and waits in the cluster"},
     SETTING_NUMBER, AT(max_user_locks), "20000", "1", "1000000000"},
    {{"link-share", "PERCENT", "of a user's limits that all guests of one link get together"},
     SETTING_NUMBER, AT(clients.link_percent), "10", "1", "100"},
    {{"session-ttl", "TIME", "a session's time to live, unless its client asks for another"},
     SETTING_DURATION, AT(session_ttl_ms), "10s", "500ms", "1h"},
    {{"history-retention", "TIME", "how long edits stay in a document's history"},
     SETTING_DURATION, AT(history_retention_ms), FOR_EVER, "1s", "36500d"},
    {{"feed-retention", "TIME", "how far back the change feed reaches"},
     SETTING_DURATION, AT(feed_retention_ms), "7d", "1s", "36500d"},
    {{"election-timeout", "TIME", "silence from the leader before an election"},
     SETTING_DURATION, AT(election_timeout_ms), "300ms", "50ms", "2s"},
    {{"cache-size", "SIZE", "memory for documents"},
     SETTING_SIZE, AT(cache_bytes), "128MiB", "0", "1024GiB"},
    {{"log-retention", "SIZE", "log kept for members that fall behind"},
     SETTING_SIZE, AT(log_retention_bytes), "64MiB", "16KiB", "4GiB"},
    {{"disk-reserve", "SIZE", "space set aside; with less than this free, edits are refused"},
     SETTING_SIZE, AT(disk_reserve_bytes), "64MiB", "1MiB", "1024GiB"},
    {{"log-format", "text|json", "the form of each line"},
     SETTING_CHOICE, AT(log_format), "text", NULL, NULL},
    {{"log-level", "debug|info|warning|error", "the least that is logged"},
     SETTING_CHOICE, AT(log_level), "info", NULL, NULL},
    {{NULL, NULL, NULL}, SETTING_PATH, 0, NULL, NULL, NULL},
};
/* clang-format on */

const struct setting *setting_find(struct bytes name)
{
    for (const struct setting *setting = setting_table; setting->option.name; setting++) {
        const char *known = setting->option.name;
        size_t i = 0;
        while (i < name.size && known[i] &&
               known[i] == (name.data[i] == '_' ? '-' : tolower((uint8_t)name.data[i])))
            i++;
        if (i == name.size && !known[i])
            return setting;
    }
    return NULL;
}

static bool parse_amount(const struct setting *setting, struct bytes text, uint64_t *out)
{
    return setting->kind == SETTING_SIZE       ? size_parse(text, out)
           : setting->kind == SETTING_DURATION ? duration_parse(text, out)
                                               : bytes_to_number(text, out);
}

static bool parse_in_range(const struct setting *setting, struct bytes text, uint64_t *out)
{
    uint64_t lowest = 0, highest = 0;
    return parse_amount(setting, bytes_of(setting->lowest), &lowest) &&
           parse_amount(setting, bytes_of(setting->highest), &highest) &&
           parse_amount(setting, text, out) && *out >= lowest && *out <= highest;
}

static bool parse_choice(const char *choices, struct bytes text, uint64_t *out)
{
    *out = 0;
    for (struct bytes rest = bytes_of(choices); rest.size; ++*out) {
        struct bytes choice = bytes_split(&rest, '|');
        if (choice.size == text.size && strncasecmp(choice.data, text.data, text.size) == 0)
            return true;
    }
    return false;
}

static void assign_origins(char *out, const char *name, struct bytes text, const char *place)
{
    memset(out, 0, SETTING_TEXT_BYTES);
    snprintf(out, SETTING_TEXT_BYTES, "%.*s", BYTES_ARGS(text));
    if (strcspn(out, "\r\n") != text.size)
        quit(EXIT_USAGE, "%s: %s must be one line of less than %d bytes", place, name,
             SETTING_TEXT_BYTES);
    for (struct bytes word; origin_list_next(&text, &word);) {
        const char *problem = origin_parse(word, &(struct web_origin){0});
        if (problem && !bytes_equal(word, BYTES("*")))
            quit(EXIT_USAGE, "%s: '%.*s' in %s is not an origin: %s", place, BYTES_ARGS(word), name,
                 problem);
    }
}

static bool parse_text(const struct setting *setting, struct bytes text, char *out)
{
    struct address address;
    bool may_be_empty = !setting->default_text[0];
    snprintf(out, SETTING_TEXT_BYTES, "%.*s", BYTES_ARGS(text));
    return strcspn(out, "\r\n") == text.size &&
           (setting->kind == SETTING_PATH || (may_be_empty && !text.size) ||
            address_split(out, &address));
}

static bool parse_url(struct bytes text, char *out)
{
    if (text.size && text.data[text.size - 1] == '/')
        text.size--;
    memset(out, 0, SETTING_TEXT_BYTES);
    snprintf(out, SETTING_TEXT_BYTES, "%.*s", BYTES_ARGS(text));
    return !text.size || bytes_equal(text, BYTES(NO_URL)) || url_is_valid(text);
}

static void assign(void *settings, const struct setting *setting, struct bytes text,
                   const char *place)
{
    void *field = (char *)settings + setting->offset;
    const char *name = setting->option.name, *form = setting->option.argument;
    if (strcmp(setting->default_text, FOR_EVER) == 0 && parse_choice(FOR_EVER, text, field))
        return;
    if (setting->kind == SETTING_ORIGINS) {
        assign_origins(field, name, text, place);
    } else if (setting->lowest) {
        if (!parse_in_range(setting, text, field))
            quit(EXIT_USAGE, "%s: %s must be a whole amount from %s to %s, not '%.*s'", place, name,
                 setting->lowest, setting->highest, BYTES_ARGS(text));
    } else if (setting->kind == SETTING_SWITCH) {
        if (!parse_choice("false|true|no|yes|off|on|0|1", text, field))
            quit(EXIT_USAGE, "%s: %s must be true or false, not '%.*s'", place, name,
                 BYTES_ARGS(text));
        *(uint64_t *)field %= 2;
    } else if (setting->kind == SETTING_URL) {
        if (!parse_url(text, field))
            quit(EXIT_USAGE, "%s: %s must be " NO_URL " or like https://host:7700, not '%.*s'",
                 place, name, BYTES_ARGS(text));
    } else if (setting->kind == SETTING_CHOICE ? !parse_choice(form, text, field)
                                               : !parse_text(setting, text, field)) {
        quit(EXIT_USAGE, "%s: %s must be %s, not '%.*s'", place, name, form, BYTES_ARGS(text));
    }
}

static const struct setting *setting_of_variable(struct bytes name)
{
    return bytes_start_with(name, BYTES(ENVIRONMENT_PREFIX))
               ? setting_find(bytes_from(name, strlen(ENVIRONMENT_PREFIX)))
               : NULL;
}

static void read_environment(struct settings *settings)
{
    for (char **variable = environ; *variable; variable++) {
        struct bytes text = bytes_of(*variable);
        const struct setting *setting = setting_of_variable(bytes_split(&text, '='));
        if (setting && text.size)
            assign(settings, setting, bytes_trim(text), "the environment");
    }
}

/* No more than a warning, since platforms make up variables with a service's name. */
static void warn_of_unknown_variables(const struct settings *settings)
{
    static bool has_warned; /* `serve --join` loads the settings twice */
    if (has_warned)
        return;
    has_warned = true;
    logging_configure("rowlock", (enum log_level)settings->log_level,
                      (enum log_format)settings->log_format);
    for (char **variable = environ; *variable; variable++) {
        struct bytes name = {*variable, strcspn(*variable, "=")};
        if (bytes_start_with(name, BYTES(ENVIRONMENT_PREFIX)) && !setting_of_variable(name) &&
            !parse_choice(OTHER_VARIABLES, name, &(uint64_t){0}))
            log_line(LOG_WARNING, "%.*s in the environment is not a setting", BYTES_ARGS(name));
    }
}

void settings_load(struct settings *settings, const char *directory,
                   const struct invocation *invocation)
{
    for (const struct setting *setting = setting_table; setting->option.name; setting++)
        assign(settings, setting, bytes_of(setting->default_text), "the default");
    if (directory)
        settings_file_read(directory, assign, settings);
    if (!invocation)
        return;
    read_environment(settings);
    VECTOR_EACH (given, invocation->options) {
        const struct setting *setting = setting_find(bytes_of(given->name));
        if (setting)
            assign(settings, setting, bytes_of(given->value), "the command line");
    }
    warn_of_unknown_variables(settings);
}

static void check_port(const struct settings *settings, const char *listen)
{
    struct sockaddr_storage address;
    const char *problem = address_resolve(listen, &address);
    if (problem)
        quit(EXIT_REFUSED, "cannot listen for clients on %s: %s", listen, problem);
    if (!address_is_loopback(&address) && !settings->tls_key[0] && !settings->behind_proxy)
        quit(EXIT_USAGE,
             "on %s, tokens and documents would cross the network unencrypted. Set tls-cert and "
             "tls-key, or behind-proxy if a proxy does TLS over a network that you trust",
             listen);
}

void settings_check(const struct settings *settings)
{
    if (!settings->tls_certificate[0] != !settings->tls_key[0])
        quit(EXIT_USAGE, "tls-cert and tls-key go together; set both");
    check_port(settings, settings->listen);
    if (settings->redis_listen[0])
        check_port(settings, settings->redis_listen);
    if (settings->zookeeper_listen[0])
        check_port(settings, settings->zookeeper_listen);
}
