/* Placeholder for LEAD. */
#include "front/transaction/call.h"

bool transaction_read(struct front *front, const struct identity *identity, struct arena *arena,
                      const value *body, struct bytes *steps, struct error *error)
{
    (void)front, (void)identity, (void)arena, (void)body, (void)steps, (void)error;
    return 0;
}

struct transaction_call *transaction_call_start(struct front *front,
                                                const struct participant_call *call)
{
    (void)front, (void)call;
    return 0;
}

void transaction_call_cancel(struct transaction_call *call)
{
    (void)call;
}
