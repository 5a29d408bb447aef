/* archivist: a user who works on documents of every type from any node. Pastes, locks, names
 * versions, deletes and purges; reads past versions as a front end does, and restores them. */
#pragma once

#include "sim/calls.h"
#include "sim/shelf_requests.h"
#include "sim/witness.h"

struct archivist {
    struct sim_actor actor;
    struct witness *witness;
    struct archivist_habits habits;
    char name[SESSION_KEY_BYTES]; /* is its user, and the key of its sessions */
    struct arena scratch;

    struct chronicle *chronicle; /* of the document that it is busy with */
    struct sim_node *node;
    struct sim_call call;
    enum request_kind call_kind;

    /* The past version that it wants, and what the read found. */
    struct replay replay;
    uint64_t time_ms; /* 0 unless it asks by time */
    uint64_t found_version, found_oldest_version;
    bool is_replaying;
};

void archivist_start(struct archivist *archivist, struct witness *witness, unsigned number,
                     struct archivist_habits habits);

/* Waits for its call to end, and starts no other. */
void archivist_finish(struct archivist *archivist);
