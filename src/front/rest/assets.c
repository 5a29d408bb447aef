#include "front/rest/exchange.h"

void get_asset(struct exchange *exchange)
{
    respond_failure(exchange, ERR_NOT_FOUND, "there is no such route");
}
