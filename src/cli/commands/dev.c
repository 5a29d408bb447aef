/* A cluster of real `serve` processes on loopback. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "cli/setup.h"
#include "client/api.h"

#define MAX_NODES 7
#define DEFAULT_NODES "3"
#define DEFAULT_PORT "7700"
#define DEFAULT_DIRECTORY "rowlock-data"
#define PEER_PORT_OFFSET 100
#define REDIS_PORT_OFFSET 200
#define ZOOKEEPER_PORT_OFFSET 300
#define LOG_FILE "node.log"

#define START_TIMEOUT_SECONDS 60
#define POLL_NANOSECONDS 20000000

struct dev_node {
    struct path directory;
    char listen[SETTING_TEXT_BYTES];
    pid_t pid; /* 0 unless it is a running child of ours */
    off_t log_offset;
};

struct dev {
    const char *directory;
    size_t count;
    struct dev_node nodes[MAX_NODES];
    struct buffer token; /* the admin's */
    sigset_t signals;
};

static void found_cluster(struct dev *dev, uint64_t port)
{
    struct charter charter;
    charter_create(&charter);
    for (size_t i = 0; i < dev->count; i++) {
        char address[ADDRESS_MAX_BYTES];
        snprintf(address, sizeof address, "127.0.0.1:%" PRIu64, port + PEER_PORT_OFFSET + i);
        charter_add_member(&charter, bytes_of(address), true);
    }
    uint64_t epoch = (uint64_t)time(NULL);
    for (size_t i = 0; i < dev->count; i++) {
        const char *directory = dev->nodes[i].directory.text;
        data_directory_create(directory);
        setup_found(directory, i + 1, epoch, &charter);
    }
    write_admin_token(dev->directory, &charter);
}

static void open_port(const struct dev_node *node, const char *setting, uint64_t offset)
{
    char address[ADDRESS_MAX_BYTES];
    uint64_t port = parse_number("--port", strrchr(node->listen, ':') + 1, 1, UINT16_MAX - offset);
    snprintf(address, sizeof address, "127.0.0.1:%" PRIu64, port + offset);
    settings_file_set(node->directory.text, setting, address);
}

static void prepare(struct dev *dev, const struct invocation *invocation)
{
    size_t existing = 0;
    for (size_t i = 0; i < MAX_NODES; i++) {
        char name[16];
        snprintf(name, sizeof name, "node%zu", i + 1);
        dev->nodes[i].directory = path_join(dev->directory, name);
        existing = data_directory_exists(dev->nodes[i].directory.text) ? i + 1 : existing;
    }
    const char *nodes = option_value(invocation, "nodes", existing ? NULL : DEFAULT_NODES);
    const char *port_text = option_value(invocation, "port", existing ? NULL : DEFAULT_PORT);
    uint64_t port =
        port_text ? parse_number("--port", port_text, 1, UINT16_MAX - PEER_PORT_OFFSET - MAX_NODES)
                  : 0;
    dev->count = nodes ? parse_number("--nodes", nodes, 1, MAX_NODES) : existing;
    if (existing && dev->count != existing)
        quit(EXIT_USAGE, "%s holds a cluster of %zu; leave out --nodes, or choose another --data",
             dev->directory, existing);
    if (option_value(invocation, "listen", NULL) || option_value(invocation, "peer-listen", NULL) ||
        option_value(invocation, "redis-listen", NULL) ||
        option_value(invocation, "zookeeper-listen", NULL))
        quit(EXIT_USAGE,
             "each node needs an address of its own; use --port, --redis and --zookeeper");
    struct settings settings;
    settings_load(&settings, NULL, invocation);
    if (dev->count > 1 && settings.advertise_url[0] && strcmp(settings.advertise_url, NO_URL) != 0)
        quit(EXIT_USAGE,
             "each node needs a URL of its own; set advertise-url in its " SETTINGS_FILE);
    if (settings.tls_certificate[0] || settings.tls_key[0])
        quit(EXIT_USAGE, "this cluster is for loopback, without TLS; see 'rowlock init --help'");
    if (!existing)
        found_cluster(dev, port);

    for (size_t i = 0; i < dev->count; i++) {
        struct dev_node *node = &dev->nodes[i];
        snprintf(node->listen, sizeof node->listen, "127.0.0.1:%" PRIu64, port + i);
        if (port)
            settings_file_set(node->directory.text, "listen", node->listen);
        settings_file_keep_options(node->directory.text, invocation);
        settings_load(&settings, node->directory.text, NULL);
        memcpy(node->listen, settings.listen, sizeof node->listen);
        if (option_value(invocation, "redis", NULL) || (port && settings.redis_listen[0]))
            open_port(node, "redis-listen", REDIS_PORT_OFFSET);
        if (option_value(invocation, "zookeeper", NULL) || (port && settings.zookeeper_listen[0]))
            open_port(node, "zookeeper-listen", ZOOKEEPER_PORT_OFFSET);
    }
}

static void start_node(struct dev *dev, struct dev_node *node)
{
    char program[PATH_MAX] = "";
    int log =
        open(PATH(node->directory.text, LOG_FILE), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    node->log_offset = lseek(log, 0, SEEK_END);
    node->pid =
        log < 0 || readlink("/proc/self/exe", program, sizeof program - 1) < 0 ? -1 : fork();
    if (node->pid < 0)
        quit(EXIT_REFUSED, "cannot start %s: %s", node->directory.text, strerror(errno));
    if (node->pid) {
        close(log);
        return;
    }
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    sigprocmask(SIG_UNBLOCK, &dev->signals, NULL);
    dup2(log, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    execl(program, program, "serve", "--data", node->directory.text, NULL);
    quit(EXIT_REFUSED, "cannot run %s: %s", program, strerror(errno));
}

/* Returns a node that has ended since the last call, or NULL. */
static struct dev_node *reap(struct dev *dev)
{
    for (struct dev_node *node = dev->nodes; node < dev->nodes + dev->count; node++) {
        if (node->pid && waitpid(node->pid, NULL, WNOHANG) == node->pid) {
            node->pid = 0;
            return node;
        }
    }
    return NULL;
}

static void stop_nodes(struct dev *dev)
{
    for (size_t i = 0; i < dev->count; i++) {
        if (dev->nodes[i].pid) {
            kill(dev->nodes[i].pid, SIGCONT); /* in case a test has paused it */
            kill(dev->nodes[i].pid, SIGTERM);
        }
    }
    for (size_t i = 0; i < dev->count; i++)
        if (dev->nodes[i].pid)
            waitpid(dev->nodes[i].pid, NULL, 0);
}

static _Noreturn void give_up(struct dev *dev, const struct dev_node *node, const char *why)
{
    struct buffer log = {0};
    stop_nodes(dev);
    if (!file_read(PATH(node->directory.text, LOG_FILE), &log) &&
        log.size > (size_t)node->log_offset)
        fputs(buffer_string(&log) + node->log_offset, stderr);
    quit(EXIT_REFUSED, "%s %s", node->directory.text, why);
}

/* Asks with this cluster's token, in case the port is another cluster's. */
static bool is_ready(const struct dev_node *node, const char *token)
{
    rowlock *client;
    struct arena arena;
    struct error error;
    struct call call = {.method = "GET", .path = "/v1/status", .arena = &arena};
    arena_init(&arena);
    bool ready = !rowlock_open(&(rowlock_options){.urls = node->listen, .token = token}, &client) &&
                 api_call(client, &call, &error) && value_is_true(value_get(&call.answer, "ready"));
    rowlock_close(client);
    arena_free(&arena);
    return ready;
}

static bool asks_to_stop(int signal_number)
{
    return signal_number == SIGINT || signal_number == SIGTERM;
}

static void read_token(struct dev *dev)
{
    int problem = file_read(PATH(dev->directory, ADMIN_TOKEN_FILE), &dev->token);
    if (problem)
        quit(EXIT_REFUSED, "cannot read %s/" ADMIN_TOKEN_FILE ": %s", dev->directory,
             strerror(problem));
}

/* False if a signal came first. */
static bool wait_until_ready(struct dev *dev)
{
    time_t deadline = time(NULL) + START_TIMEOUT_SECONDS;
    size_t ready = 0;
    while (
        ready < dev->count &&
        !asks_to_stop(sigtimedwait(&dev->signals, NULL, &(struct timespec){0, POLL_NANOSECONDS}))) {
        struct dev_node *ended = reap(dev);
        if (ended)
            give_up(dev, ended, "did not start");
        if (time(NULL) > deadline)
            give_up(dev, &dev->nodes[ready], "did not become ready");
        while (ready < dev->count && is_ready(&dev->nodes[ready], buffer_string(&dev->token)))
            ready++;
    }
    return ready == dev->count;
}

static void announce(const struct dev *dev)
{
    printf("ready: %zu %s, with data and logs in %s. To open the editor as the admin:\n\n"
           "  http://%s/#token=%.*s\n\nTo connect from a shell:\n\n  export ROWLOCK_URL=",
           dev->count, dev->count == 1 ? "node" : "nodes", dev->directory, dev->nodes[0].listen,
           BYTES_ARGS(bytes_trim(buffer_bytes(&dev->token))));
    for (size_t i = 0; i < dev->count; i++)
        printf("%shttp://%s", i ? "," : "", dev->nodes[i].listen);
    printf("\n  export ROWLOCK_TOKEN=$(cat '%s/" ADMIN_TOKEN_FILE "')\n  %s status\n\n"
           "ShareDB clients connect to ws://%s/ws?token=$ROWLOCK_TOKEN, or to any other node.\n"
           "Ctrl-C stops the cluster.\n",
           dev->directory, program_invocation_name, dev->nodes[0].listen);
    fflush(stdout);
}

static enum exit_status run(const struct invocation *invocation)
{
    struct dev *dev = NEW(struct dev);
    dev->directory = option_value(invocation, "data", DEFAULT_DIRECTORY);
    sigemptyset(&dev->signals);
    sigaddset(&dev->signals, SIGINT);
    sigaddset(&dev->signals, SIGTERM);
    sigaddset(&dev->signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &dev->signals, NULL);
    prepare(dev, invocation);
    read_token(dev);
    for (size_t i = 0; i < dev->count; i++)
        start_node(dev, &dev->nodes[i]);

    if (wait_until_ready(dev)) {
        announce(dev);
        while (!asks_to_stop(sigwaitinfo(&dev->signals, NULL)))
            for (struct dev_node *node; (node = reap(dev));)
                fprintf(stderr, "A node has ended. To start it again: %s serve --data '%s'\n",
                        program_invocation_name, node->directory.text);
    }
    stop_nodes(dev);
    buffer_free(&dev->token);
    free(dev);
    return EXIT_DONE;
}

const struct command dev_command = {
    .name = "dev",
    .summary = "Run a whole cluster on this machine",
    .details =
        "The nodes are real processes that sync every write. Node K serves clients on port+K-1,\n"
        "and its peers 100 above that. A node that dies stays dead until 'rowlock serve' starts "
        "it.\n"
        "With an existing directory, the cluster resumes. Settings are stored for every node.\n"
        "It serves loopback without TLS, so it refuses the settings for addresses and TLS.",
    .examples = "rowlock dev\nrowlock dev --nodes 5 --port 9000 --data /tmp/five --session-ttl 30s",
    .options = {{"nodes", "N", "how many (" DEFAULT_NODES ")"},
                {"port", "PORT", "the first node's client port (" DEFAULT_PORT ")"},
                {"data", "DIR", "where the data and admin.token go (" DEFAULT_DIRECTORY ")"},
                {"redis", NULL, "also serve Redis clients, 200 above each client port"},
                {"zookeeper", NULL, "also serve ZooKeeper clients, 300 above each"}},
    .takes_settings = true,
    .run = run,
};
