/* Placeholder for NAMES. */
#include "front/rest/exchange.h"

const struct route named_lock_routes[] = {{0}};
