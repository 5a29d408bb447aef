/* Whom a presence channel is for. */
#include "front/websocket/presence.h"

#include "base/pack.h"

static bool may_view(struct connection *connection, struct bytes channel, size_t dot,
                     struct error *error)
{
    char key[CHANNEL_MAX_BYTES];
    memcpy(key, channel.data, channel.size);
    key[dot] = '\0';
    return connection_may(connection, RIGHT_VIEW, (struct bytes){key, channel.size}, error);
}

bool channel_admits_plain(struct connection *connection, struct bytes channel, struct error *error)
{
    size_t dot = channel_collection(channel).size;
    if (dot)
        return may_view(connection, channel, dot, error);
    return connection->identity.credential.kind != CREDENTIAL_LINK ||
           FAIL(error, ERR_FORBIDDEN, "a link opens only the channel of its document");
}

/* A reading is the length of the collection's name, in a byte. */
bool channel_admits(struct connection *connection, struct bytes channel, struct buffer *readings,
                    struct error *error)
{
    char lengths[COLLECTION_MAX_BYTES];
    size_t count = 0;
    for (size_t length = 1; length < MIN(channel.size, COLLECTION_MAX_BYTES + 1); length++)
        if (channel.data[length] == '.' && may_view(connection, channel, length, error))
            lengths[count++] = (char)length;
    if (readings)
        pack_binary(readings, (struct bytes){lengths, count});
    return count || channel_admits_plain(connection, channel, error);
}
