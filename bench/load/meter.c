#include "meter.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "outcome.h"

#define NS_PER_S 1000000000ULL

/* In /proc/PID/stat, from `state` to the field before `utime`. */
#define FIELDS_BEFORE_CPU_TIME 11

static uint64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

uint64_t meter_now_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

/* User and system time of all its threads. */
static uint64_t process_cpu_ns(uint64_t pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%" PRIu64 "/stat", pid);
    struct buffer stat = {0};
    int status = file_read(path, &stat);
    if (status != 0)
        fatal("cannot read %s: %s", path, strerror(status));

    /* The program's name comes first, and may hold spaces and brackets. */
    const char *name_end = strrchr(buffer_string(&stat), ')');
    struct bytes rest = name_end && name_end[1] ? bytes_of(name_end + 2) : NO_BYTES;
    for (int i = 0; i < FIELDS_BEFORE_CPU_TIME; i++)
        bytes_split(&rest, ' ');
    uint64_t user_ticks, system_ticks;
    if (!bytes_to_number(bytes_split(&rest, ' '), &user_ticks) ||
        !bytes_to_number(bytes_split(&rest, ' '), &system_ticks))
        fatal("cannot find the CPU time in %s", path);
    buffer_free(&stat);
    return (user_ticks + system_ticks) * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
}

static struct reading take_reading(const struct meter *meter, const struct options *options)
{
    struct reading reading = {
        .time_ns = meter_now_ns(),
        .load_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID),
        .broadcasts = meter->broadcasts,
        .repeats = meter->repeats,
    };
    for (size_t i = 0; i < options->server_pids.count; i++)
        reading.server_cpu_ns += process_cpu_ns(options->server_pids.items[i]);
    return reading;
}

void meter_start(struct meter *meter, const struct options *options)
{
    meter->start = take_reading(meter, options);
    meter->running = true;
    meter->latencies_ns.count = meter->overdue = meter->unsent_bytes = meter->longest_ns = 0;
}

void meter_count_ack(struct meter *meter, uint64_t sent_ns)
{
    meter->acks++;
    uint64_t latency_ns = meter_now_ns() - sent_ns;
    meter->longest_ns = MAX(meter->longest_ns, latency_ns);
    if (meter->running)
        VECTOR_PUSH(meter->latencies_ns, latency_ns);
}

void meter_count_overdue(struct meter *meter, uint64_t due_ns)
{
    meter->overdue++;
    VECTOR_PUSH(meter->latencies_ns, meter->stop.time_ns - due_ns);
}

void meter_count_loss(struct meter *meter)
{
    if (!meter->first_loss_ns)
        meter->first_loss_ns = meter_now_ns();
}

void meter_count_recovery(struct meter *meter)
{
    meter->reconnected++;
    meter->last_recovery_ns = meter_now_ns();
}

void meter_stop(struct meter *meter, const struct options *options)
{
    meter->stop = take_reading(meter, options);
    meter->running = false;
}

static int compare_numbers(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

/* By nearest rank, from the sorted latencies. */
static double percentile_ms(const struct meter *meter, size_t percent)
{
    size_t rank = (meter->latencies_ns.count * percent + 99) / 100;
    return (double)meter->latencies_ns.items[rank - 1] / 1e6;
}

void meter_print_rates(struct meter *meter, const struct options *options)
{
    size_t acks = meter->latencies_ns.count - meter->overdue;
    if (acks == 0)
        give_up("stalled: nothing was acknowledged during the measurement");
    qsort(meter->latencies_ns.items, meter->latencies_ns.count, sizeof(uint64_t), compare_numbers);

    struct reading start = meter->start, stop = meter->stop;
    double seconds = (double)(stop.time_ns - start.time_ns) / 1e9;
    printf("{\"seconds\":%.3f,\"acks\":%zu,\"acks_per_s\":%.1f", seconds, acks,
           (double)acks / seconds);
    printf(",\"p50_ms\":%.3f,\"p99_ms\":%.3f,\"max_ms\":%.3f", percentile_ms(meter, 50),
           percentile_ms(meter, 99), percentile_ms(meter, 100));
    if (options->server_pids.count)
        printf(",\"server_cpu_us_per_ack\":%.2f",
               (double)(stop.server_cpu_ns - start.server_cpu_ns) / 1e3 / (double)acks);
    printf(",\"load_cpu_us_per_ack\":%.2f",
           (double)(stop.load_cpu_ns - start.load_cpu_ns) / 1e3 / (double)acks);
}

void meter_print(struct meter *meter, const struct options *options, uint64_t drain_ns)
{
    meter_print_rates(meter, options);
    printf(",\"workload\":\"%s\",\"documents\":%" PRIu64 ",\"writers\":%" PRIu64
           ",\"watchers\":%" PRIu64 ",\"size_bytes\":%" PRIu64 ",\"seed\":%" PRIu64,
           options->workload, options->documents, options->writers, options->watchers,
           options->size_bytes, options->seed);
    printf(",\"broadcasts\":%" PRIu64 ",\"repeats\":%" PRIu64,
           meter->stop.broadcasts - meter->start.broadcasts,
           meter->stop.repeats - meter->start.repeats);
    printf(",\"longest_wait_ms\":%.1f", (double)meter->longest_ns / 1e6);
    if (options->rate)
        printf(",\"offered_per_s\":%" PRIu64 ",\"overdue\":%" PRIu64 ",\"unsent_bytes\":%" PRIu64,
               options->rate, meter->overdue, meter->unsent_bytes);
    if (meter->reconnected)
        printf(",\"reconnected\":%" PRIu64 ",\"recovery_ms\":%.1f", meter->reconnected,
               (double)(meter->last_recovery_ns - meter->first_loss_ns) / 1e6);
    printf(",\"drain_ms\":%.1f,\"verified_keystrokes\":%" PRIu64 "}\n", (double)drain_ns / 1e6,
           meter->acks);
    fflush(stdout);
}

void meter_free(struct meter *meter)
{
    VECTOR_FREE(meter->latencies_ns);
}
