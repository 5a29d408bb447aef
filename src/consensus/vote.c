#include "consensus/vote.h"

#include "consensus/small_file.h"

#define VOTE_FILE "vote"

struct vote vote_load(struct disk *disk)
{
    uint64_t numbers[2];
    small_file_load(disk, VOTE_FILE, numbers, COUNT_OF(numbers));
    return (struct vote){numbers[0], numbers[1]};
}

bool vote_check(struct disk *disk, struct error *error)
{
    uint64_t numbers[2];
    return small_file_read(disk, VOTE_FILE, numbers, COUNT_OF(numbers), error);
}

void vote_store(struct disk *disk, struct vote vote)
{
    const uint64_t numbers[] = {vote.term, vote.candidate};
    small_file_store(disk, VOTE_FILE, numbers, COUNT_OF(numbers));
}
