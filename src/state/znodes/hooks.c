/* The tree needs neither memory nor an effect of its own. */
#include "state/applying.h"
#include "state/znodes/znodes.h"

void znodes_open(struct state *state)
{
    (void)state;
}

void znodes_close(struct state *state)
{
    (void)state;
}

void znodes_freeze(struct state *state, struct batch *batch)
{
    (void)state, (void)batch;
}

void apply_znodes(struct applying *applying)
{
    apply_require(applying->state, false);
}
