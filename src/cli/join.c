/* The new node's side of joining: one request to a member's peer port, trusting only the authority
 * that the token pins. */
#include "cli/setup.h"

#include <errno.h>
#include <netinet/in.h>
#include <openssl/err.h>
#include <stdio.h>
#include <unistd.h>

#include "base/crypto.h"
#include "base/files.h"
#include "cli/remote.h"
#include "consensus/wire.h"
#include "front/join/messages.h"
#include "net/address.h"
#include "store/lmdb_store.h"

/* Lets a node whose answer was lost ask again with the same token. */
#define NONCE_FILE "join.nonce"

#define CONNECT_SECONDS 3
#define ANSWER_SECONDS 12
#define ANSWER_MAX_BYTES (64 * KIB)

struct joiner {
    struct settings settings;
    struct join_token token;
    char address[ADDRESS_MAX_BYTES];
    uint64_t nonce;
    struct buffer frame;
    struct arena arena;
    struct join_answer answer;
    bool may_have_joined;
};

static uint64_t keep_nonce(const char *directory)
{
    struct buffer nonce = {0};
    if (file_read(PATH(directory, NONCE_FILE), &nonce) || nonce.size != sizeof(uint64_t)) {
        nonce.size = 0;
        random_fill(buffer_extend(&nonce, sizeof(uint64_t)), sizeof(uint64_t));
        write_private_file(directory, NONCE_FILE, buffer_bytes(&nonce));
    }
    uint64_t number = bytes_get_number(nonce.data, sizeof(uint64_t));
    buffer_free(&nonce);
    return number;
}

/* Returns the socket, or -1. */
static int connect_to(const char *address, struct error *error)
{
    struct sockaddr_storage resolved;
    const char *problem = address_resolve(address, &resolved);
    int descriptor = problem ? -1 : socket(resolved.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (descriptor >= 0 &&
        !setsockopt(descriptor, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){CONNECT_SECONDS, 0},
                    sizeof(struct timeval)) &&
        !setsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ANSWER_SECONDS, 0},
                    sizeof(struct timeval)) &&
        !connect(descriptor, (struct sockaddr *)&resolved, sizeof resolved))
        return descriptor;
    error_set(error, ERR_UNREACHABLE, "cannot reach %s: %s", address,
              problem ? problem : strerror(errno == EINPROGRESS ? ETIMEDOUT : errno));
    if (descriptor >= 0)
        close(descriptor);
    return -1;
}

/* The address from which we reach the cluster is the likeliest one at which it reaches us. */
static void guess_address(struct joiner *joiner, int descriptor)
{
    struct sockaddr_storage own = {0};
    socklen_t size = sizeof own;
    char host[INET6_ADDRSTRLEN];
    if (getsockname(descriptor, (struct sockaddr *)&own, &size) ||
        getnameinfo((struct sockaddr *)&own, size, host, sizeof host, NULL, 0, NI_NUMERICHOST))
        quit(EXIT_USAGE, "cannot tell this host's address; give --peer-address");
    bool is_ipv6 = own.ss_family == AF_INET6;
    snprintf(joiner->address, ADDRESS_MAX_BYTES, "%s%s%s:" DEFAULT_PEER_PORT, is_ipv6 ? "[" : "",
             host, is_ipv6 ? "]" : "");
    peer_address_check(joiner->address, &joiner->settings);
}

static bool receive(SSL *tls, size_t size, struct buffer *out)
{
    size_t got = 0;
    for (out->size = 0; out->size < size; out->size += got)
        if (!SSL_read_ex(tls, buffer_reserve(out, size - out->size), size - out->size, &got))
            return false;
    return true;
}

static bool converse(struct joiner *joiner, SSL *tls)
{
    struct buffer *frame = &joiner->frame;
    frame->size = 0;
    size_t start = wire_begin(frame), size;
    join_request_pack(frame, &(struct join_request){{joiner->token.secret, JOIN_SECRET_BYTES},
                                                    bytes_of(joiner->address),
                                                    joiner->nonce,
                                                    supported_cluster_version()});
    wire_end(frame, start);
    return SSL_write(tls, frame->data, (int)frame->size) > 0 &&
           receive(tls, WIRE_HEADER_BYTES, frame) &&
           !wire_read_header(frame->data, ANSWER_MAX_BYTES, &size) && receive(tls, size, frame) &&
           join_answer_unpack(&joiner->arena, buffer_bytes(frame), &joiner->answer);
}

/* Returns true if there is no point in asking another member. */
static bool ask(struct joiner *joiner, const char *member)
{
    struct error *error = &joiner->answer.error;
    int descriptor = connect_to(member, error);
    if (descriptor < 0)
        return false;
    if (!joiner->address[0])
        guess_address(joiner, descriptor);
    SSL_CTX *context = pinned_tls(joiner->token.pin);
    SSL *tls = must_have(SSL_new(context));
    if (!SSL_set_fd(tls, descriptor) || SSL_connect(tls) != 1)
        error_set(error, ERR_UNREACHABLE,
                  SSL_get_verify_result(tls) == X509_V_OK
                      ? "%s does not answer as a member does"
                      : "%s is not a member of the cluster that made this token",
                  member);
    else if (!converse(joiner, tls))
        error_set(error, ERR_OUTCOME_UNKNOWN, "%s gave no answer", member);
    ERR_clear_error();
    SSL_free(tls);
    SSL_CTX_free(context);
    close(descriptor);
    joiner->may_have_joined |= error->code == ERR_OUTCOME_UNKNOWN;
    return error->code != ERR_UNREACHABLE && error->code != ERR_NO_QUORUM &&
           error->code != ERR_OUTCOME_UNKNOWN;
}

/* If none settles it, the reason may lie with any of them, so all are named. */
static void ask_members(struct joiner *joiner)
{
    struct buffer failures = {0};
    for (size_t i = 0; i < joiner->token.address_count; i++) {
        if (ask(joiner, joiner->token.addresses[i])) {
            buffer_free(&failures);
            if (joiner->answer.error.code)
                quit_with(&joiner->answer.error);
            return;
        }
        buffer_printf(&failures, "%s%s", i ? "; " : "", joiner->answer.error.message);
    }
    if (joiner->may_have_joined)
        quit(EXIT_UNKNOWN, "the outcome is unknown: %s; run the same command again",
             buffer_string(&failures));
    quit(EXIT_UNREACHABLE, "%s", buffer_string(&failures));
}

uint64_t setup_join(const struct invocation *invocation, const char *token_text)
{
    const char *directory = data_directory_of(invocation);
    struct joiner *joiner = NEW(struct joiner);
    if (!join_token_read(bytes_of(token_text), &joiner->token))
        quit(EXIT_USAGE, "that is not a whole join token; 'rowlock member invite' prints one");
    setup_begin(invocation, &joiner->settings, joiner->address, false);
    joiner->nonce = keep_nonce(directory);
    arena_init(&joiner->arena);

    ask_members(joiner);
    settings_file_keep_options(directory, invocation);
    struct store *store = lmdb_store_open(directory, LMDB_HEADROOM_BYTES);
    meta_store_blank(store, joiner->answer.members);
    lmdb_store_close(store);
    data_directory_complete(directory, joiner->answer.identity);
    unlink(PATH(directory, NONCE_FILE));
    arena_free(&joiner->arena);
    buffer_free(&joiner->frame);
    free(joiner);

    uint64_t id;
    SSL_CTX_free(data_directory_load_identity(directory, &id));
    return id;
}
