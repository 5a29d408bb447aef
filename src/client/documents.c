/* A document's content and metadata, and the trash. */
#include "client/ask.h"

#include <sys/stat.h>

static void add_attributes(struct ask *ask, const rowlock_attributes *attributes,
                           void (*add)(struct ask *, const char *name, const char *text))
{
    if (!attributes)
        return;
    add(ask, "type", attributes->type);
    add(ask, "title", attributes->title);
    add(ask, "folder", attributes->folder);
}

rowlock_status rowlock_create(rowlock *client, const char *collection, const char *data,
                              const rowlock_attributes *attributes,
                              const rowlock_conditions *conditions, rowlock_value **answer)
{
    struct ask ask;
    ask_begin(&ask, client, "POST", "/v1/docs/*", collection);
    add_attributes(&ask, attributes, ask_string);
    ask_json(&ask, "data", data);
    return ask_send(&ask, conditions, answer);
}

rowlock_status rowlock_put(rowlock *client, const char *collection, const char *id,
                           const char *data, const rowlock_attributes *attributes,
                           const rowlock_conditions *conditions, rowlock_value **answer)
{
    struct ask ask;
    ask_begin(&ask, client, "PUT", DOCUMENT_PATH, collection, id);
    ask_require(&ask, data, "the data", "is missing");
    add_attributes(&ask, attributes, ask_string);
    ask_json(&ask, "data", data);
    return ask_send(&ask, conditions, answer);
}

static void begin_put_text(struct ask *ask, rowlock *client, const char *collection, const char *id,
                           const rowlock_attributes *attributes)
{
    ask_begin(ask, client, "PUT", DOCUMENT_PATH "/text", collection, id);
    add_attributes(ask, attributes, ask_query);
    ask->call.is_text = true;
}

rowlock_status rowlock_put_text(rowlock *client, const char *collection, const char *id,
                                const char *text, size_t size, const rowlock_attributes *attributes,
                                const rowlock_conditions *conditions, rowlock_value **answer)
{
    struct ask ask;
    begin_put_text(&ask, client, collection, id, attributes);
    ask_require(&ask, text || !size, "the text", "is missing");
    ask.call.body = (struct bytes){text, size};
    return ask_send(&ask, conditions, answer);
}

rowlock_status rowlock_put_file(rowlock *client, const char *collection, const char *id,
                                int descriptor, const rowlock_attributes *attributes,
                                const rowlock_conditions *conditions, rowlock_value **answer)
{
    struct ask ask;
    struct stat file = {0};
    begin_put_text(&ask, client, collection, id, attributes);
    ask_require(&ask, !fstat(descriptor, &file) && S_ISREG(file.st_mode), "the descriptor",
                "is not of a regular file");
    ask.call.file = descriptor;
    ask.call.body.size = (size_t)file.st_size;
    return ask_send(&ask, conditions, answer);
}

rowlock_status rowlock_submit(rowlock *client, const char *collection, const char *id,
                              const char *op, uint64_t base_version,
                              const rowlock_conditions *conditions, rowlock_value **answer)
{
    struct ask ask;
    ask_begin(&ask, client, "POST", DOCUMENT_PATH "/ops", collection, id);
    ask_require(&ask, op, "the op", "is missing");
    ask_json(&ask, "op", op);
    ask_number(&ask, "v", base_version);
    return ask_send(&ask, conditions, answer);
}

static void begin_read(struct ask *ask, rowlock *client, const char *pattern,
                       const char *collection, const char *id, const rowlock_moment *moment)
{
    ask_begin(ask, client, "GET", pattern, collection, id);
    if (!moment)
        return;
    ask_query_number(ask, "v", moment->version);
    ask_query_number(ask, "ts", moment->time_ms);
    ask_query(ask, "name", moment->name);
}

rowlock_status rowlock_get(rowlock *client, const char *collection, const char *id,
                           const rowlock_moment *moment, rowlock_value **answer)
{
    struct ask ask;
    begin_read(&ask, client, DOCUMENT_PATH, collection, id, moment);
    ask.call.holds_document = true;
    return ask_send(&ask, NULL, answer);
}

rowlock_status rowlock_get_json(rowlock *client, const char *collection, const char *id,
                                const rowlock_moment *moment, rowlock_sink *sink, void *context)
{
    struct ask ask;
    begin_read(&ask, client, DOCUMENT_PATH, collection, id, moment);
    return ask_stream(&ask, sink, context);
}

rowlock_status rowlock_get_text(rowlock *client, const char *collection, const char *id,
                                const rowlock_moment *moment, rowlock_sink *sink, void *context)
{
    struct ask ask;
    begin_read(&ask, client, DOCUMENT_PATH "/text", collection, id, moment);
    return ask_stream(&ask, sink, context);
}

rowlock_status rowlock_export(rowlock *client, const char *collection, const char *id,
                              const char *format, rowlock_sink *sink, void *context)
{
    struct ask ask;
    ask_begin(&ask, client, "GET", DOCUMENT_PATH "/export", collection, id);
    ask_query(&ask, "format", format);
    return ask_stream(&ask, sink, context);
}

rowlock_status rowlock_get_metadata(rowlock *client, const char *collection, const char *id,
                                    rowlock_value **answer)
{
    struct ask ask;
    ask_begin(&ask, client, "GET", DOCUMENT_PATH "/meta", collection, id);
    return ask_send(&ask, NULL, answer);
}

rowlock_status rowlock_set_metadata(rowlock *client, const char *collection, const char *id,
                                    const char *title, const char *folder, const char *owner,
                                    const rowlock_conditions *conditions, rowlock_value **answer)
{
    struct ask ask;
    ask_begin(&ask, client, "PATCH", DOCUMENT_PATH "/meta", collection, id);
    ask_string(&ask, "title", title);
    ask_string(&ask, "folder", folder);
    ask_string(&ask, "owner", owner);
    return ask_send(&ask, conditions, answer);
}

rowlock_status rowlock_set_mode(rowlock *client, const char *collection, const char *id,
                                const char *mode, const rowlock_conditions *conditions,
                                rowlock_value **answer)
{
    struct ask ask;
    ask_begin(&ask, client, "PUT", DOCUMENT_PATH "/mode", collection, id);
    ask_string(&ask, "mode", mode);
    return ask_send(&ask, conditions, answer);
}

rowlock_status rowlock_copy(rowlock *client, const char *collection, const char *id,
                            const char *to_collection, const char *to_id,
                            const rowlock_attributes *attributes,
                            const rowlock_conditions *conditions, rowlock_value **answer)
{
    struct ask ask;
    ask_begin(&ask, client, "POST", DOCUMENT_PATH "/copy", collection, id);
    ask_require(&ask, !attributes || !attributes->type, "a copy", "keeps its type");
    ask_string(&ask, "c", to_collection);
    ask_string(&ask, "d", to_id);
    add_attributes(&ask, attributes, ask_string);
    return ask_send(&ask, conditions, answer);
}

rowlock_status rowlock_delete(rowlock *client, const char *collection, const char *id,
                              const rowlock_conditions *conditions, rowlock_value **answer)
{
    struct ask ask;
    ask_begin(&ask, client, "DELETE", DOCUMENT_PATH, collection, id);
    return ask_send(&ask, conditions, answer);
}

rowlock_status rowlock_undelete(rowlock *client, const char *collection, const char *id,
                                const rowlock_conditions *conditions, rowlock_value **answer)
{
    struct ask ask;
    ask_begin(&ask, client, "POST", DOCUMENT_PATH "/undelete", collection, id);
    return ask_send(&ask, conditions, answer);
}

rowlock_status rowlock_purge(rowlock *client, const char *collection, const char *id,
                             const rowlock_conditions *conditions, rowlock_value **answer)
{
    struct ask ask;
    ask_begin(&ask, client, "POST", DOCUMENT_PATH "/purge", collection, id);
    return ask_send(&ask, conditions, answer);
}
