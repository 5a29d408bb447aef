#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "cli/progress.h"
#include "cli/roster.h"
#include "cli/units.h"
#include "store/backup.h"

#define SILENCE_MS 60000

/* One sync of it all would hold up a node that shares the disk. */
#define SYNC_EVERY_BYTES (4 * MIB)

struct download {
    struct call call;
    const char *path;
    char draft[PATH_MAX]; /* empty for standard output */
    FILE *file;
    struct backup_parser parser;
    const char *damage;
    uint64_t done_bytes, expected_bytes;
};

static _Noreturn void fail_to_write(const struct download *download)
{
    int problem = errno;
    unlink(download->draft);
    quit(EXIT_REFUSED, "cannot write %s: %s", download->path, strerror(problem));
}

static const char *draft_to_remove;

static void remove_draft_and_end(int number)
{
    unlink(draft_to_remove);
    kill(getpid(), number);
}

/* A draft is as large and as secret as a backup, and nothing else would ever remove it. */
static void remove_draft_on_signals(const char *draft)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    const struct sigaction action = {.sa_handler = remove_draft_and_end, .sa_flags = SA_RESETHAND};
    draft_to_remove = draft;
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction inherited; /* nohup has us ignore one */
        if (!sigaction(numbers[i], NULL, &inherited) && inherited.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
    }
}

/* The file gets its name only once it is whole, so an earlier backup lasts until then. */
static void open_draft(struct download *download)
{
    struct stat existing;
    if (!stat(download->path, &existing) && !S_ISREG(existing.st_mode))
        quit(EXIT_USAGE, "%s is not a file; name one, or - for standard output", download->path);
    if (snprintf(download->draft, PATH_MAX, "%s.partial-XXXXXX", download->path) >= PATH_MAX)
        quit(EXIT_USAGE, "the path is too long");
    remove_draft_on_signals(download->draft);
    int descriptor = mkstemp(download->draft);
    if (descriptor < 0 || !(download->file = fdopen(descriptor, "w")))
        fail_to_write(download);
}

static void keep_draft(struct download *download)
{
    if (fflush(download->file) || fsync(fileno(download->file)) || fclose(download->file) ||
        rename(download->draft, download->path))
        fail_to_write(download);
    int problem = directory_sync(dirname(download->draft));
    if (problem)
        quit(EXIT_REFUSED, "cannot sync the directory of %s: %s", download->path,
             strerror(problem));
}

static bool take_piece(struct call *call, struct bytes piece)
{
    struct download *download = CONTAINER_OF(call, struct download, call);
    download->damage = backup_parse(&download->parser, piece);
    if (!download->damage && fwrite(piece.data, piece.size, 1, download->file) != 1)
        fail_to_write(download);
    bool is_sync_due = download->done_bytes % SYNC_EVERY_BYTES + piece.size >= SYNC_EVERY_BYTES;
    if (is_sync_due && download->draft[0] && fdatasync(fileno(download->file)))
        fail_to_write(download);
    progress_show("Backing up", download->done_bytes += piece.size, download->expected_bytes);
    return !download->damage;
}

static bool fetch_from(struct remote *remote, const char *url, struct download *download,
                       struct error *error)
{
    download->parser = (struct backup_parser){0};
    download->done_bytes = 0;
    download->damage = NULL;
    bool arrived = api_call_node(remote->client, url, &download->call, error);
    const char *at_end = backup_finish(&download->parser);
    if (download->damage || (arrived && at_end))
        return FAIL(error, ERR_UNREACHABLE, "what %s sent %s", url,
                    download->damage ? download->damage : at_end);
    return arrived;
}

static bool fetch(struct remote *remote, struct download *download, struct error *error)
{
    VECTOR_EACH (url, remote->client->urls) {
        if (fetch_from(remote, url->data, download, error))
            return true;
        if ((error->code != ERR_UNREACHABLE && error->code != ERR_NO_QUORUM) ||
            (download->done_bytes && !download->draft[0]))
            break;
        if (download->damage && url + 1 < remote->client->urls.items + remote->client->urls.count)
            complain("%s; asking the next node", error->message);
        if (download->done_bytes &&
            (fseek(download->file, 0, SEEK_SET) || ftruncate(fileno(download->file), 0)))
            fail_to_write(download);
    }
    return false;
}

static enum exit_status run(const struct invocation *invocation)
{
    struct remote remote;
    struct error error;
    value roster;
    struct download download = {.call = {.method = "GET",
                                         .path = "/v1/backup",
                                         .arena = &remote.arena,
                                         .silence_ms = SILENCE_MS,
                                         .on_piece = take_piece},
                                .path = invocation->operand,
                                .file = stdout};
    bool is_piped = strcmp(download.path, "-") == 0;
    if (is_piped && isatty(STDOUT_FILENO))
        quit(EXIT_USAGE, "a backup is not for a terminal; name a file, or use a pipe");
    if (!is_piped && file_exists(download.path) && !option_value(invocation, "force", NULL))
        quit(EXIT_REFUSED, "%s exists; --force replaces it", download.path);
    remote_open(&remote, invocation);
    if (!roster_fetch(&remote, &roster, &error))
        quit_with(&error);
    download.expected_bytes =
        number_in(roster_find(&roster, number_in(&roster, "id")), "store_bytes");
    if (!is_piped)
        open_draft(&download);
    if (!fetch(&remote, &download, &error)) {
        unlink(download.draft);
        quit_with(&error);
    }
    if (!is_piped)
        keep_draft(&download);
    progress_end();
    remote_close(&remote);
    if (!is_piped && wants_json(invocation))
        printf("{\"bytes\":%" PRIu64 "}\n", download.done_bytes);
    else if (!is_piped)
        printf("Wrote and verified %s.\n", size_format(download.done_bytes).text);
    return EXIT_DONE;
}

const struct command backup_command = {
    .name = "backup",
    .operand = "FILE",
    .summary = "Save all of a running cluster's data in one file",
    .details =
        "It holds the state of one moment, with every write that was acknowledged before the\n"
        "command began. It also holds the cluster's keys, so keep it secret. - is standard output.",
    .examples = "rowlock backup monday.backup\nrowlock backup - | gzip > monday.backup.gz",
    .options = {{"force", NULL, "replace the file if it exists"}},
    .connects = true,
    .prints_json = true,
    .run = run,
};
