#include <stdio.h>

#include "cli/command.h"
#include "cli/settings.h"

#define OPTION_COLUMN 30

void help_print_overview(const char *prefix)
{
    puts("Rowlock is a replicated store for documents that many people edit at once.\n\nCommands:");
    for (const struct command *const *command = commands; *command; command++)
        if (bytes_start_with(bytes_of((*command)->name), bytes_of(prefix)))
            printf("  %-18s %s\n", (*command)->name, (*command)->summary);
    puts("\n'rowlock COMMAND --help' has options and examples. To try it out:\n  rowlock dev");
}

static void print_option(const struct command_option *option)
{
    const struct setting *setting = setting_find(bytes_of(option->name));
    int width = printf("  --%s %s", option->name, option->argument ? option->argument : "");
    printf("%*s%s", MAX(OPTION_COLUMN - width, 1), "", option->help);
    if (setting && setting->option.help == option->help && setting->default_text[0] &&
        option->argument)
        printf(" (%s)", setting->default_text);
    putchar('\n');
}

void help_print(const struct command *command)
{
    printf("Usage: rowlock %s [OPTIONS]%s%s\n\n%s.\n", command->name, command->operand ? " " : "",
           command->operand ? command->operand : "", command->summary);
    if (command->details)
        printf("\n%s\n", command->details);
    puts("\nOptions:");
    option_list options = command_options(command);
    VECTOR_EACH (option, options) {
        if (option->help == setting_table[0].option.help)
            puts("\nSettings, with their defaults:");
        print_option(option);
    }
    VECTOR_FREE(options);
    puts("\nExamples:");
    for (struct bytes rest = bytes_of(command->examples); rest.size;) {
        struct bytes line = bytes_split(&rest, '\n');
        printf("  %.*s\n", BYTES_ARGS(line));
    }
}
