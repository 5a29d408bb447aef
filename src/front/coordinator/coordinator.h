/* coordinator: follows the progress of coordinated transactions as it commits, and on the leader
 * keeps an errand going for each call that is due. */
#pragma once

#include "front/client.h"

/* A transaction's topic has its id as its key. Its announcements are its packed progress. */
struct topics *coordinator_topics(struct front *front);
