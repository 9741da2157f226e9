/* help.c: help, the man page and completion, all from the list of subcommands. */
#include <ctype.h>
#include <string.h>

#include "client/cli/command.h"

static const char values[] =
    "Numbers go in one word: 4,0,2. Rows of them have spaces between them: '0,0 4,0 4,4'. A flag that takes "
    "a list may be repeated. A mask may be written 5, 0x5, 0b101 or ~2, and a switch --solid=false. Any "
    "value "
    "but a name may also be JSON, or @FILE for the JSON in a file (@- for standard input).";
static const char statuses[] = "The exit status is 0 for ok, 1 for a refusal and 2 for an error.";

enum { FLAG_WIDTH = 30, LINE_WIDTH = 100 };

static char *usage(const struct cli_command *command) {
    char *text;
    size_t size;
    FILE *to = must(open_memstream(&text, &size));
    fprintf(to, "canplace %s", command->name);
    for (const struct cli_flag *flag = command->flags; flag && flag->name; flag++) {
        if (flag->required && !flag->positional) fprintf(to, " --%s %s", flag->name, flag->value);
        if (!flag->positional) continue;
        fputs(flag->required ? " " : " [", to);
        for (const char *at = flag->name; *at; at++) fputc(toupper(*at), to);
        fprintf(to, "%s%s", flag->repeats ? "..." : "", flag->required ? "" : "]");
    }
    fputs(" [FLAG]...", to);
    fclose(to);
    return text;
}

static void describe(const struct cli_flag *flag, char form[static 80], char doc[static 512]) {
    snprintf(form, 80, "--%s%s%s", flag->name, flag->value ? " " : "", flag->value ? flag->value : "");
    const struct param *param = flag->param;
    FILE *to = must(fmemopen(doc, 512, "w"));
    fputs(flag->doc, to);
    for (size_t i = 0; param && param->choices && param->choices[i]; i++)
        fprintf(to, "%s%s%s", i ? "" : " One of ", param->choices[i], param->choices[i + 1] ? ", " : ".");
    for (size_t i = 0; param && param->type == PARAM_MAPS && i < param->fields.count; i++)
        fprintf(to, "%s%s%s", i ? "" : " Fields: ", param->fields.at[i].name.text,
                i + 1 < param->fields.count ? ", " : ".");
    if (param && param->fallback && strcmp(param->fallback, "false") != 0)
        fprintf(to, " Default: %s.", param->fallback);
    fclose(to);
}

static void print_wrapped(const char *text, int indent) {
    for (int column = indent; *text; text += strspn(text, " ")) {
        int size = (int)strcspn(text, " ");
        if (column > indent && column + size >= LINE_WIDTH) printf("\n%*s", column = indent, "");
        else if (column > indent) column += printf(" ");
        for (; size > 0; size--, text++)
            if (*text != '`') column += printf("%c", *text);
    }
    putchar('\n');
}

static void print_roff(const char *request, const char *text) {
    printf("%s\\&", request);
    for (; *text; text++)
        if (*text == '-') fputs("\\-", stdout);
        else if (*text == '\'') fputs("\\(aq", stdout);
        else if (*text == '\\') fputs("\\e", stdout);
        else if (*text != '`') putchar(*text);
    putchar('\n');
}

static void print_flags(const struct cli_flag *flags, bool roff) {
    for (const struct cli_flag *flag = flags; flag && flag->name; flag++) {
        char form[80], doc[512];
        describe(flag, form, doc);
        if (roff) {
            print_roff(".TP\n.B ", form);
            print_roff("", doc);
        } else {
            printf("  %-*s ", FLAG_WIDTH - 3, form);
            print_wrapped(doc, FLAG_WIDTH);
        }
    }
}

void help_print(const struct cli_command *command) {
    if (command) {
        char *line = usage(command);
        printf("usage: %s\n\n", line);
        free(line);
        print_wrapped(command->summary, 0);
        putchar('\n');
        print_flags(command->flags, false);
    } else {
        puts("usage: canplace COMMAND [FLAG]...\n");
        const struct cli_command *each;
        for (size_t i = 0; (each = command_at(i)); i++) {
            printf("  %-15s", each->name);
            print_wrapped(each->summary, 17);
        }
        putchar('\n');
    }
    print_flags(common_flags, false);
    putchar('\n');
    if (command && command->method) {
        fputs("Result: ", stdout);
        print_wrapped(command->method->result, 8);
        putchar('\n');
        print_wrapped(values, 0);
    }
    puts(statuses);
    if (!command) puts("'canplace help COMMAND' describes a command.");
}

static int run_help(struct cli *cli) {
    const char *name = cli_value(cli, "command");
    const struct cli_command *command = name ? command_find(name) : nullptr;
    if (name && !command) return CLI_ERROR;
    help_print(command);
    return CLI_OK;
}

static int run_man(struct cli *) {
    puts(".TH CANPLACE 1 \"\" \"canplace " CANPLACE_VERSION "\"\n.SH NAME\n"
         "canplace \\- ask canplaced whether a piece can be placed, and see why not\n"
         ".SH SYNOPSIS\n.B canplace\nCOMMAND [FLAG]...");
    print_roff(".SH DESCRIPTION\n", values);
    print_roff(".SH EXIT STATUS\n", statuses);
    puts(".SH OPTIONS");
    print_flags(common_flags, true);
    puts(".SH COMMANDS");
    const struct cli_command *command;
    for (size_t i = 0; (command = command_at(i)); i++) {
        char *line = usage(command);
        print_roff(".SS ", line);
        free(line);
        print_roff("", command->summary);
        if (command->method) print_roff("Result: ", command->method->result);
        print_flags(command->flags, true);
    }
    return CLI_OK;
}

static void print_flag_words(const struct cli_flag *flags) {
    for (const struct cli_flag *flag = flags; flag && flag->name; flag++) printf(" --%s", flag->name);
}

static int run_completion(struct cli *) {
    const struct cli_command *command;
    fputs("_canplace() {\n    local word=${COMP_WORDS[COMP_CWORD]} each flags= words='", stdout);
    for (size_t i = 0; (command = command_at(i)); i++) printf(" %s", command->name);
    puts("'\n    for each in \"${COMP_WORDS[@]:1:COMP_CWORD-1}\"; do\n        case $each in\n        help) "
         "break ;;");
    for (size_t i = 0; (command = command_at(i)); i++) {
        printf("        %s) words= flags='", command->name);
        print_flag_words(command->flags);
        puts("'; break ;;");
    }
    fputs("        esac\n    done\n    [[ $word == -* ]] && words=\"$flags", stdout);
    print_flag_words(common_flags);
    puts("\"\n    COMPREPLY=($(compgen -W \"$words\" -- \"$word\"))\n}\ncomplete -o default -F _canplace "
         "canplace");
    return CLI_OK;
}

static const struct cli_flag help_flags[] = {{"command", "NAME", "The command.", .positional = true}, {}};
CLI_COMMAND(help, .summary = "Lists the commands, or describes one.", .flags = help_flags, .run = run_help);
CLI_COMMAND(man, .summary = "Prints the man page's source.", .run = run_man);
CLI_COMMAND(completion, .summary = "Prints a completion script for bash.", .run = run_completion);
