#pragma once

#include "cli/documents/errand.h"

/* Of either kind: its state, and then its results or its steps. */
void print_transaction(const rowlock_value *transaction);
