#include "base/table.h"

#include "base/crypto.h"

uint64_t table_seed;

__attribute__((constructor)) static void draw_table_seed(void)
{
    random_fill(&table_seed, sizeof table_seed);
}
