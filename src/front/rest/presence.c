#include "front/rest/exchange.h"

void get_presence(struct exchange *exchange)
{
    respond_failure(exchange, ERR_NOT_SUPPORTED, "there is no support for presence");
}
