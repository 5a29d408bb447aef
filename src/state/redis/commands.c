#include "state/redis/commands.h"

#include "state/redis/bounds.h"

const struct command_group *const command_groups[] = {
    &script_commands, &string_commands,     &key_commands,     &hash_commands,
    &list_commands,   &sorted_set_commands, &general_commands, NULL};

const struct redis_command *command_find_in(const struct command_group *group, struct bytes name)
{
    int initial = name.size ? tolower((uint8_t)name.data[0]) : 0;
    for (size_t i = 0; i < group->count; i++)
        if (group->commands[i].name[0] == initial && word_is(name, group->commands[i].name))
            return &group->commands[i];
    return NULL;
}

const struct redis_command *command_find(struct bytes name)
{
    const struct redis_command *command = NULL;
    for (size_t i = 0; command_groups[i] && !command; i++)
        command = command_find_in(command_groups[i], name);
    return command;
}

bool call_check(const struct call *call)
{
    int arity = call->command->arity;
    if (arity < 0 ? call->count < (size_t)-arity : call->count != (size_t)arity)
        return call_reject_arity(call);
    for (size_t i = 0; i < call->count; i++)
        if (call->words[i].size > REDIS_WORD_MAX_BYTES)
            return REJECT(call->reply, "ERR an argument can have %zu bytes", REDIS_WORD_MAX_BYTES);
    return true;
}

bool call_reject_arity(const struct call *call)
{
    return REJECT(call->reply, "ERR wrong number of arguments for '%s' command",
                  call->command->name);
}

bool call_reject_subcommand(const struct call *call)
{
    return REJECT(call->reply, "ERR unknown subcommand '%.*s', or wrong number of arguments",
                  EXCERPT(call->words[1]));
}

bool call_integer(const struct call *call, size_t index, int64_t *number)
{
    return word_to_integer(call->words[index], number) ||
           REJECT(call->reply, "ERR value is not an integer or out of range");
}

bool call_count(const struct call *call, size_t index, int64_t *number)
{
    return (word_to_integer(call->words[index], number) && *number >= 0) ||
           REJECT(call->reply, "ERR value is out of range, must be positive");
}

bool call_add(const struct call *call, int64_t *sum, int64_t more)
{
    return !__builtin_add_overflow(*sum, more, sum) ||
           REJECT(call->reply, "ERR increment or decrement would overflow");
}

struct span span_of(int64_t start, int64_t stop, size_t length)
{
    int64_t size = (int64_t)length;
    start = start < 0 ? MAX(start + size, 0) : start;
    stop = stop < 0 ? stop + size : MIN(stop, size - 1);
    return start > stop ? (struct span){0}
                        : (struct span){(size_t)start, (size_t)(stop - start) + 1};
}
