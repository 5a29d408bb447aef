#include "base/planted.h"

#include "base/memory.h"

#ifdef ROWLOCK_TEST_BUILD
enum planted_bug planted_bug;

__attribute__((constructor)) static void plant(void)
{
#define X(name) #name,
    static const char *const names[] = {"", PLANTED_BUGS(X)};
#undef X
    const char *wanted = getenv("TEST_PLANTED_BUG");
    while (wanted && strcmp(wanted, names[planted_bug]) != 0)
        if (++planted_bug == COUNT_OF(names))
            fatal("there is no planted bug named %s", wanted);
}
#endif
