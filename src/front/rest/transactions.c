/* Placeholder for LEAD. */
#include "front/rest/exchange.h"

const struct route transaction_routes[] = {{0}};
