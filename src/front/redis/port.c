/* Placeholder for REDIS. */
#include "front/rest/exchange.h"

const struct part redis_part = {0};
