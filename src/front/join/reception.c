/* The invitation is read before anything is written, so a stranger cannot add to the log. */
#include "front/join/reception.h"

#include <inttypes.h>

#include "base/crypto.h"
#include "front/join/messages.h"
#include "net/address.h"

#define MAX_APPLICANTS 32

struct applicant {
    struct reception *reception;
    uint64_t guest;
    struct request request;
    char secret_hash[INVITE_HASH_BYTES];
    bool is_invited, is_writing;
    struct node_read read;
    struct node_write write;
    struct applicant *prev, *next;
};

static void send_answer(struct reception *reception, uint64_t guest,
                        const struct join_answer *answer)
{
    struct buffer frame = {0};
    join_answer_pack(&frame, answer);
    links_answer_guest(reception->links, guest, buffer_bytes(&frame));
    buffer_free(&frame);
}

static void dismiss(struct applicant *applicant)
{
    DL_DELETE(applicant->reception->applicants, applicant);
    bytes_free(applicant->request.cluster.address);
    free(applicant);
}

static void refuse(struct applicant *applicant, enum error_code code, struct bytes message)
{
    struct join_answer answer = {0};
    error_set(&answer.error, code, "%.*s", BYTES_ARGS(message));
    send_answer(applicant->reception, applicant->guest, &answer);
    dismiss(applicant);
}

static void on_result(struct node_write *write, const struct result *result)
{
    struct applicant *applicant = CONTAINER_OF(write, struct applicant, write);
    if (result->code) {
        refuse(applicant, result->code, result->message);
        return;
    }
    const struct charter *charter = &node_state(applicant->reception->node)->charter;
    struct buffer identity = {0}, members = {0};
    log_line(LOG_INFO, "node %" PRIu64 " joins, at %s", result->number,
             applicant->request.cluster.address.data);
    identity_create(bytes_of(charter->authority), result->number, FIRST_CERTIFICATE_MS, &identity);
    members_encode(&charter->members, &members);
    send_answer(applicant->reception, applicant->guest,
                &(struct join_answer){.identity = buffer_bytes(&identity),
                                      .members = buffer_bytes(&members)});
    buffer_free(&identity);
    buffer_free(&members);
    dismiss(applicant);
}

static void look_for_invitation(struct node_read *read, struct state *state)
{
    struct applicant *applicant = CONTAINER_OF(read, struct applicant, read);
    struct host *host = applicant->reception->host;
    const struct cluster_request *join = &applicant->request.cluster;
    const struct invite *invite =
        charter_find_invite(&state->charter, join->secret, host->wall_clock_ms(host));
    applicant->is_invited = invite && (!invite->member_id || invite->joiner_nonce == join->nonce);
}

static void on_read(struct node_read *read, const struct error *error)
{
    struct applicant *applicant = CONTAINER_OF(read, struct applicant, read);
    if (error) {
        refuse(applicant, error->code, bytes_of(error->message));
    } else if (!applicant->is_invited) {
        refuse(applicant, ERR_UNAUTHORIZED, BYTES(INVITE_REFUSAL));
    } else {
        applicant->is_writing = true;
        node_write_start(applicant->reception->node, &applicant->write, &applicant->request);
    }
}

static bool is_peer_address(struct bytes address)
{
    struct address parts;
    return address.size < ADDRESS_MAX_BYTES && strlen(address.data) == address.size &&
           address_split(address.data, &parts);
}

void reception_take(struct reception *reception, uint64_t guest, struct bytes frame)
{
    struct arena arena;
    struct join_request asked;
    arena_init(&arena);
    bool is_whole = join_request_unpack(&arena, frame, &asked);
    arena_free(&arena);

    struct applicant *applicant = NEW(struct applicant), *other;
    *applicant = (struct applicant){
        .reception = reception,
        .guest = guest,
        .request = {.kind = REQUEST_JOIN,
                    .cluster = {.secret = {applicant->secret_hash, INVITE_HASH_BYTES},
                                .address = bytes_clone(asked.address),
                                .nonce = asked.nonce,
                                .cluster_version = asked.cluster_version}},
        .read = {.look = look_for_invitation, .on_done = on_read},
        .write = {.on_result = on_result, .stream = LASTING_STREAM}};
    sha256(asked.secret, applicant->secret_hash);
    size_t count;
    DL_COUNT(reception->applicants, other, count);
    DL_APPEND(reception->applicants, applicant);

    if (!is_whole || !is_peer_address(applicant->request.cluster.address))
        refuse(applicant, ERR_MESSAGE_BADLY_FORMED, BYTES("the request to join is malformed"));
    else if (count >= MAX_APPLICANTS)
        refuse(applicant, ERR_UNREACHABLE, BYTES("too many nodes are asking to join"));
    else
        node_read_start(reception->node, &applicant->read);
}

void reception_stop(struct reception *reception)
{
    struct applicant *applicant, *next;
    DL_FOREACH_SAFE (reception->applicants, applicant, next) {
        if (applicant->is_writing)
            node_write_cancel(reception->node, &applicant->write);
        else
            node_read_cancel(reception->node, &applicant->read);
        dismiss(applicant);
    }
}
