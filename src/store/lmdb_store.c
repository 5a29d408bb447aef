#include "store/lmdb_store.h"

#include <errno.h>
#include <lmdb.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>
#include <utlist.h>

#include "base/files.h"

#define SUCCESSOR_FILE "incoming.mdb"

struct lmdb_store {
    struct store store;
    struct bytes directory;
    size_t headroom_bytes;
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

static struct lmdb_store *self_of(struct store *store)
{
    return CONTAINER_OF(store, struct lmdb_store, store);
}

static void check(int status, const char *doing)
{
    if (status)
        fatal("cannot %s the LMDB store: %s", doing, mdb_strerror(status));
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

/* Visits from `from` upwards, or with `floor` only the last record at or before it. */
static void walk(struct lmdb_store *self, MDB_txn *transaction, struct bytes from, bool floor,
                 record_visitor *visit, void *context)
{
    MDB_cursor *cursor;
    MDB_val key = to_lmdb(from), data;
    check(mdb_cursor_open(transaction, self->database, &cursor), "read");
    int status = mdb_cursor_get(cursor, &key, &data, from.size ? MDB_SET_RANGE : MDB_FIRST);
    if (floor && (status == MDB_NOTFOUND || (!status && !bytes_equal(from_lmdb(key), from))))
        status = mdb_cursor_get(cursor, &key, &data, status ? MDB_LAST : MDB_PREV);
    while (!status && visit(context, (struct record){from_lmdb(key), from_lmdb(data)}) && !floor)
        status = mdb_cursor_get(cursor, &key, &data, MDB_NEXT);
    check(status == MDB_NOTFOUND ? 0 : status, "read");
    mdb_cursor_close(cursor);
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

static void grow(struct lmdb_store *self, size_t used_bytes)
{
    pthread_rwlock_wrlock(&self->map_lock);
    for (struct store_view *view = self->views; view; view = view->next) {
        mdb_txn_abort(view->transaction);
        view->transaction = NULL;
    }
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
        if (!status && !bytes_start_with(from_lmdb(key), step->record.key))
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

static void write_batch(struct store *store, const struct batch *batch)
{
    struct lmdb_store *self = self_of(store);
    int status;
    while ((status = try_write(self, buffer_bytes(&batch->steps))) == MDB_MAP_FULL) {
        MDB_envinfo info;
        check(mdb_env_info(self->environment, &info), "grow");
        grow(self, info.me_mapsize);
    }
    check(status, "write");
}

static void open_file(struct lmdb_store *self, const char *name)
{
    MDB_txn *transaction;
    MDB_envinfo info;
    MDB_stat statistics;
    check(mdb_env_create(&self->environment), "open");
    check(mdb_env_open(self->environment, PATH(self->directory.data, name),
                       MDB_NOSUBDIR | MDB_NOTLS, 0600),
          "open");
    check(directory_sync(self->directory.data), "open");
    check(mdb_env_info(self->environment, &info), "open");
    check(mdb_env_stat(self->environment, &statistics), "open");
    grow(self, info.me_last_pgno * statistics.ms_psize);
    check(mdb_txn_begin(self->environment, NULL, MDB_RDONLY, &transaction), "open");
    check(mdb_dbi_open(transaction, NULL, 0, &self->database), "open");
    check(mdb_txn_commit(transaction), "open");
}

static void remove_successor_files(const char *directory)
{
    unlink(PATH(directory, SUCCESSOR_FILE));
    unlink(PATH(directory, SUCCESSOR_FILE "-lock"));
}

static struct store *open_named(const char *directory, const char *name, size_t headroom_bytes);

static struct store *open_successor(struct store *store)
{
    return open_named(self_of(store)->directory.data, SUCCESSOR_FILE,
                      self_of(store)->headroom_bytes);
}

static void close_successor(struct store *store, struct store *successor, bool takes_over)
{
    struct lmdb_store *self = self_of(store);
    const char *directory = self->directory.data;
    lmdb_store_close(successor);
    if (takes_over) {
        ASSERT(!self->views);
        mdb_env_close(self->environment);
        if (rename(PATH(directory, SUCCESSOR_FILE), PATH(directory, STORE_FILE)))
            check(errno, "replace");
        open_file(self, STORE_FILE);
    }
    remove_successor_files(directory);
}

static struct store *open_named(const char *directory, const char *name, size_t headroom_bytes)
{
    struct lmdb_store *self = NEW(struct lmdb_store);
    self->store = (struct store){scan,      find_floor, write_batch,    open_view,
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
    return open_named(directory, STORE_FILE, headroom_bytes);
}

void lmdb_store_close(struct store *store)
{
    struct lmdb_store *self = self_of(store);
    mdb_env_close(self->environment);
    pthread_rwlock_destroy(&self->map_lock);
    bytes_free(self->directory);
    free(self);
}
