#include "document.h"

#include <inttypes.h>

static struct edit *edit_at(struct document *document, uint64_t version)
{
    ASSERT(version >= document->first_version && version <= document_version(document));
    if (version == document_version(document))
        VECTOR_PUSH(document->edits, (struct edit){0});
    return &document->edits.items[version - document->first_version];
}

void document_record_ack(struct document *document, uint64_t version, struct keystroke typed,
                         uint64_t base_version)
{
    struct edit *edit = edit_at(document, version);
    if (edit->acked.author)
        fatal("%s: two keystrokes were acknowledged at version %" PRIu64, document->name, version);
    edit->acked = typed;
    edit->base_version = (uint32_t)base_version;
}

void document_record_broadcast(struct document *document, uint64_t version,
                               struct keystroke keystroke, struct bytes message)
{
    struct edit *edit = edit_at(document, version);
    if (edit->broadcast.author) {
        if (!keystroke_equal(edit->broadcast, keystroke))
            fatal("%s: two broadcasts of version %" PRIu64 " differ", document->name, version);
        return;
    }
    edit->broadcast = keystroke;
    if (document->keeps_messages) {
        edit->message_offset = document->messages.size;
        edit->message_size = (uint32_t)message.size;
        buffer_add(&document->messages, message);
    }
}

size_t document_cut(struct document *document)
{
    size_t excess = document->edits.count;
    if (excess) {
        document->first_version = document_version(document) + 1;
        memcpy(document->initial_text.data, document->expected_text.data + excess,
               document->initial_text.size);
    }
    document->edits.count = document->expected_text.size = document->messages.size = 0;
    return excess;
}

void document_free(struct document *document)
{
    buffer_free(&document->initial_text);
    buffer_free(&document->expected_text);
    buffer_free(&document->messages);
    VECTOR_FREE(document->edits);
}
