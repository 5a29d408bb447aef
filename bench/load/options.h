/* options: the command line. */
#pragma once

#include "base/json.h"

struct options {
    VECTOR(const char *) addresses;
    VECTOR(uint64_t) server_pids;
    VECTOR(char *) tokens; /* never empty */
    const char *workload;
    uint64_t documents;
    uint64_t writers;  /* per document */
    uint64_t watchers; /* per document */
    uint64_t size_bytes;
    uint64_t seed;
    uint64_t rate; /* keys a second from all writers together; 0 for a closed loop */
    uint64_t intervals;
    bool until_seen;
    bool pipelines;
    bool reconnects;
    bool is_lenient;
    bool holds;
    enum json_format format;
    const char *tls_authority;
    const char *source;
    const char *calls; /* NULL for typing; the next four are for calls */
    const char *name;
    uint64_t clients;
    uint64_t batch;
    uint64_t participant_port;
    double warm_up_s;
    double measure_s;
    double timeout_s;
};

/* Borrows from `argv`. Exits with status 2 on a mistake. */
void options_parse(struct options *options, int argc, char **argv);
void options_free(struct options *options);
