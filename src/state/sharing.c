#include "state/sharing.h"

#include "base/pack.h"

struct bytes role_name(enum right right)
{
    static const char *const names[] = {[RIGHT_NONE] = "none",
                                        [RIGHT_VIEW] = "viewer",
                                        [RIGHT_EDIT] = "editor",
                                        [RIGHT_MANAGE] = "editor",
                                        [RIGHT_OWN] = "owner"};
    return bytes_of(names[right]);
}

enum right role_find(struct bytes name)
{
    for (enum right right = RIGHT_VIEW; right <= RIGHT_OWN; right++)
        if (bytes_equal(name, role_name(right)))
            return right;
    return RIGHT_NONE;
}

static struct bytes key_within(struct record_key *key, enum record_kind kind,
                               const struct document *document, struct bytes name)
{
    record_key_numbered(key, kind, document->number);
    return record_key_add(key, name);
}

static struct bytes prefix_of_user(struct record_key *key, struct bytes user)
{
    record_key_named(key, RECORD_BY_MEMBER, user);
    return record_key_add(key, BYTES("\0"));
}

enum right membership_find(const struct state *state, const struct document *document,
                           struct bytes user)
{
    struct record_key key;
    struct fields fields;
    return ledger_get(state->ledger, key_within(&key, RECORD_MEMBER, document, user), &fields)
               ? fields_small(&fields, RIGHT_OWN)
               : RIGHT_NONE;
}

struct catalog_page membership_list(struct state *state, struct arena *arena, struct bytes user,
                                    struct bytes after, size_t limit)
{
    struct record_key key;
    return catalog_read_index(state, arena, prefix_of_user(&key, user), after, limit);
}

bool link_find(const struct state *state, struct bytes id, struct share_link *out)
{
    struct record_key key;
    struct fields fields;
    if (!ledger_get(state->ledger, record_key_named(&key, RECORD_LINK, id), &fields))
        return false;
    *out = (struct share_link){.id = id, .secret = fields_bytes(&fields)};
    out->document_key = fields_bytes(&fields);
    out->creator = fields_bytes(&fields);
    out->right = fields_small(&fields, RIGHT_EDIT);
    out->created_ms = fields_uint(&fields);
    out->expires_ms = fields_uint(&fields);
    return true;
}

enum right right_of(struct state *state, struct bytes document_key, struct claimant claimant)
{
    struct share_link link;
    if (claimant.credential->kind == CREDENTIAL_LINK)
        return link_find(state, credential_id(claimant.credential), &link) &&
                       bytes_equal(link.document_key, document_key)
                   ? link.right
                   : RIGHT_NONE;
    if (claimant.granted == RIGHT_OWN || !claimant.credential->kind)
        return RIGHT_OWN;
    const struct document *document = document_visit(state, document_key);
    enum right member = membership_find(state, document, claimant.user);
    enum right right = MAX(claimant.granted, member);
    return right >= RIGHT_EDIT && bytes_equal(document->owner, claimant.user) ? RIGHT_OWN : right;
}

bool right_check(struct state *state, struct bytes document_key, struct claimant claimant,
                 enum right needed, struct error *error)
{
    if (claimant.granted >= needed || right_of(state, document_key, claimant) >= needed)
        return true;
    if (needed == RIGHT_MANAGE)
        return FAIL(error, ERR_FORBIDDEN,
                    "this needs the document's owner, or a token with the role editor");
    return FAIL(error, ERR_FORBIDDEN, "this needs the role %.*s on the document or its collection",
                BYTES_ARGS(role_name(needed)));
}

static struct ledger_page list_within(struct state *state, struct arena *arena,
                                      enum record_kind kind, const struct document *document,
                                      size_t limit)
{
    struct record_key key;
    struct bytes prefix = key_within(&key, kind, document, NO_BYTES);
    struct ledger_page page = ledger_list(state->ledger, arena, prefix, prefix, limit);
    VECTOR_EACH (entry, page)
        entry->key = bytes_from(entry->key, prefix.size);
    return page;
}

struct sharing sharing_of(struct state *state, struct arena *arena, const struct document *document)
{
    struct ledger_page members =
        list_within(state, arena, RECORD_MEMBER, document, MEMBERS_PER_DOCUMENT_MAX);
    struct ledger_page links =
        list_within(state, arena, RECORD_DOCUMENT_LINK, document, LINKS_PER_DOCUMENT_MAX);
    struct sharing sharing = {{arena_allocate(arena, members.count * sizeof(struct membership)), 0},
                              {arena_allocate(arena, links.count * sizeof(struct share_link)), 0}};
    VECTOR_EACH (entry, members)
        sharing.members.items[sharing.members.count++] =
            (struct membership){entry->key, fields_small(&entry->fields, RIGHT_OWN)};
    VECTOR_EACH (entry, links) {
        struct share_link *link = &sharing.links.items[sharing.links.count++];
        if (!link_find(state, entry->key, link))
            store_report_damage(entry->key, "is missing");
        link->secret = arena_clone(arena, link->secret);
        link->creator = arena_clone(arena, link->creator);
        link->document_key = document->key;
    }
    return sharing;
}

void effect_membership(struct effects *effects, const struct document *document,
                       struct membership membership)
{
    struct record_key key;
    struct buffer packed = {0};
    if (membership.right) {
        pack_array(&packed, 1);
        pack_uint(&packed, membership.right);
    }
    effect_record(effects, key_within(&key, RECORD_MEMBER, document, membership.user), &packed);
    if (membership.right) {
        pack_array(&packed, 1);
        pack_binary(&packed, document->key);
    }
    prefix_of_user(&key, membership.user);
    effect_record(effects, record_key_add_number(&key, ~document->number), &packed);
}

void effect_link(struct effects *effects, const struct document *document,
                 const struct share_link *link)
{
    struct record_key key;
    struct buffer packed = {0};
    if (link->right) {
        pack_array(&packed, 6);
        pack_string(&packed, link->secret);
        pack_binary(&packed, document->key);
        pack_string(&packed, link->creator);
        pack_uint(&packed, link->right);
        pack_uint(&packed, link->created_ms);
        pack_uint(&packed, link->expires_ms);
    }
    effect_record(effects, record_key_named(&key, RECORD_LINK, link->id), &packed);
    if (link->right)
        pack_array(&packed, 0);
    effect_record(effects, key_within(&key, RECORD_DOCUMENT_LINK, document, link->id), &packed);
}

bool service_check(enum right granted, enum right needed, struct bytes service, struct error *error)
{
    return granted >= needed || FAIL(error, ERR_FORBIDDEN, "this needs the role %.*s on %.*s",
                                     BYTES_ARGS(role_name(needed)), BYTES_ARGS(service));
}
