/* queue_rules: what is promised to those who wait for a lock. */
#pragma once

#include "state/locks.h"

/* Whether two locks of one document cover anything in common. */
bool locks_meet(const struct lock *a, const struct lock *b);

/* Whether they cannot be held together. */
bool locks_exclude(const struct lock *a, const struct lock *b);

/* While an entry is applied: nobody who came earlier is passed over. */
void queue_rules_see_grant(const struct lock *lock);

/* After it: nobody waits for what is free, or past their deadline. */
void queue_rules_check(const struct state *state);
