#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/version.h"
#include "cli/command.h"

/* libcurl links GnuTLS for protocols that we never use. This is how GnuTLS is told not to set
 * itself up at load, which takes half a megabyte of each node. */
/* NOLINTBEGIN(clang-diagnostic-reserved-identifier) */
__attribute__((used, visibility("default"))) int _gnutls_global_init_skip(void);
int _gnutls_global_init_skip(void)
{
    return 1;
}
/* NOLINTEND(clang-diagnostic-reserved-identifier) */

static const struct command_option *find_option(const option_list *options, struct bytes name)
{
    VECTOR_EACH (option, *options)
        if (bytes_equal(bytes_of(option->name), name))
            return option;
    return NULL;
}

/* Names are never abbreviated: --token would pass for --token-file, and a new option could break a
 * script. Returns how many words it took. */
static int read_option(struct invocation *invocation, const option_list *options, char **words)
{
    struct bytes rest = bytes_of(strcmp(words[0], "-h") == 0 ? "--help" : words[0]);
    struct bytes name = bytes_split(&rest, '=');
    const struct command_option *option =
        bytes_start_with(name, BYTES("--")) ? find_option(options, bytes_from(name, 2)) : NULL;
    bool takes_next = option && option->argument && !rest.data;
    const char *problem = !option                          ? "is not an option here"
                          : !option->argument && rest.data ? "takes no value"
                          : takes_next && !words[1]        ? "needs a value"
                                                           : NULL;
    if (problem)
        quit(EXIT_USAGE, "%.*s %s; see 'rowlock %s --help'", BYTES_ARGS(name), problem,
             invocation->command->name);
    const char *text = takes_next ? words[1] : rest.data;
    VECTOR_PUSH(invocation->options, (struct given_option){option->name, text ? text : "true"});
    return 1 + takes_next;
}

/* How the command's help names the operand that would come next. Empty if it takes no more. */
static struct bytes next_operand(const struct invocation *invocation)
{
    struct bytes rest = bytes_of(invocation->command->operand ? invocation->command->operand : "");
    for (size_t i = 0; i < invocation->operands.count; i++)
        bytes_split(&rest, ' ');
    return bytes_split(&rest, ' ');
}

/* Returns the first operand that is one too many, or NULL. */
static const char *read_words(struct invocation *invocation, char **words)
{
    option_list options = command_options(invocation->command);
    const char *operand = invocation->command->operand, *surplus = NULL;
    for (bool takes_options = true; *words;) {
        if (takes_options && strcmp(*words, "--") == 0) {
            takes_options = false;
        } else if (takes_options && words[0][0] == '-' && words[0][1]) {
            words += read_option(invocation, &options, words);
            continue;
        } else if (operand && (next_operand(invocation).size || strstr(operand, "..."))) {
            VECTOR_PUSH(invocation->operands, *words);
            invocation->operand = invocation->operands.items[0];
        } else if (!surplus) {
            surplus = *words;
        }
        words++;
    }
    VECTOR_FREE(options);
    return surplus;
}

/* `words` follow the command's name, and end with NULL. */
static enum exit_status run(const struct command *command, char **words)
{
    /* All that we write is secret. */
    struct invocation invocation = {.command = command, .inherited_umask = umask(077)};
    enum exit_status status = EXIT_DONE;
    const char *surplus = read_words(&invocation, words);
    struct bytes missing = next_operand(&invocation);
    if (option_value(&invocation, "help", NULL))
        help_print(command);
    else if (surplus)
        quit(EXIT_USAGE, "did not expect '%s'; see 'rowlock %s --help'", surplus, command->name);
    else if (missing.size && missing.data[0] != '[')
        quit(EXIT_USAGE, "%.*s is missing; see 'rowlock %s --help'", BYTES_ARGS(missing),
             command->name);
    else
        status = command->run(&invocation);
    VECTOR_FREE(invocation.options);
    VECTOR_FREE(invocation.operands);
    return status;
}

static bool asks_for_help(const char *word)
{
    return !word || strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 ||
           strcmp(word, "help") == 0;
}

static enum exit_status dispatch(int count, char **words)
{
    bool wants_help = count > 1 && strcmp(words[0], "help") == 0, names_group = false;
    count -= wants_help;
    words += wants_help;
    for (const struct command *const *command = commands; count && *command; command++) {
        int used = command_count_name_words(*command, count, words);
        if (used)
            return run(*command, wants_help ? (char *[]){"--help", NULL} : words + used);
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

/* Or a socket could take the place of one that is closed, and be sent our messages. */
static void occupy_standard_descriptors(void)
{
    for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0)
            open("/dev/null", (descriptor ? O_RDONLY : O_WRONLY) | O_CLOEXEC);
}

int main(int count, char **words)
{
    occupy_standard_descriptors();
    /* The write then fails, and whoever made it can say why. */
    const struct sigaction ignore = {.sa_handler = SIG_IGN};
    sigaction(SIGPIPE, &ignore, NULL);
    sigaction(SIGXFSZ, &ignore, NULL);
    enum exit_status status = dispatch(count - 1, words + 1);
    if (fflush(stdout) || ferror(stdout))
        quit(EXIT_REFUSED, "cannot write the output");
    return (int)status;
}
