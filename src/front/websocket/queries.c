#include "front/websocket/messages.h"

bool handle_query(struct connection *connection, const value *message, struct error *error)
{
    (void)connection;
    (void)message;
    return FAIL(error, ERR_NOT_SUPPORTED, "there is no support for queries");
}

void queries_close(struct connection *connection)
{
    (void)connection;
}

void queries_free(struct connection *connection)
{
    (void)connection;
}
