#include "fuzz/stop.h"

#include <sanitizer/allocator_interface.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include "cli/command.h"
#include "fuzz/fuzz.h"

static _Thread_local bool is_catching;
static jmp_buf way_out;
static char last_words[1024];

/* Of a fixed size, since the hooks run inside malloc. */
static void *allocations[1 << 16];
static size_t allocation_count;

static void note_allocation(const volatile void *allocation, size_t size)
{
    (void)size;
    if (!is_catching)
        return;
    ASSERT(allocation_count < COUNT_OF(allocations));
    allocations[allocation_count++] = (void *)allocation;
}

static void note_free(const volatile void *allocation)
{
    for (size_t i = is_catching ? allocation_count : 0; i-- > 0;) {
        if (allocations[i] == allocation) {
            allocations[i] = allocations[--allocation_count];
            return;
        }
    }
}

static _Noreturn void stop(const char *format, va_list arguments)
{
    vsnprintf(last_words, sizeof last_words, format, arguments);
    if (is_catching)
        longjmp(way_out, 1);
    log_line(LOG_ERROR, "stopped without cause: %s", last_words);
    abort();
}

_Noreturn void stop_for_fatal(const char *format, ...) IN_PLACE_OF(fatal);
_Noreturn void stop_for_quit(enum exit_status status, const char *format, ...) IN_PLACE_OF(quit);

void stop_for_fatal(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    stop(format, arguments);
}

void stop_for_quit(enum exit_status status, const char *format, ...)
{
    va_list arguments;
    ASSERT(status != EXIT_DONE);
    va_start(arguments, format);
    stop(format, arguments);
}

const char *stop_catch(void (*action)(void *context), void *context)
{
    static bool has_hooks;
    has_hooks = has_hooks || __sanitizer_install_malloc_and_free_hooks(note_allocation, note_free);
    ASSERT(has_hooks && !is_catching);
    allocation_count = 0;
    if (setjmp(way_out)) {
        is_catching = false;
        while (allocation_count)
            free(allocations[--allocation_count]);
        return last_words;
    }
    is_catching = true;
    action(context);
    is_catching = false;
    return NULL;
}
