/* key_request: a key to trust, as an admin describes it. Only strong keys get through. */
#pragma once

#include "base/error.h"
#include "state/charter.h"

bool key_request_read(struct bytes name, const value *body, struct trusted_key *out,
                      struct error *error);

bool key_check_name(struct bytes name, struct error *error);

/* Refuses text that holds a private key, in any of the usual forms. */
bool key_check_not_private(struct bytes text, struct error *error);
