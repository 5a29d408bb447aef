#include "front/rest/exchange.h"
#include "front/who.h"

static void look_at_locks(struct node_read *read, struct state *state)
{
    struct exchange *exchange = CONTAINER_OF(read, struct exchange, read);
    snapshot_take(&exchange->snapshot, state, exchange->document_key, false, true);
}

static void send_who(struct exchange *exchange)
{
    json_open(&exchange->json, '{');
    render_who(&exchange->json, exchange->node, exchange->document_key, &exchange->snapshot);
    json_close(&exchange->json, '}');
    respond(exchange, 200, CONTENT_JSON);
}

void get_presence(struct exchange *exchange)
{
    exchange_read(exchange, look_at_locks, send_who);
}
