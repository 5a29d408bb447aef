#include "sim/workload.h"

#include <stdio.h>

#include "sim/plain_text.h"
#include "state/document.h"
#include "state/sessions.h"

#define DOCUMENTS 3
#define CLIENTS 32
#define BOLD_CLIENTS 6 /* these also call on nodes that are not ready */
#define USUAL_GAP_MS 7
#define MAX_BURST_CALLS 4
#define NUMBER_BYTES 8 /* seven digits and a newline */
#define LOCK_TTL_MS 500

enum fate {
    FATE_UNKNOWN,
    FATE_ACKNOWLEDGED,
    FATE_REFUSED
};

struct typed {
    enum fate fate;
    unsigned found;
};

struct model {
    struct bytes key;
    VECTOR(uint64_t) number_by_version; /* 0 where nobody has learned it */
    uint64_t version;                   /* the highest that anybody has learned of */
};

struct client {
    struct sim_call call;
    struct workload *workload;
    struct model *model;
    uint64_t number;        /* that it writes, or that its read found last */
    uint64_t known_version; /* when the call started */
    uint64_t read_version, node_id;
    bool is_doomed;
};

struct listener {
    struct subscriber subscriber;
    struct workload *workload;
    struct model *model;
    struct topic *topic;
    uint64_t next_version; /* 0 if any will do */
};

struct workload {
    struct sim_actor actor;
    struct sim *sim;
    uint64_t gap_ms;
    struct model models[DOCUMENTS];
    struct client clients[CLIENTS];
    struct listener listeners[SIM_MAX_ID + 1][DOCUMENTS];
    VECTOR(struct typed) typed;                 /* by number */
    uint64_t last_acknowledged[SIM_MAX_ID + 1]; /* by node */
    unsigned minority;
    bool is_ending;
    struct workload_counts counts;
};

static uint64_t number_in(struct bytes text)
{
    uint64_t number;
    EXPECT(text.size >= NUMBER_BYTES &&
           bytes_to_number((struct bytes){text.data, NUMBER_BYTES - 1}, &number));
    return number;
}

static uint64_t number_of(const struct edit *edit)
{
    return number_in(edit->delta.items[edit->delta.count - 1].content);
}

/* A number of 0 tells only that the version exists. */
static void learn(struct model *model, uint64_t version, uint64_t number)
{
    while (model->number_by_version.count <= version)
        VECTOR_PUSH(model->number_by_version, 0);
    uint64_t *known = &model->number_by_version.items[version];
    EXPECT_OR(!*known || !number || *known == number,
              "writes %" PRIu64 " and %" PRIu64 " were both seen at version %" PRIu64, *known,
              number, version);
    *known = MAX(*known, number);
    model->version = MAX(model->version, version + 1);
}

static struct client *client_of(struct sim_call *call)
{
    return CONTAINER_OF(call, struct client, call);
}

static void check_success(const struct client *client, uint64_t version)
{
    EXPECT_OR(!client->is_doomed, "not linearizable: a minority answered a call");
    EXPECT_OR(version >= client->known_version,
              "not linearizable: a call saw version %" PRIu64 " after %" PRIu64 " was known",
              version, client->known_version);
}

/* All writes on a node are of one stream, and are acknowledged in the order of the log. */
static void check_order(const struct client *client)
{
    uint64_t *last = &client->workload->last_acknowledged[client->node_id];
    EXPECT_OR(client->number > *last, "write %" PRIu64 " overtook write %" PRIu64 " of its stream",
              *last, client->number);
    *last = client->number;
}

static void end_write(struct sim_call *call)
{
    struct client *client = client_of(call);
    struct workload *workload = client->workload;
    if (call->code == ERR_OUTCOME_UNKNOWN) {
        workload->counts.unknown++;
        return;
    }
    workload->typed.items[client->number].fate = call->code ? FATE_REFUSED : FATE_ACKNOWLEDGED;
    ++*(call->code ? &workload->counts.refused : &workload->counts.acknowledged);
    if (call->code)
        return;
    check_success(client, call->version);
    check_order(client);
    learn(client->model, call->version, client->number);
}

/* The writes have no source, so nothing but the way to the leader keeps them from repeating. */
static void start_write(struct client *client, struct sim_node *node)
{
    struct workload *workload = client->workload;
    struct random *random = &workload->sim->random;
    char text[32];
    client->number = workload->typed.count;
    VECTOR_PUSH(workload->typed, (struct typed){0});
    snprintf(text, sizeof text, "%07" PRIu64 "\n", client->number);
    struct component insert = {INSERT_TEXT, NUMBER_BYTES, bytes_of(text), NO_BYTES};
    uint64_t behind = random_below(random, MIN(client->known_version, 10));
    client->call.on_end = end_write;
    sim_write_start(node, &client->call,
                    (struct request){.kind = REQUEST_OP,
                                     .document_key = client->model->key,
                                     .version = random_chance(random, 5)
                                                    ? MAX_SAFE_INTEGER /* is refused */
                                                    : client->known_version - behind,
                                     .delta = {&insert, 1}});
}

static void look(struct sim_call *call, struct state *state)
{
    struct client *client = client_of(call);
    struct document *document = document_find(state, client->model->key);
    uint64_t version = client->read_version = document->version;
    EXPECT(version && rope_length(document_text(state, document)) == (version - 1) * NUMBER_BYTES);
    const struct edit *last = version > 1 ? document_edit(state, document, version - 1) : NULL;
    client->number = last ? number_of(last) : 0;
}

static void end_read(struct sim_call *call)
{
    struct client *client = client_of(call);
    if (call->code)
        return;
    client->workload->counts.reads++;
    check_success(client, client->read_version);
    learn(client->model, client->read_version - 1, client->number);
}

/* Sessions that come and expire are part of what replicas must agree on. */
static void start_lock(struct client *client, struct sim_node *node)
{
    char key[SESSION_KEY_BYTES] = {(char)random_next(&node->sim->random)};
    client->call.on_end = NULL;
    sim_write_start(node, &client->call,
                    (struct request){.kind = REQUEST_LOCK,
                                     .document_key = sim_document_key("locked"),
                                     .version = CURRENT_VERSION,
                                     .session_key = {key, sizeof key},
                                     .ttl_ms = LOCK_TTL_MS});
}

static void start_call(struct client *client, struct sim_node *node, bool only_reads)
{
    struct workload *workload = client->workload;
    struct sim *sim = workload->sim;
    /* Otherwise all clients would soon be waiting on the nodes that cannot answer. */
    if (!node->node || (client >= workload->clients + BOLD_CLIENTS && !sim_status(node).ready))
        return;
    client->model = &workload->models[random_below(&sim->random, DOCUMENTS)];
    client->known_version = client->model->version;
    client->node_id = node->id;
    client->is_doomed = workload->minority & SIM_SET(node->id);
    uint64_t choice = random_below(&sim->random, 100);
    if (choice < 60 && !only_reads) {
        start_write(client, node);
    } else if (choice < 98 || only_reads) {
        client->call.on_end = end_read;
        sim_read_start(node, &client->call);
    } else {
        start_lock(client, node);
    }
}

static void hear(struct subscriber *subscriber, struct news *news)
{
    struct listener *listener = CONTAINER_OF(subscriber, struct listener, subscriber);
    if (news->kind == NEWS_GAP) {
        listener->workload->counts.gaps++;
        listener->next_version = 0;
        return;
    }
    uint64_t version = news->edit->version;
    EXPECT_OR(!listener->next_version || version == listener->next_version,
              "a subscriber heard version %" PRIu64 " instead of %" PRIu64, version,
              listener->next_version);
    listener->next_version = version + 1;
    if (version)
        learn(listener->model, version, number_of(news->edit));
}

static struct workload *workload_of(struct sim_actor *actor)
{
    return CONTAINER_OF(actor, struct workload, actor);
}

static void listen_on(struct sim_actor *actor, struct sim_node *node)
{
    struct workload *workload = workload_of(actor);
    for (size_t i = 0; i < DOCUMENTS; i++) {
        struct listener *listener = &workload->listeners[node->id][i];
        struct model *model = &workload->models[i];
        *listener = (struct listener){
            {.hear = hear}, workload, model, topic_hold(node_topics(node->node), model->key), 0};
        topic_join(listener->topic, &listener->subscriber);
    }
}

static void stop_listening(struct sim_actor *actor, struct sim_node *node)
{
    struct listener *listeners = workload_of(actor)->listeners[node->id];
    for (size_t i = 0; i < DOCUMENTS && listeners[i].topic; i++) {
        topic_leave(listeners[i].topic, &listeners[i].subscriber);
        topic_release(listeners[i].topic);
        listeners[i].topic = NULL;
    }
}

static void rouse_a_client(struct workload *workload, struct sim_node *node, bool only_reads)
{
    struct client *client = &workload->clients[random_below(&workload->sim->random, CLIENTS)];
    if (!client->call.node)
        start_call(client, node, only_reads);
}

static void act(struct sim_actor *actor)
{
    struct workload *workload = workload_of(actor);
    if (workload->is_ending)
        return;
    rouse_a_client(workload, sim_any_machine(actor->sim), false);
    sim_actor_wake(actor, random_below(&actor->sim->random, 2 * workload->gap_ms));
}

void workload_read_on(struct workload *workload, struct sim_node *node)
{
    rouse_a_client(workload, node, true);
}

void workload_burst(struct workload *workload)
{
    for (uint64_t left = random_between(&workload->sim->random, 1, MAX_BURST_CALLS); left; left--)
        rouse_a_client(workload, sim_any_machine(workload->sim), false);
}

void workload_set_pace(struct workload *workload, uint64_t gap_ms)
{
    workload->gap_ms = gap_ms;
}

void workload_stop(struct workload *workload)
{
    workload->is_ending = true;
}

static void create_document(struct sim *sim, struct bytes key)
{
    EXPECT_DONE(sim_insist(sim, (struct request){.kind = REQUEST_PUT_TEXT,
                                                 .document_key = key,
                                                 .version = CURRENT_VERSION}));
}

struct workload *workload_start(struct sim *sim)
{
    struct workload *workload = NEW(struct workload);
    workload->sim = sim;
    VECTOR_PUSH(workload->typed, (struct typed){0}); /* numbers start at 1 */
    for (size_t i = 0; i < DOCUMENTS; i++) {
        workload->models[i].key = bytes_clone(sim_document_key((char[]){(char)('a' + i), 0}));
        workload->models[i].version = 1;
        create_document(sim, workload->models[i].key);
    }
    create_document(sim, sim_document_key("locked"));
    for (size_t i = 0; i < CLIENTS; i++)
        workload->clients[i] = (struct client){.call.look = look, .workload = workload};
    workload->gap_ms = USUAL_GAP_MS;
    workload->actor =
        (struct sim_actor){.act = act, .after_start = listen_on, .before_crash = stop_listening};
    sim_actor_join(sim, &workload->actor);
    sim_actor_wake(&workload->actor, 0);
    VECTOR_EACH (node, sim->machines)
        if (node->node)
            listen_on(&workload->actor, node);
    return workload;
}

void workload_set_minority(struct workload *workload, unsigned minority)
{
    workload->minority = minority;
    for (size_t i = 0; i < CLIENTS; i++)
        workload->clients[i].is_doomed = false;
}

struct workload_counts workload_counts(const struct workload *workload)
{
    return workload->counts;
}

static void check_document(struct workload *workload, struct model *model, struct state *state)
{
    struct document *document = document_find(state, model->key);
    EXPECT_OR(document->version >= model->version, "versions that were seen are lost");
    for (uint64_t version = MAX(document->oldest_version, 1); version < document->version;
         version++)
        learn(model, version, number_of(document_edit(state, document, version)));

    struct buffer text = {0};
    plain_text_read(&text, document_text(state, document), 0, DELTA_MAX_UNITS);
    for (size_t offset = 0; offset < text.size; offset += NUMBER_BYTES) {
        uint64_t number = number_in(bytes_from(buffer_bytes(&text), offset));
        EXPECT(number < workload->typed.count);
        workload->typed.items[number].found++;
    }
    buffer_free(&text);
}

static void check_store(struct workload *workload, struct store *store)
{
    struct state *state = state_open(store, NULL);
    for (size_t i = 0; i < DOCUMENTS; i++)
        check_document(workload, &workload->models[i], state);
    state_close(state);
    VECTOR_EACH (typed, workload->typed)
        EXPECT_OR(typed->found >= (typed->fate == FATE_ACKNOWLEDGED) &&
                      typed->found <= (typed->fate != FATE_REFUSED),
                  "write %td, whose fate was %d, is there %u times", typed - workload->typed.items,
                  typed->fate, typed->found);
}

struct workload_counts workload_finish(struct workload *workload)
{
    struct sim *sim = workload->sim;
    workload_stop(workload);
    for (size_t i = 0; i < CLIENTS; i++)
        SIM_UNTIL(sim, !workload->clients[i].call.node);

    sim_expect_equal_replicas(sim);
    check_store(workload, sim_leader(sim)->store);

    VECTOR_EACH (node, sim->machines)
        stop_listening(&workload->actor, node);
    sim_actor_leave(&workload->actor);
    for (size_t i = 0; i < DOCUMENTS; i++) {
        bytes_free(workload->models[i].key);
        VECTOR_FREE(workload->models[i].number_by_version);
    }
    struct workload_counts counts = workload->counts;
    sim->tally[TALLY_WRITES] += counts.acknowledged;
    sim->tally[TALLY_UNKNOWN_OUTCOMES] += counts.unknown;
    sim->tally[TALLY_READS] += counts.reads;
    VECTOR_FREE(workload->typed);
    free(workload);
    return counts;
}
