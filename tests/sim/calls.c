#include "sim/calls.h"

#include <stdio.h>

/* Enough for several tries on nodes that cannot answer. */
#define INSISTENCE_MS 30000

static void begin(struct sim_node *node, struct sim_call *call, bool is_read)
{
    ASSERT(node->node);
    *call = (struct sim_call){.on_end = call->on_end,
                              .look = call->look,
                              .stream = call->stream,
                              .node = node,
                              .is_read = is_read};
    DL_APPEND(node->calls, call);
    node->needs_turn = true;
}

static void end(struct sim_call *call, const struct result *result)
{
    DL_DELETE(call->node->calls, call);
    call->node->sim->tally[TALLY_DISK_FULL_REFUSALS] += result->code == ERR_DISK_FULL;
    call->node = NULL;
    call->code = result->code;
    call->version = result->version;
    call->number = result->number;
    call->fence = result->fence;
    call->session_id = result->session_id;
    call->body = result->body;
    call->created = result->created;
    if (result->code)
        snprintf(call->message, sizeof call->message, "%.*s", BYTES_ARGS(result->message));
    if (call->on_end)
        call->on_end(call);
}

static void on_result(struct node_write *write, const struct result *result)
{
    end(CONTAINER_OF(write, struct sim_call, write), result);
}

void sim_write_start(struct sim_node *node, struct sim_call *call, struct request request)
{
    begin(node, call, false);
    call->write = (struct node_write){.on_result = on_result, .stream = call->stream};
    if (!request.author.user.size)
        request.author.user = BYTES("tester");
    node_write_start(node->node, &call->write, &request);
}

static void look(struct node_read *read, struct state *state)
{
    struct sim_call *call = CONTAINER_OF(read, struct sim_call, read);
    if (call->look)
        call->look(call, state);
}

static void on_read(struct node_read *read, const struct error *error)
{
    struct result result = error ? result_of_error(error) : (struct result){0};
    end(CONTAINER_OF(read, struct sim_call, read), &result);
}

void sim_read_start(struct sim_node *node, struct sim_call *call)
{
    begin(node, call, true);
    call->read = (struct node_read){.look = look, .on_done = on_read};
    node_read_start(node->node, &call->read);
}

void sim_call_abandon(struct sim_call *call)
{
    if (call->is_read)
        node_read_cancel(call->node->node, &call->read);
    else
        node_write_cancel(call->node->node, &call->write);
    end(call, &(struct result){.code = ERR_OUTCOME_UNKNOWN, .message = BYTES("abandoned")});
}

bool sim_call_is_unanswered(const struct sim_call *call)
{
    return call->code == ERR_NO_QUORUM || call->code == ERR_OUTCOME_UNKNOWN;
}

struct sim_call sim_write(struct sim_node *node, struct request request)
{
    struct sim_call call = {0};
    sim_write_start(node, &call, request);
    SIM_UNTIL(node->sim, !call.node);
    return call;
}

struct sim_call sim_read(struct sim_node *node)
{
    struct sim_call call = {0};
    sim_read_start(node, &call);
    SIM_UNTIL(node->sim, !call.node);
    return call;
}

struct bytes sim_document_key(const char *id)
{
    static char key[64];
    return (struct bytes){key, (size_t)snprintf(key, sizeof key, "tests%c%s", 0, id)};
}

void sim_put_start(struct sim_node *node, struct sim_call *call, const char *id, size_t size)
{
    /* With letters of its own, or the leader would search at length for what the old text shares.
     */
    unsigned first_letter = 'a' + 2 * (node->sim->puts++ % 13);
    char *text = allocate(size);
    for (size_t i = 0; i < size; i++)
        text[i] = (char)(first_letter + random_below(&node->sim->random, 2));

    sim_write_start(node, call,
                    (struct request){.kind = REQUEST_PUT_TEXT,
                                     .document_key = sim_document_key(id),
                                     .version = CURRENT_VERSION,
                                     .text = {text, size}});
    free(text);
}

struct sim_call sim_put(struct sim_node *node, const char *id, size_t size)
{
    struct sim_call call = {0};
    sim_put_start(node, &call, id, size);
    SIM_UNTIL(node->sim, !call.node);
    return call;
}

struct sim_call sim_insist(struct sim *sim, struct request request)
{
    for (uint64_t deadline_ms = sim->now_ms + INSISTENCE_MS;; sim_step(sim)) {
        EXPECT_OR(sim->now_ms < deadline_ms, "no node answers a request of kind %d", request.kind);
        struct sim_node *node = sim_any_machine(sim);
        if (!node->node || !sim_status(node).ready)
            continue;
        struct sim_call call = sim_write(node, request);
        if (!sim_call_is_unanswered(&call))
            return call;
    }
}

void sim_expect_code(struct sim_call call, enum error_code expected, const char *file, int line)
{
    EXPECT_OR(!call.node, "%s:%d: the call has not ended", file, line);
    EXPECT_OR(call.code == expected, "%s:%d: expected %s, but got %s", file, line,
              expected ? error_name(expected) : "success", call.code ? call.message : "success");
}
