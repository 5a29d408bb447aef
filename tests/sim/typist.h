/* typist: the user of an editor. Types anywhere, also into others' locked rows. Takes, awaits
 * and renews locks, switches the mode, and dozes off while holding one, to carry on afterwards
 * under its old fence. */
#pragma once

#include "sim/editor.h"

struct typist_habits {
    uint64_t gap_ms; /* the mean time between two deeds */
    uint64_t ttl_ms;
    unsigned locking_percent, dozing_percent, roaming_percent; /* of its deeds */
    unsigned formatting_percent;                               /* of its ops */
    unsigned fencing_percent;                                  /* of the locks that it gets */
    unsigned waiting_percent, switching_percent;               /* of its requests for locks */
};

struct typist {
    struct sim_actor actor;
    struct editor editor;
    struct typist_habits habits;
    struct sim_call call;     /* about its lock or its session */
    uint64_t call_started_ms; /* by the fastest clock */
    uint64_t fence;           /* of the lock that it believes it holds, or 0 */
    uint64_t ticket;          /* likewise, of the one that it waits for */
    struct request wanted;    /* its last request for a lock */
    uint64_t renewal_due_ms;
    size_t cursor;
    enum request_kind call_kind;
    bool has_stopped;
};

/* Creates the document that all typists share. */
void typists_prepare(struct sim *sim);

void typist_start(struct typist *typist, struct witness *witness, unsigned number,
                  struct typist_habits habits);

/* It does nothing more, but its editor carries on. */
void typist_stop(struct typist *typist);

/* Waits until the editors have converged, and frees what they hold. */
void typists_finish(struct typist *typists, size_t count);
