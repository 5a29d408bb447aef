/* Streams the store as of one moment, which lies after every write that was acknowledged before the
 * request. A worker reads each part, once the client has taken the one before. */
#include "front/rest/exchange.h"

#include "store/backup.h"

#define MERGE_TIMEOUT_MS 30000
#define PIECE_BYTES MIB

struct backup {
    struct job job;
    struct exchange *exchange; /* NULL once it has gone */
    struct dump_reader reader;
    struct buffer part;
    size_t sent_bytes; /* of the part, which is as large as its largest record */
    bool busy;
};

static void abandon(struct backup *backup)
{
    backup->exchange = NULL;
    if (backup->busy)
        return;
    dump_reader_close(&backup->reader);
    buffer_free(&backup->part);
    free(backup);
}

static void read_part(struct job *job)
{
    struct backup *backup = CONTAINER_OF(job, struct backup, job);
    backup->part.size = backup->sent_bytes = 0;
    backup_read_part(&backup->reader, &backup->part);
}

static void note_read(struct job *job)
{
    struct backup *backup = CONTAINER_OF(job, struct backup, job);
    backup->busy = false;
    if (!backup->exchange)
        abandon(backup);
}

static void send_piece(struct backup *backup)
{
    struct exchange *exchange = backup->exchange;
    struct bytes piece = bytes_from(buffer_bytes(&backup->part), backup->sent_bytes);
    bool ends_part = piece.size <= PIECE_BYTES;
    piece.size = MIN(piece.size, PIECE_BYTES);
    backup->sent_bytes += piece.size;
    response_add_piece(exchange, outbox_tail(&exchange->client->outbox), piece,
                       ends_part && backup->reader.finished);
    if (!ends_part)
        return;
    bool has_failed = backup->reader.problem.size;
    if (has_failed) {
        /* The status has gone out already. The part says why, and the body is left without its
         * end, so that any HTTP client notices. */
        log_line(LOG_ERROR, "backup: %s", buffer_string(&backup->reader.problem));
        exchange->request->keep_alive = false;
    }
    if (has_failed || backup->reader.finished)
        exchange_end(exchange);
}

static bool read_on(struct exchange *exchange)
{
    struct backup *backup = exchange->work;
    struct host *host = exchange->client->front->options.host;
    if (backup->busy || outbox_backlog(&exchange->client->outbox) > MIB)
        return false;
    backup->busy = backup->sent_bytes == backup->part.size;
    if (backup->busy)
        host->start_job(host, &backup->job);
    else
        send_piece(backup);
    return true;
}

static void send_store(struct exchange *exchange, struct store *store)
{
    if (!store) {
        respond_failure(exchange, ERR_UNREACHABLE,
                        "this node cannot bring its store up to date; is its disk full?");
        return;
    }
    log_line(LOG_INFO, "sending a backup to %.*s", BYTES_ARGS(exchange->identity.user));
    struct backup *backup = exchange->work;
    dump_reader_open(&backup->reader, store);
    respond_in_pieces(exchange, "application/octet-stream");
    exchange->go_on = read_on;
}

static void note_index(struct node_read *read, struct state *state)
{
    CONTAINER_OF(read, struct exchange, read)->awaited_index = state->meta.index;
}

static void begin(struct exchange *exchange)
{
    exchange_await_store(exchange, MERGE_TIMEOUT_MS, send_store);
}

static void free_work(struct exchange *exchange)
{
    abandon(exchange->work);
}

void get_backup(struct exchange *exchange)
{
    struct backup *backup = exchange->work = NEW(struct backup);
    *backup = (struct backup){.job = {read_part, note_read}, .exchange = exchange};
    exchange->free_work = free_work;
    exchange_read(exchange, note_index, begin);
}
