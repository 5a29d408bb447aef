/* destination_routes: the REST handlers with which admins allow destinations. */
#pragma once

#include "front/rest/exchange.h"

route_handler get_destinations, put_destination, delete_destination;

/* A member that counts from 1 to `highest`. An absent one leaves `*out` alone. */
bool read_positive(const value *body, const char *name, uint64_t highest, uint64_t *out,
                   struct error *error);
