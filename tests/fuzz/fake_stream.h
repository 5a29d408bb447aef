/* fake_stream: net/stream.h without sockets, for one listener. */
#pragma once

#include "net/stream.h"

/* The far end of a stream. The caller's, and all zeros at first. */
struct far_end {
    struct stream *stream; /* NULL once it has closed */
    struct buffer unsent, received;
};

void far_end_connect(struct far_end *end);

/* Moves bytes both ways, as a turn of the loop would. */
void far_end_turn(struct far_end *end);

/* Leaves what has been received. */
void far_end_close(struct far_end *end);
