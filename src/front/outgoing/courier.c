/* Placeholder for COORD. */
#include "front/outgoing/courier.h"

bool courier_allows(struct front *front, struct bytes url, struct error *error)
{
    (void)front, (void)url, (void)error;
    return 0;
}

struct delivery *courier_post(struct front *front, const struct parcel *parcel)
{
    (void)front, (void)parcel;
    return 0;
}

void courier_cancel(struct delivery *delivery)
{
    (void)delivery;
}

uint64_t courier_backoff_ms(struct front *front, unsigned failures)
{
    (void)front, (void)failures;
    return 0;
}

const struct part courier_part = {0};
