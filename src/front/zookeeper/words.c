/* The commands of four letters, which probes send in place of a frame. */
#include "base/version.h"
#include "front/zookeeper/connection.h"

static void describe_server(struct buffer *out, struct front *front)
{
    if (!front->options.allows_anonymous_locks) {
        buffer_add(out, BYTES("srvr is not executed because it is not in the whitelist.\n"));
    } else if (!front_is_ready(front)) {
        buffer_add(out, BYTES("This ZooKeeper instance is not currently serving requests\n"));
    } else {
        buffer_printf(out, "Zookeeper version: 3.5.0-rowlock-%s\nMode: %s\n", ROWLOCK_VERSION,
                      node_status(front->options.node).role == ROLE_LEADER ? "leader" : "follower");
    }
}

bool zk_answer_word(struct zk_connection *connection, struct bytes word)
{
    if (bytes_equal(word, BYTES("ruok")))
        buffer_add(zk_output(connection), BYTES("imok"));
    else if (bytes_equal(word, BYTES("srvr")))
        describe_server(zk_output(connection), connection->port->front);
    else
        return false;
    zk_end(connection, "its command has been answered");
    return true;
}
