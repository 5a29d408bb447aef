/* Placeholder for FEED. */
#include "front/rest/exchange.h"

const struct part feed_part = {0};
const struct part webhooks_part = {0};
const struct route feed_routes[] = {{0}};
