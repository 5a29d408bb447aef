/* plan: which of a document's edits to import. The snapshot is the truth, so its ops are taken only
 * if they are all there and lead to it. */
#pragma once

#include "cli/import/catalog.h"
#include "cli/import/report.h"

/* Returns its committed ops, or else its snapshot, or else nothing, and reports what that leaves
 * out. Reorders the document's ops, and so comes only once for each. */
struct edit_places plan_document(struct catalog *catalog, struct exported_document *document,
                                 struct arena *scratch, struct import_report *report);
