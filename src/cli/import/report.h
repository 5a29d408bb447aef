/* report: what an import did, and all that it left out. */
#pragma once

#include "cli/command.h"

enum finding_kind {
    FINDING_SKIPPED, /* a document, or the rest of one, or records that are none */
    FINDING_PARTIAL, /* it is there, but not all that led to it */
    FINDING_IGNORED, /* a file that is not ShareDB's, which leaves the import complete */
    FINDING_KINDS
};

struct finding {
    enum finding_kind kind;
    struct bytes key; /* of a document; borrowed */
    struct bytes file, reason;
};

struct import_report {
    bool is_dry_run;
    uint64_t documents;                     /* that are at their snapshots' versions */
    uint64_t edits_written, edits_present;  /* by this run, and before it */
    uint64_t edits_with_author, orphan_ops; /* in the export */
    VECTOR(struct finding) findings;
};

/* About the document with that key, or if `file` is not NULL about that. */
void report_add(struct import_report *report, enum finding_kind kind, struct bytes key,
                const char *file, const char *format, ...) PRINTF_LIKE(5);

enum exit_status report_print(const struct import_report *report, bool as_json);
void report_free(struct import_report *report);
