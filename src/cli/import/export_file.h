/* export_file: the records of a file that mongoexport wrote, in any of its JSON layouts, also
 * compressed with gzip or saved as UTF-16. Only one record is in memory at a time. */
#pragma once

#include "base/error.h"
#include "base/value.h"

struct export_reader {
    /* The record is an object without extended JSON, and lasts only for the call. */
    void (*on_record)(struct export_reader *reader, const value *record);
    uint64_t line;       /* on which the record starts */
    uint64_t read_bytes; /* of the file as it is on disk */
};

/* Closes the descriptor. The message is the end of a sentence that starts with the file's name. Its
 * code is ERR_WRONG_TYPE if the file does not even begin like an export. */
bool export_file_read(struct export_reader *reader, int descriptor, struct error *error);
