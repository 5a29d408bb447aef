/* The feed over a WebSocket: `feed`, `unfeed` and the pushed `changes`. */
#include "base/pack.h"
#include "front/feed/reader.h"
#include "front/websocket/messages.h"

#define FEEDS_PER_SOCKET 16
#define ID_MAX_BYTES 128

struct socket_feed {
    struct feed_reader reader;
    struct connection *connection;
    struct bytes id; /* packed */
    bool is_open;
    struct socket_feed *prev, *next;
};

static struct socket_feed *feed_of(struct feed_reader *reader)
{
    return CONTAINER_OF(reader, struct socket_feed, reader);
}

static void end_feed(struct socket_feed *feed)
{
    struct connection *connection = feed->connection;
    if (!feed->is_open)
        connection->opening_feed = false;
    reader_stop(&feed->reader);
    DL_DELETE(connection->feeds, feed);
    bytes_free(feed->id);
    free(feed);
}

void feeds_close(struct connection *connection)
{
    struct socket_feed *feed, *next;
    DL_FOREACH_SAFE (connection->feeds, feed, next)
        end_feed(feed);
}

static struct message begin(const struct socket_feed *feed)
{
    struct message message = reply_begin(feed->connection);
    value id = echo_unpack(feed->connection, feed->id); /* a scalar, which allocates nothing */
    JSON_STRING(&message.json, "a", feed->is_open ? BYTES("changes") : BYTES("feed"));
    JSON_KEY(&message.json, "id");
    json_value(&message.json, &id);
    return message;
}

static void on_open(struct feed_reader *reader, struct cursor start)
{
    struct socket_feed *feed = feed_of(reader);
    if (client_is_ending(reader->client))
        return;
    struct message message = begin(feed);
    cursor_write(&message.json, start);
    reply_end(feed->connection, &message);
    feed->is_open = true;
    feed->connection->opening_feed = false;
}

static void on_page(struct feed_reader *reader, const struct feed_page *page)
{
    struct message message = begin(feed_of(reader));
    page_write(&message.json, page);
    reply_end(feed_of(reader)->connection, &message);
}

/* What ends all of a socket's work closes it, so that its client moves on and resumes. */
static bool concerns_socket(const struct error *error)
{
    return error->code == ERR_NO_QUORUM || error->code == ERR_UNREACHABLE ||
           error->code == ERR_UNAUTHORIZED;
}

static void on_failure(struct feed_reader *reader, const struct error *error)
{
    struct socket_feed *feed = feed_of(reader);
    struct connection *connection = feed->connection;
    if (!concerns_socket(error) && !client_is_ending(reader->client)) {
        struct message message = begin(feed);
        struct result refusal = result_of_error(error);
        write_error(&message.json, &refusal);
        reply_end(connection, &message);
    }
    end_feed(feed);
    if (error->code == ERR_NO_QUORUM || error->code == ERR_UNAUTHORIZED)
        connection_close(connection,
                         error->code == ERR_NO_QUORUM ? WEBSOCKET_TRY_AGAIN_LATER
                                                      : WSLAY_CODE_POLICY_VIOLATION,
                         error->message);
}

/* In the scratch arena. */
static bool read_id(struct connection *connection, const value *message, struct bytes *out,
                    struct error *error)
{
    const value *id = value_get(message, "id");
    if (!value_is_count(id) &&
        !(value_is(id, MSGPACK_OBJECT_STR) && value_bytes(id).size <= ID_MAX_BYTES))
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED,
                    "id must be a whole number, or a string of up to %d bytes", ID_MAX_BYTES);
    struct buffer packed = {0};
    pack_value(&packed, id);
    *out = buffer_move(&packed, &connection->client->front->scratch);
    return true;
}

static struct socket_feed *find(const struct connection *connection, struct bytes id)
{
    struct socket_feed *feed = connection->feeds;
    while (feed && !bytes_equal(feed->id, id))
        feed = feed->next;
    return feed;
}

static bool check_room(const struct connection *connection, struct bytes id, struct error *error)
{
    const struct socket_feed *feed;
    size_t count;
    DL_COUNT(connection->feeds, feed, count);
    if (find(connection, id))
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED, "this socket has a feed with that id already");
    return count < FEEDS_PER_SOCKET ||
           FAIL(error, ERR_LIMIT_EXCEEDED, "a socket can have at most %d feeds", FEEDS_PER_SOCKET);
}

bool handle_feed(struct connection *connection, const value *message, struct error *error)
{
    struct front *front = connection->client->front;
    struct feed_query query;
    struct bytes id;
    if (!read_id(connection, message, &id, error) || !feed_query_read(message, &query, error) ||
        !filter_parse(&front->scratch, value_get(message, "collections"), &query.filter, error) ||
        !check_room(connection, id, error))
        return false;
    struct socket_feed *feed = NEW(struct socket_feed);
    feed->reader = (struct feed_reader){.front = front,
                                        .client = connection->client,
                                        .identity = &connection->identity,
                                        .form = (enum event_form)connection->format,
                                        .max_events = SIZE_MAX,
                                        .max_bytes = STREAM_PAGE_BYTES,
                                        .on_open = on_open,
                                        .on_page = on_page,
                                        .on_failure = on_failure};
    feed->connection = connection;
    feed->id = bytes_clone(id);
    DL_APPEND(connection->feeds, feed);
    connection->opening_feed = true;
    reader_open(&feed->reader, &query);
    return true;
}

bool handle_unfeed(struct connection *connection, const value *message, struct error *error)
{
    struct bytes id;
    if (!read_id(connection, message, &id, error))
        return false;
    struct socket_feed *feed = find(connection, id);
    if (feed)
        end_feed(feed);
    struct message reply = reply_begin(connection);
    write_echo(&reply.json, message);
    reply_end(connection, &reply);
    return true;
}
