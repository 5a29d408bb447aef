/* Consumers, webhooks and destinations: what the cluster remembers of those who hear from it. */
#include "client/ask.h"

#define CONSUMER_PATH "/v1/consumers/*"
#define WEBHOOK_PATH "/v1/webhooks/*"
#define DESTINATION_PATH "/v1/destinations/*"

static rowlock_status get(rowlock *client, const char *pattern, const char *name,
                          rowlock_value **answer)
{
    struct ask ask;
    ask_begin(&ask, client, "GET", pattern, name);
    return ask_send(&ask, NULL, answer);
}

static rowlock_status list(rowlock *client, const char *path, const char *member,
                           rowlock_visitor *visit, void *context)
{
    struct listing listing = {path, .member = member, .is_one_page = true};
    return ask_pages(client, &listing, visit, context);
}

static rowlock_status discard(rowlock *client, const char *pattern, const char *name,
                              const rowlock_conditions *conditions)
{
    struct ask ask;
    ask_begin(&ask, client, "DELETE", pattern, name);
    return ask_send(&ask, conditions, NULL);
}

rowlock_status rowlock_set_consumer(rowlock *client, const char *name, const char *cursor,
                                    bool rewind, const rowlock_conditions *conditions,
                                    rowlock_value **answer)
{
    struct ask ask;
    ask_begin(&ask, client, "PUT", CONSUMER_PATH, name);
    ask_require(&ask, cursor, "the cursor", "is missing");
    ask_string(&ask, "cursor", cursor);
    ask_json(&ask, "rewind", rewind ? "true" : NULL);
    /* Moving forward to a cursor can be repeated, and a key for each would be kept for a day. */
    ask.goes_without_key = !rewind && !conditions && cursor && strcmp(cursor, "now") != 0;
    return ask_send(&ask, conditions, answer);
}

rowlock_status rowlock_get_consumer(rowlock *client, const char *name, rowlock_value **answer)
{
    return get(client, CONSUMER_PATH, name, answer);
}

rowlock_status rowlock_list_consumers(rowlock *client, rowlock_visitor *visit, void *context)
{
    return list(client, "/v1/consumers", "consumers", visit, context);
}

rowlock_status rowlock_delete_consumer(rowlock *client, const char *name,
                                       const rowlock_conditions *conditions)
{
    return discard(client, CONSUMER_PATH, name, conditions);
}

rowlock_status rowlock_set_webhook(rowlock *client, const char *name, const char *url,
                                   const rowlock_selection *selection, uint64_t limit,
                                   const rowlock_conditions *conditions, rowlock_value **answer)
{
    struct ask ask;
    ask_begin(&ask, client, "PUT", WEBHOOK_PATH, name);
    ask_require(&ask, url, "the URL", "is missing");
    ask_string(&ask, "url", url);
    ask_number(&ask, "limit", limit);
    if (selection) {
        ask_require(&ask, !selection->collections || selection->collections[0],
                    "the list of collections", "is empty");
        ask_strings(&ask, "collections", selection->collections);
        ask_string(&ask, "after", selection->after);
    }
    return ask_send(&ask, conditions, answer);
}

rowlock_status rowlock_get_webhook(rowlock *client, const char *name, rowlock_value **answer)
{
    return get(client, WEBHOOK_PATH, name, answer);
}

rowlock_status rowlock_list_webhooks(rowlock *client, rowlock_visitor *visit, void *context)
{
    return list(client, "/v1/webhooks", "webhooks", visit, context);
}

rowlock_status rowlock_delete_webhook(rowlock *client, const char *name,
                                      const rowlock_conditions *conditions)
{
    return discard(client, WEBHOOK_PATH, name, conditions);
}

rowlock_status rowlock_set_destination(rowlock *client, const char *name,
                                       const rowlock_destination *destination,
                                       const rowlock_conditions *conditions, rowlock_value **answer)
{
    struct ask ask;
    ask_begin(&ask, client, "PUT", DESTINATION_PATH, name);
    ask_require(&ask, destination && destination->url, "the URL", "is missing");
    if (destination) {
        ask_string(&ask, "url", destination->url);
        ask_string(&ask, "secret", destination->secret);
        ask_string(&ask, "ca", destination->authorities);
        ask_number(&ask, "timeout", destination->timeout_ms);
        ask_number(&ask, "concurrency", destination->concurrency);
        ask_json(&ask, "participants", destination->webhooks_only ? "false" : NULL);
    }
    return ask_send(&ask, conditions, answer);
}

rowlock_status rowlock_list_destinations(rowlock *client, rowlock_visitor *visit, void *context)
{
    return list(client, "/v1/destinations", "destinations", visit, context);
}

rowlock_status rowlock_delete_destination(rowlock *client, const char *name,
                                          const rowlock_conditions *conditions)
{
    return discard(client, DESTINATION_PATH, name, conditions);
}
