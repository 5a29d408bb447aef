/* The simulator's checks can fail: each planted bug is caught by the check that is meant for it.
 * SKIP_SYNC is not here, because it lies in the code for real disks. */
#include "base/planted.h"
#include "sim/child.h"
#include "sim/swarm.h"
#include "sim/testing.h"

#define MOST_SEEDS 40

struct trial {
    enum planted_bug bug;
    const char *verdict;
    uint64_t seed;
};

static void run_with_bug(void *context)
{
    const struct trial *trial = context;
    planted_bug = trial->bug;
    swarm_run(trial->seed);
}

static void expect_caught(void **state)
{
    struct trial *trial = *state;
    bool is_caught = false;
    for (trial->seed = 1; trial->seed <= MOST_SEEDS && !is_caught; trial->seed++) {
        struct buffer said = {0};
        child_run(run_with_bug, trial, &said);
        is_caught = strstr(buffer_string(&said), trial->verdict);
        EXPECT_OR(!strstr(said.data, "bug at"), "an assertion came before the check: %s",
                  said.data);
        buffer_free(&said);
    }
    EXPECT_OR(is_caught, "no seed ended with \"%s\"", trial->verdict);
}

#define CAUGHT(bug, verdict)                                  \
    {                                                         \
#bug, expect_caught, .initial_state = &(struct trial) \
        {                                                     \
            bug, verdict, 0                                   \
        }                                                     \
    }

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CAUGHT(ACK_BEFORE_SYNC, "committed before a majority had synced it"),
        CAUGHT(ACK_BEFORE_COMMIT, "before it had committed"),
        CAUGHT(READ_UNCONFIRMED, "not linearizable"),
        CAUGHT(NO_RESEND_DETECTION, "committed twice"),
        CAUGHT(FENCE_UNCHECKED, "committed under the stale fence"),
        CAUGHT(LOCKS_UNCHECKED, "a non-holder changed locked rows"),
        CAUGHT(WRONG_TIE_BREAK, "diverged"),
        CAUGHT(FORWARD_REPEATED, "is there 2 times"),
        CAUGHT(EARLY_EXPIRY, "ms early"),
        CAUGHT(GAP_UNANNOUNCED, "a subscriber heard version"),
        CAUGHT(VOTE_FORGOTTEN, "went back on its vote"),
        CAUGHT(FULL_FOR_EVER, "no progress within 5000 ms"),
    };
    return RUN_TESTS(tests, argc, argv);
}
