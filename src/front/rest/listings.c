/* Documents' metadata, and the listings of documents, folders and collections. */
#include "front/rest/exchange.h"

#include "base/crypto.h"

static void write_metadata(struct exchange *exchange, struct state *state, struct bytes key)
{
    struct json *json = &exchange->json;
    const struct document *document = document_visit(state, key);
    json_open(json, '{');
    JSON_STRING(json, "c", document_key_collection(key));
    JSON_STRING(json, "d", document_key_id(key));
    JSON_STRING(json, "title", document_title(document));
    if (identity_granted(&exchange->identity, document_key_collection(key), NO_BYTES))
        JSON_STRING(json, "folder", document->folder);
    JSON_STRING(json, "owner", document->owner);
    JSON_STRING(json, "type", bytes_of(type_of((enum document_type)document->listed_type)->name));
    JSON_UINT(json, "v", document->version);
    JSON_UINT(json, "size", document->size_bytes);
    JSON_UINT(json, "rows", document->row_count);
    render_mode(json, document->is_strict);
    JSON_UINT(json, "created", document->created_ms);
    JSON_UINT(json, "changed", document->changed_ms);
    JSON_STRING(json, "editor", document->editor);
    JSON_KEY(json, "trashed");
    render_time(json, document->type ? UINT64_MAX : document->changed_ms);
    JSON_STRING(json, "role",
                role_name(right_of(state, key, access_claimant(&exchange->identity, key))));
    json_close(json, '}');
}

static bool describe_document(struct exchange *exchange, struct state *state, struct error *error)
{
    const struct document *document = document_find(state, exchange->document_key);
    if (!document->type && !document_is_in_trash(document))
        return FAIL(error, ERR_DOC_DOES_NOT_EXIST, NO_DOCUMENT_REFUSAL);
    write_metadata(exchange, state, exchange->document_key);
    return true;
}

void get_metadata(struct exchange *exchange)
{
    exchange_describe(exchange, describe_document);
}

static void end_page(struct json *json, struct bytes next)
{
    struct buffer cursor = {0};
    base64url_add(&cursor, next);
    json_close(json, ']');
    JSON_KEY(json, "next");
    if (next.size)
        json_string(json, buffer_bytes(&cursor));
    else
        json_null(json);
    json_close(json, '}');
    buffer_free(&cursor);
}

static void write_documents(struct exchange *exchange, struct state *state,
                            struct catalog_page page, bool with_trash)
{
    json_open(&exchange->json, '{');
    JSON_OPEN(&exchange->json, "docs", '[');
    VECTOR_EACH (key, page)
        if (with_trash || document_visit(state, *key)->type)
            write_metadata(exchange, state, *key);
    end_page(&exchange->json, page.next);
}

static bool list_documents(struct exchange *exchange, struct state *state, struct error *error)
{
    (void)error;
    write_documents(exchange, state, catalog_list(state, &exchange->arena, exchange->work), true);
    return true;
}

static bool list_shared(struct exchange *exchange, struct state *state, struct error *error)
{
    (void)error;
    const struct catalog_query *query = exchange->work;
    struct catalog_page page = {0};
    if (exchange->identity.credential.kind != CREDENTIAL_LINK)
        page = membership_list(state, &exchange->arena, exchange->identity.user, query->after,
                               query->limit);
    write_documents(exchange, state, page, false);
    return true;
}

static int compare_names(const void *left, const void *right)
{
    return bytes_compare(*(const struct bytes *)left, *(const struct bytes *)right);
}

/* Not by filtering all of them, since a cursor would name one of the others. */
static struct catalog_page granted_collections(struct exchange *exchange, struct state *state)
{
    const struct identity *identity = &exchange->identity;
    const struct catalog_query *query = exchange->work;
    struct catalog_page page = {
        .items = arena_allocate(&exchange->arena, identity->grants.count * sizeof(struct bytes))};
    VECTOR_EACH (grant, identity->grants) {
        if (grant->id.size || bytes_compare(grant->collection, query->after) < 0)
            continue;
        struct catalog_page first =
            catalog_list_names(state, &exchange->arena,
                               &(struct catalog_query){.after = grant->collection, .limit = 1});
        if (first.count && bytes_equal(first.items[0], grant->collection))
            page.items[page.count++] = grant->collection;
    }
    if (page.count)
        qsort(page.items, page.count, sizeof *page.items, compare_names);
    if (page.count > query->limit)
        page.next = page.items[page.count = query->limit];
    return page;
}

static bool list_names(struct exchange *exchange, struct state *state, struct error *error)
{
    (void)error;
    const struct catalog_query *query = exchange->work;
    bool sees_all =
        query->collection.size || identity_granted(&exchange->identity, BYTES("*"), NO_BYTES);
    struct catalog_page page = sees_all ? catalog_list_names(state, &exchange->arena, query)
                                        : granted_collections(exchange, state);
    json_open(&exchange->json, '{');
    json_key_bytes(&exchange->json,
                   query->collection.size ? BYTES("folders") : BYTES("collections"));
    json_open(&exchange->json, '[');
    VECTOR_EACH (name, page)
        json_string(&exchange->json, *name);
    end_page(&exchange->json, page.next);
    return true;
}

static bool read_cursor(struct exchange *exchange, const value *parameters, struct bytes *out,
                        struct error *error)
{
    struct bytes text = value_bytes(value_get(parameters, "after"));
    struct buffer cursor = {0};
    bool is_valid = !text.size || base64_decode(text, &cursor);
    *out = buffer_move(&cursor, &exchange->arena);
    return is_valid || FAIL(error, ERR_MESSAGE_BADLY_FORMED, "after must be the next of a page");
}

static bool read_order(const value *parameters, enum catalog_order *out, struct error *error)
{
    struct bytes sort = value_bytes(value_get(parameters, "sort"));
    bool is_by_change = bytes_equal(sort, BYTES("changed")), is_trash;
    if (!read_switch(parameters, "trash", &is_trash, error))
        return false;
    *out = is_trash ? IN_TRASH : is_by_change ? BY_CHANGE : BY_TITLE;
    return !sort.size || is_by_change || bytes_equal(sort, BYTES("title")) ||
           FAIL(error, ERR_MESSAGE_BADLY_FORMED, "sort must be title or changed");
}

static void list(struct exchange *exchange, describer *describe)
{
    struct catalog_query *query = exchange->work = arena_allocate(&exchange->arena, sizeof *query);
    struct error error;
    value parameters;
    if (!exchange_parse_query(exchange, &parameters))
        return;
    *query = (struct catalog_query){.collection = exchange->arguments[0],
                                    .has_folder = value_get(&parameters, "folder"),
                                    .title_prefix = value_bytes(value_get(&parameters, "prefix"))};
    if (read_page_limit(&parameters, &query->limit, &error) &&
        read_cursor(exchange, &parameters, &query->after, &error) &&
        read_folder(&parameters, &query->folder, &error) &&
        label_check(query->title_prefix, "prefix", TITLE_MAX_BYTES, &error) &&
        read_order(&parameters, &query->order, &error))
        exchange_describe(exchange, describe);
    else
        respond_error(exchange, &error);
}

void get_documents(struct exchange *exchange)
{
    list(exchange, list_documents);
}

void get_shared(struct exchange *exchange)
{
    list(exchange, list_shared);
}

void get_folders_or_collections(struct exchange *exchange)
{
    list(exchange, list_names);
}
