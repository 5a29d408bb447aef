#include "client/ask.h"

#define PAGE_ENTRIES 1000

/* A page is fetched whole, so that one which changes can be asked of another node. */
rowlock_status ask_pages(rowlock *client, const struct listing *listing, rowlock_visitor *visit,
                         void *context)
{
    const rowlock_filter *filter = &listing->filter;
    rowlock_value *page = NULL;
    rowlock_status status;
    do {
        struct ask ask;
        ask_begin(&ask, client, "GET", listing->pattern, listing->part);
        ask_require(&ask, visit, "the callback", "is missing");
        ask_query(&ask, "folder", filter->folder);
        ask_query(&ask, "prefix", filter->prefix);
        ask_query(&ask, "sort", filter->newest_first ? "changed" : NULL);
        ask_query(&ask, "trash", filter->trash ? "true" : NULL);
        ask_query(&ask, "all", listing->wants_all ? "true" : NULL);
        ask_query_number(&ask, "limit", listing->is_one_page ? 0 : PAGE_ENTRIES);
        ask_query(&ask, "after", rowlock_string(page, "next"));
        rowlock_free(page);
        status = ask_send(&ask, NULL, &page);
        const rowlock_value *items = rowlock_member(page, listing->member);
        for (size_t i = 0; visit && !status && i < rowlock_count(items); i++)
            status = visit(context, rowlock_item(items, i)) ? ROWLOCK_OK : ROWLOCK_STOPPED;
    } while (!status && rowlock_string(page, "next"));
    rowlock_free(page);
    return status;
}

rowlock_status rowlock_list(rowlock *client, const char *collection, const rowlock_filter *filter,
                            rowlock_visitor *visit, void *context)
{
    struct listing listing = {"/v1/docs/*", collection, "docs",
                              .filter = filter ? *filter : (rowlock_filter){0}};
    return ask_pages(client, &listing, visit, context);
}

rowlock_status rowlock_list_shared(rowlock *client, rowlock_visitor *visit, void *context)
{
    return ask_pages(client, &(struct listing){"/v1/shared", .member = "docs"}, visit, context);
}

rowlock_status rowlock_list_collections(rowlock *client, rowlock_visitor *visit, void *context)
{
    return ask_pages(client, &(struct listing){"/v1/docs", .member = "collections"}, visit,
                     context);
}

rowlock_status rowlock_list_folders(rowlock *client, const char *collection, rowlock_visitor *visit,
                                    void *context)
{
    return ask_pages(client, &(struct listing){"/v1/folders/*", collection, .member = "folders"},
                     visit, context);
}
