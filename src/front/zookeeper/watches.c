/* Watches fire once, and end with their connection. */
#include "base/planted.h"
#include "front/accounts.h"
#include "front/zookeeper/connection.h"

/* A path on which this node has watches. */
struct watched {
    UT_hash_handle hh;
    struct bytes key;
    struct watch *watches;
};

/* One connection's watches there. It counts as one subscription. */
struct watch {
    UT_hash_handle hh; /* in its connection, by `watched` */
    struct watched *watched;
    struct zk_connection *connection;
    unsigned kinds;
    struct watch *prev, *next;
};

static struct watched *find_watched(struct zk_port *port, struct bytes path)
{
    struct watched *watched = NULL;
    if (path.size)
        TABLE_FIND(port->watched, path, watched);
    return watched;
}

static struct watch *find_watch(struct zk_connection *connection, struct watched *watched)
{
    struct watch *watch;
    HASH_FIND_PTR(connection->watches, &watched, watch);
    return watch;
}

static struct watched *add_watched(struct zk_port *port, struct bytes path)
{
    struct watched *watched = allocate(sizeof *watched + path.size);
    char *place = (char *)(watched + 1);
    *watched = (struct watched){.key = bytes_place(&place, path)};
    TABLE_ADD(port->watched, watched);
    return watched;
}

bool zk_watch_add(struct zk_connection *connection, struct bytes path, enum watch_kind kind)
{
    struct watched *watched = find_watched(connection->port, path);
    struct watch *watch = find_watch(connection, watched);
    if (!watch) {
        struct error error;
        if (HASH_COUNT(connection->watches) >= CONNECTION_MAX_WATCHES ||
            !account_check_subscriptions(connection->client, 1, &error))
            return false;
        watch = NEW(struct watch);
        watch->watched = watched ? watched : add_watched(connection->port, path);
        watch->connection = connection;
        HASH_ADD_PTR(connection->watches, watched, watch);
        DL_APPEND(watch->watched->watches, watch);
        connection->client->account->subscription_count++;
    }
    watch->kinds |= kind;
    return true;
}

static void discard(struct zk_connection *connection, struct watch *watch)
{
    struct watched *watched = watch->watched;
    TABLE_DELETE(hh, connection->watches, watch);
    DL_DELETE(watched->watches, watch);
    connection->client->account->subscription_count--;
    free(watch);
    if (watched->watches)
        return;
    TABLE_DELETE(hh, connection->port->watched, watched);
    free(watched);
}

static void remove_kinds(struct watch *watch, enum watch_kind kinds)
{
    watch->kinds &= ~(unsigned)kinds;
    if (!watch->kinds)
        discard(watch->connection, watch);
}

bool zk_watch_check(struct zk_connection *connection, struct bytes path, enum watch_kind kinds,
                    bool removes)
{
    struct watch *watch = find_watch(connection, find_watched(connection->port, path));
    if (!watch || !(watch->kinds & kinds))
        return false;
    if (removes)
        remove_kinds(watch, kinds);
    return true;
}

void zk_watches_fire(struct zk_port *port, enum zk_event event, struct bytes path)
{
    const struct watched *watched = find_watched(port, path);
    enum watch_kind kinds = event == ZK_DELETED            ? WATCH_ANY
                            : event == ZK_CHILDREN_CHANGED ? WATCH_CHILDREN
                                                           : WATCH_DATA;
    for (struct watch *watch = watched ? watched->watches : NULL, *next; watch; watch = next) {
        next = watch->next;
        if (!(watch->kinds & kinds) || PLANTED(WATCH_DROPPED))
            continue;
        wire_add_event(zk_output(watch->connection), event, path);
        remove_kinds(watch, kinds);
    }
}

void zk_watches_free(struct zk_connection *connection)
{
    while (connection->watches)
        discard(connection, connection->watches);
}
