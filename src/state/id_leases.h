/* id_leases: who may make which Snowflake ids.
 *
 * One record says how far each slot's time has been leased, and no millisecond of a slot is leased
 * twice. That alone keeps ids apart, so a lease needs no expiry and no clock has to be right. A
 * worker number is a slot and a generation, which changes when a restore takes the record back. */
#pragma once

#include "state/decide.h"

#define SNOWFLAKE_EPOCH_MS 1288834974657ULL
#define SNOWFLAKE_TIME_BITS 41
#define SNOWFLAKE_WORKER_BITS 10
#define SNOWFLAKE_SEQUENCE_BITS 12

#define ID_LEASE_MS 4000

/* Times count from SNOWFLAKE_EPOCH_MS. */
struct id_lease {
    uint64_t worker;
    uint64_t from_ms, until_ms;
    uint64_t now_ms; /* by the leader's wall clock */
};

/* From the result of REQUEST_LEASE_IDS, which names its node in `cluster.member_id`. */
struct id_lease id_lease_unpack(struct bytes body);

/* For a restore, outside the log. */
void id_leases_begin_generation(struct state *state, uint64_t wall_clock_ms);
