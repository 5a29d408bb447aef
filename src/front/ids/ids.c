/* Placeholder for NAMES. */
#include "front/rest/exchange.h"

const struct part ids_part = {0};
const struct route id_routes[] = {{0}};
