/* Counters, and ids that need none. */
#include "client/ask.h"

#define COUNTER_PATH "/v1/counters/*"
#define IDS_PER_REQUEST 10000

/* An answer without the number must not pass for 0. */
static rowlock_status send_for_number(struct ask *ask, const rowlock_conditions *conditions,
                                      const char *member, int64_t *number)
{
    rowlock_value *answer;
    int64_t got = 0;
    bool is_read = strcmp(ask->call.method, "GET") == 0;
    rowlock_status status = ask_send(ask, conditions, &answer);
    if (!status && !values_read_integer(value_bytes(value_get(&answer->source, member)), &got))
        status = client_fail_with(is_read ? ERR_UNREACHABLE : ERR_OUTCOME_UNKNOWN,
                                  "the answer has no number");
    if (number)
        *number = got;
    rowlock_free(answer);
    return status;
}

rowlock_status rowlock_add_to_counter(rowlock *client, const char *name, int64_t by,
                                      const rowlock_conditions *conditions, int64_t *after)
{
    struct ask ask;
    ask_begin(&ask, client, "POST", COUNTER_PATH, name);
    ask_integer(&ask, "by", by);
    return send_for_number(&ask, conditions, "value", after);
}

rowlock_status rowlock_reserve_segment(rowlock *client, const char *name, uint64_t count,
                                       const rowlock_conditions *conditions, int64_t *first)
{
    struct ask ask;
    ask_begin(&ask, client, "POST", COUNTER_PATH, name);
    ask_require(&ask, first, "a place for the first number", "is missing");
    ask_require(&ask, count && count <= INT64_MAX, "the count", "must be from 1 to 2^63 - 1");
    ask_integer(&ask, "count", (int64_t)count);
    return send_for_number(&ask, conditions, "first", first);
}

rowlock_status rowlock_get_counter(rowlock *client, const char *name, int64_t *number)
{
    struct ask ask;
    ask_begin(&ask, client, "GET", COUNTER_PATH, name);
    return send_for_number(&ask, NULL, "value", number);
}

rowlock_status rowlock_set_counter(rowlock *client, const char *name, int64_t number,
                                   const rowlock_conditions *conditions)
{
    struct ask ask;
    ask_begin(&ask, client, "PUT", COUNTER_PATH, name);
    ask_integer(&ask, "value", number);
    return ask_send(&ask, conditions, NULL);
}

rowlock_status rowlock_delete_counter(rowlock *client, const char *name,
                                      const rowlock_conditions *conditions)
{
    struct ask ask;
    ask_begin(&ask, client, "DELETE", COUNTER_PATH, name);
    return ask_send(&ask, conditions, NULL);
}

rowlock_status rowlock_list_counters(rowlock *client, rowlock_visitor *visit, void *context)
{
    return ask_pages(client, &(struct listing){"/v1/counters", .member = "counters"}, visit,
                     context);
}

typedef bool id_reader(struct bytes text, void *ids, size_t index);

static rowlock_status draw(rowlock *client, const char *kind, id_reader *read, void *ids,
                           size_t count)
{
    if (!ids && count)
        return client_refuse("a place for the ids is needed");
    rowlock_status status = ROWLOCK_OK;
    for (size_t done = 0; !status && done < count;) {
        struct ask ask;
        rowlock_value *answer;
        size_t end = done + MIN(count - done, IDS_PER_REQUEST);
        ask_begin(&ask, client, "POST", "/v1/ids");
        ask_string(&ask, "kind", kind);
        ask_number(&ask, "count", end - done);
        /* Ids whose answer is lost are never used. */
        ask.call.changes_nothing = ask.is_never_stale = ask.wants_source_only = true;
        status = ask_send(&ask, NULL, &answer);
        struct fields texts = fields_of(status ? NULL : value_get(&answer->source, "ids"));
        for (; !status && done < end; done++)
            if (!read(fields_bytes(&texts), ids, done))
                status = client_fail_with(ERR_UNREACHABLE, "the answer lacks an id");
        rowlock_free(answer);
    }
    return status;
}

static bool read_snowflake(struct bytes text, void *ids, size_t index)
{
    return values_read_integer(text, (int64_t *)ids + index);
}

static bool read_uuid(struct bytes text, void *ids, size_t index)
{
    rowlock_uuid *id = (rowlock_uuid *)ids + index;
    if (text.size != sizeof id->text - 1)
        return false;
    memcpy(id->text, text.data, text.size);
    id->text[text.size] = '\0';
    return true;
}

rowlock_status rowlock_draw_snowflakes(rowlock *client, int64_t *ids, size_t count)
{
    return draw(client, "snowflake", read_snowflake, ids, count);
}

rowlock_status rowlock_draw_uuids(rowlock *client, int version, rowlock_uuid *ids, size_t count)
{
    if (version != 4 && version != 7)
        return client_refuse("a UUID's version must be 4 or 7");
    return draw(client, version == 4 ? "uuid4" : "uuid7", read_uuid, ids, count);
}
