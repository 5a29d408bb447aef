/* document: what the clients were told about each version of one document, as evidence for
 * verify.h. Evidence that contradicts itself ends the process. */
#pragma once

#include "base/buffer.h"

struct keystroke {
    uint64_t author; /* a hash of `src`; 0 in a keystroke that has not been reported */
    uint32_t seq;
    uint32_t position;
    char character;
};

/* The edit that applies to one version. */
struct edit {
    struct keystroke acked; /* as it was typed, at `base_version` */
    struct keystroke broadcast;
    uint32_t base_version;
    uint32_t message_size;
    size_t message_offset;
};

struct document {
    char name[32];
    uint64_t first_version; /* after the create or the latest cut; that of `initial_text` */
    struct buffer initial_text;
    struct buffer expected_text; /* set by verify_history */
    VECTOR(struct edit) edits;
    uint64_t typed_ns; /* when the latest keystroke was sent */

    /* A broadcast that reaches several clients is parsed once, and then only compared. */
    bool keeps_messages;
    struct buffer messages;
};

/* The highest version that any client has reached. */
static inline uint64_t document_version(const struct document *document)
{
    return document->first_version + document->edits.count;
}

static inline size_t document_size_at(const struct document *document, uint64_t version)
{
    return document->initial_text.size + (version - document->first_version);
}

/* The author, if `message` is byte for byte the recorded broadcast of `version`; otherwise 0. */
static inline uint64_t document_recognize(const struct document *document, uint64_t version,
                                          struct bytes message)
{
    if (version - document->first_version >= document->edits.count)
        return 0;
    const struct edit *edit = &document->edits.items[version - document->first_version];
    bool same =
        message.size && edit->message_size == message.size &&
        memcmp(document->messages.data + edit->message_offset, message.data, message.size) == 0;
    return same ? edit->broadcast.author : 0;
}

static inline bool keystroke_equal(struct keystroke a, struct keystroke b)
{
    return a.author == b.author && a.seq == b.seq && a.position == b.position &&
           a.character == b.character;
}

/* In both, `version` is from `first_version` to document_version. */
void document_record_ack(struct document *document, uint64_t version, struct keystroke typed,
                         uint64_t base_version);
void document_record_broadcast(struct document *document, uint64_t version,
                               struct keystroke keystroke, struct bytes message);

/* Starts the evidence afresh after one more op, which deletes from the start of the verified text
 * until it has its initial size. Returns how much that is. */
size_t document_cut(struct document *document);

void document_free(struct document *document);
