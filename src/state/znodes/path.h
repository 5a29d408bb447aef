/* path: the names of znodes, by ZooKeeper's rules. */
#pragma once

#include "base/bytes.h"

/* A path must fit a key of the store. */
#define ZNODE_PATH_MAX_BYTES 480

#define ROOT_PATH BYTES("/")
#define SYSTEM_PATH BYTES("/zookeeper")

bool znode_path_is_valid(struct bytes path);

/* Whether it is SYSTEM_PATH or below, where nothing can be changed. */
bool znode_path_is_system(struct bytes path);

/* Empty if the path has no slash. */
struct bytes znode_path_parent(struct bytes path);

/* What follows the last slash. */
struct bytes znode_path_name(struct bytes path);
