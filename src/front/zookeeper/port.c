/* Placeholder for ZK. */
#include "front/rest/exchange.h"

const struct part zookeeper_part = {0};
