#include "options.h"

#include <getopt.h>
#include <stdio.h>

static const char USAGE[] =
    "Usage: rowlock-load [options] HOST:PORT...\n"
    "Types into rich-text documents over the ShareDB protocol, checks the result, and prints\n"
    "one line of JSON. Clients are spread over the addresses. The exit status is 1 if a server\n"
    "was wrong, and 3 if it stalled, refused or went away.\n"
    "\n"
    "  --workload NAME   many (default), hot, big, small or one; sets the next four\n"
    "  --documents N\n"
    "  --writers N       per document, each with one op in flight\n"
    "  --watchers N      per document\n"
    "  --size BYTES      of each document at the start\n"
    "  --rate N          keys a second in all, each timed from when it was due; by default,\n"
    "                    a writer types as soon as it has its ack\n"
    "  --pipeline        with --rate and one writer: send each key without waiting for acks\n"
    "  --until-seen      one key at a time, timed until a watcher has it; implied by one\n"
    "  --intervals N     measure, check and print N times, and cut the documents back between\n"
    "  --hold            once all have subscribed, print \"ready\" and wait for SIGUSR1\n"
    "  --reconnect       after losing a connection, resubscribe and resend at the next address\n"
    "  --lenient         for ShareDB on MongoDB and Redis: fetch what a broadcast skips, and\n"
    "                    with --reconnect, start again after an error too\n"
    "  --msgpack         use the subprotocol rowlock.msgpack\n"
    "  --tls FILE        connect through TLS, and trust this certificate\n"
    "  --source HOST     the local address to connect from\n"
    "  --warm-up SECONDS default 1\n"
    "  --seconds SECONDS to measure; default 4\n"
    "  --timeout SECONDS without an ack, or for one step of setting up or draining; default 30\n"
    "  --seed N          default 1\n"
    "  --token TOKEN,... which the clients take in turn; default $ROWLOCK_TOKEN\n"
    "  --server-pid PID  a process whose CPU time to count; may be repeated\n"
    "\n"
    "  --calls KIND      instead of typing, each client makes one call after the other: "
    "own-locks,\n"
    "                    one-lock, redis-own-locks, redis-one-lock, snowflakes, segments, edits,\n"
    "                    transactions or sagas\n"
    "  --clients N       default 64\n"
    "  --name NAME       starts the names of locks, counters, documents and sagas\n"
    "  --batch N         ids in one call; default 1000\n"
    "  --participant-port PORT  on 127.0.0.1, where to serve the sagas' steps\n";

static const struct workload {
    const char *name;
    uint64_t documents, writers, watchers, size_bytes;
} WORKLOADS[] = {
    {"many", 500, 1, 1, KIB}, {"hot", 1, 50, 0, KIB}, {"big", 8, 1, 1, MIB},
    {"small", 8, 1, 1, KIB},  {"one", 1, 1, 1, KIB},
};

static const struct option FLAGS[] = {
    {"workload", required_argument, NULL, 'l'},
    {"documents", required_argument, NULL, 'd'},
    {"writers", required_argument, NULL, 'w'},
    {"watchers", required_argument, NULL, 'a'},
    {"size", required_argument, NULL, 'z'},
    {"rate", required_argument, NULL, 'R'},
    {"pipeline", no_argument, NULL, 'P'},
    {"until-seen", no_argument, NULL, 'U'},
    {"intervals", required_argument, NULL, 'I'},
    {"hold", no_argument, NULL, 'H'},
    {"reconnect", no_argument, NULL, 'C'},
    {"lenient", no_argument, NULL, 'G'},
    {"msgpack", no_argument, NULL, 'M'},
    {"tls", required_argument, NULL, 'T'},
    {"source", required_argument, NULL, 'S'},
    {"warm-up", required_argument, NULL, 'u'},
    {"seconds", required_argument, NULL, 's'},
    {"timeout", required_argument, NULL, 'o'},
    {"seed", required_argument, NULL, 'e'},
    {"token", required_argument, NULL, 't'},
    {"server-pid", required_argument, NULL, 'p'},
    {"calls", required_argument, NULL, 'c'},
    {"clients", required_argument, NULL, 'i'},
    {"name", required_argument, NULL, 'n'},
    {"batch", required_argument, NULL, 'b'},
    {"participant-port", required_argument, NULL, 'r'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

#define UNSET UINT64_MAX
#define MAX_COUNT 100000
#define MAX_RATE 10000000
#define MAX_SECONDS 3600

static _Noreturn void refuse(const char *what, const char *text)
{
    fprintf(stderr, "rowlock-load: bad %s: %s (see --help)\n", what, text);
    exit(2);
}

static uint64_t read_number(const char *flag, uint64_t lowest, uint64_t highest)
{
    uint64_t number;
    if (!bytes_to_number(bytes_of(optarg), &number) || number < lowest || number > highest)
        refuse(flag, optarg);
    return number;
}

static double read_seconds(const char *flag, double lowest)
{
    char *end;
    double seconds = strtod(optarg, &end);
    if (end == optarg || *end || !(seconds >= lowest && seconds <= MAX_SECONDS))
        refuse(flag, optarg);
    return seconds;
}

static void read_tokens(struct options *options, char *list)
{
    options->tokens.count = 0;
    while (list)
        VECTOR_PUSH(options->tokens, strsep(&list, ","));
}

static void read_flag(struct options *options, int flag)
{
    switch (flag) {
    case 'l':
        options->workload = optarg;
        break;
    case 'd':
        options->documents = read_number("--documents", 1, MAX_COUNT);
        break;
    case 'w':
        options->writers = read_number("--writers", 1, MAX_COUNT);
        break;
    case 'a':
        options->watchers = read_number("--watchers", 0, MAX_COUNT);
        break;
    case 'z':
        options->size_bytes = read_number("--size", 1, 64 * MIB);
        break;
    case 'R':
        options->rate = read_number("--rate", 1, MAX_RATE);
        break;
    case 'I':
        options->intervals = read_number("--intervals", 1, MAX_COUNT);
        break;
    case 'P':
        options->pipelines = true;
        break;
    case 'U':
        options->until_seen = true;
        break;
    case 'H':
        options->holds = true;
        break;
    case 'C':
        options->reconnects = true;
        break;
    case 'G':
        options->is_lenient = true;
        break;
    case 'M':
        options->format = FORMAT_MSGPACK;
        break;
    case 'T':
        options->tls_authority = optarg;
        break;
    case 'S':
        options->source = optarg;
        break;
    case 'u':
        options->warm_up_s = read_seconds("--warm-up", 0);
        break;
    case 's':
        options->measure_s = read_seconds("--seconds", 0.01);
        break;
    case 'o':
        options->timeout_s = read_seconds("--timeout", 0.01);
        break;
    case 'e':
        options->seed = read_number("--seed", 0, UINT32_MAX);
        break;
    case 't':
        read_tokens(options, optarg);
        break;
    case 'p':
        VECTOR_PUSH(options->server_pids, read_number("--server-pid", 1, INT32_MAX));
        break;
    case 'c':
        options->calls = optarg;
        break;
    case 'i':
        options->clients = read_number("--clients", 1, MAX_COUNT);
        break;
    case 'n':
        options->name = optarg;
        break;
    case 'b':
        options->batch = read_number("--batch", 1, MAX_COUNT);
        break;
    case 'r':
        options->participant_port = read_number("--participant-port", 1, UINT16_MAX);
        break;
    default:
        fputs(USAGE, flag == 'h' ? stdout : stderr);
        exit(flag == 'h' ? 0 : 2);
    }
}

static const struct workload *find_workload(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(WORKLOADS); i++)
        if (strcmp(WORKLOADS[i].name, name) == 0)
            return &WORKLOADS[i];
    refuse("--workload", name);
}

static void default_to(uint64_t *setting, uint64_t preset)
{
    if (*setting == UNSET)
        *setting = preset;
}

static void check_combination(const struct options *options)
{
    if (options->pipelines && (!options->rate || options->writers > 1))
        refuse("--pipeline", "it needs --rate and one writer");
    if (options->until_seen &&
        (options->rate || options->documents > 1 || options->writers > 1 || options->watchers != 1))
        refuse("--until-seen", "it needs one document, writer and watcher, and no --rate");
    if (options->calls && (options->format != FORMAT_JSON || options->reconnects || options->rate))
        refuse("--calls", "--msgpack, --reconnect and --rate are for typing");
}

void options_parse(struct options *options, int argc, char **argv)
{
    static char no_token[1];
    char *tokens = getenv("ROWLOCK_TOKEN");
    *options = (struct options){
        .workload = "many",
        .documents = UNSET,
        .writers = UNSET,
        .watchers = UNSET,
        .size_bytes = UNSET,
        .seed = 1,
        .intervals = 1,
        .name = "bench",
        .clients = 64,
        .batch = 1000,
        .warm_up_s = 1,
        .measure_s = 4,
        .timeout_s = 30,
    };
    read_tokens(options, tokens ? tokens : no_token);
    for (int flag; (flag = getopt_long(argc, argv, "h", FLAGS, NULL)) != -1;)
        read_flag(options, flag);
    for (int i = optind; i < argc; i++)
        VECTOR_PUSH(options->addresses, argv[i]);
    if (options->addresses.count == 0)
        refuse("arguments", "no HOST:PORT");

    const struct workload *workload = find_workload(options->workload);
    default_to(&options->documents, workload->documents);
    default_to(&options->writers, workload->writers);
    default_to(&options->watchers, workload->watchers);
    default_to(&options->size_bytes, workload->size_bytes);
    if (options->documents * (options->writers + options->watchers) > MAX_COUNT)
        refuse("arguments", "too many clients");
    options->until_seen |= strcmp(workload->name, "one") == 0;
    check_combination(options);
}

void options_free(struct options *options)
{
    VECTOR_FREE(options->addresses);
    VECTOR_FREE(options->tokens);
    VECTOR_FREE(options->server_pids);
}
