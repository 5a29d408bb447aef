/* descendants: this process's children, theirs, and so on. A process that has made itself a
 * subreaper keeps them all, whatever group or session they move to. */
#pragma once

#include <stdbool.h>

/* False if /proc is missing, or is that of another namespace. */
bool descendants_can_be_found(void);

/* Misses those that are born meanwhile. Returns false if one may not be signalled. */
bool descendants_signal(int number);
