#include "sim/memory_disk.h"

/* Smaller than a real one, so that short records span several. */
#define SECTOR_BYTES 32

static struct memory_disk *self_of(struct disk *disk)
{
    return CONTAINER_OF(disk, struct memory_disk, disk);
}

struct buffer *memory_disk_file(struct memory_disk *disk, const char *name)
{
    VECTOR_EACH (file, disk->files)
        if (bytes_equal(file->name, bytes_of(name)))
            return &file->contents;
    return NULL;
}

/* Creates the file if need be, and fills it with zeros up to `size`. */
static struct buffer *open_file(struct disk *disk, const char *name, size_t size)
{
    struct memory_disk *self = self_of(disk);
    if (!memory_disk_file(self, name))
        VECTOR_PUSH(self->files, (struct memory_file){.name = bytes_clone(bytes_of(name))});
    struct buffer *file = memory_disk_file(self, name);
    size_t missing = size - MIN(size, file->size);
    memset(buffer_extend(file, missing), 0, missing);
    return file;
}

static void list_files(struct disk *disk, void (*visit)(void *, const char *), void *context)
{
    VECTOR_EACH (file, self_of(disk)->files)
        visit(context, file->name.data);
}

static bool read_file(struct disk *disk, const char *name, uint64_t offset, size_t size,
                      struct buffer *out)
{
    const struct buffer *file = memory_disk_file(self_of(disk), name);
    buffer_reserve(out, 1);
    if (file && offset < file->size)
        buffer_add(out, (struct bytes){file->data + offset, MIN(size, file->size - offset)});
    return file;
}

static void put(struct disk *disk, const char *name, uint64_t offset, struct bytes data)
{
    memcpy(open_file(disk, name, offset + data.size)->data + offset, data.data, data.size);
}

static void put_or_tear(struct disk *disk, const char *name, uint64_t offset, struct bytes data)
{
    struct random *tearing = self_of(disk)->tearing;
    if (!tearing) {
        put(disk, name, offset, data);
    } else if (random_chance(tearing, 50)) {
        put(disk, name, offset, (struct bytes){data.data, random_below(tearing, data.size)});
    } else {
        for (size_t done = 0; done < data.size; done += SECTOR_BYTES)
            if (random_chance(tearing, 70))
                put(disk, name, offset + done,
                    (struct bytes){data.data + done, MIN(SECTOR_BYTES, data.size - done)});
    }
}

static void write_file(struct disk *disk, const char *name, uint64_t offset, struct bytes data)
{
    STORAGE_STEP(self_of(disk)->watcher, STEP_WRITE_LOG, put_or_tear(disk, name, offset, data));
}

static void truncate_file(struct disk *disk, const char *name, uint64_t size)
{
    STORAGE_STEP(self_of(disk)->watcher, STEP_TRUNCATE_SEGMENT,
                 open_file(disk, name, size)->size = size);
}

static void replace_file(struct disk *disk, const char *name, struct bytes contents)
{
    enum storage_step step = strcmp(name, "vote") == 0 ? STEP_WRITE_VOTE : STEP_NOTE_NEWEST_SEGMENT;
    STORAGE_STEP(self_of(disk)->watcher, step, put(disk, name, 0, contents));
}

static void free_file(struct memory_file *file)
{
    bytes_free(file->name);
    buffer_free(&file->contents);
}

static void drop_file(struct memory_disk *self, const char *name)
{
    struct buffer *contents = memory_disk_file(self, name);
    ASSERT(contents);
    struct memory_file *file = CONTAINER_OF(contents, struct memory_file, contents);
    free_file(file);
    *file = self->files.items[--self->files.count];
}

static void remove_file(struct disk *disk, const char *name)
{
    STORAGE_STEP(self_of(disk)->watcher, STEP_REMOVE_SEGMENT, drop_file(self_of(disk), name));
}

static struct disk_space measure_space(struct disk *disk)
{
    return self_of(disk)->space;
}

void memory_disk_init(struct memory_disk *disk)
{
    *disk = (struct memory_disk){.disk = {.list = list_files,
                                          .read = read_file,
                                          .write = write_file,
                                          .truncate = truncate_file,
                                          .replace = replace_file,
                                          .remove = remove_file,
                                          .measure_space = measure_space},
                                 .space.free_bytes = KIB * MIB};
}

void memory_disk_free(struct memory_disk *disk)
{
    VECTOR_EACH (file, disk->files)
        free_file(file);
    VECTOR_FREE(disk->files);
}

void memory_disk_copy(struct memory_disk *to, const struct memory_disk *from)
{
    memory_disk_init(to);
    VECTOR_EACH (file, from->files)
        put(&to->disk, file->name.data, 0, buffer_bytes(&file->contents));
}
