/* Simulated links. Like the real ones, they are dialed by the node with the higher id, if it takes
 * the other for a member, and are reset after a long silence.
 *
 * All faults here are ones that a TLS stream can have. Frames are delayed, so that those of
 * different links overtake each other. A reset loses any tail of what is under way, in each
 * direction, and the nodes' resends then repeat frames. For worse, see strays.c. */
#include "sim/sim.h"

#include "base/seal.h"

#define MAX_REDIAL_MS 50
#define SILENCE_MS 3000
#define ARRAY_16 0xdc
#define ARRAY_32 0xdd

static struct sim_node *node_of(struct network *network)
{
    return CONTAINER_OF(network, struct sim_node, network);
}

static struct sim_wire *wire_of(struct sim *sim, uint64_t from, uint64_t to)
{
    ASSERT(from <= SIM_MAX_ID && to <= SIM_MAX_ID);
    return &sim->nodes[from].wires[to];
}

static size_t backlog(struct network *network, uint64_t peer)
{
    const struct sim_wire *wire = wire_of(node_of(network)->sim, node_of(network)->id, peer);
    return wire->is_up ? wire->queued_bytes : SIZE_MAX;
}

static struct buffer *begin_frame(struct network *network, uint64_t peer)
{
    struct sim_node *node = node_of(network);
    ASSERT(!node->unfinished_frame);
    if (backlog(network, peer) == SIZE_MAX)
        return NULL;
    node->unfinished_frame = NEW(struct sim_frame);
    return &node->unfinished_frame->packed;
}

/* Only filters need these. */
static void read_numbers(struct sim_frame *frame)
{
    struct arena arena;
    arena_init(&arena);
    struct fields fields = fields_unpack(&arena, buffer_bytes(&frame->packed));
    fields_uint(&fields);
    for (size_t i = 0; i < COUNT_OF(frame->numbers); i++)
        frame->numbers[i] = fields_uint(&fields);
    arena_free(&arena);
}

/* The type is the byte after the head of a msgpack array. */
static enum frame_type frame_type_of(const struct buffer *packed)
{
    uint8_t head = (uint8_t)packed->data[0];
    uint8_t type = (uint8_t)packed->data[head == ARRAY_16 ? 3 : head == ARRAY_32 ? 5 : 1];
    ASSERT(type < FRAME_TYPES);
    return type;
}

void sim_frame_free(struct sim_frame *frame)
{
    buffer_free(&frame->packed);
    free(frame);
}

static void end_frame(struct network *network, uint64_t peer)
{
    struct sim_node *node = node_of(network);
    struct sim *sim = node->sim;
    struct sim_frame *frame = node->unfinished_frame;
    node->unfinished_frame = NULL;
    frame->from = node->id;
    frame->to = peer;
    frame->due_ms = sim->now_ms + 1 + random_below(&sim->random, sim->max_delay_ms);
    frame->type = frame_type_of(&frame->packed);
    if (node->power.is_cut || sim_strays_divert(sim, frame)) {
        sim_frame_free(frame);
        return;
    }
    DL_APPEND(node->wires[peer].frames, frame);
    node->wires[peer].queued_bytes += frame->packed.size;
}

static void set_members(struct network *network, const struct members *members)
{
    node_of(network)->dialed = *members;
}

void sim_network_init(struct sim_node *node)
{
    node->network = (struct network){
        .begin = begin_frame, .end = end_frame, .backlog = backlog, .set_members = set_members};
}

static void discard(struct sim_wire *wire, struct sim_frame *frame)
{
    DL_DELETE(wire->frames, frame);
    wire->queued_bytes -= frame->packed.size;
    sim_frame_free(frame);
}

static void discard_all(struct sim_wire *wire)
{
    while (wire->frames)
        discard(wire, wire->frames);
}

void sim_network_free(struct sim_node *node)
{
    for (size_t i = 0; i < COUNT_OF(node->wires); i++)
        discard_all(&node->wires[i]);
    sim_strays_free(node);
}

static bool is_listening(const struct sim_node *node)
{
    return node->is_puppet || (node->node && node->sim->now_ms >= node->paused_until_ms);
}

static void cut(struct sim *sim, uint64_t from, uint64_t to)
{
    struct sim_wire *wire = wire_of(sim, from, to);
    wire->is_up = false;
    bool loses_all = !sim->nodes[to].node || wire->blocked_since_ms;
    while (wire->frames && (loses_all || random_chance(&sim->random, 70))) {
        discard(wire, wire->frames->prev);
        sim->tally[TALLY_FRAMES_LOST_IN_RESETS]++;
    }
}

void sim_reset_link(struct sim *sim, uint64_t a, uint64_t b)
{
    cut(sim, a, b);
    cut(sim, b, a);
}

void sim_block(struct sim *sim, uint64_t from, uint64_t to)
{
    struct sim_wire *wire = wire_of(sim, from, to);
    if (!wire->blocked_since_ms)
        wire->blocked_since_ms = sim->now_ms;
}

void sim_partition(struct sim *sim, unsigned side)
{
    sim->tally[TALLY_PARTITIONS]++;
    log_line(LOG_INFO, "cutting off the set %#x", side);
    for (uint64_t from = 1; from <= SIM_MAX_ID; from++)
        for (uint64_t to = 1; to <= SIM_MAX_ID; to++)
            if (!(side & SIM_SET(from)) != !(side & SIM_SET(to)))
                sim_block(sim, from, to);
}

void sim_heal(struct sim *sim)
{
    log_line(LOG_INFO, "healing the network");
    for (uint64_t from = 1; from <= SIM_MAX_ID; from++)
        for (uint64_t to = 1; to <= SIM_MAX_ID; to++)
            wire_of(sim, from, to)->blocked_since_ms = 0;
}

static void announce_link(struct sim_node *node, uint64_t peer)
{
    if (!node->node)
        return;
    sim_speak_as(node->sim, node->id);
    node_link_up(node->node, peer);
    node->needs_turn = true;
}

/* Returns when the link will be dialed. */
static uint64_t tend_link(struct sim_node *dialer, struct sim_node *other)
{
    struct sim *sim = dialer->sim;
    struct sim_wire *out = &dialer->wires[other->id], *back = &other->wires[dialer->id];
    uint64_t blocked_since_ms = MAX(out->blocked_since_ms, back->blocked_since_ms);
    if (out->is_up && blocked_since_ms && sim->now_ms - blocked_since_ms > SILENCE_MS)
        sim_reset_link(sim, dialer->id, other->id);
    if (out->is_up || blocked_since_ms || !is_listening(dialer) || !is_listening(other) ||
        !(dialer->is_puppet || members_find(&dialer->dialed, other->id))) {
        out->dial_ms = 0;
        return SIM_NEVER;
    }
    if (!out->dial_ms)
        out->dial_ms = sim->now_ms + random_below(&sim->random, MAX_REDIAL_MS);
    if (sim->now_ms < out->dial_ms)
        return out->dial_ms;
    out->dial_ms = 0;
    discard_all(out);
    discard_all(back);
    out->is_up = back->is_up = true;
    announce_link(dialer, other->id);
    announce_link(other, dialer->id);
    return SIM_NEVER;
}

uint64_t sim_network_tend_links(struct sim *sim)
{
    uint64_t next_ms = SIM_NEVER;
    VECTOR_EACH (dialer, sim->machines) {
        for (uint64_t id = 1; id < dialer->id; id++) {
            uint64_t dial_ms = tend_link(dialer, &sim->nodes[id]);
            next_ms = MIN(next_ms, dial_ms);
        }
    }
    return next_ms;
}

uint64_t sim_network_next_frame_ms(const struct sim_node *to)
{
    uint64_t due_ms = to->strays ? to->strays->due_ms : SIM_NEVER;
    VECTOR_EACH (from, to->sim->machines) {
        const struct sim_wire *wire = &from->wires[to->id];
        if (wire->frames && !wire->blocked_since_ms)
            due_ms = MIN(due_ms, wire->frames->due_ms);
    }
    return due_ms;
}

bool sim_receive(struct sim_node *node, uint64_t from, struct bytes frame)
{
    sim_speak_as(node->sim, node->id);
    bool taken = node_receive(node->node, from, frame);
    node->needs_turn = true;
    sim_check_invariants(node);
    return taken;
}

void sim_deliver(struct sim_node *to, const struct sim_frame *frame)
{
    struct sim *sim = to->sim;
    sim->trace = checksum(buffer_bytes(&frame->packed), sim->trace + sim->now_ms + to->id);
    sim->delivered[frame->type]++;
    EXPECT_OR(!to->node || sim_receive(to, frame->from, buffer_bytes(&frame->packed)),
              "refused a frame of type %d from node %" PRIu64, frame->type, frame->from);
}

void sim_network_deliver(struct sim_node *to)
{
    struct sim *sim = to->sim;
    VECTOR_EACH (from, sim->machines) {
        struct sim_wire *wire = &from->wires[to->id];
        while (!wire->blocked_since_ms && wire->frames && wire->frames->due_ms <= sim->now_ms &&
               !to->power.is_cut) {
            if (sim->filter)
                read_numbers(wire->frames);
            enum sim_verdict verdict = sim->filter ? sim->filter(sim, wire->frames) : SIM_DELIVER;
            if (verdict == SIM_HOLD)
                break;
            if (verdict == SIM_DELIVER)
                sim_deliver(to, wire->frames);
            discard(wire, wire->frames);
        }
    }
    sim_strays_deliver(to);
}
