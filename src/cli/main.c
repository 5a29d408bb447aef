#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/version.h"
#include "cli/command.h"

static void read_options(struct invocation *invocation, int count, char **words)
{
    option_list options = command_options(invocation->command);
    struct option *table = must_have(calloc(options.count + 1, sizeof *table));
    for (size_t i = 0; i < options.count; i++)
        table[i] =
            (struct option){options.items[i].name,
                            options.items[i].argument ? required_argument : no_argument, NULL, 0};
    opterr = 0;
    for (int found, index; (found = getopt_long(count, words, ":h", table, &index)) != -1;) {
        if (found == ':' || found == '?')
            quit(EXIT_USAGE, "%s %s; see 'rowlock %s --help'", words[optind - 1],
                 found == ':' ? "needs a value" : "is not an option here",
                 invocation->command->name);
        VECTOR_PUSH(invocation->options,
                    (struct given_option){found == 'h' ? "help" : table[index].name,
                                          optarg ? optarg : "true"});
    }
    free(table);
    VECTOR_FREE(options);
}

/* words[0] is the last word of the command's name. */
static enum exit_status run(const struct command *command, int count, char **words)
{
    struct invocation invocation = {.command = command};
    enum exit_status status = EXIT_DONE;
    read_options(&invocation, count, words);
    if (command->operand && optind < count)
        invocation.operand = words[optind++];

    if (option_value(&invocation, "help", NULL))
        help_print(command);
    else if (optind < count)
        quit(EXIT_USAGE, "did not expect '%s'; see 'rowlock %s --help'", words[optind],
             command->name);
    else if (command->operand && command->operand[0] != '[' && !invocation.operand)
        quit(EXIT_USAGE, "%s is missing; see 'rowlock %s --help'", command->operand, command->name);
    else
        status = command->run(&invocation);
    VECTOR_FREE(invocation.options);
    return status;
}

static bool asks_for_help(const char *word)
{
    return !word || strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 ||
           strcmp(word, "help") == 0;
}

static enum exit_status dispatch(int count, char **words)
{
    bool names_group = false;
    for (const struct command *const *command = commands; count && *command; command++) {
        int used = command_count_name_words(*command, count, words);
        if (used)
            return run(*command, count - used + 1, words + used - 1);
        struct bytes name = bytes_of((*command)->name);
        names_group |= bytes_equal(bytes_split(&name, ' '), bytes_of(words[0]));
    }
    if (count && strcmp(words[0], "--version") == 0)
        puts("rowlock " ROWLOCK_VERSION);
    else if (count > 1 && strcmp(words[0], COMPLETION_WORD) == 0)
        completion_print(count - 1, words + 1);
    else if (asks_for_help(words[names_group]))
        help_print_overview(names_group ? words[0] : "");
    else
        quit(EXIT_USAGE, "there is no command '%s%s%s'; see 'rowlock --help'", words[0],
             names_group ? " " : "", names_group ? words[1] : "");
    return EXIT_DONE;
}

int main(int count, char **words)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    umask(077); /* all that we write is secret */
    enum exit_status status = dispatch(count - 1, words + 1);
    if (fflush(stdout) || ferror(stdout))
        quit(EXIT_REFUSED, "cannot write the output");
    return (int)status;
}
