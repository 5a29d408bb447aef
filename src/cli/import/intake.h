/* intake: from files and directories to a catalog. A file's name says which collection it holds. */
#pragma once

#include "cli/import/catalog.h"
#include "cli/import/report.h"

/* Reads all that the operands name. A file that is unusable ends the program, so that no document
 * is imported without a history that is only misplaced. */
void intake_read(const struct invocation *invocation, struct catalog *catalog,
                 struct import_report *report);
