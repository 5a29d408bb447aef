#include "client/ask.h"

#define ROW_PATH DOCUMENT_PATH "/rows/*"

rowlock_status rowlock_get_rows(rowlock *client, const char *collection, const char *id,
                                const rowlock_range *range, rowlock_visitor *visit, void *context,
                                rowlock_value **answer)
{
    struct ask ask;
    ask_begin(&ask, client, "GET", DOCUMENT_PATH "/rows", collection, id);
    if (range) {
        ask_query(&ask, "from", range->from);
        ask_query_number(&ask, "start", range->start);
        ask_query_number(&ask, "limit", range->limit);
    }
    return ask_items(&ask, visit, context, answer);
}

rowlock_status rowlock_get_row(rowlock *client, const char *collection, const char *id,
                               const char *row, rowlock_value **answer)
{
    struct ask ask;
    ask_begin(&ask, client, "GET", ROW_PATH, collection, id, row);
    ask.call.holds_document = true;
    return ask_send(&ask, NULL, answer);
}

rowlock_status rowlock_insert_rows(rowlock *client, const char *collection, const char *id,
                                   const char *before, const char *after, const char *text,
                                   const rowlock_conditions *conditions, rowlock_value **answer)
{
    struct ask ask;
    ask_begin(&ask, client, "POST", DOCUMENT_PATH "/rows", collection, id);
    ask_string(&ask, "before", before);
    ask_string(&ask, "after", after);
    ask_string(&ask, "text", text);
    return ask_send(&ask, conditions, answer);
}

rowlock_status rowlock_replace_row(rowlock *client, const char *collection, const char *id,
                                   const char *row, const char *text,
                                   const rowlock_conditions *conditions, rowlock_value **answer)
{
    struct ask ask;
    ask_begin(&ask, client, "PUT", ROW_PATH, collection, id, row);
    ask_string(&ask, "text", text);
    return ask_send(&ask, conditions, answer);
}

rowlock_status rowlock_delete_row(rowlock *client, const char *collection, const char *id,
                                  const char *row, const rowlock_conditions *conditions,
                                  rowlock_value **answer)
{
    struct ask ask;
    ask_begin(&ask, client, "DELETE", ROW_PATH, collection, id, row);
    return ask_send(&ask, conditions, answer);
}
