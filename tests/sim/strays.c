/* Faults that no real link has: single frames are dropped, repeated, or overtaken by later ones of
 * their own link, even across resets and restarts.
 *
 * Raft and the read index must be safe on such a network, so their frames get this. Forwarded
 * writes, the parts of a copy and reports are entitled to an ordered stream, and are left alone. */
#include "sim/sim.h"

static int compare_due(const struct sim_frame *a, const struct sim_frame *b)
{
    return (a->due_ms > b->due_ms) - (a->due_ms < b->due_ms);
}

static void send_copy(struct sim *sim, const struct sim_frame *frame)
{
    struct sim_frame *copy = NEW(struct sim_frame);
    *copy = (struct sim_frame){.from = frame->from, .to = frame->to, .type = frame->type};
    uint64_t max_delay_ms = RANDOM_PICK(&sim->random, 10, 10, 100, 1000);
    copy->due_ms = frame->due_ms + random_below(&sim->random, max_delay_ms);
    buffer_add(&copy->packed, buffer_bytes(&frame->packed));
    DL_INSERT_INORDER(sim->nodes[frame->to].strays, copy, compare_due);
}

bool sim_strays_divert(struct sim *sim, const struct sim_frame *frame)
{
    if (!sim->stray_percent || frame->type >= FRAME_STATE_NEEDED ||
        !random_chance(&sim->random, sim->stray_percent))
        return false;
    enum tally fate = (enum tally)RANDOM_PICK(&sim->random, TALLY_FRAMES_DROPPED,
                                              TALLY_FRAMES_REPEATED, TALLY_FRAMES_REORDERED);
    sim->tally[fate]++;
    if (fate != TALLY_FRAMES_DROPPED)
        send_copy(sim, frame);
    return fate != TALLY_FRAMES_REPEATED;
}

static struct sim_frame *take_first(struct sim_node *node)
{
    struct sim_frame *frame = node->strays;
    DL_DELETE(node->strays, frame);
    return frame;
}

void sim_strays_deliver(struct sim_node *to)
{
    while (to->strays && to->strays->due_ms <= to->sim->now_ms && !to->power.is_cut) {
        struct sim_frame *frame = take_first(to);
        if (!to->sim->nodes[frame->from].wires[to->id].blocked_since_ms)
            sim_deliver(to, frame);
        sim_frame_free(frame);
    }
}

void sim_strays_free(struct sim_node *node)
{
    while (node->strays)
        sim_frame_free(take_first(node));
}
