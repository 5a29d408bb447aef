/* Each shell gets a few lines that ask the program itself, so they never go out of date. */
#include <stdio.h>

#include "cli/command.h"

static const struct {
    const char *shell, *script;
} scripts[] = {
    {"bash",
     "_rowlock() {\n"
     "    mapfile -t COMPREPLY < <(\"$1\" " COMPLETION_WORD " \"${COMP_WORDS[@]:1:COMP_CWORD}\")\n"
     "}\n"
     "complete -o default -F _rowlock rowlock"},
    {"zsh", "#compdef rowlock\n"
            "_rowlock() {\n"
            "    compadd -- ${(f)\"$($words[1] " COMPLETION_WORD
            " \"${(@)words[2,CURRENT]}\")\"} || _files\n"
            "}\n"
            "if [[ $funcstack[1] == _rowlock ]]; then _rowlock; else compdef _rowlock rowlock; fi"},
    {"fish",
     "function __rowlock_words\n"
     "    set -l words (commandline -opc)\n"
     "    set -l current (commandline -ct)\n"
     "    $words[1] " COMPLETION_WORD " $words[2..-1] \"$current\"\n"
     "end\n"
     "complete -c rowlock -n 'count (__rowlock_words) >/dev/null' -f -a '(__rowlock_words)'"},
};

static void offer(const char *prefix, struct bytes word, const char *typed)
{
    char whole[64];
    snprintf(whole, sizeof whole, "%s%.*s", prefix, BYTES_ARGS(word));
    if (bytes_start_with(bytes_of(whole), bytes_of(typed)))
        puts(whole);
}

static void offer_choices(const char *choices, const char *typed)
{
    const char *last_word = strrchr(choices, ' ') ? strrchr(choices, ' ') + 1 : choices;
    for (struct bytes rest = bytes_of(strchr(last_word, '|') ? last_word : ""); rest.size;)
        offer("", bytes_split(&rest, '|'), typed);
}

static void complete_arguments(const struct command *command, const char *previous,
                               const char *typed)
{
    option_list options = command_options(command);
    const char *argument = NULL;
    VECTOR_EACH (option, options)
        if (strncmp(previous, "--", 2) == 0 && strcmp(previous + 2, option->name) == 0)
            argument = option->argument;
    if (argument || (command->operand && typed[0] != '-'))
        offer_choices(argument ? argument : command->operand, typed);
    else
        VECTOR_EACH (option, options)
            offer("--", bytes_of(option->name), typed);
    VECTOR_FREE(options);
}

void completion_print(int count, char **words)
{
    const char *typed = words[count - 1];
    struct bytes last_group = NO_BYTES;
    for (const struct command *const *command = commands; *command; command++) {
        struct bytes rest = bytes_of((*command)->name), group = bytes_split(&rest, ' ');
        if (command_count_name_words(*command, count - 1, words))
            complete_arguments(*command, words[count - 2], typed);
        else if (count == 1 && !bytes_equal(group, last_group))
            offer("", group, typed);
        else if (count == 2 && bytes_equal(group, bytes_of(words[0])))
            offer("", rest, typed);
        last_group = group;
    }
}

static enum exit_status run(const struct invocation *invocation)
{
    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        if (strcmp(scripts[i].shell, invocation->operand) == 0) {
            puts(scripts[i].script);
            return EXIT_DONE;
        }
    }
    quit(EXIT_USAGE, "the shell must be bash, zsh or fish, not '%s'", invocation->operand);
}

const struct command completion_command = {
    .name = "completion",
    .operand = "bash|zsh|fish",
    .summary = "Print a script with which a shell completes commands and options",
    .details = "The package and 'make install' set this up already.",
    .examples = "source <(rowlock completion bash)",
    .run = run,
};
