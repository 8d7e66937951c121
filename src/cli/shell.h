/* Printing words so that a shell gives them to a program as they are. */
#ifndef BERTH_CLI_SHELL_H
#define BERTH_CLI_SHELL_H

#include <stdbool.h>

typedef enum { SHELL_SH, SHELL_POWERSHELL, SHELL_CMD } cli_shell;

/* NULL names the system's usual one. */
bool cli_find_shell(const char *name, cli_shell *shell);

/* Arguments that the shell will put into another command, as sh does with $(...). The first says
 * whether a word comes through that. */
bool cli_survives_substitution(cli_shell shell, const char *word);
void cli_print_arguments(cli_shell shell, const char *const *words);

/* A whole command on one line, after settings of the form NAME=VALUE that need no quotes. It prints
 * nothing, and is false, if that shell has no way to write one of the words. */
bool cli_print_command(cli_shell shell, const char *const *settings, const char *const *words);

/* A line that sets a variable for what follows. The value needs no quotes. */
void cli_print_setting(cli_shell shell, const char *name, const char *value);

/* What ends a script with `status`, but leaves an interactive shell open. */
void cli_print_failure(cli_shell shell, int status);

#endif
