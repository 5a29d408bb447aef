/* A connection to the client port of a real node. In the input, @A stands for an admin's token and
 * @U for a user's. The answers are whole HTTP responses, but for an open stream of events. Each
 * refusal says what it is, refusals change nothing, and nobody gets past the rights of their token.
 */
#include <llhttp.h>

#include "front/client.h"
#include "fuzz/client_port.h"
#include "fuzz/fuzz.h"
#include "fuzz/values.h"
#include "state/past.h"

#define WAITED_MS 200

struct answers {
    struct arena *arena;
    struct buffer body;
    bool any_success, is_streaming;
};

static int on_header_value(llhttp_t *parser, const char *text, size_t size)
{
    ((struct answers *)parser->data)->is_streaming |=
        bytes_start_with((struct bytes){text, size}, BYTES("text/event-stream"));
    return HPE_OK;
}

static int on_body(llhttp_t *parser, const char *piece, size_t size)
{
    buffer_add(&((struct answers *)parser->data)->body, (struct bytes){piece, size});
    return HPE_OK;
}

static int on_answer(llhttp_t *parser)
{
    struct answers *answers = parser->data;
    struct bytes body = buffer_move(&answers->body, answers->arena);
    answers->is_streaming = false;
    answers->any_success |= parser->status_code / 100 == 2;
    if (parser->status_code >= 400) {
        value problem = value_of_json(answers->arena, body);
        enum error_code code = error_from_name(value_bytes(value_get(&problem, "code")));
        ASSERT(code != ERR_INTERNAL && error_http_status(code) == parser->status_code);
        ASSERT(member_is(&problem, "outcome", "refused"));
    }
    return HPE_OK;
}

/* Returns true if any of them was a success. */
static bool check_answers(struct arena *arena, struct bytes received)
{
    static const llhttp_settings_t callbacks = {
        .on_header_value = on_header_value, .on_body = on_body, .on_message_complete = on_answer};
    struct answers answers = {.arena = arena};
    llhttp_t parser;
    llhttp_init(&parser, HTTP_RESPONSE, &callbacks);
    parser.data = &answers;
    llhttp_errno_t status = llhttp_execute(&parser, received.data, received.size);
    if (status == HPE_OK && answers.is_streaming) {
        ASSERT(parser.status_code == 200);
        ASSERT(bytes_equal(bytes_from(buffer_bytes(&answers.body), answers.body.size - 2),
                           BYTES("\n\n")));
        buffer_free(&answers.body);
        return true;
    }
    ASSERT(status == HPE_PAUSED_UPGRADE || (status == HPE_OK && llhttp_finish(&parser) == HPE_OK));
    return answers.any_success || status == HPE_PAUSED_UPGRADE;
}

static void send_with_tokens(struct client_port *port, struct bytes input, struct buffer *out)
{
    while (input.size) {
        bool is_admin = bytes_start_with(input, BYTES("@A"));
        if (is_admin || bytes_start_with(input, BYTES("@U"))) {
            client_port_add_token(port, "ada", is_admin, out);
            take_bytes(&input, 2);
        } else {
            buffer_add(out, take_bytes(&input, 1));
        }
    }
}

/* True if a request still waits, as it may for a lock, an event or a transaction's end. */
static bool run_until_answered(struct client_port *port, struct bytes input)
{
    if (bytes_contain(input, BYTES("wait"))) {
        client_port_run(port, WAITED_MS);
        if (port->front->waiting || port->ends[0].unsent.size)
            return true;
    }
    client_port_settle(port);
    return false;
}

void fuzz_one(struct arena *arena, struct bytes input)
{
    /* With a destination, the node would call whatever address the input names. */
    if (bytes_contain(input, BYTES("/v1/destinations")))
        return;
    struct client_port port;
    client_port_open(&port);
    uint64_t index = sim_status(port.node).last_index;
    send_with_tokens(&port, input, &port.ends[0].unsent);
    bool is_waiting = run_until_answered(&port, input);

    /* An answer to HEAD has a length but no body, which only the one who asked can know. */
    bool may_have_changed = bytes_contain(input, BYTES("HEAD")) ||
                            check_answers(arena, buffer_bytes(&port.ends[0].received)) ||
                            is_waiting;
    bool is_admin = bytes_contain(input, BYTES("@A"));
    if (!is_admin && !bytes_contain(input, BYTES("@U")))
        ASSERT(sim_status(port.node).last_index == index);
    if (!may_have_changed)
        ASSERT(lone_node_document(port.node, "notes")->version == 1);
    if (!may_have_changed || !is_admin) {
        struct document *viewed = lone_node_document(port.node, "wiki");
        ASSERT(viewed->version == 1 && !viewed->is_strict &&
               !past_names(node_documents(port.node->node), viewed)->list.count);
        ASSERT(!node_state(port.node->node)->charter_index);
    }
    client_port_close(&port);
}
