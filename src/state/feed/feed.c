/* Placeholder for FEED. */
#include "state/feed/feed.h"

#include "state/alarms.h"
#include "state/applying.h"

void feed_open(struct state *state)
{
    (void)state;
}

void feed_close(struct state *state)
{
    (void)state;
}

void feed_freeze(struct state *state, struct batch *batch)
{
    (void)state, (void)batch;
}

void feed_note_merged(struct state *state)
{
    (void)state;
}

void feed_note_edit(struct state *state, const struct document *document, const struct edit *edit)
{
    (void)state, (void)document, (void)edit;
}

void feed_sweep(struct state *state, uint64_t wall_clock_ms, uint64_t kept_ms,
                struct effects *effects)
{
    (void)state, (void)wall_clock_ms, (void)kept_ms, (void)effects;
}

void effect_message(struct effects *effects, struct bytes user, struct bytes collection,
                    struct bytes topic, struct bytes message)
{
    (void)effects, (void)user, (void)collection, (void)topic, (void)message;
}

void decide_consumer(struct decision *decision)
{
    decision_refuse(decision, ERR_NOT_SUPPORTED, "not built yet");
}

void decide_webhook(struct decision *decision)
{
    decision_refuse(decision, ERR_NOT_SUPPORTED, "not built yet");
}

void apply_feed(struct applying *applying)
{
    apply_require(applying->state, false);
}
