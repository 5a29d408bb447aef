/* crowding: shares out what a node has only so much of: connections, and memory for transfers. */
#pragma once

#include "front/client.h"

/* An idle client is in no account. The one that has been so for longest is evicted first. */
void client_set_idle(struct client *client, bool is_idle);

/* For a new connection. False if no idle one is left to evict. */
bool crowding_make_room(struct front *front);

/* For a client that is to stop being idle. Some room is kept for those, so that a full node can
 * still say so. */
bool crowding_check_room(struct front *front, struct error *error);

/* Whether a client in an account may have this much input in memory. */
bool client_check_input(struct client *client, uint64_t size, struct error *error);

/* The same, and it has that much now. After a refusal it must free the input. */
bool client_hold_input(struct client *client, size_t size, struct error *error);
void client_release_input(struct client *client);

/* Closes clients that do not read, where their output takes too much. Call after accounts_tick. */
void crowding_tick(struct front *front, uint64_t now_ms);
