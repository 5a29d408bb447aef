/* meter: counts acks, their latency and CPU time between a start and a stop. */
#pragma once

#include "options.h"

/* Totals since some earlier time; only differences mean anything. */
struct reading {
    uint64_t time_ns;
    uint64_t server_cpu_ns;
    uint64_t load_cpu_ns;
    uint64_t broadcasts;
    uint64_t repeats;
};

struct meter {
    bool running;
    uint64_t acks;       /* these three count whether running or not */
    uint64_t broadcasts; /* that took a client to its next version */
    uint64_t repeats;    /* of a version that the client had */
    VECTOR(uint64_t) latencies_ns;
    uint64_t overdue; /* of those latencies: keys that were due, and still had no ack at the stop */
    uint64_t unsent_bytes; /* at the stop, for want of room in the sockets */
    uint64_t longest_ns;   /* of all latencies since the start, the drain's too */
    uint64_t reconnected;  /* clients, once each was served again */
    uint64_t first_loss_ns;
    uint64_t last_recovery_ns;
    struct reading start;
    struct reading stop;
};

uint64_t meter_now_ns(void);
void meter_start(struct meter *meter, const struct options *options);
void meter_count_ack(struct meter *meter, uint64_t sent_ns);

/* Counts the wait so far, or a server that falls behind would be judged only by what it finished.
 */
void meter_count_overdue(struct meter *meter, uint64_t due_ns);
void meter_count_loss(struct meter *meter);
void meter_count_recovery(struct meter *meter);
void meter_stop(struct meter *meter, const struct options *options);

/* Opens an object of JSON, and prints the rates, latencies and CPU times into it. */
void meter_print_rates(struct meter *meter, const struct options *options);

/* Prints the result of typing as one line of JSON. */
void meter_print(struct meter *meter, const struct options *options, uint64_t drain_ns);
void meter_free(struct meter *meter);
