#include "cli/setup.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/crypto.h"
#include "base/files.h"
#include "cli/units.h"
#include "front/token.h"
#include "net/address.h"
#include "net/certificates.h"
#include "net/server_tls.h"
#include "node/founding.h"
#include "store/lmdb_store.h"

#define MAX_CLOCK_WAIT_SECONDS 10

uint64_t supported_cluster_version(void)
{
#ifdef ROWLOCK_TEST_BUILD
    /* Stands in for a later release. */
    const char *later = environment_or("TEST_CLUSTER_VERSION", NULL);
    if (later)
        return parse_number("TEST_CLUSTER_VERSION", later, 1, UINT16_MAX);
#endif
    return CLUSTER_VERSION;
}

bool check_cluster_version(const struct charter *charter, struct error *error)
{
    return charter->cluster_version <= supported_cluster_version() ||
           FAIL(error, ERR_NOT_SUPPORTED,
                "has a newer format: it is at cluster version %" PRIu64
                ", and this program supports only %" PRIu64,
                charter->cluster_version, supported_cluster_version());
}

static int try_listening(const struct sockaddr_storage *address)
{
    int descriptor = socket(address->ss_family, SOCK_STREAM, 0);
    if (descriptor < 0)
        return errno;
    int problem = setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
                          bind(descriptor, (const struct sockaddr *)address, sizeof *address)
                      ? errno
                      : 0;
    close(descriptor);
    return problem;
}

/* A member's address cannot be changed afterwards, so a mistake has to show now. */
void peer_address_check(const char *address, const struct settings *settings)
{
    struct sockaddr_storage resolved, for_clients;
    const char *problem = address_resolve(address, &resolved);
    if (!problem && address_is_wildcard(&resolved))
        quit(EXIT_USAGE, "the other members cannot reach %s; give this host's own address",
             address);
    const char *listen = settings->peer_listen[0] ? settings->peer_listen : address;
    problem = address_resolve(listen, &resolved);
    if (!problem && !address_resolve(settings->listen, &for_clients) &&
        addresses_collide(&resolved, &for_clients))
        quit(EXIT_USAGE, "clients and peers need a port each, but both would use %s", listen);
    int refusal = problem ? 0 : try_listening(&resolved);
    if (problem || refusal)
        quit(EXIT_REFUSED, "cannot listen for peers on %s: %s%s", listen,
             problem ? problem : strerror(refusal),
             refusal == EADDRNOTAVAIL ? "; behind NAT, set --peer-listen too" : "");
}

void peer_address_read(const struct invocation *invocation, const struct settings *settings,
                       char address[ADDRESS_MAX_BYTES])
{
    struct address parts;
    const char *given = option_value(invocation, "peer-address", NULL);
    address[0] = '\0';
    if (!given)
        return;
    int size = snprintf(address, ADDRESS_MAX_BYTES, "%s%s", given,
                        address_split(given, &parts) ? "" : ":" DEFAULT_PEER_PORT);
    if (size >= ADDRESS_MAX_BYTES || !address_split(address, &parts))
        quit(EXIT_USAGE,
             "--peer-address must be HOST or HOST:PORT, with IPv6 in brackets, not '%s'", given);
    peer_address_check(address, settings);
}

void setup_begin(const struct invocation *invocation, struct settings *settings,
                 char peer_address[ADDRESS_MAX_BYTES], bool needs_address)
{
    const char *directory = data_directory_of(invocation);
    if (data_directory_exists(directory))
        data_directory_create(directory); /* which refuses, before a port in use is blamed */
    settings_load(settings, directory, invocation);
    settings_check(settings);
    peer_address_read(invocation, settings, peer_address);
    if (needs_address && !peer_address[0])
        quit(EXIT_USAGE, "--peer-address is missing; see 'rowlock %s --help'",
             invocation->command->name);
    data_directory_begin(directory);

    /* Only now are we the user that will have to read them. */
    struct error error;
    SSL_CTX *tls = settings->tls_key[0]
                       ? server_tls_load(settings->tls_certificate, settings->tls_key, &error)
                       : NULL;
    if (settings->tls_key[0] && !tls)
        quit(EXIT_REFUSED, "%s", error.message);
    SSL_CTX_free(tls);
}

static void replace_authority(struct charter *charter)
{
    struct buffer authority = {0};
    authority_create(&authority);
    ASSERT(authority.size < AUTHORITY_MAX_BYTES);
    snprintf(charter->authority, AUTHORITY_MAX_BYTES, "%s", buffer_string(&authority));
    buffer_free(&authority);
}

void charter_create(struct charter *charter)
{
    *charter = (struct charter){.cluster_version = supported_cluster_version()};
    random_fill(charter->token_key, TOKEN_KEY_BYTES);
    replace_authority(charter);
}

void setup_complete(const char *directory, uint64_t id, const struct charter *charter)
{
    struct buffer identity = {0};
    identity_create(bytes_of(charter->authority), id, FIRST_CERTIFICATE_MS, &identity);
    data_directory_complete(directory, buffer_bytes(&identity));
    buffer_free(&identity);
}

void setup_found(const char *directory, uint64_t id, uint64_t epoch, const struct charter *charter)
{
    struct store *store = lmdb_store_open(directory, LMDB_HEADROOM_BYTES);
    cluster_found(store, epoch, charter);
    lmdb_store_close(store);
    setup_complete(directory, id, charter);
}

/* Waits for the clock to reach it, so that the next restore of the same data gets a later one. */
static uint64_t take_epoch(const struct meta *meta)
{
    uint64_t epoch = MAX((uint64_t)time(NULL) + 1, meta_next_epoch(meta));
    if (epoch > (uint64_t)time(NULL) + MAX_CLOCK_WAIT_SECONDS)
        quit(EXIT_REFUSED,
             "the data is from %s or later, so this host's clock is behind; fences could repeat",
             time_format(epoch * 1000).text);
    while ((uint64_t)time(NULL) < epoch)
        usleep(20000);
    return epoch;
}

uint64_t setup_refound(struct state *state, uint64_t term, uint64_t id, const char *peer_address)
{
    struct charter charter = state->charter;
    replace_authority(&charter);
    charter.members.count = charter.invites.count = 0;
    id = id ? id : charter.last_member_id + 1;
    charter.last_member_id = MAX(charter.last_member_id, id);
    members_add(&charter.members, id, bytes_of(peer_address), true);
    cluster_refound(state, take_epoch(&state->meta), term, &charter);
    return id;
}

void write_admin_token(const char *directory, const struct charter *charter)
{
    struct identity admin = {
        .user = BYTES("admin"), .is_admin = true, .credential.expires_ms = UINT64_MAX};
    struct buffer token = {0};
    token_issue(charter->token_key, &admin, &token);
    buffer_add_char(&token, '\n');
    write_private_file(directory, ADMIN_TOKEN_FILE, buffer_bytes(&token));
    buffer_free(&token);
}

void setup_announce(const struct invocation *invocation, uint64_t id, const char *what_happened)
{
    const char *directory = data_directory_of(invocation);
    if (wants_json(invocation)) {
        printf("{\"id\":%" PRIu64 "}\n", id);
        return;
    }
    printf("Node %" PRIu64 " %s. To start it:\n\n", id, what_happened);
    if (strcmp(directory, DEFAULT_DATA_DIRECTORY) == 0)
        puts("  systemctl enable --now rowlock");
    else
        printf("  rowlock serve --data '%s'\n", directory);
    if (file_exists(PATH(directory, ADMIN_TOKEN_FILE)))
        printf("\nThen, for each node to add:\n\n  rowlock member invite --token-file "
               "'%s/" ADMIN_TOKEN_FILE "'\n",
               directory);
}
