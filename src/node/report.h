/* report: how a member is doing. Each sends its own to all others a few times a second, so any
 * node can answer for the cluster, and the leader knows whom it can count on. */
#pragma once

#include "base/reserve.h"
#include "consensus/consensus.h"
#include "net/url.h"

#define PROGRAM_VERSION_BYTES 32
#define PROBLEM_BYTES 160

/* What checking a replica found. */
struct finding {
    uint64_t index; /* 0 until a check has ended */
    uint64_t digest;
    char problem[PROBLEM_BYTES]; /* empty if the files are whole */
};

struct report {
    uint64_t id;
    uint64_t heard_ms; /* by this node's clock */
    uint64_t date_ms;  /* by its own; 0 from a program that does not say */
    char program_version[PROGRAM_VERSION_BYTES];
    uint64_t cluster_version; /* the newest that it supports */
    enum role role;
    uint64_t term, applied_index;
    uint64_t lag; /* entries that it knows to have committed, and has not applied */
    uint64_t store_bytes, log_bytes;
    uint64_t copied_bytes; /* of a state transfer that it is receiving */
    struct disk_space disk;
    bool is_leaving;
    struct finding finding;
    char client_url[URL_MAX_BYTES]; /* empty if it advertises none */
};

struct node;

/* Sets the URL in this node's reports. */
void node_advertise(struct node *node, const char *client_url);
