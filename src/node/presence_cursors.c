/* Keeps each cursor at the version that this node's clients have, which is the only one that they
 * can use. That version comes from a read and then from news, so it has always committed. */
#include "node/parts.h"

#include "state/document.h"

/* A cursor from further back is not shown. */
#define MAX_VERSIONS_BEHIND 10000

/* In components passed, of which some 200,000 take a millisecond. */
#define SLICE_WORK 200000
#define HISTORY_LOOKUP_WORK 100

static void sighting_clear(struct sighting *sighting)
{
    statement_release(sighting->statement);
    *sighting = (struct sighting){0};
}

void slot_drop_encodings(struct slot *slot)
{
    for (size_t i = 0; i < PRESENCE_ENCODINGS; i++) {
        if (slot->encoded[i])
            shared_release(slot->encoded[i]);
        slot->encoded[i] = NULL;
    }
}

static void await_latest(struct slot *slot)
{
    sighting_clear(&slot->coming);
    slot->coming = (struct sighting){statement_hold(slot->latest), slot->latest->version,
                                     slot->latest->cursor, slot_is_live(slot)};
}

static bool is_ahead(const struct slot *slot, const struct sighting *sighting)
{
    return sighting->is_visible && sighting->version > slot->document->version;
}

static bool is_behind(const struct slot *slot, const struct sighting *sighting)
{
    return sighting->is_visible && sighting->version < slot->document->version;
}

bool slot_is_current(const struct slot *slot)
{
    return !slot->document || (slot->document->is_known && !is_behind(slot, &slot->shown));
}

static void show_coming(struct node *node, struct slot *slot)
{
    sighting_clear(&slot->shown);
    slot->shown = slot->coming;
    slot->coming = (struct sighting){0};
    /* A client of a document of another type would throw on it. */
    slot->shown.is_visible &= !slot->document || slot->document->type == TYPE_RICH_TEXT;
    slot_drop_encodings(slot);
    watchers_note_shown(node, slot);
    if (slot->shown.statement != slot->latest)
        await_latest(slot);
}

/* Shows what has become current, and leaves what is behind to cursors_turn. */
static void settle(struct node *node, struct slot *slot)
{
    if (!slot->document->is_known)
        return;
    while (slot->coming.statement && !is_ahead(slot, &slot->coming) &&
           !is_behind(slot, &slot->coming))
        show_coming(node, slot);
    if (!slot->lag_prev && (is_behind(slot, &slot->shown) || is_behind(slot, &slot->coming)))
        SLOTS_APPEND(node->presence.lagging, slot, lag);
}

void cursors_note_statement(struct node *node, struct slot *slot)
{
    bool keeps_waiting = slot->document && slot->document->is_known && slot_is_live(slot) &&
                         is_ahead(slot, &slot->coming) &&
                         slot->coming.version < slot->latest->version;
    if (!keeps_waiting)
        await_latest(slot);
    if (slot->document)
        settle(node, slot);
    else
        show_coming(node, slot);
}

static void hide(struct node *node, struct slot *slot, struct sighting *sighting)
{
    sighting->is_visible = false;
    if (sighting == &slot->shown)
        watchers_note_shown(node, slot);
}

/* Returns the work that it took. */
static size_t pass_edit(struct node *node, struct slot *slot, struct sighting *sighting,
                        const struct edit *edit)
{
    if (!edit || edit->kind != EDIT_OP || edit->type != TYPE_RICH_TEXT) {
        hide(node, slot, sighting);
        return 1;
    }
    selection_move(&sighting->cursor, edit->delta,
                   bytes_equal(edit->author.source, sighting->statement->client) &&
                       bytes_equal(edit->author.user, sighting->statement->user));
    sighting->version++;
    return 1 + edit->delta.count;
}

static void hear_edit(struct followed *document, const struct edit *edit)
{
    struct node *node = document->node;
    uint64_t serial = ++node->presence.serial;
    size_t work = 0;
    document->version = edit->version + 1;
    document->type = edit->type;
    for (struct slot *slot = document->slots; slot; slot = slot->document_next) {
        slot_drop_encodings(slot);
        if (slot->shown.is_visible && slot->shown.version == edit->version && work < SLICE_WORK)
            work += pass_edit(node, slot, &slot->shown, edit);
        settle(node, slot);
        if (slot->channel->last_edit_serial != serial)
            watchers_note_edit(node, slot->channel, edit);
        slot->channel->last_edit_serial = serial;
    }
}

static void hear(struct subscriber *subscriber, struct news *news)
{
    struct followed *document = CONTAINER_OF(subscriber, struct followed, subscriber);
    if (!document->is_known)
        return;
    if (news->kind == NEWS_EDIT) {
        hear_edit(document, news->edit);
    } else if (news->kind == NEWS_GAP) {
        document->is_known = false;
        node_read_start(document->node, &document->read);
    }
}

static void look(struct node_read *read, struct state *state)
{
    struct followed *document = CONTAINER_OF(read, struct followed, read);
    const struct document *found = document_find(state, document->key);
    document->version = found->version;
    document->type = found->type;
}

static void on_read(struct node_read *read, const struct error *error)
{
    struct followed *document = CONTAINER_OF(read, struct followed, read);
    if (error) {
        node_read_start(document->node, read);
        return;
    }
    document->is_known = true;
    for (struct slot *slot = document->slots; slot; slot = slot->document_next) {
        slot_drop_encodings(slot);
        settle(document->node, slot);
    }
}

static struct followed *follow(struct node *node, struct bytes key)
{
    struct followed *document;
    TABLE_FIND(node->presence.documents, key, document);
    if (document)
        return document;
    struct topic *topic = topic_hold(&node->topics, key);
    document = NEW(struct followed);
    *document = (struct followed){.key = topic->key,
                                  .serial = ++node->presence.serial,
                                  .node = node,
                                  .topic = topic,
                                  .subscriber.hear = hear,
                                  .read = {.look = look, .on_done = on_read}};
    TABLE_ADD(node->presence.documents, document);
    topic_join(topic, &document->subscriber);
    topic_release(topic);
    node_read_start(node, &document->read);
    return document;
}

void cursors_detach(struct node *node, struct slot *slot)
{
    struct followed *document = slot->document;
    sighting_clear(&slot->shown);
    sighting_clear(&slot->coming);
    slot_drop_encodings(slot);
    SLOTS_REMOVE(slot->channel->by_showing, slot, showing);
    SLOTS_REMOVE(node->presence.lagging, slot, lag);
    slot->shown_serial = 0;
    slot->document = NULL;
    if (!document)
        return;
    SLOTS_REMOVE(document->slots, slot, document);
    if (document->slots)
        return;
    if (!document->is_known)
        node_read_cancel(node, &document->read);
    TABLE_DELETE(hh, node->presence.documents, document);
    topic_leave(document->topic, &document->subscriber);
    free(document);
}

void cursors_attach(struct node *node, struct slot *slot, struct bytes document_key)
{
    if (bytes_equal(slot->document ? slot->document->key : NO_BYTES, document_key))
        return;
    cursors_detach(node, slot);
    if (!document_key.size)
        return;
    slot->document = follow(node, document_key);
    SLOTS_APPEND(slot->document->slots, slot, document);
}

static void catch_up(struct node *node, struct slot *slot, struct sighting *sighting, size_t *work)
{
    const struct followed *document = slot->document;
    while (is_behind(slot, sighting) && *work < SLICE_WORK) {
        bool is_near = document->version - sighting->version <= MAX_VERSIONS_BEHIND;
        const struct edit *edit =
            is_near ? node_edit(node, document->key, sighting->version) : NULL;
        *work += HISTORY_LOOKUP_WORK + pass_edit(node, slot, sighting, edit);
    }
}

void cursors_turn(struct node *node)
{
    struct presence *presence = &node->presence;
    for (size_t work = 0; presence->lagging && work < SLICE_WORK; work++) {
        struct slot *slot = presence->lagging;
        SLOTS_REMOVE(presence->lagging, slot, lag);
        if (!slot->document->is_known)
            continue;
        catch_up(node, slot, &slot->shown, &work);
        catch_up(node, slot, &slot->coming, &work);
        settle(node, slot);
    }
    node->more_to_do |= presence->lagging != NULL;
}
