/* sharing: a document's members and links, and the one check of rights that they add up to. */
#pragma once

#include "state/catalog.h"
#include "state/effects.h"

#define MEMBERS_PER_DOCUMENT_MAX 1000
#define LINKS_PER_DOCUMENT_MAX 100

/* These numbers are stored. Each includes those before it. */
enum right {
    RIGHT_NONE,
    RIGHT_VIEW,
    RIGHT_EDIT,
    RIGHT_MANAGE, /* to create, delete and move: an editor whose token says so */
    RIGHT_OWN
};

/* Who asks, as the front end has found. */
struct claimant {
    struct bytes user;
    const struct credential *credential;
    enum right granted; /* by the token, on the document in question */
};

enum right right_of(struct state *state, struct bytes document_key, struct claimant claimant);

/* The error is the same whether or not the document exists. */
bool right_check(struct state *state, struct bytes document_key, struct claimant claimant,
                 enum right needed, struct error *error);

struct bytes role_name(enum right right);

/* Tokens are granted these as if they were collections. */
#define SERVICE_LOCKS BYTES("@locks")
#define SERVICE_IDS BYTES("@ids")
#define SERVICE_TRANSACTIONS BYTES("@transactions")

bool service_check(enum right granted, enum right needed, struct bytes service,
                   struct error *error);

/* RIGHT_NONE if it names none. An editor is RIGHT_EDIT. */
enum right role_find(struct bytes name);

struct share_link {
    struct bytes id, secret, document_key, creator;
    enum right right;
    uint64_t created_ms, expires_ms;
};

/* It borrows from `id`, and lasts until the next read of the ledger. */
bool link_find(const struct state *state, struct bytes id, struct share_link *out);

struct membership {
    struct bytes user;
    enum right right;
};

/* Lives in the arena that it was asked for with. */
struct sharing {
    struct {
        struct membership *items;
        size_t count;
    } members;
    struct {
        struct share_link *items;
        size_t count;
    } links;
};

struct sharing sharing_of(struct state *state, struct arena *arena,
                          const struct document *document);

enum right membership_find(const struct state *state, const struct document *document,
                           struct bytes user);

/* The keys of the documents that the user is a member of. */
struct catalog_page membership_list(struct state *state, struct arena *arena, struct bytes user,
                                    struct bytes after, size_t limit);

/* RIGHT_NONE takes either away. */
void effect_membership(struct effects *effects, const struct document *document,
                       struct membership membership);
void effect_link(struct effects *effects, const struct document *document,
                 const struct share_link *link);
