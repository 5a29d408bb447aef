/* Keeps the certificates of both ports current. */
#include "cli/server/server.h"

#include "base/files.h"
#include "cli/data_directory.h"
#include "net/certificates.h"
#include "net/server_tls.h"

#define CHECK_INTERVAL_MS 1000

void credentials_use_identity(struct server *server, SSL_CTX *tls)
{
    server->peer_certificate = SSL_CTX_get0_certificate(tls);
    links_set_tls(server->links, tls);
}

/* Each member holds the authority, so even one that was away for years needs nobody's help. */
void credentials_renew_if_due(struct server *server)
{
    struct bytes authority = bytes_of(node_state(server->node)->charter.authority);
    bool is_first_check = !server->next_renewal_check_ms;
    if (uv_now(&server->loop) < server->next_renewal_check_ms || !authority.size)
        return;
    server->next_renewal_check_ms = uv_now(&server->loop) + CHECK_INTERVAL_MS;
    int64_t left_ms = certificate_seconds_left(server->peer_certificate) * 1000;
    int64_t lifetime_ms = (int64_t)server->settings.peer_certificate_ms;
    /* A recovery replaces the authority. */
    if (left_ms > lifetime_ms / 2 && left_ms <= lifetime_ms &&
        (!is_first_check || certificate_is_from(server->peer_certificate, authority)))
        return;

    struct buffer identity = {0};
    identity_create(authority, server->id, server->settings.peer_certificate_ms, &identity);
    credentials_use_identity(server, must_have(identity_tls(buffer_bytes(&identity))));
    int problem = file_replace(server->directory, IDENTITY_FILE, buffer_bytes(&identity));
    if (problem)
        log_line(LOG_WARNING, "renewed this member's certificate, but cannot store it: %s",
                 strerror(problem));
    else
        log_line(LOG_INFO, "renewed this member's certificate");
    buffer_free(&identity);
}

bool credentials_load_client_tls(struct server *server, struct error *error)
{
    const struct settings *settings = &server->settings;
    if (!settings->tls_key[0]) {
        advertising_update(server, NULL);
        return true;
    }
    SSL_CTX *tls = server_tls_load(settings->tls_certificate, settings->tls_key, error);
    if (!tls)
        return false;
    if (certificate_seconds_left(SSL_CTX_get0_certificate(tls)) < 0)
        log_line(LOG_WARNING, "the certificate %s has expired", settings->tls_certificate);
    advertising_update(server, SSL_CTX_get0_certificate(tls));
    front_set_tls(server->front, tls);
    return true;
}
