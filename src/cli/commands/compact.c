#include <inttypes.h>
#include <stdio.h>

#include "base/files.h"
#include "cli/progress.h"
#include "cli/setup.h"
#include "cli/units.h"
#include "consensus/log.h"
#include "store/dump.h"
#include "store/lmdb_store.h"

#define PART_BYTES (4 * MIB)

/* Ends the program, with the store as it was, if that is damaged or the copy does not fit. */
static void rewrite_store(struct store *store)
{
    struct store *successor = store->open_successor(store);
    struct dump_reader reader;
    struct dump_checker checker = {0};
    struct buffer part = {0};
    const char *problem = NULL;
    dump_reader_open(&reader, store);
    for (uint64_t done_bytes = 0; !problem && !reader.finished; part.size = 0) {
        problem = dump_read_part(&reader, PART_BYTES, &part)
                      ? dump_write_part(&checker, buffer_bytes(&part), successor)
                      : buffer_string(&reader.problem);
        progress_show("Compacting", done_bytes += part.size, store->size_bytes(store));
    }
    progress_end();
    store->close_successor(store, successor, !problem);
    if (problem)
        quit(EXIT_REFUSED, "%s%s; nothing has changed",
             reader.problem.size ? "" : "a copy of the store ", problem);
    dump_reader_close(&reader);
    buffer_free(&part);
}

static void report(const struct invocation *invocation, uint64_t before_bytes, uint64_t after_bytes,
                   uint64_t merged_index, uint64_t unmerged)
{
    if (wants_json(invocation)) {
        printf("{\"store_bytes_before\":%" PRIu64 ",\"store_bytes\":%" PRIu64 ",\"merged\":%" PRIu64
               ",\"unmerged_entries\":%" PRIu64 "}\n",
               before_bytes, after_bytes, merged_index, unmerged);
        return;
    }
    printf("The store went from %s to %s. It holds everything up to entry %" PRIu64 ".\n",
           size_format(before_bytes).text, size_format(after_bytes).text, merged_index);
    if (unmerged)
        printf("Later entries are not merged, and stay in the log: %" PRIu64 ".\n"
               "If the node crashed or was behind, a purge may be among them, and its bytes are\n"
               "then still here: start the node, let it catch up, stop it and compact again.\n",
               unmerged);
    else
        puts("The log is empty.");
}

static enum exit_status run(const struct invocation *invocation)
{
    const char *directory = data_directory_of(invocation);
    data_directory_enter(directory);
    data_directory_lock(directory);
    struct store *store = lmdb_store_open(directory, LMDB_HEADROOM_BYTES);
    struct charter charter;
    struct meta meta;
    struct error error;
    charter_load(&charter, store);
    if (!check_cluster_version(&charter, &error))
        quit(EXIT_REFUSED, "the node's data %s", error.message);
    meta_load(&meta, store);

    /* The store comes first: only once all of it has been read is the log known to be spare. */
    uint64_t before_bytes = store->size_bytes(store);
    rewrite_store(store);
    struct disk *disk = file_disk_open(PATH(directory, LOG_DIRECTORY));
    uint64_t unmerged = log_drop_merged(disk, meta.index, meta.term);
    report(invocation, before_bytes, store->size_bytes(store), meta.index, unmerged);
    file_disk_close(disk);
    meta_free(&meta);
    lmdb_store_close(store);
    return EXIT_DONE;
}

const struct command compact_command = {
    .name = "compact",
    .summary = "Rewrite a stopped node's files without what has been purged or replaced",
    .details =
        "This gives their space back, and needs room for a copy of the live data meanwhile. It\n"
        "is safe to interrupt. Do one node at a time, and the cluster keeps serving.",
    .examples = "rowlock compact\nrowlock compact --data /srv/rowlock",
    .options = {DATA_OPTION},
    .prints_json = true,
    .run = run,
};
