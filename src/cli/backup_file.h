/* backup_file: reads a backup from a file, or for "-" from standard input. */
#pragma once

#include "store/backup.h"

/* Ends the program if it cannot. */
int backup_file_open(const char *path);

/* Checks all of it, fills `store` unless that is NULL, and closes the file. Returns NULL, or else
 * the end of a sentence such as "the backup ...". */
const char *backup_file_read(int descriptor, struct store *store, const char *label);
