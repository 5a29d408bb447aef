#include "sim/puppet.h"

#define FOUNDING_VOTERS 3

struct sim_node *puppets_surround(struct sim *sim)
{
    struct sim_node *node = &sim->nodes[1];
    VECTOR_EACH (other, sim->machines)
        other->is_puppet = other != node;
    sim_start(node);
    VECTOR_EACH (other, sim->machines)
        SIM_UNTIL(sim, other == node || node->wires[other->id].is_up);
    return node;
}

static bool hand_in(struct sim *sim, uint64_t from, struct buffer *frame)
{
    bool taken = sim_receive(&sim->nodes[1], from, buffer_bytes(frame));
    buffer_free(frame);
    return taken;
}

static void write_entry(struct buffer *frame, struct puppet_entry entry)
{
    struct buffer payload = {0};
    struct members members = {0};
    for (uint64_t id = 1; id <= entry.members; id++)
        members_add(&members, id, bytes_of(sim_address(id).text), id <= FOUNDING_VOTERS);
    if (entry.members)
        members_encode(&members, &payload);
    buffer_add(&payload, entry.garbage);
    entry_write(frame, (struct entry){entry.term, payload.size ? ENTRY_MEMBERS : ENTRY_BARRIER,
                                      buffer_bytes(&payload)});
    buffer_free(&payload);
}

bool puppet_append(struct sim *sim, struct puppet_append append)
{
    size_t count = 0;
    while (count < COUNT_OF(append.entries) && append.entries[count].term)
        count++;
    const uint64_t head[] = {FRAME_APPEND, append.term, append.previous_index, append.previous_term,
                             append.commit_index};
    struct buffer frame = {0};
    pack_array(&frame, COUNT_OF(head) + count * ENTRY_FIELDS);
    for (size_t i = 0; i < COUNT_OF(head); i++)
        pack_uint(&frame, head[i]);
    for (size_t i = 0; i < count; i++)
        write_entry(&frame, append.entries[i]);
    return hand_in(sim, append.from, &frame);
}

bool puppet_send_numbers(struct sim *sim, uint64_t from, enum frame_type type,
                         const uint64_t *numbers, size_t count)
{
    struct buffer frame = {0};
    pack_array(&frame, 1 + count);
    pack_uint(&frame, type);
    for (size_t i = 0; i < count; i++)
        pack_uint(&frame, numbers[i]);
    return hand_in(sim, from, &frame);
}

static enum sim_verdict catch_frame(struct sim *sim, const struct sim_frame *frame)
{
    struct sim_frame *caught = sim->filter_context;
    if (frame->type == caught->type && !caught->from)
        *caught = *frame;
    caught->packed = (struct buffer){0};
    return SIM_DELIVER;
}

struct sim_frame puppet_await(struct sim *sim, enum frame_type type)
{
    struct sim_frame caught = {.type = type};
    sim->filter = catch_frame;
    sim->filter_context = &caught;
    SIM_UNTIL(sim, caught.from);
    sim->filter = NULL;
    sim->filter_context = NULL;
    return caught;
}
