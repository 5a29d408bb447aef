#include "wire.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <sys/socket.h>
#include <unistd.h>

#define READ_BYTES (64 * KIB)

static struct addrinfo *resolve(const char *host, const char *port)
{
    struct addrinfo hints = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found;
    int status = getaddrinfo(host, port, &hints, &found);
    if (status != 0)
        fatal("cannot resolve %s: %s", host, gai_strerror(status));
    return found;
}

/* The port is left to `connect`, which can use the same one towards each server. */
static void bind_source(int descriptor, const char *host)
{
    struct addrinfo *source = resolve(host, "0");
    int on = 1;
    if (setsockopt(descriptor, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, &on, sizeof on) != 0 ||
        bind(descriptor, source->ai_addr, source->ai_addrlen) != 0)
        fatal("cannot connect from %s: %s", host, strerror(errno));
    freeaddrinfo(source);
}

static int make_socket(const struct options *options)
{
    int64_t timeout_us = (int64_t)(options->timeout_s * 1e6);
    struct timeval timeout = {timeout_us / 1000000, timeout_us % 1000000};
    int on = 1;
    int descriptor = socket(AF_INET, SOCK_STREAM, 0);
    if (descriptor < 0 ||
        setsockopt(descriptor, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) != 0 ||
        setsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) != 0 ||
        setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0)
        fatal("cannot make a socket: %s", strerror(errno));
    if (options->source)
        bind_source(descriptor, options->source);
    return descriptor;
}

static SSL_CTX *tls_context(const char *authority)
{
    static SSL_CTX *context;
    if (context)
        return context;
    context = must_have(SSL_CTX_new(TLS_client_method()));
    if (!SSL_CTX_load_verify_file(context, authority))
        fatal("cannot read a certificate from %s", authority);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    SSL_CTX_set_read_ahead(context, 1);
    return context;
}

static int start_tls(struct wire *wire, const char *host, const char *authority)
{
    wire->tls = must_have(SSL_new(tls_context(authority)));
    if (!SSL_set_fd(wire->tls, wire->socket) || !SSL_set1_host(wire->tls, host))
        fatal("cannot set up TLS for %s", host);
    if (SSL_connect(wire->tls) == 1)
        return 0;
    long verdict = SSL_get_verify_result(wire->tls);
    if (verdict != X509_V_OK)
        fatal("the certificate of %s: %s", host, X509_verify_cert_error_string(verdict));
    ERR_clear_error();
    return EPROTO;
}

int wire_open(struct wire *wire, const char *address, const struct options *options)
{
    const char *colon = strrchr(address, ':');
    if (!colon)
        fatal("%s is not HOST:PORT", address);
    struct bytes host = bytes_clone((struct bytes){address, (size_t)(colon - address)});
    struct addrinfo *target = resolve(host.data, colon + 1);
    *wire = (struct wire){.socket = make_socket(options)};

    int problem = connect(wire->socket, target->ai_addr, target->ai_addrlen) ? errno : 0;
    if (!problem && options->tls_authority)
        problem = start_tls(wire, host.data, options->tls_authority);
    if (!problem && fcntl(wire->socket, F_SETFL, O_NONBLOCK) != 0)
        problem = errno;
    freeaddrinfo(target);
    bytes_free(host);
    return problem == EINPROGRESS ? ETIMEDOUT : problem;
}

/* After a read or write that moved nothing: 0 if it is only a matter of waiting. */
static int problem_of(struct wire *wire, ssize_t result)
{
    if (!wire->tls)
        return result == 0 ? ECONNRESET : errno == EAGAIN || errno == EINTR ? 0 : errno;
    int kind = SSL_get_error(wire->tls, (int)result);
    ERR_clear_error();
    return kind == SSL_ERROR_WANT_READ || kind == SSL_ERROR_WANT_WRITE ? 0 : ECONNRESET;
}

int wire_read(struct wire *wire, struct buffer *input)
{
    /* epoll knows nothing of the records that OpenSSL has read ahead. */
    do {
        char *room = buffer_reserve(input, READ_BYTES);
        ssize_t size = wire->tls ? SSL_read(wire->tls, room, READ_BYTES)
                                 : recv(wire->socket, room, READ_BYTES, 0);
        if (size <= 0)
            return problem_of(wire, size);
        input->size += (size_t)size;
    } while (wire->tls && SSL_has_pending(wire->tls));
    return 0;
}

int wire_write(struct wire *wire, struct buffer *output)
{
    struct bytes rest = buffer_bytes(output);
    ssize_t size = 1;
    while (rest.size && size > 0) {
        size = wire->tls ? SSL_write(wire->tls, rest.data, (int)rest.size)
                         : send(wire->socket, rest.data, rest.size, 0);
        if (size > 0)
            rest = bytes_from(rest, (size_t)size);
    }
    int problem = rest.size ? problem_of(wire, size) : 0;
    if (rest.size < output->size)
        buffer_drop_front(output, output->size - rest.size);
    return problem;
}

void wire_close(struct wire *wire)
{
    SSL_free(wire->tls);
    close(wire->socket);
}
