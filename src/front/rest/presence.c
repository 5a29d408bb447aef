#include "front/rest/exchange.h"
#include "front/who.h"

static void look_at_locks(struct node_read *read, struct state *state)
{
    struct exchange *exchange = CONTAINER_OF(read, struct exchange, read);
    holdings_take(exchange->work, state, exchange->document_key);
}

static void send_who(struct exchange *exchange)
{
    json_open(&exchange->json, '{');
    render_who(&exchange->json, exchange->node, exchange->document_key, exchange->work);
    json_close(&exchange->json, '}');
    respond(exchange, 200, CONTENT_JSON);
}

static void free_holdings(struct exchange *exchange)
{
    holdings_free(exchange->work);
    free(exchange->work);
}

void get_presence(struct exchange *exchange)
{
    exchange->work = NEW(struct holdings);
    exchange->free_work = free_holdings;
    exchange_read(exchange, look_at_locks, send_who);
}
