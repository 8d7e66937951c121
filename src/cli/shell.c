#include "cli/shell.h"

#include "base/memory.h"
#include "fit/model/source.h"
#include "os/names.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

static const char *const names[] = {"sh", "powershell", "cmd"};

bool cli_find_shell(const char *name, cli_shell *shell) {
    for (size_t i = 0; i < BRT_LENGTH(names); i++) {
        if (!strcmp(name ? name : BRT_USUAL_SHELL, names[i])) {
            *shell = (cli_shell)i;
            return true;
        }
    }
    return false;
}

static bool has_only(const char *word, const char *characters) {
    return *word && !word[strspn(word, characters)];
}

static bool is_printable_ascii(const char *word) {
    while (*word >= ' ' && *word <= '~') {
        word++;
    }
    return !*word;
}

static void quote_for_sh(const char *word) {
    if (*word != '=' && has_only(word, PLAIN ".,=:+/@%")) {
        fputs(word, stdout);
        return;
    }
    putchar('\'');
    for (const char *quote; (quote = strchr(word, '\'')); word = quote + 1) {
        printf("%.*s'\\''", (int)(quote - word), word);
    }
    printf("%s'", word);
}

/* Steps over one character of UTF-8. A stray byte stands for itself. */
static unsigned next_character(const char **text) {
    const unsigned char *at = (const unsigned char *)*text;
    int more = *at >= 0xf0 ? 3 : *at >= 0xe0 ? 2 : *at >= 0xc0;
    unsigned character = more ? *at & (0x3fU >> more) : *at;
    for (at++; more > 0 && (*at & 0xc0) == 0x80; more--) {
        character = character << 6 | (*at++ & 0x3fU);
    }
    *text = (const char *)at;
    return character;
}

/* PowerShell reads a program's output in the console's old code page, and takes curly quotes for
 * quotes. So whatever is not ASCII goes by its number. */
static void quote_for_powershell(const char *word) {
    if (has_only(word, PLAIN) && strcmp(word, "--") != 0) {
        fputs(word, stdout);
    } else if (is_printable_ascii(word)) {
        putchar('\'');
        for (; *word; word++) {
            printf(*word == '\'' ? "'%c" : "%c", *word);
        }
        putchar('\'');
    } else {
        putchar('"');
        while (*word) {
            const unsigned character = next_character(&word);
            if (character < ' ' || character > '~') {
                printf("$([char]::ConvertFromUtf32(0x%x))", character);
            } else {
                printf(strchr("\"$`", (int)character) ? "`%c" : "%c", (int)character);
            }
        }
        putchar('"');
    }
}

/* cmd reads the line first, and takes every quote for the start or end of a quoted part. The
 * program reads it next, and knows \" for a letter. So an odd number of those puts the two out of
 * step. */
typedef struct {
    bool is_quoted; /* for the program */
    bool is_out_of_step;
    int backslashes; /* just before; they would escape a quote unless they are doubled */
} cmd_reader;

static void put_quote(cmd_reader *reader, const char *quote) {
    for (; reader->backslashes > 0; reader->backslashes--) {
        putchar('\\');
    }
    fputs(quote, stdout);
}

static void set_quoted(cmd_reader *reader, bool is_quoted) {
    if (reader->is_quoted != is_quoted) {
        put_quote(reader, "\"");
        reader->is_quoted = is_quoted;
    }
}

/* Operators must be quoted for cmd, and spaces for the program. No quotes guard a percent sign, but
 * one right after it makes a name that no variable has. */
static void quote_for_cmd(cmd_reader *reader, const char *word) {
    if (has_only(word, PLAIN ".:\\") || !*word) {
        fputs(*word ? word : "\"\"", stdout);
        return;
    }
    while (*word) {
        const char *letter = word;
        next_character(&word);
        set_quoted(reader,
                   *letter != '%' && !(reader->is_out_of_step && strchr("&|<>^()", *letter)));
        if (*letter == '"') {
            put_quote(reader, "\\\"");
            reader->is_out_of_step = !reader->is_out_of_step;
        } else {
            printf("%.*s", (int)(word - letter), letter);
            reader->backslashes = *letter == '\\' ? reader->backslashes + 1 : 0;
        }
    }
    set_quoted(reader, false);
}

static void print_words(cli_shell shell, const char *const *words) {
    for (cmd_reader reader = {0}; *words; words++) {
        if (shell == SHELL_CMD) {
            quote_for_cmd(&reader, *words);
        } else {
            (shell == SHELL_SH ? quote_for_sh : quote_for_powershell)(*words);
        }
        fputs(words[1] ? " " : "", stdout);
    }
    putchar('\n');
}

/* Before 7.3, PowerShell itself garbles these on their way to a program. */
static bool needs_new_powershell(const char *word) {
    return !*word || strchr(word, '"') || (strpbrk(word, " \t") && strchr(word, '\0')[-1] == '\\');
}

static bool can_write(cli_shell shell, const char *word) {
    return shell == SHELL_SH ||
           (shell == SHELL_CMD ? !strpbrk(word, "\r\n\032") : strcmp(word, "--%") != 0);
}

bool cli_survives_substitution(cli_shell shell, const char *word) {
    if (shell == SHELL_SH) {
        return *word && !word[strcspn(word, brt_is_url(word) ? " \t\n" : " \t\n*?[")];
    }
    return is_printable_ascii(word) && can_write(shell, word) && !needs_new_powershell(word) &&
           (shell != SHELL_CMD || !strpbrk(word, "%!"));
}

/* sh splits what it substitutes at spaces and PowerShell at lines, and neither reads quotes in it.
 * What PowerShell shows on a console is there to be pasted. */
void cli_print_arguments(cli_shell shell, const char *const *words) {
    if (shell == SHELL_CMD || (shell == SHELL_POWERSHELL && isatty(STDOUT_FILENO))) {
        print_words(shell, words);
        return;
    }
    for (; *words; words++) {
        printf("%s%s", *words, !words[1] ? "" : shell == SHELL_SH ? " " : "\n");
    }
    putchar('\n');
}

static void assign(cli_shell shell, const char *name, int length, const char *value) {
    printf(shell == SHELL_SH    ? "%.*s=%s"
           : shell == SHELL_CMD ? "set \"%.*s=%s\""
                                : "$env:%.*s = '%s'",
           length, name, value);
}

bool cli_print_command(cli_shell shell, const char *const *settings, const char *const *words) {
    bool needs_guard = false;
    for (const char *const *word = words; *word; word++) {
        if (!can_write(shell, *word)) {
            return false;
        }
        needs_guard |= shell == SHELL_POWERSHELL && needs_new_powershell(*word);
    }
    if (needs_guard) {
        fputs("if (\"$PSNativeCommandArgumentPassing\" -in '', 'Legacy') { throw 'These arguments "
              "need PowerShell 7.3, or berth fit --run' }; ",
              stdout);
    }
    for (; *settings; settings++) {
        const char *equals = strchr(*settings, '=');
        assign(shell, *settings, (int)(equals - *settings), equals + 1);
        fputs(shell == SHELL_SH ? " " : shell == SHELL_CMD ? " & " : "; ", stdout);
    }
    fputs(shell == SHELL_POWERSHELL ? "& " : "", stdout);
    print_words(shell, words);
    return true;
}

void cli_print_setting(cli_shell shell, const char *name, const char *value) {
    fputs(shell == SHELL_SH ? "export " : "", stdout);
    assign(shell, name, (int)strlen(name), value);
    putchar('\n');
}

void cli_print_failure(cli_shell shell, int status) {
    if (shell == SHELL_SH) {
        printf("case $- in *i*) (exit %d) ;; *) exit %d ;; esac\n", status, status);
    } else {
        printf(shell == SHELL_CMD ? "cmd /c exit %d\ngoto :eof\n"
                                  : "throw 'berth ended with the status %d'\n",
               status);
    }
}
