/* The URL that this node tells clients of. A wrong one is worse than none, so the default is only
 * ever an address that the node listens on, or a name in its certificate. */
#include "cli/server/server.h"

#include <arpa/inet.h>
#include <openssl/x509v3.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "net/address.h"

static bool covers(X509 *certificate, const char *host)
{
    return X509_check_host(certificate, host, 0, 0, NULL) == 1 ||
           X509_check_ip_asc(certificate, host, 0) == 1;
}

/* False for a kind of name that no URL can hold. */
static bool read_name(const GENERAL_NAME *name, char host[NI_MAXHOST])
{
    if (name->type != GEN_DNS && name->type != GEN_IPADD)
        return false;
    const unsigned char *data = ASN1_STRING_get0_data(name->d.ia5);
    int size = ASN1_STRING_length(name->d.ia5);
    if (name->type == GEN_IPADD)
        return (size == sizeof(struct in_addr) || size == sizeof(struct in6_addr)) &&
               inet_ntop(size == sizeof(struct in_addr) ? AF_INET : AF_INET6, data, host,
                         NI_MAXHOST);
    snprintf(host, NI_MAXHOST, "%.*s", size, (const char *)data);
    return !strchr(host, '*');
}

static bool is_local(const char *host)
{
    return strcasecmp(host, "localhost") == 0 || strcmp(host, "::1") == 0 ||
           bytes_start_with(bytes_of(host), BYTES("127."));
}

/* One certificate may serve all members, so a name counts only if it starts with this machine's,
 * or is the only one of its kind. */
static bool find_name(X509 *certificate, int kind, const char *machine, char host[NI_MAXHOST])
{
    GENERAL_NAMES *names = X509_get_ext_d2i(certificate, NID_subject_alt_name, NULL, NULL);
    size_t count = 0, label_bytes = strcspn(machine, ".");
    bool is_ours = false;
    for (int i = 0; i < sk_GENERAL_NAME_num(names) && !is_ours; i++) {
        const GENERAL_NAME *name = sk_GENERAL_NAME_value(names, i);
        char text[NI_MAXHOST];
        if (name->type != kind || !read_name(name, text) || is_local(text))
            continue;
        memcpy(host, text, NI_MAXHOST);
        is_ours = strcspn(text, ".") == label_bytes && strncasecmp(text, machine, label_bytes) == 0;
        count++;
    }
    GENERAL_NAMES_free(names);
    return is_ours || count == 1;
}

/* Leaves the host alone if clients can use it as it is. */
static bool choose_host(const char *listen, X509 *certificate, char host[NI_MAXHOST])
{
    struct sockaddr_storage address;
    char machine[NI_MAXHOST] = "";
    if (address_resolve(listen, &address))
        return false;
    if (!address_is_wildcard(&address) && (!certificate || covers(certificate, host)))
        return true;
    if (!certificate || address_is_loopback(&address))
        return false;
    gethostname(machine, sizeof machine - 1);
    if (find_name(certificate, GEN_DNS, machine, host))
        return true;
    memcpy(host, machine, NI_MAXHOST); /* a wildcard may cover it */
    return (!is_local(host) && covers(certificate, host)) ||
           find_name(certificate, GEN_IPADD, machine, host);
}

void advertising_update(struct server *server, X509 *certificate)
{
    const struct settings *settings = &server->settings;
    struct buffer url = {0};
    struct address address;
    if (settings->advertise_url[0])
        buffer_add(&url, bytes_of(settings->advertise_url));
    else if (!settings->behind_proxy && address_split(settings->listen, &address) &&
             choose_host(settings->listen, certificate, address.host))
        buffer_printf(&url, strchr(address.host, ':') ? "%s://[%s]:%s" : "%s://%s:%s",
                      certificate ? "https" : "http", address.host, address.port);
    bool has_url = url_is_valid(buffer_bytes(&url));
    if (!has_url && !settings->advertise_url[0] && !settings->behind_proxy)
        log_line(LOG_INFO, "cannot tell clients where this node is; set advertise-url");
    node_advertise(server->node, has_url ? buffer_string(&url) : "");
    buffer_free(&url);
}
