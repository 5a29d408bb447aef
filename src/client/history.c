#include "client/ask.h"

#define NAME_PATH DOCUMENT_PATH "/names/*"

struct walk {
    rowlock_visitor *visit;
    void *context;
    uint64_t next_version;
};

static bool pass_edit(void *context, const rowlock_value *edit)
{
    struct walk *walk = context;
    walk->next_version = rowlock_number(edit, "v") + 1;
    return walk->visit(walk->context, edit);
}

static rowlock_status walk_page(rowlock *client, const char *collection, const char *id,
                                struct walk *walk, uint64_t *latest_version)
{
    struct ask ask;
    rowlock_value *rest;
    ask_begin(&ask, client, "GET", DOCUMENT_PATH "/ops", collection, id);
    ask_require(&ask, walk->visit, "the callback", "is missing");
    if (!walk->next_version)
        ask_query(&ask, "from", "0");
    else if (walk->next_version != ROWLOCK_OLDEST)
        ask_query_number(&ask, "from", MIN(walk->next_version, MAX_SAFE_INTEGER));
    rowlock_status status = ask_items(&ask, pass_edit, walk, &rest);
    /* The first page's, or a busy document would never be done. */
    if (!status && !*latest_version)
        *latest_version = rowlock_number(rest, "v");
    rowlock_free(rest);
    return status;
}

rowlock_status rowlock_get_history(rowlock *client, const char *collection, const char *id,
                                   uint64_t from_version, rowlock_visitor *visit, void *context)
{
    struct walk walk = {visit, context, from_version};
    uint64_t latest_version = 0;
    rowlock_status status;
    do {
        from_version = walk.next_version;
        status = walk_page(client, collection, id, &walk, &latest_version);
        /* A page that broke off differs from its repeat once the document has moved on. */
    } while (walk.next_version != from_version &&
             (status == ROWLOCK_UNREACHABLE || (!status && walk.next_version < latest_version)));
    return status;
}

rowlock_status rowlock_restore(rowlock *client, const char *collection, const char *id,
                               const rowlock_moment *moment, const rowlock_conditions *conditions,
                               rowlock_value **answer)
{
    struct ask ask;
    ask_begin(&ask, client, "POST", DOCUMENT_PATH "/restore", collection, id);
    if (moment) {
        ask_number(&ask, "v", moment->version);
        ask_number(&ask, "ts", moment->time_ms);
        ask_string(&ask, "name", moment->name);
    }
    return ask_send(&ask, conditions, answer);
}

rowlock_status rowlock_revert_edit(rowlock *client, const char *collection, const char *id,
                                   uint64_t version, const rowlock_conditions *conditions,
                                   rowlock_value **answer)
{
    struct ask ask;
    ask_begin(&ask, client, "POST", DOCUMENT_PATH "/revert", collection, id);
    ask_count(&ask, "v", version);
    return ask_send(&ask, conditions, answer);
}

rowlock_status rowlock_list_names(rowlock *client, const char *collection, const char *id,
                                  rowlock_visitor *visit, void *context)
{
    struct ask ask;
    ask_begin(&ask, client, "GET", DOCUMENT_PATH "/names", collection, id);
    return ask_items(&ask, visit, context, NULL);
}

rowlock_status rowlock_set_name(rowlock *client, const char *collection, const char *id,
                                const char *name, uint64_t version,
                                const rowlock_conditions *conditions, rowlock_value **answer)
{
    struct ask ask;
    ask_begin(&ask, client, "PUT", NAME_PATH, collection, id, name);
    ask_number(&ask, "v", version);
    return ask_send(&ask, conditions, answer);
}

rowlock_status rowlock_delete_name(rowlock *client, const char *collection, const char *id,
                                   const char *name, const rowlock_conditions *conditions,
                                   rowlock_value **answer)
{
    struct ask ask;
    ask_begin(&ask, client, "DELETE", NAME_PATH, collection, id, name);
    return ask_send(&ask, conditions, answer);
}
