/* upload: sends edits to POST /v1/import in batches, one request at a time.
 *
 * The cluster passes over edits that it has, so a batch whose outcome is unknown is just sent
 * again. If no node takes it for a while, the program ends. */
#pragma once

#include "cli/import/catalog.h"
#include "cli/import/report.h"
#include "cli/remote.h"

struct queued_edit {
    const struct exported_document *document;
    size_t start, end; /* in the text */
};

struct upload {
    struct remote remote;
    struct import_report *report;
    uint64_t patience_ms; /* 0 until a node has answered */
    size_t node;          /* which URL to try first */
    struct buffer text;
    VECTOR(struct queued_edit) edits;
    const struct exported_document *last_refused, *last_trimmed;
};

/* Makes sure that the cluster is there and takes the token. */
void upload_open(struct upload *upload, const struct invocation *invocation,
                 struct import_report *report);

/* `previous_ms` is the time of the document's edit before this one, or 0 if it starts here. */
void upload_add(struct upload *upload, const struct exported_document *document,
                const struct mongo_edit *edit, uint64_t previous_ms);

/* Sends the rest. */
void upload_close(struct upload *upload);
