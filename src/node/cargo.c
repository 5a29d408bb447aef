#include "node/cargo.h"

static void empty(struct chore *chore)
{
    struct cargo *cargo = CONTAINER_OF(chore, struct cargo, disposal);
    buffer_free(&cargo->input);
    arena_clear(&cargo->arena);
}

static void free_cargo(struct chore *chore)
{
    struct cargo *cargo = CONTAINER_OF(chore, struct cargo, disposal);
    empty(chore); /* a host that stops may skip the work */
    arena_free(&cargo->arena);
    free(cargo);
}

struct cargo *cargo_new(struct host *host, struct buffer *input)
{
    struct cargo *cargo = NEW(struct cargo);
    *cargo = (struct cargo){.references = 1, .host = host, .disposal.free = free_cargo};
    arena_init(&cargo->arena);
    if (input) {
        cargo->input = *input;
        *input = (struct buffer){0};
    }
    return cargo;
}

struct cargo *cargo_of_edit(struct host *host, struct edit *edit)
{
    if (!edit || edit->size_bytes < bulk_bytes)
        return NULL;
    struct cargo *cargo = cargo_new(host, NULL);
    cargo->edit = edit_hold(edit);
    return cargo;
}

void cargo_release(struct cargo *cargo)
{
    if (!cargo || --cargo->references)
        return;
    if (cargo->edit)
        edit_release(cargo->edit);
    chore_start(&cargo->disposal, cargo->host, empty);
    chore_drop(&cargo->disposal);
}
