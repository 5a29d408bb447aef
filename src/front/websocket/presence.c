#include "front/websocket/messages.h"

bool handle_presence(struct connection *connection, const value *message, struct error *error)
{
    (void)connection;
    (void)message;
    return FAIL(error, ERR_NOT_SUPPORTED, "there is no support for presence");
}

void presence_of_connection_close(struct connection *connection)
{
    (void)connection;
}

void presence_of_connection_free(struct connection *connection)
{
    (void)connection;
}
