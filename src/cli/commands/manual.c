/* The man page, written from the same descriptions as --help. */
#include <stdio.h>

#include "base/version.h"
#include "cli/data_directory.h"
#include "cli/remote.h"
#include "cli/settings.h"

static void print_escaped(const char *text)
{
    fputs("\\&", stdout); /* a line that starts with . or ' would be a request */
    for (const char *c = text; *c; c++) {
        if (*c == '-' || *c == '\\')
            fputs(*c == '-' ? "\\-" : "\\e", stdout);
        else if (*c == '\'')
            fputs("\\(aq", stdout);
        else
            fputs(*c == '\n' ? "\n\\&" : (char[]){*c, '\0'}, stdout);
    }
}

static void print_line(const char *request, const char *text)
{
    fputs(request, stdout);
    print_escaped(text);
    putchar('\n');
}

static void print_option(const struct command_option *option)
{
    fputs(".TP\n\\fB\\-\\-", stdout);
    print_escaped(option->name);
    print_line("\\fR ", option->argument ? option->argument : "");
    print_line("", option->help);
}

static void print_command(const struct command *command)
{
    printf(".SS rowlock %s %s\n%s.\n", command->name, command->operand ? command->operand : "",
           command->summary);
    if (command->details)
        print_line("", command->details);
    printf("%s%s%s", command->connects ? "Takes the options under CONNECTING.\n" : "",
           command->takes_settings ? "Takes the options under SETTINGS.\n" : "",
           command->prints_json ? "With \\fB\\-\\-json\\fR, it prints JSON.\n" : "");
    for (size_t i = 0; i < COMMAND_MAX_OPTIONS && command->options[i].name; i++)
        print_option(&command->options[i]);
    print_line(".PP\n.RS\n.EX\n", command->examples);
    puts(".EE\n.RE");
}

static void print_settings(void)
{
    puts(".SH SETTINGS\nEach is an option, a variable such as ROWLOCK_CACHE_SIZE, or a line such "
         "as");
    print_line("", "'cache-size = 1GiB' in " SETTINGS_FILE
                   " in the data directory. They count in that order.");
    for (const struct setting *setting = setting_table; setting->option.name; setting++) {
        print_option(&setting->option);
        if (setting->lowest)
            printf("(%s to %s; default %s)\n", setting->lowest, setting->highest,
                   setting->default_text);
        else if (setting->default_text[0])
            printf("(default %s)\n", setting->default_text);
    }
}

static void print_files(void)
{
    puts(".SH FILES\n.TP\n" DEFAULT_DATA_DIRECTORY "\n"
         "The data directory. It holds the cluster's CA key and token key, as each backup does.\n"
         ".TP\n" DEFAULT_DATA_DIRECTORY "/" SETTINGS_FILE "\nThe settings.\n"
         ".TP\n" DEFAULT_DATA_DIRECTORY "/" ADMIN_TOKEN_FILE "\n"
         "An admin's token, written by init on the first node, by restore and by recover.");
}

static enum exit_status run(const struct invocation *invocation)
{
    static const char *const statuses[] = {
        [EXIT_DONE] = "Done.",
        [EXIT_REFUSED] = "Refused, and nothing changed. Or damage was found, or a node failed.",
        [EXIT_USAGE] = "The command line or a setting is wrong.",
        [EXIT_UNKNOWN] = "The outcome is unknown: the change may or may not come about.",
        [EXIT_UNREACHABLE] = "No node with a quorum answered, and nothing changed.",
        [EXIT_REMOVED] = "The node has been removed from its cluster.",
        [EXIT_INCOMPLETE] = "An import left something out, and says what."};
    (void)invocation;
    puts(".TH ROWLOCK 1 \"\" \"Rowlock " ROWLOCK_VERSION "\"\n.ad l\n.nh\n"
         ".SH NAME\nrowlock \\- a replicated store for documents that many people edit at once\n"
         ".SH SYNOPSIS\n.B rowlock\nCOMMAND [OPTIONS]\n.SH COMMANDS");
    for (const struct command *const *command = commands; *command; command++)
        print_command(*command);
    puts(".SH CONNECTING");
    for (const struct command_option *option = remote_options; option->name; option++)
        print_option(option);
    print_settings();
    puts(".SH EXIT STATUS");
    for (size_t status = 0; status < COUNT_OF(statuses); status++)
        printf(".TP\n%zu\n%s\n", status, statuses[status]);
    print_files();
    puts(".SH SEE ALSO\ncli.md, operations.md and protocol.md, in share/doc/rowlock under /usr or "
         "the "
         "prefix of the installation.");
    return EXIT_DONE;
}

const struct command manual_command = {
    .name = "manual",
    .summary = "Print the man page",
    .examples = "rowlock manual | man -l -",
    .run = run,
};
