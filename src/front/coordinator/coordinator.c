/* Placeholder for COORD. */
#include "front/rest/exchange.h"

const struct part coordinator_part = {0};
const struct route coordinator_routes[] = {{0}};
