#include "front/rest/exchange.h"

#include <inttypes.h>

void exchange_tag(struct exchange *exchange, uint64_t version)
{
    buffer_printf(&exchange->headers, "ETag: \"%" PRIu64 "-%" PRIu64 "\"\r\n", version,
                  node_state(exchange->node)->meta.epoch);
}
