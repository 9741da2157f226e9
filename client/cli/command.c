#include "client/cli/command.h"

#include <string.h>

const struct cli_flag common_flags[] = {
    {"address", "HOST:PORT",
     .doc = "The daemon; tls://HOST:PORT for TLS, commas between several. Default: $CANPLACE_ADDRESS, "
            "or " DEFAULT_ADDRESS "."},
    {"token-file", "FILE", .doc = "Holds the token. Default: the token in $CANPLACE_TOKEN."},
    {"ca-file", "FILE",
     .doc = "The certificates that TLS trusts. Default: $CANPLACE_CA_FILE, or the system's."},
    {"allow-clear-token", .doc = "Send the token without TLS even off loopback."},
    {"timeout", "SECONDS", .doc = "How long to wait for each answer. Default: 120."},
    {"json", .doc = "Print the result as JSON."},
    {"help", .doc = "Describe the command."},
    {}};

static LIST(struct cli_command) commands;

void cli_register(const struct cli_command *command) {
    size_t at = commands.count;
    (void)LIST_ADD(commands);
    for (; at > 0 && strcmp(commands.at[at - 1].name, command->name) > 0; at--)
        commands.at[at] = commands.at[at - 1];
    commands.at[at] = *command;
}

const struct cli_command *command_at(size_t index) {
    static struct cli_command methods[METHOD_COUNT];
    static size_t method_count;
    for (size_t m = method_count ? METHOD_COUNT : 0; m < METHOD_COUNT; m++) {
        bool replaced = false;
        for (size_t i = 0; i < commands.count; i++)
            replaced |= strcmp(commands.at[i].name, method_table[m].name.text) == 0;
        if (!replaced) methods[method_count++] = method_command(&method_table[m]);
    }
    if (index < method_count) return &methods[index];
    return index - method_count < commands.count ? &commands.at[index - method_count] : nullptr;
}

/* Dashes and underscores count as the same. */
static bool is_named(const char *name, const char *word, size_t size) {
    for (size_t i = 0; i < size; i++)
        if (name[i] != word[i] && !(name[i] && strchr("-_", name[i]) && strchr("-_", word[i]))) return false;
    return name[size] == '\0';
}

const struct cli_command *command_find(const char *name) {
    struct suggestion suggestion = {.wrong = name};
    const struct cli_command *command;
    for (size_t i = 0; (command = command_at(i)); i++) {
        if (is_named(command->name, name, strlen(name))) return command;
        suggestion_consider(&suggestion, "", command->name);
    }
    cli_fail("no command '%s'%s", name, suggestion.text[0] ? suggestion.text : "; see 'canplace help'");
    return nullptr;
}

/* The command's flags, then the common ones. Start with nullptr. */
static const struct cli_flag *next_flag(const struct cli *cli, const struct cli_flag *flag) {
    flag = flag ? flag + 1 : cli->command && cli->command->flags ? cli->command->flags : common_flags;
    if (flag->name) return flag;
    return flag == common_flags + sizeof common_flags / sizeof *common_flags - 1 ? nullptr : common_flags;
}

static bool give(struct cli *cli, const struct cli_flag *flag, const char *value) {
    if (!flag->repeats && cli_value(cli, flag->name)) return !cli_fail("--%s is given twice", flag->name);
    *LIST_ADD(cli->given) = (struct given_flag){flag, value};
    return true;
}

/* Takes the flag at **words, and its value. Only a method's switch has one: "false" or "true". */
static bool parse_flag(struct cli *cli, char ***words) {
    const char *word = **words + 2;
    size_t size = strcspn(word, "=");
    const char *value = word[size] ? word + size + 1 : nullptr;
    char wrong[64];
    snprintf(wrong, sizeof wrong, "%.*s", (int)size, word);
    struct suggestion suggestion = {.wrong = wrong};
    for (const struct cli_flag *flag = nullptr; (flag = next_flag(cli, flag));) {
        suggestion_consider(&suggestion, "--", flag->name);
        if (!is_named(flag->name, word, size)) continue;
        const char *next = (*words)[1];
        bool next_is_bool = next && flag->param && (strcmp(next, "true") == 0 || strcmp(next, "false") == 0);
        if (!value && next && strncmp(next, "--", 2) != 0 && (flag->value || next_is_bool)) value = *++*words;
        if (flag->value && !value) return !cli_fail("--%s needs a value: %s", flag->name, flag->value);
        if (!flag->value && value && !flag->param) return !cli_fail("--%s takes no value", flag->name);
        return give(cli, flag, value ? value : "");
    }
    return !cli_fail("%s has no flag --%s%s", cli->command ? cli->command->name : "canplace", wrong,
                     suggestion.text);
}

static bool parse_word(struct cli *cli, const char *word) {
    if (!cli->command) return (cli->command = command_find(word));
    for (const struct cli_flag *flag = nullptr; (flag = next_flag(cli, flag));)
        if (flag->positional && (flag->repeats || !cli_value(cli, flag->name))) return give(cli, flag, word);
    return !cli_fail("%s does not expect '%s'; write several numbers as one word, such as 4,0,2",
                     cli->command->name, word);
}

bool command_parse(struct cli *cli, int argc, char **argv) {
    static char help[] = "--help";
    bool flags_end = false;
    for (char **words = argv + 1; words < argv + argc && *words; words++) {
        if (!flags_end && strcmp(*words, "-h") == 0) *words = help;
        bool is_flag = !flags_end && strncmp(*words, "--", 2) == 0;
        if (is_flag && (*words)[2] == '\0') flags_end = true;
        else if (!(is_flag ? parse_flag(cli, &words) : parse_word(cli, *words))) return false;
    }
    for (const struct cli_flag *flag = nullptr; (flag = next_flag(cli, flag));)
        if (flag->required && !cli_value(cli, flag->name) && !cli_value(cli, "help") &&
            !cli_value(cli, "args"))
            return !cli_fail("%s needs --%s %s; see 'canplace help %s'", cli->command->name, flag->name,
                             flag->value, cli->command->name);
    return true;
}

const char *cli_value_at(const struct cli *cli, const char *flag, size_t index) {
    for (size_t i = 0; i < cli->given.count; i++)
        if (strcmp(cli->given.at[i].flag->name, flag) == 0 && index-- == 0) return cli->given.at[i].value;
    return nullptr;
}

const char *cli_value(const struct cli *cli, const char *flag) { return cli_value_at(cli, flag, 0); }

bool cli_number(const struct cli *cli, const char *flag, double min, double max, double *out) {
    const char *text = cli_value(cli, flag);
    if (!text) return true;
    char *end;
    double number = strtod(text, &end);
    if (end == text || *end || !(number >= min && number <= max))
        return !cli_fail("--%s takes a number from %g to %g, not '%s'", flag, min, max, text);
    *out = number;
    return true;
}
