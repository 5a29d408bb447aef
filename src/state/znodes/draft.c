#include "state/znodes/draft.h"

#include "base/pack.h"
#include "state/alarms.h"

/* A new epoch lifts the serial above all zxids that were given out and then lost. */
void tree_draft_begin(struct tree_draft *draft)
{
    draft->totals = tree_totals(draft->state);
    draft->zxid = MAX(draft->totals.zxid + 1, draft->state->meta.next_serial);
}

struct place *tree_draft_place(struct tree_draft *draft, struct bytes path)
{
    struct place *place;
    TABLE_FIND(draft->places, path, place);
    if (place)
        return place;
    place = arena_allocate(draft->arena, sizeof *place);
    *place = (struct place){.key = path};
    place->exists = tree_find(draft->state, path, &place->znode);
    TABLE_ADD(draft->places, place);
    return place;
}

void tree_draft_touch(struct tree_draft *draft, struct place *place)
{
    place->is_changed = true;
    draft->totals.zxid = draft->zxid;
}

static void note_event(struct tree_draft *draft, struct place *place, enum zk_event event)
{
    tree_draft_touch(draft, place);
    pack_uint(&draft->events, event);
    pack_binary(&draft->events, place->key);
    draft->event_count++;
}

static void store_data(struct tree_draft *draft, struct place *place, struct bytes data)
{
    struct record_key key;
    struct buffer packed = {0};
    if (data.size) {
        pack_array(&packed, 1);
        pack_binary(&packed, data);
    }
    if (data.size || place->znode.data_bytes)
        effect_record(&draft->effects, tree_key(&key, TREE_DATA, place->key), &packed);
    draft->totals.data_bytes += data.size - place->znode.data_bytes;
    place->znode.data_bytes = data.size;
}

static void write_data(struct tree_draft *draft, struct place *place, const struct znode_step *step)
{
    store_data(draft, place, step->data);
    place->znode.has_null_data = step->has_null_data;
    place->znode.changed_zxid = draft->zxid;
    place->znode.changed_ms = draft->wall_clock_ms;
}

/* Keeps the parent, the totals and the session's list in step with a znode that comes or goes. */
static void set_existence(struct tree_draft *draft, struct place *place, bool exists)
{
    uint64_t change = exists ? 1 : UINT64_MAX;
    struct place *parent = tree_draft_place(draft, znode_path_parent(place->key));
    place->exists = exists;
    parent->znode.creations += exists;
    parent->znode.child_count += change;
    parent->znode.listing_bytes += change * listing_bytes_of(place->key);
    parent->znode.children_zxid = draft->zxid;
    note_event(draft, place, exists ? ZK_CREATED : ZK_DELETED);
    note_event(draft, parent, ZK_CHILDREN_CHANGED);

    draft->totals.znodes += change;
    if (!place->znode.session_id)
        return;
    draft->totals.ephemerals += change;
    struct record_key key;
    struct buffer packed = {0};
    if (exists)
        pack_array(&packed, 0);
    effect_record(&draft->effects,
                  tree_session_key(&key, TREE_EPHEMERAL, place->znode.session_id, place->key),
                  &packed);
}

void tree_draft_create(struct tree_draft *draft, struct place *place, const struct znode_step *step)
{
    place->znode.created_zxid = place->znode.children_zxid = draft->zxid;
    place->znode.created_ms = draft->wall_clock_ms;
    write_data(draft, place, step);
    set_existence(draft, place, true);
}

void tree_draft_set_data(struct tree_draft *draft, struct place *place,
                         const struct znode_step *step)
{
    write_data(draft, place, step);
    place->znode.version++;
    note_event(draft, place, ZK_DATA_CHANGED);
}

static struct alarm alarm_of(const struct place *place)
{
    return (struct alarm){ALARM_ZNODE, place->znode.sweep_ms, place->key};
}

void tree_draft_delete(struct tree_draft *draft, struct place *place)
{
    if (place->znode.sweep_ms)
        effect_cancel_alarm(&draft->effects, alarm_of(place));
    store_data(draft, place, NO_BYTES);
    set_existence(draft, place, false);
}

/* A container keeps its alarm when it gets a child again, so a busy lock sets one a minute. */
static void store_place(struct tree_draft *draft, struct place *place)
{
    struct znode *znode = &place->znode;
    struct record_key key;
    struct buffer packed = {0};
    if (place->exists && znode->is_container && znode->creations && !znode->child_count &&
        !znode->sweep_ms) {
        znode->sweep_ms = draft->clock_ms + CONTAINER_SWEEP_MS;
        effect_set_alarm(&draft->effects, alarm_of(place));
    }
    if (place->exists)
        znode_pack(&packed, znode);
    effect_record(&draft->effects, tree_key(&key, TREE_ZNODE, place->key), &packed);
}

static void announce(struct tree_draft *draft)
{
    struct buffer text = {0};
    pack_array(&text, 1 + 2 * draft->event_count);
    pack_uint(&text, draft->ended_session_id);
    buffer_add(&text, buffer_bytes(&draft->events));
    effect_announce(&draft->effects, TOPIC_OF_ZNODES, buffer_bytes(&text));
    buffer_free(&text);
}

void tree_draft_finish(struct tree_draft *draft, struct effects *out)
{
    for (struct place *place = draft->places; place; place = place->hh.next)
        if (place->is_changed)
            store_place(draft, place);
    if (draft->totals.zxid == draft->zxid) {
        struct record_key key;
        struct buffer packed = {0};
        tree_totals_pack(&packed, &draft->totals);
        effect_record(&draft->effects, tree_key(&key, TREE_TOTALS, NO_BYTES), &packed);
    }
    if (draft->event_count || draft->ended_session_id)
        announce(draft);
    buffer_add(&out->packed, buffer_bytes(&draft->effects.packed));
    out->count += draft->effects.count;
    tree_draft_abandon(draft);
}

void tree_draft_abandon(struct tree_draft *draft)
{
    HASH_CLEAR(hh, draft->places);
    buffer_free(&draft->effects.packed);
    buffer_free(&draft->events);
}
