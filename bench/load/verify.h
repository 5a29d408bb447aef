/* verify: decides whether a server kept every keystroke, and ends the process if it did not.
 *
 * It shares no code with the server's transform, so that one bug cannot hide in both. */
#pragma once

#include "document.h"

/* Checks that each version is one acknowledged keystroke, broadcast at the place where its author
 * has it, and works out `expected_text`. No op may be in flight. */
void verify_history(struct document *document);

void verify_snapshot(const struct document *document, uint64_t version, struct bytes text);
