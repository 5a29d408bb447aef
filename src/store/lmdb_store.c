#include "store/lmdb_store.h"

#include <errno.h>
#include <lmdb.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <utlist.h>

#include "base/files.h"
#include "store/paced_sync.h"

#define SUCCESSOR_FILE "incoming.mdb"

/* Larger records are chunks and history, which are noticed anyway if they are missing. */
#define CHECKED_NEIGHBOUR_BYTES MIB

/* With less than this free, a failed write is put down to the disk being full. */
#define FULL_DISK_BYTES MIB

struct lmdb_store {
    struct store store;
    struct bytes directory;
    size_t headroom_bytes;
    unsigned flags;
    MDB_env *environment;
    MDB_dbi database;
    pthread_rwlock_t map_lock; /* growing moves the map, so it waits for readers */
    struct store_view *views;  /* changed by the loop alone, under a read lock */
};

struct store_view {
    struct lmdb_store *owner;
    MDB_txn *transaction; /* NULL once given up */
    struct store_view *prev, *next;
};

/* LMDB trusts its pages, so one that is damaged outside our records can crash it. */
static _Thread_local bool inside_lmdb;
static struct sigaction earlier_handlers[NSIG];

static void name_crash(int number)
{
    static const char message[] =
        "rowlock error: the store " STORE_FILE " is damaged: LMDB crashed on it\n";
    if (inside_lmdb)
        _exit(write(STDERR_FILENO, message, sizeof message - 1) < 0 ? 2 : 1);
    sigaction(number, &earlier_handlers[number], NULL);
}

static void name_failed_assertion(MDB_env *environment, const char *message)
{
    (void)environment;
    fatal("the store " STORE_FILE " is damaged: %s", message);
}

static void catch_crashes(void)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = name_crash}, &earlier_handlers[SIGSEGV]);
    sigaction(SIGBUS, &(struct sigaction){.sa_handler = name_crash}, &earlier_handlers[SIGBUS]);
}

static struct lmdb_store *self_of(struct store *store)
{
    return CONTAINER_OF(store, struct lmdb_store, store);
}

static void check(int status, const char *doing)
{
    if (status)
        fatal("cannot %s the store " STORE_FILE "%s: %s", doing,
              status < 0 ? ", which is damaged" : "", mdb_strerror(status));
}

static MDB_val to_lmdb(struct bytes b)
{
    return (MDB_val){b.size, (void *)b.data};
}

static struct bytes from_lmdb(MDB_val v)
{
    return (struct bytes){v.mv_data, v.mv_size};
}

static MDB_txn *begin_read(struct lmdb_store *self)
{
    MDB_txn *transaction;
    pthread_rwlock_rdlock(&self->map_lock);
    check(mdb_txn_begin(self->environment, NULL, MDB_RDONLY, &transaction), "read");
    return transaction;
}

static void end_read(struct lmdb_store *self, MDB_txn *transaction)
{
    mdb_txn_abort(transaction);
    pthread_rwlock_unlock(&self->map_lock);
}

static struct record record_of(MDB_val key, MDB_val data)
{
    return (struct record){from_lmdb(key), from_lmdb(data)};
}

/* A record must not look absent because its key, or the way to it, is damaged. So the records on
 * both sides of the gap have to be whole, and in order. */
static int step_back(MDB_cursor *cursor, struct bytes wanted, MDB_val *key, MDB_val *data,
                     bool at_end)
{
    struct record next = at_end ? (struct record){0} : record_of(*key, *data);
    const char *problem =
        at_end || next.value.size > CHECKED_NEIGHBOUR_BYTES ? NULL : record_unseal(&next);
    if (problem)
        store_report_damage(next.key, problem);
    int status = mdb_cursor_get(cursor, key, data, at_end ? MDB_LAST : MDB_PREV);
    if ((!at_end && bytes_compare(next.key, wanted) < 0) ||
        (!status && bytes_compare(from_lmdb(*key), wanted) >= 0))
        store_report_damage(wanted, "cannot be found, as the index is damaged");
    return status;
}

/* Visits from `from` upwards, or with `floor` only the last record at or before it. */
static void walk(struct lmdb_store *self, MDB_txn *transaction, struct bytes from, bool floor,
                 record_visitor *visit, void *context)
{
    MDB_cursor *cursor;
    MDB_val key = to_lmdb(from), data;
    bool was_inside = inside_lmdb;
    inside_lmdb = true;
    check(mdb_cursor_open(transaction, self->database, &cursor), "read");
    int status = mdb_cursor_get(cursor, &key, &data, from.size ? MDB_SET_RANGE : MDB_FIRST);
    if (floor && (status == MDB_NOTFOUND || (!status && !bytes_equal(from_lmdb(key), from))))
        status = step_back(cursor, from, &key, &data, status);
    while (!status && visit(context, record_of(key, data)) && !floor)
        status = mdb_cursor_get(cursor, &key, &data, MDB_NEXT);
    check(status == MDB_NOTFOUND ? 0 : status, "read");
    mdb_cursor_close(cursor);
    inside_lmdb = was_inside;
}

static void scan(struct store *store, struct bytes from, record_visitor *visit, void *context)
{
    MDB_txn *transaction = begin_read(self_of(store));
    walk(self_of(store), transaction, from, false, visit, context);
    end_read(self_of(store), transaction);
}

static void find_floor(struct store *store, struct bytes key, record_visitor *visit, void *context)
{
    MDB_txn *transaction = begin_read(self_of(store));
    walk(self_of(store), transaction, key, true, visit, context);
    end_read(self_of(store), transaction);
}

static struct store_view *open_view(struct store *store)
{
    struct store_view *view = NEW(struct store_view);
    view->owner = self_of(store);
    view->transaction = begin_read(view->owner);
    DL_APPEND(view->owner->views, view);
    end_read(view->owner, NULL);
    return view;
}

static bool scan_view(struct store_view *view, struct bytes from, record_visitor *visit,
                      void *context)
{
    pthread_rwlock_rdlock(&view->owner->map_lock);
    bool alive = view->transaction;
    if (alive)
        walk(view->owner, view->transaction, from, false, visit, context);
    end_read(view->owner, NULL);
    return alive;
}

static void close_view(struct store_view *view)
{
    pthread_rwlock_rdlock(&view->owner->map_lock);
    DL_DELETE(view->owner->views, view);
    end_read(view->owner, view->transaction);
    free(view);
}

/* Under the write lock. */
static void give_up_views(struct lmdb_store *self)
{
    for (struct store_view *view = self->views; view; view = view->next) {
        mdb_txn_abort(view->transaction);
        view->transaction = NULL;
    }
}

static void grow(struct lmdb_store *self, size_t used_bytes)
{
    pthread_rwlock_wrlock(&self->map_lock);
    give_up_views(self);
    size_t size = ((2 * used_bytes + self->headroom_bytes) / MIB + 1) * MIB;
    check(mdb_env_set_mapsize(self->environment, size), "grow");
    pthread_rwlock_unlock(&self->map_lock);
}

static int take_step(MDB_cursor *cursor, const struct batch_step *step)
{
    MDB_val key = to_lmdb(step->record.key), data = to_lmdb(step->record.value);
    if (step->action == BATCH_PUT || step->action == BATCH_APPEND)
        return mdb_cursor_put(cursor, &key, &data, step->action == BATCH_APPEND ? MDB_APPEND : 0);
    int status = 0;
    while (!status) {
        key = to_lmdb(step->record.key);
        status = mdb_cursor_get(cursor, &key, &data,
                                step->action == BATCH_DELETE ? MDB_SET : MDB_SET_RANGE);
        if (!status && !batch_step_deletes(step, from_lmdb(key)))
            return 0;
        if (!status)
            status = mdb_cursor_del(cursor, 0);
    }
    return status == MDB_NOTFOUND ? 0 : status;
}

static int try_write(struct lmdb_store *self, struct bytes steps)
{
    MDB_txn *transaction;
    MDB_cursor *cursor;
    check(mdb_txn_begin(self->environment, NULL, 0, &transaction), "write");
    int status = mdb_cursor_open(transaction, self->database, &cursor);
    for (struct batch_step step; !status && batch_next_step(&steps, &step);)
        status = take_step(cursor, &step);
    if (!status)
        return mdb_txn_commit(transaction);
    mdb_txn_abort(transaction);
    return status;
}

/* LMDB reports a write that was cut short as EIO. */
static bool means_disk_is_full(const struct lmdb_store *self, int status)
{
    struct statvfs disk;
    return status == ENOSPC || status == EDQUOT ||
           (status == EIO && !statvfs(self->directory.data, &disk) &&
            disk.f_bavail * disk.f_frsize < FULL_DISK_BYTES);
}

static bool write_batch(struct store *store, const struct batch *batch)
{
    struct lmdb_store *self = self_of(store);
    int status;
    inside_lmdb = true;
    paced_sync_expect(batch->steps.size);
    while ((status = try_write(self, buffer_bytes(&batch->steps))) == MDB_MAP_FULL) {
        MDB_envinfo info;
        check(mdb_env_info(self->environment, &info), "grow");
        grow(self, info.me_mapsize);
    }
    paced_sync_expect(0);
    inside_lmdb = false;
    check(means_disk_is_full(self, status) ? 0 : status, "write and sync");
    return !status;
}

static uint64_t measure(struct store *store)
{
    int descriptor;
    struct stat file;
    check(mdb_env_get_fd(self_of(store)->environment, &descriptor), "measure");
    return fstat(descriptor, &file) ? 0 : (uint64_t)file.st_size;
}

static void open_file(struct lmdb_store *self, const char *name)
{
    MDB_txn *transaction;
    inside_lmdb = true;
    check(mdb_env_create(&self->environment), "open");
    check(mdb_env_set_assert(self->environment, name_failed_assertion), "open");
    check(mdb_env_open(self->environment, PATH(self->directory.data, name),
                       MDB_NOSUBDIR | MDB_NOTLS | self->flags, 0600),
          "open");
    /* A process that was killed may have left its last transaction unsynced. */
    if (!(self->flags & MDB_RDONLY)) {
        check(mdb_env_sync(self->environment, true), "sync");
        check(directory_sync(self->directory.data), "sync");
    }
    grow(self, measure(&self->store));
    check(mdb_txn_begin(self->environment, NULL, MDB_RDONLY, &transaction), "open");
    check(mdb_dbi_open(transaction, NULL, 0, &self->database), "open");
    check(mdb_txn_commit(transaction), "open");
    inside_lmdb = false;
}

static void remove_successor_files(const char *directory)
{
    unlink(PATH(directory, SUCCESSOR_FILE));
    unlink(PATH(directory, SUCCESSOR_FILE "-lock"));
}

static struct store *open_named(const char *directory, const char *name, size_t headroom_bytes,
                                unsigned flags);

static struct store *open_successor(struct store *store)
{
    return open_named(self_of(store)->directory.data, SUCCESSOR_FILE,
                      self_of(store)->headroom_bytes, 0);
}

static void close_successor(struct store *store, struct store *successor, bool takes_over)
{
    struct lmdb_store *self = self_of(store);
    const char *directory = self->directory.data;
    lmdb_store_close(successor);
    if (takes_over) {
        pthread_rwlock_wrlock(&self->map_lock);
        give_up_views(self);
        pthread_rwlock_unlock(&self->map_lock);
        mdb_env_close(self->environment);
        if (rename(PATH(directory, SUCCESSOR_FILE), PATH(directory, STORE_FILE)))
            check(errno, "replace");
        open_file(self, STORE_FILE);
    }
    remove_successor_files(directory);
}

static struct store *open_named(const char *directory, const char *name, size_t headroom_bytes,
                                unsigned flags)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, catch_crashes);
    struct lmdb_store *self = NEW(struct lmdb_store);
    self->flags = flags;
    self->store = (struct store){scan,      find_floor, write_batch,    measure,        open_view,
                                 scan_view, close_view, open_successor, close_successor};
    self->directory = bytes_clone(bytes_of(directory));
    self->headroom_bytes = headroom_bytes;
    pthread_rwlock_init(&self->map_lock, NULL);
    open_file(self, name);
    return &self->store;
}

struct store *lmdb_store_open(const char *directory, size_t headroom_bytes)
{
    remove_successor_files(directory);
    return open_named(directory, STORE_FILE, headroom_bytes, 0);
}

struct store *lmdb_store_open_to_read(const char *directory)
{
    return open_named(directory, STORE_FILE, LMDB_HEADROOM_BYTES, MDB_RDONLY);
}

void lmdb_store_close(struct store *store)
{
    struct lmdb_store *self = self_of(store);
    mdb_env_close(self->environment);
    pthread_rwlock_destroy(&self->map_lock);
    bytes_free(self->directory);
    free(self);
}
