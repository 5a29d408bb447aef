/* What a handler asks of its node: reads, writes and the store. */
#include "front/rest/exchange.h"

static void finish_read(struct exchange *exchange, const struct error *error)
{
    struct error ended;
    exchange->reading = false;
    if (!error && exchange->failure.code)
        error = &exchange->failure;
    /* The read may have brought this node past the end of a right. */
    if (!access_still_holds(exchange->client->front, &exchange->identity, &ended) ||
        !exchange_authorize(exchange, &ended))
        respond_error(exchange, &ended);
    else if (error && exchange->on_written)
        exchange_refuse(exchange, error);
    else if (error)
        respond_error(exchange, error);
    else
        exchange->on_read(exchange);
}

static void on_read_done(struct node_read *read, const struct error *error)
{
    finish_read(CONTAINER_OF(read, struct exchange, read), error);
}

static bool finish_if_room(struct exchange *exchange)
{
    const struct edit *content = exchange->past.made;
    if (!node_has_room_for(exchange->node, content ? content->size_bytes : 0) &&
        !node_status(exchange->node).cut_off)
        return false;
    exchange->go_on = NULL;
    finish_read(exchange, NULL);
    return true;
}

/* A copy or a restore is a small request for a write as large as a document. */
static void on_past_read_done(struct past_read *read, const struct error *error)
{
    struct exchange *exchange = CONTAINER_OF(read, struct exchange, past);
    if (error || !exchange->on_written)
        finish_read(exchange, error);
    else if (!finish_if_room(exchange))
        exchange->go_on = finish_if_room;
}

/* A node that already knows itself cut off says so at once. */
static bool check_quorum(struct exchange *exchange)
{
    if (!exchange->is_stale && node_status(exchange->node).cut_off)
        respond_error(exchange, &node_no_quorum);
    return !exchange->answered;
}

void exchange_read(struct exchange *exchange, void (*look)(struct node_read *, struct state *),
                   void (*on_read)(struct exchange *))
{
    if (!check_quorum(exchange))
        return;
    exchange->read =
        (struct node_read){.look = look, .on_done = on_read_done, .is_stale = exchange->is_stale};
    exchange->on_read = on_read;
    exchange->reading = true;
    node_read_start(exchange->node, &exchange->read);
}

static void look_to_describe(struct node_read *read, struct state *state)
{
    struct exchange *exchange = CONTAINER_OF(read, struct exchange, read);
    exchange->body.size = 0;
    exchange->json.after_value = false;
    if (exchange->describe(exchange, state, &exchange->failure))
        exchange->failure.code = NO_ERROR;
}

static void send_description(struct exchange *exchange)
{
    respond(exchange, 200, CONTENT_JSON);
}

void exchange_describe(struct exchange *exchange, describer *describe)
{
    exchange->describe = describe;
    exchange_read(exchange, look_to_describe, send_description);
}

void exchange_read_past(struct exchange *exchange, struct moment moment,
                        void (*on_read)(struct exchange *))
{
    if (!check_quorum(exchange))
        return;
    exchange->on_read = on_read;
    exchange->past.on_done = on_past_read_done;
    exchange->past.read.is_stale = exchange->is_stale;
    past_read_start(&exchange->past, exchange->client->front, exchange->document_key, moment);
}

static void on_result(struct node_write *write, const struct result *result)
{
    struct exchange *exchange = CONTAINER_OF(write, struct exchange, write);
    struct result after = *result;
    after.version += exchange->is_plain_edit;
    exchange->writing = false;
    if (result->code)
        respond_result(exchange, result);
    else
        exchange->on_written(exchange, &after);
}

void exchange_write(struct exchange *exchange, struct request *request,
                    void (*on_written)(struct exchange *, const struct result *))
{
    if (!check_quorum(exchange))
        return;
    struct error error;
    if (!exchange_read_terms(exchange, request, &error) ||
        !node_admits(exchange->node, request, &error)) {
        respond_error(exchange, &error);
        return;
    }

    access_stamp(exchange->client->front, &exchange->identity, exchange->checked_index, request);
    exchange->write = (struct node_write){.on_result = on_result,
                                          .stream = ++exchange->client->front->last_stream};
    exchange->on_written = on_written;
    exchange->writing = true;
    node_write_start_from(exchange->node, &exchange->write, request, exchange->cargo);
    cargo_release(exchange->cargo);
    exchange->cargo = NULL;
    if (exchange->route->takes_document)
        buffer_free(&exchange->request->body); /* it has been packed */
}

void exchange_write_delta(struct exchange *exchange, struct request *request, struct edit *holder,
                          void (*on_written)(struct exchange *, const struct result *))
{
    exchange->cargo = cargo_of_edit(exchange->client->front->options.host, holder);
    exchange_write(exchange, request, on_written);
}

void exchange_refuse(struct exchange *exchange, const struct error *error)
{
    if (exchange_is_repeatable(exchange) && error->code != ERR_NO_QUORUM)
        exchange_write(exchange,
                       &(struct request){.kind = REQUEST_RECALL,
                                         .name = bytes_of(error_name(error->code)),
                                         .text = bytes_of(error->message)},
                       exchange->on_written);
    else
        respond_error(exchange, error);
}

static uint64_t now_ms_of(const struct exchange *exchange)
{
    return uv_now(exchange->client->front->options.streams->loop);
}

static bool poll_store(struct exchange *exchange)
{
    struct store *store = node_store_at(exchange->node, exchange->awaited_index);
    if (!store && now_ms_of(exchange) < exchange->store_deadline_ms)
        return false;
    exchange->go_on = NULL;
    exchange->on_stored(exchange, store);
    return true;
}

void exchange_await_store(struct exchange *exchange, uint64_t patience_ms,
                          void (*on_stored)(struct exchange *, struct store *))
{
    exchange->store_deadline_ms = now_ms_of(exchange) + patience_ms;
    exchange->on_stored = on_stored;
    exchange->go_on = poll_store;
}
