/* target: the one spelling of a URL that is checked against destinations, and then called. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Appends scheme://host[:port]/path[?query]. It refuses whatever a server could take for another
 * place than the one that was checked. `what` names the URL in the error. */
bool target_normalize(struct bytes url, const char *what, struct buffer *out, struct error *error);
