/* Puts the parts together, and runs the event loop.
 *
 * Each turn of the loop reads whatever has arrived, lets the node act on all of it, and then writes
 * each socket once. Load makes the turns longer, and so the batches larger; nothing waits on a
 * timer. */
#include "cli/server/server.h"

#include <inttypes.h>
#include <sys/resource.h>

#include "base/chore.h"
#include "base/files.h"
#include "cli/setup.h"
#include "consensus/vote.h"
#include "store/lmdb_store.h"

#define TICKS_PER_ELECTION_TIMEOUT 10

/* Clients may never take the descriptors that the log and the links need. */
#define RESERVED_DESCRIPTORS 256

static void do_nothing(uv_idle_t *idle)
{
    (void)idle;
}

static void turn(uv_prepare_t *handle)
{
    struct server *server = handle->loop->data;
    bool more = streams_shake_hands(&server->peer_streams);
    more |= streams_shake_hands(&server->client_streams);
    more |= node_turn(server->node);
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
    credentials_renew_if_due(server);
    links_tick(server->links);
    node_tick(server->node);
    front_tick(server->front);
    lifecycle_tick(server);
}

static void on_link_up(void *server, uint64_t peer)
{
    node_link_up(((struct server *)server)->node, peer);
}

static bool on_frame(void *server, uint64_t peer, struct bytes frame)
{
    return node_receive(((struct server *)server)->node, peer, frame);
}

static bool is_removed(void *server, uint64_t peer)
{
    return node_knows_as_removed(((struct server *)server)->node, peer);
}

static void on_guest(void *server, uint64_t guest, struct bytes frame)
{
    reception_take(&((struct server *)server)->reception, guest, frame);
}

static bool check_other_files(void *context, struct error *error)
{
    struct server *server = context;
    SSL_CTX *identity = data_directory_read_identity(server->directory, error);
    bool is_whole = identity;
    SSL_CTX_free(identity);
    return is_whole && vote_check(server->disk, error);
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

static struct client_limits fit_to_descriptors(struct client_limits limits)
{
    size_t descriptors = raise_descriptor_limit();
    limits.connections = MIN(limits.connections, descriptors);
    limits.user_connections = MIN(limits.user_connections, limits.connections / 2);
    return limits;
}

static void open_parts(struct server *server, SSL_CTX *identity)
{
    const struct settings *settings = &server->settings;
    struct host *host = &server->host.host;
    reserve_start(server->directory, settings->disk_reserve_bytes);
    server->store = lmdb_store_open(server->directory, LMDB_HEADROOM_BYTES);
    server->disk = file_disk_open(PATH(server->directory, LOG_DIRECTORY));
    server->links =
        links_open(&(struct links_options){&server->peer_streams, server->id, settings->peer_listen,
                                           server, on_link_up, on_frame, is_removed, on_guest});
    credentials_use_identity(server, identity);
    server->node = node_open(
        &(struct node_options){.consensus = {.id = server->id,
                                             .host = host,
                                             .disk = server->disk,
                                             .network = links_network(server->links),
                                             .store = server->store,
                                             .election_timeout_ms = settings->election_timeout_ms,
                                             .log_retention_bytes = settings->log_retention_bytes},
                               .limits = {{.size_bytes = settings->max_document_bytes,
                                           .depth = (unsigned)settings->max_depth},
                                          settings->max_message_bytes,
                                          settings->history_retention_ms,
                                          settings->max_user_sessions,
                                          settings->max_user_locks,
                                          settings->clients.link_percent,
                                          settings->feed_retention_ms},
                               .cache_bytes = settings->cache_bytes,
                               .cluster_version = supported_cluster_version(),
                               .check_other_files = check_other_files,
                               .context = server});

    credentials_renew_if_due(server);
    server->reception =
        (struct reception){.node = server->node, .links = server->links, .host = host};
    server->front = front_open(
        &(struct front_options){
            .streams = &server->client_streams,
            .host = host,
            .node = server->node,
            .message_bytes = settings->max_message_bytes,
            .document_bytes = settings->max_document_bytes,
            .client_queue_bytes = settings->max_client_queue_bytes,
            .limits = fit_to_descriptors(settings->clients),
            .allowed_origins = settings->allowed_origins,
            .directory = server->directory,
            .redis_address = settings->redis_listen[0] ? settings->redis_listen : NULL,
            .zookeeper_address = settings->zookeeper_listen[0] ? settings->zookeeper_listen : NULL,
            .allows_anonymous_locks = settings->anonymous_locks,
            .max_depth = (unsigned)settings->max_depth,
            .session_ttl_ms = settings->session_ttl_ms},
        settings->listen);
    struct error error;
    if (!credentials_load_client_tls(server, &error))
        fatal("%s", error.message);
}

static void close_parts(struct server *server)
{
    front_free(server->front);
    node_close(server->node);
    links_free(server->links);
    file_disk_close(server->disk);
    lmdb_store_close(server->store);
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
    lifecycle_start(server);
}

enum exit_status server_run(const char *directory, const struct settings *settings)
{
    static char name[32];
    struct server *server = NEW(struct server);
    server->directory = directory;
    server->settings = *settings;
    SSL_CTX *identity = data_directory_load_identity(directory, &server->id);
    snprintf(name, sizeof name, "node%" PRIu64, server->id);
    logging_configure(name, (enum log_level)settings->log_level,
                      (enum log_format)settings->log_format);

#ifdef ROWLOCK_TEST_BUILD
    const char *bulk = environment_or("TEST_BULK_BYTES", NULL);
    if (bulk)
        bulk_bytes = parse_number("TEST_BULK_BYTES", bulk, 1, UINT32_MAX);
#endif
    heap_start();
    start_loop(server);
    open_parts(server, identity);
    log_line(LOG_INFO, "serving clients on %s%s", settings->listen,
             settings->tls_key[0] ? ", with TLS" : "");
    freeing_host = &server->host.host;
    uv_run(&server->loop, UV_RUN_DEFAULT);
    freeing_host = NULL;
    close_parts(server);
    uv_run(&server->loop, UV_RUN_DEFAULT); /* for the chores that clear away what was left */
    ASSERT(!uv_loop_alive(&server->loop));
    uv_loop_close(&server->loop);
    enum exit_status status = server->lifecycle.exit_status;
    free(server);
    return status;
}
