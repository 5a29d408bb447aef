/* Placeholder for NAMES. */
#include "front/websocket/messages.h"

bool handle_count(struct connection *connection, const value *message, struct error *error)
{
    (void)connection, (void)message;
    return FAIL(error, ERR_NOT_SUPPORTED, "not built yet");
}

bool handle_ids(struct connection *connection, const value *message, struct error *error)
{
    (void)connection, (void)message;
    return FAIL(error, ERR_NOT_SUPPORTED, "not built yet");
}
