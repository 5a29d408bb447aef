/* Where a reader starts. Finding that is a linearizable read. */
#include "base/planted.h"
#include "front/feed/readers.h"
#include "state/feed/consumers.h"

bool feed_query_read(const value *holder, struct feed_query *out, struct error *error)
{
    const value *consumer = value_get(holder, "consumer");
    out->consumer = value_bytes(consumer);
    return place_parse(value_get(holder, "after"), "after", &out->after, error) &&
           (value_is_null(consumer) ||
            name_check(out->consumer, "the consumer", FEED_NAME_MAX_BYTES, error));
}

static bool find_start(const struct feed_reader *reader, const struct state *state,
                       struct cursor *out, struct error *error)
{
    struct feed_place place = reader->query.after;
    struct consumer consumer;
    if (state->charter.cluster_version < SERVICES_VERSION)
        return FAIL(error, ERR_NOT_SUPPORTED, NOT_UPGRADED_REFUSAL);
    if (!reader->query.consumer.size || place.kind == PLACE_CURSOR)
        return place_resolve(state, place, out, error);
    /* A guest's name is its own choice, and may be a user's. */
    if (reader->identity->credential.kind == CREDENTIAL_LINK)
        return FAIL(error, ERR_FORBIDDEN, "a link has no consumers");
    if (consumer_find(state, reader->identity->user, reader->query.consumer, &consumer))
        place = (struct feed_place){PLACE_CURSOR, consumer.cursor};
    else if (!place.kind)
        place.kind = PLACE_START;
    return place_resolve(state, place, out, error);
}

static void look(struct node_read *read, struct state *state)
{
    struct feed_reader *reader = CONTAINER_OF(read, struct feed_reader, read);
    reader->known_end = feed_end(state);
    if (find_start(reader, state, &reader->page.cursor, &reader->refusal))
        reader->refusal.code = NO_ERROR;
}

static void on_looked(struct node_read *read, const struct error *error)
{
    struct feed_reader *reader = CONTAINER_OF(read, struct feed_reader, read);
    struct error refusal = error ? *error : reader->refusal;
    if (PLANTED(FEED_SKIPS_ON_RESUME))
        reader->page.cursor.position = reader->known_end;
    reader_run_from(reader, reader->page.cursor);
    if (!reader_check_token(reader, node_state(node_of(reader)), &refusal) || refusal.code)
        reader_fail(reader, &refusal);
    else if (reader->on_open)
        reader->on_open(reader, reader->page.cursor);
}

void reader_open(struct feed_reader *reader, const struct feed_query *query)
{
    reader_enlist(reader, query);
    reader_set_stage(reader, READER_OPENING);
    reader->read = (struct node_read){.look = look, .on_done = on_looked};
    node_read_start(node_of(reader), &reader->read);
}
