#include "state/id_leases.h"

#include "base/pack.h"
#include "base/planted.h"

#define SLOTS 32
#define GENERATIONS ((1 << SNOWFLAKE_WORKER_BITS) / SLOTS)

/* More than ids usually run ahead of the clock. */
#define RESTORE_LEAD_MS 10000

_Static_assert(SLOTS >= MEMBERS_MAX, "each member has a slot of its own");

struct slot {
    uint64_t member_id, leased_until_ms;
};

struct leases {
    uint64_t generation;
    struct slot slots[SLOTS];
};

static struct bytes key_of_leases(struct record_key *key)
{
    return record_key_named(key, RECORD_IDS, BYTES("leases"));
}

static struct leases load(struct state *state)
{
    struct leases leases = {0};
    struct record_key key;
    struct fields fields;
    if (!ledger_get(state->ledger, key_of_leases(&key), &fields))
        return leases;
    leases.generation = fields_small(&fields, GENERATIONS - 1);
    for (struct slot *slot = leases.slots; slot < leases.slots + SLOTS; slot++) {
        slot->member_id = fields_uint(&fields);
        slot->leased_until_ms = fields_uint(&fields);
    }
    if (fields.failed)
        store_report_damage(key_of_leases(&key), "is malformed");
    return leases;
}

static void pack_leases(struct buffer *out, const struct leases *leases)
{
    pack_array(out, 1 + 2 * SLOTS);
    pack_uint(out, leases->generation);
    for (const struct slot *slot = leases->slots; slot < leases->slots + SLOTS; slot++) {
        pack_uint(out, slot->member_id);
        pack_uint(out, slot->leased_until_ms);
    }
}

static uint64_t time_of(uint64_t wall_clock_ms)
{
    return wall_clock_ms - MIN(wall_clock_ms, SNOWFLAKE_EPOCH_MS);
}

/* The member's own, or else one that no member has. */
static size_t choose_slot(const struct leases *leases, const struct members *members, uint64_t id)
{
    size_t vacant = 0;
    for (size_t i = SLOTS; i-- > 0;) {
        if (leases->slots[i].member_id == id)
            return i;
        if (!members_find(members, leases->slots[i].member_id))
            vacant = i;
    }
    return vacant;
}

static struct bytes pack_lease(struct arena *arena, struct id_lease lease)
{
    const uint64_t numbers[] = {lease.worker, lease.from_ms, lease.until_ms, lease.now_ms};
    struct buffer out = {0};
    pack_array(&out, COUNT_OF(numbers));
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        pack_uint(&out, numbers[i]);
    return buffer_move(&out, arena);
}

struct id_lease id_lease_unpack(struct bytes body)
{
    struct id_lease lease;
    struct arena arena;
    arena_init(&arena);
    struct fields fields = fields_unpack(&arena, body);
    lease.worker = fields_uint(&fields);
    lease.from_ms = fields_uint(&fields);
    lease.until_ms = fields_uint(&fields);
    lease.now_ms = fields_uint(&fields);
    arena_free(&arena);
    return lease;
}

void decide_id_lease(struct decision *decision)
{
    struct state *state = decision->state;
    struct leases leases = load(state);
    uint64_t member_id = decision->request.cluster.member_id;
    /* Its slot may have passed on, and in another its ids could go back. */
    if (!members_find(&state->charter.members, member_id)) {
        decision_refuse(decision, ERR_NO_QUORUM, "this node is being removed; ask another");
        return;
    }
    size_t place = choose_slot(&leases, &state->charter.members, member_id);
    struct id_lease lease = {.worker = leases.generation * SLOTS + place,
                             .from_ms = leases.slots[place].leased_until_ms,
                             .now_ms = time_of(decision->wall_clock_ms)};
    lease.from_ms = PLANTED(ID_LEASE_FORGOTTEN) ? lease.now_ms : MAX(lease.from_ms, lease.now_ms);
    lease.until_ms = lease.from_ms + ID_LEASE_MS;
    if (lease.until_ms >> SNOWFLAKE_TIME_BITS) {
        decision_refuse(decision, ERR_LIMIT_EXCEEDED,
                        "ids end in the year 2080, and the leader's clock has reached that");
        return;
    }
    struct record_key key;
    struct buffer packed = {0};
    leases.slots[place] = (struct slot){member_id, lease.until_ms};
    pack_leases(&packed, &leases);
    effect_record(decision->effects, key_of_leases(&key), &packed);
    decision->result.body = pack_lease(&state->scratch, lease);
}

void id_leases_begin_generation(struct state *state, uint64_t wall_clock_ms)
{
    struct leases leases = load(state);
    /* Never the same, and likely not that of another restore of the same data. */
    leases.generation =
        (leases.generation + 1 + wall_clock_ms / 1000 % (GENERATIONS - 1)) % GENERATIONS;
    for (struct slot *slot = leases.slots; slot < leases.slots + SLOTS; slot++)
        slot->leased_until_ms =
            MAX(slot->leased_until_ms, time_of(wall_clock_ms) + RESTORE_LEAD_MS);

    struct record_key key;
    struct buffer packed = {0};
    pack_leases(&packed, &leases);
    ledger_set(state->ledger, key_of_leases(&key), buffer_bytes(&packed));
    buffer_free(&packed);
}
