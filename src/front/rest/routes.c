#include "front/rest/exchange.h"

#include "front/websocket/connection.h"
#include "state/keys.h"

static void get_websocket(struct exchange *exchange)
{
    if (node_status(exchange->node).cut_off) {
        respond_error(exchange, &node_no_quorum);
        return;
    }
    bool packs = websocket_offers(exchange->request, MSGPACK_SUBPROTOCOL);
    const char *problem = websocket_accept(exchange->request, packs ? MSGPACK_SUBPROTOCOL : NULL,
                                           outbox_tail(&exchange->client->outbox));
    if (problem)
        respond_failure(exchange, ERR_MESSAGE_BADLY_FORMED, problem);
    else
        exchange_switch(exchange, connection_start(exchange->client, &exchange->identity,
                                                   packs ? FORMAT_MSGPACK : FORMAT_JSON));
}

static const struct route own_routes[] = {
    {"GET", "/", ANYONE, false, get_asset},
    {"GET", "/assets/*", ANYONE, false, get_asset},
    {"GET", "/v1/openapi.json", ANYONE, false, get_asset},
    {"GET", "/healthz", ANYONE, false, get_health},
    {"GET", "/readyz", ANYONE, false, get_readiness},
    {"GET", "/ws", ANY_BROWSER, false, get_websocket},
    {"GET", "/v1/status", ANY_USER, false, get_status},
    {"GET", "/v1/endpoints", ANY_USER, false, get_endpoints},
    {"GET", "/metrics", ANY_JWT, false, get_metrics},
    {"GET", "/v1/me", ANY_USER, false, get_me},
    {"POST", "/v1/tokens", ADMIN, false, post_token},
    {"POST", "/v1/tokens/revoke", ANY_USER, false, post_revocation},
    {"POST", "/v1/tokens/rotate", ADMIN, false, post_key_rotation},
    {"GET", "/v1/keys", ADMIN, false, get_keys},
    {"PUT", "/v1/keys/*", ADMIN, false, put_key},
    {"DELETE", "/v1/keys/*", ADMIN, false, delete_key},
    {"GET", "/v1/members", ADMIN, false, get_members},
    {"DELETE", "/v1/members/*", ADMIN, false, delete_member},
    {"POST", "/v1/members/*/promote", ADMIN, false, post_promotion},
    {"POST", "/v1/members/*/demote", ADMIN, false, post_demotion},
    {"POST", "/v1/invites", ADMIN, false, post_invitation},
    {"POST", "/v1/leader", ADMIN, false, post_leader},
    {"POST", "/v1/checks", ADMIN, false, post_check},
    {"GET", "/v1/backup", ADMIN, false, get_backup},
    {"POST", "/v1/import", ADMIN, true, post_import},
    {"GET", "/v1/sessions", ANY_USER, false, get_sessions},
    {"POST", "/v1/sessions", ANY_USER, false, post_session},
    {"POST", "/v1/sessions/*/renew", ANY_USER, false, post_renewal},
    {"DELETE", "/v1/sessions/*", ANY_USER, false, delete_session},
    {"GET", "/v1/shared", ANY_USER, false, get_shared},
    {"GET", "/v1/folders/*", LISTER, false, get_folders_or_collections},
    {"GET", "/v1/docs", ANY_USER, false, get_folders_or_collections},
    {"GET", "/v1/docs/*", LISTER, false, get_documents},
    {"POST", "/v1/docs/*", CREATOR, true, post_document},
    {"GET", "/v1/docs/*/*", VIEWER, false, get_snapshot},
    {"PUT", "/v1/docs/*/*", EDITOR, true, put_document},
    {"DELETE", "/v1/docs/*/*", MANAGER, false, delete_document},
    {"POST", "/v1/docs/*/*/undelete", MANAGER, false, post_undelete},
    {"POST", "/v1/docs/*/*/copy", VIEWER, false, post_copy},
    {"GET", "/v1/docs/*/*/meta", VIEWER, false, get_metadata},
    {"PATCH", "/v1/docs/*/*/meta", EDITOR, false, patch_metadata},
    {"GET", "/v1/docs/*/*/rows", VIEWER, false, get_rows},
    {"GET", "/v1/docs/*/*/rows/*", VIEWER, false, get_row},
    {"POST", "/v1/docs/*/*/rows", EDITOR, true, post_rows},
    {"PUT", "/v1/docs/*/*/rows/*", EDITOR, true, put_row},
    {"DELETE", "/v1/docs/*/*/rows/*", EDITOR, false, delete_row},
    {"GET", "/v1/docs/*/*/export", VIEWER, false, get_export},
    {"GET", "/v1/docs/*/*/presence", VIEWER, false, get_presence},
    {"GET", "/v1/docs/*/*/text", VIEWER, false, get_text},
    {"PUT", "/v1/docs/*/*/text", EDITOR, true, put_text},
    {"GET", "/v1/docs/*/*/mode", VIEWER, false, get_mode},
    {"PUT", "/v1/docs/*/*/mode", EDITOR, false, put_mode},
    {"GET", "/v1/docs/*/*/ops", VIEWER, false, get_ops},
    {"POST", "/v1/docs/*/*/ops", EDITOR, true, post_op},
    {"GET", "/v1/docs/*/*/names", VIEWER, false, get_names},
    {"PUT", "/v1/docs/*/*/names/*", EDITOR, false, put_name},
    {"DELETE", "/v1/docs/*/*/names/*", EDITOR, false, delete_name},
    {"POST", "/v1/docs/*/*/restore", EDITOR, false, post_restore},
    {"POST", "/v1/docs/*/*/purge", OWNER, false, post_purge},
    {"GET", "/v1/docs/*/*/locks", VIEWER, false, get_locks},
    {"POST", "/v1/docs/*/*/locks", EDITOR, false, post_lock},
    {"DELETE", "/v1/docs/*/*/locks/*", EDITOR, false, delete_lock},
    {"GET", "/v1/docs/*/*/access", OWNER, false, get_access},
    {"PUT", "/v1/docs/*/*/members/*", OWNER, false, put_document_member},
    {"DELETE", "/v1/docs/*/*/members/*", OWNER, false, delete_document_member},
    {"POST", "/v1/docs/*/*/links", OWNER, false, post_link},
    {"DELETE", "/v1/docs/*/*/links/*", OWNER, false, delete_link},
    {0},
};

static const struct route *const tables[] = {own_routes,         named_lock_routes,  id_routes,
                                             transaction_routes, coordinator_routes, feed_routes};

#define EACH_ROUTE(each)                                      \
    for (size_t table = 0; table < COUNT_OF(tables); table++) \
        for (const struct route *(each) = tables[table]; (each)->method; (each)++)

static bool matches(const struct route *route, struct bytes path, struct bytes *arguments)
{
    struct bytes pattern = bytes_of(route->pattern);
    while (pattern.data && path.data) {
        struct bytes expected = bytes_split(&pattern, '/'), segment = bytes_split(&path, '/');
        if (bytes_equal(expected, BYTES("*")))
            *arguments++ = segment;
        else if (!bytes_equal(expected, segment))
            return false;
    }
    return !pattern.data && !path.data;
}

void routes_add_methods(struct bytes path, struct buffer *out)
{
    struct bytes arguments[ROUTE_MAX_ARGUMENTS];
    const char *separator = "";
    EACH_ROUTE (route) {
        if (matches(route, path, arguments)) {
            buffer_printf(out, "%s%s", separator, route->method);
            separator = ", ";
        }
    }
}

static bool authenticate(struct exchange *exchange, struct error *error)
{
    struct bytes token = http_header(exchange->request, "Authorization");
    if (!http_word_is(bytes_split(&token, ' '), "Bearer"))
        token = NO_BYTES;
    /* Browsers cannot give a WebSocket or an EventSource a header. Elsewhere a token in a URL would
     * only leak. */
    if (!token.size && exchange->route && exchange->route->access == ANY_BROWSER)
        token = http_query_value(exchange->request->query, "token");
    identity_free(&exchange->identity);
    exchange->checked_index = node_applied_index(exchange->node);
    return access_authenticate(exchange->client->front, token, &exchange->identity, error);
}

static bool authorize_collection(const struct exchange *exchange, struct error *error)
{
    struct bytes collection = exchange->arguments[0];
    if (!name_check(collection, "the collection", COLLECTION_MAX_BYTES, error))
        return false;
    if (exchange->route->access == LISTER)
        return access_check_collection(&exchange->identity, collection, error);
    return identity_granted(&exchange->identity, collection, NO_BYTES) >= RIGHT_MANAGE ||
           FAIL(error, ERR_FORBIDDEN, "this needs the role editor on the collection %.*s",
                BYTES_ARGS(collection));
}

static bool authorize_service(const struct exchange *exchange, struct error *error)
{
    const struct {
        struct bytes service;
        enum right right;
    } needs[] = {
        [LOCKS_VIEWER] = {SERVICE_LOCKS, RIGHT_VIEW},
        [LOCKS_EDITOR] = {SERVICE_LOCKS, RIGHT_EDIT},
        [IDS_VIEWER] = {SERVICE_IDS, RIGHT_VIEW},
        [IDS_EDITOR] = {SERVICE_IDS, RIGHT_EDIT},
        [TRANSACTIONS_VIEWER] = {SERVICE_TRANSACTIONS, RIGHT_VIEW},
        [TRANSACTIONS_EDITOR] = {SERVICE_TRANSACTIONS, RIGHT_EDIT},
    };
    enum route_access access = exchange->route->access;
    return access_check_service(&exchange->identity, needs[access].right, needs[access].service,
                                exchange->arguments[0], error);
}

bool exchange_authorize(struct exchange *exchange, struct error *error)
{
    static const enum right rights[] = {[VIEWER] = RIGHT_VIEW,
                                        [EDITOR] = RIGHT_EDIT,
                                        [MANAGER] = RIGHT_MANAGE,
                                        [OWNER] = RIGHT_OWN};
    enum route_access access = exchange->route->access;
    struct bytes *arguments = exchange->arguments;
    if (access == ADMIN)
        return exchange->identity.is_admin ||
               FAIL(error, ERR_FORBIDDEN, "this needs an admin's token");
    if (access == ANY_JWT)
        return exchange->identity.credential.kind != CREDENTIAL_LINK ||
               FAIL(error, ERR_FORBIDDEN, "a link opens only its document");
    if (access >= LOCKS_VIEWER)
        return authorize_service(exchange, error);
    if (access == LISTER || access == CREATOR)
        return authorize_collection(exchange, error);
    return access <= ANY_USER || (document_key_make(&exchange->arena, arguments[0], arguments[1],
                                                    &exchange->document_key, error) &&
                                  access_check(exchange->client->front, &exchange->identity,
                                               rights[access], exchange->document_key, error));
}

static bool read_consistency(struct exchange *exchange, struct error *error)
{
    struct bytes wanted = http_query_value(exchange->request->query, "consistency");
    exchange->is_stale =
        bytes_equal(wanted, BYTES("stale")) && strcmp(exchange->request->method, "GET") == 0;
    return !wanted.size || exchange->is_stale || bytes_equal(wanted, BYTES("linearizable")) ||
           FAIL(error, ERR_MESSAGE_BADLY_FORMED,
                "consistency must be linearizable, or on a read stale");
}

/* These writes can end the very right that they need. Only the leader can tell a retry from a
 * request that it must refuse. */
static bool may_be_own_undoing(const struct exchange *exchange, const struct error *error)
{
    route_handler *handle = exchange->route->handle;
    return error->code == ERR_FORBIDDEN && exchange_is_repeatable(exchange) &&
           (handle == post_purge || handle == put_document_member ||
            handle == delete_document_member);
}

static const struct route *find_route(struct exchange *exchange, bool *path_is_known)
{
    EACH_ROUTE (route) {
        memset(exchange->arguments, 0, sizeof exchange->arguments);
        if (!matches(route, exchange->request->path, exchange->arguments))
            continue;
        *path_is_known = true;
        if (strcmp(route->method, exchange->request->method) == 0)
            return route;
    }
    return NULL;
}

bool exchange_route(struct exchange *exchange, struct error *error)
{
    const struct http_request *request = exchange->request;
    bool path_is_known = false;
    exchange->route = find_route(exchange, &path_is_known);
    if (exchange->route && exchange->route->access == ANYONE)
        return true;
    if (!read_consistency(exchange, error) || !authenticate(exchange, error))
        return false;
    if (!exchange->route)
        return path_is_known
                   ? FAIL(error, ERR_METHOD_NOT_ALLOWED, "%s is not allowed here", request->method)
                   : FAIL(error, ERR_NOT_FOUND, "there is no such route");
    for (size_t i = 0; i < ROUTE_MAX_ARGUMENTS; i++)
        if (!exchange_decode(exchange, &exchange->arguments[i], error))
            return false;
    return exchange_authorize(exchange, error) || may_be_own_undoing(exchange, error);
}

void exchange_handle(struct exchange *exchange)
{
    struct error error;
    exchange->handled = true;
    if (access_still_holds(exchange->client->front, &exchange->identity, &error))
        exchange->route->handle(exchange);
    else
        respond_error(exchange, &error);
}
