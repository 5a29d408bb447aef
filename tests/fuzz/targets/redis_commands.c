/* Two clients' commands and scripts to a real node, one to a line after a digit for what to do with
 * it. All that comes back is well formed, and no subscriber outlasts a gap. In the end the records
 * add up: each key has its elements and its alarm, and there are no others. */
#include "front/redis/peer.h"
#include "fuzz/client_port.h"
#include "fuzz/fuzz.h"
#include "sim/calls.h"
#include "state/redis/keyspace.h"

#define PAUSE_MS 100
#define MAX_PAUSES 5
#define MAX_RECORDS 100000
#define USERS 2

enum step {
    FROM_ADA,
    FROM_BOB,
    FROM_ADA_WITHOUT_WAITING,
    FROM_BOB_WITHOUT_WAITING,
    AS_SCRIPT,
    PAUSE,
    GAP,
    AS_MEMBERS_REQUEST,
    STEPS
};

/* Far ends reach the port that began to listen last. */
static struct redis_port *open_port(struct client_port *port)
{
    client_port_open(port);
    port->front->options.redis_address = "";
    port->front->parts[PART_REDIS] = redis_part.open(port->front);
    for (size_t i = 0; i < USERS; i++) {
        struct far_end *end = &port->ends[i];
        far_end_close(end);
        far_end_connect(end);
        buffer_printf(&end->unsent, "HELLO %zu AUTH default ", 2 + i);
        client_port_add_token(port, i ? "bob" : "ada", true, &end->unsent);
        buffer_add_char(&end->unsent, '\n');
    }
    client_port_settle(port);
    return port->front->parts[PART_REDIS];
}

static void send_script(struct far_end *end, struct bytes source)
{
    struct reply command = {.out = &end->unsent};
    reply_array(command, 3);
    reply_bulk(command, BYTES("EVAL"));
    reply_bulk(command, source);
    reply_bulk(command, BYTES("0"));
}

static void announce_gap(struct client_port *port, struct redis_port *redis)
{
    topic_publish(redis->topic, &(struct news){.kind = NEWS_GAP});
    for (size_t i = 0; i < USERS; i++) {
        if (!port->ends[i].stream)
            continue;
        struct client *client = CONTAINER_OF(port->ends[i].stream, struct client, stream);
        ASSERT(client_is_ending(client) ||
               !subscriptions_count(CONTAINER_OF(client->protocol, struct peer, protocol)));
    }
}

static void play(struct client_port *port, struct redis_port *redis, struct bytes input)
{
    for (size_t pauses = 0; input.size;) {
        struct bytes line = bytes_split(&input, '\n');
        enum step step = (enum step)take_number(&line, STEPS);
        struct far_end *end = &port->ends[step % USERS];
        if (step < AS_SCRIPT) {
            buffer_add(&end->unsent, line);
            buffer_add(&end->unsent, BYTES("\r\n"));
        } else if (step == AS_SCRIPT) {
            send_script(end, line);
        } else if (step == AS_MEMBERS_REQUEST) {
            sim_write(port->node,
                      (struct request){.kind = REQUEST_REDIS, .granted = RIGHT_EDIT, .text = line});
        } else if (step == GAP) {
            announce_gap(port, redis);
        } else if (pauses++ < MAX_PAUSES) {
            client_port_run(port, PAUSE_MS);
        }
        if (step <= FROM_BOB)
            client_port_settle(port);
    }
    client_port_settle(port);
}

static void check_replies(struct bytes replies)
{
    int64_t owed = 0;
    ASSERT(bytes_contain(replies, BYTES("standalone")));
    while (replies.size) {
        struct bytes line = bytes_split(&replies, '\n');
        ASSERT(line.size >= 2 && memchr(line.data, '\r', line.size) == line.data + line.size - 1);
        char type = line.data[0];
        int64_t number = 0;
        ASSERT(type && (strchr("+-_,", type) ||
                        (strchr(":$=*%>", type) &&
                         word_to_integer((struct bytes){line.data + 1, line.size - 2}, &number))));
        owed -= owed > 0;
        if (strchr("*%>", type) && number > 0)
            owed += type == '%' ? 2 * number : number;
        if (strchr("$=", type) && number >= 0) {
            take_bytes(&replies, (size_t)number);
            ASSERT(bytes_equal(take_bytes(&replies, 2), BYTES("\r\n")));
        }
    }
    ASSERT(!owed);
}

static size_t count_records(struct run *run, struct bytes prefix)
{
    struct walk walk;
    size_t count = 0;
    for (walk_begin(&walk, &run->overlay, prefix, prefix.size); walk_next(&walk);)
        count++;
    return count;
}

static void check_records(struct arena *arena, struct state *state)
{
    struct run run = {
        .overlay = {.ledger = state->ledger, .arena = arena, .max_steps = MAX_RECORDS}};
    struct record_key storage;
    struct walk keys, elements;
    size_t key_count = 0, element_count = 0, alarm_count = 0;
    walk_begin(&keys, &run.overlay, redis_record_key(&storage, REDIS_KEY, NO_BYTES),
               REDIS_PREFIX_BYTES);
    for (; walk_next(&keys); key_count++) {
        struct key key = key_of_record(keys.key, &keys.cell);
        size_t found = 0;
        for (elements_walk(&elements, &run, &key, NO_BYTES, 0); walk_next(&elements);)
            found++;
        ASSERT(run.overlay.excess || (found == key.records && !found == (key.type == KEY_STRING)));
        element_count += found;
        alarm_count += key.deadline_ms != 0;
    }
    const char alarms[] = {RECORD_ALARM, ALARM_REDIS_KEY};
    bool adds_up =
        key_count == total_get(&run, TOTAL_KEYS) &&
        element_count == count_records(&run, redis_record_key(&storage, REDIS_ELEMENT, NO_BYTES)) &&
        alarm_count == count_records(&run, (struct bytes){alarms, sizeof alarms});
    ASSERT(adds_up || run.overlay.excess);
}

void fuzz_one(struct arena *arena, struct bytes input)
{
    struct client_port port;
    play(&port, open_port(&port), input);
    for (size_t i = 0; i < USERS; i++)
        if (port.ends[i].received.size < MIB) /* more can have been cut off */
            check_replies(buffer_bytes(&port.ends[i].received));
    check_records(arena, node_documents(port.node->node));
    client_port_close(&port);
}
