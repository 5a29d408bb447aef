/* outcome: a server that is wrong ends the process through `fatal`, with status 1. One that stalls,
 * refuses or goes away ends it through `give_up`, so that a benchmark can tell the two apart. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#define EXIT_NOT_SERVED 3

#define give_up(...) (fprintf(stderr, __VA_ARGS__), fputc('\n', stderr), exit(EXIT_NOT_SERVED))
