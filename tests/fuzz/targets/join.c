/* Guests' frames to a real node, each after its size. Every guest gets one answer, only the secret
 * of the invitation adds to the log, and that lets in one member at most. */
#include "consensus/configuration.h"
#include "front/join/messages.h"
#include "front/join/reception.h"
#include "fuzz/fuzz.h"
#include "fuzz/lone_node.h"

#define MAX_GUESTS 40

static struct {
    struct arena *arena;
    bool is_answered[MAX_GUESTS];
    size_t answered, admitted;
} guests;

void hear_answer(struct links *links, uint64_t guest, struct bytes frame)
    IN_PLACE_OF(links_answer_guest);

void hear_answer(struct links *links, uint64_t guest, struct bytes frame)
{
    struct join_answer answer;
    struct members members;
    (void)links;
    ASSERT(!guests.is_answered[guest] && join_answer_unpack(guests.arena, frame, &answer));
    guests.is_answered[guest] = true;
    guests.answered++;
    if (answer.error.code) {
        ASSERT(answer.error.code != ERR_INTERNAL && !answer.identity.size && !answer.members.size);
        return;
    }
    ASSERT(answer.identity.size && members_decode(answer.members, &members) && members.count == 2);
    guests.admitted++;
}

void fuzz_one(struct arena *arena, struct bytes input)
{
    struct sim_node *node = lone_node_open();
    struct reception reception = {.node = node->node, .host = &node->host};
    uint64_t index = sim_status(node).last_index;
    bool knows_secret = bytes_contain(input, BYTES(LONE_NODE_SECRET));
    memset(&guests, 0, sizeof guests);
    guests.arena = arena;

    size_t count = 0;
    while (input.size && count < MAX_GUESTS) {
        struct bytes frame = bytes_clone(take_counted(&input));
        reception_take(&reception, count++, frame);
        bytes_free(frame);
    }
    node->needs_turn = true;
    SIM_UNTIL(node->sim, guests.answered == count);
    ASSERT(knows_secret || (!guests.admitted && sim_status(node).last_index == index));
    ASSERT(node_state(node->node)->charter.members.count == (guests.admitted ? 2 : 1));
    lone_node_close(node);
}
