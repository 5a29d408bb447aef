/* Each destination has a lane for each kind of parcel. So one that stalls delays no other, and
 * prepares that wait for a participant's locks cannot keep out the commit that would free them. A
 * lane's queue is bounded by its callers, who each have one delivery at a time. */
#include "front/outgoing/courier.h"

#include <inttypes.h>
#include <openssl/hmac.h>

#include "base/crypto.h"
#include "base/text.h"
#include "front/outgoing/target.h"
#include "front/outgoing/transfers.h"
#include "net/url.h"

#define FIRST_BACKOFF_MS 100
#define LONGEST_BACKOFF_MS 30000
#define REFUSALS_PER_TURN 1000

/* When its timers are due, libcurl moves all handshakes on in one go, whatever their share. */
#define HANDSHAKES_PER_LANE 16

struct lane {
    UT_hash_handle hh;
    struct bytes key; /* the kind of parcel, and the destination's URL */
    uint64_t in_flight, concurrency, handshakes;
    struct delivery *queue;
};

struct delivery {
    struct courier *courier;
    struct parcel parcel; /* its parts follow in the same allocation */
    struct lane *lane;    /* NULL if it is refused */
    struct error refusal;
    struct transfer transfer;
    struct delivery *prev, *next;
};

struct courier {
    struct front *front;
    struct transfers *transfers; /* opened for the first call, since most nodes never make one */
    struct lane *lanes;
    struct delivery *refused;
};

static bool find_destination(struct front *front, const struct parcel *parcel,
                             struct buffer *target, struct destination *out, struct error *error)
{
    return target_normalize(parcel->url, "the URL", target, error) &&
           destination_find(node_documents(front->options.node), buffer_bytes(target),
                            parcel->kind != PARCEL_WEBHOOK, out, error);
}

bool courier_allows(struct front *front, struct bytes url, struct error *error)
{
    struct buffer target = {0};
    struct destination destination;
    bool is_allowed = find_destination(front, &(struct parcel){.kind = PARCEL_WEBHOOK, .url = url},
                                       &target, &destination, error);
    buffer_free(&target);
    return is_allowed;
}

/* As Standard Webhooks specifies. */
static void add_signed_headers(struct buffer *out, const struct parcel *parcel, struct bytes secret,
                               uint64_t seconds)
{
    char digest[SHA256_BYTES];
    struct buffer content = {0};
    buffer_printf(&content, "%.*s.%" PRIu64 ".", BYTES_ARGS(parcel->id), seconds);
    buffer_add(&content, parcel->body);
    must_have(HMAC(EVP_sha256(), secret.data, (int)secret.size, (const uint8_t *)content.data,
                   content.size, (uint8_t *)digest, NULL));
    buffer_free(&content);
    buffer_printf(out,
                  "webhook-id: %.*s\r\nwebhook-timestamp: %" PRIu64 "\r\nwebhook-signature: v1,",
                  BYTES_ARGS(parcel->id), seconds);
    base64_add(out, (struct bytes){digest, sizeof digest});
    buffer_add(out, BYTES("\r\n"));
}

static void send_off(struct delivery *delivery, const struct destination *destination,
                     const char *url)
{
    struct courier *courier = delivery->courier;
    struct buffer headers = {0};
    buffer_add(&headers, delivery->parcel.headers);
    add_signed_headers(&headers, &delivery->parcel, destination->secret,
                       front_wall_clock_ms(courier->front) / 1000);
    if (!courier->transfers)
        courier->transfers = transfers_open(courier->front);
    if (url_is_https(url))
        delivery->transfer.connecting = &delivery->lane->handshakes;
    transfer_start(courier->transfers, &delivery->transfer, destination, url,
                   buffer_bytes(&headers), delivery->parcel.body);
    delivery->lane->in_flight++;
    buffer_free(&headers);
}

static struct lane *lane_of(struct courier *courier, enum parcel_kind kind,
                            const struct destination *destination)
{
    char storage[1 + DESTINATION_URL_MAX_BYTES], *place = storage;
    *place++ = (char)kind;
    struct bytes key = {storage, 1 + bytes_place(&place, destination->url).size};
    struct lane *lane;
    TABLE_FIND(courier->lanes, key, lane);
    if (!lane) {
        lane = NEW(struct lane);
        lane->key = bytes_clone(key);
        TABLE_ADD(courier->lanes, lane);
    }
    lane->concurrency = destination->concurrency;
    return lane;
}

static bool has_room(const struct lane *lane)
{
    return lane->in_flight < lane->concurrency && lane->handshakes < HANDSHAKES_PER_LANE;
}

/* Again after a wait in a queue, so that a call goes by the destination as it is when it leaves. */
static void dispatch(struct delivery *delivery)
{
    struct courier *courier = delivery->courier;
    const struct lane *waited_in = delivery->lane;
    struct buffer target = {0};
    struct destination destination;
    bool is_allowed = find_destination(courier->front, &delivery->parcel, &target, &destination,
                                       &delivery->refusal);
    struct lane *lane = delivery->lane =
        is_allowed ? lane_of(courier, delivery->parcel.kind, &destination) : NULL;
    if (!lane)
        DL_APPEND(courier->refused, delivery);
    else if (!has_room(lane) || (lane->queue && lane != waited_in))
        DL_APPEND(lane->queue, delivery);
    else
        send_off(delivery, &destination, buffer_string(&target));
    buffer_free(&target);
}

struct delivery *courier_post(struct front *front, const struct parcel *parcel)
{
    struct delivery *delivery = allocate(sizeof *delivery + parcel->url.size + parcel->id.size +
                                         parcel->headers.size + parcel->body.size);
    *delivery = (struct delivery){.courier = front->parts[PART_COURIER], .parcel = *parcel};
    char *place = (char *)(delivery + 1);
    delivery->parcel.url = bytes_place(&place, parcel->url);
    delivery->parcel.id = bytes_place(&place, parcel->id);
    delivery->parcel.headers = bytes_place(&place, parcel->headers);
    delivery->parcel.body = bytes_place(&place, parcel->body);
    dispatch(delivery);
    return delivery;
}

void courier_cancel(struct delivery *delivery)
{
    struct courier *courier = delivery->courier;
    if (!delivery->lane) {
        DL_DELETE(courier->refused, delivery);
    } else if (delivery->transfer.handle) {
        transfer_cancel(courier->transfers, &delivery->transfer);
        delivery->lane->in_flight--;
    } else {
        DL_DELETE(delivery->lane->queue, delivery);
    }
    free(delivery);
}

uint64_t courier_backoff_ms(struct front *front, unsigned failures)
{
    uint64_t pause_ms = FIRST_BACKOFF_MS;
    for (; failures > 1 && pause_ms < LONGEST_BACKOFF_MS; failures--)
        pause_ms = MIN(2 * pause_ms, LONGEST_BACKOFF_MS);
    return pause_ms - front->options.host->random(front->options.host) % (pause_ms / 4);
}

static void finish(struct delivery *delivery, long status, const char *problem)
{
    delivery->parcel.on_done(delivery->parcel.context, &(struct delivery_outcome){status, problem});
    free(delivery);
}

/* What another server wrote, as one line of valid text. */
static void add_foreign_text(struct buffer *out, struct bytes utf8)
{
    size_t start = out->size;
    text_from_utf8(out, utf8);
    for (size_t i = start; i < out->size; i++)
        if (iscntrl((uint8_t)out->data[i]))
            out->data[i] = ' ';
}

static void finish_transfer(struct transfer *transfer)
{
    struct delivery *delivery = CONTAINER_OF(transfer, struct delivery, transfer);
    struct buffer problem = {0};
    delivery->lane->in_flight--;
    if (!transfer->status) {
        add_foreign_text(&problem, bytes_of(transfer->problem));
    } else if (transfer->status / 100 != 2) {
        struct bytes reply = bytes_trim(
            (struct bytes){transfer->reply, MIN(transfer->reply_bytes, REPLY_KEPT_BYTES)});
        buffer_printf(&problem, "HTTP %ld%s", transfer->status, reply.size ? ": " : "");
        add_foreign_text(&problem, reply);
    }
    finish(delivery, transfer->status,
           transfer->status / 100 == 2 ? NULL : buffer_string(&problem));
    buffer_free(&problem);
}

static void free_lane(struct courier *courier, struct lane *lane)
{
    TABLE_DELETE(hh, courier->lanes, lane);
    bytes_free(lane->key);
    free(lane);
}

static void move_queues(struct courier *courier)
{
    struct lane *lane, *next;
    HASH_ITER (hh, courier->lanes, lane, next) {
        while (lane->queue && has_room(lane)) {
            struct delivery *delivery = lane->queue;
            DL_DELETE(lane->queue, delivery);
            dispatch(delivery);
        }
        if (!lane->in_flight)
            free_lane(courier, lane);
    }
}

static bool turn(void *self)
{
    struct courier *courier = self;
    bool has_finished_any = false;
    if (courier->transfers)
        transfers_begin_turn(courier->transfers);
    for (struct transfer *ended;
         courier->transfers && (ended = transfers_take_ended(courier->transfers));
         has_finished_any = true)
        finish_transfer(ended);
    move_queues(courier);
    for (size_t i = 0; courier->refused && i < REFUSALS_PER_TURN; i++) {
        struct delivery *delivery = courier->refused;
        DL_DELETE(courier->refused, delivery);
        finish(delivery, 0, delivery->refusal.message);
        has_finished_any = true;
    }
    return has_finished_any;
}

static void *open_courier(struct front *front)
{
    struct courier *courier = NEW(struct courier);
    courier->front = front;
    return courier;
}

/* The parts that post have stopped already, and cancelled their deliveries. */
static void stop(void *self)
{
    struct courier *courier = self;
    while (courier->lanes) {
        ASSERT(!courier->lanes->in_flight && !courier->lanes->queue);
        free_lane(courier, courier->lanes);
    }
    if (courier->transfers)
        transfers_stop(courier->transfers);
}

static void free_courier(void *self)
{
    struct courier *courier = self;
    transfers_free(courier->transfers);
    free(courier);
}

const struct part courier_part = {
    .open = open_courier, .turn = turn, .stop = stop, .free = free_courier};
