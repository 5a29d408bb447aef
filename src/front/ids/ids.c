#include "front/ids/ids.h"

#include <openssl/rand.h>

#include "front/ids/amounts.h"

#define UUID_BYTES 16
#define UUIDS_PER_DRAW 256

/* About what it takes to write one. */
#define ID_COST_NS 100

bool count_request_make(struct arena *arena, const struct identity *identity, struct bytes name,
                        enum count_deed deed, int64_t amount, struct request *request,
                        struct error *error)
{
    if (!name_check(name, "the name", COUNTER_NAME_MAX_BYTES, error) ||
        !access_check_service(identity, deed == COUNT_ADD ? RIGHT_EDIT : RIGHT_OWN, SERVICE_IDS,
                              name, error))
        return false;
    *request =
        (struct request){.kind = REQUEST_COUNT, .text = count_pack(arena, name, deed, amount)};
    access_grant_service(identity, SERVICE_IDS, name, request);
    return true;
}

bool read_count_amount(const value *message, int64_t *amount, bool *is_segment, struct error *error)
{
    const value *by = value_get(message, "by"), *count = value_get(message, "count");
    *amount = 1;
    *is_segment = !value_is_null(count);
    if (!*is_segment)
        return value_is_null(by) || read_amount(by, "by", amount, error);
    if (!value_is_null(by))
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED, "only one of by and count may be given");
    return read_amount(count, "count", amount, error) &&
           (*amount > 0 || FAIL(error, ERR_MESSAGE_BADLY_FORMED, "count must be at least 1"));
}

void write_counted(struct json *json, struct counted counted, bool is_segment)
{
    if (is_segment) {
        JSON_KEY(json, "first");
        json_amount(json, counted.before + 1);
        JSON_KEY(json, "last");
        json_amount(json, counted.after);
    }
    JSON_KEY(json, "value");
    json_amount(json, counted.after);
}

bool id_request_read(const value *message, struct id_request *request, struct error *error)
{
    const struct bytes kinds[] = {[ID_SNOWFLAKE] = BYTES("snowflake"),
                                  [ID_UUID4] = BYTES("uuid4"),
                                  [ID_UUID7] = BYTES("uuid7")};
    const value *count = value_get(message, "count");
    size_t kind = 0;
    while (kind < COUNT_OF(kinds) &&
           !bytes_equal(kinds[kind], value_bytes(value_get(message, "kind"))))
        kind++;
    if (kind == COUNT_OF(kinds))
        return FAIL(error, ERR_MESSAGE_BADLY_FORMED, "kind must be snowflake, uuid4 or uuid7");
    request->kind = (enum id_kind)kind;
    size_t wanted = value_is_null(count) ? 1 : value_is_count(count) ? count->via.u64 : 0;
    request->order.run.count = wanted;
    return (wanted && wanted <= IDS_PER_ORDER_MAX) ||
           FAIL(error, ERR_MESSAGE_BADLY_FORMED, "count must be from 1 to %d", IDS_PER_ORDER_MAX);
}

uint64_t id_request_cost_ns(const struct id_request *request)
{
    return request->order.run.count * ID_COST_NS;
}

void id_request_start(struct front *front, struct id_request *request)
{
    if (request->kind == ID_UUID4)
        request->order.on_done(&request->order, NULL);
    else
        id_order_start(front->parts[PART_IDS], &request->order);
}

void id_request_cancel(struct front *front, struct id_request *request)
{
    id_order_cancel(front->parts[PART_IDS], &request->order);
}

/* As RFC 9562 lays them out. `uuid` starts as random bytes. */
static void write_uuid(struct json *json, uint8_t uuid[UUID_BYTES], enum id_kind kind,
                       uint64_t tick)
{
    if (kind == ID_UUID7) {
        bytes_put_number((char *)uuid, 6, SNOWFLAKE_EPOCH_MS + (tick >> SNOWFLAKE_SEQUENCE_BITS));
        bytes_put_number((char *)uuid + 6, 2, tick);
    }
    uuid[6] = (uuid[6] & 0x0f) | (kind == ID_UUID7 ? 0x70 : 0x40);
    uuid[8] = (uuid[8] & 0x3f) | 0x80;
    char text[2 * UUID_BYTES + 4], *place = text;
    for (size_t i = 0; i < UUID_BYTES; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10)
            *place++ = '-';
        *place++ = "0123456789abcdef"[uuid[i] >> 4];
        *place++ = "0123456789abcdef"[uuid[i] & 15];
    }
    json_string(json, (struct bytes){text, sizeof text});
}

static void write_uuids(struct json *json, const struct id_run *run, enum id_kind kind)
{
    uint8_t uuids[UUIDS_PER_DRAW][UUID_BYTES];
    for (size_t done = 0; done < run->count; done += UUIDS_PER_DRAW) {
        size_t count = MIN(run->count - done, UUIDS_PER_DRAW);
        if (RAND_bytes((uint8_t *)uuids, (int)(count * UUID_BYTES)) != 1)
            fatal("cannot get random bytes");
        for (size_t i = 0; i < count; i++)
            write_uuid(json, uuids[i], kind, run->first + done + i);
    }
}

void write_ids(struct json *json, const struct id_request *request)
{
    const struct id_run *run = &request->order.run;
    JSON_OPEN(json, "ids", '[');
    if (request->kind == ID_SNOWFLAKE)
        for (size_t i = 0; i < run->count; i++)
            json_id(json, snowflake_of(run->worker, run->first + i));
    else
        write_uuids(json, run, request->kind);
    json_close(json, ']');
}

static void *open_source(struct front *front)
{
    struct id_source *source = NEW(struct id_source);
    source->node = front->options.node;
    source->host = front->options.host;
    return source;
}

static bool turn_source(void *source)
{
    return id_source_turn(source);
}

static void stop_source(void *source)
{
    id_source_stop(source);
}

const struct part ids_part = {
    .open = open_source, .turn = turn_source, .stop = stop_source, .free = free};
