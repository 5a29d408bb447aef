/* Requests in ZooKeeper's encoding, and in that of peers, decided and applied: each after a digit
 * for what to do with it, and a byte for its size. A refusal changes nothing, and the tree stays
 * whole through expiries, sweeps and restarts. */
#include "front/zookeeper/wire.h"
#include "fuzz/fuzz.h"
#include "zookeeper/bare_tree.h"

enum move {
    FROM_ADA,
    FROM_BOB,
    FROM_A_PEER,
    WAIT,
    RESTART,
    MOVES
};

static void take_frame(struct arena *arena, struct bare_tree *tree, char who, struct bytes frame)
{
    struct wire_request request;
    wire_read_greeting(frame, &(struct greeting){0});
    if (!wire_read_request(arena, frame, &request) || request.refusal)
        return;
    struct znode_step *steps = arena_allocate(arena, request.step_count * sizeof *steps);
    for (size_t i = 0; i < request.step_count; i++)
        steps[i] = request.steps[i].step;
    tree_find(tree->state, request.path, &(struct znode){0});
    bare_act(tree, who, ZNODES_OPEN, NULL, 0);
    enum znode_action action = request.opcode == OP_CLOSE_SESSION ? ZNODES_CLOSE : ZNODES_WRITE;
    ASSERT(bare_act(tree, who, action, steps, request.step_count) != ZK_MARSHALLING_ERROR);
}

void fuzz_one(struct arena *arena, struct bytes input)
{
    struct bare_tree tree;
    bare_open(&tree);
    while (input.size) {
        enum move move = take_number(&input, MOVES);
        if (move == WAIT)
            bare_pass_time(&tree, CONTAINER_SWEEP_MS);
        else if (move == RESTART)
            bare_restart(&tree);
        else if (move == FROM_A_PEER)
            bare_ask(&tree, 'a', take_counted(&input));
        else
            take_frame(arena, &tree, move == FROM_ADA ? 'a' : 'b', take_counted(&input));
    }
    bare_check(&tree);
    bare_close(&tree);
}
