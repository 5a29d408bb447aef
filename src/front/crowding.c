#include "front/crowding.h"

#include "front/accounts.h"

/* Less than this is not counted, so that ordinary requests are never refused for others' uploads.
 */
#define SMALL_INPUT_BYTES (64 * KIB)

#define USERS_TO_FILL_MEMORY 4
#define CONNECTIONS_PER_SPARE 8
#define STALLED_MS 2000

void client_set_idle(struct client *client, bool is_idle)
{
    struct front *front = client->front;
    if (client->is_idle == is_idle)
        return;
    client->is_idle = is_idle;
    if (is_idle) {
        DL_APPEND2(front->idle, client, idle_prev, idle_next);
        front->idle_count++;
    } else {
        DL_DELETE2(front->idle, client, idle_prev, idle_next);
        front->idle_count--;
    }
}

bool crowding_make_room(struct front *front)
{
    const struct client_limits *limits = &front->options.limits;
    if (front->client_count < limits->connections && front->idle_count < limits->idle_connections)
        return true;
    struct client *oldest = front->idle;
    front->hits[oldest ? HIT_IDLE_CONNECTIONS : HIT_CONNECTIONS]++;
    if (!oldest)
        return false;
    client_set_idle(oldest, false);
    stream_close(&oldest->stream);
    return true;
}

bool crowding_check_room(struct front *front, struct error *error)
{
    uint64_t most = front->options.limits.connections;
    if (front->busy_count < most - most / CONNECTIONS_PER_SPARE)
        return true;
    front->hits[HIT_CONNECTIONS]++;
    return FAIL(error, ERR_UNREACHABLE, "this node is full (max-connections); try another");
}

/* One transfer alone may be as large as the limits on size allow. */
static bool fits(size_t others, uint64_t size, uint64_t limit)
{
    return !others || others + size <= limit;
}

bool client_check_input(struct client *client, uint64_t size, struct error *error)
{
    struct front *front = client->front;
    uint64_t total = front->options.limits.transfer_bytes;
    if (size <= MAX(SMALL_INPUT_BYTES, client->input_bytes))
        return true;
    bool is_in_share = fits(client->account->input_bytes - client->input_bytes, size,
                            account_limit(client, total / USERS_TO_FILL_MEMORY));
    if (is_in_share && fits(front->input_bytes - client->input_bytes, size, total))
        return true;
    front->hits[HIT_TRANSFER_MEMORY]++;
    return FAIL(error, ERR_QUOTA_EXCEEDED,
                "%s too many large requests at once (max-transfer-memory)",
                is_in_share ? "this node is receiving" : "you are sending");
}

static void set_input(struct client *client, size_t size)
{
    client->account->input_bytes += size - client->input_bytes;
    client->front->input_bytes += size - client->input_bytes;
    client->input_bytes = size;
}

bool client_hold_input(struct client *client, size_t size, struct error *error)
{
    if (size <= SMALL_INPUT_BYTES && !client->input_bytes)
        return true;
    bool is_allowed = client_check_input(client, size, error);
    set_input(client, is_allowed && size > SMALL_INPUT_BYTES ? size : 0);
    return is_allowed;
}

void client_release_input(struct client *client)
{
    if (client->input_bytes)
        set_input(client, 0);
}

void crowding_tick(struct front *front, uint64_t now_ms)
{
    uint64_t limit = front->options.limits.transfer_bytes;
    size_t total = 0, of_idle = 0;
    for (struct client *client = front->clients; client; client = client->next) {
        if (stream_blocked_ms(&client->stream, now_ms) < STALLED_MS || client->stream.closing)
            continue;
        size_t size = stream_backlog(&client->stream);
        size_t *own = client->account ? &client->account->stalled_bytes : &of_idle;
        if (fits(*own, size, limit / USERS_TO_FILL_MEMORY) && fits(total, size, limit)) {
            *own += size;
            total += size;
        } else {
            front->hits[HIT_TRANSFER_MEMORY]++;
            stream_close(&client->stream);
        }
    }
}
