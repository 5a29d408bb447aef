/* Decides a document's title, folder and owner. */
#include "state/decide.h"

static struct description description_of(const struct document *document)
{
    return (struct description){document->title, document->folder, document->owner};
}

static void describe(struct decision *decision, const struct document *document,
                     struct description wanted)
{
    const struct request *request = &decision->request;
    if (request->described & DESCRIBES_TITLE)
        wanted.title = request->description.title;
    if (request->described & DESCRIBES_FOLDER)
        wanted.folder = request->description.folder;
    if (request->described & DESCRIBES_OWNER)
        wanted.owner = request->description.owner;
    if (!bytes_equal(wanted.title, document->title) ||
        !bytes_equal(wanted.folder, document->folder) ||
        !bytes_equal(wanted.owner, document->owner))
        effect_describe(decision->effects, document->key, &wanted);
}

void decision_describe(struct decision *decision, const struct document *document)
{
    describe(decision, document, description_of(document));
}

/* The owner stays with the history. Otherwise an editor could delete a document, create it, and
 * purge it. */
void decision_begin_anew(struct decision *decision, const struct document *document)
{
    if (document->version)
        decision_end_sharing(decision, document);
    describe(decision, document, (struct description){.owner = document->owner});
}

void decide_description(struct decision *decision)
{
    const struct request *request = &decision->request;
    struct document *document = decision_existing_document(decision);
    if (!document)
        return;
    struct bytes heir = request->description.owner;
    bool needs_membership = request->described & DESCRIBES_OWNER &&
                            !bytes_equal(heir, document->owner) &&
                            membership_find(decision->state, document, heir) < RIGHT_EDIT;
    if (!needs_membership ||
        decision_set_member(decision, document, (struct membership){heir, RIGHT_EDIT}))
        decision_describe(decision, document);
    decision->result.version = document->version;
}
