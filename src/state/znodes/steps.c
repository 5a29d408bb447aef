/* Where several things are wrong with a step, the checks come in ZooKeeper's order. */
#include "state/znodes/steps.h"

#include <inttypes.h>
#include <stdio.h>

#include "state/sessions.h"

#define SUFFIX_DIGITS 10

static bool has_room_for(const struct writing *writing, const struct znode *znode,
                         struct bytes data)
{
    return data.size <= znode->data_bytes ||
           (!writing->decision->disks_are_full &&
            writing->draft.totals.data_bytes - znode->data_bytes + data.size <=
                TREE_MAX_DATA_BYTES);
}

static bool has_room_under(const struct writing *writing, const struct znode *parent,
                           const struct znode_step *step)
{
    const struct tree_totals *totals = &writing->draft.totals;
    return !writing->decision->disks_are_full && totals->znodes < TREE_MAX_ZNODES &&
           (!(step->number & ZNODE_EPHEMERAL) || totals->ephemerals < TREE_MAX_EPHEMERALS) &&
           /* Clients would misread a higher suffix, and two of them could take one lock. */
           (!(step->number & ZNODE_SEQUENTIAL) || parent->creations <= INT32_MAX) &&
           parent->child_count < ZNODE_MAX_CHILDREN &&
           parent->listing_bytes + listing_bytes_of(writing->place->key) <=
               ZNODE_MAX_LISTING_BYTES &&
           has_room_for(writing, &(struct znode){0}, step->data);
}

static struct bytes add_suffix(struct arena *arena, struct bytes path, uint64_t number)
{
    char *start = arena_allocate(arena, path.size + SUFFIX_DIGITS + 1), *end = start;
    bytes_place(&end, path);
    snprintf(end, SUFFIX_DIGITS + 1, "%010" PRIu32, (uint32_t)number);
    return (struct bytes){start, path.size + SUFFIX_DIGITS};
}

static enum zk_code create(struct writing *writing, const struct znode_step *step)
{
    struct tree_draft *draft = &writing->draft;
    const struct place *parent = tree_draft_place(draft, znode_path_parent(step->path));
    if (!parent->exists)
        return ZK_NO_NODE;
    if (znode_path_is_system(parent->key))
        return ZK_NO_AUTH;
    struct bytes path = step->number & ZNODE_SEQUENTIAL
                            ? add_suffix(draft->arena, step->path, parent->znode.creations)
                            : step->path;
    if (!znode_path_is_valid(path))
        return ZK_BAD_ARGUMENTS;
    struct place *place = writing->place = tree_draft_place(draft, path);
    if (place->exists)
        return ZK_NODE_EXISTS;
    if (parent->znode.session_id)
        return ZK_NO_CHILDREN_FOR_EPHEMERALS;
    if (!has_room_under(writing, &parent->znode, step))
        return ZK_SYSTEM_ERROR;

    place->znode = (struct znode){.is_container = step->number == ZNODE_CONTAINER};
    if (step->number & ZNODE_EPHEMERAL) {
        place->znode.session_id = writing->session->id;
        place->znode.owner = znode_owner_of(writing->session->key);
    }
    tree_draft_create(draft, place, step);
    return ZK_OK;
}

/* Deleting another user's ephemeral breaks that user's lock. */
static bool may_change(const struct writing *writing, const struct place *place)
{
    const struct session *owner = session_find(writing->draft.state, place->znode.session_id);
    return !znode_path_is_system(place->key) &&
           (!owner || writing->decision->request.granted >= RIGHT_OWN ||
            bytes_equal(owner->user, writing->session->user));
}

static enum zk_code delete_leaf(struct writing *writing, struct place *place)
{
    if (place->znode.child_count)
        return ZK_NOT_EMPTY;
    tree_draft_delete(&writing->draft, place);
    return ZK_OK;
}

static enum zk_code set_data(struct writing *writing, const struct znode_step *step)
{
    if (!has_room_for(writing, &writing->place->znode, step->data))
        return ZK_SYSTEM_ERROR;
    tree_draft_set_data(&writing->draft, writing->place, step);
    return ZK_OK;
}

static enum zk_code take_on_existing(struct writing *writing, const struct znode_step *step)
{
    if (!znode_path_is_valid(step->path) ||
        (step->kind == STEP_DELETE && bytes_equal(step->path, ROOT_PATH)))
        return ZK_BAD_ARGUMENTS;
    struct place *place = writing->place = tree_draft_place(&writing->draft, step->path);
    if (!place->exists)
        return ZK_NO_NODE;
    if (step->kind == STEP_DELETE && znode_path_is_system(step->path))
        return ZK_BAD_ARGUMENTS;
    if (step->kind != STEP_CHECK && !may_change(writing, place))
        return ZK_NO_AUTH;
    uint64_t version = step->kind == STEP_SET_ACL ? place->znode.acl_version : place->znode.version;
    if (step->number != ANY_VERSION && (uint32_t)step->number != (uint32_t)version)
        return ZK_BAD_VERSION;

    if (step->kind == STEP_DELETE)
        return delete_leaf(writing, place);
    if (step->kind == STEP_SET_DATA)
        return set_data(writing, step);
    if (step->kind == STEP_SET_ACL) {
        place->znode.acl_version++;
        tree_draft_touch(&writing->draft, place);
    }
    return ZK_OK;
}

enum zk_code znode_step_take(struct writing *writing, const struct znode_step *step)
{
    if (step->kind == STEP_FAIL)
        return step->number ? step->number : ZK_BAD_ARGUMENTS;
    if (!bytes_start_with(step->path, ROOT_PATH) || step->path.size > ZNODE_PATH_MAX_BYTES)
        return ZK_BAD_ARGUMENTS;
    return step->kind == STEP_CREATE ? create(writing, step) : take_on_existing(writing, step);
}
