/* Frames from a member, each after its size, to the leader or a follower of a real cluster. One of
 * the wrong shape is refused and changes nothing. Members do not lie, so one of the right shape is
 * delivered only if it claims nothing that Raft rules out. */
#include "consensus/segment.h"
#include "fuzz/fuzz.h"
#include "node/parts.h"
#include "sim/calls.h"

#define MAX_NUMBERS 13
#define MAX_TERMS_AHEAD 100
#define MAX_FRAMES 16

/* Where the seeds take the log to end. */
#define LAST_INDEX 7

/* n: a number, c: a counter, f: a flag, r: a role, b: bytes, E: entries to the end,
 * k: a document's key, u: a step of an upload. What follows a ? may be left out. */
static const char *const shapes[FRAME_TYPES] = {
    [FRAME_APPEND] = "ccccE",
    [FRAME_APPEND_RESULT] = "ccc?c",
    [FRAME_VOTE] = "cccff",
    [FRAME_VOTE_RESULT] = "cff",
    [FRAME_TIMEOUT_NOW] = "ccc",
    [FRAME_COMMITTED] = "nn?nn",
    [FRAME_READ_ASK] = "nn",
    [FRAME_READ_GRANT] = "nnn",
    [FRAME_PROBE] = "nn",
    [FRAME_PROBE_ANSWER] = "nn",
    [FRAME_STATE_NEEDED] = "nnn",
    [FRAME_STATE_ASK] = "nn",
    [FRAME_STATE_PART] = "nnb",
    [FRAME_BUSY] = "nn",
    [FRAME_FORWARD] = "nnnnb",
    [FRAME_REPORT] = "nrnnnnnnnffnnbb",
    [FRAME_REMOVED] = "",
    [FRAME_PRESENCE] = "bbbbbbbccccnn",
    [FRAME_PRESENCE_ANEW] = "",
    [FRAME_PRESENCE_ASK] = "bb",
    [FRAME_PRESENCE_MENTION] = "bbbbbbnf",
    [FRAME_PRESENCE_CONFIRM] = "n",
    [FRAME_UPLOAD] = "u",
    [FRAME_READY] = "n",
    [FRAME_LOAD] = "k",
};

static const char *const upload_shapes[] = {[UPLOAD_PIECE] = "unnnnnb",
                                            [UPLOAD_CONFIRM] = "unnnn",
                                            [UPLOAD_FORWARD] = "unnnnn",
                                            [UPLOAD_ABANDON] = "unnn"};

struct claim {
    enum frame_type type;
    uint64_t numbers[MAX_NUMBERS];
    struct bytes data;
    bool names_strangers; /* members that the simulator has no wires for */
};

static bool names_strangers(struct entry entry)
{
    struct members members;
    if (entry.type == ENTRY_MEMBERS && members_decode(entry.payload, &members))
        VECTOR_EACH (member, members)
            if (member->id > SIM_MAX_ID)
                return true;
    return false;
}

static bool read_claim(struct arena *arena, struct bytes frame, struct claim *out)
{
    struct fields fields = fields_unpack(arena, frame);
    *out = (struct claim){.type = fields_small(&fields, FRAME_TYPES - 1)};
    uint64_t *number = out->numbers;
    const char *shape = shapes[out->type];
    if (out->type == FRAME_UPLOAD) {
        struct fields ahead = fields;
        shape = upload_shapes[fields_small(&ahead, UPLOAD_ABANDON)];
    }
    for (const char *kind = shape; *kind && (*kind != '?' || fields.left); kind++) {
        while (*kind == 'E' && fields.left)
            out->names_strangers |= names_strangers(entry_read(&fields));
        if (strchr("bk", *kind))
            out->data = fields_bytes(&fields);
        fields.failed |= *kind == 'k' && (!out->data.size || !out->data.data[0] ||
                                          out->data.size > DOCUMENT_KEY_MAX_BYTES);
        if (strchr("bkE?", *kind))
            continue;
        *number = fields_uint(&fields);
        fields.failed |= *number++ > (*kind == 'c'   ? 1ULL << 62
                                      : *kind == 'f' ? 1
                                      : *kind == 'u' ? UPLOAD_ABANDON
                                      : *kind == 'r' ? ROLE_STANDBY
                                                     : UINT64_MAX);
    }
    return !fields.failed;
}

/* `truth` is the node's status before any of the input. Nothing may commit beyond that: what the
 * payloads hold is the subject of another target. */
static bool could_be_true(struct arena *arena, const struct claim *claim, struct node_status now,
                          struct node_status truth)
{
    const uint64_t *n = claim->numbers;
    struct request request = {0};
    if (claim->names_strangers ||
        (claim->type <= FRAME_TIMEOUT_NOW && n[0] > truth.term + MAX_TERMS_AHEAD))
        return false;
    switch (claim->type) {
    case FRAME_APPEND:
        return n[0] < now.term || (n[3] <= truth.commit_index && n[1] >= now.commit_index &&
                                   (n[1] > now.commit_index || n[2] == truth.term));
    case FRAME_APPEND_RESULT:
        return n[0] != now.term || (n[1] <= now.last_index && n[2] <= truth.last_index);
    case FRAME_VOTE_RESULT:
        return !n[1] || n[0] <= now.term + n[2];
    case FRAME_COMMITTED:
        return MAX(n[0], n[2]) <= truth.commit_index;
    case FRAME_FORWARD:
        /* Front ends vouch for what a delta holds. */
        return !request_unpack(arena, claim->data, &request) || !request.delta.count;
    case FRAME_UPLOAD:
        /* As above, but the request would first have to be put together. */
        return n[0] != UPLOAD_FORWARD;
    default:
        return true;
    }
}

static bool statuses_equal(struct node_status a, struct node_status b)
{
    return a.term == b.term && a.role == b.role && a.leader == b.leader &&
           a.last_index == b.last_index && a.commit_index == b.commit_index &&
           a.is_removed == b.is_removed;
}

static void deliver(struct arena *arena, struct sim_node *node, uint64_t from, struct bytes frame,
                    struct node_status truth)
{
    struct claim claim;
    struct node_status before = sim_status(node);
    bool has_shape = read_claim(arena, frame, &claim);
    if (has_shape && !could_be_true(arena, &claim, before, truth))
        return;
    frame = bytes_clone(frame);
    bool is_taken = sim_receive(node, from, frame);
    bytes_free(frame);
    /* An append or a piece must also be consistent in itself. */
    ASSERT(is_taken == has_shape ||
           (has_shape && (claim.type == FRAME_APPEND || claim.type == FRAME_UPLOAD)));
    ASSERT(is_taken || statuses_equal(before, sim_status(node)));
    sim_run(node->sim, is_taken ? 5 : 0);
}

/* So that an input can name the transfer that the node starts. */
static uint64_t always_one(struct host *host)
{
    (void)host;
    return 1;
}

void fuzz_one(struct arena *arena, struct bytes input)
{
    for (size_t type = 0; type < FRAME_TYPES; type++)
        EXPECT_OR(shapes[type], "add frame type %zu to the shapes in " __FILE__, type);
    struct sim *sim = sim_open(1, (struct sim_options){.voters = 2});
    struct sim_node *leader = sim_boot(sim), *follower = sim_other(sim, SIM_SET(leader->id));
    while (sim_status(follower).last_index < LAST_INDEX)
        EXPECT_DONE(sim_put(follower, "a", 1));
    bool to_leader = take_number(&input, 2);
    struct sim_node *node = to_leader ? leader : follower, *sender = to_leader ? follower : leader;

    /* The sender must not hear answers to what it never said. */
    sim_partition(sim, SIM_SET(node->id));
    node->host.random = always_one;
    struct node_status truth = sim_status(node);
    for (size_t i = 0; i < MAX_FRAMES && input.size; i++)
        deliver(arena, node, sender->id, take_counted(&input), truth);
    sim_close(sim);
}
