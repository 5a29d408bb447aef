/* Reads a body at once if it is small, and otherwise as a chore.
 *
 * Meanwhile the loop leaves the exchange alone. If its connection goes, the chore's end frees it.
 */
#include "front/rest/exchange.h"

static void read_body(struct chore *chore)
{
    struct study *study = CONTAINER_OF(chore, struct study, chore);
    study->is_valid = study->read(study);
    if (study->is_valid && exchange_is_repeatable(study->exchange))
        sha256(study->body, study->digest);
}

static void free_orphan(struct chore *chore)
{
    exchange_free(CONTAINER_OF(chore, struct study, chore)->exchange);
}

void study_end(struct study *study)
{
    node_reserve_room(study->exchange->node, -(int64_t)study->reserved_bytes);
    study->reserved_bytes = 0;
}

static bool conclude(struct exchange *exchange)
{
    struct study *study = exchange->study;
    if (study->chore.is_running)
        return false;
    exchange->go_on = NULL;
    study_end(study);
    if (study->is_valid)
        study->then(exchange);
    else
        respond_error(exchange, &study->error);
    return true;
}

void exchange_study(struct exchange *exchange, body_reader *read, void (*then)(struct exchange *))
{
    struct study *study = exchange->study = arena_allocate(&exchange->arena, sizeof *study);
    *study = (struct study){.exchange = exchange,
                            .body = buffer_bytes(&exchange->request->body),
                            .arena = &exchange->arena,
                            .request.document_key = exchange->document_key,
                            .chore.free = free_orphan,
                            .read = read,
                            .then = then};
    if (study->body.size < bulk_bytes) {
        read_body(&study->chore);
        conclude(exchange);
        return;
    }
    exchange->cargo = cargo_new(exchange->client->front->options.host, &exchange->request->body);
    study->arena = &exchange->cargo->arena;
    study->reserved_bytes = study->body.size;
    node_reserve_room(exchange->node, (int64_t)study->reserved_bytes);
    exchange->go_on = conclude;
    chore_start(&study->chore, exchange->cargo->host, read_body);
}

static void write_studied(struct exchange *exchange)
{
    exchange_write(exchange, &exchange->study->request, exchange->on_written);
}

void exchange_write_body(struct exchange *exchange, body_reader *read,
                         void (*on_written)(struct exchange *, const struct result *))
{
    exchange->on_written = on_written;
    exchange_study(exchange, read, write_studied);
}
