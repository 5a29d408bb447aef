/* Wires a node to the real clock, disk and network, and runs the event loop.
 *
 * Each turn of the loop reads whatever has arrived, lets the node act on all of it, and then writes
 * each socket once. Load makes the turns longer, and so the batches larger; nothing waits on a
 * timer. */
#include <inttypes.h>
#include <sys/resource.h>

#include "base/files.h"
#include "cli/data_directory.h"
#include "cli/settings.h"
#include "consensus/links.h"
#include "front/front.h"
#include "net/certificates.h"
#include "net/loop_host.h"
#include "store/lmdb_store.h"

#define TICKS_PER_ELECTION_TIMEOUT 10

/* Clients may never take the descriptors that the log and the links need. */
#define RESERVED_DESCRIPTORS 256

struct server {
    struct settings settings;
    uv_loop_t loop;
    struct loop_host host;
    struct streams peer_streams, client_streams;
    uv_prepare_t before_poll;
    uv_check_t after_poll;
    uv_idle_t keep_turning;
    uv_timer_t ticker;
    uv_signal_t signals[2];
    bool tick_due;

    SSL_CTX *peer_tls;
    struct disk *disk;
    struct store *store;
    struct links *links;
    struct node *node;
    struct front *front;
};

static void do_nothing(uv_idle_t *idle)
{
    (void)idle;
}

static void turn(uv_prepare_t *handle)
{
    struct server *server = handle->loop->data;
    bool more = node_turn(server->node);
    /* Peers first: their work overlaps with ours for the clients. */
    more |= streams_flush(&server->peer_streams);
    more |= streams_flush(&server->client_streams);
    more |= front_turn(server->front);
    if (more || server->tick_due)
        uv_idle_start(&server->keep_turning, do_nothing);
    else
        uv_idle_stop(&server->keep_turning);
}

static void note_tick_due(uv_timer_t *timer)
{
    ((struct server *)timer->loop->data)->tick_due = true;
}

/* After the poll, so that a node that was busy reads its peers before it judges them silent. */
static void tick_if_due(uv_check_t *handle)
{
    struct server *server = handle->loop->data;
    if (!server->tick_due)
        return;
    server->tick_due = false;
    links_tick(server->links);
    node_tick(server->node);
    front_tick(server->front);
}

static void close_handle(uv_handle_t *handle, void *context)
{
    (void)context;
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

static void stop(uv_signal_t *handle, int number)
{
    struct server *server = handle->loop->data;
    log_line(LOG_INFO, "stopping on %s", number == SIGINT ? "SIGINT" : "SIGTERM");
    front_stop(server->front);
    links_stop(server->links);
    uv_walk(&server->loop, close_handle, NULL);
}

static void on_link_up(void *server, uint64_t peer)
{
    node_link_up(((struct server *)server)->node, peer);
}

static bool on_frame(void *server, uint64_t peer, struct bytes frame)
{
    return node_receive(((struct server *)server)->node, peer, frame);
}

static size_t raise_descriptor_limit(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur - MIN(RESERVED_DESCRIPTORS, limit.rlim_cur / 2);
}

static uint64_t load_identity(struct server *server, const char *directory)
{
    struct buffer identity = {0};
    int problem = file_read(PATH(directory, IDENTITY_FILE), &identity);
    server->peer_tls = identity_tls(buffer_bytes(&identity));
    uint64_t id =
        server->peer_tls ? certificate_node_id(SSL_CTX_get0_certificate(server->peer_tls)) : 0;
    if (!id)
        fatal("cannot use %s/" IDENTITY_FILE ": %s", directory,
              problem ? strerror(problem) : "it is damaged");
    buffer_free(&identity);
    return id;
}

static void open_parts(struct server *server, const char *directory, uint64_t id)
{
    const struct settings *settings = &server->settings;
    struct host *host = &server->host.host;
    server->store = lmdb_store_open(directory, LMDB_HEADROOM_BYTES);
    server->disk = file_disk_open(PATH(directory, LOG_DIRECTORY));
    server->links = links_open(&(struct links_options){&server->peer_streams, server->peer_tls, id,
                                                       server, on_link_up, on_frame});
    server->node = node_open(&(struct node_options){
        .consensus = {.id = id,
                      .host = host,
                      .disk = server->disk,
                      .network = links_network(server->links),
                      .store = server->store,
                      .election_timeout_ms = settings->election_timeout_ms,
                      .log_retention_bytes = settings->log_retention_bytes},
        .limits = {settings->max_document_bytes, settings->max_message_bytes},
        .cache_bytes = settings->cache_bytes,
        .cluster_version = CLUSTER_VERSION});

    const struct member *self = members_find(node_status(server->node).members, id);
    links_listen(server->links,
                 settings->peer_listen[0] || !self ? settings->peer_listen : self->address);
    server->front =
        front_open(&(struct front_options){.streams = &server->client_streams,
                                           .host = host,
                                           .node = server->node,
                                           .message_bytes = settings->max_message_bytes,
                                           .document_bytes = settings->max_document_bytes,
                                           .client_queue_bytes = settings->max_client_queue_bytes,
                                           .max_clients = raise_descriptor_limit(),
                                           .max_depth = (unsigned)settings->max_depth,
                                           .session_ttl_ms = settings->session_ttl_ms},
                   settings->listen);
}

static void close_parts(struct server *server)
{
    front_free(server->front);
    node_close(server->node);
    links_free(server->links);
    file_disk_close(server->disk);
    lmdb_store_close(server->store);
    SSL_CTX_free(server->peer_tls);
}

static void start_loop(struct server *server)
{
    uv_loop_t *loop = &server->loop;
    uv_loop_init(loop);
    loop->data = server;
    server->peer_streams.loop = server->client_streams.loop = loop;
    loop_host_init(&server->host, loop);

    uint64_t tick_ms = server->settings.election_timeout_ms / TICKS_PER_ELECTION_TIMEOUT;
    uv_prepare_init(loop, &server->before_poll);
    uv_prepare_start(&server->before_poll, turn);
    uv_check_init(loop, &server->after_poll);
    uv_check_start(&server->after_poll, tick_if_due);
    uv_idle_init(loop, &server->keep_turning);
    uv_timer_init(loop, &server->ticker);
    uv_timer_start(&server->ticker, note_tick_due, 0, tick_ms);
    for (size_t i = 0; i < COUNT_OF(server->signals); i++) {
        uv_signal_init(loop, &server->signals[i]);
        uv_signal_start(&server->signals[i], stop, i ? SIGINT : SIGTERM);
    }
}

static enum exit_status run(const struct invocation *invocation)
{
    static char name[32];
    const char *directory = option_value(invocation, "data", NULL);
    if (!directory)
        quit(EXIT_USAGE, "--data is missing; see 'rowlock serve --help'");
    if (!data_directory_exists(directory))
        quit(EXIT_REFUSED, "%s is not the data directory of a node; 'rowlock dev' makes some",
             directory);

    struct server *server = NEW(struct server);
    settings_load(&server->settings, directory, invocation);
    data_directory_lock(directory);
    uint64_t id = load_identity(server, directory);
    snprintf(name, sizeof name, "node%" PRIu64, id);
    logging_configure(name, (enum log_level)server->settings.log_level,
                      (enum log_format)server->settings.log_format);
    reserve_start(directory, server->settings.disk_reserve_bytes);

    start_loop(server);
    open_parts(server, directory, id);
    log_line(LOG_INFO, "serving clients on %s", server->settings.listen);
    uv_run(&server->loop, UV_RUN_DEFAULT);
    close_parts(server);
    uv_loop_close(&server->loop);
    free(server);
    return EXIT_DONE;
}

const struct command serve_command = {
    .name = "serve",
    .summary = "Run one node",
    .details = "Settings come from these options, then from variables such as ROWLOCK_CACHE_SIZE,\n"
               "then from " SETTINGS_FILE " in the data directory.",
    .examples = "rowlock serve --data rowlock-data/node2",
    .options = {{"data", "DIR", "the node's data directory"}},
    .takes_settings = true,
    .run = run,
};
