/* edit_encoding: has a worker write a large edit as clients get it. */
#pragma once

#include "base/chore.h"
#include "front/client.h"

/* The caller sets the first fields. The last three of them are for `write` alone. */
struct edit_encoding {
    void (*write)(struct buffer *out, const struct edit_encoding *encoding); /* on the worker */
    struct edit *edit;
    struct bytes document_key;
    enum json_format format;
    int form;

    struct chore chore;
    struct buffer out;
    struct shared *result;
};

/* Copies `order`, and holds its edit. The caller releases the result, which is awaited at first. */
struct shared *edit_encoding_start(struct front *front, const struct edit_encoding *order);
