#include "front/rest/exchange.h"

void post_import(struct exchange *exchange)
{
    respond_failure(exchange, ERR_NOT_SUPPORTED, "there is no support for import");
}
