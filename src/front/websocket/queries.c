/* Fetched and live queries. A live one holds a subscription to each document that it lists. */
#include "front/websocket/query_reply.h"

#define MAX_LIVE_QUERIES 256

struct connection_query {
    struct query_run run;
    struct connection *connection;
    uint64_t id;
    bool is_live, is_resumed, is_pending;
    struct connection_query *prev, *next;
};

struct connection_queries {
    struct query_account account;
    struct connection_query *list;
    size_t live_count;
};

static struct connection_query *query_of(struct query_run *run)
{
    return CONTAINER_OF(run, struct connection_query, run);
}

static const char *action_of(const struct connection_query *query)
{
    return !query->is_pending ? "q" : query->is_live ? "qs" : "qf";
}

static void note_answered(struct connection_query *query)
{
    query->connection->pending_count -= query->is_pending;
    query->is_pending = false;
}

static void unsubscribe(struct row *row)
{
    if (row->attachment)
        subscription_release(row->attachment);
    row->attachment = NULL;
}

static void end_query(struct connection_query *query)
{
    struct connection_queries *queries = query->connection->queries;
    note_answered(query);
    VECTOR_EACH (row, query->run.ranking.listed)
        unsubscribe(*row);
    query_run_free(&query->run);
    queries->live_count -= query->is_live;
    DL_DELETE(queries->list, query);
    free(query);
}

static void send_reply(struct connection_query *query, struct query_reply *reply)
{
    query_reply_send(reply, query->connection, &query->connection->queries->account);
}

/* The client has the document at `version`. If it is subscribed, it has heard the rest. */
static void catch_up(struct connection *connection, const struct sample *sample, uint64_t version)
{
    if (!subscription_find(connection, sample->key))
        send_catch_up(connection, sample->key, version, sample->heard_version);
}

static void subscribe(struct connection *connection, struct row *row, const struct sample *sample)
{
    row->attachment = subscription_hold(connection, sample->topic);
}

static bool is_loaded(const struct row *row)
{
    return row->resumed_version != CURRENT_VERSION;
}

/* Also for those that leave the list, as a client that had stayed would have heard why. */
static void catch_up_resumed(struct connection_query *query, struct row_span rows)
{
    for (size_t i = 0; i < rows.count; i++) {
        struct row *row = rows.items[i];
        const struct sample *sample = query_run_sample(&query->run, row);
        if (sample && is_loaded(row) && row->resumed_version >= sample->snapshot.oldest_version) {
            catch_up(query->connection, sample, row->resumed_version);
            subscribe(query->connection, row, sample);
        }
    }
}

static void answer_resumed(struct connection_query *query, struct row_span rows)
{
    struct query_reply *reply = query_reply_new("qs", query->id, SHAPE_BARE);
    for (size_t i = 0; i < rows.count; i++) {
        struct sample *sample = query_run_sample(&query->run, rows.items[i]);
        if (sample && !is_loaded(rows.items[i])) {
            reply->shape = SHAPE_MAP;
            query_reply_add(reply, sample);
        }
    }
    send_reply(query, reply);
}

static diff_steps diff_of(const struct query_update *update)
{
    diff_steps steps = {0};
    size_t *origins = allocate(update->after.count * sizeof *origins);
    for (size_t i = 0; i < update->after.count; i++)
        origins[i] = update->after.items[i]->listed_at;
    diff_make(update->before.count, origins, update->after.count, &steps);
    free(origins);
    return steps;
}

static void send_result(struct connection_query *query, const struct query_update *update)
{
    bool is_whole = update->is_first && !query->is_resumed, counts = query->run.query->counts;
    diff_steps steps = is_whole ? (diff_steps){0} : diff_of(update);
    if (!is_whole && !steps.count && !counts)
        return;
    struct query_reply *reply =
        is_whole ? query_reply_new(action_of(query), query->id, SHAPE_LIST)
                 : query_reply_new("q", query->id, steps.count ? SHAPE_DIFF : SHAPE_BARE);
    reply->steps = steps;
    reply->has_count = counts;
    reply->count = update->count;
    for (size_t i = 0; i < update->after.count; i++)
        if (update->after.items[i]->listed_at == NOT_LISTED)
            query_reply_add(reply, query_run_sample(&query->run, update->after.items[i]));
    send_reply(query, reply);
}

/* After the snapshots, since a client cannot use the ops of a document that it has not loaded. */
static void move_subscriptions(struct connection_query *query, const struct query_update *update)
{
    bool *stays = must_have(calloc(update->before.count + 1, sizeof *stays));
    for (size_t i = 0; i < update->after.count; i++) {
        struct row *row = update->after.items[i];
        const struct sample *sample = row->attachment ? NULL : query_run_sample(&query->run, row);
        if (row->listed_at != NOT_LISTED)
            stays[row->listed_at] = true;
        if (sample) {
            catch_up(query->connection, sample, sample->version);
            subscribe(query->connection, row, sample);
        }
    }
    for (size_t i = 0; i < update->before.count; i++)
        if (!stays[i])
            unsubscribe(update->before.items[i]);
    free(stays);
}

static void on_update(struct query_run *run, const struct query_update *update)
{
    struct connection_query *query = query_of(run);
    bool resumes = update->is_first && query->is_resumed;
    if (client_is_ending(query->connection->client)) {
        for (size_t i = 0; i < update->before.count; i++)
            unsubscribe(update->before.items[i]);
        query_run_stop(run);
        return;
    }
    if (resumes)
        catch_up_resumed(query, update->before);
    send_result(query, update);
    if (resumes)
        answer_resumed(query, update->before);
    if (query->is_live)
        move_subscriptions(query, update);
    note_answered(query);
}

static void on_end(struct query_run *run, const struct error *refusal)
{
    struct connection_query *query = query_of(run);
    if (refusal && !client_is_ending(query->connection->client)) {
        struct result result = result_of_error(refusal);
        struct message reply = reply_begin(query->connection);
        JSON_STRING(&reply.json, "a", bytes_of(action_of(query)));
        JSON_UINT(&reply.json, "id", query->id);
        write_error(&reply.json, &result);
        reply_end(query->connection, &reply);
    }
    end_query(query);
}

static void on_lost(struct query_run *run, const char *reason)
{
    connection_close(query_of(run)->connection, WEBSOCKET_TRY_AGAIN_LATER, reason);
}

static bool resume_with(struct connection_query *query, struct bytes collection, const value *pair,
                        struct error *error)
{
    struct bytes key;
    uint64_t version = CURRENT_VERSION;
    if (!value_is(pair, MSGPACK_OBJECT_ARRAY) || pair->via.array.size != 2)
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED, "r must list pairs of an id and a version");
    return document_key_make(&query->connection->client->front->scratch, collection,
                             value_bytes(&pair->via.array.ptr[0]), &key, error) &&
           read_optional_count(&pair->via.array.ptr[1], "a version in r", &version, error) &&
           (query_run_resume_with(&query->run, key, version) ||
            FAIL(error, ERR_MESSAGE_BADLY_FORMED, "r lists a document twice"));
}

static bool resume(struct connection_query *query, struct bytes collection, const value *listed,
                   struct error *error)
{
    query->is_resumed = true;
    if (!value_is(listed, MSGPACK_OBJECT_ARRAY))
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED, "r must be an array");
    if (listed->via.array.size > QUERY_MAX_RESULTS)
        return FAIL(error, ERR_LIMIT_EXCEEDED, "r lists more than %d documents", QUERY_MAX_RESULTS);
    for (size_t i = 0; i < listed->via.array.size; i++)
        if (!resume_with(query, collection, &listed->via.array.ptr[i], error))
            return false;
    return true;
}

static bool start_query(struct connection *connection, const value *message, uint64_t id,
                        bool is_live, struct error *error)
{
    static const struct query_listener listener = {on_update, on_end, on_lost};
    struct connection_queries *queries = connection->queries;
    struct bytes collection = value_bytes(value_get(message, "c"));
    if (!name_check(collection, "the collection", COLLECTION_MAX_BYTES, error) ||
        !access_check_collection(&connection->identity, collection, error))
        return false;
    if (is_live && queries->live_count >= MAX_LIVE_QUERIES)
        return FAIL(error, ERR_LIMIT_EXCEEDED, "a connection may have at most %d live queries",
                    MAX_LIVE_QUERIES);
    struct query *parsed = query_parse(value_get(message, "q"), error);
    if (!parsed)
        return false;

    struct connection_query *query = NEW(struct connection_query);
    *query = (struct connection_query){
        .connection = connection, .id = id, .is_live = is_live, .is_pending = true};
    DL_APPEND(queries->list, query);
    queries->live_count += is_live;
    connection->pending_count++;
    query_run_start(&query->run, &listener, &queries->account, collection, parsed, is_live);
    const value *listed = is_live ? value_get(message, "r") : NULL;
    if ((value_is_null(listed) || resume(query, collection, listed, error)) &&
        query_account_has_room(&queries->account, error))
        return true;
    end_query(query);
    return false;
}

static void end_live_query(struct connection_queries *queries, uint64_t id)
{
    for (struct connection_query *query = queries->list; query; query = query->next) {
        if (query->is_live && query->id == id) {
            end_query(query);
            return;
        }
    }
}

bool handle_query(struct connection *connection, const value *message, struct error *error)
{
    struct bytes action = value_bytes(value_get(message, "a"));
    const value *id = value_get(message, "id");
    if (!value_is_count(id))
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED, "a query's id must be a whole number");
    if (!connection->queries) {
        connection->queries = NEW(struct connection_queries);
        connection->queries->account.front = connection->client->front;
        connection->queries->account.identity = &connection->identity;
    }
    if (bytes_equal(action, BYTES("qf")))
        return start_query(connection, message, id->via.u64, false, error);
    end_live_query(connection->queries, id->via.u64);
    if (bytes_equal(action, BYTES("qs")))
        return start_query(connection, message, id->via.u64, true, error);
    struct message reply = reply_begin(connection);
    write_echo(&reply.json, message);
    reply_end(connection, &reply);
    return true;
}

void queries_close(struct connection *connection)
{
    struct connection_query *query = connection->queries ? connection->queries->list : NULL;
    for (; query; query = query->next) {
        query_run_stop(&query->run);
        note_answered(query);
    }
}

void queries_free(struct connection *connection)
{
    queries_close(connection);
    struct connection_query *query = connection->queries ? connection->queries->list : NULL;
    for (struct connection_query *next; query; query = next) {
        next = query->next;
        end_query(query);
    }
    free(connection->queries);
    connection->queries = NULL;
}
