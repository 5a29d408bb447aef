/* Brings each subscriber up to date. A channel keeps its slots in the order of their last change,
 * and a watcher only remembers how far it has got, so one that falls behind skips to the latest. */
#include "node/parts.h"

/* A flush costs a write to each socket, so a crowd's changes are gathered for longer. */
#define WATCHERS_PER_PAUSE_MS 5

#define REPEAT_PAUSE_MS 200
#define REPEAT_PAUSE_PER_SLOT_MS 4

/* In slots offered, each of which counts again for every so many bytes. */
#define SLICE_WORK 50000
#define BYTES_PER_WORK 128

void watchers_dequeue(struct channel *channel)
{
    if (!channel->queue)
        return;
    ASSERT(channel->next || channel != *channel->queue || channel->prev == channel);
    DL_DELETE(*channel->queue, channel);
    channel->queue = NULL;
}

static void enqueue(struct channel *channel, struct channel **queue)
{
    watchers_dequeue(channel);
    DL_APPEND(*queue, channel);
    channel->queue = queue;
}

static void wake(struct node *node, struct channel *channel)
{
    if (channel->watchers && channel->queue != &node->presence.due)
        enqueue(channel, &node->presence.due);
}

bool presence_watch(struct node *node, struct presence_owner *owner, struct watcher *watcher,
                    struct bytes channel_name, const struct statement *who, struct error *error)
{
    char key[1 + USER_MAX_BYTES + 1 + SOURCE_MAX_BYTES], *place = key;
    ASSERT(2 + who->user.size + who->client.size <= sizeof key);
    *place++ = '\0';
    bytes_place(&place, who->user);
    *place++ = '\0';
    bytes_place(&place, who->client);
    struct presence_update update = {
        .channel = channel_name, .id = {key, (size_t)(place - key)}, .statement = *who};
    /* Only a client that has been here can be showing someone who has left since. */
    bool is_back = watcher->is_returning || slot_find(node, channel_name, update.id);
    if (!presence_submit(node, owner, &update, error))
        return false;

    struct slot *slot = slot_find(node, channel_name, update.id);
    struct channel *channel = slot->channel;
    *watcher = (struct watcher){.offer = watcher->offer,
                                .is_returning = watcher->is_returning,
                                /* As it may have, and will not again. */
                                .has_asked = watcher->is_returning,
                                .channel = channel,
                                .identity = statement_hold(slot->latest),
                                .joined_serial = is_back ? 0 : channel->shown_serial};
    DL_APPEND(channel->watchers, watcher);
    channel->watcher_count++;
    wake(node, channel);
    return true;
}

void presence_unwatch(struct node *node, struct presence_owner *owner, struct watcher *watcher)
{
    struct channel *channel = watcher->channel;
    for (struct slot *slot = owner->slots, *next; slot; slot = next) {
        next = slot->owner_next;
        if (slot->channel == channel)
            slot_end(node, slot);
    }
    statement_release(watcher->identity);
    DL_DELETE(channel->watchers, watcher);
    channel->watcher_count--;
    channel_free_if_unused(node, channel);
}

void presence_repeat(struct node *node, struct watcher *watcher)
{
    watcher->has_asked = watcher->wants_repeat = true;
    wake(node, watcher->channel);
}

void watchers_note_shown(struct node *node, struct slot *slot)
{
    struct channel *channel = slot->channel;
    slot->shown_serial = ++channel->shown_serial;
    SLOTS_REMOVE(channel->by_showing, slot, showing);
    SLOTS_APPEND(channel->by_showing, slot, showing);
    wake(node, channel);
}

/* The stock client cannot use a cursor that crosses with its own op. It asks for it again the first
 * time, and may never after. Just after its ack is also the best moment to send it one. */
void watchers_note_edit(struct node *node, struct channel *channel, const struct edit *edit)
{
    for (struct watcher *watcher = channel->watchers; watcher; watcher = watcher->next) {
        if ((watcher->has_asked || watcher->seen_serial < channel->shown_serial) &&
            bytes_equal(watcher->identity->client, edit->author.source)) {
            watcher->wants_repeat |= watcher->has_asked;
            wake(node, channel);
        }
    }
}

static bool concerns(const struct watcher *watcher, const struct slot *slot)
{
    const struct statement *said = slot->shown.statement;
    bool may_be_showing =
        said->is_hearsay ? watcher->is_returning : slot->shown_serial > watcher->joined_serial;
    return (slot->shown.is_visible ? !slot->unwitnessed_prev : may_be_showing) &&
           !(bytes_equal(said->client, watcher->identity->client) &&
             bytes_equal(said->user, watcher->identity->user));
}

void watchers_forget_slot(struct slot *slot)
{
    for (struct watcher *watcher = slot->channel->watchers; watcher; watcher = watcher->next)
        if (watcher->seen_serial < slot->shown_serial && slot_is_current(slot) &&
            concerns(watcher, slot))
            watcher->offer(watcher, slot, true);
}

static struct slot *first_unseen(const struct watcher *watcher, size_t *work)
{
    struct slot *first = watcher->channel->by_showing;
    if (!first || first->shown_serial > watcher->seen_serial)
        return first;
    struct slot *seen = first->showing_prev;
    for (; seen->shown_serial > watcher->seen_serial; ++*work)
        seen = seen->showing_prev;
    return seen->showing_next;
}

static void start_repeat_if_due(struct watcher *watcher, uint64_t now_ms)
{
    if (!watcher->wants_repeat || watcher->is_repeating || now_ms < watcher->next_repeat_ms)
        return;
    uint64_t slot_count = HASH_COUNT(watcher->channel->slots);
    watcher->wants_repeat = false;
    watcher->is_repeating = true;
    watcher->seen_serial = 0;
    watcher->next_repeat_ms = now_ms + REPEAT_PAUSE_MS + REPEAT_PAUSE_PER_SLOT_MS * slot_count;
}

static void serve(struct watcher *watcher, uint64_t now_ms, size_t *work)
{
    start_repeat_if_due(watcher, now_ms);
    for (struct slot *slot = first_unseen(watcher, work); slot; slot = slot->showing_next) {
        *work += 1 + slot->shown.statement->payload.size / BYTES_PER_WORK;
        if (concerns(watcher, slot) &&
            !(slot_is_current(slot) && watcher->offer(watcher, slot, false)))
            return;
        watcher->seen_serial = slot->shown_serial;
    }
    watcher->seen_serial = watcher->channel->shown_serial;
    watcher->is_repeating = false;
}

/* Watchers take turns, so a flush that is cut short goes on in the next turn where it stopped. */
static void flush(struct node *node, struct channel *channel, uint64_t now_ms, size_t *work)
{
    if (!channel->unserved_count)
        channel->unserved_count = channel->watcher_count;
    for (; channel->unserved_count && channel->watchers; channel->unserved_count--) {
        if (++*work > SLICE_WORK) {
            enqueue(channel, &node->presence.due);
            return;
        }
        struct watcher *watcher = channel->watchers;
        DL_DELETE(channel->watchers, watcher);
        DL_APPEND(channel->watchers, watcher);
        serve(watcher, now_ms, work);
    }
    channel->unserved_count = 0;
    channel->next_flush_ms = now_ms + channel->watcher_count / WATCHERS_PER_PAUSE_MS;
    watchers_dequeue(channel);
    for (struct watcher *each = channel->watchers; each && !channel->queue; each = each->next)
        if (each->seen_serial < channel->shown_serial || each->wants_repeat)
            enqueue(channel, &node->presence.postponed);
}

void watchers_turn(struct node *node)
{
    struct presence *presence = &node->presence;
    uint64_t now_ms = presence->due ? node_now_ms(node) : 0;
    for (size_t work = 0; presence->due && work < SLICE_WORK;) {
        if (now_ms < presence->due->next_flush_ms)
            enqueue(presence->due, &presence->postponed);
        else
            flush(node, presence->due, now_ms, &work);
    }
    node->more_to_do |= presence->due != NULL;
}

void watchers_tick(struct node *node)
{
    struct presence *presence = &node->presence;
    for (struct channel *channel = presence->postponed; channel; channel = channel->next)
        channel->queue = &presence->due;
    DL_CONCAT(presence->due, presence->postponed);
    presence->postponed = NULL;
}
