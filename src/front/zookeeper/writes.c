/* The requests that go to the leader, and their replies. */
#include "front/accounts.h"
#include "front/zookeeper/connection.h"

/* A few times what a step of a multi takes. */
#define STEP_COST_NS 10000

static void forget(struct zk_connection *connection, struct zk_write *write)
{
    DL_DELETE(connection->writes, write);
    connection->write_count -= !write->is_silent;
}

void zk_writes_cancel(struct zk_connection *connection)
{
    for (struct zk_write *write; (write = connection->writes); free(write)) {
        node_write_cancel(connection->node, &write->write);
        forget(connection, write);
    }
}

/* What a result's body says. */
struct outcome {
    enum zk_code code;
    size_t failed_step;
    struct fields znodes;
};

static struct outcome outcome_of(struct zk_port *port, const struct result *result)
{
    struct outcome outcome = {0};
    if (!result->body.size)
        return outcome;
    arena_clear(&port->scratch);
    outcome.znodes = fields_unpack(&port->scratch, result->body);
    outcome.code = (enum zk_code)fields_int(&outcome.znodes);
    outcome.failed_step = fields_uint(&outcome.znodes);
    return outcome;
}

static void add_success(struct buffer *out, enum opcode opcode, struct fields *znodes)
{
    if (opcode == OP_DELETE || opcode == OP_CHECK)
        return;
    struct bytes path = fields_bytes(znodes);
    struct fields packed = fields_array(znodes);
    struct znode znode = znode_read(&packed);
    if (path.size)
        jute_add_bytes(out, path);
    if (opcode != OP_CREATE)
        wire_add_stat(out, &znode);
}

static void add_multi(struct buffer *out, const struct zk_write *write, struct outcome *outcome)
{
    for (size_t i = 0; i < write->step_count; i++) {
        enum opcode opcode = write->opcodes[i];
        if (!outcome->code) {
            wire_add_step_header(out, opcode == OP_CREATE_CONTAINER ? OP_CREATE_AND_STAT : opcode,
                                 ZK_OK);
            add_success(out, opcode, &outcome->znodes);
            continue;
        }
        enum zk_code code = i < outcome->failed_step    ? ZK_OK
                            : i == outcome->failed_step ? outcome->code
                                                        : ZK_RUNTIME_INCONSISTENCY;
        wire_add_step_header(out, OP_ERROR, code);
        jute_add_int(out, code);
    }
    wire_add_last_header(out);
}

static void answer_steps(const struct zk_write *write, struct outcome *outcome)
{
    struct buffer body = {0};
    if (write->is_multi)
        add_multi(&body, write, outcome);
    else if (!outcome->code)
        add_success(&body, write->opcodes[0], &outcome->znodes);
    zk_reply(write->connection, write->xid, write->is_multi ? ZK_OK : outcome->code,
             buffer_bytes(&body));
    buffer_free(&body);
}

static void on_result(struct node_write *node_write, const struct result *result)
{
    struct zk_write *write = CONTAINER_OF(node_write, struct zk_write, write);
    struct zk_connection *connection = write->connection;
    struct outcome outcome = outcome_of(connection->port, result);
    forget(connection, write);
    if (connection->right)
        connection->zxid = MAX(connection->zxid, result->version);
    if (outcome.code == ZK_SESSION_MOVED && !write->is_silent)
        zk_end_with(connection, write->xid, ZK_SESSION_MOVED, "its session has moved");
    else if (outcome.code == ZK_SESSION_MOVED)
        zk_end(connection, "its session has moved");
    else if (result->code && (result->code != ERR_SESSION_EXPIRED || !write->on_done))
        zk_end(connection, error_name(result->code));
    else if (write->on_done)
        write->on_done(write, result);
    else
        answer_steps(write, &outcome);
    free(write);
}

static void start(struct zk_connection *connection, struct zk_write *write,
                  const struct wire_step *steps)
{
    struct buffer text = {0};
    znode_request_begin(&text, write->action, connection->number, write->step_count);
    for (size_t i = 0; steps && i < write->step_count; i++) {
        write->opcodes[i] = steps[i].opcode;
        znode_step_pack(&text, &steps[i].step);
    }
    struct request request = {.kind = REQUEST_ZNODES,
                              .granted = connection->right,
                              .session_key = {connection->session.key, SESSION_KEY_BYTES},
                              .ttl_ms = zk_session_ttl_ms(connection),
                              .text = buffer_bytes(&text)};
    access_stamp(connection->port->front, &connection->identity,
                 node_applied_index(connection->node), &request);
    write->write = (struct node_write){.on_result = on_result, .stream = connection->stream};
    write->connection = connection;
    write->started_ms = zk_now_ms(connection);
    DL_APPEND(connection->writes, write);
    connection->write_count += !write->is_silent;
    node_write_start(connection->node, &write->write, &request);
    buffer_free(&text);
}

void zk_write_start(struct zk_connection *connection, const struct zk_write *model)
{
    struct zk_write *write = NEW(struct zk_write);
    *write = *model;
    start(connection, write, NULL);
}

void zk_write_steps(struct zk_connection *connection, const struct wire_request *request)
{
    struct zk_write *write = allocate(sizeof *write + request->step_count * sizeof(enum opcode));
    *write = (struct zk_write){.action = ZNODES_WRITE,
                               .xid = request->xid,
                               .is_multi = request->opcode == OP_MULTI,
                               .step_count = request->step_count};
    start(connection, write, request->steps);
    if (request->step_count > 1)
        account_note_message(connection->client, request->step_count * STEP_COST_NS);
}
