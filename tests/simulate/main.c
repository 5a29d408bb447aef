/* rowlock-simulate: runs many seeds of the simulator, and sums them up.
 *
 * A violation ends its process, so the seeds run in workers, and one that dies is replaced. */
#include <getopt.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "sim/sim.h"
#include "sim/swarm.h"

#define MAX_JOBS 256
#define USUAL_COUNT 1000
#define CPU_SECONDS_PER_SEED 60
#define EXIT_USAGE 2

static const char usage[] =
    "Usage: rowlock-simulate [--seed N] [--count N] [--seconds N] [--jobs N] [--log]\n"
    "  --seed N     the first seed (default 1); without --count or --seconds, the only one\n"
    "  --count N    run N seeds (default 1000)\n"
    "  --seconds N  start no seed after N seconds\n"
    "  --jobs N     run N seeds at a time (default 1, at most 256)\n"
    "  --log        show the faults, and what the nodes log\n";

struct options {
    uint64_t first_seed, count, seconds, jobs;
};

struct worker {
    pid_t pid;
    uint64_t seed, passed;
    struct swarm_outcome total;
};

/* Shared by all processes. */
struct board {
    struct options options;
    uint64_t started_ms;
    atomic_uint_fast64_t taken;
    struct worker workers[MAX_JOBS];
};

static _Noreturn void refuse_usage(void)
{
    fputs(usage, stderr);
    exit(EXIT_USAGE);
}

static uint64_t read_number(uint64_t lowest, uint64_t highest)
{
    uint64_t number;
    if (!bytes_to_number(bytes_of(optarg), &number) || number < lowest || number > highest)
        refuse_usage();
    return number;
}

static struct options read_options(int argc, char **argv)
{
    static const struct option names[] = {{"seed", required_argument, NULL, 's'},
                                          {"count", required_argument, NULL, 'c'},
                                          {"seconds", required_argument, NULL, 't'},
                                          {"jobs", required_argument, NULL, 'j'},
                                          {"log", no_argument, NULL, 'l'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    struct options options = {.first_seed = 1, .jobs = 1};
    uint64_t usual_count = USUAL_COUNT;
    for (int option; (option = getopt_long(argc, argv, "", names, NULL)) != -1;) {
        switch (option) {
        case 's':
            options.first_seed = read_number(0, INT64_MAX);
            usual_count = 1;
            break;
        case 'c':
            options.count = read_number(1, INT64_MAX);
            break;
        case 't':
            options.seconds = read_number(1, UINT32_MAX);
            break;
        case 'j':
            options.jobs = read_number(1, MAX_JOBS);
            break;
        case 'l':
            setenv("SIM_LOG", "1", true);
            break;
        case 'h':
            fputs(usage, stdout);
            exit(EXIT_SUCCESS);
        default:
            refuse_usage();
        }
    }
    if (optind < argc)
        refuse_usage();
    if (!options.count)
        options.count = options.seconds ? INT64_MAX : usual_count;
    return options;
}

static uint64_t real_time_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static bool take_seed(struct board *board, uint64_t *seed)
{
    const struct options *options = &board->options;
    uint64_t place = board->taken++;
    if (place >= options->count ||
        (options->seconds && real_time_ms() - board->started_ms >= options->seconds * 1000))
        return false;
    *seed = options->first_seed + place;
    return true;
}

static void start_worker(struct board *board, struct worker *worker)
{
    EXPECT(fflush(stdout) == 0);
    pid_t parent = getpid(), pid = fork();
    EXPECT(pid >= 0);
    if (pid) {
        worker->pid = pid;
        return;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    while (getppid() == parent && take_seed(board, &worker->seed)) {
        /* The signal ends a seed that loops without end. */
        setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_sec = CPU_SECONDS_PER_SEED},
                  NULL);
        struct swarm_outcome outcome = swarm_run(worker->seed);
        swarm_add_outcome(&worker->total, &outcome);
        worker->passed++;
    }
    exit(EXIT_SUCCESS);
}

/* Returns the number of violations. */
static uint64_t run_workers(struct board *board, const char *program)
{
    uint64_t violations = 0;
    for (size_t i = 0; i < board->options.jobs; i++)
        start_worker(board, &board->workers[i]);
    int status;
    for (pid_t pid; (pid = wait(&status)) > 0;) {
        struct worker *worker = board->workers;
        while (worker->pid != pid)
            worker++;
        worker->pid = 0;
        if (!status)
            continue;
        violations++;
        printf("Seed %" PRIu64 " failed (%s). Replay it with: %s --seed %" PRIu64 " --log\n",
               worker->seed, WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "see above",
               program, worker->seed);
        start_worker(board, worker);
    }
    return violations;
}

static double workers_cpu_seconds(void)
{
    struct rusage used;
    getrusage(RUSAGE_CHILDREN, &used);
    timeradd(&used.ru_utime, &used.ru_stime, &used.ru_utime);
    return (double)used.ru_utime.tv_sec + (double)used.ru_utime.tv_usec / 1e6;
}

static void print_summary(const struct board *board, uint64_t violations)
{
    struct swarm_outcome total = {0};
    uint64_t seeds = violations;
    for (size_t i = 0; i < board->options.jobs; i++) {
        swarm_add_outcome(&total, &board->workers[i].total);
        seeds += board->workers[i].passed;
    }
    for (enum tally tally = 0; tally < TALLY_KINDS; tally++)
        printf("%12" PRIu64 "  %s\n", total.tally[tally], tally_description(tally));
    double simulated = (double)total.simulated_ms / 1000, cpu = workers_cpu_seconds();
    printf("\n%.0f simulated seconds in %.2f CPU seconds: %.0f per CPU second\n", simulated, cpu,
           simulated / cpu);
    printf("Trace: %016" PRIx64 "\n", total.trace);
    printf("Seeds: %" PRIu64 ", from %" PRIu64 ". Violations: %" PRIu64 ".\n", seeds,
           board->options.first_seed, violations);
}

int main(int argc, char **argv)
{
    struct board *board =
        mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    EXPECT(board != MAP_FAILED);
    board->options = read_options(argc, argv);
    board->started_ms = real_time_ms();
    uint64_t violations = run_workers(board, argv[0]);
    print_summary(board, violations);
    return violations ? EXIT_FAILURE : EXIT_SUCCESS;
}
