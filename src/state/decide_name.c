/* Decides the naming of versions. */
#include "state/decide.h"

#include "state/past.h"

void decide_version_name(struct decision *decision)
{
    const struct request *request = &decision->request;
    struct document *document = decision_known_document(decision);
    if (!document)
        return;
    const struct version_names *names = past_names(decision->state, document);
    const struct version_name *old = version_names_find(names, request->name);
    uint64_t version = request->version == CURRENT_VERSION ? document->version : request->version;
    struct error error;

    if (request->kind == REQUEST_UNNAME_VERSION && !old) {
        decision_refuse(decision, ERR_NOT_FOUND, "no version has that name");
    } else if (request->kind == REQUEST_UNNAME_VERSION) {
        decision->result.version = old->version;
        effect_name_version(decision->effects, document->key, request->name, CURRENT_VERSION,
                            NO_BYTES);

    } else if (!past_keeps(decision->state, document, version, &error)) {
        decision_fail(decision, &error);
    } else if (!old && names->list.count == VERSION_NAMES_MAX) {
        decision_refuse(decision, ERR_LIMIT_EXCEEDED, "a document can have %d named versions",
                        VERSION_NAMES_MAX);
    } else {
        decision->result.version = version;
        decision->result.created = !old;
        effect_name_version(decision->effects, document->key, request->name, version,
                            request->author.user);
    }
}
