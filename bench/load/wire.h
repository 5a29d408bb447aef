/* wire: a TCP connection, in the clear or through TLS. Only opening one waits. */
#pragma once

#include <openssl/ssl.h>

#include "options.h"

struct wire {
    int socket;
    SSL *tls;
};

/* `address` is HOST:PORT. Like the next two, it returns 0 or an error number. */
int wire_open(struct wire *wire, const char *address, const struct options *options);

/* Appends what has arrived, which may be nothing. */
int wire_read(struct wire *wire, struct buffer *input);

/* Removes from `output` as much as the socket takes. */
int wire_write(struct wire *wire, struct buffer *output);

void wire_close(struct wire *wire);
