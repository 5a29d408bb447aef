#include "client/ask.h"

#define PAGE_ENTRIES 1000

/* A page is fetched whole, so that one which changes can be asked of another node. */
static rowlock_status list(rowlock *client, const char *pattern, const char *collection,
                           const rowlock_filter *filter, const char *member, rowlock_visitor *visit,
                           void *context)
{
    rowlock_value *page = NULL;
    rowlock_status status;
    do {
        struct ask ask;
        ask_begin(&ask, client, "GET", pattern, collection);
        ask_require(&ask, visit, "the callback", "is missing");
        ask_query(&ask, "folder", filter->folder);
        ask_query(&ask, "prefix", filter->prefix);
        ask_query(&ask, "sort", filter->newest_first ? "changed" : NULL);
        ask_query(&ask, "trash", filter->trash ? "true" : NULL);
        ask_query_number(&ask, "limit", PAGE_ENTRIES);
        ask_query(&ask, "after", rowlock_string(page, "next"));
        rowlock_free(page);
        status = ask_send(&ask, NULL, &page);
        const rowlock_value *items = rowlock_member(page, member);
        for (size_t i = 0; visit && !status && i < rowlock_count(items); i++)
            status = visit(context, rowlock_item(items, i)) ? ROWLOCK_OK : ROWLOCK_STOPPED;
    } while (!status && rowlock_string(page, "next"));
    rowlock_free(page);
    return status;
}

static const rowlock_filter no_filter;

rowlock_status rowlock_list(rowlock *client, const char *collection, const rowlock_filter *filter,
                            rowlock_visitor *visit, void *context)
{
    return list(client, "/v1/docs/*", collection, filter ? filter : &no_filter, "docs", visit,
                context);
}

rowlock_status rowlock_list_shared(rowlock *client, rowlock_visitor *visit, void *context)
{
    return list(client, "/v1/shared", NULL, &no_filter, "docs", visit, context);
}

rowlock_status rowlock_list_collections(rowlock *client, rowlock_visitor *visit, void *context)
{
    return list(client, "/v1/docs", NULL, &no_filter, "collections", visit, context);
}

rowlock_status rowlock_list_folders(rowlock *client, const char *collection, rowlock_visitor *visit,
                                    void *context)
{
    return list(client, "/v1/folders/*", collection, &no_filter, "folders", visit, context);
}
